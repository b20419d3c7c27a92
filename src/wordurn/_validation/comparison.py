"""Compare draws with exact values or with other draws: means, spread and quantiles.

Every statistic is the mean of some function of a draw: the quantity itself, its squared distance
from a centre, or whether it lies below a quantile. One test of means thus serves for all.
"""

from dataclasses import dataclass, replace

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.text import counted
from wordurn._validation.check import (
    FALSE_ALARM,
    Check,
    gaps,
    judge,
    student_limit,
    undecided,
    visible,
)
from wordurn._validation.draws import QUANTILES, Exact, ExactSummary, Witness
from wordurn._validation.monte_carlo import LEAST_ESS, Estimate, doubts, estimate

_ROUNDING = 1e-6  # relative; draws may have been stored in single precision
_LEAST_LENGTH = 8


@dataclass(frozen=True)
class _Statistic:
    """One statistic of the quantities `columns`, with its exact mean and variance if known."""

    name: str
    columns: Array
    pivot: Floats
    mean: Floats | None = None
    variance: Floats | None = None

    def series(self, values: Floats) -> Array:
        """Series × chain × draw, from quantity × chain × draw."""
        chosen, pivot = values[self.columns], self.pivot[self.columns, None, None]
        if self.name == "mean":
            return chosen
        return (chosen - pivot) ** 2 if self.name == "variance" else (chosen <= pivot) * 1.0


def compare_draws(
    name: str, draws: Witness, reference: Exact | Witness, false_alarm: float = FALSE_ALARM
) -> Check:
    """Test every statistic of every shared quantity, with Bonferroni's allowance for them all."""
    stand_ins = reference.draws if isinstance(reference, Exact) else None
    shared = {*reference.values, *(stand_ins.values if stand_ins else ())}
    quantities = [quantity for quantity in draws.values if quantity in shared]
    if not quantities:
        return undecided(name, "There was nothing to compare.", false_alarm)
    witnesses = [draws, reference] if isinstance(reference, Witness) else [draws]
    for witness in witnesses:
        _, chains, length = witness.stacked(quantities).shape
        if chains * length < LEAST_ESS or (length < _LEAST_LENGTH and not witness.independent):
            reason = (
                f"{witness.source} has too few draws: {chains} × {length}, and {LEAST_ESS} "
                f"effective ones are needed, in chains of at least {_LEAST_LENGTH}."
            )
            return undecided(name, reason, false_alarm)

    ours = draws.stacked(quantities)
    if isinstance(reference, Witness):
        theirs, independent = reference.stacked(quantities), reference.independent
        pooled = np.hstack([side.reshape(len(side), -1) for side in (ours, theirs)])
        sd = pooled.std(axis=1)
        known = []
        sampled = [_Statistic("mean", np.arange(len(sd)), sd), *_shape_statistics(pooled)]
    else:
        exact = [reference.values.get(name, ExactSummary(np.nan, np.nan)) for name in quantities]
        sd, known, sampled = np.array([each.sd for each in exact]), _known_statistics(exact), []
        if stand_ins is not None:
            theirs, independent = stand_ins.stacked(quantities), True
            lacking = np.flatnonzero([name not in reference.values for name in quantities])
            shapeless = np.flatnonzero([np.isnan(each.quantiles).all() for each in exact])
            sd[lacking] = theirs[lacking, 0].std(axis=1)
            known[1] = replace(known[1], columns=np.setdiff1d(known[1].columns, shapeless))
            sampled = [_Statistic("mean", lacking, sd)] + [
                replace(each, columns=np.intersect1d(each.columns, shapeless))
                for each in _shape_statistics(theirs[:, 0])
            ]
    statistics = known + sampled
    rows = [(quantities[q], statistic.name) for statistic in statistics for q in statistic.columns]
    if not rows:
        return undecided(name, "There was nothing to compare.", false_alarm)
    labels = [f"{quantity} ({statistic})" for quantity, statistic in rows]

    found = estimate(np.vstack([s.series(ours) for s in statistics]), independent=draws.independent)
    worries = [_diverged(witness) for witness in witnesses if witness.divergences]
    worries += doubts(draws.source, labels, found)
    n_known = sum(len(statistic.columns) for statistic in known)
    target, floor, other_error = np.zeros((3, len(rows)))
    degrees = found.degrees.copy()
    if known:
        target[:n_known] = np.concatenate([np.asarray(s.mean)[s.columns] for s in known])
        floor[:n_known] = np.concatenate([np.asarray(s.variance)[s.columns] for s in known])
    if len(rows) > n_known:
        rest = slice(n_known, None)
        other = estimate(np.vstack([s.series(theirs) for s in sampled]), independent=independent)
        if isinstance(reference, Witness):
            worries += doubts(reference.source, labels, other)
        # If the two agree they share one variance, and the run that met the rare event knows it.
        share = found.ess[rest] / (found.ess[rest] + other.ess)
        floor[rest] = share * found.variance[rest] + (1 - share) * other.variance
        target[rest] = other.mean
        other_error[rest] = np.maximum(other.variance, floor[rest]) / other.ess
        degrees[rest] = np.minimum(degrees[rest], other.degrees)
    own_variance = found.variance_at(target)
    own_variance[n_known:] = found.variance[n_known:]
    error = np.sqrt(np.maximum(own_variance, floor) / found.ess + other_error)
    error = np.hypot(error, _ROUNDING * np.maximum(np.abs(target), np.abs(found.mean)))

    limit = student_limit(degrees, false_alarm, len(rows))
    row_quantities, row_statistics = zip(*rows, strict=True)
    table = gaps(row_quantities, row_statistics, found.mean, target, error, limit)
    scale = np.concatenate([np.where(s.name == "mean", sd[s.columns], 0) for s in statistics])
    seen = visible(error, limit)[scale > 0] / scale[scale > 0]
    smallest = float(np.median(seen)) if len(seen) else 0.0
    basis = [_basis(draws, found)]
    if isinstance(reference, Witness):
        basis.append(_basis(reference, other))
    verdict, reason = judge(table, worries)
    return Check(name, verdict, reason, false_alarm, smallest, table=table, basis=" ".join(basis))


