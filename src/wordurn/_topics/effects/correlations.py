"""Which topics share documents."""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._core.parallel import run_tasks
from wordurn._core.seeds import stream
from wordurn._posterior.intervals import chain_variance
from wordurn._posterior.posterior import Posterior
from wordurn._posterior.variable import Estimates
from wordurn._topics.fitted import Fitted
from wordurn._topics.summaries.detail import Detail

STATES = 200


def correlations(
    fitted: Fitted, detail: Detail, n_states: int = STATES, most_documents: int | None = None
) -> pd.DataFrame:
    """With `most_documents`, each state takes a sample of its own, so intervals are too wide."""
    posterior = fitted.posterior
    used = fitted.corpus.lengths > 0
    if used.sum() < 3 or posterior.n_topics < 2:
        raise InputError("Correlations need two topics, and three documents that are not empty.")
    first, second = np.triu_indices(posterior.n_topics, 1)
    states = posterior.spaced_states(n_states)
    require_memory(32 * len(states) * len(first), "The correlations", "Fit fewer topics.")
    rows = np.flatnonzero(used)

    def draw(state: tuple[int, int]) -> Floats:
        return np.asarray(_draw(posterior, rows, most_documents, *state)[first, second])

    with threadpool_limits(1):  # The states take the cores, and BLAS would fight them for those.
        draws = np.array(run_tasks(draw, states, cores=posterior.theta.cores))
    both = posterior.alignment.pooled[:, first] & posterior.alignment.pooled[:, second]
    found, known = np.full((4, len(first)), np.nan), both.any(axis=0)
    draws = np.where(both[[chain for chain, _ in states]], draws, np.nan)[:, known]
    by_chain = np.nan_to_num(draws).reshape(len(both), -1, known.sum()).mean(axis=1)
    errors = np.sqrt(chain_variance(by_chain, both[:, known]) / both[:, known].sum(axis=0))
    found[:, known] = np.nanmean(draws, axis=0), *_tails(draws, detail.prob), errors
    shares = posterior.theta.mean[used].mean(axis=0)
    odds, reliable = shares / (1 - shares), fitted.stability.reliable
    columns: dict[str, Array] = detail.columns("correlation", Estimates(*found))
    columns["unrelated"] = -np.sqrt(odds[first] * odds[second])  # As in any Dirichlet.
    if any(names := [fitted.shown_name(topic) for topic in fitted.topic_index]):
        columns |= {"name": np.take(names, first), "other_name": np.take(names, second)}
    columns |= {"chains": both.sum(axis=0), "reliable": reliable[first] & reliable[second]}
    index = pd.MultiIndex.from_arrays([first, second], names=["topic", "other"])
    return pd.DataFrame(columns, index)


def _tails(draws: Floats, prob: float) -> Floats:
    """`np.nanquantile` takes a column at a time, so those with equally many draws go together."""
    ordered, counts = np.sort(draws, axis=0), np.isfinite(draws).sum(axis=0)
    tails, levels = np.empty((2, len(counts))), [(1 - prob) / 2, (1 + prob) / 2]
    for count in np.unique(counts):
        alike = counts == count
        tails[:, alike] = np.quantile(ordered[:count, alike], levels, axis=0, method="weibull")
    return tails


def _draw(posterior: Posterior, rows: Array, most: int | None, chain: int, draw: int) -> Floats:
    """[topic, topic] for one true draw of theta, under the weights of a Bayesian bootstrap."""
    rng = stream(posterior.seed, "correlations", chain, draw)
    if most is not None and most < len(rows):
        rows = np.sort(rng.choice(rows, most, replace=False))
    theta = posterior.theta.draw_of(chain, draw, rows)
    covariance = np.cov(theta.T, aweights=rng.exponential(size=len(theta)), ddof=0)
    spread = np.sqrt(np.maximum(np.diag(covariance), 1e-150))
    return np.asarray(covariance / np.outer(spread, spread))
