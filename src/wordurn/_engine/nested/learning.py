"""Exact moves on the concentrations of nested urns, and on the beta above them."""

import math
from dataclasses import dataclass

import numpy as np

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.jit import borrowing
from wordurn._core.nesting import LEAST_CONCENTRATION, MOST_CONCENTRATION
from wordurn._core.priors import Gamma
from wordurn._core.seeds import stream
from wordurn._engine.generator import uniform
from wordurn._engine.lda.learning import Scaling, Tally, draw_scale
from wordurn._engine.lda.recording import log_rising
from wordurn._engine.moves import Move, State, Sweeps
from wordurn._engine.nested.chain import CONCENTRATION, NestedChain, key_of

_LAST_STEP, _MOMENTUM, _LONGEST_STEP = "_concentration_step", 0.85, 0.3
_TALLIED = 128
_LOWEST, _HIGHEST = math.log(LEAST_CONCENTRATION), math.log(MOST_CONCENTRATION)


@dataclass(frozen=True)
class SampleConcentrations(Move):
    """Given the tables, each is slice sampled. Beta auxiliaries would crawl where c is large.

    Above the documents, tables and concentrations still hold each other back. So early in tuning,
    each step also repeats most of the last.
    """

    chain: NestedChain
    key: int
    hurry_until: int  # A sweep of tuning.

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        chain, nesting = self.chain, self.chain.problem.nesting
        chain.catch_up(state)
        concentration, opened = state.values[CONCENTRATION][0], chain.opened
        upper, before = concentration[:-1], concentration[:-1].copy()
        for level, prior in enumerate(nesting.hyperpriors):
            sizes, tables = chain.document_counts, opened[0].astype(np.int64)
            if level < len(upper):
                urns = np.flatnonzero(nesting.levels == level)
                sizes, tables = chain.totals[urns], opened[urns].sum(axis=0, dtype=np.int64)
            key = key_of(self.key + level, sweeps.first)
            _draw_level(key, sizes, tables, *prior, concentration[level])
        if sweeps.first < self.hurry_until and len(upper):
            step = state.values.setdefault(_LAST_STEP, np.zeros((1, *upper.shape)))[0]
            upper *= np.exp(_MOMENTUM * step.clip(-_LONGEST_STEP, _LONGEST_STEP))
            upper.clip(LEAST_CONCENTRATION, MOST_CONCENTRATION, out=upper)
            step[:] = np.log(upper / before)
        state.changed.add(CONCENTRATION)
        return {}


@dataclass(frozen=True)
class SampleBeta(Move):
    """As in plain LDA, but only the tables that reach the first version count."""

    chain: NestedChain
    seed: int
    prior: Gamma

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        self.chain.catch_up(state)
        scaling, scale = Scaling.of(self.chain.problem.beta), state.values["beta_scale"]
        classes, counts = self.chain.survey(state.z, state.values)[1]
        tally = Tally.of(classes, counts, scaling.cells.shape[1])
        rng = stream(self.seed, "beta", state.chains[0], sweeps.first)
        scale[0] = draw_scale(rng, *tally, *scaling, *self.prior, scale[0])
        state.changed.add("beta_scale")
        return {}


@borrowing
def _log_density(y: float, shape: float, rate: float, sizes: Array, alike: Array) -> float:
    """Of y = log c, which is log-concave."""
    if not _LOWEST <= y <= _HIGHEST:
        return -math.inf
    c = math.exp(y)
    total = shape * y - rate * c
    for urn in range(len(sizes)):
        if alike[urn]:
            total -= alike[urn] * log_rising(c, sizes[urn])
    return total


def _draw_level(
    key: np.uint64, sizes: Array, tables: Array, shape: float, rate: float, out: Floats
) -> None:
    """From sizes[urn, topic]."""
    small = min(len(sizes), _TALLIED)
    own, alike = np.zeros((2, len(out), small + len(sizes)), np.int64)
    own[:, :small] = np.arange(small)
    _slice_each(key, sizes, tables + shape, rate, out, own, alike, np.full(len(out), small))


@borrowing
def _slice_each(
    key: np.uint64,
    sizes: Array,
    shapes: Floats,
    rate: float,
    out: Floats,
    own: Array,
    alike: Array,
    listed: Array,
) -> None:
    """Each topic lists its urns' `own` sizes, and small ones once for all that are `alike`."""
    small, counter = listed[0], 0
    for urn in range(len(sizes)):
        for topic in range(len(out)):
            place = size = sizes[urn, topic]
            if size >= small:
                place, listed[topic] = listed[topic], listed[topic] + 1
                own[topic, place] = size
            alike[topic, place] += 1
    for topic in range(len(out)):
        given = shapes[topic], rate, own[topic][: listed[topic]], alike[topic]
        y = min(max(math.log(out[topic]), _LOWEST), _HIGHEST)
        height = _log_density(y, *given) + math.log1p(-uniform(key, counter))
        low, counter = y - uniform(key, counter + 1), counter + 2
        high = low + 1
        while _log_density(low, *given) > height:
            low -= 1
        while _log_density(high, *given) > height:
            high += 1
        while True:
            new, counter = low + uniform(key, counter) * (high - low), counter + 1
            if _log_density(new, *given) >= height:
                break
            low, high = (new, high) if new < y else (low, new)
        out[topic] = math.exp(new)
