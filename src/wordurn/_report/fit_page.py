"""A fit as one HTML page, which holds its data, style and script and loads nothing."""

import base64
import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files

import jinja2

from wordurn._core.version import __version__

_SCRIPTS = ("parts.js", "charts.js", "topics.js", "documents.js", "pages.js")


def render_page(title: str, facts: Mapping[str, object], data: Mapping[str, object]) -> str:
    """`facts` go into the page's text, and `data` to its script."""
    script = "".join(map(_asset, _SCRIPTS))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(_asset("page.html")).render(
        title=title,
        fit=facts,
        diagnostics=data["diagnostics"],
        has_groups=bool(data["groups"]),
        version=__version__,
        style=_asset("style.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=_as_script_data(data),
    )
    return page.encode(errors="replace").decode()


def _asset(name: str) -> str:
    return (files("wordurn._report") / "fit_assets" / name).read_text(encoding="utf-8")


def _as_script_data(data: object) -> str:
    """JSON in which no text can end the script element."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")
