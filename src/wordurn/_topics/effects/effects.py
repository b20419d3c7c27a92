"""The result of regressing topic proportions on metadata."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError, warn
from wordurn._core.memory import require_memory
from wordurn._core.notebook import notebook_html
from wordurn._corpus.wording import listed
from wordurn._covariates.columns import find
from wordurn._covariates.design import Design
from wordurn._covariates.formula import EXAMPLE
from wordurn._topics.effects import notes
from wordurn._topics.effects.joint import NEW_GROUPS, JointEffects
from wordurn._topics.effects.linear import LinearEffects
from wordurn._topics.fitted import Fitted

type Frame = pd.DataFrame | Mapping[str, Iterable[object]]

_BACKGROUNDS = 256  # Documents that stand for all, where the formula's other columns vary more.
_BLOCK_ROWS, _GRID = 2**15, 40


class Effects:
    """How topic proportions depend on metadata. `Fit.effects` makes one.

    Results are in shares of a document, so 0.02 is two words in a hundred. They hold for the
    population that the documents come from, and for that of the groups in any `(1|group)`.
    Tables also carry each topic's name and stability, and their `attrs["notes"]` are `notes`.

    Attributes
    ----------
    formula : str
        The regression's terms.
    joint : bool
        Whether it was fitted together with the topics, and not after them.
    notes : tuple of str
        What a reader of the results should know. Printing shows them.
    """

    formula: str
    joint: bool
    notes: tuple[str, ...]

    def __init__(self, fitted: Fitted, formula: str | None) -> None:
        posterior, own = fitted.posterior, fitted.bound.design
        self._fitted = fitted
        self._route: JointEffects | LinearEffects
        if own is not None and formula in (None, own.formula):
            self._design, self._route = own, JointEffects(posterior)
        elif formula is None:
            raise InputError(f"The model has no prevalence, so give a formula such as {EXAMPLE!r}.")
        else:
            self._design = Design.of(formula, fitted.corpus.metadata)
            self._route = LinearEffects.of(posterior, fitted.corpus.lengths, self._design)
        self.formula, self.joint = self._design.formula, isinstance(self._route, JointEffects)
        for column in self._design.columns.values():
            column.warn_of_respellings()
        for warning in (warnings := notes.on_hidden_clusters(fitted, self._design, self.joint)):
            warn(warning)
        self._warnings = warnings
        self.notes = *warnings, *notes.on_method(fitted, self._design, self.joint)

    def __repr__(self) -> str:
        wrapped = (textwrap.fill(f"- {note}", 100, subsequent_indent="  ") for note in self.notes)
        return "\n".join([f"Effects of {self.formula}", *wrapped])

    def _repr_html_(self) -> str:
        return notebook_html(f"Effects of {self.formula}", *self.notes)

    def contrast(
        self,
        column: str,
        level: object,
        baseline: object,
        *,
        at: Mapping[str, object] | None = None,
        prob: float = 0.9,
    ) -> pd.DataFrame:
        """Give the difference that one column makes to each topic, other things being equal.

        Parameters
        ----------
        column : str
            A column of the formula.
        level, baseline : object
            Two of its values: levels, numbers or dates.
        at : mapping, optional
            Values at which to hold other columns. The rest are averaged over the documents.
        prob : float
            The mass of each interval.

        Returns
        -------
        pandas.DataFrame
            A row for each topic, with the `difference` in expected proportion, at `level` less at
            `baseline`, and its `lower` and `upper` bounds.
        """
        prob, held = checks.probability("prob", prob), dict(at or {})
        if column in held:
            raise InputError(f"at must leave out {column!r}, which is being compared.")
        for name in column, *held:
            self._require_predictor(name)
        frame = pd.DataFrame({column: [level, baseline]} | {k: [v, v] for k, v in held.items()})
        found = self._summarise(self._cases(frame), prob, as_difference=True)[:, 0]
        if np.isnan(found).any():
            raise InputError(f"{notes.on_lone_clusters(self._design)} {notes.LONE_REMEDY}")
        return self._table("difference", found.clip(-1, 1), self._fitted.topic_index)

    def predict(self, frame: Frame, *, prob: float = 0.9) -> pd.DataFrame:
        """Give each topic's expected proportion in a document with given metadata.

        Parameters
        ----------
        frame : pandas.DataFrame or mapping
            A row for each case. A column of the formula that it lacks is averaged over the
            documents.
        prob : float
            The mass of each interval.

        Returns
        -------
        pandas.DataFrame
            Indexed by the frame's row and by topic, with `proportion`, `lower`, `upper` and the
            columns that were used. An interval is of the expectation, and not of one document.
        """
        prob = checks.probability("prob", prob)
        try:
            table = pd.DataFrame(frame)
        except (TypeError, ValueError) as error:
            raise InputError(f"frame must be a table with a row for each case: {error}.") from None
        topics, cases = self._fitted.topic_index, self._cases(table)
        require_memory(200 * len(table) * len(topics), "This table", "Ask for fewer rows.")
        case_of, firsts = _distinct(cases)
        found = self._summarise(cases.iloc[firsts], prob, as_difference=False)[:, case_of]
        if lone := np.isnan(found).any(axis=(0, 2)).sum():
            warn(f"{lone:,} rows have no interval. {notes.on_lone_clusters(self._design)}")
        index = pd.MultiIndex.from_product(
            [table.index.to_flat_index(), topics], names=["row", "topic"]
        )
        result = self._table("proportion", found.clip(0, 1).reshape(3, -1), index)
        for name in cases:
            taken = name in result or name in index.names
            result[f"metadata_{name}" if taken else name] = table[name].array.repeat(len(topics))
        return result

    def _grid(self, over: str, by: str | None = None) -> pd.DataFrame:
        """Cases along a column, for each level of another, as far as that level has documents."""
        for name in filter(None, [over, by]):
            self._require_predictor(name)
        column = self._design.columns[over]
        count = len(column.levels) if over in self._design.factors else _GRID
        if by is None:
            return column.spread(count).to_frame(index=False)
        groups = self._design.columns[by]
        if by == over or (groups.kind != "factor" and len(groups.levels) > _GRID):
            raise InputError(f"by must be another column, with a few levels, and not {by!r}.")
        parts = []
        for level, shown in zip(groups.levels, groups.shown(groups.levels), strict=True):
            own = replace(column, values=column.values[groups.values == level])
            parts.append(own.spread(count).to_frame(index=False).assign(**{by: shown}))
        return pd.concat(parts, ignore_index=True)

    def _require_predictor(self, name: str) -> None:
        design = self._design
        if name in design.columns and name not in design.predictors:
            raise InputError(
                f"{name!r} only makes groups here. Fit.prevalence({name!r}) compares them."
            )
        if name not in design.predictors:
            has = listed(design.predictors) or "none"
            raise InputError(f"The formula has no column {name!r}. It has {has}.")

    def _cases(self, table: pd.DataFrame) -> pd.DataFrame:
        design = self._design
        if not len(table):
            raise InputError("The frame has no rows.")
        given = [name for name in design.predictors if name in table]
        if not set(table) <= set(self._fitted.corpus.metadata):
            for name in design.predictors:  # It may be there, misspelt.
                find(table, name, "The frame")
        cases = design.read(table, given, "row")
        for warning in notes.on_cases(design, cases, list(table.columns)):
            warn(warning)
        return cases

    def _summarise(self, cases: pd.DataFrame, prob: float, *, as_difference: bool) -> Floats:
        """[estimate, lower or upper, case, topic], or that of the first case less the second."""
        route, parts = self._route, []
        for frame, weights in self._completed(cases):
            if isinstance(route, JointEffects):
                found = route.draws(self._design.covariates_at(frame), weights)
            else:
                rows = self._design.fixed.at(frame)
                found = weights @ rows.reshape(-1, len(weights), rows.shape[1])
            parts.append(
                route.summarise(-np.diff(found, axis=-2) if as_difference else found, prob)
            )
        return np.concatenate(parts, axis=1)

    def _completed(self, cases: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, Floats]]:
        """Blocks of cases, each repeated with the values that documents have in other columns."""
        others = self._design.frame[[n for n in self._design.predictors if n not in cases]]
        kinds, chosen = _distinct(others)
        weights = np.bincount(kinds) / len(kinds)
        if len(chosen) > _BACKGROUNDS:
            places = (np.arange(_BACKGROUNDS) + 0.5) * len(kinds) / _BACKGROUNDS
            chosen = np.argsort(kinds, kind="stable")[places.astype(int)]
            weights = np.full(_BACKGROUNDS, 1 / _BACKGROUNDS)
        if self.joint and self._design.groups:
            repeats = 2 * np.ceil(weights * NEW_GROUPS / 2).astype(int)
            chosen, weights = chosen.repeat(repeats), (weights / repeats).repeat(repeats)
        step = max(_BLOCK_ROWS // len(chosen), 2)
        for block in np.array_split(np.arange(len(cases)), math.ceil(len(cases) / step)):
            rows, documents = block.repeat(len(chosen)), np.tile(chosen, len(block))
            rest = others.iloc[documents].set_axis(cases.index[rows])
            yield cases.iloc[rows].assign(**{str(n): rest[n].array for n in rest}), weights

    def _table(self, name: str, found: Floats, index: pd.Index) -> pd.DataFrame:
        columns = dict(zip((name, "lower", "upper"), found, strict=True))
        topics = index.get_level_values("topic").to_numpy()
        table = pd.DataFrame(columns | self._fitted.topic_columns(topics), index)
        table.attrs["notes"] = list(self.notes)
        return table


def _distinct(table: pd.DataFrame) -> tuple[Array, Array]:
    """The kind of each row, in sorted order, and the first row of each kind."""
    kinds: Array = np.zeros(len(table), np.int64)
    if len(table.columns):
        kinds = table.reset_index(drop=True).groupby(list(table.columns)).ngroup().to_numpy()
    return kinds, np.unique(kinds, return_index=True)[1]
