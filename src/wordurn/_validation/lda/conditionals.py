"""In a true draw, each token's topic follows its conditional given all the others.

So for any function f of a topic and the rest, f of the token's own topic, less the mean of f under
that conditional, has mean zero. That holds in every mode and at any size. The arithmetic here is
plain, in double precision, and shares nothing with the kernels.
"""

import numpy as np
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.priors import Priors
from wordurn._validation.lda import regression
from wordurn._validation.lda.breakdown import Line, by_frequency, by_length, ranges
from wordurn._validation.lda.states import WholeState

# The choices of f. The derivatives are the ones that best reveal a wrong prior.
_STATISTICS = (
    "log-probability of its topic",
    "its derivative in log alpha",
    "its derivative in log beta",
)
LOG_PROBABILITY, GIVEN_TOPICS = _STATISTICS[0], "derivative of the log joint"


class Conditionals:
    unit = "nats a token"

    def __init__(self, corpus: Corpus, priors: Priors) -> None:
        self.corpus, self.priors = corpus, priors
        documents, terms = corpus.token_documents(), corpus.terms
        position = np.arange(corpus.n_tokens) - corpus.offsets[documents] + 1
        lengths, frequencies = corpus.lengths[documents], np.bincount(terms)[terms]
        ends = np.where(position == lengths, 2, position == 1)
        # Each way to split the tokens, with the statistics to report for its groups.
        splits = [
            (np.zeros_like(terms), ["all tokens"], (0, 1, 2)),
            (*ranges(position, "positions {} of a document", base=2, first=16), (0,)),
            (ends, ["", "first tokens of documents", "last tokens of documents"], (0,)),
            (*by_length(lengths), (0, 1)),
            (*by_frequency(frequencies), (0, 2)),
            (*ranges(terms + 1, "terms {} of the vocabulary", base=256, first=256), (0,)),
            (*ranges(documents + 1, "documents {} of the corpus", base=256, first=256), (0,)),
        ]
        # Tokens that fall in the same group of every split form a kind, and are summed together.
        shape = [len(names) for _, names, _ in splits]
        codes = np.ravel_multi_index([groups for groups, _, _ in splits], shape)
        sizes = np.bincount(codes)
        occupied = np.flatnonzero(sizes)
        self.kinds = (np.cumsum(sizes > 0) - 1).astype(np.int32)[codes]
        self.lines, members, statistics = list[Line](), list[Array](), list[int]()
        for (_, names, chosen), groups in zip(
            splits, np.unravel_index(occupied, shape), strict=True
        ):
            for group in np.unique(groups):
                inside = groups == group
                if names[group] and (not inside.all() or len(self.lines) == 0):
                    size = int(sizes[occupied][inside].sum())
                    self.lines += [Line(names[group], _STATISTICS[s], size) for s in chosen]
                    members += [inside] * len(chosen)
                    statistics += chosen
        self.members, self.statistics = np.array(members), np.array(statistics)
        topics = range(priors.n_topics)
        self.lines += [Line(f"topic {k}", "share of tokens", corpus.n_tokens) for k in topics]
        if priors.alpha_hyperprior:
            self.lines.append(Line("log alpha", GIVEN_TOPICS, 1))
        if priors.beta_hyperprior:
            self.lines.append(Line("log beta", GIVEN_TOPICS, 1))
        if priors.covariates:
            self.lines += [
                Line(name, GIVEN_TOPICS, 1) for name in regression.names(priors.covariates)
            ]

    def __call__(self, state: WholeState) -> Floats:
        by_kind = np.zeros((2, len(_STATISTICS), self.members.shape[1]))
        by_topic = np.zeros((2, self.priors.n_topics))
        tables = _tables(state)
        _add_residuals(*tables, state.z, self.kinds, by_kind, by_topic)
        by_group = (by_kind[:, self.statistics] * self.members).sum(axis=-1)
        return np.hstack([by_group, by_topic, self._hyperpriors(state, *tables[2:4])])

    def _hyperpriors(self, state: WholeState, in_document: Array, in_term: Array) -> Floats:
        """A sampled prior follows its own conditional, so its score too has mean zero."""
        found = []
        if gamma := self.priors.alpha_hyperprior:
            tables = (
                _score(state.alpha, in_document),
                _score(state.alpha.sum(), self.corpus.lengths),
            )
            found.append(_with_gamma(tables, gamma, state.alpha))
        if gamma := self.priors.beta_hyperprior:
            beta = np.broadcast_to(state.beta.T, in_term.shape)
            scaled = beta - np.transpose(self.priors.seeds)
            tables = (
                _score(beta, in_term, scaled),
                _score(beta.sum(axis=0), in_term.sum(axis=0), scaled.sum(axis=0)),
            )
            found.append(_with_gamma(tables, gamma, np.array(scaled.min())))
        if self.priors.covariates:
            found += regression.scores(self.priors.covariates, state, in_document)
        return np.reshape(found, (-1, 2)).T


