"""Simulation-based calibration and interval coverage, for any model.

If the truth is drawn from the prior and the data from the truth, the truth is one more draw from
the posterior, and its rank among independent posterior draws is uniform.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.seeds import stream
from wordurn._core.text import counted
from wordurn._validation.check import FALSE_ALARM, POWER, Check, gaps, judge, student_limit, visible
from wordurn._validation.draws import Quantities

LEAST_REPLICATES = 30
_LEAST_DRAWS = 7
_MOST_CORRELATION = 0.1
_ECDF_POINTS = 19
_INTERVAL = 0.9
_TIE = 1e-9  # relative; the truth and the draws may be rounded along different paths


@dataclass(frozen=True, eq=False)
class Replicate:
    """The true quantities behind one simulated data set, and chain × draw of each given it.

    Numbers are ranked. Coverage is that of the vectors, each pooled over its members, or, where
    there are none, of the numbers. It is left out unless `intervals` is true.
    """

    truth: Quantities
    draws: Quantities
    divergences: int = 0
    intervals: bool = True

    def names(self, ndim: int) -> list[str]:
        return [name for name in self.draws if np.ndim(self.truth[name]) == ndim]


def rank_check(
    name: str, replicates: Sequence[Replicate], seed: int, false_alarm: float = FALSE_ALARM
) -> Check:
    """Whether each quantity's ECDF of ranks stays in a band that holds for all at once."""
    quantities = replicates[0].names(0)
    ranks, kept, worries = _ranks(quantities, replicates, seed)
    count = len(ranks)
    cuts = np.unique(np.round(np.linspace(0, kept + 1, _ECDF_POINTS + 2)))[1:-1]
    expected = cuts / (kept + 1)
    tail = false_alarm / (2 * len(quantities) * len(cuts))
    lower = stats.binom.ppf(tail, count, expected) / count
    upper = stats.binom.isf(tail, count, expected) / count
    ecdf = (ranks[:, :, None] < cuts).mean(axis=0)
    error = np.sqrt(expected * (1 - expected) / count)
    table = pd.DataFrame(
        {
            "quantity": np.repeat(quantities, len(cuts)),
            "statistic": [f"share of ranks below {p:.2f}" for p in expected] * len(quantities),
            "estimate": ecdf.ravel(),
            "reference": np.tile(expected, len(quantities)),
            "lower": np.tile(lower, len(quantities)),
            "upper": np.tile(upper, len(quantities)),
            "z": ((ecdf - expected) / error).ravel(),
        }
    )
    # A normal posterior that is b sds off moves the ECDF at the median to Phi(b).
    moved = 0.5 + (special.ndtri(POWER) - special.ndtri(tail)) * 0.5 / np.sqrt(count)
    smallest = float(special.ndtri(min(moved, 1.0)))
    verdict, reason = judge(table, worries)
    basis = _basis(replicates, kept)
    return Check(
        name, verdict, reason, false_alarm, smallest, kind="ranks", table=table, basis=basis
    )


