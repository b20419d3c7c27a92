"""How groups of documents word one topic.

Each token counts by its chance of being the topic's. A term's rate in a group is set against its
rate in the others, as a log ratio. Words come in bursts, so the error is taken across documents or
clusters, and never across tokens alone.

Where the model gives the groups versions, their ratio is given too. It is shrunk towards 1, and
`clear` does not rest on it.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError, warn
from wordurn._core.jit import compiled
from wordurn._core.memory import require_memory
from wordurn._corpus.wording import listed
from wordurn._covariates.groups import Bins, group_documents, warn_of_respellings
from wordurn._posterior.intervals import chain_variance
from wordurn._posterior.posterior import ColumnVersions, Posterior
from wordurn._posterior.variable import Estimates
from wordurn._topics.effects.clusters import (
    ClusterChoice,
    Clusters,
    indicator,
    named_clusters,
    possible_clusters,
)
from wordurn._topics.fitted import DocumentValues, Fitted
from wordurn._topics.summaries.detail import Detail
from wordurn._topics.summaries.ranking import largest

_STATES, _VERSION_STATES, _BLOCK_VALUES = 24, 160, 2**22
_OF_VERSIONS = "version_ratio", "version_lower", "version_upper"
_LEAST_RATE = 1e-9  # A version may all but lack a term. No corpus tells smaller rates apart.
_USES = 0.5  # Expected tokens from which a document or cluster counts as using a term.
_FEWEST_TOKENS = 3  # That the topic holds of a term.
_SMOOTHING = 1.0  # Tokens of each term, shared out between the two sides by their sizes.


class GroupUse(NamedTuple):
    """A group, or all the others."""

    tokens: Floats  # [term]
    rates: Floats  # [term]
    variance: Floats  # [term], of the log rate
    units: float  # Documents or clusters, where those of unequal size count as fewer.


class Comparisons(NamedTuple):
    """Each is [group, term], of the group against all the others."""

    tokens: Floats
    shares: Floats
    elsewhere: Floats
    logs: Floats  # Of the ratio of the smoothed rates.
    variance: Floats
    freedom: Floats
    users: Floats  # The group's documents or clusters that use the term,
    units: Floats  # and those that use the topic.

    def are_clear(self, between_states: Floats, prob: float) -> Array:
        scores = self.logs / np.sqrt(self.variance + between_states)
        # Rare terms are many and can show little, so commoner ones get more of the risk.
        weights = np.sqrt(self.tokens.sum(axis=0))
        p_values = special.stdtr(self.freedom, -scores) * weights.mean() / weights
        return np.asarray(_discoveries(p_values, 1 - prob) & (self.users > 1))


def wording(
    fitted: Fitted,
    topic: int | str,
    by: DocumentValues,
    bins: Bins,
    cluster: ClusterChoice,
    top: int | None,
    detail: Detail,
) -> pd.DataFrame:
    number, top = fitted.topic_number(topic), checks.top(top)
    prob, values = detail.prob, fitted.document_values("by", by)
    own_versions = fitted.posterior.by_column.get(by) if isinstance(by, str) else None
    if own_versions is None or bins is not None:
        codes, groups = group_documents(values, bins)
        if own_versions is not None and not np.array_equal(codes, own_versions.codes):
            own_versions = None
    if own_versions is not None:
        codes, groups = own_versions.codes, own_versions.labels
        if codes.min() < 0:  # Missing values make a last group, which has no version.
            codes, groups = codes % (len(groups) + 1), groups.insert(len(groups), np.nan)
    warn_of_respellings(groups)
    if len(groups) < 2:
        raise InputError("All documents are in one group, so there is nothing to compare.")
    name = "group" if values.name is None else str(values.name)
    clusters = _nested_clusters(fitted.corpus.metadata, codes) if cluster is None else None
    if cluster is not None and cluster is not False:
        clusters = named_clusters(fitted, cluster, np.arange(len(codes)))
    units = np.arange(len(codes)) if clusters is None else clusters.codes
    terms, table, between, errors_of_logs = _topic_tokens(fitted, number, codes)
    found = _comparisons(table, units, codes)
    logs, errors, freedom = found.logs, np.sqrt(found.variance + between), found.freedom
    reach = special.stdtrit(freedom, (1 + prob) / 2) * errors
    if (alone := np.isnan(freedom[:, 0])).any():
        warn(f"There are too few documents or clusters for intervals of {listed(groups[alone])}.")
    ratios, lower, upper = np.exp([logs, logs - reach, logs + reach])
    measures = {
        "probability": found.shares,
        "elsewhere": found.elsewhere,
        **detail.columns("ratio", Estimates(ratios, lower, upper, ratios * errors_of_logs)),
        "clear": found.are_clear(between, prob),
        "tokens": found.tokens,
        "used_by": found.users.astype(int),
        "out_of": found.units.astype(int),
    }
    ranked = largest(logs / errors, top)
    rows, places = np.repeat(np.arange(len(groups)), ranked.shape[1]), ranked.ravel()
    columns = {key: measure[rows, places] for key, measure in measures.items()}
    if own_versions is not None:
        shown, place_of = np.unique(terms[places], return_inverse=True)
        figures = _of_versions(fitted.posterior, own_versions, number, shown, prob)
        figures = np.pad(figures, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
        columns |= dict(zip(_OF_VERSIONS, figures[:, rows, place_of], strict=True))
    columns |= fitted.topic_columns(np.full(len(rows), number))
    names = [f"metadata_{name}" if name == "term" or name in columns else name, "term"]
    index = pd.MultiIndex.from_arrays([groups[rows], fitted.term_index[terms[places]]], names=names)
    result = pd.DataFrame(columns, index)
    result.attrs = {"notes": [], "cluster": clusters.name if clusters else None}
    if clusters and cluster is None:
        result.attrs["notes"].append(
            f"A term may be the habit of one {clusters.name!r}, so the intervals take its "
            f"{clusters.size:,} clusters as the sample. cluster=False turns that off."
        )
    return result


def clear_terms(
    fitted: Fitted, topic: int, groups: Array, metadata: pd.DataFrame, prob: float
) -> list[Array]:
    """For each group, the terms that `wording` calls clear, across any clusters in `metadata`."""
    try:
        terms, table, between, _ = _topic_tokens(fitted, topic, groups)
    except InputError:  # The topic is all but empty.
        return [np.empty(0, np.int64)] * (groups.max() + 1)
    clusters = _nested_clusters(metadata, groups)
    units = np.arange(len(groups)) if clusters is None else clusters.codes
    return [terms[own] for own in _comparisons(table, units, groups).are_clear(between, prob)]


def _of_versions(
    posterior: Posterior, versions: ColumnVersions, topic: int, terms: Array, prob: float
) -> Floats:
    """[figure, group, term]: the ratio of its share to that in the other versions, and bounds."""
    pooled, draws = posterior.alignment.pooled[:, topic], posterior.spaced_draws(_VERSION_STATES)
    step = max(_BLOCK_VALUES // (len(pooled) * len(draws) * len(versions.labels)), 1)
    parts = []
    for some in np.split(terms, range(step, len(terms), step)):
        found = versions.cells((np.full(len(some), topic), some), draws)
        tokens = found.tokens[pooled, ..., topic, None]
        own = np.maximum([found.means[pooled], found.draws[pooled]], _LEAST_RATE)
        others = np.maximum(tokens.sum(axis=2, keepdims=True) - tokens, 1e-12)
        rest = ((own * tokens).sum(axis=3, keepdims=True) - own * tokens) / others
        rest = np.maximum(rest, _LEAST_RATE)
        tails = np.quantile(own[1] / rest[1], [(1 - prob) / 2, (1 + prob) / 2], axis=(0, 1))
        parts.append([own[0].mean(axis=(0, 1)) / rest[0].mean(axis=(0, 1)), *tails])
    return np.concatenate(parts, axis=2)


def _topic_tokens(
    fitted: Fitted, topic: int, groups: Array
) -> tuple[Array, sparse.csr_array, Floats, Floats]:
    """The topic's terms, their expected tokens in each document, and two figures[group, term].

    The tokens have a last column for all rarer terms. The figures are the log ratios' variance
    across states, and their Monte Carlo error.
    """
    posterior, corpus, n_groups = fitted.posterior, fitted.corpus, groups.max() + 1
    require_memory(
        (200 + 16 * posterior.n_chains) * n_groups * corpus.n_terms,
        "This table",
        "Use fewer groups.",
    )
    documents, pooled = corpus.token_documents(), posterior.alignment.pooled[:, topic]
    states = [state for state in posterior.spaced_states(_STATES) if pooled[state[0]]]
    cells, shape = groups[documents] * corpus.n_terms + corpus.terms, (n_groups, corpus.n_terms)
    mean, moments = np.zeros(corpus.n_tokens), np.zeros((2, *shape))
    by_chain = np.zeros((len(pooled), *shape))
    for state in states:
        theta, phi = posterior.theta.expected(*state), posterior.phi.expected(*state).T.copy()
        chances = _chances(documents, np.asarray(corpus.terms), theta, phi, topic)
        mean += chances / len(states)
        inside = np.bincount(cells, chances, n_groups * corpus.n_terms).reshape(shape)
        outside = np.maximum(inside.sum(axis=0) - inside, 0)
        logs = np.log(_rates(inside, outside) / _rates(outside, inside))
        moments += np.stack([logs, logs**2]) / len(states)
        by_chain[state[0]] += logs * pooled.sum() / len(states)
    table = sparse.csr_array((mean, (documents, corpus.terms)), (len(groups), corpus.n_terms))
    terms = np.flatnonzero(table.sum(axis=0) >= _FEWEST_TOKENS)
    if not len(terms):
        raise InputError(f"Topic {topic} holds no term {_FEWEST_TOKENS} times, so has no wording.")
    errors = np.sqrt(chain_variance(by_chain[..., terms], pooled[:, None, None]) / pooled.sum())
    rarer = (table.sum(axis=1) - table[:, terms].sum(axis=1)).clip(0)
    table = sparse.hstack([table[:, terms], sparse.csr_array(rarer[:, None])], "csr")
    return terms, table, np.maximum(moments[1] - moments[0] ** 2, 0)[:, terms], errors


@compiled
def _chances(documents: Array, terms: Array, theta: Floats, phi: Floats, topic: int) -> Floats:
    chances = np.empty(len(terms))
    for token in range(len(terms)):
        weights, row, total = theta[documents[token]], phi[terms[token]], 0.0
        for other in range(len(row)):
            total += weights[other] * row[other]
        chances[token] = weights[topic] * row[topic] / total
    return chances


def _rates(tokens: Floats, others: Floats) -> Floats:
    """Over the last axis. Smoothing adds the same rate to both sides, so it favours neither."""
    size, rest = (np.maximum(side.sum(axis=-1, keepdims=True), 1e-9) for side in (tokens, others))
    return np.asarray(tokens / size + _SMOOTHING / (size + rest))


def _comparisons(table: sparse.csr_array, units: Array, groups: Array) -> Comparisons:
    found = np.array([_compare(table, units, groups == own) for own in range(groups.max() + 1)])
    return Comparisons(*found.transpose(1, 0, 2)[..., :-1])


def _compare(table: sparse.csr_array, units: Array, inside: Array) -> list[Floats]:
    """One group's row of `Comparisons`."""
    tables = [indicator(units[rows]) @ table[rows] for rows in (inside, ~inside)]
    own, rest = _side(*tables), _side(*reversed(tables))
    n_units, n_others = (np.count_nonzero(each.sum(axis=1) >= _USES) for each in tables)
    variance = own.variance + rest.variance
    # Welch's degrees of freedom.
    spread = sum(side.variance**2 / max(side.units - 1, 1) for side in (own, rest))
    freedom = variance**2 / spread if min(n_units, n_others) > 1 else np.full(len(variance), np.nan)
    users = (tables[0] >= _USES).sum(axis=0)
    return [
        own.tokens,
        *(side.tokens / max(side.tokens.sum(), 1e-9) for side in (own, rest)),
        np.log(own.rates / rest.rates),
        variance,
        freedom,
        users,
        np.full(len(users), n_units),
    ]


