"""How far a fit can be trusted: the figures, of which R-hat and ESS are ArviZ's."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.notebook import notebook_html
from wordurn._core.plain import to_plain
from wordurn._posterior.posterior import Posterior
from wordurn._topics.diagnosis import findings
from wordurn._topics.diagnosis.findings import LEAST_DRAWS, LEAST_ESS, WORST_RHAT, worst_nested_rhat
from wordurn._topics.diagnosis.stability import LEAST_CHAINS
from wordurn._topics.fitted import Fitted
from wordurn._topics.summaries.ranking import rank_by_telling

_STABILITY_COLUMNS = "chains", "overlap", "found_again", "reliable"
_MISSING_TERMS = 10
_WORST_CLIMB = 4  # Between a chain's halves, in wobbles. On real text, chains differ by as much.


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
        Whether every chain is level, and the chains do not drift together. None if the draws are
        too few to tell.
    nested_rhat : float
        The largest nested R-hat (Margossian and others, 2024) of the log joint, the topics' shares,
        any coefficients, and the level and size of a model's other parameters. Its two superchains
        are the first and the second halves of all the chains. So it shows a drift that they share,
        which is the error that intervals cannot hold.
    agree : bool or None
        Whether each chain alone describes the same posterior. On real text they seldom do, and
        intervals hold the differences. None if that cannot be told.
    rhat : float
        The largest ordinary R-hat across chains, of the log joint and the topics' shares.
    ess : float
        The smallest bulk effective sample size of the same quantities.
    chains : pandas.DataFrame
        For each chain, its `tuning` sweeps, its mean log joint, the change and the R-hat between
        its two halves, its effective sample size, and whether it has `settled`: it is level.
    topics : pandas.DataFrame
        For each topic, the `chains` in which it recurs, its mean `overlap` with its counterparts in
        the other chains, the share of the tests in which it was `found_again` by the other half of
        the chains, whether it is `reliable`, and the `nested_rhat`, `rhat` and `ess` of its share.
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
    nested_rhat: float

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
    chains = _chain_table(posterior, enough)
    series = np.concatenate([posterior.log_joint[None], posterior.shares.values.transpose(2, 0, 1)])
    rhat = _statistic("rhat", series, "rank", enough and n_chains > 1)
    ess = _statistic("ess", series, "bulk", enough)
    columns = {name: getattr(stability, name) for name in _STABILITY_COLUMNS}
    columns |= fitted.topic_columns()
    nested = _nested_rhat(np.concatenate([series, *_coefficients(fitted)]), enough)
    columns |= {"nested_rhat": nested[1 : len(series)], "rhat": rhat[1:], "ess": ess[1:]}
    topics, drift = pd.DataFrame(columns, fitted.topic_index), float(nested.max())

    settled, moving = None, list[str]()
    if enough:
        own = fitted.bound.parameter_series(posterior.trace, slice(None, None, n_draws // 24))
        drifts = {name: float(_nested_rhat(each, enough).max()) for name, each in own.items()}
        if settled := bool(chains["settled"].all() and drift <= worst_nested_rhat(n_chains)):
            moving = [name for name in drifts if drifts[name] > worst_nested_rhat(n_chains)]
        settled, drift = settled and not moving, max([drift, *drifts.values()])
    agree: bool | None = None
    if enough and n_chains > 1:
        if rhat.max() > WORST_RHAT or not posterior.alignment.pooled.all():
            agree = False
        elif ess.min() >= LEAST_ESS:
            agree = True
    figures = float(rhat.max()), float(ess.min())
    missing = _missing_table(fitted)
    paragraphs = [
        findings.on_reliability(fitted),
        *findings.on_seeds(fitted),
        findings.on_disputed_names(fitted),
        findings.on_missing(missing),
        findings.advice(fitted, settled, moving),
        findings.on_recurrence(fitted),
        findings.on_settling(chains, n_draws, drift) if not cut_short else "",
        findings.on_agreement(posterior, agree, *figures),
    ]
    reliable = np.flatnonzero(stability.reliable).tolist() if n_chains >= LEAST_CHAINS else None
    if cut_short:
        paragraphs, reliable, missing = [findings.on_cut_short(posterior.trace)], [], missing[:0]
    shown, seeds = tuple(filter(None, paragraphs)), fitted.seeding.words.copy()
    return Diagnostics(
        settled,
        agree,
        *figures,
        chains,
        topics,
        shown,
        reliable,
        missing,
        seeds,
        bool(cut_short),
        drift,
    )


def _statistic(name: str, series: Floats, method: str, possible: bool) -> Floats:
    """ArviZ's "rhat" or "ess" of each of series[quantity, chain, draw]."""
    if not possible:
        return np.full(len(series), np.nan)
    from arviz_stats.base import array_stats

    values = np.full(len(series), 1.0 if name == "rhat" else float(series[0].size))
    if (varies := _varies(series)).any():
        with np.errstate(divide="ignore", invalid="ignore"):  # Chains stuck at different values.
            values[varies] = getattr(array_stats, name)(series[varies], method=method)
    return values


