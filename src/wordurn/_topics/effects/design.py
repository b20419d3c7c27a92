"""A formula and a corpus's metadata, as the columns of a regression."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._core.priors import Covariates
from wordurn._topics.effects.columns import Column, find
from wordurn._topics.effects.formula import SPLINE_PREFIX, column_names, environment, parse

MOST_COLUMNS, FEWEST_GROUPS = 200, 3


@dataclass(frozen=True, eq=False)
class Terms:
    """Some terms' columns, after one of ones.

    They are centred, and all but indicators are scaled to a standard deviation of a half, so that
    one prior suits them all (Gelman, 2008).
    """

    matrix: Any  # formulae's, which remembers levels and knots.
    labels: list[str]
    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, terms: list[Any], frame: pd.DataFrame) -> Self:
        from formulae.matrices import DesignMatrices
        from formulae.terms import Model

        with _explained():
            matrix = DesignMatrices(Model(*terms), frame, environment()).common
        labels = [
            label.replace(SPLINE_PREFIX, "")
            for term in matrix.terms.values()
            for label in term.labels
        ]
        if len(labels) > MOST_COLUMNS:
            raise InputError(
                f"The formula makes {len(labels):,} columns, and the limit is {MOST_COLUMNS}."
            )
        raw = _finite(matrix.design_matrix, labels, frame.index)
        centre, is_indicator = raw.mean(axis=0), ((raw == 0) | (raw == 1)).all(axis=0)
        centre[0] = 0
        scale = np.where(is_indicator | (np.ptp(raw, axis=0) == 0), 1, 2 * raw.std(axis=0))
        return cls(matrix, labels, centre, scale)

    @cached_property
    def own(self) -> Floats:
        """[document, column]"""
        return np.ascontiguousarray((self.matrix.design_matrix - self.centre) / self.scale, float)

    def at(self, frame: pd.DataFrame) -> Floats:
        with _explained():
            raw = self.matrix.evaluate_new_data(frame).design_matrix
        return (_finite(raw, self.labels, frame.index) - self.centre) / self.scale


@dataclass(frozen=True, eq=False)
class GroupTerm:
    """One effect for each group: an intercept, or the slope of one column."""

    name: str
    by: tuple[str, ...]  # The columns whose values make the groups.
    levels: pd.MultiIndex
    codes: Array  # [document]
    slopes: Terms
    column: int  # Of `slopes`, where 0 is the intercept.


@dataclass(frozen=True, eq=False)
class Design:
    formula: str
    columns: dict[str, Column]
    predictors: list[str]  # The columns that are not there only to make groups.
    fixed: Terms
    groups: list[GroupTerm]

    @classmethod
    def of(cls, formula: str, metadata: pd.DataFrame) -> Self:
        model = parse(formula)
        columns = {name: Column.of(metadata, name) for name in column_names(model.terms)}
        frame = _frame(columns, metadata.index)
        intercept, slopes = model.common_terms[0], [term.expr for term in model.group_terms]
        predictors = column_names([*model.common_terms, *slopes])
        _check_size([columns[name] for name in predictors], len(frame))
        fixed = Terms.of(model.common_terms, frame)
        require_independent(fixed.own, fixed.labels)
        groups = [each for term in model.group_terms for each in _groups(term, intercept, frame)]
        return cls(formula, columns, predictors, fixed, groups)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The corpus's own values."""
        return _frame(self.columns, pd.RangeIndex(len(self.fixed.own)))

    @cached_property
    def factors(self) -> list[str]:
        """The columns that have an effect for each level: text, and a number as in C(year)."""
        terms = list(self.fixed.matrix.terms.values())[1:]
        return column_names([p for term in terms for p in term.components if p.kind == "categoric"])

    @cached_property
    def covariates(self) -> Covariates:
        codes = [term.codes for term in self.groups]
        slopes = [term.slopes.own[:, term.column] for term in self.groups]
        return self._covariates(self.fixed.own, codes, slopes)

    def read(self, table: pd.DataFrame, names: list[str], noun: str) -> pd.DataFrame:
        """Those columns of a user's table, as the corpus's own were read."""
        what = "The new documents' metadata" if noun == "document" else "The frame"
        read = {name: self.columns[name].read(find(table, name, what), noun) for name in names}
        for name in set(names) & set(self.predictors):
            self.columns[name].require_known(read[name])
        return pd.DataFrame({name: values.array for name, values in read.items()}, table.index)

    def covariates_at(self, frame: pd.DataFrame) -> Covariates:
        """Of a frame that was `read`. A group that is unknown, or not given, has the code -1."""
        codes, slopes = [], []
        for term in self.groups:
            if set(term.by) <= set(frame.columns):
                codes.append(term.levels.get_indexer(_keys(frame, term.by)))
            else:
                codes.append(np.full(len(frame), -1))
            slopes.append(term.slopes.at(frame)[:, term.column])
        return self._covariates(self.fixed.at(frame), codes, slopes)

    def _covariates(self, fixed: Floats, codes: list[Array], slopes: list[Floats]) -> Covariates:
        shape = len(self.groups), len(fixed)
        return Covariates(
            fixed=fixed,
            codes=np.array(codes, np.int64).reshape(shape),
            slopes=np.array(slopes, float).reshape(shape),
            n_groups=np.array([len(term.levels) for term in self.groups], np.int64),
        )


