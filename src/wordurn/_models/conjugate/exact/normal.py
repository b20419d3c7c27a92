"""The sufficient statistics of normal data."""

from wordurn._core.arrays import Floats


def offset_and_scatter(values: Floats, centre: float) -> tuple[float, float]:
    """The distance of the mean from `centre`, and the sum of squares about the mean."""
    # Measured from one of the values, data far from zero keep the digits of their spread.
    shifted = values - values[0]
    mean = shifted.mean()
    return float(values[0] - centre + mean), float(((shifted - mean) ** 2).sum())
