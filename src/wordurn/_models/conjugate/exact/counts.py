"""Probabilities of a table of counts: one row an observation, one column a category.

With `ordered`, the probability is that of one particular sequence of trials with these counts.
Without it, it is that of the counts, which is larger by each row's multinomial coefficient.
"""

import numpy as np

from wordurn._core.arrays import Floats
from wordurn._models.conjugate.exact import special


def log_likelihood(p: Floats, table: Floats, *, ordered: bool) -> float:
    """Every trial falls in category k with probability `p[k]`."""
    if not ordered:
        # A row with one category has a single ordering, and its log may be very near zero.
        mixed = np.count_nonzero(table, axis=1) > 1
        return _log_multinomial(p, table[mixed]) + log_likelihood(p, table[~mixed], ordered=True)
    totals = table.sum(axis=0)
    seen = totals > 0
    return float(totals[seen] @ special.log_shares(p)[seen])


def log_evidence(alpha: Floats, table: Floats, *, ordered: bool) -> float:
    """All rows share one p, which is integrated out under Dirichlet(alpha).

    The sequence has probability `B(alpha + totals) / B(alpha)`. That is computed as the
    probability of the totals, times that of the data given the totals, which is free of p.
    """
    totals = table.sum(axis=0)
    seen = np.flatnonzero(totals)
    if len(seen) == 0:
        return 0.0
    if len(seen) == 1:
        k = seen[0]
        return -special.log_rising_ratio(alpha[k], special.sum_of_others(alpha)[k], totals[k])
    p = totals / totals.sum()
    given_totals = log_likelihood(p, table, ordered=ordered) - _log_multinomial(p, totals[None])
    return _log_dirichlet_multinomial(alpha, totals) + given_totals


def _log_multinomial(p: Floats, table: Floats) -> float:
    trials = table.sum(axis=1, keepdims=True)
    cells = special.deviance(table, trials * p) + special.factorial_remainder(table)
    return float(special.factorial_remainder(trials).sum() - cells.sum())


def _log_dirichlet_multinomial(alpha: Floats, counts: Floats) -> float:
    strength, trials = alpha.sum(), counts.sum()
    p = (alpha + counts) / (strength + trials)
    leading = special.deviance(alpha, strength * p) + special.deviance(counts, trials * p)
    return float(_remainder(alpha, counts).sum() - _remainder(strength, trials) - leading.sum())


def _remainder(a: Floats | float, n: Floats | float) -> Floats:
    rising = special.gamma_remainder(a + n) - special.gamma_remainder(a)
    return rising - special.factorial_remainder(n)
