"""How far a fit can be trusted: the figures, of which R-hat and ESS are ArviZ's."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wordurn._core.arrays import Floats
from wordurn._core.notebook import notebook_html
from wordurn._core.plain import to_plain
from wordurn._posterior.posterior import Posterior
from wordurn._topics.diagnosis import findings
from wordurn._topics.diagnosis.findings import LEAST_DRAWS, LEAST_ESS, WORST_RHAT
from wordurn._topics.diagnosis.stability import LEAST_CHAINS, Stability
from wordurn._topics.fitted import Fitted
from wordurn._topics.summaries.ranking import largest

WORST_DRIFT = 1.2  # The R-hat of two halves whose means lie about a standard deviation apart.
_STABILITY_COLUMNS = "chains", "overlap", "found_again", "reliable"
_MISSING_TERMS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics:
    """How far a fit can be trusted. Print it for plain words.

    Attributes
    ----------
    reliable : list of int or None
        The topics that a fit with another seed can be expected to have too. None with fewer than
        four chains, which cannot tell.
    missing : pandas.DataFrame
        Topics that most chains found, but for which the fit's table has no place: the number of
        `chains` and the top `terms` of each.
    seeds : pandas.DataFrame
        For each seeded topic and seed word: the word's `count` in the corpus, how many of those
        tokens the topic `held`, its `rank` there by tokens alone, and in how many of the topic's
        `top_documents`, of up to 20, it occurs.
    cut_short : bool
        Whether the run was stopped before its end. No topic is then reliable.
    settled : bool or None
        Whether no chain's log joint still drifts. None if the draws are too few to tell.
    agree : bool or None
        Whether the chains describe one posterior. None if that cannot be told.
    rhat : float
        The largest R-hat across chains, of the log joint and the topics' shares.
    ess : float
        The smallest bulk effective sample size of the same quantities.
    chains : pandas.DataFrame
        For each chain, its mean log joint, the change and the R-hat between its two halves, its
        effective sample size, and whether it has settled.
    topics : pandas.DataFrame
        For each topic, the `chains` in which it recurs, its mean `overlap` with its counterparts in
        the other chains, the share of the tests in which it was `found_again` by the other half of
        the chains, whether it is `reliable`, and the `rhat` and `ess` of its share.
    findings : tuple of str
        The paragraphs that printing shows, the answer first.
    """

    settled: bool | None
    agree: bool | None
    rhat: float
    ess: float
    chains: pd.DataFrame
    topics: pd.DataFrame
    findings: tuple[str, ...]
    reliable: list[int] | None
    missing: pd.DataFrame
    seeds: pd.DataFrame
    cut_short: bool

    def to_dict(self) -> dict[str, object]:
        """Give the attributes as plain values, for JSON.

        Returns
        -------
        dict
            A table is a list of rows, and an unknown figure is None.
        """
        return {name: to_plain(value) for name, value in vars(self).items()}

    def __repr__(self) -> str:
        return "\n".join(
            textwrap.fill(finding, 100, initial_indent="- ", subsequent_indent="  ")
            for finding in self.findings
        )

    def _repr_html_(self) -> str:
        return notebook_html("Diagnostics", *self.findings, self.topics)


def diagnose(fitted: Fitted) -> Diagnostics:
    posterior, stability = fitted.posterior, fitted.stability
    n_chains, n_draws, _ = posterior.shape
    cut_short = posterior.trace.cut_short
    enough = n_draws >= LEAST_DRAWS and not cut_short
    chains = _chain_table(posterior.log_joint, enough)
    series = np.concatenate([posterior.log_joint[None], posterior.shares.values.transpose(2, 0, 1)])
    rhat = _statistic("rhat", series, "rank", enough and n_chains > 1)
    ess = _statistic("ess", series, "bulk", enough)
    columns = {name: getattr(stability, name) for name in _STABILITY_COLUMNS}
    columns |= fitted.topic_columns()
    topics = pd.DataFrame(columns | {"rhat": rhat[1:], "ess": ess[1:]}, fitted.topic_index)

    settled = bool(chains["settled"].all()) if enough else None
    agree: bool | None = None
    if enough and n_chains > 1:
        if rhat.max() > WORST_RHAT or not posterior.alignment.pooled.all():
            agree = False
        elif ess.min() >= LEAST_ESS:
            agree = True
    figures = float(rhat.max()), float(ess.min())
    shift, missing = _largest_shift(posterior, stability), _missing_table(fitted)
    paragraphs = [
        findings.on_reliability(fitted),
        *findings.on_seeds(fitted),
        findings.on_disputed_names(fitted),
        findings.on_missing(missing),
        findings.advice(fitted, settled, shift),
        findings.on_recurrence(fitted),
        findings.on_settling(chains, n_draws, shift) if not cut_short else "",
        findings.on_agreement(posterior, agree, *figures),
    ]
    reliable = np.flatnonzero(stability.reliable).tolist() if n_chains >= LEAST_CHAINS else None
    if cut_short:
        paragraphs, reliable, missing = [findings.on_cut_short(posterior.trace)], [], missing[:0]
    shown, seeds = tuple(filter(None, paragraphs)), fitted.seeding.words.copy()
    return Diagnostics(
        settled, agree, *figures, chains, topics, shown, reliable, missing, seeds, bool(cut_short)
    )


def _statistic(name: str, series: Floats, method: str, possible: bool) -> Floats:
    """ArviZ's "rhat" or "ess" of each of series[quantity, chain, draw]."""
    if not possible:
        return np.full(len(series), np.nan)
    from arviz_stats.base import array_stats

    values = np.full(len(series), 1.0 if name == "rhat" else float(series[0].size))
    # With one topic nothing is random, and a log joint differs by rounding alone.
    varies = np.ptp(series, axis=(1, 2)) > 1e-12 * np.abs(series).max(axis=(1, 2))
    if varies.any():
        with np.errstate(divide="ignore", invalid="ignore"):  # Chains stuck at different values.
            values[varies] = getattr(array_stats, name)(series[varies], method=method)
    return values