def _side(table: sparse.csr_array, other: sparse.csr_array) -> GroupUse:
    """From tokens[unit, term]."""
    tokens, sizes = table.sum(axis=0), table.sum(axis=1)
    rates, size = _rates(tokens, other.sum(axis=0)), max(sizes.sum(), 1e-9)
    units, plain = size**2 / max(sizes @ sizes, 1e-18), tokens / size
    squares = (table**2).sum(axis=0) - 2 * plain * (sizes @ table) + plain**2 * (sizes @ sizes)
    smoothed = rates * size
    across = squares / smoothed**2 * units / max(units - 1, 1)
    # Units that happen to agree cannot beat the error of independent tokens.
    return GroupUse(
        tokens, rates, np.maximum(across, (1 - plain) / (smoothed + 0.5) + 1e-12), units
    )


def _discoveries(p_values: Floats, rate: float) -> Array:
    """Benjamini and Hochberg's, over all groups and terms. The p-values may be weighted."""
    ordered = np.sort(p_values[~np.isnan(p_values)])
    passed = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)]
    return np.asarray(p_values <= passed.max(initial=-1))


def _nested_clusters(metadata: pd.DataFrame, groups: Array) -> Clusters | None:
    """Any author has pet words, so it is enough that a column lies within the groups."""
    # A document with a missing value is a cluster of its own, and makes no column finer.
    shared = np.count_nonzero(np.bincount(groups) > 1)
    possible = possible_clusters(metadata, [groups])
    finer = [way for way in possible if np.count_nonzero(np.bincount(way.codes) > 1) > shared]
    return min(finer, key=lambda way: way.size, default=None)