def _varies(series: Floats) -> Array:
    """With one topic nothing is random, and a log joint differs by rounding alone."""
    return np.asarray(np.ptp(series, axis=(1, 2)) > 1e-12 * np.abs(series).max(axis=(1, 2)))


def _coefficients(fitted: Fitted) -> list[Floats]:
    if (design := fitted.bound.design) is None:
        return []
    posterior = fitted.posterior
    places = map(np.arange, (*posterior.shape[:2], design.fixed.width, posterior.n_topics))
    drawn = posterior["coefficients"].draws(*places)
    return [drawn.reshape(*drawn.shape[:2], -1).transpose(2, 0, 1)]


def _nested_rhat(series: Floats, possible: bool) -> Floats:
    """Superchains of independent chains would be alike however far from settled they were."""
    if not possible:
        return np.full(len(series), np.nan)
    from arviz_stats.base import array_stats

    half, values = series.shape[2] // 2, np.ones(len(series))
    if (varies := _varies(series)).any():
        halves = np.concatenate([series[varies, :, :half], series[varies, :, -half:]], axis=1)
        superchains = np.arange(2).repeat(series.shape[1])
        with np.errstate(divide="ignore", invalid="ignore"):
            values[varies] = array_stats.rhat_nested(halves, superchains, method="z_scale")
    return values


def _chain_table(posterior: Posterior, enough: bool) -> pd.DataFrame:
    log_joint, half = posterior.log_joint, max(posterior.n_draws // 2, 1)
    changes = log_joint[:, -half:].mean(axis=1) - log_joint[:, :half].mean(axis=1)
    spaced = log_joint[:, :: max(half // 5, 1)]
    wobble = np.diff(spaced).std(axis=1).mean() / np.sqrt(2) if enough else 0.0
    is_level = abs(changes) <= _WORST_CLIMB * wobble + 1e-12 * np.abs(log_joint).max()
    columns = {
        "tuning": posterior.trace.tuning_sweeps,
        "log_joint": log_joint.mean(axis=1),
        "change": changes,
        "rhat": _statistic(
            "rhat",
            np.stack([log_joint[:, :half], log_joint[:, -half:]], axis=1),
            "identity",
            enough,
        ),
        "ess": _statistic("ess", log_joint[:, None], "bulk", enough),
        "settled": pd.Series(is_level if enough else None, range(len(changes)), dtype="boolean"),
    }
    return pd.DataFrame(columns).rename_axis("chain")


def _missing_table(fitted: Fitted) -> pd.DataFrame:
    missing, phi = fitted.stability.missing, fitted.posterior.phi.mean
    best = (
        rank_by_telling(np.vstack([topic.phi, phi]), fitted.frequencies, _MISSING_TERMS)[0][0]
        for topic in missing
    )
    terms = [fitted.vocabulary[numbers].tolist() for numbers in best]
    return pd.DataFrame({"chains": [topic.chains for topic in missing], "terms": terms})
