"""Check the arguments that give topics versions, and spell them out for some documents."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._core.nesting import LEAST_CONCENTRATION, MOST_CONCENTRATION, Nesting
from wordurn._core.priors import Gamma
from wordurn._covariates.groups import MAX_GROUPS, PERIODS, Bins
from wordurn._covariates.versions import Versions
from wordurn._models.lda.arguments import checked_hyperprior

DOCUMENTS = "document"  # The name of the last level.
NAMES = "bursty", "content", "drift", "bins", "concentration", "concentration_hyperprior"
DOCUMENT_PRIOR, UPPER_PRIOR = Gamma(1.0, 1 / 500), Gamma(1.0, 1e-5)
_FIRST_OF_DOCUMENTS, _FIRST_ABOVE = 100.0, 1000.0


def checked(
    bursty: bool,
    content: str | Iterable[str] | None,
    drift: str | None,
    bins: Bins,
    concentration: ArrayLike | None,
    hyperprior: ArrayLike | None,
) -> dict[str, object]:
    groups = () if content is None else tuple(checks.one_or_many(content))
    columns = groups if drift is None else (drift, *groups)
    for name in columns:
        if not isinstance(name, str) or not name:
            raise InputError(f"content and drift take names of columns, not {name!r}.")
    if len({*columns, DOCUMENTS}) <= len(columns):
        raise InputError(
            f"content and drift must name different columns, and none called {DOCUMENTS!r}."
        )
    if drift is None and bins is not None:
        raise InputError("bins cuts the column that drift names, so give drift or leave it out.")
    bursty = checks.flag("bursty", bursty) or bool(columns)
    if not bursty and not (concentration is None and hyperprior is None):
        raise InputError("Only topics with versions have a concentration. Pass bursty=True.")
    own = (
        _checked_concentration(concentration, [*columns, DOCUMENTS]),
        checked_hyperprior("concentration_hyperprior", hyperprior),
    )
    return dict(zip(NAMES, (bursty, groups, drift, _checked_bins(bins), *own), strict=True))


def _checked_bins(bins: Bins) -> Bins:
    if bins is None or isinstance(bins, str):
        return None if bins is None else checks.one_of("bins", bins, PERIODS)
    if isinstance(bins, Iterable):
        edges = checks.floats("bins", list(bins)).ravel()
        if len(edges) < 3 or not (np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
            raise InputError(f"bins must be three or more finite edges that rise, not {bins!r}.")
        return tuple(edges.tolist())
    return checks.whole_number("bins", bins, least=2, most=MAX_GROUPS)


def _checked_concentration(
    values: ArrayLike | None, levels: Sequence[str]
) -> tuple[float, ...] | None:
    if values is None:
        return None
    given = checks.positive("concentration", values)
    in_range = (given >= LEAST_CONCENTRATION) & (given <= MOST_CONCENTRATION)
    limits = f"between {LEAST_CONCENTRATION:g} and {MOST_CONCENTRATION:g}"
    checks.require("concentration", given, in_range, limits)
    if given.shape not in {(), (len(levels),)}:
        raise InputError(
            f"concentration must be one number, or one for each of {list(levels)}, but its shape "
            f"is {given.shape}."
        )
    return tuple(np.broadcast_to(given, len(levels)).tolist())


def nesting_of(
    tree: Versions,
    metadata: pd.DataFrame,
    concentration: Sequence[float] | None,
    hyperprior: Gamma | None,
) -> Nesting:
    """A concentration that is given for periods is also that of the spans which they lie in."""
    n_upper = len(tree.level_names)
    hyperpriors: tuple[Gamma, ...] = () if hyperprior is None else (hyperprior,) * (n_upper + 1)
    if concentration is not None:
        first = np.array([*concentration[:1]] * tree.n_span_levels + [*concentration])
    elif hyperprior is not None:
        first = np.full(n_upper + 1, hyperprior.shape / hyperprior.rate)
    else:
        hyperpriors = (*[UPPER_PRIOR] * n_upper, DOCUMENT_PRIOR)
        first = np.array([*[_FIRST_ABOVE] * n_upper, _FIRST_OF_DOCUMENTS])
    first = first.clip(LEAST_CONCENTRATION, MOST_CONCENTRATION)
    return Nesting(tree.parents, tree.levels, tree.locate(metadata), first, hyperpriors)
