"""A fit's topics, terms, documents and words, with credible intervals."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.memory import require_memory
from wordurn._posterior.intervals import cover_rescaling, summarise_shares
from wordurn._posterior.posterior import At, Posterior
from wordurn._posterior.variable import Estimates
from wordurn._topics.diagnosis.stability import version_recurs
from wordurn._topics.fitted import Fitted, Relevance, Topics, with_metadata
from wordurn._topics.summaries.detail import Detail
from wordurn._topics.summaries.excerpts import excerpts
from wordurn._topics.summaries.ranking import largest

_BLOCK_CELLS = 2**22


def topics(fitted: Fitted, top: int, relevance: Relevance, detail: Detail) -> pd.DataFrame:
    terms = fitted.vocabulary[fitted.ranked_terms(top, relevance)].tolist()
    carried = fitted.topic_columns()
    columns = {"name": carried.pop("name")} if "name" in carried else {}
    columns |= detail.columns("share", _shares(fitted.posterior, detail.prob)) | {
        "chains": carried.pop("chains")
    }
    columns |= {"overlap": fitted.stability.overlap, **carried}
    return pd.DataFrame({**columns, "terms": terms}, fitted.topic_index)


def _shares(posterior: Posterior, prob: float) -> Estimates:
    """The few chains with a rare topic would give it the narrowest interval, though the others give
    it no share at all. Its interval therefore starts at zero.
    """
    means, *bounds, errors = posterior.shares.summary((np.arange(posterior.n_topics),), prob)
    bounds[0][2 * posterior.alignment.recurs.sum(axis=0) <= posterior.n_chains] = 0
    lower, upper = cover_rescaling(np.array(bounds), 1 / means.sum())
    means = means / means.sum()
    return Estimates(means, np.minimum(lower, means), np.maximum(upper, means), errors)


def topic_terms(
    fitted: Fitted,
    topics: Topics,
    top: int | None,
    relevance: Relevance,
    detail: Detail,
    at: At = None,
) -> pd.DataFrame:
    wanted = fitted.topic_numbers(topics)
    ranked = fitted.ranked_terms(top, relevance, at)[wanted]
    rows, terms = np.repeat(wanted, ranked.shape[1]), ranked.ravel()
    columns = {
        "rank": np.tile(np.arange(1, ranked.shape[1] + 1), len(wanted)),
        **detail.columns(
            "probability", fitted.posterior.phi_at(at).summary((rows, terms), detail.prob)
        ),
        **fitted.topic_columns(rows),
    }
    if at:
        columns["reliable"] = columns["reliable"] & version_recurs(fitted.posterior, at)[rows]
    index = pd.MultiIndex.from_arrays([rows, fitted.term_index[terms]], names=["topic", "term"])
    return pd.DataFrame(columns, index)


def document_topics(
    fitted: Fitted, documents: Hashable | Iterable[Hashable] | None, top: int | None, detail: Detail
) -> pd.DataFrame:
    n_documents, n_topics = fitted.corpus.n_documents, fitted.posterior.n_topics
    top = checks.top(top)
    positions = np.arange(n_documents) if documents is None else fitted.positions(documents)
    size = len(positions) * (24 * n_topics + 72 * min(top or n_topics, n_topics))
    require_memory(size, "This table", "Ask for fewer documents, or export them.")
    return proportions(fitted, positions, top, detail, fitted.corpus.metadata)


def proportions(
    fitted: Fitted, positions: Array, top: int | None, detail: Detail, metadata: pd.DataFrame
) -> pd.DataFrame:
    n_topics = fitted.posterior.n_topics
    topics = np.broadcast_to(np.arange(n_topics), (len(positions), n_topics))
    if top is not None:
        topics = largest(fitted.posterior.theta.mean_of(positions), top)
    return _cells(fitted, np.repeat(positions, topics.shape[1]), topics.ravel(), detail, metadata)


def top_documents(
    fitted: Fitted, topics: Topics, top: int, excerpt: int, detail: Detail
) -> pd.DataFrame:
    wanted = fitted.topic_numbers(topics)
    excerpt = checks.whole_number("excerpt", excerpt)
    best = fitted.best_documents(wanted, checks.whole_number("top", top, least=1))
    positions, rows = best.ravel(), np.repeat(wanted, best.shape[1])
    table = _cells(fitted, positions, rows, detail, fitted.corpus.metadata).swaplevel()
    if excerpt and fitted.corpus.texts is not None:
        column = "excerpt"
        while column in table:  # The documents' own column keeps its name.
            column = f"topic_{column}"
        table[column] = excerpts(fitted, positions, rows, excerpt)
    return table


def word_topics(
    fitted: Fitted, document: Hashable, top: int | None, detail: Detail
) -> pd.DataFrame:
    position, offsets = fitted.position(document), fitted.corpus.offsets
    terms = fitted.corpus.terms[offsets[position] : offsets[position + 1]]
    distinct, term_of = np.unique(terms, return_inverse=True)
    top = checks.top(top)
    summary = _token_topics(fitted.posterior, position, distinct, detail.prob)
    ranked = largest(summary[0], top)[term_of]
    tokens, topics = np.repeat(np.arange(len(terms)), ranked.shape[1]), ranked.ravel()
    columns = {"term": fitted.term_index[terms[tokens]], "topic": topics}
    columns |= detail.columns("probability", Estimates(*summary[:, term_of[tokens], topics]))
    columns |= fitted.topic_columns(topics)
    return pd.DataFrame(columns, pd.Index(tokens, name="token"))


def _token_topics(posterior: Posterior, document: int, terms: Array, prob: float) -> Floats:
    """[mean, lower, upper or error, term, topic] of p(z | theta, phi), for a document's terms.

    The ratio theta phi / Σ theta phi has no conditional mean in closed form, so it is averaged
    over true draws.
    """
    chains, draws, topics = map(np.arange, posterior.shape)
    theta = posterior.theta.draws(chains, draws, np.array([document]), topics)
    found, step = np.empty((4, len(terms), len(topics))), max(_BLOCK_CELLS // theta.size, 1)
    for block in (slice(start, start + step) for start in range(0, len(terms), step)):
        cells = np.tile(topics, len(terms[block])), terms[block].repeat(len(topics))
        chances = posterior.phi.cell_draws(cells)[0].reshape(*theta.shape[:2], -1, len(topics))
        chances = np.maximum(chances, 1e-300) * theta
        chances /= chances.sum(axis=3, keepdims=True)
        found[:, block] = summarise_shares(chances, posterior.alignment.pooled, prob)
    return found


def _cells(
    fitted: Fitted, positions: Array, topics: Array, detail: Detail, metadata: pd.DataFrame
) -> pd.DataFrame:
    names = ["document", "topic"]
    index = pd.MultiIndex.from_arrays([metadata.index[positions], topics], names=names)
    columns = detail.columns(
        "proportion", fitted.posterior.theta.summary((positions, topics), detail.prob)
    )
    return with_metadata(
        metadata, index, columns | fitted.topic_columns(topics, metadata), positions
    )
