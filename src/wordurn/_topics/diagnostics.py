"""Whether the chains have settled and agree: figures from ArviZ, and what they mean in words."""

import html
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._topics.alignment import NEARLY_EQUAL
from wordurn._topics.intervals import token_shares
from wordurn._topics.posterior import Posterior

LEAST_DRAWS = 40
LEAST_ESS = 100
WORST_RHAT = 1.05  # The largest of many R-hats, so looser than the 1.01 usual for one.
WORST_DRIFT = 1.2  # The R-hat of two halves whose means lie about a standard deviation apart.
_LISTED = 12


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics:
    """How far a fit can be trusted. Print it for plain words.

    Attributes:
        settled: Whether no chain's log joint still drifts. None if the draws are too few to tell.
        agree: Whether the chains describe one posterior. None if that cannot be told.
        rhat: The largest R-hat across chains, of the log joint and the topics' shares.
        ess: The smallest bulk effective sample size of the same quantities.
        chains: For each chain, its mean log joint, the change and the R-hat between its two
            halves, its effective sample size, and whether it has settled.
        topics: For each topic, the chains in which it recurs, its mean overlap with its
            counterparts in the other chains, and the R-hat and effective sample size of its share.
        findings: The paragraphs that printing shows.
    """

    settled: bool | None
    agree: bool | None
    rhat: float
    ess: float
    chains: pd.DataFrame
    topics: pd.DataFrame
    findings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON: a table is a list of rows, and an unknown figure is None."""
        return {
            "settled": self.settled,
            "agree": self.agree,
            "rhat": _plain(self.rhat),
            "ess": _plain(self.ess),
            "findings": list(self.findings),
            "chains": _rows(self.chains),
            "topics": _rows(self.topics),
        }

    def __repr__(self) -> str:
        return "\n".join(
            textwrap.fill(finding, 100, initial_indent="- ", subsequent_indent="  ")
            for finding in self.findings
        )

    def _repr_html_(self) -> str:
        return f"<ul>{''.join(f'<li>{html.escape(line)}</li>' for line in self.findings)}</ul>"


def _plain(value: Any) -> Any:
    return None if pd.isna(value) or value == np.inf else value


def _rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    rows = table.reset_index().to_dict("records")
    return [{name: _plain(value) for name, value in row.items()} for row in rows]


def stability(posterior: Posterior) -> dict[str, Array]:
    """In how many chains each topic recurs, and its mean overlap with the other chains' topics."""
    alignment = posterior.alignment
    others = np.delete(alignment.overlap, alignment.reference, axis=0)
    overlap = others.mean(axis=0) if len(others) else np.full(posterior.n_topics, np.nan)
    return {"chains": alignment.recurs.sum(axis=0), "overlap": overlap}


def diagnose(posterior: Posterior) -> Diagnostics:
    n_chains, n_draws, _ = posterior.shape
    enough = n_draws >= LEAST_DRAWS
    chains = _chain_table(posterior.log_joint, enough)
    series = np.concatenate([posterior.log_joint[None], token_shares(posterior).transpose(2, 0, 1)])
    rhat = _statistic("rhat", series, "rank", enough and n_chains > 1)
    ess = _statistic("ess", series, "bulk", enough)
    topics = pd.DataFrame(stability(posterior) | {"rhat": rhat[1:], "ess": ess[1:]})
    topics = topics.rename_axis("topic")

    settled = bool(chains["settled"].all()) if enough else None
    agree: bool | None = None
    if enough and n_chains > 1:
        if rhat.max() > WORST_RHAT or not posterior.alignment.pooled.all():
            agree = False
        elif ess.min() >= LEAST_ESS:
            agree = True
    figures = float(rhat.max()), float(ess.min())
    findings = [
        _on_settling(chains, n_draws),
        _on_agreement(posterior, agree, *figures),
        _on_recurrence(posterior),
        _on_reliance(posterior, settled, agree),
    ]
    return Diagnostics(settled, agree, *figures, chains, topics, tuple(filter(None, findings)))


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


def _listed(noun: str, numbers: Array) -> str:
    shown = ", ".join(map(str, numbers[:_LISTED]))
    more = f" and {len(numbers) - _LISTED:,} more" if len(numbers) > _LISTED else ""
    return f"{noun}{'s' * (len(numbers) > 1)} {shown}{more}"


