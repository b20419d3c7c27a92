"""The report's correlations between topics, from as many draws as the size of the fit allows."""

from typing import Any

import numpy as np

from wordurn._core.plain import to_plain
from wordurn._topics.effects.correlations import STATES, correlations
from wordurn._topics.fitted import Fitted

_MOST_TOPICS = 300
# A draw costs documents × topics. Past the second size, its own noise is too small to matter.
_SMALL, _LARGE, _STATES_FOR_INTERVALS = 2**13, 2**19, 40


def correlation_data(fitted: Fitted, prob: float) -> dict[str, Any] | None:
    n_topics, n_documents = fitted.posterior.n_topics, np.count_nonzero(fitted.corpus.lengths)
    if n_documents < 3 or not 2 <= n_topics <= _MOST_TOPICS:
        return None
    has_intervals = bool(n_documents * n_topics <= _LARGE)
    if n_documents * n_topics <= _SMALL:
        table = correlations(fitted, prob, STATES)
    elif has_intervals:
        table = correlations(fitted, prob, _STATES_FOR_INTERVALS)
    else:
        table = correlations(fitted, prob, 1).assign(lower=np.nan, upper=np.nan)
    pairs = table.dropna(subset="correlation")[["correlation", "lower", "upper", "unrelated"]]
    return {
        "pairs": to_plain(pairs.reset_index().to_numpy().round(3)),
        "hasIntervals": has_intervals,
    }
