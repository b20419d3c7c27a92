"""Means and equal-tailed intervals over the chains in which each topic recurs."""

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.progress import slow_step
from wordurn._core.seeds import stream
from wordurn._engine.rows import STRIDE, Stretch
from wordurn._topics.beta_mixtures import LARGEST_CONCENTRATION, mixture_bounds, new_memo
from wordurn._topics.posterior import Posterior

_SMALLEST = 1e-300
_PRIOR_CELLS = 2**22


def pooled_interval(draws: Array, pooled: Array, prob: float) -> Floats:
    """Bounds[lower or upper, ..., topic] from draws[chain, draw, ..., topic]."""
    bounds = np.empty((2, *draws.shape[2:]))
    patterns, pattern_of = np.unique(pooled, axis=1, return_inverse=True)
    by_topic = np.moveaxis(draws, (0, 1), (-2, -1))
    for number, chains in enumerate(patterns.T):
        topics = np.flatnonzero(pattern_of == number)
        some = by_topic[..., topics[:, None], np.flatnonzero(chains), :]
        bounds[..., topics] = _tails(some.reshape(*some.shape[:-2], -1), prob)
    return bounds


def _tails(draws: Array, prob: float) -> Floats:
    """Over the last axis. A further draw falls between these bounds with probability `prob`.

    NumPy's default quantiles fall short of that by 2 prob / (n + 1), which shows in short runs.
    """
    return np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2], axis=-1, method="weibull")


def cover_rescaling(bounds: Floats, factor: Floats | float) -> Floats:
    """Widen bounds, so that they hold both before and after their mean is scaled by `factor`.

    Topics that are averaged over different chains are rescaled to add up to 1. Where every topic
    recurs in every chain, the factor is 1.
    """
    lower, upper = bounds[0] * np.minimum(factor, 1), bounds[1] * np.maximum(factor, 1)
    return np.stack([lower, np.minimum(upper, 1)])


def draw_share(rng: np.random.Generator, part: Floats, whole: Floats) -> Floats:
    """One coordinate of a Dirichlet variable, which is Beta(part, whole - part)."""
    return rng.beta(np.maximum(part, _SMALLEST), np.maximum(whole - part, _SMALLEST))


def token_shares(posterior: Posterior) -> Floats:
    """[chain, draw, topic]: the share of the corpus's tokens that each state gives each topic."""
    shares: Floats = posterior.topic_tokens / np.maximum(
        posterior.topic_tokens.sum(axis=2, keepdims=True), 1
    )
    return shares


def mean_shares(posterior: Posterior) -> Floats:
    means: Floats = (token_shares(posterior).mean(axis=1) * posterior.chain_weights).sum(axis=0)
    return means


def share_summary(posterior: Posterior, prob: float) -> Floats:
    """[mean, lower or upper, topic]

    The few chains with a rare topic would give it the narrowest interval, though the others give it
    no share at all. Its interval therefore starts at zero. A version 1 fit keeps its figures.
    """
    means, alignment = mean_shares(posterior), posterior.alignment
    bounds = pooled_interval(token_shares(posterior), alignment.pooled, prob)
    if alignment.reference.ndim:
        bounds[0, 2 * alignment.recurs.sum(axis=0) <= posterior.n_chains] = 0
    return np.vstack([means / means.sum(), cover_rescaling(bounds, 1 / means.sum())])


