"""The public calls, which hand each kind of model to its own checks."""

import inspect
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._core.interrupts import whole_results_only
from wordurn._core.parallel import resolve_cores
from wordurn._core.seeds import RandomSeed, resolve_seed
from wordurn._models.lda.model import LDA
from wordurn._topics.fit import Fit
from wordurn._validation.check import Check
from wordurn._validation.lda_compare import compare_lda
from wordurn._validation.lda_suite import validate_lda
from wordurn._validation.predictive import predictive_checks
from wordurn._validation.settings import Sampler, Settings
from wordurn._validation.validation import Validation


def compare(
    model: Any,
    data: Any = None,
    *,
    pymc_model: Any = None,
    posterior: Any = None,
    max_tokens: int | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    random_seed: RandomSeed = None,
    progressbar: bool = True,
) -> Validation:
    """Cross-check the exact answer, our sampler and PyMC on one data set.

    Args:
        model: An `LDA`, a conjugate model, or a PyMC model that `collapse` covers.
        data: Its corpus or observations. A PyMC model holds its own.
        pymc_model: Your own declaration of the model and data, to test in place of ours.
        posterior: Draws from anywhere to test: a DataTree, a Dataset, or a mapping from names to
            (chain, draw, ...) arrays.
        max_tokens: For LDA, compare on a slice of at most this many tokens. By default a corpus
            of over 100 tokens is cut to a slice that can be enumerated.
        draws: PyMC's draws a chain. By default, enough for a verdict, within a limit.
        tune: PyMC's tuning steps.
        chains: PyMC's chains.
        cores: The most threads to use. The result does not depend on it.
        random_seed: Fixes the result, which records it, given or not.
        progressbar: Show progress on standard error.
    """
    settings = Settings(
        seed=resolve_seed(random_seed),
        draws=None if draws is None else checks.whole_number("draws", draws, least=1),
        tune=None if tune is None else checks.whole_number("tune", tune),
        chains=checks.whole_number("chains", chains, least=1),
        cores=resolve_cores(cores),
        progressbar=progressbar,
    )
    if pymc_model is not None and not _is_pymc(pymc_model):
        raise InputError(f"pymc_model must be a pm.Model, not {type(pymc_model).__name__}.")
    if isinstance(posterior, Fit):
        posterior = posterior.to_datatree()
    if max_tokens is not None:
        max_tokens = checks.whole_number("max_tokens", max_tokens, least=2)
    given = {"pymc_model": pymc_model, "posterior": posterior}

    def run() -> list[Check]:
        if isinstance(model, LDA):
            return compare_lda(model, data, settings, **given, max_tokens=max_tokens)
        _refuse("only LDA", max_tokens=max_tokens)
        if _is_declared(model):
            from wordurn._validation.collapsed import compare_collapsed

            _refuse("no PyMC model, which holds its own data", data=data, pymc_model=pymc_model)
            return compare_collapsed(model, settings, posterior=posterior)
        from wordurn._validation.conjugate import compare_conjugate

        return compare_conjugate(model, data, settings, **given)

    options = {"max_tokens": max_tokens, "draws": draws, "tune": tune}
    options["chains"] = None if chains == 4 else chains
    command = _call("compare", model, data, given, options, settings.seed)
    return _timed(f"Cross-check of {_name(model)}", command, settings, run)


