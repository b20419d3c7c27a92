"""Topics that have a tree of versions, each Dirichlet given its parent and a state's counts.

A state holds two packed tables of terms × (version, label): the tables of each version's own
documents, and the repeats among its draws. A version's counts are the tables at and below it, less
the repeats below it. No array of versions × topics × terms is made unless it is asked for.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats, frozen_bytes
from wordurn._core.memory import require_memory
from wordurn._core.nesting import Nesting
from wordurn._core.priors import Concentrations
from wordurn._core.seeds import child_seed
from wordurn._covariates.versions import Versions
from wordurn._engine.generator import dirichlet_rows
from wordurn._engine.nested.chain import (
    CONCENTRATION,
    VERSION_DRAWS,
    VERSION_REPEATS,
    VERSION_TOKENS,
    tables_name,
)
from wordurn._engine.packing import unpack_cells
from wordurn._engine.trace import Trace
from wordurn._posterior.posterior import ColumnVersions, Posterior, VersionCells
from wordurn._posterior.variable import TERM, TOPIC, CellIndex, NamedVariable
from wordurn._posterior.version_cells import Tree, add_cells, chances, coefficients, draw_cells

VERSION = "version"
_SMALLEST = 1e-300
_COMMON_TERMS, _SPACED_DRAWS = 200, 8


@dataclass(frozen=True, eq=False)
class VersionState:
    """One state's topics, in the sampler's labels."""

    nesting: Nesting
    beta: Concentrations
    scale: float
    tables: Array  # Packed.
    repeats: Array
    totals: Array  # [version, label]
    concentration: Floats  # [level, label]

    @cached_property
    def wholes(self) -> Floats:
        sums = self.beta.sums_at(np.array(self.scale))
        return self.nesting.of_versions(self.concentration, sums)

    def base(self, terms: Array | slice = slice(None)) -> Floats:
        """[term, label]: beta, as the first version's parent."""
        shares = self.beta.kinds_at(np.array(self.scale)) / self.wholes[0]
        return np.asarray(shares[self.beta.kinds[2][terms]])

    def chances(self, terms: Array, versions: Array) -> Floats:
        """[pair, label]: the mean of each version's share of each term. The terms ascend."""
        terms, versions = np.array(terms, np.int64), np.array(versions, np.int64)
        return chances(self.tables, self.repeats, terms, versions, self.base(terms), self.tree)

    @property
    def tree(self) -> Tree:
        return Tree(self.nesting.parents, self.nesting.ends, self.wholes, np.array(self.totals))

    def add_mean(self, weights: Floats, topics: Array, out: Floats) -> None:
        """Add to out[term, topic] the versions' means, in proportion to weights[version, label].

        That is linear in the packed counts.
        """
        of_tables, of_repeats, of_base = coefficients(weights.copy(), self.tree)
        out += (self.base() * of_base)[:, np.argsort(topics)]
        for packed, factors in (self.tables, of_tables), (self.repeats, of_repeats):
            add_cells(packed, factors.ravel(), np.tile(topics, len(factors)), out)

    def counts(self) -> Iterator[Floats]:
        """Each version's, as [label, term]."""
        (n_versions, n_labels), n_terms = self.totals.shape, self.beta.n_columns
        sorted_cells = []
        for packed in self.tables, self.repeats:
            terms, columns, counts = unpack_cells(packed, n_terms, self.totals.size)
            order = np.argsort(columns, kind="stable")
            firsts = np.searchsorted(columns[order], np.arange(n_versions + 1) * n_labels)
            sorted_cells.append(
                (firsts, (columns % n_labels * n_terms + terms)[order], counts[order])
            )
        for version, end in enumerate(self.nesting.ends):
            tables, repeats = (
                np.bincount(cells[own], counts[own], n_labels * n_terms)
                for below, (firsts, cells, counts) in enumerate(sorted_cells)
                for own in [slice(firsts[version + below], firsts[end])]
            )
            yield (tables - repeats).reshape(n_labels, n_terms).astype(float)