def _chain_table(log_joint: Floats, enough: bool) -> pd.DataFrame:
    half = max(log_joint.shape[1] // 2, 1)
    halves = np.stack([log_joint[:, :half], log_joint[:, -half:]], axis=1)
    rhat = _statistic("rhat", halves, "identity", enough)
    columns = {
        "log_joint": log_joint.mean(axis=1),
        "change": halves[:, 1].mean(axis=1) - halves[:, 0].mean(axis=1),
        "rhat": rhat,
        "ess": _statistic("ess", log_joint[:, None], "bulk", enough),
        "settled": pd.Series(rhat <= WORST_DRIFT, dtype="boolean").mask(np.isnan(rhat)),
    }
    return pd.DataFrame(columns).rename_axis("chain")


def _largest_shift(posterior: Posterior, stability: Stability) -> float:
    """How far the share of a topic that most chains found moves, relative to its size."""
    shares, half = posterior.shares.values, max(posterior.n_draws // 2, 1)
    first, second = (
        (part.mean(axis=1) * posterior.alignment.weights).sum(axis=0)
        for part in (shares[:, :half], shares[:, -half:])
    )
    # A tiny topic is measured against a tenth of the mean share, as its own is mostly noise.
    shifts = np.abs(second - first) / np.maximum(second, 0.1 / posterior.n_topics)
    common = 2 * stability.chains > posterior.n_chains
    return float((shifts[common] if common.any() else shifts).max())


def _missing_table(fitted: Fitted) -> pd.DataFrame:
    missing = fitted.stability.missing
    best = (largest(topic.phi[None], _MISSING_TERMS)[0] for topic in missing)
    terms = [fitted.vocabulary[numbers].tolist() for numbers in best]
    return pd.DataFrame({"chains": [topic.chains for topic in missing], "terms": terms})