def validate(
    model: Any,
    data: Any = None,
    *,
    sampler: Sampler | None = None,
    size: str = "quick",
    kernel: str = "auto",
    cores: int | None = None,
    client: object = None,
    random_seed: RandomSeed = None,
    progressbar: bool = True,
) -> Validation:
    """Put a sampler through the whole suite: exact answers, calibration, Geweke's test and more.

    Args:
        model: An `LDA`, a conjugate model, or a PyMC model that `collapse` covers.
        data: Optional. For LDA, a slice of this corpus is checked beside the simulated ones.
        sampler: Your own function, to test in place of ours. It is called as
            `sampler(model, data, draws=..., chains=..., random_seed=...)`, must take its priors
            from that `model`, and returns what `compare` takes as `posterior`. For Geweke's test
            of LDA it must also take `initvals`, each token's starting topic.
        size: "quick" or "thorough".
        kernel: For LDA, the kernel to test.
        cores: The most threads to use. The result does not depend on it.
        client: A Dask client, whose workers then run the replicates, with the same result.
        random_seed: Fixes the result, which records it, given or not.
        progressbar: Show progress on standard error.
    """
    settings = Settings(
        seed=resolve_seed(random_seed),
        cores=resolve_cores(cores),
        progressbar=progressbar,
        thorough=checks.one_of("size", size, ("quick", "thorough")) == "thorough",
        client=client,
    )
    chosen_kernel = None if kernel == "auto" else kernel
    if sampler is not None:
        _refuse("only our own sampler", kernel=chosen_kernel)
        _check_sampler(sampler)

    def run() -> list[Check]:
        if isinstance(model, LDA):
            return validate_lda(model, data, settings, sampler=sampler, kernel=kernel)
        _refuse("only LDA", kernel=chosen_kernel)
        if _is_declared(model):
            from wordurn._validation.collapsed import validate_collapsed

            _refuse("no PyMC model, which holds its own data", data=data)
            return validate_collapsed(model, settings, sampler=sampler)
        from wordurn._validation.conjugate import validate_conjugate

        return validate_conjugate(model, data, settings, sampler=sampler)

    options = {"size": size, "kernel": chosen_kernel}
    command = _call("validate", model, data, {"sampler": sampler}, options, settings.seed)
    return _timed(f"{size.capitalize()} validation of {_name(model)}", command, settings, run)


def check_fit(fit: Fit, *, random_seed: RandomSeed = None, progressbar: bool = True) -> Validation:
    """Posterior predictive checks, which say where LDA itself fits the corpus badly.

    Here "disagree" faults the model and not the sampler, and real text nearly always earns it.
    The tables say by how much, and in which topics.
    """
    if not isinstance(fit, Fit):
        raise InputError(f"fit must be the result of LDA.sample, not {type(fit).__name__}.")
    settings = Settings(seed=resolve_seed(random_seed), progressbar=progressbar)
    title = f"Posterior predictive checks of {_name(fit.model)}"
    command = f"wu.check_fit(fit, random_seed={settings.seed})"
    result = _timed(title, command, settings, lambda: predictive_checks(fit, settings))
    return replace(result, _subject="fit")


def _check_sampler(sampler: object) -> None:
    if not callable(sampler):
        raise InputError(f"sampler must be a function, not {type(sampler).__name__}.")
    try:
        inspect.signature(sampler).bind("model", "data", draws=1, chains=1, random_seed=0)
    except TypeError as error:
        raise InputError(
            "sampler must take a model and its data, then the keywords draws, chains and "
            f"random_seed: {error}."
        ) from None


def _timed(
    title: str, command: str, settings: Settings, run: Callable[[], list[Check]]
) -> Validation:
    start = time.perf_counter()
    with whole_results_only():
        found = tuple(run())
    seconds = time.perf_counter() - start
    return Validation(title, found, tuple(settings.notes), settings.seed, command, seconds)


def _is_pymc(value: object) -> bool:
    """Without importing PyMC: whoever holds one of its models has done so."""
    return "pymc" in sys.modules and isinstance(value, sys.modules["pymc"].Model)


def _is_declared(model: object) -> bool:
    return _is_pymc(model) or type(model).__module__.startswith("wordurn._models.declared.")


def _refuse(scope: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} applies to {scope}, so leave it out.")


def _name(model: object) -> str:
    return "a PyMC model" if _is_declared(model) else " ".join(repr(model).split())


def _call(
    function: str,
    model: object,
    data: object,
    objects: dict[str, Any],
    options: dict[str, Any],
    seed: int,
) -> str:
    """The Python that repeats a call. What cannot be spelled out goes by its argument's name."""
    spelled = isinstance(model, LDA) and "<array" not in repr(model)
    arguments = [f"wu.{model!r}" if spelled else "model", *([] if data is None else ["data"])]
    arguments += [f"{name}={name}" for name, value in objects.items() if value is not None]
    arguments += [f"{name}={value!r}" for name, value in options.items() if value is not None]
    return f"wu.{function}({', '.join(arguments)}, random_seed={seed})"
