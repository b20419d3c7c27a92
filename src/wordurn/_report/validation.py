"""The validation report, as HTML and as Markdown."""

import base64
import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2

from wordurn._core.text import printable
from wordurn._report.validation_charts import curves, strips

_ON_GAPS = (
    "Each row is a quantity, and each mark is one of its comparisons. The numbers are those of the "
    "largest mark, which is the worst. Grey is the range that chance allows."
)
_CAPTIONS = {
    "recovery": f"{_ON_GAPS} Only a gap to the left is a fault.",
    "ranks": "Across is the true value's rank, as a share of the draws. Up is the share of data "
    "sets below that rank, less the uniform share. Grey is the band that chance allows, for all "
    "panels at once. A hump or a dip means bias. A line that is high and then low means too narrow "
    "a posterior; low and then high, too wide a one.",
    "coverage": "The mark is the share of intervals that held the truth. Grey is the range that "
    "chance allows.",
    "whole": "Each row is a sum over part of the corpus, which averages zero in true draws. A "
    "fault in only some rows points at its cause. Grey is the range that chance allows.",
    "predictive": "The mark is the real corpus, and grey is the range of the model's corpora. To "
    "the right, words cluster in documents more than the model allows. To the left, they are "
    "spread more evenly, as boilerplate is.",
}
_PACKED = re.compile(r'(?<=unpack\(")([A-Za-z0-9+/=]+)(?="\))')


def render(template: str, result: Mapping[str, Any]) -> str:
    """`result` is `Validation.to_dict`, but each check's table has the columns failed and unit."""
    return _environment().get_template(template).render(result=result)


def figures(checks: Sequence[Mapping[str, Any]], diagram: str | None) -> dict[str, str]:
    """Each figure as an SVG document, by the name of its file."""
    drawn = {"model.svg": diagram} if diagram else {}
    for number, check in enumerate(checks, 1):
        if not check["table"].empty:
            drawn[_file_name(check, number)] = _figure(check)
    return drawn


def _figure(check: Mapping[str, Any]) -> str:
    return _environment().get_template("validation_figure.svg").render(check=check)


def _file_name(check: Mapping[str, Any], number: int) -> str:
    return f"{number}-{re.sub('[^a-z0-9]+', '-', check['name'].lower())[:60].strip('-')}.svg"


def _means(check: Mapping[str, Any]) -> list[Any]:
    """The first few, which a reader can set beside those of a paper."""
    table = check["table"]
    chosen = (table["statistic"] == "mean") & (table["unit"] != "nats")
    return list(table[chosen].head(6).to_dict("records")) if check["kind"] == "draws" else []


def _axis_label(check: Mapping[str, Any]) -> str:
    if check["kind"] == "coverage":
        return "Share of intervals that hold the truth"
    if check["kind"] == "predictive":
        return "Mutual information, in bits" if check["error_unit"] == "bits" else "Share of tokens"
    return "Gap, in standard errors"


def _download(text: str, kind: str) -> str:
    return f"data:{kind};charset=utf-8;base64,{base64.b64encode(text.encode()).decode()}"


def _stretched(points: str, factor: float) -> str:
    pairs = (point.split(",") for point in points.split())
    return " ".join(f"{factor * float(x):.1f},{y}" for x, y in pairs)


def _lines(code: str) -> str:
    return "\n".join(map(printable, code.rstrip().expandtabs().split("\n")))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("wordurn._report"),
        autoescape=jinja2.select_autoescape(["html", "svg"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "printable": printable,
        "markdown": _as_markdown_text,
        "number": "{:.4g}".format,
        "allowed": _allowed,
        "download": _download,
        "stretched": _stretched,
        "lines": _lines,
        "around_packed": _PACKED.split,
        "short_citation": _short_citation,
        "percent": lambda share: f"{100 * share:.2g}%",
    }
    environment.globals |= {
        "caption": lambda check: _CAPTIONS.get(check["kind"], _ON_GAPS),
        "axis_label": _axis_label,
        "means": _means,
        "figure": _figure,
        "file_name": _file_name,
        "strips": strips,
        "curves": curves,
    }
    return environment


def _short_citation(reference: str) -> str:
    authors, year = reference.split(")")[0].split(" (")
    first, *others = re.split(", | and ", authors)
    return f"{first} and others ({year})" if len(others) > 1 else f"{authors} ({year})"


def _allowed(lower: float, upper: float) -> str:
    return f"at least {lower:.4g}" if math.isinf(upper) else f"{lower:.4g} to {upper:.4g}"


def _as_markdown_text(text: object) -> str:
    """Escape what could start emphasis, a link, code, a cell, a formula or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&$~#@]|:(?=/)|(?<=www)\.", r"\\\g<0>", printable(text))
