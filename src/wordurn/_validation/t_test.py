"""Student's test over independent replicates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from wordurn._core.arrays import Floats
from wordurn._validation.check import POWER
from wordurn._validation.monte_carlo import estimate


def paired_table(
    quantities: Sequence[str],
    statistic: str,
    values: Floats,
    references: Floats,
    false_alarm: float,
) -> tuple[pd.DataFrame, Floats]:
    """Test that replicate × quantity `values` have the means of their `references`.

    Also returns each quantity's smallest visible difference.
    """
    found = estimate((values - references).T[:, None], independent=True)
    reference = references.mean(axis=0)
    error = np.sqrt(found.variance_at(np.zeros(len(quantities))) / found.size)
    error = np.hypot(error, 1e-6)  # below this, two statistics differ by rounding alone
    limit = -special.stdtrit(found.degrees, false_alarm / (2 * len(quantities)))
    table = pd.DataFrame(
        {
            "quantity": quantities,
            "statistic": statistic,
            "estimate": reference + found.mean,
            "reference": reference,
            "lower": reference - limit * error,
            "upper": reference + limit * error,
            "z": found.mean / error,
        }
    )
    return table, (limit + special.ndtri(POWER)) * error
