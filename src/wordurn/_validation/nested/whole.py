"""Identities that a true draw of the versions and the tokens' topics obeys, at any size.

Given the versions, a token's topic has a conditional in which no table appears, and the tables of
an urn have a known mean. The arithmetic is plain, and shares nothing with the kernel.
"""

from dataclasses import dataclass
from functools import cache, partial
from typing import cast

import numpy as np
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.nesting import Nesting
from wordurn._core.priors import Gamma
from wordurn._engine.nested.chain import CONCENTRATION
from wordurn._engine.trace import Trace
from wordurn._models.lda.nested.bound import BoundNestedLDA
from wordurn._topics.fit import Fit
from wordurn._validation.check import PendingCheck
from wordurn._validation.lda.breakdown import Line
from wordurn._validation.lda.conditionals import GIVEN_TOPICS, LOG_PROBABILITY
from wordurn._validation.run import ValidationRun
from wordurn._validation.sums import check_sums, drifts, states_with_assignments

_BLOCK_CELLS = 2**20


@dataclass
class SomeSums:
    """Some of the sums that `StateSums` gives."""

    name: str
    unit: str
    lines: list[Line]
    places: slice

    def __call__(self, sums: Floats) -> Floats:
        return sums[self.places]


def nested_fit_checks(fit: Fit, run: ValidationRun) -> list[PendingCheck]:
    bound, trace = cast(BoundNestedLDA, fit._fitted.bound), fit._posterior.trace
    values, spaced = trace.draws.values, slice(None, None, trace.n_draws // 24 + 1)
    sizes = bound.parameter_series(trace, slice(None))[CONCENTRATION]
    series = [trace.draws.stats["lp"], np.log(values["beta_scale"]), values["alpha"].sum(2), *sizes]
    is_settling = partial(drifts, np.array(series)[..., spaced])
    trace, draws = states_with_assignments(bound, trace, run)
    residuals = StateSums(bound, trace)
    run.tried({"tokens": bound.corpus.n_tokens, "versions": residuals.nesting.n_versions})
    states = [[cache(partial(residuals, c, draw)) for draw in draws] for c in range(fit.n_chains)]
    return [partial(check_sums, each, states, is_settling, run) for each in residuals.identities]


class StateSums:
    def __init__(self, bound: BoundNestedLDA, trace: Trace) -> None:
        corpus, priors = bound.corpus, bound.priors
        self.corpus, self.priors, self.trace = corpus, priors, trace
        self.states, self.nesting = bound.states(trace), cast(Nesting, priors.nesting)
        self.documents = corpus.token_documents().astype(np.int64)
        versions = self.nesting.of_document[self.documents]
        order = np.lexsort((corpus.terms, self.documents, versions))
        edges = np.searchsorted(versions[order], np.arange(1, self.nesting.n_versions))
        self.tokens_of = np.split(order, edges)

        size, levels = corpus.n_tokens, [*bound.tree.level_names, "document"]
        of_tokens = [Line(name, LOG_PROBABILITY, size) for name in ("all tokens", "repeated terms")]
        of_tokens += [Line(f"topic {k}", "share", size) for k in range(priors.n_topics)]
        above = ["the first version", *(f"the versions of {name}" for name in levels[:-1])]
        others = [Line(f"draws from {name}", "tables less their mean", size) for name in above]
        learned = [f"concentration of {name}" for name in levels[: len(self.nesting.hyperpriors)]]
        learned += [name for name in ("alpha", "beta") if getattr(priors, f"{name}_hyperprior")]
        others += [Line(f"log {name}", GIVEN_TOPICS, 1) for name in learned]
        first, rest = slice(len(of_tokens)), slice(len(of_tokens), None)
        self.identities = [
            SomeSums("Each token's topic given the rest", "nats a token", of_tokens, first),
            SomeSums("Tables and concentrations", "tables a token", others, rest),
        ]

    def __call__(self, chain: int, draw: int) -> Floats:
        nesting, priors, corpus = self.nesting, self.priors, self.corpus
        values = {name: each[chain, draw] for name, each in self.trace.draws.values.items()}
        z = self.trace.assignments(chain, slice(draw, draw + 1))[0].astype(np.int64)
        in_document = np.zeros((corpus.n_documents, priors.n_topics))
        np.add.at(in_document, (self.documents, z), 1)
        alpha, c = np.broadcast_to(values["alpha"], in_document.shape), values[CONCENTRATION]
        if priors.covariates:
            alpha = priors.covariates.alpha(values["coefficients"])
        of_tokens, (tables, slopes) = np.zeros(2 + priors.n_topics), np.zeros((2, nesting.n_levels))
        slopes[-1], path = -_tables(c[-1], in_document), list[Floats]()
        for version, phi, counts in self.states.drawn(
            chain, draw, np.ones(nesting.n_versions, bool)
        ):
            level = nesting.levels[version]
            path[level + 1 :] = [phi]
            if version:
                passed = _tables(c[level, :, None] * path[-2], counts)
                tables[level] -= passed
                slopes[level] += passed - _tables(c[level], counts.sum(axis=1))
            else:
                first_counts = counts
            own = self.tokens_of[version]
            sums, opened = self._of_tokens(own, z[own], in_document, alpha, c[-1], phi.T)
            of_tokens += sums
            tables[level + 1] += counts.sum() - opened
            slopes[-1] += opened
        found = [*of_tokens, *tables]
        found += [slopes[n] + _slope(prior, c[n]) for n, prior in enumerate(nesting.hyperpriors)]
        if gamma := priors.alpha_hyperprior:
            slope = _tables(alpha, in_document) - _tables(alpha[0].sum(), corpus.lengths)
            found.append(slope + _slope(gamma, alpha[0]))
        if gamma := priors.beta_hyperprior:
            scale, beta = values["beta_scale"], priors.term_prior
            whole, scaled = beta.at(scale), beta.parts[0].at(scale)
            slope = _tables(whole.full, first_counts, scaled.full)
            slope -= _tables(whole.sums, first_counts.sum(axis=1), scaled.sums)
            found.append(slope + _slope(gamma, np.array(scale * beta.unit)))
        return np.array(found)

    def _of_tokens(
        self, tokens: Array, z: Array, in_document: Floats, alpha: Floats, c: Floats, phi: Floats
    ) -> tuple[Floats, float]:
        """Of one version's tokens: their sums, and the mean number of their tables."""
        documents, terms, n_topics = self.documents[tokens], self.corpus.terms[tokens], len(c)
        sums, opened = np.zeros(2 + n_topics), 0.0
        cell_of = np.unique(documents * len(phi) + terms, return_inverse=True)[1]
        starts = np.unique(cell_of.searchsorted(cell_of[:: _BLOCK_CELLS // n_topics + 1]))
        for block in np.split(np.arange(len(tokens)), starts)[1:]:
            cells, is_own = (
                cell_of[block] - cell_of[block[0]],
                z[block, None] == np.arange(n_topics),
            )
            in_cell = np.add.reduceat(is_own, np.unique(cells, return_index=True)[1], dtype=float)
            others, prior = in_document[documents[block]] - is_own, c * phi[terms[block]]
            weights = (others + alpha[documents[block]]) / (others + c)
            weights *= np.maximum(in_cell[cells] - is_own + prior, 1e-250)
            chances = weights / weights.sum(axis=1, keepdims=True)
            gaps = ((is_own - chances) * np.log(weights)).sum(axis=1)
            repeated = gaps[in_cell.sum(axis=1)[cells] > 1].sum()
            sums += [gaps.sum(), repeated, *(is_own - chances).sum(axis=0)]
            count = in_cell[cells][is_own]
            opened += _tables(prior[is_own], count, prior[is_own] / count)
        return sums, opened


def _tables(prior: Floats, counts: Array, scaled: Floats | None = None) -> float:
    """The mean number that the counts open, which is also their slope in the log prior."""
    prior, counts, scaled = np.broadcast_arrays(prior, counts, prior if scaled is None else scaled)
    prior, counts, scaled = (each[counts > 0] for each in (prior, counts, scaled))
    later = special.digamma(prior + counts) - special.digamma(prior + 1)
    return float((scaled / prior + scaled * later).sum())


def _slope(prior: Gamma, values: Floats) -> float:
    return float((prior.shape - prior.rate * values).sum())
