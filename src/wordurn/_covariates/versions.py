"""The versions that columns of the metadata give each topic: periods, and groups within groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus.wording import listed
from wordurn._covariates.groups import MAX_GROUPS, Bins, group_documents, warn_of_respellings
from wordurn._covariates.periods import Periods

ALL = -1  # In place of a label's number: the version is above that level.


@dataclass(frozen=True, eq=False)
class Versions:
    """The levels are any spans of time, and then the columns. The first version is above all."""

    columns: tuple[str, ...]  # Any of periods, and then those of groups, outermost first.
    labels: tuple[pd.Index, ...]  # [column]
    periods: Periods | None
    codes: Array  # [version, level], in order

    @classmethod
    def of(
        cls, metadata: pd.DataFrame, content: Sequence[str], drift: str | None, bins: Bins
    ) -> Self:
        columns = tuple(content) if drift is None else (drift, *content)
        _require_columns(metadata, columns, "The corpus has")
        periods = None if drift is None else Periods.of(metadata[drift], bins)
        labels = *([periods.labels] if periods else []), *(_groups(metadata[c]) for c in content)
        tree = cls(columns, labels, periods, np.empty((1, 0), np.int64))
        if not columns:
            return tree
        own, levels = tree._distinct(metadata)[0], np.arange(len(tree.level_names))
        above = [np.where(levels < depth, own, ALL) for depth in range(len(levels) + 1)]
        codes = np.unique(np.vstack(above), axis=0)
        if len(codes) > MAX_GROUPS:
            raise InputError(
                f"{listed(columns)} give each topic {len(codes):,} versions, and the limit is "
                f"{MAX_GROUPS:,}. Use coarser columns."
            )
        return replace(tree, codes=codes)

    @property
    def n_span_levels(self) -> int:
        return len(self.periods.n_spans) if self.periods else 0

    @property
    def level_names(self) -> list[str]:
        counts = self.periods.n_spans if self.periods else []
        return [*(f"{self.columns[0]} in {count} spans" for count in counts), *self.columns]

    @cached_property
    def _numbers(self) -> dict[tuple[int, ...], int]:
        rows = self.codes.tolist()
        return {tuple(code for code in row if code != ALL): n for n, row in enumerate(rows)}

    @property
    def levels(self) -> Array:
        return np.array([len(key) - 1 for key in self._numbers])

    @property
    def parents(self) -> Array:
        return np.array([self._numbers[key[:-1]] if key else -1 for key in self._numbers])

    @property
    def names(self) -> list[str]:
        """Such as "all", "span 2", "span 2.1", "1990" and "1990 / D"."""
        names = []
        for key in self._numbers:
            own = zip(self.labels, key[self.n_span_levels :], strict=False)
            above = f"span {'.'.join(map(str, key))}" if key else "all"
            names.append(" / ".join(str(labels[code]) for labels, code in own) or above)
        return names

    def owners(self, places: Sequence[int | None]) -> Array:
        """For each version, the one at or above it that has these labels of the columns, or -1.

        That one is of the last column with a label or, without any, of the outermost level.
        """
        given = {column: place for column, place in enumerate(places) if place is not None}
        levels = [self.n_span_levels + column for column in given]
        fits = (self.codes[:, levels] == list(given.values())).all(axis=1)
        if not fits.any():
            named = (f"{self.columns[c]} {self.labels[c].tolist()[p]!r}" for c, p in given.items())
            raise InputError(f"No document has the {' and the '.join(named)}.")
        return np.where(fits, self.ancestors(max(levels, default=0)), -1)

    def ancestors(self, level: int) -> Array:
        """[version]: the one above it at this level, or itself if it lies no deeper."""
        return np.array([self._numbers[key[: level + 1]] for key in self._numbers])

    def locate(self, metadata: pd.DataFrame) -> Array:
        """Each document's version. If its own group or period has none, that is the parent's."""
        _require_columns(metadata, self.columns, "The new documents have")
        if not self.columns:
            return np.zeros(len(metadata), np.int32)
        (distinct, row_of), found = self._distinct(metadata), []
        for key in map(tuple, distinct.tolist()):
            while key not in self._numbers:
                key = key[:-1]
            found.append(self._numbers[key])
        return np.array(found, np.int32)[row_of]

    def _distinct(self, metadata: pd.DataFrame) -> tuple[Array, Array]:
        """The documents' codes[row, level], and each one's row."""
        parts = []
        for column, (name, labels) in enumerate(zip(self.columns, self.labels, strict=True)):
            values = metadata[name]
            if column == 0 and self.periods:
                parts.append(self.periods.codes(values))
                continue
            if values.dtype.kind == "b" and labels.dtype.kind in "iuf":
                values = values.astype("Int64")
            known = labels.get_indexer(pd.Index(values))
            # A file of new documents may hold as text what was a number.
            as_text = labels.astype("str").get_indexer(pd.Index(values.astype("str")))
            parts.append(np.where(known == ALL, as_text, known))
            if (unknown := values[(parts[-1] == ALL) & values.notna()]).size:
                warn_of_respellings(labels.append(pd.Index(unknown.unique())))
        codes = np.column_stack(parts)
        codes[np.minimum.accumulate(codes, axis=1) == ALL] = ALL
        distinct, row_of = np.unique(codes, axis=0, return_inverse=True)
        return distinct, row_of.ravel()


def _require_columns(metadata: pd.DataFrame, columns: Sequence[str], subject: str) -> None:
    for name in columns:
        if name not in metadata:
            has = f"only {listed(metadata.columns)}" if len(metadata.columns) else "and no metadata"
            raise InputError(f"Topics vary by {name!r}. {subject} no such column, {has}.")


def _groups(values: "pd.Series[Any]") -> pd.Index:
    """A document without one uses the version above."""
    groups: pd.Index = pd.Index(group_documents(values, None)[1].dropna().to_numpy())
    if len(groups) < 2:
        raise InputError(f"content needs two groups, but {values.name!r} has {len(groups)}.")
    return groups
