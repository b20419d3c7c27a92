"""A named variable of a fit. It answers with its mean, its draws and its intervals.

A model makes each in the sampler's own labels, and the posterior gives it the alignment. A new kind
needs only `own_draw`. It overrides other methods where it knows a quicker or a sharper way.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import DTypeLike

from wordurn._core.arrays import Array, Floats
from wordurn._core.progress import slow_step
from wordurn._posterior import intervals
from wordurn._posterior.alignment import Alignment

TOPIC, DOCUMENT, TERM, TOKEN = "topic", "document", "term", "token"
_BLOCK_VALUES, _BLOCK_CELLS = 2**25, 2**17

type CellIndex = tuple[Array, ...]  # A position along each axis, for each cell.
type OfState = Callable[[int, int], Array]  # From a chain and a draw.


class Estimates(NamedTuple):
    """A value for each cell."""

    mean: Floats
    lower: Floats
    upper: Floats
    error: Floats  # The Monte Carlo standard error of the mean, from the spread of the chains.


class LeastSquares(Protocol):
    """A regression over some documents."""

    @property
    def leverages(self) -> Floats:
        """[document]: the weight of each one's own value in its fit."""

    def fitted(self, values: Floats) -> Floats:
        """[document, topic], from values of that shape."""


class Measured(NamedTuple):
    """Documents' proportions as a regression should see them, as [document, topic]."""

    values: Floats  # Right on average, given the regression's columns. One may lie outside 0 to 1.
    noise: Floats  # The variance of each about its document's true proportion.
    departures: Array  # [chain, document, topic]: how far each chain's values lie from these