def theta_intervals(posterior: Posterior, documents: Array, wanted: Array, prob: float) -> Floats:
    """[lower or upper, document, topic] before rescaling, at least where `wanted`.

    The documents are ascending and distinct. A version 1 fit keeps its figures, which are drawn.
    Shares of tokens follow no Beta distribution, as a state fixes them.
    """
    alignment, bounds = posterior.alignment, np.empty((2, *wanted.shape))
    is_beta = not posterior.roles.is_share and posterior.alpha.max() <= LARGEST_CONCENTRATION
    if not (is_beta and alignment.reference.ndim):
        with slow_step("Intervals", len(documents), "documents") as advance:
            for block, draws in posterior.theta_blocks(documents):
                found = pooled_interval(draws, alignment.pooled, prob)
                bounds[:, np.searchsorted(documents, block)] = found
                advance(len(block))
        return bounds
    labels = alignment.labels.reshape(-1, posterior.n_topics)
    pooled = np.repeat(alignment.pooled, posterior.n_draws, axis=0)
    step = STRIDE if posterior.shares_one_prior else max(_PRIOR_CELLS // labels.size, 1)
    memo = new_memo(int(wanted.sum()))

    def fill(stretch: Stretch) -> None:
        for start in range(0, len(stretch.rows), step):
            rows, first = stretch.rows[start : start + step], stretch.places.start + start
            places, lengths = slice(first, first + len(rows)), posterior.lengths[rows]
            table = posterior.trace.packed, stretch.cursors, rows, labels, lengths.astype(np.int64)
            priors = _document_priors(posterior, rows)
            bounds[:, places] = mixture_bounds(*table, priors, pooled, wanted[places], prob, memo)

    posterior.over_documents(fill, documents, "Intervals")
    return bounds


def _document_priors(posterior: Posterior, documents: Array) -> Floats:
    """[document, state, topic], with one document if all share it."""
    if posterior.shares_one_prior:
        return posterior.alpha.reshape(1, -1, posterior.n_topics)
    states = np.ndindex(posterior.shape[:2])
    return np.stack([posterior.document_prior(c, d, documents) for c, d in states], axis=1)


def phi_intervals(posterior: Posterior, topics: Array, terms: Array, prob: float) -> Floats:
    """[lower or upper, cell] for the cells (topics[i], terms[i]), each drawn on its own."""
    bounds = np.empty((2, len(terms)))
    masses, pooled = posterior.topic_masses, posterior.alignment.pooled
    order = np.argsort(terms, kind="stable")
    ascending = terms[order]
    for block, counts in posterior.term_count_blocks(np.unique(terms)):
        first, last = np.searchsorted(ascending, [block[0], block[-1] + 1])
        for cell in order[first:last]:
            topic, term = int(topics[cell]), int(terms[cell])
            chains = pooled[:, topic]
            part = posterior.beta_scale[chains] * posterior.beta[topic, term]
            part += counts[chains, :, np.searchsorted(block, term), topic]
            rng = stream(posterior.seed, "one term", topic, term)
            bounds[:, cell] = _tails(draw_share(rng, part, masses[chains, :, topic]).ravel(), prob)
    return bounds


def word_topic_summary(posterior: Posterior, document: int, terms: Array, prob: float) -> Floats:
    """[mean, lower or upper, term, topic] of p(z | theta, phi), for a document's distinct terms.

    The ratio theta phi / Σ theta phi has no conditional mean in closed form, so it is averaged
    over true draws.
    """
    summary = np.empty((3, len(terms), posterior.n_topics))
    _, theta = next(posterior.theta_blocks(np.array([document])))
    masses, scale = posterior.topic_masses, posterior.beta_scale[..., None]
    for block, counts in posterior.term_count_blocks(terms):
        chances = np.empty(counts.shape)
        for place, term in enumerate(block):
            part = counts[:, :, place] + scale * posterior.beta[:, term]
            rng = stream(posterior.seed, "word", int(term))
            chances[:, :, place] = draw_share(rng, part, masses)
        chances *= theta
        chances /= chances.sum(axis=3, keepdims=True)
        means = (chances.mean(axis=1) * posterior.chain_weights[:, None]).sum(axis=0)
        totals = means.sum(axis=1, keepdims=True)
        bounds = pooled_interval(chances, posterior.alignment.pooled, prob)
        places = np.searchsorted(terms, block)
        summary[0, places] = means / totals
        summary[1:, places] = cover_rescaling(bounds, 1 / totals)
    return summary
