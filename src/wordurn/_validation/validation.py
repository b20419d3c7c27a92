"""The result of a validation, and its plain forms."""

import json
import platform
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, writable, write_text
from wordurn._validation.check import Check, Verdict, overall

_PACKAGES = ("wordurn", "pymc", "pytensor", "arviz-stats", "numba", "numpy", "scipy")
_HEADLINES = {
    ("sampler", "agree"): "No check found an error beyond Monte Carlo noise.",
    ("sampler", "disagree"): "The draws are wrong by more than Monte Carlo noise can explain.",
    ("sampler", "inconclusive"): "No error was found, but not every check had draws to rely on.",
    ("fit", "agree"): "The corpus looks like one that the fitted model would write.",
    ("fit", "disagree"): "The corpus differs from those that the fitted model would write.",
    ("fit", "inconclusive"): "The fit has too few draws to tell how well the model describes it.",
}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SUFFIXES = (".html", ".json", ".md")


def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Checks and their joint verdict. It prints as a table, and is true only if it passed.

    `notes` say what was left out or cut down. `command` repeats the run.
    """

    title: str
    checks: tuple[Check, ...]
    notes: tuple[str, ...]
    random_seed: int
    command: str
    seconds: float
    versions: Mapping[str, str] = field(default_factory=_versions)
    _subject: Literal["sampler", "fit"] = "sampler"

    @property
    def verdict(self) -> Verdict:
        """One of "agree", "disagree" and "inconclusive"."""
        return overall(self.checks)

    @property
    def passed(self) -> bool:
        """Whether every check agrees. An inconclusive one is never a pass."""
        return self.verdict == "agree"

    @property
    def false_alarm(self) -> float:
        """A bound on the chance that a correct sampler gets "disagree"."""
        return round(sum(check.false_alarm for check in self.checks), 12)

    @property
    def summary(self) -> str:
        """The verdict in plain words."""
        verdict, total = self.verdict, len(self.checks)
        count = sum(check.verdict == verdict for check in self.checks)
        verb = {"agree": "agrees", "disagree": "disagrees", "inconclusive": "is inconclusive"}
        plural = {"agree": "agree", "disagree": "disagree", "inconclusive": "are inconclusive"}
        checks = "check" if total == 1 else "checks"
        tally = f"{count} of {total} {checks} {(verb if count == 1 else plural)[verdict]}."
        return f"{_HEADLINES[self._subject, verdict]} {tally}"

    def __bool__(self) -> bool:
        return self.passed

    def to_frame(self) -> pd.DataFrame:
        """One row a check."""
        columns = ["verdict", "false_alarm", "smallest_error", "error_unit", "reason"]
        rows = [[getattr(check, column) for column in columns] for check in self.checks]
        return pd.DataFrame(rows, pd.Index([c.name for c in self.checks], name="check"), columns)

    def __repr__(self) -> str:
        rows = [("check", "verdict", "comparisons", "widest gap", "would see", "false alarms")]
        rows += [_cells(check) for check in self.checks]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [printable(self.title), ""]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        remarks = [f"{c.name}: {c.reason}" for c in self.checks if c.verdict != "agree"]
        remarks += [*self.notes, f"Verdict: {self.verdict}. {self.summary}"]
        return "\n".join([*lines, "", *(textwrap.fill(printable(text), 100) for text in remarks)])

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values. A number that is not finite becomes None."""
        checks = [
            {name: _finite(value) for name, value in vars(check).items() if name != "table"}
            | {
                "comparisons": [
                    {name: _finite(value) for name, value in row.items()}
                    for row in check.table.to_dict("records")
                ]
            }
            for check in self.checks
        ]
        names = ("title", "verdict", "passed", "summary", "false_alarm", "random_seed")
        whole = {name: getattr(self, name) for name in (*names, "command", "seconds")}
        return whole | {
            "notes": list(self.notes),
            "versions": dict(self.versions),
            "checks": checks,
        }

    def to_json(self) -> str:
        """`to_dict` as strict JSON."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_markdown(self) -> str:
        """The report without its plots."""
        from wordurn._report.validation import render_markdown

        return render_markdown(self)

    def to_html(self) -> str:
        """The report as one page that needs no network."""
        from wordurn._report.validation import render_html

        return render_html(self)

    def save(self, path: PathLike) -> None:
        """Write the report as .html, .json or .md, according to the suffix."""
        forms = {".html": self.to_html, ".json": self.to_json, ".md": self.to_markdown}
        write_text(path, forms[report_suffix(path)]())


def report_suffix(path: PathLike) -> str:
    """Check a report's destination, so that a mistake shows before the run and not after it."""
    if (suffix := Path(path).suffix.lower()) not in _SUFFIXES:
        raise InputError(f"Cannot tell the format of {path}: end it in {', '.join(_SUFFIXES)}.")
    writable(path)
    return suffix


def printable(text: object) -> str:
    """One line, without the characters that would steer a terminal or reorder the text."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def visible_error(check: Check) -> str:
    """A check that proves nothing could not have seen any error."""
    if check.verdict == "inconclusive" or not np.isfinite(check.smallest_error):
        return "-"
    space = "" if check.error_unit.startswith("%") else " "
    return f"{float(f'{check.smallest_error:.2g}'):g}{space}{check.error_unit}"


def _cells(check: Check) -> tuple[str, str, str, str, str, str]:
    z, one_sided = check.table["z"], check.table["upper"] == np.inf
    gaps = z.mask(one_sided & (z > 0), 0).abs()  # Beating a one-sided bound is no gap.
    gap = "-" if check.table.empty else f"{gaps.max():.1f} se"
    count, rate = f"{len(check.table):,}", f"{check.false_alarm:.2%}"
    return printable(check.name), check.verdict, count, gap, visible_error(check), rate


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not np.isfinite(value) else value