def coverage_check(
    name: str, replicates: Sequence[Replicate], seed: int, false_alarm: float = FALSE_ALARM
) -> Check:
    """Whether equal-tailed intervals cover the truth as often as they claim.

    A vector's members are pooled within a replicate, since only replicates are independent.
    Intervals end at order statistics, so their mass is known exactly.
    """
    first = replicates[0]
    quantities = first.names(1) or first.names(0)
    groups = np.repeat(quantities, [np.size(first.truth[each]) for each in quantities]).tolist()
    ranks, kept, worries = _ranks(quantities, replicates, seed)
    count = len(ranks)
    cut = max(1, round((kept + 1) * (1 - _INTERVAL) / 2))
    mass = 1 - 2 * cut / (kept + 1)
    covered = pd.DataFrame(((ranks >= cut) & (ranks <= kept - cut)).T * 1.0, index=list(groups))
    pooled = covered.groupby(level=0, sort=False)
    shares, sizes = pooled.mean(), pooled.size().to_numpy()
    mean = shares.mean(axis=1).to_numpy()
    variance = np.maximum(shares.var(axis=1).to_numpy(), mass * (1 - mass) / sizes)
    # Misses come in clumps, so a run with few of them understates its own variance.
    variance *= np.clip((1 - mass) / np.maximum(1 - mean, 1e-12), 1, sizes)
    error = np.sqrt(variance / count)
    limit = student_limit(max(count - 1, 1), false_alarm, len(shares))
    table = gaps(shares.index, f"coverage of {mass:.0%} intervals", mean, mass, error, limit)
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(0, 1)
    smallest = float(100 * np.median(visible(error, limit)))
    verdict, reason = judge(table, worries)
    basis, unit = _basis(replicates, kept), "points of coverage"
    return Check(name, verdict, reason, false_alarm, smallest, unit, "coverage", table, basis=basis)


def _basis(replicates: Sequence[Replicate], kept: int) -> str:
    chains, length = next(iter(replicates[0].draws.values())).shape[:2]
    return (
        f"{len(replicates):,} simulated data sets, each fitted with {counted(chains, 'chain')} of "
        f"{length:,} draws. Thinning to independence leaves {kept:,} draws of each fit."
    )


def _ranks(
    quantities: Sequence[str], replicates: Sequence[Replicate], seed: int
) -> tuple[Array, int, list[str]]:
    """Replicate × quantity ranks among thinned draws, the number of those, and any doubts."""
    truth = np.array([np.hstack([r.truth[name] for name in quantities]) for r in replicates], float)
    draws = np.array([np.dstack([r.draws[name] for name in quantities]) for r in replicates], float)
    for number in np.flatnonzero(~np.isfinite(draws).all(axis=(1, 2, 3)))[:1]:
        bad = next(n for n in quantities if not np.isfinite(replicates[number].draws[n]).all())
        raise InputError(f"In replicate {number}, the draws of {bad} are not all finite.")
    step, truth = _thinning(draws), truth[:, None]
    thinned = draws[:, :, ::-step].reshape(len(draws), -1, draws.shape[-1])
    kept = thinned.shape[1]
    tied = np.isclose(thinned, truth, rtol=_TIE, atol=0)
    below = ((thinned < truth) & ~tied).sum(axis=1)
    ranks = below + stream(seed, "ties").integers(tied.sum(axis=1) + 1)

    worries = []
    if len(draws) < LEAST_REPLICATES:
        worries.append(f"{len(draws)} replicates are too few; {LEAST_REPLICATES} are needed.")
    if step == draws.shape[2] > 1:
        worries.append(
            f"The chains have not mixed: draws {step - 1} apart are still correlated. Thin more."
        )
    elif kept < _LEAST_DRAWS:
        worries.append(
            f"Once thinned to independence, a fit has only {kept} draws; {_LEAST_DRAWS} are needed."
        )
    if diverged := sum(replicate.divergences > 0 for replicate in replicates):
        worries.append(f"The sampler diverged in {diverged} of {len(draws)} fits.")
    return ranks, kept, worries


def _thinning(draws: Floats) -> int:
    """The lag at which draws are nearly independent over all replicates, or else their length."""
    count, _, length, n_quantities = draws.shape
    ranks = stats.rankdata(draws.reshape(count, -1, n_quantities), axis=1).reshape(draws.shape)
    if length > 1:
        variance = ranks.var(axis=(1, 2), ddof=1).mean(axis=0)
    lag = 1
    while lag < length:
        semivariance = ((ranks[:, :, lag:] - ranks[:, :, :-lag]) ** 2).mean(axis=(0, 1, 2)) / 2
        if np.all(semivariance >= (1 - _MOST_CORRELATION) * variance):
            return lag
        lag += 1 + lag // 4
    return int(length)
