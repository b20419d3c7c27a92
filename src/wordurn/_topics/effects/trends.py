"""The terms that rise and fall within topics whose versions follow time."""

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._posterior import intervals
from wordurn._posterior.posterior import ColumnVersions
from wordurn._topics.effects.wording import clear_terms
from wordurn._topics.fitted import Fitted, Topics
from wordurn._topics.summaries.ranking import largest

_CANDIDATES, _STATES = 500, 24  # A topic's commonest terms, and the states that rank them.
_BLOCK_VALUES = 2**23


def trends(fitted: Fitted, topics: Topics, top: int, prob: float) -> pd.DataFrame:
    if not (name := fitted.drift_column):
        raise InputError(
            "trends needs a fit of LDA with drift. For any other, compare periods with wording, "
            "or show one of its versions with topic_terms(at=...)."
        )
    top, prob = checks.whole_number("top", top, least=1), checks.probability("prob", prob)
    posterior, periods = fitted.posterior, fitted.posterior.by_column[name]
    numbers = fitted.topic_numbers(topics)
    chosen = np.hstack([_steepest(fitted, periods, topic, top, prob) for topic in numbers])
    n_periods, parts = len(periods.labels), []
    step = max(_BLOCK_VALUES // (posterior.log_joint.size * n_periods), 1)
    for own, terms, *_ in np.split(chosen, range(step, chosen.shape[1], step), axis=1):
        found = periods.cells((own, terms), range(posterior.n_draws))
        pooled, by_chain = posterior.alignment.pooled[:, own], found.means.mean(axis=1)
        bounds = intervals.pooled_interval(found.draws, pooled, prob)
        bounds = intervals.with_error_between_chains(bounds, by_chain, pooled[:, None], prob)
        weights, tokens = posterior.alignment.weights[:, None, own], found.tokens.mean(axis=1)
        mean, size = ((each * weights).sum(axis=0) for each in (by_chain, tokens[..., own]))
        parts.append([mean, *bounds, size])
    rows, terms, rises, are_clear = chosen.repeat(n_periods, axis=1)
    figures = np.concatenate(parts, axis=2).mT.reshape(4, -1)
    columns = {
        "direction": np.where(rises, "rising", "falling"),
        "clear": are_clear.astype(bool),
        **dict(zip(("probability", "lower", "upper", "tokens"), figures, strict=True)),
        **fitted.topic_columns(rows),
    }
    labels = periods.labels[np.arange(len(rows)) % n_periods]
    names = ["topic", "term", f"metadata_{name}" if name in {"topic", "term", *columns} else name]
    index = pd.MultiIndex.from_arrays([rows, fitted.term_index[terms], labels], names=names)
    return pd.DataFrame(columns, index)


def _steepest(fitted: Fitted, periods: ColumnVersions, topic: int, top: int, prob: float) -> Array:
    """[figure, place]: the topic, the term, whether it rises and whether that is clear.

    A term's slope is taken over the topic's tokens, in units of the root of its share, since a
    commoner term varies more by chance.
    """
    posterior = fitted.posterior
    terms = largest(posterior.term_tokens.mean[topic][None], _CANDIDATES)[0]
    found = periods.cells((np.full(len(terms), topic), terms), posterior.spaced_draws(_STATES))
    pooled, times = posterior.alignment.pooled[:, topic], np.asarray(periods.starts)
    shares, tokens = (a[pooled].mean(axis=(0, 1)) for a in (found.means, found.tokens[..., topic]))
    times = times - np.average(times, weights=tokens)
    slopes = np.einsum("p,pw->w", times * tokens, shares)
    slopes /= np.sqrt(np.einsum("p,pw->w", tokens, shares))
    order = np.argsort(-slopes, kind="stable")
    places = np.append(order[slopes[order] > 0][:top], order[slopes[order] < 0][::-1][:top])
    terms, rises = terms[places], slopes[places] > 0
    last_early = np.abs(tokens.cumsum()[:-1] - tokens.sum() / 2).argmin()
    halves = (periods.codes > last_early).astype(np.int64)
    others = fitted.corpus.metadata.drop(columns=fitted.drift_column)
    early, late = clear_terms(fitted, topic, halves, others, prob)
    are_clear = np.where(rises, np.isin(terms, late), np.isin(terms, early))
    return np.array([np.full(len(terms), topic), terms, rises, are_clear], np.int64)
