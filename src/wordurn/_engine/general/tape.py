"""Record the arithmetic of a model's continuous part, one scalar operation at a time.

Each operation has a numbered *slot* that holds its result. An array of numbers is an array of slot
numbers, so indexing and reshaping cost nothing when the tape is replayed, and equal operations
share a slot. One compiled interpreter, `replay`, then serves every model.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wordurn._core.arrays import Array, Floats
from wordurn._core.memory import require_memory

# An instruction is an operation and three operands, which are slots from ADD on.
# TALLY adds up the pairs from its first operand to its second; see `Tape.tally`.
# RISING is a sum of log rising factorials of a slot, over the counts of a group of cells.
CONSTANT, INPUT, TALLY, RISING = range(4)
ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, MAXIMUM, MINIMUM, LESS, AT_MOST, EQUAL = range(4, 14)
SWITCH, EXP, LOG, LOG1P, EXPM1, SQRT, ABS, LOG_GAMMA, SOFTPLUS, SIGMOID = range(14, 24)
TANH, ERF, ERFC, SIN, COS, ERFCX = range(24, 30)

NO_SLOT = -1
_BYTES_A_SLOT = 120  # while it is recorded and linked


@dataclass(frozen=True, eq=False)
class Program:
    """A finished tape.

    The log-density gains each slot's value times its entry in `weights`. `pairs` are the (source,
    target) slots that terms choose from. `free` are the inputs that the sampler moves, and
    `reported` the slots that each draw keeps.
    """

    code: Array
    values: Floats
    weights: Floats
    pairs: Array
    free: Array
    reported: Array


def distinct(*columns: Array) -> tuple[Array, Array]:
    """Number the distinct combinations of flat arrays: each element's, and an element of each."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if len(column) and (column != column[0]).any():
            codes, found = pd.factorize(column, use_na_sentinel=False)
            numbers = pd.factorize(numbers * len(found) + codes)[0] if numbers.any() else codes
    examples = np.zeros(numbers.max(initial=-1) + 1, np.int64)
    examples[numbers] = np.arange(len(numbers))
    return numbers, examples


class Tape:
    def __init__(self) -> None:
        self._code: list[Array] = []
        self._values: list[Floats] = []
        self._densities: list[Array] = []
        self._pairs: list[Array] = []
        self._known: dict[bytes, Array] = {}
        self._n_slots = self._n_pairs = 0

    def _append(self, operation: int, values: Floats, *operands: Array) -> Array:
        start, self._n_slots = self._n_slots, self._n_slots + len(values)
        require_room(self._n_slots)
        code = np.zeros((len(values), 4), np.int32)
        code[:, 0] = operation
        for place, operand in enumerate(operands):
            code[:, 1 + place :] = operand[:, None]
        self._code.append(code)
        self._values.append(values)
        return np.arange(start, self._n_slots)

    def inputs(self, values: ArrayLike) -> Array:
        """Slots that are set from outside, and start with `values`."""
        return self._append(INPUT, np.array(values, float).ravel()).reshape(np.shape(values))

    def constants(self, values: ArrayLike) -> Array:
        return self.apply(CONSTANT, np.asarray(values, float))

    def apply(self, operation: int, *operands: Array) -> Array:
        """The slots of an elementwise operation on arrays of slots, which broadcast."""
        shape = np.broadcast_shapes(*map(np.shape, operands))
        require_room(int(np.prod(shape)))
        columns = [np.broadcast_to(operand, shape).ravel() for operand in operands]
        numbers, examples = distinct(*columns)
        columns = [column[examples] for column in columns]
        key = hashlib.sha256(b"".join([bytes([operation]), *map(np.ndarray.tobytes, columns)]))
        if key.digest() not in self._known:
            arguments = columns if operation == CONSTANT else [np.zeros(len(examples)), *columns]
            self._known[key.digest()] = self._append(operation, *arguments)
        return np.asarray(self._known[key.digest()][numbers]).reshape(shape)

    def fold(self, operation: int, slots: Array) -> Array:
        """Combine slots along the last axis, by halves, so that few results depend on each."""
        while slots.shape[-1] > 1:
            half = slots.shape[-1] // 2
            joined = self.apply(operation, slots[..., :half], slots[..., half : 2 * half])
            slots = np.concatenate([joined, slots[..., 2 * half :]], axis=-1)
        return slots[..., 0]

    def add_density(self, slots: Array) -> None:
        self._densities.append(np.ravel(slots))

    def _number_pairs(self, sources: Array, targets: Array) -> Array:
        self._pairs.append(np.column_stack([sources, targets]))
        self._n_pairs += len(sources)
        return np.arange(self._n_pairs - len(sources), self._n_pairs)

    def factor(self, sources: Array) -> Array:
        """Pairs for terms that add their source slot to the log-density."""
        used, which = np.unique(sources, return_inverse=True)
        pairs = self._number_pairs(used, np.full(len(used), NO_SLOT))
        return np.asarray(pairs[which]).reshape(sources.shape)

    def tally(self, sources: Array, targets: Array, n_sums: int) -> tuple[Array, Array]:
        """Pairs for terms that add their source slot to one of `n_sums` sums, and those sums."""
        keys, which = np.unique(targets.astype(np.int64) << 32 | sources, return_inverse=True)
        bounds = self._n_pairs + np.searchsorted(keys >> 32, np.arange(n_sums + 1))
        sums = self._append(TALLY, np.zeros(n_sums), bounds[:-1], bounds[1:])
        pairs = self._number_pairs(keys & 0xFFFFFFFF, sums[keys >> 32])
        return np.asarray(pairs[which]).reshape(sources.shape), sums

    def depend_on_sums(self, slots: Array) -> bool:
        """Whether any of these slots is computed from a tally."""
        found, start = np.zeros(self._n_slots, bool), 0
        for code in self._code:
            here, start = slice(start, start + len(code)), start + len(code)
            if len(code):
                operation = code[0, 0]
                found[here] = found[code[:, 1:]].any(1) if operation >= ADD else operation == TALLY
        return bool(found[slots].any())

    def finish(self, free: Array, reported: Array) -> Program:
        densities = np.concatenate([np.zeros(0, int), *self._densities])
        return Program(
            code=np.concatenate([np.zeros((0, 4), np.int32), *self._code]),
            values=np.concatenate([np.zeros(0), *self._values]),
            weights=np.bincount(densities, minlength=self._n_slots).astype(float),
            pairs=np.concatenate([np.zeros((0, 2), int), *self._pairs]).astype(np.int32),
            free=free.astype(np.int32),
            reported=reported.astype(np.int32),
        )


def require_room(n_slots: int) -> None:
    if n_slots > 2**20:
        require_memory(
            _BYTES_A_SLOT * n_slots,
            f"The model's arithmetic, of {n_slots:,} operations,",
            "Compute with the parameters first and index the result last, as in exp(b)[z].",
        )
