"""Checks of conjugate models' arguments and data."""

from typing import Any

import numpy as np

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError

# Within these limits no product or square of two values overflows.
LARGEST = 1e100
SMALLEST = 1e-100
MOST_COUNTS = 2.0**53


def finite(name: str, values: Any) -> Floats:
    array = checks.floats(name, values)
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values. Leave them out, as with compressed().")
    checks.require(name, array, ~np.isnan(array), "free of missing values (NaN)")
    checks.require(name, array, np.abs(array) <= LARGEST, f"finite and at most {LARGEST:g} in size")
    return array


def positive(name: str, values: Any) -> Floats:
    array = checks.positive(name, finite(name, values))
    checks.require(name, array, array >= SMALLEST, f"at least {SMALLEST:g}")
    return array


def counts(name: str, values: Any) -> Floats:
    array = checks.counts(name, finite(name, values))
    checks.require(name, array, array <= MOST_COUNTS, "at most 2**53")
    return array


def single(name: str, array: Floats) -> float:
    if array.ndim:
        raise InputError(f"{name} must be one number, but has the shape {array.shape}.")
    return float(array)


def positive_number(name: str, value: Any) -> float:
    return single(name, positive(name, value))


def observations(data: Any) -> Floats:
    """One number an observation. A table of one column will do."""
    array = np.atleast_1d(finite("data", data))
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim > 1:
        raise InputError(
            f"data must be a flat sequence of observations, but has the shape {array.shape}."
        )
    return array
