"""Sums that have mean zero in a true draw, split into groups so that a failure shows its cause."""

from typing import NamedTuple, Protocol

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._validation.lda.states import WholeState


class Line(NamedTuple):
    """One sum, which reports divide by the `size` of its group."""

    group: str
    statistic: str
    size: int


class Identity(Protocol):
    """The first line is over the whole corpus, and in `unit`."""

    lines: list[Line]
    unit: str

    def __call__(self, state: WholeState) -> Floats:
        """Each line's sum, and roughly the variance that independent terms would give it."""


def ranges(values: Array, label: str, *, base: int, first: int) -> tuple[Array, list[str]]:
    """Each value's range, and the ranges' names. They end at `first`, `first * base` and so on."""
    top, ends = int(values.max()), [first]
    while ends[-1] < top:
        ends.append(ends[-1] * base)
    starts = [int(values.min()), *(end + 1 for end in ends)]
    spans = zip(starts, [*ends[:-1], top], strict=False)
    names = [label.format(f"{a:,} to {b:,}" if a < b else f"{b:,}") for a, b in spans]
    return np.searchsorted(ends, values), names


def by_length(lengths: Array) -> tuple[Array, list[str]]:
    return ranges(lengths, "documents of {} tokens", base=2, first=16)


def by_frequency(frequencies: Array) -> tuple[Array, list[str]]:
    return ranges(frequencies, "terms that occur {} times", base=4, first=4)
