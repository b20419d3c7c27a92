"""The result of a validation, and its plain forms."""

import json
import platform
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from wordurn._core.errors import InputError
from wordurn._core.file_sets import file_set
from wordurn._core.files import PathLike, writable, write_text
from wordurn._core.notebook import notebook_html
from wordurn._core.text import printable
from wordurn._report.validation import figures, render
from wordurn._validation.check import Check, Verdict, outside, overall, widest
from wordurn._validation.record.explanations import glossary
from wordurn._validation.record.record import RunRecord, view_of

_PACKAGES = ("wordurn", "pymc", "pytensor", "arviz-stats", "numba", "numpy", "scipy")
_HEADLINES = {
    ("sampler", "agree"): "No check found an error beyond Monte Carlo noise.",
    ("sampler", "disagree"): "The draws are wrong by more than Monte Carlo noise can explain.",
    ("sampler", "inconclusive"): "No error was found, but not every check had draws to rely on.",
    ("fit", "agree"): "The corpus looks like one that the fitted model would write.",
    ("fit", "disagree"): "The corpus differs from those that the fitted model would write.",
    ("fit", "inconclusive"): "The fit has too few draws to tell how well the model describes it.",
}
_HEADINGS = "check", "verdict", "comparisons", "widest gap", "would see", "false alarms"
_SCRIPT = "repeat.py"
_SUFFIXES = (".html", ".json", ".md")


