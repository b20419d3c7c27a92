"""The columns that a formula's terms make, as fitted: expressions, levels and numbers."""

import math
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._corpus.wording import listed
from wordurn._covariates import expressions
from wordurn._covariates.curves import MOST_COLUMNS
from wordurn._covariates.expressions import ColumnTree
from wordurn._covariates.formula import CODINGS, Regressor, Term


@dataclass(frozen=True, eq=False)
class Coded:
    """A predictor's own columns: numbers, or one for each of its `levels`.

    A `reduced` factor has none for its `reference` level. Under `sums`, that level is -1 in all.
    """

    name: str
    tree: ColumnTree
    width: int = 1
    levels: tuple[Any, ...] = ()
    reference: int = 0
    sums: bool = False
    reduced: bool = False

    @classmethod
    def of(cls, predictor: Regressor, frame: pd.DataFrame) -> Self:
        name, tree = predictor
        coding, inner, options = tree if tree[0] in CODINGS else ("", tree, {})
        inner = expressions.fitted(inner, frame)
        values = expressions.evaluate(inner, frame)
        if not coding and values.dtype != object:
            return cls(name, inner, values.shape[1])
        if values.shape[1] > 1:
            raise InputError(f"The formula's {name} cannot make a factor of a spline.")
        if values.dtype != object:
            expressions.require_finite(values, [name], frame.index)
        levels = sorted(pd.unique(values[:, 0]).tolist())
        if len(levels) > MOST_COLUMNS:
            raise InputError(
                f"{name!r} has {len(levels):,} levels, such as {str(levels[0])[:40]!r}, and the "
                f"limit is {MOST_COLUMNS}. Write (1|column) if they are groups, or convert the "
                "column if they are numbers or dates."
            )
        if len(levels) < 2:
            raise InputError(f"{name!r} is the same in every document, so it has no effect.")
        reference = next(iter(options.values()), levels[-1 if coding == "S" else 0])
        if reference not in levels:
            raise InputError(f"{name} has no level {reference!r}. It has {listed(levels)}.")
        return cls(name, inner, len(levels), tuple(levels), levels.index(reference), coding == "S")

    @classmethod
    def restored(cls, saved: dict[str, Any], columns: set[str]) -> Self:
        tree, levels = expressions.restored(saved["tree"], columns), tuple(saved["levels"])
        width, reference = int(saved["width"]), int(saved["reference"])
        if not 0 <= reference < width <= MOST_COLUMNS or len(set(levels)) not in (0, width):
            raise ValueError("its design holds a broken factor")
        flags = bool(saved["sums"]), bool(saved["reduced"] and levels)
        return cls(str(saved["name"]), tree, width, levels, reference, *flags)

    @property
    def labels(self) -> list[str]:
        if not self.levels:
            return [self.name] if self.width == 1 else [*map(self._label, range(self.width))]
        names = [f"{v:.15g}" if isinstance(v, float) else v for v in self.levels]
        if self.reduced or self.sums:
            del names[self.reference]
        return [*map(self._label, names if self.reduced or not self.sums else ["mean", *names])]

    def _label(self, part: object) -> str:
        return f"{self.name}[{part}]"

    def at(self, frame: pd.DataFrame) -> Floats:
        values = expressions.evaluate(self.tree, frame)
        if not self.levels:
            if values.dtype == object or values.shape[1] != self.width:
                raise InputError(f"The saved design is damaged: {self.name} does not fit it.")
            return values
        codes = pd.Index(self.levels).get_indexer(pd.Index(values[:, 0]))
        if (codes < 0).any():
            raise InputError(
                f"No document that was fitted has the {self.name} {values[codes.argmin(), 0]}. "
                f"The levels are {listed(self.levels)}."
            )
        table = np.eye(self.width)
        if self.reduced or self.sums:
            table = np.delete(table, self.reference, axis=1)
            table[self.reference] = -1 if self.sums else 0
        if self.sums and not self.reduced:
            table = np.column_stack([np.ones(self.width), table])
        return np.asarray(table[codes])


type Block = tuple[Coded, ...]  # Its columns are the products of theirs.