class NamedVariable(ABC):
    alignment: Alignment
    cores: int | None = None
    dtype: DTypeLike = np.float64
    coords: Mapping[str, Sequence[object]] = {}  # The labels of its own dimensions.
    is_shown = True  # In a DataTree that does not ask for it by name.
    follows_labels = True  # If not, permuting the topics would turn its draws into non-draws.
    holds_labels = False  # Its values are topics.
    adds_up = False  # It is (row, topic), and each row's topics share a whole.
    concentration: "NamedVariable | None" = None  # Of its Dirichlet prior, if it has one.

    def __init__(
        self, dims: Sequence[str], shape: Sequence[int], topic_axes: Sequence[int] | None = None
    ) -> None:
        """By default only the axis named "topic" runs over the topics."""
        named = [axis for axis, dim in enumerate(dims) if dim == TOPIC]
        self.dims, self.shape = tuple(dims), tuple(shape)
        self.topic_axes = tuple(named if topic_axes is None else topic_axes)

    def aligned(self, alignment: Alignment) -> Self:
        variable = copy.copy(self)
        variable.alignment = alignment
        return variable

    # One state

    @abstractmethod
    def own_draw(self, chain: int, draw: int) -> Array:
        """A true draw in the sampler's labels. It is the same at every call."""

    def own_expected(self, chain: int, draw: int) -> Array:
        """Its mean given the state, if the sampler integrates it out."""
        return self.own_draw(chain, draw)

    def draw(self, chain: int, draw: int) -> Array:
        return self._relabelled(self.own_draw(chain, draw), chain, draw)

    def draw_of(self, chain: int, draw: int, rows: Array) -> Array:
        """Those rows of `draw`, which may cost less than all."""
        return np.asarray(self.draw(chain, draw)[rows])

    def expected(self, chain: int, draw: int) -> Floats:
        """A mean given one state: right for an estimate, and too narrow for an interval."""
        return self._relabelled(self.own_expected(chain, draw), chain, draw)

    def _relabelled(self, values: Array, chain: int, draw: int) -> Array:
        labels = self.alignment.labels[chain, draw]
        for axis in self.topic_axes:
            values = values.take(np.argsort(labels), axis)
        return np.asarray(labels[values]) if self.holds_labels else values

    # Means

    def chain_mean(self, chain: int) -> Floats:
        n_draws = self.alignment.n_draws
        return np.asarray(sum(self.expected(chain, draw) for draw in range(n_draws)) / n_draws)

    @cached_property
    def _pooled_mean(self) -> Floats:
        total, weights = np.zeros(self.shape), self.alignment.weights
        with slow_step("Averaging", len(weights), "chains") as advance:
            for chain, own in enumerate(weights):
                total += self.chain_mean(chain) * self._along_topics(own)
                advance(1)
        return total

    def _along_topics(self, weights: Floats) -> Floats:
        if not self.topic_axes:
            return np.array(1 / self.alignment.n_chains)
        return weights.reshape(-1, *[1] * (len(self.shape) - 1 - self.topic_axes[0]))

    @cached_property
    def mean(self) -> Floats:
        """Over the chains in which each topic recurs. Rows that add up to 1 are rescaled to."""
        means = self._pooled_mean
        return means / _totals(means)[..., None] if self.adds_up else means

    def mean_of(self, rows: Array) -> Floats:
        """Those rows of `mean`, which may cost less than all."""
        means = self._pooled_rows(rows)
        return means / _totals(means)[:, None] if self.adds_up else means

    def _pooled_rows(self, rows: Array) -> Floats:
        return self._pooled_mean[rows]

    # Draws

    def draws(self, chains: Array, draws: Array, *positions: Array) -> Array:
        """[chain, draw, ...] at ascending, distinct positions along every axis."""
        out: Array = np.empty([len(each) for each in (chains, draws, *positions)], self.dtype)
        for row, column in np.ndindex(out.shape[:2]):
            out[row, column] = self.draw(int(chains[row]), int(draws[column]))[np.ix_(*positions)]
        return out

    def cell_draws(self, cells: CellIndex) -> tuple[Floats, Floats]:
        """True draws[chain, draw, cell], and each chain's mean[chain, cell].

        Each cell's draws are right on their own, but need not be those of `draws`.
        """
        shape = *self.alignment.shape[:2], len(cells[0])
        drawn, means = np.empty(shape), np.zeros((shape[0], shape[2]))
        for state in np.ndindex(shape[:2]):
            drawn[state] = self.draw(*state)[cells]
            means[state[0]] += self.expected(*state)[cells] / shape[1]
        return drawn, means

    # Intervals

    def summary(self, cells: CellIndex, prob: float) -> Estimates:
        """Of a variable whose values are probabilities."""
        found, order = np.empty((4, len(cells[0]))), np.argsort(cells[0], kind="stable")
        for start in range(0, len(order), _BLOCK_CELLS):
            places = order[start : start + _BLOCK_CELLS]
            found[:, places] = self._summarise(tuple(each[places] for each in cells), prob)
        return Estimates(*found)

    def _summarise(self, cells: CellIndex, prob: float) -> list[Floats]:
        pooled = self.alignment.pooled[:, cells[self.topic_axes[0]]]
        bounds, by_chain = self._bounds(cells, pooled, prob)
        bounds = intervals.with_error_between_chains(bounds, by_chain, pooled, prob)
        count = pooled.sum(axis=0)
        errors = np.sqrt(intervals.chain_variance(by_chain, pooled) / count)
        if not self.adds_up:
            return [self.mean[cells], *bounds, errors]
        rows, row_of = np.unique(cells[0], return_inverse=True)
        means = self._pooled_rows(rows)
        totals = _totals(means)[row_of]
        if not self.alignment.pooled.all():
            bounds = intervals.cover_rescaling(bounds, 1 / totals)
        return [means[row_of, cells[1]] / totals, *bounds, errors]

    def _bounds(self, cells: CellIndex, pooled: Array, prob: float) -> tuple[Floats, Floats]:
        """The quantiles[lower or upper, cell] of the pooled draws, and the chains' means."""
        bounds, means = np.empty((2, len(cells[0]))), np.empty(pooled.shape)
        step = max(_BLOCK_VALUES // (self.alignment.n_chains * self.alignment.n_draws), 1)
        for block in (slice(start, start + step) for start in range(0, len(cells[0]), step)):
            drawn, means[:, block] = self.cell_draws(tuple(each[block] for each in cells))
            bounds[:, block] = intervals.pooled_interval(drawn, pooled[:, block], prob)
        return bounds, means

    # Proportions in a regression

    def measured(self, documents: Array, regression: LeastSquares) -> Measured:
        """Of some ascending, distinct documents."""
        n_chains, n_draws, _ = self.alignment.shape
        values, noise = self.mean_of(documents), np.zeros((len(documents), self.shape[1]))
        departures, draws = np.empty((n_chains, *noise.shape)), range(0, n_draws, n_draws // 8 + 1)
        for chain, weights in enumerate(self.alignment.weights):
            own = self.chain_mean(chain)[documents]
            departures[chain] = own - values
            for draw in draws:
                noise += weights * (self.draw(chain, draw)[documents] - own) ** 2 / len(draws)
        return Measured(values, noise, departures)

    # Topics that have versions

    def averaged(self, places: Sequence[int | slice], tokens: "NamedVariable") -> "NamedVariable":
        """Of a variable that ends in (topic, term): the mean over some places of its first axes.

        Each version counts by its `tokens`, which have the same axes without the terms.
        """

        def over_versions(of_state: OfState) -> OfState:
            def mean(chain: int, draw: int) -> Array:
                versions = of_state(chain, draw)[*places].reshape(-1, *self.shape[-2:])
                weights = tokens.own_draw(chain, draw)[*places].reshape(len(versions), -1) + 1e-9
                return np.asarray(np.einsum("vk,vkw->kw", weights / weights.sum(axis=0), versions))

            return mean

        parts = over_versions(self.own_draw), over_versions(self.own_expected)
        return Derived(self.dims[-2:], self.shape[-2:], *parts).aligned(self.alignment)


def _totals(means: Floats) -> Floats:
    return np.asarray(np.maximum(means.sum(axis=-1), 1e-300))


class Stored(NamedVariable):
    """Draws that the run kept, as [chain, draw, ...]."""

    def __init__(
        self, dims: Sequence[str], values: Array, topic_axes: Sequence[int] | None = None
    ) -> None:
        super().__init__(dims, values.shape[2:], topic_axes)
        self._own = values

    def own_draw(self, chain: int, draw: int) -> Array:
        return np.asarray(self._own[chain, draw])

    @cached_property
    def values(self) -> Array:
        """[chain, draw, ...], all aligned at once."""
        values, order = self._own, np.argsort(self.alignment.labels)
        for axis in self.topic_axes:
            shape = [order.shape[2] if each == axis else 1 for each in range(len(self.shape))]
            values = np.take_along_axis(values, order.reshape(*order.shape[:2], *shape), axis + 2)
        return values

    def chain_mean(self, chain: int) -> Floats:
        return np.asarray(self.values[chain].mean(axis=0, dtype=float))

    def draws(self, chains: Array, draws: Array, *positions: Array) -> Array:
        return np.asarray(self.values[np.ix_(chains, draws, *positions)], self.dtype)

    def cell_draws(self, cells: CellIndex) -> tuple[Floats, Floats]:
        drawn = np.moveaxis(self.values, (0, 1), (-2, -1))[cells].transpose(1, 2, 0).astype(float)
        return drawn, drawn.mean(axis=1)


class Derived(NamedVariable):
    """A function of the state, or of other variables' own draws."""

    def __init__(
        self,
        dims: Sequence[str],
        shape: Sequence[int],
        draw: OfState,
        expected: OfState | None = None,
        topic_axes: Sequence[int] | None = None,
    ) -> None:
        super().__init__(dims, shape, topic_axes)
        self._draw, self._expected = draw, expected or draw

    def own_draw(self, chain: int, draw: int) -> Array:
        return self._draw(chain, draw)

    def own_expected(self, chain: int, draw: int) -> Array:
        return self._expected(chain, draw)
