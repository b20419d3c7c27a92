"""A formula as it was fitted to a corpus's metadata: the columns of a regression."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.priors import Covariates
from wordurn._covariates.columns import Column, find
from wordurn._covariates.curves import MOST_COLUMNS
from wordurn._covariates.expressions import ColumnTree, column_names
from wordurn._covariates.formula import Regressor, Term, parse
from wordurn._covariates.terms import Coded, Terms, require_independent

FEWEST_GROUPS = 3


@dataclass(frozen=True, eq=False)
class GroupTerm:
    """One effect for each group: an intercept, or the slope of one column."""

    by: tuple[str, ...]  # The columns whose values make the groups.
    levels: pd.MultiIndex
    codes: Array  # [document]
    slopes: Terms
    column: int  # Of `slopes`, where 0 is the intercept.

    @property
    def name(self) -> str:
        return f"{self.slopes.labels[self.column] if self.column else 1}|{':'.join(self.by)}"


@dataclass(frozen=True, eq=False)
class Design:
    formula: str
    frame: pd.DataFrame  # The corpus's own values, already read.
    columns: dict[str, Column]
    fixed: Terms
    groups: list[GroupTerm]

    @classmethod
    def of(cls, formula: str, metadata: pd.DataFrame) -> Self:
        parsed = parse(formula)
        columns = {name: Column.of(metadata, name) for name in parsed.columns}
        frame = frame_of(columns, metadata.index)
        for name in parsed.predictors:
            if len(columns[name].levels) < 2:
                raise InputError(f"{name!r} is the same in every document, so it has no effect.")
        for predictor in _with_periods([tuple(parsed.squared)], columns)[0]:
            if not Coded.of(predictor, frame).levels:
                raise InputError(
                    f"In a formula, {predictor.name} times itself is just {predictor.name}. For "
                    f"its square, write I({predictor.name}**2)."
                )
        fixed = Terms.of(_with_periods(parsed.terms, columns), frame)
        groups: dict[str, GroupTerm] = {}
        for terms, has_intercept, by in parsed.groups:
            slopes = Terms.of(_with_periods(terms, columns), frame, has_intercept=has_intercept)
            found = group_terms(by, slopes, 0 if has_intercept else 1, frame)
            groups |= {term.name: term for term in found}
        if len(groups) > MOST_COLUMNS:
            raise InputError(
                f"The formula has over {MOST_COLUMNS} group terms, which is the limit."
            )
        design = cls(formula, frame, columns, fixed, list(groups.values()))
        # An interaction may repeat itself, where some levels never meet. A main effect may not.
        mains = np.flatnonzero([len(block) < 2 for block in fixed.block_of_column])
        require_independent(design.matrix[:, mains], [fixed.labels[main] for main in mains])
        return design

    @classmethod
    def restored(cls, saved: Any, formula: str, metadata: pd.DataFrame) -> Self:
        """From what `saved` gave. The formula is only its title."""
        try:
            kinds = saved["columns"]
            columns = {name: Column.of(metadata, name, kind) for name, kind in kinds.items()}
            frame, groups = frame_of(columns, metadata.index), []
            for term in saved["groups"][:MOST_COLUMNS]:
                by, slopes = tuple(term["by"]), Terms.restored(term["slopes"], set(columns))
                levels = pd.MultiIndex.from_tuples(map(tuple, term["levels"]), names=by)
                codes, column = levels.get_indexer(_keys(frame, by)), int(term["column"])
                if (codes < 0).any() or not 0 <= column < slopes.width:
                    raise ValueError("its groups are not those of its documents")
                groups.append(GroupTerm(by, levels, codes, slopes, column))
            fixed = Terms.restored(saved["fixed"], set(columns))
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"The saved design is damaged: {error}") from None
        return cls(formula, frame, columns, fixed, groups)

    def saved(self) -> dict[str, Any]:
        """Plain values, for JSON."""
        groups = [
            {
                "by": t.by,
                "levels": t.levels.tolist(),
                "slopes": t.slopes.saved(),
                "column": t.column,
            }
            for t in self.groups
        ]
        kinds = {name: column.kind for name, column in self.columns.items()}
        return {"columns": kinds, "fixed": self.fixed.saved(), "groups": groups}

    def _coded(self) -> Iterator[Coded]:
        for terms in self.fixed, *(term.slopes for term in self.groups):
            yield from (each for block in terms.blocks for each in block)

    @cached_property
    def predictors(self) -> list[str]:
        """The columns that are not there only to make groups."""
        used = {name for each in self._coded() for name in column_names(each.tree)}
        return [name for name in self.columns if name in used]

    @cached_property
    def factors(self) -> list[str]:
        """The columns that have an effect for each level: text, and a number as in C(year)."""
        used = {name for each in self._coded() if each.levels for name in column_names(each.tree)}
        return [name for name in self.columns if name in used]

    @cached_property
    def interactions(self) -> list[set[str]]:
        """The metadata that each column is made from, whether it is fixed or a group's slope."""
        return [*self.fixed.readers, *(term.slopes.readers[term.column] for term in self.groups)]

    @cached_property
    def held_level(self) -> set[str]:
        """The columns that go through a spline, which says nothing beyond its data."""
        trees = [each.tree for each in self._coded() if each.tree[0] == "curve"]
        return {name for t in trees if t[2]["beyond"] == "hold" for name in column_names(t)}

    @cached_property
    def matrix(self) -> Floats:
        """[document, fixed column]"""
        return self.fixed.at(self.frame)

    @cached_property
    def covariates(self) -> Covariates:
        return self.covariates_at(self.frame)

    def read(self, table: pd.DataFrame, names: list[str], noun: str) -> pd.DataFrame:
        """Those columns of a user's table, as the corpus's own were read."""
        what = "The new documents' metadata" if noun == "document" else "The frame"
        read = {name: self.columns[name].read(find(table, name, what), noun) for name in names}
        for name in set(names) & set(self.predictors):
            self.columns[name].require_known(read[name])
        return pd.DataFrame({name: values.array for name, values in read.items()}, table.index)

    def of_new(self, metadata: pd.DataFrame) -> Covariates:
        """Of new documents, whose groups may be unknown or not given."""
        given = [name for name in self.columns if name in self.predictors or name in metadata]
        return self.covariates_at(self.read(metadata, given, "document"))

    def covariates_at(self, frame: pd.DataFrame) -> Covariates:
        """Of a frame that was `read`. A group that is unknown, or not given, has the code -1."""
        shape = len(self.groups), len(frame)
        codes, slopes = np.full(shape, -1, np.int64), np.empty(shape)
        for number, term in enumerate(self.groups):
            if set(term.by) <= set(frame.columns):
                codes[number] = term.levels.get_indexer(_keys(frame, term.by))
            slopes[number] = term.slopes.at(frame)[:, term.column]
        n_groups = np.array([len(term.levels) for term in self.groups], np.int64)
        return Covariates(self.fixed.at(frame), codes, slopes, n_groups)