@dataclass(frozen=True, eq=False)
class Terms:
    """Some terms' columns, after one of ones.

    They are centred, and all but indicators are scaled to a standard deviation of a half, so that
    one prior suits them all (Gelman, 2008).
    """

    blocks: tuple[Block, ...]
    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, terms: list[Term], frame: pd.DataFrame, *, has_intercept: bool = True) -> Self:
        """Without the intercept, factors keep all their levels and nothing is centred."""
        coded: dict[str, Coded] = {}
        for term in terms:
            coded |= {p.name: Coded.of(p, frame) for p in term if p.name not in coded}
            _require_width(math.prod(coded[each.name].width for each in term))
            _require_width(sum(max(each.width - 1, 1) for each in coded.values()))
        blocks = _independent_blocks(terms, coded, has_intercept)
        return cls.standardised(blocks, frame, is_centred=has_intercept)

    @classmethod
    def standardised(cls, blocks: list[Block], frame: pd.DataFrame, *, is_centred: bool) -> Self:
        plain = cls(tuple(blocks), np.zeros(1), np.ones(1))
        _require_width(width := plain.width)
        require_memory(48 * width * len(frame), "This formula", "Use fewer terms.")
        raw = plain.at(frame)
        centre, spread = expressions.mean_and_spread(raw)
        centre[0] = 0
        is_plain = ((raw == 0) | (raw == 1)).all(axis=0) | (raw == raw[0]).all(axis=0)
        centre = centre if is_centred else np.zeros(width)
        return replace(plain, centre=centre, scale=np.where(is_plain, 1, 2 * spread))

    @classmethod
    def restored(cls, saved: dict[str, Any], columns: set[str]) -> Self:
        blocks = [tuple(Coded.restored(one, columns) for one in b) for b in saved["blocks"]]
        terms = cls(
            tuple(blocks), np.array(saved["centre"], float), np.array(saved["scale"], float)
        )
        _require_width(terms.width)
        if not all(blocks) or not terms.centre.shape == terms.scale.shape == (terms.width,):
            raise ValueError("its design does not fit its columns")
        return terms

    def saved(self) -> dict[str, Any]:
        blocks = [[asdict(each) for each in block] for block in self.blocks]
        return {"blocks": blocks, "centre": self.centre.tolist(), "scale": self.scale.tolist()}

    @property
    def width(self) -> int:
        return 1 + sum(math.prod(len(each.labels) for each in block) for block in self.blocks)

    @property
    def labels(self) -> list[str]:
        parts = (product(*(each.labels for each in block)) for block in self.blocks)
        return ["Intercept", *(":".join(names) for block in parts for names in block)]

    @property
    def block_of_column(self) -> list[Block]:
        sizes = (math.prod(len(each.labels) for each in block) for block in self.blocks)
        return [(), *(b for b, size in zip(self.blocks, sizes, strict=True) for _ in range(size))]

    @property
    def readers(self) -> list[set[str]]:
        """The metadata that each column is made from."""
        trees = ([each.tree for each in block] for block in self.block_of_column)
        return [{name for tree in own for name in expressions.column_names(tree)} for own in trees]

    def at(self, frame: pd.DataFrame) -> Floats:
        """[row, column]"""
        parts = [np.ones((len(frame), 1))]
        with np.errstate(all="ignore"):
            for block in self.blocks:
                columns = parts[0]
                for each in block:
                    products = columns[:, :, None] * each.at(frame)[:, None]
                    columns = products.reshape(len(frame), math.prod(products.shape[1:]))
                parts.append(columns)
            values = (np.hstack(parts) - self.centre) / self.scale
        expressions.require_finite(values, self.labels, frame.index)
        return values


def _require_width(width: int) -> None:
    if width > MOST_COLUMNS:
        raise InputError(
            f"The formula makes {width:,} columns or more, and the limit is {MOST_COLUMNS}."
        )


def _independent_blocks(
    terms: list[Term], coded: dict[str, Coded], has_intercept: bool
) -> list[Block]:
    """formulaic decides which factors lose a level. It sees only a stand-in for each predictor."""
    from formulaic import Formula

    names = {name: f"p{number}" for number, name in enumerate(coded)}
    stand_ins = {names[n]: ["a", "b"] if coded[n].levels else [0.0, 1.0] for n in coded}
    written = [":".join(names[each.name] for each in term) for term in terms]
    formula = Formula(" + ".join(["1" if has_intercept else "0", *written]), _ordering="none")
    frame = pd.DataFrame(stand_ins, range(2))
    structure: Any = formula.get_model_matrix(frame).model_spec.structure
    predictors = dict(zip(names.values(), coded.values(), strict=True))
    return [
        tuple(replace(predictors[f.factor.expr], reduced=f.reduced) for f in scoped.factors)
        for term in structure
        for scoped in term.scoped_terms
        if scoped.factors
    ]


def require_independent(matrix: Floats, labels: list[str]) -> None:
    """Name the first column that the earlier ones determine."""
    if len(matrix) <= len(labels):
        raise InputError(
            f"The formula has {len(labels)} columns, so it needs more than {len(matrix)} documents."
        )
    triangle = np.linalg.qr(matrix, mode="r")
    sizes = np.linalg.norm(triangle, axis=0)
    for column in np.flatnonzero(np.abs(np.diag(triangle)) <= 1e-7 * sizes)[:1]:
        weights = np.linalg.solve(triangle[:column, :column], triangle[:column, column])
        causes = [labels[place] for place in np.flatnonzero(np.abs(weights) > 1e-6) if place]
        if not causes:
            raise InputError(f"The formula's {labels[column]} is the same in every document.")
        others = " and others" if len(causes) > 6 else ""
        raise InputError(
            f"The formula's terms are collinear: {labels[column]} follows from "
            f"{', '.join(causes[:6])}{others}, so their effects cannot be told apart. Leave one "
            "out, or write (1|column) for groups within another's levels."
        )
