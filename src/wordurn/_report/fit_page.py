"""A fit as one HTML page, which holds its data, style and script and loads nothing."""

import base64
import gzip
import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files

import jinja2
import numpy as np

from wordurn._core.arrays import Array

_SCRIPTS = (
    "parts",
    "address",
    "saving",
    "charts",
    "names",
    "words",
    "documents",
    "search",
    "groups",
    "effects",
    "correlations",
    "versions",
    "topics",
    "map",
    "diagnostics",
    "pages",
)


def render_page(
    title: str,
    facts: Mapping[str, object],
    data: Mapping[str, object],
    documents: Mapping[str, object],
    tokens: Mapping[str, Array],
) -> str:
    """`facts` go into the page's text and the rest to its script, the last two compressed."""
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    packed = {name: _whole_numbers(values) for name, values in tokens.items()}
    packed["documents"] = 1, _compressed(_json(documents).encode(errors="replace"))
    page = environment.from_string(_asset("page.html")).render(
        title=title,
        fit=facts,
        data=data,
        style=_asset("style.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        json=_json(data).replace("<", "\\u003c"),  # No text can end the script element.
        packed=packed,
    )
    return page.encode(errors="replace").decode()


def _asset(name: str) -> str:
    return (files("wordurn._report") / "fit_assets" / name).read_text(encoding="utf-8")


def _json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def _whole_numbers(values: Array) -> tuple[int, str]:
    """The bytes that each takes, and all of them, least significant byte first."""
    kind = np.min_scalar_type(values.max(initial=0)).newbyteorder("<")
    return kind.itemsize, _compressed(values.astype(kind).tobytes())


def _compressed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, compresslevel=4, mtime=0)).decode()