def frame_of(columns: dict[str, Column], index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame({name: column.values.array for name, column in columns.items()}, index)


def _keys(frame: pd.DataFrame, by: tuple[str, ...]) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(frame[list(by)])


def group_terms(
    by: tuple[str, ...], slopes: Terms, first: int, frame: pd.DataFrame
) -> list[GroupTerm]:
    """One for each column of `slopes` from the `first` on."""
    keys = _keys(frame, by)
    levels = keys.unique().sort_values()
    if len(levels) < FEWEST_GROUPS:
        raise InputError(
            f"There are too few clusters: {':'.join(by)} has {len(levels)}, and it takes at least "
            f"{FEWEST_GROUPS} to learn how much they differ."
        )
    codes = levels.get_indexer(keys)
    return [GroupTerm(by, levels, codes, slopes, column) for column in range(first, slopes.width)]


def _with_periods(terms: list[Term], columns: dict[str, Column]) -> list[Term]:
    """A cycle in dates is a year long. Nothing says how long one in numbers is."""

    def completed(tree: ColumnTree) -> ColumnTree:
        tree = tuple(completed(part) if isinstance(part, tuple) else part for part in tree)
        if tree[0] != "cc" or "period" in tree[2]:
            return tree
        if tree[1][0] != "column" or columns[tree[1][1]].kind != "date":
            raise InputError("cc() of numbers needs the length of a cycle: cc(month, period=12).")
        return "cc", tree[1], {"period": 1, **tree[2]}

    return [tuple(Regressor(name, completed(tree)) for name, tree in term) for term in terms]
