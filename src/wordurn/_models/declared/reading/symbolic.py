"""Arrays whose elements are functions of a few latent sites.

An element is `function(constants, latent values)`, where the function is the same throughout the
array and its arguments are the element's own. Moving elements about moves the arguments, so any
NumPy rearrangement applies as it stands.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.memory import require_memory
from wordurn._engine.general.network import NO_PARENT
from wordurn._engine.general.tape import distinct

type Function = Callable[[Sequence[Array], Sequence[Array]], Array]


@dataclass(frozen=True, eq=False)
class Symbolic:
    """`constants` and `sites` broadcast to `shape`. Site array `j` takes `widths[j]` values."""

    shape: tuple[int, ...]
    function: Function
    constants: tuple[Array, ...] = ()
    sites: tuple[Array, ...] = ()
    widths: tuple[int, ...] = ()

    @classmethod
    def known(cls, values: Array) -> Self:
        return cls(values.shape, lambda constants, _: constants[0], (values,))

    @classmethod
    def latent(cls, sites: Array, width: int) -> Self:
        return cls(sites.shape, lambda _, values: values[0], (), (sites,), (width,))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def value(self) -> Array:
        """The elements of an array that depends on no site."""
        return np.broadcast_to(self.function(self.constants, ()), self.shape)

    def moved(self, move: Callable[[Array], Array]) -> "Symbolic":
        """Apply a function that only selects, repeats or reorders elements."""

        def each(arrays: tuple[Array, ...]) -> tuple[Array, ...]:
            return tuple(np.asarray(move(np.broadcast_to(array, self.shape))) for array in arrays)

        constants, sites = each(self.constants), each(self.sites)
        return Symbolic((constants + sites)[0].shape, self.function, constants, sites, self.widths)


def elementwise(function: Callable[..., Array], *parts: Symbolic) -> Symbolic:
    """`function` of the parts' elements. Sites that two parts share stay one argument."""
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    sites: list[Array] = []
    widths: list[int] = []

    def slot(new: Array, width: int) -> int:
        for number, old in enumerate(sites):
            if width == widths[number] and np.all(old == new):
                return number
        sites.append(new)
        widths.append(width)
        return len(sites) - 1

    slots = [list(map(slot, part.sites, part.widths)) for part in parts]
    starts = np.cumsum([0, *(len(part.constants) for part in parts)])

    def combined(constants: Sequence[Array], values: Sequence[Array]) -> Array:
        arguments = (
            part.function(constants[starts[n] : starts[n + 1]], [values[j] for j in slots[n]])
            for n, part in enumerate(parts)
        )
        return np.asarray(function(*arguments))

    constants = tuple(array for part in parts for array in part.constants)
    return Symbolic(shape, combined, constants, tuple(sites), tuple(widths))


def assemble(parts: Sequence[Symbolic], arrange: Callable[..., Array]) -> Symbolic:
    """Apply a function of several arrays that only places their elements, as concatenation does."""
    starts = np.cumsum([0, *(part.size for part in parts)])
    numbered = (
        starts[n] + np.arange(part.size).reshape(part.shape) for n, part in enumerate(parts)
    )
    places = np.asarray(arrange(*numbered))
    sources = np.asarray(np.searchsorted(starts, places, side="right") - 1)
    used = {
        n: parts[n].moved(_taking(np.where(sources == n, places - starts[n], 0)))
        for n in np.unique(sources).tolist()
    }
    if not any(part.sites for part in parts):
        return Symbolic.known(np.concatenate([part.value().ravel() for part in parts])[places])
    # An element comes from one part, so the parts can share their slots for sites.
    n_slots = max((len(part.sites) for part in used.values()), default=0)
    sites, widths = [np.full(places.shape, NO_PARENT) for _ in range(n_slots)], [1] * n_slots
    for n, part in used.items():
        for j, (array, width) in enumerate(zip(part.sites, part.widths, strict=True)):
            sites[j], widths[j] = np.where(sources == n, array, sites[j]), max(widths[j], width)

    def chosen(constants: Sequence[Array], values: Sequence[Array]) -> Array:
        result, start = np.zeros((), int), 1
        for n, part in used.items():
            own = constants[start : start + len(part.constants)]
            within = [
                np.minimum(v, width - 1) for v, width in zip(values, part.widths, strict=False)
            ]
            result = np.where(constants[0] == n, part.function(own, within), result)
            start += len(own)
        return result

    constants = (sources, *(array for part in used.values() for array in part.constants))
    return Symbolic(places.shape, chosen, constants, tuple(sites), tuple(widths))


def _taking(places: Array) -> Callable[[Array], Array]:
    return lambda array: np.asarray(array.reshape(-1)[places])


def tabulate(array: Symbolic, name: str) -> tuple[Array, Array, Array]:
    """A table (pattern, first parent's value, ...), each element's pattern, and its parents."""
    constants = [np.broadcast_to(values, array.shape).ravel() for values in array.constants]
    pattern, examples = distinct(np.zeros(array.size, np.int8), *constants)
    shape = (len(examples), *array.widths)
    require_memory(
        64 * min(math.prod(shape), 10**30),
        f"Listing the rows that {name} can draw from, for {len(array.widths):,} latent parents,",
        "Let each element depend on fewer latent values.",
    )
    _, *grid = np.indices(shape, sparse=True)
    columns = [values[examples].reshape(-1, *[1] * len(grid)) for values in constants]
    table = np.broadcast_to(array.function(columns, grid), shape)
    parents = np.array([np.broadcast_to(sites, array.shape) for sites in array.sites], np.int64)
    return table, pattern, parents.reshape(len(grid), array.size)
