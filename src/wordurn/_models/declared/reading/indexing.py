"""NumPy's indexing, where the array or an index may depend on latent sites."""

import itertools
import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from wordurn._core.arrays import Array
from wordurn._models.declared.declaration.refusal import BadIndex
from wordurn._models.declared.reading.symbolic import Symbolic, elementwise

type Index = slice | Symbolic

_MOST_ALTERNATIVES = 64


def without_masks(indices: Sequence[Index], shape: tuple[int, ...]) -> list[Index]:
    """One index an axis, with boolean masks turned into positions."""
    result: list[Index] = []
    for index in indices:
        if isinstance(index, slice) or index.sites or index.value().dtype != bool:
            result.append(index)
        elif index.shape and index.shape == shape[len(result) :][: len(index.shape)]:
            result.extend(map(Symbolic.known, np.nonzero(index.value())))
        else:
            raise BadIndex(f"is a mask of shape {index.shape}, which does not fit {shape}")
    return result + [slice(None)] * (len(shape) - len(result))


def _within(length: int, index: Array) -> Array:
    """Negative positions count from the end, as in PyTensor."""
    position = index.astype(np.int64)
    if (outside := (position < -length) | (position >= length)).any():
        raise BadIndex(f"can be {position[outside][0]:,}, but that axis has length {length:,}")
    return position % length


def take(array: Symbolic, indices: Sequence[Index]) -> Symbolic:
    """`array[indices]`, for indices from `without_masks`."""
    arrays = {axis: index for axis, index in enumerate(indices) if isinstance(index, Symbolic)}
    latent = {axis: index for axis, index in arrays.items() if index.sites}
    fixed: list[slice | Array] = [index for index in indices if isinstance(index, slice)]
    for axis, index in arrays.items():
        known = np.zeros(index.shape, int) if axis in latent else index.value()
        fixed.insert(axis, _within(array.shape[axis], known))
    if not latent:
        return array.moved(lambda values: values[tuple(fixed)])

    # The index arrays' common axes go where they stood if they are adjacent, and otherwise first.
    common = np.broadcast_shapes(*(index.shape for index in arrays.values()))
    before = min(arrays) if max(arrays) - min(arrays) < len(arrays) else 0
    placed = (*[1] * before, *common, *[1] * (len(indices) - len(arrays) - before))
    positions = [
        elementwise(partial(_within, array.shape[axis]), index).moved(
            lambda values: np.broadcast_to(values, common).reshape(placed)
        )
        for axis, index in latent.items()
    ]
    if not array.sites:
        flat = array.value().ravel()
        strides = [math.prod(array.shape[axis + 1 :]) for axis in latent]
        first = Symbolic.known(np.asarray(np.arange(array.size).reshape(array.shape)[tuple(fixed)]))

        def look_up(start: Array, *steps: Array) -> Array:
            return np.asarray(
                flat.take(start + sum(n * step for n, step in zip(strides, steps, strict=True)))
            )

        return elementwise(look_up, first, *positions)

    lengths = [array.shape[axis] for axis in latent]
    if math.prod(lengths) > _MOST_ALTERNATIVES:
        raise BadIndex(
            f"is latent and chooses among {math.prod(lengths):,} other latent values; "
            f"the limit is {_MOST_ALTERNATIVES}"
        )
    alternatives = []
    for choice in itertools.product(*map(range, lengths)):
        for (axis, index), position in zip(latent.items(), choice, strict=True):
            fixed[axis] = np.full(index.shape, position)
        alternatives.append(array.moved(lambda values: values[tuple(fixed)]))

    def choose(*arguments: Array) -> Array:
        which = np.ravel_multi_index(arguments[: len(lengths)], lengths)
        options = arguments[len(lengths) :]
        return np.select([np.asarray(which == n) for n in range(len(options))], options)

    return elementwise(choose, *positions, *alternatives)
