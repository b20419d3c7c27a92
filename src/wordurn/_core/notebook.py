"""The one way in which results show in a notebook. Users' text stays text."""

import html
from dataclasses import dataclass

import pandas as pd

from wordurn._core.text import printable

MOST_ROWS = 60


@dataclass(frozen=True)
class Verbatim:
    """Lines whose spacing matters."""

    text: str


def notebook_html(title: str, *parts: str | Verbatim | pd.DataFrame | None) -> str:
    """A bold title, then paragraphs, blocks and tables. Empty parts are left out."""
    body = "".join(_part(part) for part in parts if part is not None)
    # The classes keep MathJax away from dollar signs in labels.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_escaped(title)}</b></p>{body}</div>'


def _escaped(text: object) -> str:
    return html.escape(printable(text))


def _cell(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else printable(value)


def _part(part: str | Verbatim | pd.DataFrame) -> str:
    if isinstance(part, str):
        return f"<p>{_escaped(part)}</p>" if part else ""
    if isinstance(part, Verbatim):
        lines = "\n".join(map(_escaped, part.text.split("\n")))
        return f'<pre style="white-space: pre-wrap">{lines}</pre>'
    shown = part.head(MOST_ROWS).map(_cell).rename(index=printable, columns=printable)
    shown.index.names = [name and printable(name) for name in shown.index.names]
    with pd.option_context("display.max_colwidth", None):
        table = shown.to_html(border=0, justify="left")
    table = table.replace("<td>", '<td style="text-align: left">')
    more = len(part) - len(shown)
    return table + (f"<p>And {more:,} more rows.</p>" if more else "")