def _frame(columns: dict[str, Column], index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame({name: column.values.array for name, column in columns.items()}, index)


def _keys(frame: pd.DataFrame, by: tuple[str, ...]) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(frame[list(by)])


def _groups(term: Any, intercept: Any, frame: pd.DataFrame) -> list[GroupTerm]:
    """formulae would give the groups a dense table of documents × groups."""
    by = tuple(part.name for part in term.factor.components)
    keys = _keys(frame, by)
    levels = keys.unique().sort_values()
    if len(levels) < FEWEST_GROUPS:
        raise InputError(
            f"There are too few clusters: ({term.name}) has {len(levels)}, and it takes at least "
            f"{FEWEST_GROUPS} to learn how much they differ."
        )
    is_intercept = isinstance(term.expr, type(intercept))
    slopes = Terms.of([intercept] if is_intercept else [intercept, term.expr], frame)
    codes, labels = levels.get_indexer(keys), ["1", *slopes.labels[1:]]
    return [
        GroupTerm(f"{labels[column]}|{term.factor.name}", by, levels, codes, slopes, column)
        for column in range(not is_intercept, len(labels))
    ]


def _check_size(predictors: list[Column], n_documents: int) -> None:
    width = 1
    for column in predictors:
        levels = column.levels
        if len(levels) < 2:
            raise InputError(f"{column.name!r} is the same in every document, so it has no effect.")
        if column.kind == "factor" and len(levels) > MOST_COLUMNS:
            raise InputError(
                f"{column.name!r} is text with {len(levels):,} levels, such as {levels[0][:40]!r}, "
                f"and the limit is {MOST_COLUMNS}. Write (1|{column.name}) if they are groups, or "
                "convert the column if they are numbers or dates."
            )
        width += len(levels) if column.kind == "factor" else 8
    require_memory(48 * width * n_documents, "This formula", "Use fewer terms.")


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
            raise InputError(
                f"The formula's column {labels[column]} is the same in every document, as when "
                "two levels never occur together. Leave its term out, or merge rare levels."
            )
        raise InputError(
            f"The formula's terms are collinear: {labels[column]} follows from "
            f"{', '.join(causes[:6])}{' and others' * (len(causes) > 6)}, so their effects cannot "
            "be told apart. Leave one out, or write (1|column) for groups within another's levels."
        )


def _finite(matrix: Any, labels: list[str], index: pd.Index) -> Floats:
    values = np.asarray(matrix, float)
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise InputError(
            f"The formula's {labels[column]} is {values[row, column]} at "
            f"{index[[row]].tolist()[0]!r}, where it must be a finite number."
        )
    return values


@contextmanager
def _explained() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # `_finite` names the place.
            yield
    except Exception as error:  # formulae has no common class of errors.
        raise InputError(
            f"Cannot work out the formula: {str(error).rstrip('.')}. Splines and arithmetic need "
            "columns of numbers, or of dates such as 2020-12-31."
        ) from None
