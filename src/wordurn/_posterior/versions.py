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
from wordurn._core.jit import compiled, inlined
from wordurn._core.memory import require_memory
from wordurn._core.nesting import Nesting
from wordurn._core.priors import Concentrations
from wordurn._core.seeds import child_seed
from wordurn._covariates.versions import Versions
from wordurn._engine.generator import GOLDEN, beta, dirichlet_rows, mix
from wordurn._engine.nested.chain import (
    CONCENTRATION,
    VERSION_DRAWS,
    VERSION_REPEATS,
    VERSION_TOKENS,
    tables_name,
)
from wordurn._engine.packing import get_cell, skip, unpack_cells
from wordurn._engine.trace import Trace
from wordurn._posterior.posterior import ColumnVersions, Posterior, VersionCells
from wordurn._posterior.variable import TERM, TOPIC, CellIndex, NamedVariable

VERSION = "version"
_SMALLEST = 1e-300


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
        return _chances(self.tables, self.repeats, terms, versions, self.base(terms), *self.urns)

    @property
    def urns(self) -> tuple[Array, Floats, Array]:
        return self.nesting.parents, self.wholes, np.array(self.totals)

    def add_mean(self, weights: Floats, topics: Array, out: Floats) -> None:
        """Add to out[term, topic] the versions' means, in proportion to weights[version, label].

        That is linear in the packed counts.
        """
        of_tables, of_repeats, of_base = _coefficients(weights.copy(), *self.urns)
        out += (self.base() * of_base)[:, np.argsort(topics)]
        for packed, factors in (self.tables, of_tables), (self.repeats, of_repeats):
            _add_cells(packed, factors.ravel(), np.tile(topics, len(factors)), out)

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
        chances = self.states[chain, draw].chances(terms, versions)
        return chances.reshape(self.shape[2], *self.shape[:2]).transpose(1, 2, 0)


class MeanVersion(NamedVariable):
    """(topic, term): the mean of some versions, each by the tokens that it stands for."""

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
        (topics, terms), alignment, order = cells, self.alignment, np.argsort(cells[1])
        shape = alignment.n_chains, len(draws), part_of.max() + 1
        require_memory(40.0 * math.prod(shape) * len(terms), "This table", "Ask for fewer terms.")
        found, sizes = np.empty((2, *shape, len(terms))), np.zeros((*shape, self.shape[0]))
        terms, part_of = terms[order].astype(np.int64), np.maximum(part_of, 0).astype(np.int64)
        for chain, (place, draw) in itertools.product(range(shape[0]), enumerate(draws)):
            state, tokens = self.states[chain, draw], self._tokens(chain, draw)
            np.add.at(sizes[chain, place], part_of, tokens)
            label_of = np.argsort(alignment.labels[chain, draw])
            weights, labels = tokens / sizes[chain, place, part_of], label_of[topics[order]]
            sizes[chain, place] = sizes[chain, place][:, label_of]
            key = np.uint64((self.states.key + (chain << 32 | draw)) % 2**63)
            own = terms, labels, state.base(terms)[np.arange(len(terms)), labels], *state.urns
            out = np.zeros((2, shape[2], len(terms)))
            _draw_cells(state.tables, state.repeats, *own, weights, part_of, key, out)
            found[:, chain, place][..., order] = out
        return VersionCells(found[0], found[1], sizes)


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
        return MeanVersion(self.states, self.tree.owners(places)).aligned(self.alignment)

    @property
    def by_column(self) -> Mapping[str, ColumnVersions]:
        tree, found = self.tree, {}
        for column, name in enumerate(tree.columns):
            level = tree.n_span_levels + column
            codes = tree.codes[:, level]
            owners = np.where(codes >= 0, tree.ancestors(level), -1)
            mean = MeanVersion(self.states, owners).aligned(self.alignment)
            own = codes[self.states.nesting.of_document], partial(mean.in_parts, codes)
            starts = tree.periods.starts if tree.periods and column == 0 else None
            found[name] = ColumnVersions(tree.labels[column], starts, *own)
        return found


@inlined
def _count_up(
    packed: Array, at: int, passed: int, term: int, parents: Array, change: int, counts: Array
) -> tuple[int, int]:
    """Add one term's cells at and above their versions or, if they count against, only above.

    It reads on from a byte, with so many cells passed, and returns both anew.
    """
    n_labels, first = counts.shape[1], term * counts.size
    while at < len(packed):
        gap, count, after = get_cell(packed, at, len(packed))
        column = passed + gap - first
        if column >= counts.size:
            break
        at, passed = after, passed + gap + 1
        if column >= 0:
            version, label = column // n_labels, column % n_labels
            version = version if change > 0 else parents[version]
            while version >= 0:
                counts[version, label] += change * count
                version = parents[version]
    return at, passed


