"""Half a pass of the search: refit the documents given the terms, or the terms given the documents.

A cell's count c is shared among the topics in proportion to

    factor[document, k] * factor[term, k] * scale[k]

If topic k's shares of a row's cells are x, then the row's *evidence* for k is Σx - Σx² / Σx: its
expected count, less the share of a typical cell. So no cell vouches for itself, as in CVB0
(Asuncion and others, 2009), and yet no share has to be stored. A factor is evidence plus prior,
carried further along its last change, as in Nesterov's method.
"""

from typing import NamedTuple

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wordurn._core.arrays import Array
from wordurn._core.jit import compiled
from wordurn._engine.simd import F32, I64, Simd, Value
from wordurn._models.lda.search.bags import BLOCK, Bags

_TINY = 1e-18  # Keeps 0 / 0 away.
_CACHE_LINE = 16  # In floats.


class Side(NamedTuple):
    """The float32 tables of the documents, or of the terms. Topics are padded to whole blocks."""

    evidence: Array  # [row, topic]
    factors: Array  # [row, topic]
    priors: Array  # [row, topic], or one row for all
    totals: Array  # [topic]: the factors, summed over the rows
    scratch: Array  # [3, topic]


class _RowEmitter(Simd):
    """Writes the code that refits one row. A vector is a block of topics, or of cells."""

    def __init__(self, builder: Value, bags: Bags, side: Side, width: Value) -> None:
        super().__init__(builder)
        self.bags, self.side, self.width = bags, side, width
        self.weights, self.sums, self.squares = (
            self.row(side.scratch, I64(place)) for place in range(3)
        )

    def row(self, table: Value, index: Value) -> Value:
        return self.b.gep(table, [self.b.mul(self.b.zext(index, I64), self.width)])

    def each(self, number: float) -> Value:
        return self.constant(F32, [number] * BLOCK)

    def topics(self, step: int = BLOCK) -> Value:
        return self.short_loop(self.width, step)

    def begin(self, row: Value, scales: Value) -> None:
        factors = self.row(self.side.factors, row)
        with self.topics() as k:
            weights = self.b.fmul(self.load(factors, k, BLOCK), self.load(scales, k, BLOCK))
            self.store(weights, self.weights, k)
            self.store(self.each(0.0), self.sums, k)
            self.store(self.each(0.0), self.squares, k)

    def share(self, first: Value, other: Value) -> None:
        """Add up the shares of a block of cells, each but for the row's own weight."""
        b, columns = self.b, self.b.gep(self.bags.columns, [first])
        rows = [self.row(other, self.load(columns, cell)) for cell in range(2 * BLOCK)]
        rows, following = rows[:BLOCK], rows[BLOCK:]
        with self.topics(_CACHE_LINE) as k:
            for row in following:
                self.prefetch(row, k)
        masses = [cgutils.alloca_once_value(b, self.each(0.0)) for _ in rows]
        with self.topics() as k:
            weights = self.load(self.weights, k, BLOCK)
            for row, mass in zip(rows, masses, strict=True):
                b.store(self.multiply_add(self.load(row, k, BLOCK), weights, b.load(mass)), mass)
        counts = self.load(self.bags.counts, first, BLOCK)
        ratios = b.fdiv(counts, self.totals([b.load(mass) for mass in masses]))
        spread = [self.shuffle(ratios, [cell] * BLOCK) for cell in range(BLOCK)]
        with self.topics() as k:
            sums, squares = self.load(self.sums, k, BLOCK), self.load(self.squares, k, BLOCK)
            shares = [b.fmul(self.load(r, k, BLOCK), x) for r, x in zip(rows, spread, strict=True)]
            for one, another in zip(shares[::2], shares[1::2], strict=True):
                sums = b.fadd(sums, b.fadd(one, another))
                squares = b.fadd(squares, self.multiply_add(one, one, b.fmul(another, another)))
            self.store(sums, self.sums, k)
            self.store(squares, self.squares, k)

    def totals(self, vectors: list[Value]) -> Value:
        """A vector of the sums of eight vectors."""
        neighbours = [0, 2, 8, 10, 4, 6, 12, 14]
        for left, gap in (neighbours, 1), (neighbours, 1), ([0, 1, 2, 3, 8, 9, 10, 11], 4):
            right = [place + gap for place in left]
            vectors = [
                self.b.fadd(self.shuffle(one, left, another), self.shuffle(one, right, another))
                for one, another in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors[0]

    def finish(self, row: Value, prior_row: Value, momentum: Value, threshold: Value) -> None:
        b, side, tiny = self.b, self.side, self.each(_TINY)
        momentum, threshold = self.splat(momentum, BLOCK), self.splat(threshold, BLOCK)
        with self.topics() as k:
            sums, squares = self.load(self.sums, k, BLOCK), self.load(self.squares, k, BLOCK)
            rest = b.fsub(sums, b.fdiv(squares, b.fadd(sums, tiny)))
            evidence = b.fmul(rest, self.load(self.weights, k, BLOCK))
            evidence = b.select(b.fcmp_ordered(">", evidence, tiny), evidence, tiny)
            evidence = b.fmul(evidence, b.fdiv(evidence, b.fadd(evidence, threshold)))
            priors = self.load(self.row(side.priors, prior_row), k, BLOCK)
            old = b.fadd(self.load(self.row(side.evidence, row), k, BLOCK), priors)
            new = b.fadd(evidence, priors)
            # About new * (new / old) ** momentum, but bounded.
            level, change = b.fadd(new, old), b.fmul(b.fsub(new, old), momentum)
            factors = b.fmul(new, b.fdiv(b.fadd(level, change), b.fsub(level, change)))
            self.store(evidence, self.row(side.evidence, row), k)
            self.store(factors, self.row(side.factors, row), k)
            self.store(b.fadd(self.load(side.totals, k, BLOCK), factors), side.totals, k)


def _define_refit_row(
    _: Value, bags: Value, side: Value, other: Value, scales: Value, rows: Value, tuning: Value
) -> Value:
    def generate(context: Value, builder: Value, _: Value, values: Value) -> None:
        def array(kind: Value, value: Value) -> Value:
            return context.make_array(kind)(context, builder, value)

        def pointers(kinds: Value, value: Value) -> list[Value]:
            fields = zip(kinds, cgutils.unpack_tuple(builder, value), strict=True)
            return [array(*field).data for field in fields]

        cells, tables = Bags(*pointers(bags, values[0])), Side(*pointers(side, values[1]))
        emitter = _RowEmitter(builder, cells, tables, array(scales, values[3]).nitems)
        row, prior_row = cgutils.unpack_tuple(builder, values[4])
        emitter.begin(row, array(scales, values[3]).data)
        first, stop = (emitter.load(cells.starts, builder.add(row, I64(n))) for n in (0, 1))
        with cgutils.for_range_slice(builder, first, stop, I64(BLOCK)) as (cell, _):
            emitter.share(cell, array(other, values[2]).data)
        tuned = (builder.fptrunc(x, F32) for x in cgutils.unpack_tuple(builder, values[5]))
        emitter.finish(row, prior_row, *tuned)

    return types.void(bags, side, other, scales, rows, tuning), generate


_refit_row = intrinsic(_define_refit_row)


@compiled
def refit(
    bags: Bags, side: Side, other: Array, scales: Array, momentum: float, threshold: float
) -> None:
    """Refit each row of `side`, given the factors of the `other` side.

    Evidence e is then shrunk to e² / (e + threshold), which empties the weakly supported cells.
    """
    side.totals[:] = 0
    for row in range(len(bags.starts) - 1):
        rows = row, min(row, len(side.priors) - 1)
        _refit_row(bags, side, other, scales, rows, (momentum, threshold))
