"""Dirichlet draws that stay finite however small the concentration."""

import numpy as np

from wordurn._core.arrays import Floats
from wordurn._core.jit import compiled

_SMALLEST = float(np.finfo(np.float64).tiny)


def draw_dirichlet(rng: np.random.Generator, concentration: Floats) -> Floats:
    """One draw along the last axis. No value is zero, so its logarithm is finite."""
    rows = np.array(concentration, np.float64, order="C").reshape(-1, concentration.shape[-1])
    _draw_rows(rng, rows)
    return rows.reshape(concentration.shape)


@compiled
def _draw_rows(rng: np.random.Generator, rows: Floats) -> None:
    for row in rows:
        largest = -np.inf
        for k in range(len(row)):
            # Gamma(a) = Gamma(a + 1) * U^(1/a). In logs this cannot underflow.
            a = row[k]
            if a < 1:
                row[k] = np.log(rng.standard_gamma(a + 1)) - rng.standard_exponential() / a
            else:
                row[k] = np.log(rng.standard_gamma(a))
            largest = max(largest, row[k])
        total = 0.0
        for k in range(len(row)):
            row[k] = np.exp(row[k] - largest)
            total += row[k]
        for k in range(len(row)):
            row[k] = max(row[k] / total, _SMALLEST)
