"""Argument checks. Each returns the clean value, or names the bad one and its place."""

import numbers
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError


def whole_number(name: str, value: object, *, least: int = 0, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    number = int(value)
    if number < least:
        raise InputError(f"{name} must be at least {least:,}, not {number:,}.")
    if most is not None and number > most:
        raise InputError(f"{name} must be at most {most:,}, not {number:,}.")
    return number


def flag(name: str, value: object) -> bool:
    """A string such as "false" would count as true, so none is taken."""
    if isinstance(value, str):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def top(value: int | None) -> int | None:
    """How many of the best to keep, or None for all."""
    return None if value is None else whole_number("top", value, least=1)


def one_or_many(values: Any) -> list[Any]:
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if many else [values]


def probability(name: str, value: object) -> float:
    """A number strictly between 0 and 1, such as the mass of an interval."""
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1, not {value!r}.")
    return float(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def floats(name: str, values: ArrayLike) -> Floats:
    """A float64 copy of `values`."""
    try:
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only: {error}.") from None


def require(name: str, values: Array, valid: Array, rule: str) -> None:
    """Refuse the first of `values` that is not `valid`; `rule` completes "name must be"."""
    if np.all(valid):
        return
    place = np.unravel_index(np.argmin(valid), np.shape(valid))
    index = f"[{', '.join(map(str, place))}]" if place else ""
    raise InputError(f"{name} must be {rule}, but {name}{index} is {values[place]:.15g}.")


def positive(name: str, values: ArrayLike) -> Floats:
    array = floats(name, values)
    require(name, array, np.isfinite(array) & (array > 0), "positive and finite")
    return array


def counts(name: str, values: ArrayLike) -> Floats:
    """Whole, non-negative numbers. Floats such as 3.0 count as whole."""
    array = floats(name, values)
    valid = np.isfinite(array) & (array >= 0) & (array == np.floor(array))
    require(name, array, valid, "whole and not negative")
    return array