def _score(prior: Floats | float, counts: Array, scaled: Floats | None = None) -> float:
    """The derivative in the logarithm of a factor on the prior, or on its `scaled` part."""
    slopes = special.digamma(counts + prior) - special.digamma(prior)
    return float(np.sum((prior if scaled is None else scaled) * slopes))


def _with_gamma(
    tables: tuple[float, float], gamma: tuple[float, float], values: Floats
) -> tuple[float, float]:
    gain = tables[0] + gamma[0] * values.size
    return gain - tables[1] - gamma[1] * values.sum(), gain


def resampled(state: WholeState, sweeps: int) -> WholeState:
    """Where a few sweeps of a plain Gibbs sampler take the state."""
    z, tables = state.z.copy(), _tables(state)
    for _ in range(sweeps):
        _sweep(*tables, z, state.rng.random(len(z)))
    return state.with_topics(z)


def _tables(state: WholeState) -> tuple[Array, Array, Array, Array, Floats, Floats]:
    """Offsets and terms; then counts, and then priors, as documents × topics and terms × topics."""
    corpus, in_term = state.corpus, state.term_counts()
    offsets, terms = np.array(corpus.offsets, np.int64), np.array(corpus.terms, np.int32)
    beta = np.zeros(in_term.shape) + state.beta.T.copy()
    in_document = state.document_counts()
    return offsets, terms, in_document, in_term, state.alpha + np.zeros(in_document.shape), beta


@compiled
def _add_residuals(
    offsets: Array,
    terms: Array,
    in_document: Array,
    in_term: Array,
    alpha: Floats,
    beta: Floats,
    z: Array,
    kinds: Array,
    by_kind: Floats,
    by_topic: Floats,
) -> None:
    """Add each token's residuals to row 0 of the results, and their variances to row 1."""
    n_topics = alpha.shape[1]
    in_topic, beta_sums = in_term.sum(axis=0), beta.sum(axis=0)
    totals = in_topic + beta_sums
    chances = (in_term + beta) / totals
    log_chances, beta_scores = np.log(chances), beta / (in_term + beta) - beta_sums / totals
    weights = np.empty(n_topics)
    for d in range(len(offsets) - 1):
        shares = in_document[d] + alpha[d]
        log_shares, alpha_scores = np.log(shares), alpha[d] / shares
        for i in range(offsets[d], offsets[d + 1]):
            w, own = terms[i], z[i]
            # The token's own topic must not count the token.
            share = in_document[d, own] - 1 + alpha[d, own]
            count = in_term[w, own] - 1 + beta[w, own]
            total = in_topic[own] - 1 + beta_sums[own]
            own_weight = share * count / total
            f0, f1 = np.log(own_weight), alpha[d, own] / share
            f2 = beta[w, own] / count - beta_sums[own] / total
            # Weighted sums of the gaps between the own topic's f and each other's.
            whole = own_weight
            sum0 = sum1 = sum2 = square0 = square1 = square2 = 0.0
            for k in range(n_topics):
                weight = weights[k] = 0.0 if k == own else shares[k] * chances[w, k]
                gap0 = f0 - log_shares[k] - log_chances[w, k]
                gap1, gap2 = f1 - alpha_scores[k], f2 - beta_scores[w, k]
                whole += weight
                sum0, square0 = sum0 + weight * gap0, square0 + weight * gap0 * gap0
                sum1, square1 = sum1 + weight * gap1, square1 + weight * gap1 * gap1
                sum2, square2 = sum2 + weight * gap2, square2 + weight * gap2 * gap2
            scale = 1 / whole
            for s, (mean, square) in enumerate(((sum0, square0), (sum1, square1), (sum2, square2))):
                by_kind[0, s, kinds[i]] += mean * scale
                by_kind[1, s, kinds[i]] += square * scale - (mean * scale) ** 2
            weights[own] = own_weight
            by_topic[0, own] += 1
            for k in range(n_topics):
                p = weights[k] * scale
                by_topic[0, k] -= p
                by_topic[1, k] += p * (1 - p)


@compiled
def _sweep(
    offsets: Array,
    terms: Array,
    in_document: Array,
    in_term: Array,
    alpha: Floats,
    beta: Floats,
    z: Array,
    uniforms: Floats,
) -> None:
    in_topic, beta_sums = in_term.sum(axis=0), beta.sum(axis=0)
    running = np.empty(len(in_topic))
    for d in range(len(offsets) - 1):
        for i in range(offsets[d], offsets[d + 1]):
            w, k = terms[i], z[i]
            in_document[d, k] -= 1
            in_term[w, k] -= 1
            in_topic[k] -= 1
            total = 0.0
            for k in range(len(running)):
                chance = (in_term[w, k] + beta[w, k]) / (in_topic[k] + beta_sums[k])
                total += (in_document[d, k] + alpha[d, k]) * chance
                running[k] = total
            k = 0
            while running[k] < uniforms[i] * total:
                k += 1
            z[i] = k
            in_document[d, k] += 1
            in_term[w, k] += 1
            in_topic[k] += 1
