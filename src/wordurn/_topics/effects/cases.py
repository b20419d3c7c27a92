"""From the cases that a user asks about to weights on a regression's coefficients.

A column that a case leaves out is averaged over the documents, but only over those like which the
case has documents too: nothing is known of a party in years when it wrote nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._covariates.design import Design

_MOST_ROWS, _FEWEST_BACKGROUNDS = 2**15, 256
_SLACK = 0.01  # Of a column's range.


@dataclass(frozen=True, eq=False)
class Cases:
    design: Design
    frame: pd.DataFrame  # The predictors of the documents that count.

    def rows(self, frame: pd.DataFrame) -> Floats:
        """[row, column]. A group's slope needs a mean, so its column counts among the fixed."""
        slopes = [t.slopes.at(frame)[:, t.column] for t in self.design.groups if t.column]
        return np.column_stack([self.design.fixed.at(frame), *slopes])

    @cached_property
    def matrix(self) -> Floats:
        return self.rows(self.frame)

    @cached_property
    def _cells(self) -> list[tuple[list[str], list[str], pd.DataFrame, pd.DataFrame]]:
        """For each interaction: its factors and numbers, and the numbers' ranges in each cell."""
        found, design = [], self.design
        for names in {frozenset(each) for each in design.interactions if len(each) > 1}:
            ordered = [name for name in design.predictors if name in names]
            if levels := [name for name in ordered if self.has_levels(name)]:
                numbers = [name for name in ordered if name not in levels]
                cells = self.frame.assign(**{"": 0}).groupby(levels)[[*numbers, ""]]
                found.append((levels, numbers, cells.min(), cells.max()))
        return sorted(found, key=lambda cell: (len(cell[0]), cell[0], cell[1]))

    def has_levels(self, name: str) -> bool:
        """Text, a number with two values, or one that the formula makes a factor, as in C(year)."""
        column = self.design.columns[name]
        return column.kind == "factor" or name in self.design.factors or len(column.levels) == 2

    def _placed(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
        """The rows with each spline held level beyond its cell's documents, and their support.

        That is 2 among documents, 1 beyond the range of a number, and 0 where levels never meet.
        """
        support, held = np.full(len(frame), 2), frame.copy()
        for levels, numbers, lows, highs in self._cells:
            keys = pd.MultiIndex.from_frame(frame[levels]) if len(levels) > 1 else frame[levels[0]]
            cells = lows.index.get_indexer(pd.Index(keys))
            # A number with two values may be asked about between them.
            is_strict = all(name in self.design.factors for name in levels)
            support[cells < 0] = np.minimum(support[cells < 0], 0 if is_strict else 1)
            for name in numbers:
                x, slack = frame[name].to_numpy(), _SLACK * np.ptp(self.frame[name].to_numpy())
                low, high = (
                    np.where(cells < 0, x, a[name].to_numpy()[cells]) for a in (lows, highs)
                )
                support = np.minimum(
                    support, np.where((x < low - slack) | (x > high + slack), 1, 2)
                )
                if name in self.design.held_level:
                    held[name] = held[name].clip(low, high)
        return held, support

    def averaged(self, cases: pd.DataFrame, *, together: bool) -> tuple[Floats, Array]:
        """Weights[case, column], and each case's support.

        Cases that are compared `together` are averaged over the same documents.
        """
        others = self.frame[[name for name in self.frame if name not in cases]]
        crossed = self._crossed_with({*map(str, cases)})
        kinds, chosen = distinct(others[[name for name in others if name in crossed]])
        counts = np.bincount(kinds).astype(float)
        if len(chosen) > (most := max(_MOST_ROWS // len(cases), _FEWEST_BACKGROUNDS)):
            places = ((np.arange(most) + 0.5) * len(kinds) / most).astype(int)
            chosen, counts = np.argsort(kinds, kind="stable")[places], np.ones(most)
        step = len(cases) if together else max(_MOST_ROWS // len(chosen), 1)
        parts = [
            self._block(cases.iloc[start : start + step], others, chosen, counts, together)
            for start in range(0, len(cases), step)
        ]
        means = np.vstack([rows for rows, _ in parts])
        # A column that no interaction ties to the cases keeps its mean over all the documents.
        apart = [not crossed & names for names in self._readers]
        means[:, apart] = self.matrix.mean(axis=0)[apart]
        return means, np.concatenate([own for _, own in parts])

    def _crossed_with(self, names: set[str]) -> set[str]:
        """These predictors, and all that a chain of interactions ties to them."""
        more = names.union(*(each for each in self.design.interactions if each & names))
        return names if more == names else self._crossed_with(more)

    def _block(
        self,
        cases: pd.DataFrame,
        others: pd.DataFrame,
        chosen: Array,
        counts: Floats,
        together: bool,
    ) -> tuple[Floats, Array]:
        places, documents = np.arange(len(cases)).repeat(len(chosen)), np.tile(chosen, len(cases))
        rest = {str(name): others[name].array.take(documents) for name in others}
        held, support = self._placed(cases.iloc[places].assign(**rest))
        support = support.reshape(len(cases), len(chosen))
        if together:
            support = np.broadcast_to(support.min(axis=0), support.shape)
        best = support.max(axis=1)
        weights = counts * (support == best[:, None])
        rows = self.rows(held).reshape(*support.shape, -1)
        means = np.einsum("cb,cbj->cj", weights / weights.sum(axis=1, keepdims=True), rows)
        return means, best

    @cached_property
    def _readers(self) -> list[set[str]]:
        """The predictors that each column reads."""
        groups = [t.slopes.readers[t.column] for t in self.design.groups if t.column]
        return [*self.design.fixed.readers, *groups]


def distinct(table: pd.DataFrame) -> tuple[Array, Array]:
    """The kind of each row, in sorted order, and the first row of each kind."""
    kinds: Array = np.zeros(len(table), np.int64)
    if len(table.columns):
        kinds = table.reset_index(drop=True).groupby(list(table.columns)).ngroup().to_numpy()
    return kinds, np.unique(kinds, return_index=True)[1]
