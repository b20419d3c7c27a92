"""The names that a user gives to topics."""

import hashlib
import json
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wordurn._core.errors import InputError, warn
from wordurn._core.files import PathLike
from wordurn._core.text import printable
from wordurn._posterior.posterior import TOPIC_TOKENS
from wordurn._topics.diagnosis.stability import FOUND_AGAIN
from wordurn._topics.fitted import Fitted

if TYPE_CHECKING:
    import xarray as xr

type NewNames = (
    Mapping[int, str | None]
    | Mapping[str, str | None]
    | Mapping[int | str, str | None]
    | pd.Series[str]
    | PathLike
)

LONGEST_NAME = 100


def rename(fitted: Fitted, names: NewNames) -> Fitted:
    if not isinstance(names, Mapping | pd.Series | str | Path):
        raise InputError(f'names must map topics to names, as in {{3: "energy"}}, not {names!r}.')
    pairs = (names if isinstance(names, Mapping | pd.Series) else _read(fitted, names)).items()
    changes: dict[int, str] = {}
    for topic, name in pairs:
        number = fitted.topic_number(topic)
        if number in changes:
            raise InputError(f"Topic {number} is named twice.")
        changes[number] = _checked(number, name)
    given = {**fitted.given_names, **changes}
    renamed = fitted.with_names({topic: name for topic, name in given.items() if name})
    owners: dict[str, int] = {}
    for number, name in enumerate(renamed.topic_names):
        if name and owners.setdefault(name, number) != number:
            raise InputError(f"Topics {owners[name]} and {number} cannot both be named {name!r}.")
    return renamed


def _checked(topic: int, name: object) -> str:
    """The name without spaces around it, or "" for none."""
    if name is None or name is pd.NA or (isinstance(name, float) and np.isnan(name)):
        return ""
    if not isinstance(name, str):
        raise InputError(f"The name of topic {topic} must be text, not {reprlib.repr(name)}.")
    name = name.strip()
    if printable(name) != name or len(name) > LONGEST_NAME:
        raise InputError(
            f"The name of topic {topic} must be one line of at most {LONGEST_NAME} characters, "
            f"not {name[: 2 * LONGEST_NAME]!r}."
        )
    if name.isascii() and name.isdecimal():
        raise InputError(
            f"Topic {topic} cannot be named {name!r}, which reads as a topic's number."
        )
    return name


def fingerprint(fitted: Fitted) -> str:
    """The same for two fits in which each number stands for the same topic."""
    posterior = fitted.posterior
    digest = hashlib.sha256(f"{posterior.seed} {posterior.shape}".encode())
    for counts in (
        posterior.alignment.labels,
        posterior.trace.draws.values[TOPIC_TOKENS],
        fitted.frequencies,
    ):
        digest.update(counts.astype("<i8").tobytes())
    return digest.hexdigest()[:16]


def _read(fitted: Fitted, path: PathLike) -> dict[int, str]:
    """The file that the report's page saves."""
    try:
        saved = json.loads(Path(path).expanduser().read_bytes())
        fit, names = saved["fit"], {int(topic): name for topic, name in saved["names"].items()}
    except OSError as error:
        raise InputError(f"Cannot read names from {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError):
        raise InputError(f"{path} is not a file of names that a report saved.") from None
    if fit != fingerprint(fitted):
        raise InputError(
            f"{path} names the topics of another fit, whose numbers mean other topics. "
            "match_topics pairs the topics of two fits."
        )
    return names


def carry_names(old: Fitted, new: Fitted) -> Fitted:
    """Give each name to the topic's match in a longer run. A seeded topic keeps its number."""
    from scipy.optimize import linear_sum_assignment

    if not old.given_names:
        return new
    overlap = np.sqrt(old.posterior.phi.mean) @ np.sqrt(new.posterior.phi.mean).T
    seeded, match = len(old.posterior.names), np.arange(len(overlap))
    match[seeded:] = seeded + linear_sum_assignment(overlap[seeded:, seeded:], maximize=True)[1]
    names = {int(match[topic]): name for topic, name in old.given_names.items()}
    changed = [
        f"{name!r} (now topic {match[topic]}, overlap {overlap[topic, match[topic]]:.2f})"
        for topic, name in old.given_names.items()
        if overlap[topic, match[topic]] < FOUND_AGAIN
    ]
    if changed:
        warn(f"Check these names, since their topics have changed: {', '.join(changed)}.")
    own = {topic: name for topic, name in new.given_names.items() if name not in names.values()}
    return new.with_names(own | names)


def with_saved_names(fitted: Fitted, path: PathLike, groups: Mapping[str, "xr.Dataset"]) -> Fitted:
    """With the names in a file's groups, which may be those of an earlier part of the run."""
    from wordurn._posterior.saving import saved_names

    if (saved := saved_names(fitted.run, path, groups)) is None:
        return fitted
    if saved.posterior is fitted.posterior:
        return rename(fitted.with_names({}), saved.names)
    return carry_names(rename(Fitted(saved.bound, saved.posterior), saved.names), fitted)
