"""The report's correlations between topics, from as many draws as the size of the fit allows."""

import numpy as np

from wordurn._core.plain import to_plain
from wordurn._topics.effects.correlations import STATES, correlations
from wordurn._topics.fitted import Fitted
from wordurn._topics.summaries.detail import Detail

_MOST_TOPICS = 300
# A draw costs documents × topics. Above the second size, draws of samples give the estimate.
_SMALL, _LARGE, _LEAST_SAMPLE = 2**13, 2**19, 5_000


def correlation_data(fitted: Fitted, prob: float) -> object:
    """A row for each pair: its topics, the estimate, its bounds, and that of unrelated topics."""
    posterior, n_documents = fitted.posterior, int(np.count_nonzero(fitted.corpus.lengths))
    if n_documents < 3 or not 2 <= posterior.n_topics <= _MOST_TOPICS:
        return []
    size, fewest = n_documents * posterior.n_topics, round(2 / (1 - prob))  # A draw in each tail.
    if size > _LARGE:
        n_sampled = max(n_documents // (2 * posterior.n_chains), _LEAST_SAMPLE)
        table = correlations(fitted, Detail(prob), 2 * posterior.n_chains, n_sampled)
        table[["lower", "upper"]] = np.nan
    elif size > _SMALL:
        n_states = min(2 * fewest, STATES)
        table = correlations(fitted, Detail(prob), n_states)
        n_draws = table["chains"] * len(posterior.spaced_states(n_states)) // posterior.n_chains
        table.loc[n_draws < fewest, ["lower", "upper"]] = np.nan
    else:
        table = correlations(fitted, Detail(prob))
    table = table.dropna(subset="correlation")
    pairs = table[["correlation", "lower", "upper", "unrelated"]].reset_index()
    return to_plain(pairs.to_numpy().round(3))