@dataclass(frozen=True, eq=False)
class VersionStates:
    trace: Trace
    nesting: Nesting
    beta: Concentrations

    def __getitem__(self, state: tuple[int, int]) -> VersionState:
        trace, values = self.trace, self.trace.draws.values
        tables = frozen_bytes(trace.packed_table(tables_name(self.nesting.n_versions), *state))
        has_repeats = self.nesting.n_versions > 1
        repeats = frozen_bytes(
            trace.packed_table(VERSION_REPEATS, *state) if has_repeats else tables[:0]
        )
        scale, totals = float(values["beta_scale"][state]), values[VERSION_DRAWS][state]
        return VersionState(
            self.nesting, self.beta, scale, tables, repeats, totals, values[CONCENTRATION][state]
        )

    @cached_property
    def key(self) -> int:
        return child_seed(self.trace.settings.random_seed, "phi")

    def drawn(self, chain: int, draw: int, wanted: Array) -> Iterator[tuple[int, Floats, Floats]]:
        """A true draw[label, term] of the wanted versions and those above them, with its counts."""
        state, nesting = self[chain, draw], self.nesting
        path, labels = [state.base().T], np.arange(self.beta.n_rows)
        for version, counts in enumerate(state.counts()):
            if wanted[version : nesting.ends[version]].any():
                del path[nesting.levels[version] + 2 :]
                prior = np.maximum(state.wholes[version, :, None] * path[-1], _SMALLEST)
                rows = version * len(labels) + labels
                path.append(dirichlet_rows(counts + prior, self.key, chain, draw, rows))
                yield version, path[-1], counts


class EveryVersion(NamedVariable):
    """(version, topic, term)"""

    is_shown = False

    def __init__(self, states: VersionStates, names: list[str]) -> None:
        super().__init__((VERSION, TOPIC, TERM), (len(names), *states.beta.full.shape))
        self.states, self.coords = states, {VERSION: names}

    def own_draw(self, chain: int, draw: int) -> Array:
        everything = np.ones(self.shape[0], bool)
        return np.stack([own for _, own, _ in self.states.drawn(chain, draw, everything)])

    def own_expected(self, chain: int, draw: int) -> Array:
        terms, versions = np.indices((self.shape[2], self.shape[0])).reshape(2, -1)
        means = self.states[chain, draw].chances(terms, versions)
        return means.reshape(self.shape[2], *self.shape[:2]).transpose(1, 2, 0)


