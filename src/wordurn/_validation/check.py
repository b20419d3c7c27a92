"""One check and its verdict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from wordurn._core.arrays import Floats

type Verdict = Literal["agree", "disagree", "inconclusive"]
type CheckKind = Literal["draws", "geweke", "ranks", "coverage", "recovery", "predictive", "whole"]

FALSE_ALARM = 0.01  # of a whole validation; its checks share it
POWER = 0.9  # the chance of seeing the error that a check calls its smallest visible one

COLUMNS = ("quantity", "statistic", "estimate", "reference", "lower", "upper", "z")


def _no_rows() -> pd.DataFrame:
    return pd.DataFrame(columns=list(COLUMNS))


@dataclass(frozen=True, eq=False)
class Check:
    """The outcome of one check, as `Validation.checks` holds it.

    Attributes
    ----------
    name : str
        What was compared.
    verdict : {"agree", "disagree", "inconclusive"}
        The outcome.
    reason : str
        The grounds for the verdict.
    false_alarm : float
        A bound on the chance that a correct sampler gets "disagree".
    smallest_error : float
        The least error that the check would have seen nine times in ten.
    error_unit : str
        The unit of `smallest_error`.
    kind : str
        The method, which decides how a report draws the check.
    table : DataFrame
        A row for each comparison. Its `estimate` passes when it lies from `lower` to
        `upper`, and `z` is its distance from `reference` in standard errors.
    question : str
        What was compared with what, and what a failure would mean.
    basis : str
        How many draws, fits or states the check rests on, and how many of them are effective.
    """

    name: str
    verdict: Verdict
    reason: str
    false_alarm: float
    smallest_error: float = float("nan")
    error_unit: str = "posterior sd"
    kind: CheckKind = "draws"
    table: pd.DataFrame = field(default_factory=_no_rows, repr=False)
    question: str = field(default="", repr=False)
    basis: str = field(default="", repr=False)


# A check that waits to hear its share of the false alarms, which depends on how many there are.
type PendingCheck = Callable[[float], Check]


def decide(pending: Sequence[PendingCheck]) -> tuple[Check, ...]:
    return tuple(check(FALSE_ALARM / len(pending)) for check in pending)


def undecided(name: str, reason: str, false_alarm: float) -> Check:
    return Check(name, "inconclusive", reason, false_alarm)


def student_limit(degrees: ArrayLike, false_alarm: float, comparisons: int) -> Floats:
    """The gap, in standard errors, that chance gives any of so many comparisons only so often."""
    return np.asarray(-special.stdtrit(degrees, false_alarm / (2 * comparisons)))


def visible(error: Floats, limit: Floats) -> Floats:
    """The gaps that would pass `limit` with the probability `POWER`."""
    return np.asarray((limit + special.ndtri(POWER)) * error)


def gaps(
    quantity: Iterable[str],
    statistic: str | Iterable[str],
    estimate: Floats | float,
    reference: Floats | float,
    error: Floats | float,
    limit: Floats | float,
) -> pd.DataFrame:
    """A table of comparisons, each of which passes within `limit` standard errors."""
    z = (estimate - reference) / np.where(np.greater(error, 0), error, np.inf)
    bounds = reference - limit * error, reference + limit * error
    columns = list(quantity), statistic, estimate, reference, *bounds, z
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))


def overall(checks: Iterable[Check]) -> Verdict:
    """One disagreement refutes. Agreement needs at least one check, and all of them."""
    verdicts = {check.verdict for check in checks}
    if "disagree" in verdicts:
        return "disagree"
    return "agree" if verdicts == {"agree"} else "inconclusive"


def outside(table: pd.DataFrame) -> "pd.Series[bool]":
    """The comparisons that failed."""
    return (table["estimate"] < table["lower"]) | (table["estimate"] > table["upper"])


def judge(table: pd.DataFrame, doubts: Iterable[str] = ()) -> tuple[Verdict, str]:
    """The verdict on a table, and its grounds. Any doubt about the draws leaves it open."""
    text = " ".join(doubts)
    if table.empty:
        return "inconclusive", text or "There was nothing to compare."
    failed = table[outside(table)]
    if text:
        return "inconclusive", text + (
            "" if failed.empty else f" The draws also fail on {widest(failed)}"
        )
    if failed.empty:
        return "agree", f"All {len(table):,} comparisons pass. The widest gap is in {widest(table)}"
    count = f"{len(failed):,} of {len(table):,}"
    return "disagree", f"{count} comparisons fail. The worst is {widest(failed)}"


def widest(table: pd.DataFrame) -> str:
    row = table.iloc[int(table["z"].abs().to_numpy().argmax())]
    return (
        f"{row['quantity']} ({row['statistic']}): {row['estimate']:.4g} against "
        f"{row['reference']:.4g}, {abs(row['z']):.1f} standard errors apart."
    )
