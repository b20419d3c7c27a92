"""The validation report, as HTML and as Markdown."""

import math
import re
from collections.abc import Mapping
from functools import cache

import jinja2

from wordurn._core.text import printable
from wordurn._report.validation_charts import curves, strips

_ON_GAPS = (
    "A mark is a gap in standard errors, and the grey bar is how far chance may take it, given "
    "the number of comparisons."
)
_HOW_TO_READ = {
    "draws": "Both sides describe one posterior, so each quantity's mean, variance and quantiles "
    f"must match. The errors allow for autocorrelation. {_ON_GAPS}",
    "geweke": "Parameters and data are drawn from the model, then the sampler's sweeps alternate "
    "with fresh data. A correct sampler leaves the mean of every statistic where it started. "
    + _ON_GAPS,
    "recovery": "Topics are planted in simulated corpora. Draws must lie as near to the true "
    "topics as to each other, and explain the corpus as well. An overlap of 1 is identity. Only "
    f"a gap to the left is a fault. {_ON_GAPS}",
    "ranks": "Data are simulated from the model and fitted, many times. The truth's rank among "
    "the draws must be uniform. Each line is the ECDF of the ranks minus the uniform one, and "
    "stays in the grey band, which holds for all panels at once. A hump or a dip means bias. A "
    "line that is high and then low means too narrow a posterior; low and then high, too wide.",
    "coverage": "Over the simulated data sets, intervals must hold the truth as often as they "
    "claim. The mark is the share that did, and the grey bar is the range that chance allows.",
    "whole": "Each row is a sum over part of the corpus, which averages zero in true draws from "
    "any mode. Log-probabilities and shares set each token's topic against its conditional given "
    "the rest. Values of theta and phi are set against the gradient of the PyMC model. A fault in "
    f"only some rows points at its cause. {_ON_GAPS}",
    "predictive": "The mark is the real corpus, and the grey bar is the range of corpora that the "
    "fitted model writes. A mark to the right means that terms cluster in documents more than "
    "LDA allows; to the left, that they are spread more evenly, as boilerplate is. Either is a "
    "limit of the model, and no fault of the sampler.",
}


def render(template: str, result: Mapping[str, object]) -> str:
    """`result` is `Validation.to_dict`, but each check has its table, with the column "failed"."""
    tools = {"how_to_read": _HOW_TO_READ, "strips": strips, "curves": curves}
    return _environment().get_template(template).render(result=result, **tools)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("wordurn._report"),
        autoescape=jinja2.select_autoescape(["html"]),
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
        "percent": lambda share: f"{100 * share:.2g}%",
    }
    return environment


def _allowed(lower: float, upper: float) -> str:
    return f"at least {lower:.4g}" if math.isinf(upper) else f"{lower:.4g} to {upper:.4g}"


def _as_markdown_text(text: object) -> str:
    """Escape what could start emphasis, a link, code, a cell, a formula or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&$~#@]|:(?=/)|(?<=www)\.", r"\\\g<0>", printable(text))
