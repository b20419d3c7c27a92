"""One check and its verdict."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

type Verdict = Literal["agree", "disagree", "inconclusive"]
type Kind = Literal["draws", "geweke", "ranks", "coverage", "recovery", "predictive"]

FALSE_ALARM = 0.01  # of a whole validation; its checks share it
POWER = 0.9  # the chance of seeing the error that a check calls its smallest visible one

COLUMNS = ("quantity", "statistic", "estimate", "reference", "lower", "upper", "z")


def _no_rows() -> pd.DataFrame:
    return pd.DataFrame(columns=list(COLUMNS))


@dataclass(frozen=True, eq=False)
class Check:
    """The outcome of one check.

    `reason` gives the grounds for the verdict. `false_alarm` bounds the chance that a correct
    sampler gets "disagree". `smallest_error` is the least error, in `error_unit`, that the check
    would have seen nine times in ten. `table` has a row for each comparison: its `estimate`
    passes when it lies from `lower` to `upper`, and `z` is its distance from `reference` in
    standard errors.
    """

    name: str
    verdict: Verdict
    reason: str
    false_alarm: float
    smallest_error: float = float("nan")
    error_unit: str = "posterior sd"
    kind: Kind = "draws"
    table: pd.DataFrame = field(default_factory=_no_rows, repr=False)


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
    if text := " ".join(doubts):
        return "inconclusive", text
    if table.empty:
        return "inconclusive", "There was nothing to compare."
    failed = table[outside(table)]
    rows = table if failed.empty else failed
    worst = rows.iloc[int(rows["z"].abs().to_numpy().argmax())]
    gap = (
        f"{worst['quantity']} ({worst['statistic']}): {worst['estimate']:.4g} against "
        f"{worst['reference']:.4g}, {abs(worst['z']):.1f} standard errors apart."
    )
    if failed.empty:
        return "agree", f"All {len(table):,} comparisons pass. The widest gap is in {gap}"
    return "disagree", f"{len(failed):,} of {len(table):,} comparisons fail. The worst is {gap}"