@inlined
def _count_term(
    tables: Array, repeats: Array, cursor: Array, term: int, parents: Array, counts: Array
) -> None:
    """Fill counts[version, label]. The cursor passes through ascending terms."""
    counts[:] = 0
    for at, packed in ((0, tables), (2, repeats)):
        cursor[at], cursor[at + 1] = _count_up(
            packed, cursor[at], cursor[at + 1], term, parents, 1 - at, counts
        )


@compiled
def _chances(
    tables: Array,
    repeats: Array,
    terms: Array,
    versions: Array,
    base: Floats,
    parents: Array,
    wholes: Floats,
    totals: Array,
) -> Floats:
    counts, cursor = np.empty(totals.shape, np.int32), np.zeros(4, np.int64)
    out, shares = np.zeros(base.shape), np.empty(base.shape[1])
    for pair, term in enumerate(terms):
        if pair == 0 or term != terms[pair - 1]:
            _count_term(tables, repeats, cursor, term, parents, counts)
        version, shares[:] = versions[pair], 1.0
        while version >= 0:
            for label in range(len(shares)):
                shares[label] /= totals[version, label] + wholes[version, label]
                out[pair, label] += shares[label] * counts[version, label]
                shares[label] *= wholes[version, label]
            version = parents[version]
        for label in range(len(shares)):
            out[pair, label] += shares[label] * base[pair, label]
    return out


@compiled
def _coefficients(
    weights: Floats, parents: Array, wholes: Floats, totals: Array
) -> tuple[Floats, Floats, Floats]:
    """What a table, a repeat and the base each add to a weighted sum of the versions' means."""
    of_tables, of_repeats = np.empty(weights.shape), np.zeros(weights.shape)
    of_base = np.empty(weights.shape[1])
    for label in range(weights.shape[1]):
        for version in range(len(parents) - 1, -1, -1):
            whole = wholes[version, label]
            own = of_tables[version, label] = weights[version, label] / (
                totals[version, label] + whole
            )
            if version:
                weights[parents[version], label] += own * whole
            else:
                of_base[label] = own * whole
        for version in range(1, len(parents)):
            of_repeats[version, label] = -of_tables[parents[version], label]
            of_tables[version, label] += of_tables[parents[version], label]
    return of_tables, of_repeats, of_base


@compiled
def _add_cells(packed: Array, factors: Floats, topics: Array, out: Floats) -> None:
    u, at, term, column = np.uint64, 0, 0, -1
    while at < len(packed):
        gap, count, at = get_cell(packed, at, len(packed))
        term, column = skip(term, column, gap, len(factors))
        if term >= len(out):
            break
        out[u(term), u(topics[u(column)])] += count * factors[u(column)]


@compiled
def _draw_cells(
    tables: Array,
    repeats: Array,
    terms: Array,
    labels: Array,
    base: Floats,
    parents: Array,
    wholes: Floats,
    totals: Array,
    weights: Floats,
    part_of: Array,
    key: np.uint64,
    out: Floats,
) -> None:
    """Add to out[draw or mean, part, cell], by weights[version, label]. The terms ascend.

    A version's share of one term is Beta, given its parent's.
    """
    shares, needed = np.empty((2, len(parents) + 1)), np.zeros(len(parents) + 1, np.int64)
    counts, cursor = np.empty(totals.shape, np.int32), np.zeros(4, np.int64)
    for version in range(len(parents) - 1, -1, -1):
        needed[version] |= weights[version, 0] > 0
        needed[parents[version]] |= needed[version]
    for cell, label in enumerate(labels):
        if cell == 0 or terms[cell] != terms[cell - 1]:
            _count_term(tables, repeats, cursor, terms[cell], parents, counts)
        shares[0, -1] = shares[1, -1] = base[cell]
        cell_key = mix(
            mix(key * GOLDEN) + np.uint64(terms[cell] * counts.shape[1] + label) * GOLDEN
        )
        for version, parent in enumerate(parents):
            if not needed[version]:
                continue
            count, whole = counts[version, label], wholes[version, label]
            part, total = count + whole * shares[0, parent], totals[version, label] + whole
            shares[0, version] = beta(part, total - part, mix(cell_key + np.uint64(version)))
            shares[1, version] = (count + whole * shares[1, parent]) / total
            for kind in range(2):
                out[kind, part_of[version], cell] += weights[version, label] * shares[kind, version]