def _basis(draws: Witness, found: Estimate) -> str:
    chains, length = next(iter(draws.values.values())).shape
    source = draws.source[0].upper() + draws.source[1:]
    if draws.independent:
        return f"{source}: {chains * length:,} independent draws."
    return (
        f"{source}: {counted(chains, 'chain')} of {length:,} draws, worth {found.ess.min():,.0f} "
        f"independent ones in the slowest comparison and {np.median(found.ess):,.0f} in the "
        f"median one. The largest R-hat is {np.nanmax(found.rhat):.3f}."
    )


def _diverged(draws: Witness) -> str:
    total = next(iter(draws.values.values())).size
    return f"{draws.source} diverged in {draws.divergences:,} of {total:,} draws."


def _known_statistics(exact: list[ExactSummary]) -> list[_Statistic]:
    mean, sd, kurtosis, quantiles = (np.array(column, float) for column in zip(*exact, strict=True))
    variance = sd**2
    finite = np.isfinite(mean) & np.isfinite(variance)
    # An indicator's variance follows from its mean.
    has_spread = finite & np.isfinite(kurtosis) & ~np.isclose(variance, mean * (1 - mean), atol=0)
    with np.errstate(invalid="ignore"):
        fourth = (kurtosis - 1) * variance**2
    statistics = [
        _Statistic("mean", np.flatnonzero(finite), mean, mean, variance),
        _Statistic("variance", np.flatnonzero(has_spread), mean, variance, fourth),
    ]
    for prob, points in zip(QUANTILES, quantiles.T, strict=True):
        mass = np.full(len(mean), prob)
        columns = np.flatnonzero(_resolvable(points))
        statistics.append(_Statistic(_below(prob), columns, points, mass, mass * (1 - mass)))
    return statistics


def _shape_statistics(pooled: Floats) -> list[_Statistic]:
    """Spread and quantiles, about points taken from quantity × draw."""
    low, high = pooled.min(axis=1, keepdims=True), pooled.max(axis=1, keepdims=True)
    many_valued = ((pooled > low) & (pooled < high)).any(axis=1)
    many_valued &= (high - low > _ROUNDING * np.abs(high))[:, 0]
    statistics = [_Statistic("variance", np.flatnonzero(many_valued), pooled.mean(axis=1))]
    for prob, points in zip(QUANTILES, np.quantile(pooled, QUANTILES, axis=1), strict=True):
        # A quantile on an atom must not let rounding choose the side.
        near = np.abs(pooled - points[:, None]) <= _ROUNDING * np.abs(points[:, None])
        cuts = np.where(near.mean(axis=1) > 1e-3, points + 2 * _ROUNDING * np.abs(points), points)
        columns = np.flatnonzero(many_valued & _resolvable(points))
        statistics.append(_Statistic(_below(prob), columns, cuts))
    return statistics


def _resolvable(points: Floats) -> Array:
    """Under a sparse prior, a quantile can lie where a probability has rounded to 0 or 1."""
    tiny = np.finfo(np.float32).tiny
    return np.isfinite(points) & (np.abs(points) > tiny) & (np.abs(points - 1) > _ROUNDING)


def _below(prob: float) -> str:
    return f"mass below the {100 * prob:g}% quantile"