def _on_settling(chains: pd.DataFrame, n_draws: int) -> str:
    if n_draws < LEAST_DRAWS:
        return (
            f"There are too few draws to tell whether the chains have settled or agree: {n_draws} "
            f"in each chain, where at least {LEAST_DRAWS} are needed."
        )
    moving = np.flatnonzero(~chains["settled"].to_numpy(bool))
    if not len(moving):
        subject = "The chain has" if len(chains) == 1 else f"All {len(chains)} chains have"
        return f"{subject} settled: the log joint no longer drifts."
    changes = (chains["change"] / chains["log_joint"].abs()).to_numpy()[moving]
    size = f"{100 * np.abs(changes).max():.2g}% from the first half of the draws to the second"
    cause = (
        f"the log joint is still rising, by up to {size}. Raise tune."
        if (changes > 0).all()
        else f"the log joint still wanders, by up to {size}. Raise tune and thin."
    )
    if len(moving) == len(chains):
        subject = "The chain has not" if len(chains) == 1 else "No chain has"
        return f"{subject} settled: {cause}"
    subject = f"{len(moving)} of {len(chains)} chains {'has' if len(moving) == 1 else 'have'}"
    return f"{subject} not settled ({_listed('chain', moving)}): {cause}"


def _on_agreement(posterior: Posterior, agree: bool | None, rhat: float, ess: float) -> str:
    if posterior.n_chains == 1:
        return (
            "One chain cannot show whether another run would find the same topics. "
            "Run several chains."
        )
    if posterior.n_draws < LEAST_DRAWS:
        return ""
    if agree:
        return (
            f"The chains agree: R-hat is at most {rhat:.2f}, with at least {ess:,.0f} effective "
            "draws, for the log joint and every topic's share."
        )
    if agree is None:
        return (
            f"It is too early to say that the chains agree: they hold {ess:,.0f} effective draws, "
            f"and {LEAST_ESS} are needed. Raise draws or thin."
        )
    if rhat > WORST_RHAT:
        cause = (
            "They found the same topics, but move slowly. Raise draws or thin."
            if posterior.alignment.overlap.min() >= NEARLY_EQUAL
            else "That is usual on real text, which has many good sets of topics."
        )
        return (
            f"The chains do not agree: R-hat reaches {rhat:.2f}, and agreement needs at most "
            f"{WORST_RHAT}. {cause}"
        )
    return "The chains do not agree: their topics have like shares, but not the same terms."


def _on_recurrence(posterior: Posterior) -> str:
    n_chains, _, n_topics = posterior.shape
    if n_chains == 1:
        return ""
    counts = posterior.alignment.recurs.sum(axis=0)
    always, rarely = counts == n_chains, 2 * counts <= n_chains
    if always.all():
        return f"Every topic recurs in all {n_chains} chains."
    parts = [f"Of {n_topics:,} topics, {always.sum():,} recur{'s' * int(always.sum() == 1)} "]
    parts.append(f"in all {n_chains} chains")
    if often := int((~always & ~rarely).sum()):
        parts.append(f"{',' if rarely.any() else ' and'} {often:,} in most")
    if rarely.any():
        parts.append(f" and {rarely.sum():,} in half or fewer ")
        parts.append(f"({_listed('topic', np.flatnonzero(rarely))})")
    return "".join(parts) + "."


def _on_reliance(posterior: Posterior, settled: bool | None, agree: bool | None) -> str:
    if agree and settled:
        return "The estimates and their intervals can be read as the posterior's."
    if agree is False:
        recur = (2 * posterior.alignment.recurs.sum(axis=0) > posterior.n_chains).any()
        topics = "the topics that recur in most chains, and on " if recur else ""
        return (
            f"You can still rely on {topics}predictions such as perplexity, which average over all "
            "chains. Treat a topic that seldom recurs as one reading among several. An interval "
            "spans the chains in which its topic recurs, so it is a guide and not an exact "
            f"posterior interval.{'' if settled else ' A longer run may still move the figures.'}"
        )
    return "Treat the topics as provisional. Their intervals may be too narrow."
