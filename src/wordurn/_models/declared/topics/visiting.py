"""Sweep new documents under states of one chain of a fit. These tasks can travel to a cluster."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.seeds import stream
from wordurn._engine.general.chain import Chain, random_keys
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.start import allowed_values, random_state
from wordurn._engine.general.summing import log_marginals
from wordurn._models.declared.gradients.formula import GraphFormula
from wordurn._models.declared.gradients.moves import first_values, update_blocks
from wordurn._models.declared.gradients.parameters import BlockParameters
from wordurn._models.declared.topics.sampler import TokenCounts

_WARM_UP, _WARM_UP_OF_PARAMETERS = 20, 60
_LATE = 60  # At this sweep every sliced parameter is due, and none waits for topics to form.


class HeldState(NamedTuple):
    values: dict[str, Array]  # Of the variables that documents share.
    order: Array  # The sampler's label of each topic.


type ChainStates = tuple[int, Iterable[HeldState]]


@dataclass(frozen=True, eq=False)
class Visits:
    layout: Layout
    parameters: BlockParameters
    sweeps: int  # Under each state. The later half are kept.
    seed: int

    def __call__(
        self, own: ChainStates
    ) -> Iterator[tuple[HeldState, Chain, BlockParameters, Named]]:
        """After each kept sweep: the state, the chain, its parameters and their values."""
        (number, states), layout, ages = own, self.layout, itertools.count()
        rng = stream(self.seed, "fold in", number)
        chain = Chain(layout, random_state(layout, allowed_values(layout), rng))
        values, blocks = first_values(self.parameters, rng), range(len(self.parameters.blocks))
        warm_up = _WARM_UP_OF_PARAMETERS if blocks or len(chain.program.free) else _WARM_UP
        for state in states:
            parameters = replace(self.parameters, known=self.parameters.known | state.values)
            parameters.given.inform(chain, parameters.coordinates(values))
            for sweep in range(-warm_up, self.sweeps):
                chain.advance(random_keys(rng, 1), done=_LATE, tune=_LATE + 1 if sweep < 0 else 0)
                if turns := list(itertools.product([next(ages)], blocks)):
                    update_blocks(parameters, chain, values, turns, rng, tunes=sweep < 0)
                if sweep >= self.sweeps // 2:
                    yield state, chain, parameters, values
            warm_up = 0


@dataclass(frozen=True, eq=False)
class NewProportions:
    """Theta is a table of the network, by its number, an expression, or the shares of tokens."""

    visits: Visits
    theta: int | GraphFormula | TokenCounts
    labels: Array  # The sampler's, of each of its columns.
    keeps_draws: bool

    def __call__(self, own: ChainStates) -> tuple[Floats, list[Floats]]:
        """Their mean, and any draws."""
        rng, total, count, draws = (
            stream(self.visits.seed, "new theta", own[0]),
            np.zeros(()),
            0,
            [],
        )
        for state, chain, parameters, values in self.visits(own):
            if isinstance(self.theta, int):
                rows = chain.concentration(self.theta)
            elif isinstance(self.theta, GraphFormula):
                sliced = {
                    name: chain.tape.values[slots] for name, slots in parameters.sliced.items()
                }
                rows = self.theta(parameters.coordinates(values) | sliced)[0]
            else:
                rows = self.theta(chain.latent) + 1e-12
            everything = np.zeros((len(rows), len(state.order)))
            everything[:, self.labels] = rows
            rows = everything[:, state.order]
            mean = rows / rows.sum(axis=1, keepdims=True)
            total, count = total + mean, count + 1
            if self.keeps_draws:
                draws.append(draw_dirichlet(rng, rows) if isinstance(self.theta, int) else mean)
        return np.asarray(total) / count, draws


@dataclass(frozen=True, eq=False)
class HiddenWords:
    """The visits see the documents without the words that are `scored`, and `whole` has them."""

    visits: Visits
    whole: Layout
    summed: sparse.csr_array
    scored: sparse.csr_array

    def __call__(self, own: ChainStates) -> Floats:
        """The mean probability of each."""
        total, count = np.zeros(self.scored.shape[0]), 0
        for _, chain, _, _ in self.visits(own):
            shared = ("counts", "totals", "priors", "prior_totals")
            arrays = self.whole.arrays(chain.latent)
            arrays = arrays._replace(**{name: getattr(chain.arrays, name) for name in shared})
            total += np.exp(log_marginals(arrays, self.summed, self.scored))
            count += 1
        return total / count
