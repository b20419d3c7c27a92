"""A fit's topics, terms, documents and words, with credible intervals."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._topics import intervals
from wordurn._topics.excerpts import excerpts
from wordurn._topics.fitted import Fitted, Relevance, Topics, with_metadata
from wordurn._topics.ranking import largest


def topics(fitted: Fitted, top: int, relevance: Relevance, prob: float) -> pd.DataFrame:
    prob = _mass(prob)
    terms = fitted.vocabulary[fitted.ranked_terms(top, relevance)].tolist()
    mean, lower, upper = intervals.share_summary(fitted.posterior, prob)
    carried = fitted.topic_columns()
    columns = {"name": carried.pop("name")} if "name" in carried else {}
    columns |= {"share": mean, "lower": lower, "upper": upper, "chains": carried.pop("chains")}
    columns |= {"overlap": fitted.stability.overlap, **carried}
    return pd.DataFrame({**columns, "terms": terms}, fitted.topic_index)


def mean_alpha(fitted: Fitted) -> "pd.Series[float]":
    posterior = fitted.posterior
    if posterior.roles.is_share:
        raise InputError("This model has no alpha: no Dirichlet gives a document its proportions.")
    means = (posterior.alpha.mean(axis=1) * posterior.chain_weights).sum(axis=0)
    return pd.Series(means, fitted.topic_index, name="alpha")


def mean_beta(fitted: Fitted) -> float | pd.DataFrame:
    beta, scale = fitted.posterior.roles.beta, float(fitted.posterior.beta_scale.mean())
    if beta.compact.size == 1:
        return scale * float(beta.compact.item())
    return pd.DataFrame(scale * beta.full, fitted.topic_index, fitted.term_index)


def topic_terms(
    fitted: Fitted, topics: Topics, top: int | None, relevance: Relevance, prob: float
) -> pd.DataFrame:
    wanted, prob = fitted.topic_numbers(topics), _mass(prob)
    ranked = fitted.ranked_terms(top, relevance)[wanted]
    rows, terms = np.repeat(wanted, ranked.shape[1]), ranked.ravel()
    lower, upper = intervals.phi_intervals(fitted.posterior, rows, terms, prob)
    columns = {
        "rank": np.tile(np.arange(1, ranked.shape[1] + 1), len(wanted)),
        "probability": fitted.posterior.phi_mean[rows, terms],
        "lower": lower,
        "upper": upper,
        **fitted.topic_columns(rows),
    }
    index = pd.MultiIndex.from_arrays([rows, fitted.term_index[terms]], names=["topic", "term"])
    return pd.DataFrame(columns, index)


def document_topics(
    fitted: Fitted, documents: Hashable | Iterable[Hashable] | None, top: int | None, prob: float
) -> pd.DataFrame:
    n_documents, n_topics = fitted.corpus.n_documents, fitted.posterior.n_topics
    top, prob = checks.top(top), _mass(prob)
    positions = np.arange(n_documents) if documents is None else fitted.positions(documents)
    size = len(positions) * (24 * n_topics + 72 * min(top or n_topics, n_topics))
    require_memory(size, "This table", "Ask for fewer documents, or export them.")
    return proportions(fitted, positions, top, prob, fitted.corpus.metadata)


def proportions(
    fitted: Fitted, positions: Array, top: int | None, prob: float, metadata: pd.DataFrame
) -> pd.DataFrame:
    means = fitted.posterior.theta_rows(positions)
    topics = np.broadcast_to(np.arange(fitted.posterior.n_topics), means[0].shape)
    if top is not None:
        topics = largest(means[0], top)
    rows = np.repeat(np.arange(len(positions)), topics.shape[1])
    return _cells(fitted, positions, means, (rows, topics.ravel()), prob, metadata)


def top_documents(
    fitted: Fitted, topics: Topics, top: int, excerpt: int, prob: float
) -> pd.DataFrame:
    wanted, prob = fitted.topic_numbers(topics), _mass(prob)
    excerpt = checks.whole_number("excerpt", excerpt)
    best = fitted.best_documents(wanted, checks.whole_number("top", top, least=1))
    positions, rows = best.ravel(), np.repeat(wanted, best.shape[1])
    means, cells = fitted.posterior.theta_rows(positions), (np.arange(len(rows)), rows)
    table = _cells(fitted, positions, means, cells, prob, fitted.corpus.metadata).swaplevel()
    if excerpt and fitted.corpus.texts is not None:
        column = "excerpt"
        while column in table:  # The documents' own column keeps its name.
            column = f"topic_{column}"
        table[column] = excerpts(fitted, positions, rows, excerpt)
    return table


def word_topics(fitted: Fitted, document: Hashable, top: int | None, prob: float) -> pd.DataFrame:
    position, offsets = fitted.position(document), fitted.corpus.offsets
    terms = fitted.corpus.terms[offsets[position] : offsets[position + 1]]
    distinct, term_of = np.unique(terms, return_inverse=True)
    top, prob = checks.top(top), _mass(prob)
    summary = intervals.word_topic_summary(fitted.posterior, position, distinct, prob)
    ranked = largest(summary[0], top)[term_of]
    tokens, topics = np.repeat(np.arange(len(terms)), ranked.shape[1]), ranked.ravel()
    mean, lower, upper = summary[:, term_of[tokens], topics]
    columns = {"term": fitted.term_index[terms[tokens]], "topic": topics, "probability": mean}
    columns |= {"lower": lower, "upper": upper, **fitted.topic_columns(topics)}
    return pd.DataFrame(columns, pd.Index(tokens, name="token"))


def _cells(
    fitted: Fitted,
    documents: Array,
    means: tuple[Floats, Floats],
    cells: tuple[Array, Array],
    prob: float,
    metadata: pd.DataFrame,
) -> pd.DataFrame:
    """`means` are the documents' `theta_rows`, and `cells` the rows and topics to give of those."""
    posterior, (theta, totals), (rows, topics) = fitted.posterior, means, cells
    distinct, places = np.unique(documents, return_inverse=True)
    wanted = np.zeros((len(distinct), posterior.n_topics), bool)
    wanted[places[rows], topics] = True
    bounds = intervals.theta_intervals(posterior, distinct, wanted, prob)
    bounds = bounds[:, places[rows], topics]
    if not posterior.alignment.pooled.all():
        bounds = intervals.cover_rescaling(bounds, 1 / totals[rows])
    positions, mean, (lower, upper) = documents[rows], theta[rows, topics], bounds
    index = pd.MultiIndex.from_arrays(
        [metadata.index[positions], topics], names=["document", "topic"]
    )
    columns = {"proportion": mean, "lower": lower, "upper": upper}
    columns |= fitted.topic_columns(topics, metadata)
    return with_metadata(metadata, index, columns, positions)


def _mass(prob: float) -> float:
    return checks.probability("prob", prob)
