"""Given the topics, a regression's coefficients follow their own conditional.

So the derivative of the log joint has mean zero along any shift of them. Along a stretch, it has
mean zero once the log of the Jacobian is added.
"""

import numpy as np
from scipy import special

from wordurn._core.arrays import Array
from wordurn._core.priors import COEFFICIENT_SD, GROUP_SCALE_SD, Covariates
from wordurn._validation.lda.states import WholeState


def names(covariates: Covariates) -> list[str]:
    columns = [f"coefficient {column}" for column in range(covariates.fixed.shape[1])]
    fixed = [f"{name}, {change}" for name in columns for change in ("shifted", "stretched")]
    parts = [f"group term {term}" for term in range(len(covariates.spans))]
    return fixed + [f"{part} of {name}" for name in parts for part in ("effects", "scale")]


def scores(covariates: Covariates, state: WholeState, counts: Array) -> list[tuple[float, float]]:
    """For each of `names`, the sum over topics, and roughly its variance."""
    alpha, digamma = state.alpha, special.digamma
    total, lengths = alpha.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True)
    by_log_alpha = alpha * (
        digamma(counts + alpha) - digamma(alpha) - digamma(lengths + total) + digamma(total)
    )
    coefficients, found = np.asarray(state.read("coefficients"), float), []
    for column, x in enumerate(covariates.fixed.T):
        offsets = coefficients[column] - (np.log(state.priors.alpha) if column == 0 else 0)
        slopes = x @ by_log_alpha - offsets / COEFFICIENT_SD**2
        variances = x**2 @ by_log_alpha**2 + COEFFICIENT_SD**-2
        found.append((slopes.sum(), variances.sum()))
        found.append((offsets @ slopes + len(offsets), offsets**2 @ variances + len(offsets)))
    for term, span in enumerate(covariates.spans):
        effects, scales = coefficients[span], np.asarray(state.read("group_scales"))[term]
        pulls = by_log_alpha * covariates.slopes[term, :, None] * effects[covariates.codes[term]]
        excess = np.sum((effects / scales) ** 2 - 1)
        found.append((pulls.sum() - excess, np.sum(pulls**2) + 2 * effects.size))
        found.append((excess + np.sum(1 - (scales / GROUP_SCALE_SD) ** 2), 2 * effects.size))
    return found
