"""A conjugate model and its data, from the options of `compare` and `validate`."""

import inspect
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import wordurn
from wordurn._cli.options import Reading
from wordurn._cli.output import note
from wordurn._core.errors import InputError

_PAIRS = {
    "beta-bernoulli": "BetaBernoulli",
    "beta-binomial": "BetaBinomial",
    "beta-negative-binomial": "BetaNegativeBinomial",
    "beta-geometric": "BetaGeometric",
    "dirichlet-multinomial": "DirichletMultinomial",
    "dirichlet-categorical": "DirichletCategorical",
    "unigram": "DirichletMultinomial",
    "gamma-poisson": "GammaPoisson",
    "gamma-exponential": "GammaExponential",
    "normal-known-variance": "NormalKnownVariance",
    "normal-inverse-gamma": "NormalInverseGamma",
}
_HIERARCHICAL = "hierarchical-"
MODEL_NAMES = (*_PAIRS, "hierarchical-beta-binomial", "hierarchical-dirichlet-multinomial")

Prior = Annotated[
    list[str] | None,
    Option(
        metavar="SETTINGS",
        help='A conjugate model\'s arguments, as "alpha=5 beta=5" or "alpha=1,2,3". at=0.5 is a '
        'point mass, and + joins a mixture: "weight=0.9 at=0.5 + weight=0.1 alpha=1 beta=1".',
    ),
]
Column = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="The column of a conjugate model's observations. Repeat it for successes and "
        "trials, for counts and exposure, or for each category.",
    ),
]

_KEY = re.compile(r"([A-Za-z_][\w-]*)\s*=")
_PLUS = re.compile(r"\+\s*(?=[A-Za-z_][\w-]*\s*=)")


def _pair(name: str) -> Any:
    if name not in MODEL_NAMES:
        raise InputError(f"The model must be one of {', '.join(MODEL_NAMES)}, not {name!r}.")
    return getattr(wordurn, _PAIRS[name.removeprefix(_HIERARCHICAL)])


def build_model(name: str, prior: list[str] | None) -> Any:
    pair, parts = _pair(name), [_settings(text) for text in _PLUS.split(" ".join(prior or []))]
    if name.startswith(_HIERARCHICAL):
        if len(parts) > 1:
            raise InputError(f"--prior: {name} takes no mixture.")
        _require_keys(name, parts[0], needed=[], allowed=["concentration_bounds"])
        return wordurn.Hierarchical(pair, **parts[0])
    weights = [part.pop("weight") for part in parts if "weight" in part]
    if 0 < len(weights) < len(parts):
        raise InputError("--prior: give every component of a mixture a weight, or none.")
    components = [_component(name, pair, part) for part in parts]
    is_mixture = len(components) > 1 or weights
    return wordurn.Mixture(components, weights or None) if is_mixture else components[0]


def _settings(text: str) -> dict[str, Any]:
    before, *pieces = _KEY.split(text)
    if before.strip():
        raise InputError(f"--prior must hold settings such as alpha=5, not {before.strip()!r}.")
    settings: dict[str, Any] = {}
    for spelled, value in zip(pieces[::2], pieces[1::2], strict=True):
        key = spelled.lower().replace("-", "_")
        if key in settings:
            raise InputError(f"--prior sets {key} twice. Join a mixture's components with +.")
        items = [item.strip() for item in value.strip(" ,;").split(",")]
        is_labels = key == "categories" and len(items) > 1
        values = items if is_labels else [_number(key, item) for item in items]
        settings[key] = values if len(values) > 1 else values[0]
    return settings


def _number(key: str, text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise InputError(f"--prior: {key} must be a number, not {text!r}.") from None


def _component(name: str, pair: Any, settings: dict[str, Any]) -> Any:
    parameters = inspect.signature(pair).parameters.values()
    of_prior = [p.name for p in parameters if p.kind != p.KEYWORD_ONLY]
    allowed = [p.name for p in parameters]
    needed = [p.name for p in parameters if p.default is p.empty]
    if "at" not in settings:
        _require_keys(name, settings, needed, [*allowed, "at", "weight"])
        return pair(**settings)
    needed, allowed = ([key for key in keys if key not in of_prior] for keys in (needed, allowed))
    _require_keys(f"a point mass of {name}", settings, needed, [*allowed, "at", "weight"])
    value = settings.pop("at")
    return pair(**dict.fromkeys(of_prior, 1), **settings).at(value)


def _require_keys(name: str, given: dict[str, Any], needed: list[str], allowed: list[str]) -> None:
    if unknown := [key for key in given if key not in allowed]:
        raise InputError(f"--prior: {name} takes {', '.join(allowed)}, but not {unknown[0]}.")
    if missing := [key for key in needed if key not in given]:
        example = " ".join(f"{key}=1" for key in needed)
        raise InputError(f'{name} needs {" and ".join(missing)}, as in --prior "{example}".')


def read_data(name: str, model: Any, path: Path, column: list[str] | None, reading: Reading) -> Any:
    """The model named "unigram" reads a corpus. The others read a table, as their pair needs."""
    from wordurn._cli.conjugate_table import Observations

    is_grouped, columns = isinstance(model, wordurn.Hierarchical), column or []
    pair = model.pair if is_grouped else type(model._pair)
    if name == "unigram":
        if columns:
            raise InputError("The unigram model reads documents, so use --text-column.")
        return reading.read(path)
    table = Observations(path, reading)
    data: Any
    if pair is wordurn.BetaBinomial:
        data = table.successes_and_trials(columns)
    elif pair is wordurn.GammaPoisson and len(columns) == 2:
        data = table.counts_and_exposure(columns)
    elif pair is wordurn.DirichletMultinomial:
        data = table.counts(columns)
    elif pair is wordurn.DirichletCategorical:
        data = table.labels(columns, model._pair._elements())
    else:
        data = table.numbers(columns)
    for text in table.request.notes:
        note(text)
    return data
