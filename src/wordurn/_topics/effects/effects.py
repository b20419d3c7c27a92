"""The result of regressing topic proportions on metadata."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError, warn
from wordurn._core.files import PathLike, as_path, write_text
from wordurn._core.memory import require_memory
from wordurn._core.notebook import notebook_html
from wordurn._core.seeds import RandomSeed, resolve_seed, stream
from wordurn._core.tables import write_table
from wordurn._corpus.wording import listed
from wordurn._covariates.columns import find
from wordurn._covariates.design import Design
from wordurn._covariates.formula import EXAMPLE
from wordurn._topics.diagnosis.diagnostics import diagnose
from wordurn._topics.diagnosis.methods import methods
from wordurn._topics.effects import clusters, coefficients, notes
from wordurn._topics.effects.cases import Cases, distinct
from wordurn._topics.effects.clusters import ClusterChoice, Clusters, Residuals
from wordurn._topics.effects.prevalence import require_one_scope
from wordurn._topics.effects.regression import ColumnSpace, Regression, ShareEstimate
from wordurn._topics.effects.resampling import Comparison
from wordurn._topics.fitted import Fitted

type Frame = pd.DataFrame | Mapping[str, Iterable[object]]

_GRID = 40
_MOST_LEFT_OUT, _MOST_PERMUTATIONS = 2000, 100_000


class Effects:
    """How topic proportions depend on metadata. `Fit.effects` makes one.

    An effect is a difference in a topic's mean share of a document, so 0.02 is two words in a
    hundred. Tables also carry each topic's name and stability, and their `attrs["notes"]` are
    `notes`.

    Attributes
    ----------
    formula : str
        The regression's terms.
    joint : bool
        Whether it is the model's own `prevalence`, which the topics were fitted with.
    clusters : tuple of str
        The columns whose clusters the intervals allow for, whether they were named or found.
    notes : tuple of str
        What a reader of the results should know. Printing shows them.
    """

    formula: str
    joint: bool
    clusters: tuple[str, ...]
    notes: tuple[str, ...]

    def __init__(
        self,
        fitted: Fitted,
        formula: str | None,
        cluster: ClusterChoice = None,
        population: bool = True,
    ) -> None:
        self._fitted, self._population = fitted, require_one_scope(population, cluster)
        own, filled = fitted.bound.design, fitted.filled
        if own is not None and formula in (None, own.formula):
            self._design = design = own
        elif formula is None:
            raise InputError(f"The model has no prevalence, so give a formula such as {EXAMPLE!r}.")
        else:
            self._design = design = Design.of(formula, fitted.corpus.metadata.iloc[filled])
        counted = filled if design is own else slice(None)
        for column in design.columns.values():
            column.warn_of_respellings()
        ways = [
            clusters.numbered(":".join(t.by), t.codes[counted], t.levels) for t in design.groups
        ]
        if cluster is not None and cluster is not False:
            ways.append(clusters.named_clusters(fitted, cluster, filled))
        self._cases = Cases(design, design.frame.iloc[counted][design.predictors])
        basis = ColumnSpace(self._cases.matrix)
        residuals = self._measure(basis)
        if cluster is None and self._population:
            ways += self._hidden_clusters(basis, residuals, ways)
        self._ways = clusters.coarsest(ways) if self._population else []
        units = [way.codes for way in self._ways] or [np.arange(len(filled))]
        self._regression = self._regress(basis, units if self._population else [])
        self.formula, self.clusters = design.formula, tuple(way.name for way in self._ways)
        self.joint = own is not None and own.formula.replace(" ", "") == self.formula.replace(
            " ", ""
        )
        self.notes = tuple(notes.on_results(fitted, self._ways, population=self._population))

    def _measure(self, basis: ColumnSpace) -> Residuals:
        self._measured = self._fitted.posterior.theta.measured(self._fitted.filled, basis)
        return self._measured.values - basis.fitted(self._measured.values)

    def _regress(self, basis: ColumnSpace, ways: Sequence[Array]) -> Regression:
        pooled = self._fitted.posterior.alignment.pooled
        return Regression.of(basis, vars(self).pop("_measured"), pooled, ways)

    def _hidden_clusters(
        self, basis: ColumnSpace, residuals: Residuals, known: list[Clusters]
    ) -> list[Clusters]:
        frame, metadata = self._cases.frame, self._fitted.corpus.metadata.iloc[self._fitted.filled]
        predictors = [
            pd.factorize(frame[name])[0] if self._cases.has_levels(name) else frame[name].to_numpy()
            for name in self._design.predictors
        ]
        taken_up = partial(clusters.used_by_columns, basis.columns)
        found = clusters.find_clusters(metadata, predictors, residuals, taken_up, known)
        return [found] if found else []

    def __repr__(self) -> str:
        wrapped = (textwrap.fill(f"- {note}", 100, subsequent_indent="  ") for note in self.notes)
        return "\n".join([f"Effects of {self.formula}", *wrapped])

    def _repr_html_(self) -> str:
        return notebook_html(f"Effects of {self.formula}", *self.notes, self.summary())

    def contrast(
        self,
        column: str,
        level: object,
        baseline: object,
        *,
        at: Mapping[str, object] | None = None,
        prob: float = 0.9,
        mcse: bool = False,
    ) -> pd.DataFrame:
        """Give the difference that one column makes to each topic, other things being equal.

        Parameters
        ----------
        column : str
            A column of the formula.
        level, baseline : object
            Two of its values: levels, numbers or dates.
        at : mapping, optional
            Values at which to hold other columns. The rest are averaged over the documents, where
            both sides have some.
        prob : float
            The mass of each interval.
        mcse : bool
            Add each estimate's Monte Carlo standard error.

        Returns
        -------
        pandas.DataFrame
            A row for each topic, with the `difference` in expected proportion, at `level` less at
            `baseline`, and its `lower` and `upper` bounds. It is that of the shares of `predict`.
        """
        prob, pair = checks.probability("prob", prob), self._pair(column, level, baseline, at)
        estimate, ends = self._difference(pair)
        if np.isnan(estimate.value).any():
            raise InputError(
                f"No documents show the difference between {level!r} and {baseline!r}: they never "
                f"meet the same values of the columns that {column!r} interacts with."
            )
        if np.isnan(estimate.error).any():
            raise InputError(f"{notes.on_lone_clusters(self._ways)} {notes.LONE_REMEDY}")
        columns = _columns("difference", estimate.as_difference(prob, ends), estimate, mcse)
        return self._table(columns, self._fitted.topic_index, notes.on_negative_shares(ends))

    def predict(self, frame: Frame, *, prob: float = 0.9, mcse: bool = False) -> pd.DataFrame:
        """Give each topic's expected proportion in a document with given metadata.

        Parameters
        ----------
        frame : pandas.DataFrame or mapping
            A row for each case. A column of the formula that it lacks is averaged over the
            documents.
        prob : float
            The mass of each interval.
        mcse : bool
            Add each estimate's Monte Carlo standard error.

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
        topics, cases = self._fitted.topic_index, self._read(table)
        require_memory(200 * len(table) * len(topics), "This table", "Ask for fewer rows.")
        case_of, firsts = distinct(cases)
        found = self._estimate(cases.iloc[firsts])
        estimate = ShareEstimate(*(part[case_of] for part in found))
        if unknown := np.isnan(estimate.value).any(axis=1).sum():
            warn(f"{unknown:,} rows have no estimate, as no documents have those levels together.")
        if lone := np.isnan(estimate.error).any(axis=1).sum() - unknown:
            warn(f"{lone:,} rows have no interval. {notes.on_lone_clusters(self._ways)}")
        index = pd.MultiIndex.from_product(
            [table.index.to_flat_index(), topics], names=["row", "topic"]
        )
        columns = _columns("proportion", estimate.as_shares(prob), estimate, mcse)
        result = self._table(columns, index, notes.on_negative_shares(found.value))
        for name in cases:
            taken = name in result or name in index.names
            result[f"metadata_{name}" if taken else name] = table[name].array.repeat(len(topics))
        return result

    def summary(self, *, prob: float = 0.9, adjust: str = "holm") -> pd.DataFrame:
        """Give each topic's coefficients, with their tests.

        Parameters
        ----------
        prob : float
            The mass of each interval.
        adjust : {"holm", "fdr"}
            How `p_adjusted` allows for testing a term in every topic. Holm's bounds the chance of
            any false finding, and Benjamini and Hochberg's their expected share.

        Returns
        -------
        pandas.DataFrame
            Indexed by topic and term, with `estimate`, `se`, `df`, `lower`, `upper`, the t
            `statistic`, `p`, `p_adjusted` and `mcse`. A level is set against the first, and a
            number counts per unit: a year for dates, and a day for durations. A spline, and a
            factor of three levels or more, has one F test that all its terms are zero, with
            `terms_df` and `df` degrees of freedom. `attrs["notes"]` names the baselines.

        References
        ----------
        - Tipton and Pustejovsky (2015). Small-sample adjustments for tests of moderators and model
          fit using robust variance estimation in meta-regression.
        - Brunner, Dette and Munk (1997). Box-type approximations in nonparametric factorial
          designs.
        """
        prob, fixed = checks.probability("prob", prob), self._design.fixed
        parts = [(fixed, list(range(fixed.width)))]
        parts += [(term.slopes, [term.column]) for term in self._design.groups if term.column]
        method = checks.one_of("adjust", adjust, coefficients.ADJUSTMENTS)
        table = coefficients.coefficient_table(self._regression, parts, prob, method)
        columns = {str(name): table[name].to_numpy() for name in table}
        return self._table(columns, table.index, coefficients.on_reading(fixed))

    def export(self, path: PathLike, *, prob: float = 0.9, adjust: str = "holm") -> Path:
        """Write the `summary`.

        Parameters
        ----------
        path : str or path
            Its name ends in .csv, .parquet or .tex. LaTeX needs longtable and booktabs.
        prob, adjust
            As in `summary`.

        Returns
        -------
        pathlib.Path
            The file that was written.
        """
        table, target, fitted = self.summary(prob=prob, adjust=adjust), as_path(path), self._fitted
        if target.suffix.lower() == ".tex":
            names = [
                fitted.shown_name(k) or ", ".join(t) for k, t in enumerate(fitted.label_terms(3))
            ]
            captions = [f"{topic} {name}" for topic, name in enumerate(names)]
            for topic in np.flatnonzero(~fitted.stability.reliable):
                captions[topic] += " (not reliable)"
            rule = "Holm's" if adjust == "holm" else "Benjamini and Hochberg's"
            words = [self._method(), f"P-values were adjusted across topics by {rule} rule."]
            words += [*coefficients.on_reading(self._design.fixed), *notes.on_cut_short(fitted)]
            write_text(target, coefficients.as_latex(table, captions, prob, " ".join(words)))
        elif target.suffix.lower() in (".csv", ".parquet"):
            write_table(table, target)
        else:
            raise InputError(f"Cannot write {path}: its name must end in .csv, .parquet or .tex.")
        return target

    def permutation_test(
        self,
        column: str,
        level: object,
        baseline: object,
        *,
        at: Mapping[str, object] | None = None,
        permutations: int = 2000,
        random_seed: RandomSeed = 0,
    ) -> pd.DataFrame:
        """Test a contrast by giving its two values to the clusters in other ways.

        Parameters
        ----------
        column, level, baseline, at
            As in `contrast`. Each cluster must have one value of the column.
        permutations : int
            The most arrangements to try. If there are no more than this, the test is exact.
        random_seed : int, Generator or None
            Picks among more.

        Returns
        -------
        pandas.DataFrame
            A row for each topic, with the `difference`, its two-sided `p`, `p_adjusted` by the
            largest statistic of any topic, and the number of `arrangements`. With three clusters on
            each side, no p can be below 0.1.
        """
        most = checks.whole_number("permutations", permutations, least=2, most=_MOST_PERMUTATIONS)
        difference = self.contrast(column, level, baseline, at=at)["difference"].to_numpy()
        comparison = self._comparison(column, level, baseline, at)
        found = comparison.permutation_test(most, stream(resolve_seed(random_seed), "permutations"))
        columns = {"difference": difference, "p": found[0], "p_adjusted": found[1]}
        columns["arrangements"] = np.full(len(difference), found[2])
        return self._table(columns, self._fitted.topic_index)

    def leave_one_out(
        self,
        column: str,
        level: object,
        baseline: object,
        *,
        at: Mapping[str, object] | None = None,
    ) -> pd.DataFrame:
        """Give a contrast without each cluster in turn, and each cluster's own point.

        Parameters
        ----------
        column, level, baseline, at
            As in `contrast`.

        Returns
        -------
        pandas.DataFrame
            Indexed by the cluster that is `left_out` and by topic. `difference` is the contrast
            without it. If all its `documents` are on one `side` of the contrast, `point` is their
            mean share less the baseline's, other things being equal.
        """
        comparison = self._comparison(column, level, baseline, at)
        way, topics = comparison.clusters, self._fitted.topic_index
        checks.whole_number("The number of clusters to leave out", way.size, most=_MOST_LEFT_OUT)
        sides, points, without = comparison.by_cluster()
        columns: dict[str, Array] = {"difference": without.ravel(), "point": points.ravel()}
        columns["side"] = np.array([level, baseline, None], object)[sides].repeat(len(topics))
        columns["documents"] = np.bincount(way.codes).repeat(len(topics))
        index = pd.MultiIndex.from_product([way.labels, topics], names=["left_out", "topic"])
        return self._table(columns, index)

    def methods(self) -> str:
        """Say how the fit was made and these effects were estimated, to adapt for a paper.

        Returns
        -------
        str
            The paragraph of `Fit.methods`, with sentences on the regression and its errors.
        """
        return methods(self._fitted, diagnose(self._fitted), self._method())

    def _method(self) -> str:
        count = len(self._fitted.filled)
        return notes.on_method(self.formula, count, self._ways, population=self._population)

    def _pair(
        self, column: str, level: object, baseline: object, at: Mapping[str, object] | None
    ) -> pd.DataFrame:
        if column in (held := dict(at or {})):
            raise InputError(f"at must leave out {column!r}, which is being compared.")
        for name in column, *held:
            self._require_predictor(name)
        frame = pd.DataFrame({column: [level, baseline]} | {k: [v, v] for k, v in held.items()})
        return self._read(frame)[list(frame)]

    def _comparison(
        self, column: str, level: object, baseline: object, at: Mapping[str, object] | None
    ) -> Comparison:
        if not self._ways:
            raise InputError("These effects have no clusters. Name them, as in cluster='author'.")
        pair = self._pair(column, level, baseline, at)
        return Comparison(self._cases, self._regression.values, self._ways[0], pair)

    def _grid(self, over: str, by: str | None = None) -> pd.DataFrame:
        """Cases along a column, for each level of another, as far as that level has documents."""
        for name in filter(None, [over, by]):
            self._require_predictor(name)
        column = replace(self._design.columns[over], values=self._cases.frame[over])
        count = len(column.levels) if over in self._design.factors else _GRID
        if by is None:
            return column.spread(count).to_frame(index=False)
        groups = replace(self._design.columns[by], values=self._cases.frame[by])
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

    def _read(self, table: pd.DataFrame) -> pd.DataFrame:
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

    def _rows(self, cases: pd.DataFrame, *, together: bool, quiet: bool) -> Floats:
        rows, support = self._cases.averaged(cases, together=together)
        if (support == 1).any() and not quiet:
            warn(
                "Some of these levels have no documents at these values, so the answer is a guess."
            )
        return rows

    def _estimate(self, cases: pd.DataFrame, *, quiet: bool = False) -> ShareEstimate:
        return self._regression.estimate(self._rows(cases, together=False, quiet=quiet))

    def _difference(
        self, pair: pd.DataFrame, *, quiet: bool = False
    ) -> tuple[ShareEstimate, Floats]:
        """The first case less the second, and [side, topic]: where the regression is at each."""
        rows = self._rows(pair, together=True, quiet=quiet)
        return self._regression.estimate(rows[:1] - rows[1:]), self._regression.means(rows)

    def _table(
        self, columns: Mapping[str, Array], index: pd.Index, more_notes: Iterable[str] = ()
    ) -> pd.DataFrame:
        topics = index.get_level_values("topic").to_numpy()
        table = pd.DataFrame({**columns, **self._fitted.topic_columns(topics)}, index)
        table.attrs["notes"] = [*self.notes, *more_notes]
        return table


def _columns(name: str, found: Floats, estimate: ShareEstimate, mcse: bool) -> dict[str, Floats]:
    columns = dict(zip((name, "lower", "upper"), found.reshape(3, -1), strict=True))
    return (
        columns | {"mcse": estimate.monte_carlo.ravel()} if checks.flag("mcse", mcse) else columns
    )
