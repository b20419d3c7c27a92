"""Single states of a sampler on a whole corpus, each read only when a check asks for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import cast

import numpy as np
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.seeds import stream
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.model import LDA
from wordurn._models.lda.priors import Priors
from wordurn._posterior.proportions import DirichletProportions
from wordurn._posterior.topics import DirichletTopics
from wordurn._topics.fit import Fit
from wordurn._validation.draws import Sampled, count_divergences
from wordurn._validation.lda.draws import check_values, draw_topics, hyperparameters, lda_variables

type ReadVariable = Callable[[str, int, int], Array]  # by name, chain and draw

_CHAINS_FOR_CLIMB = 4


@dataclass(frozen=True, eq=False)
class Chains:
    """Draws of the variables `names`, which are judged under `priors`."""

    corpus: Corpus
    priors: Priors
    places: list[tuple[int, int]]  # the chain and draw of each state to look at, in order
    names: frozenset[str]
    read: ReadVariable
    seed: int
    divergences: int = 0

    def state(self, chain: int, draw: int) -> "WholeState":
        def read(name: str) -> Array | None:
            return self.read(name, chain, draw) if name in self.names else None

        return WholeState(self.corpus, self.priors, read, stream(self.seed, "state", chain, draw))

    @property
    def span(self) -> int:
        """From a chain's first state to its last, in draws."""
        return self.places[-1][1] - self.places[0][1]

    @cached_property
    def climb(self) -> float | None:
        """How fast the log joint rises, in nats a draw. One draw a chain cannot tell."""
        (_, first), (last_chain, last) = self.places[0], self.places[-1]
        if not self.span:
            return None
        gains = [
            self.state(chain, last).log_joint() - self.state(chain, first).log_joint()
            for chain in range(min(last_chain + 1, _CHAINS_FOR_CLIMB))
        ]
        return float(np.mean(gains)) / self.span


@dataclass(frozen=True, eq=False)
class WholeState:
    """Whichever of z, and theta and phi, the sampler did not give is drawn given the other."""

    corpus: Corpus
    priors: Priors
    read: Callable[[str], Array | None]
    rng: np.random.Generator

    @cached_property
    def alpha(self) -> Floats:
        """One value a topic, or documents × topics."""
        if self.priors.covariates:
            return self.priors.covariates.alpha(np.asarray(self.read("coefficients"), float))
        return self.priors.alpha if (alpha := self.read("alpha")) is None else alpha.astype(float)

    @cached_property
    def beta(self) -> Floats:
        """Topics × terms, with an axis of length 1 wherever it does not vary."""
        beta = self.read("beta")
        return self.priors.compact_beta if beta is None else self.priors.beta_given(float(beta))

    @cached_property
    def z(self) -> Array:
        if (z := self.read("z")) is None:
            z = draw_topics(self.theta, self.phi, self.corpus, self.rng)
        return z.astype(np.int32)

    @cached_property
    def theta(self) -> Floats:
        if (theta := self.read("theta")) is None:
            return draw_dirichlet(self.rng, self.document_counts() + self.alpha)
        return theta.astype(float)

    @cached_property
    def phi(self) -> Floats:
        if (phi := self.read("phi")) is None:
            return draw_dirichlet(self.rng, self.term_counts().T + self.beta)
        return phi.astype(float)

    def document_counts(self) -> Array:
        return self._counts(self.corpus.token_documents(), self.corpus.n_documents)

    def term_counts(self) -> Array:
        return self._counts(self.corpus.terms, self.corpus.n_terms)

    def _counts(self, rows: Array, n_rows: int) -> Array:
        """Rows × topics."""
        n_topics = self.priors.n_topics
        cells = rows.astype(np.int64) * n_topics + self.z
        return np.bincount(cells, minlength=n_rows * n_topics).reshape(n_rows, n_topics)

    def log_joint(self) -> float:
        """log p(w, z | alpha, beta)."""
        tables = (self.document_counts(), self.alpha), (self.term_counts().T, self.beta)
        total = 0.0
        for counts, compact in tables:
            prior, used = np.broadcast_to(compact, counts.shape), counts > 0
            total += _log_rising(prior[used], counts[used])
            total -= _log_rising(prior.sum(axis=1), counts.sum(axis=1))
        return total

    def with_topics(self, z: Array) -> "WholeState":
        priors = "alpha", "beta", *hyperparameters(self.priors)
        known = {name: self.read(name) for name in priors} | {"z": z}
        return WholeState(self.corpus, self.priors, known.get, self.rng)


def _log_rising(prior: Floats, counts: Array) -> float:
    return float(np.sum(special.gammaln(prior + counts) - special.gammaln(prior)))


def chains_of(result: Sampled, priors: Priors, corpus: Corpus, count: int, seed: int) -> Chains:
    """About `count` states of anyone's draws."""
    if isinstance(result, Fit) and isinstance(result.model, LDA):
        same_corpus = (
            result.corpus is corpus or result.corpus._fingerprint() == corpus._fingerprint()
        )
        design, ours = result._fitted.bound.design, priors.covariates
        same_design = not ours or (
            design
            and design.covariates.spans == ours.spans
            and design.covariates.n_coefficients == ours.n_coefficients
        )
        if same_corpus and same_design and result.model.n_topics == priors.n_topics:
            return chains_of_fit(result, priors, hyperparameters(priors), count, seed)
    variables = lda_variables(result, priors, corpus)
    chains, draws = _spaced(*next(iter(variables.values())).shape[:2], count=count)
    chosen = {name: x.isel(chain=chains, draw=draws).to_numpy() for name, x in variables.items()}
    for name, values in chosen.items():
        check_values(name, values, priors.n_topics)

    def read(name: str, chain: int, draw: int) -> Array:
        return np.asarray(chosen[name][chain, draws.index(draw)])

    places, divergences = list(product(chains, draws)), count_divergences(result)
    return Chains(corpus, priors, places, frozenset(chosen), read, seed, divergences)


def chains_of_fit(fit: Fit, priors: Priors, own: list[str], count: int, seed: int) -> Chains:
    """Of the priors, those named in `own` are the ones that each state was drawn with."""
    posterior, corpus = fit._posterior, fit._on_one_machine("compare").corpus
    theta, phi = cast(DirichletProportions, posterior.theta), cast(DirichletTopics, posterior.phi)

    def read(name: str, chain: int, draw: int) -> Array:
        if name == "alpha":
            return theta.prior(chain, draw)
        if name == "beta":
            return np.asarray(phi.beta.unit * phi.scale[chain, draw])
        return posterior[name].draw(chain, draw)

    names = {"theta", "phi", *own}
    if posterior.trace.settings.store_assignments:
        names.add("z")
    places = list(product(*_spaced(fit.n_chains, fit.n_draws, count=count)))
    return Chains(corpus, priors, places, frozenset(names), read, seed)


def _spaced(chains: int, draws: int, *, count: int) -> tuple[list[int], list[int]]:
    """Chains and draws that make about `count` states, as far apart as can be."""
    each = min(-(-count // max(chains, 1)), draws)
    return list(range(min(chains, count))), [(n + 1) * draws // each - 1 for n in range(each)]