def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Checks and their joint verdict, from `compare`, `validate` or `check_fit`.

    It prints as a table, and is true only if it passed.

    Attributes
    ----------
    title : str
        What was checked.
    checks : tuple of Check
        Each with its own verdict and comparisons.
    notes : tuple of str
        What was left out or cut down, and why.
    random_seed : int
        The seed that repeats the run.
    command : str
        The call that repeats the run.
    seconds : float
        How long it took.
    versions : mapping
        The versions of Python and of the libraries that ran.
    largest : mapping
        The largest of each size that was tried, such as tokens and topics.
    """

    title: str
    checks: tuple[Check, ...]
    notes: tuple[str, ...]
    random_seed: int
    command: str
    seconds: float
    _record: RunRecord
    versions: Mapping[str, str] = field(default_factory=_versions)
    _subject: Literal["sampler", "fit"] = "sampler"
    largest: Mapping[str, int] = field(default_factory=dict)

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
        failed = [check.table[outside(check.table)] for check in self.checks]
        if verdict == "inconclusive" and (failed := [table for table in failed if len(table)]):
            gap = widest(pd.concat(failed))
            return f"The draws are too unreliable for a verdict, but they fail on {gap} {tally}"
        return f"{_HEADLINES[self._subject, verdict]} {tally}"

    @property
    def script(self) -> str:
        """A Python program that repeats the run. It holds the data, if they are not huge."""
        return self._record.repetition.text

    def __bool__(self) -> bool:
        return self.passed

    def to_frame(self) -> pd.DataFrame:
        """The verdicts as a table.

        Returns
        -------
        DataFrame
            A row for each check.
        """
        columns = ["verdict", "false_alarm", "smallest_error", "error_unit", "reason"]
        rows = [[getattr(check, column) for column in columns] for check in self.checks]
        return pd.DataFrame(rows, pd.Index([c.name for c in self.checks], name="check"), columns)

    def _remarks(self) -> list[str]:
        failures = [f"{c.name}: {c.reason}" for c in self.checks if c.verdict != "agree"]
        return [*failures, *self.notes]

    def _repr_html_(self) -> str:
        table = pd.DataFrame(map(_cells, self.checks), columns=_HEADINGS).set_index("check")
        verdict = f"{self.verdict.capitalize()}. {self.summary}"
        return notebook_html(verdict, self.title, table.rename_axis(None), *self._remarks())

    def __repr__(self) -> str:
        rows = [_HEADINGS, *map(_cells, self.checks)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [printable(self.title), ""]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        remarks = [*self._remarks(), f"Verdict: {self.verdict}. {self.summary}"]
        return "\n".join([*lines, "", *(textwrap.fill(printable(text), 100) for text in remarks)])

    def to_dict(self, *, data: bool = True) -> dict[str, object]:
        """Everything, as plain values.

        Parameters
        ----------
        data : bool, default True
            False leaves out the observed values, and the script that holds them.

        Returns
        -------
        dict
            A number that is not finite becomes None.
        """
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
            "largest": dict(self.largest),
            "versions": dict(self.versions),
            **self._record.plain(self.checks, data=data),
            "checks": checks,
        }

    def to_json(self, *, data: bool = True) -> str:
        """`to_dict` as text.

        Parameters
        ----------
        data : bool, default True
            False leaves out the observed values, and the script that holds them.

        Returns
        -------
        str
            Strict JSON.
        """
        return json.dumps(self.to_dict(data=data), indent=2, allow_nan=False)

    def to_markdown(self, *, data: bool = True) -> str:
        """The report without its plots.

        Parameters
        ----------
        data : bool, default True
            False leaves out the observed values, and the script that holds them.

        Returns
        -------
        str
            Markdown.
        """
        return self._render("validation.md", data)

    def to_html(self, *, data: bool = True) -> str:
        """The report with its plots.

        Parameters
        ----------
        data : bool, default True
            False leaves out the observed values, and the script that holds them.

        Returns
        -------
        str
            One page that needs no script and no network.
        """
        return self._render("validation.html", data)

    def _views(self) -> list[dict[str, Any]]:
        return [view_of(check) | {"visible_error": _visible_error(check)} for check in self.checks]

    def _render(self, template: str, data: bool) -> str:
        checks = self._views()
        units = [each for c in checks for each in (c["visible_error"], *set(c["table"]["unit"]))]
        extras = {"checks": checks, "glossary": glossary(" ".join(["standard errors", *units]))}
        diagram = self._record.diagram() if template.endswith(".html") else None
        return render(template, self.to_dict(data=data) | extras | {"diagram": diagram})

    def save(self, path: PathLike, *, data: bool = True) -> None:
        """Write the report.

        Parameters
        ----------
        path : str or path-like
            Its suffix, .html, .json or .md, chooses the form.
        data : bool, default True
            False leaves out the observed values, and the script that holds them.
        """
        forms = {".html": self.to_html, ".json": self.to_json, ".md": self.to_markdown}
        write_text(path, forms[report_suffix(path)](data=data))

    def export(self, folder: PathLike, *, data: bool = True) -> None:
        """Write each figure as an SVG file, the script as repeat.py, and the files that it reads.

        Parameters
        ----------
        folder : str or path-like
            It is made if need be. Only the files of an earlier export are replaced.
        data : bool, default True
            False writes the figures alone.
        """
        texts = figures(self._views(), self._record.diagram())
        files = self._record.repetition.files if data else {}
        if data:
            texts[_SCRIPT] = self.script
        with file_set(folder, [*texts, *files], f"{self.title} {self.random_seed} {data}") as paths:
            for name, path in zip([*texts, *files], paths, strict=True):
                if name in texts:
                    path.write_text(texts[name], encoding="utf-8")
                else:
                    files[name](path)


def report_suffix(path: PathLike) -> str:
    """Check a report's destination, so that a mistake shows before the run and not after it."""
    if (suffix := Path(path).suffix.lower()) not in _SUFFIXES:
        raise InputError(f"Cannot tell the format of {path}: end it in {', '.join(_SUFFIXES)}.")
    writable(path)
    return suffix


def _visible_error(check: Check) -> str:
    """A check that proves nothing could not have seen any error."""
    if check.verdict == "inconclusive" or not np.isfinite(check.smallest_error):
        return "-"
    return f"{float(f'{check.smallest_error:.2g}'):g} {check.error_unit}"


def _cells(check: Check) -> tuple[str, str, str, str, str, str]:
    z, one_sided = check.table["z"], check.table["upper"] == np.inf
    gaps = z.mask(one_sided & (z > 0), 0).abs()  # Beating a one-sided bound is no gap.
    gap = "-" if check.table.empty else f"{gaps.max():.1f} se"
    count, rate = f"{len(check.table):,}", f"{check.false_alarm:.2%}"
    return printable(check.name), check.verdict, count, gap, _visible_error(check), rate


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not np.isfinite(value) else value