class MeanVersion(NamedVariable):
    """(topic, term): the mean of some versions, each by the tokens that it stands for."""

    exceptions = 0.0

    def __init__(self, states: VersionStates, owners: Array) -> None:
        """`owners` has, for each version, the one that its documents count toward, or -1."""
        super().__init__((TOPIC, TERM), states.beta.full.shape)
        self.states, self._owners = states, owners

    def _tokens(self, chain: int, draw: int) -> Floats:
        """[version, label]"""
        own, counted = self.states.trace.draws.values[VERSION_TOKENS], self._owners >= 0
        tokens = np.zeros(own.shape[2:])
        np.add.at(tokens, self._owners[counted], own[chain, draw, counted] + 1e-9)
        return tokens

    def _weights(self, chain: int, draw: int) -> Floats:
        tokens = self._tokens(chain, draw)
        return np.asarray(tokens / tokens.sum(axis=0))

    def own_draw(self, chain: int, draw: int) -> Array:
        weights = self._weights(chain, draw)
        drawn = self.states.drawn(chain, draw, weights.any(axis=1))
        return np.asarray(sum(weights[version, :, None] * own for version, own, _ in drawn))

    def _mean(self, chain: int, topics_by_draw: Mapping[int, Array]) -> Floats:
        total = np.zeros(self.shape[::-1])
        for draw, topics in topics_by_draw.items():
            self.states[chain, draw].add_mean(self._weights(chain, draw), topics, total)
        return np.maximum(total.T / len(topics_by_draw), _SMALLEST, order="C")

    def own_expected(self, chain: int, draw: int) -> Array:
        return self._mean(chain, {draw: np.arange(self.shape[0], dtype=np.int32)})

    def chain_mean(self, chain: int) -> Floats:
        return self._mean(chain, dict(enumerate(self.alignment.labels[chain])))

    def cell_draws(self, cells: CellIndex) -> tuple[Floats, Floats]:
        found = self.in_parts(np.zeros_like(self._owners), cells, range(self.alignment.n_draws))
        return found.draws[:, :, 0], found.means[:, :, 0].mean(axis=1)

    def in_parts(self, part_of: Array, cells: CellIndex, draws: Sequence[int]) -> VersionCells:
        """The same for each part of the versions, from one joint draw of them all."""
        found, sizes = self._figures(part_of, cells, range(self.alignment.n_chains), draws)
        return VersionCells(found[0], found[1], sizes)

    def _figures(
        self, part_of: Array, cells: CellIndex, chains: Sequence[int], draws: Sequence[int]
    ) -> tuple[Floats, Floats]:
        """Those of `draw_cells` as [figure, chain, draw, part, cell], and the parts' tokens."""
        (topics, terms), order = cells, np.argsort(cells[1])
        shape = len(chains), len(draws), part_of.max() + 1
        require_memory(48.0 * math.prod(shape) * len(terms), "This table", "Ask for fewer terms.")
        found, sizes = np.empty((3, *shape, len(terms))), np.zeros((*shape, self.shape[0]))
        terms, part_of = terms[order].astype(np.int64), np.maximum(part_of, 0).astype(np.int64)
        for (row, chain), (place, draw) in itertools.product(enumerate(chains), enumerate(draws)):
            state, tokens = self.states[chain, draw], self._tokens(chain, draw)
            np.add.at(sizes[row, place], part_of, tokens)
            label_of = np.argsort(self.alignment.labels[chain, draw])
            weights, labels = tokens / sizes[row, place, part_of], label_of[topics[order]]
            sizes[row, place] = sizes[row, place][:, label_of]
            key = np.uint64((self.states.key + (chain << 32 | draw)) % 2**63)
            own = terms, labels, state.base(terms)[np.arange(len(terms)), labels], state.tree
            out, wanted = np.zeros((3, shape[2], len(terms))), (weights, part_of, key)
            draw_cells(state.tables, state.repeats, *own, self.exceptions, *wanted, out)
            found[:, row, place][..., order] = out
        return found, sizes


class GroupVersion(MeanVersion):
    """The same for a group or a period, where a term may be an exception to its concentration."""

    exceptions = 0.02

    def chain_mean(self, chain: int) -> Floats:
        """Only common terms are shrunk so hard, and what they gain varies little between states."""
        mean, n_draws = super().chain_mean(chain), self.alignment.n_draws
        terms = np.argsort(-mean, axis=1)[:, :_COMMON_TERMS]
        cells = np.arange(len(terms)).repeat(terms.shape[1]), terms.ravel()
        draws = range(0, n_draws, math.ceil(n_draws / _SPACED_DRAWS))
        found = self._figures(np.zeros_like(self._owners), cells, [chain], draws)[0]
        mean[cells] *= np.divide(*found[1:, 0, :, 0].sum(axis=1))
        return np.asarray(mean / mean.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class VersionedPosterior(Posterior):
    """Its `phi` is the mean of the outermost versions."""

    tree: Versions = field(kw_only=True)
    states: VersionStates = field(kw_only=True)

    @property
    def versions(self) -> dict[str, pd.Index]:
        return dict(zip(self.tree.columns, self.tree.labels, strict=True))

    def _label(self, dim: str, value: object) -> object:
        periods = self.tree.periods
        return periods.holding(value) if periods and dim == self.tree.columns[0] else value

    def _at_places(self, places: tuple[int | None, ...]) -> NamedVariable:
        if all(place is None for place in places):
            return self[self.phi_name]
        return GroupVersion(self.states, self.tree.owners(places)).aligned(self.alignment)

    @property
    def by_column(self) -> Mapping[str, ColumnVersions]:
        tree, found = self.tree, {}
        for column, name in enumerate(tree.columns):
            level = tree.n_span_levels + column
            codes = tree.codes[:, level]
            owners = np.where(codes >= 0, tree.ancestors(level), -1)
            mean = GroupVersion(self.states, owners).aligned(self.alignment)
            own = codes[self.states.nesting.of_document], partial(mean.in_parts, codes)
            starts = tree.periods.starts if tree.periods and column == 0 else None
            found[name] = ColumnVersions(tree.labels[column], starts, *own)
        return found
