"""JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from wordurn._core.memory import require_memory
from wordurn._corpus import limits
from wordurn._corpus.readers import files
from wordurn._corpus.readers.columns import is_token_list, names_text
from wordurn._corpus.readers.request import DocumentStream, Record, Request
from wordurn._corpus.readers.tables import read_records
from wordurn._corpus.wording import listed, quoted
from wordurn._corpus.words import encodable

_NESTING = 3  # levels of objects that become columns such as "meta.source"
_PAGE_KEYS = {"data", "meta", "includes", "errors", "__twarc"}


def read_json(request: Request) -> DocumentStream:
    """One JSON value, or one a line. The content decides, because file names often mislead."""
    lines = (line for line in files.read_lines(request.path, request.encoding) if line.strip())
    head = list(islice(lines, 2))
    if not head:
        raise request.error("the file is empty.")
    if len(head) == 2 and _is_whole_value(head[0]):
        values: Iterable[Any] = _line_values(request)
    else:
        text = files.read_text(request.path, str(request.encoding), limits.JSON_CHARACTERS)
        require_memory(4 * len(text), f"Parsing {request.path}", "Save it as JSON Lines.")
        value = _parse(request, text, 1)
        values = [value] if _is_page(value) else _unwrap(request, value)
    posts = (post for v in values for post in (v.get("data", []) if _is_page(v) else [v]))
    return read_records(request, (_record(request, *item) for item in enumerate(posts)))


def _is_page(value: Any) -> bool:
    """Whether it is a page of results, as twarc writes them."""
    if not isinstance(value, dict) or not value.keys() <= _PAGE_KEYS:
        return False
    data = value.get("data", [] if "result_count" in str(value.get("meta")) else None)
    return isinstance(data, list) and all(isinstance(post, dict) for post in data)


def _is_whole_value(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _parse(request: Request, text: str, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip(), strict=False)
    except json.JSONDecodeError as error:
        problem = f"this is not valid JSON: {error.msg} (column {error.colno})."
        raise request.error(problem, first_line + error.lineno - 1) from None
    except (ValueError, RecursionError):
        problem = "the JSON is nested too deeply, or has too long a number."
        raise request.error(problem, first_line) from None


def _line_values(request: Request) -> Iterator[Any]:
    for number, line in enumerate(files.read_lines(request.path, request.encoding), 1):
        if line.strip():
            yield _parse(request, line, number)


def _unwrap(request: Request, value: Any) -> list[Any]:
    """The documents in the shapes that programs and pandas write."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    parts = list(value.values())
    lists = [k for k, v in value.items() if v and isinstance(v, list) and isinstance(v[0], dict)]
    by_column = names_text(request, list(value))
    try:
        if {"columns", "data"} <= set(value):
            rows = [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
            ids = value.get("index", range(len(rows)))
            return [{"id": key, **row} for key, row in zip(ids, rows, strict=True)]
        if all(isinstance(part, list) for part in parts) and not lists:
            if by_column or len(parts) == 1:
                return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
            return [{"id": key, "text": part} for key, part in value.items()]
    except (TypeError, ValueError):
        raise request.error("its columns are not all of one length.") from None
    if parts and all(isinstance(part, dict) for part in parts):
        if by_column or all(key.isdecimal() for key in parts[0]):
            keys = dict.fromkeys(key for part in parts for key in part)
            return [{"id": key, **{name: value[name].get(key) for name in value}} for key in keys]
        return [{"id": key, **part} for key, part in value.items()]
    if len(lists) > 1:
        raise request.error(f"the documents could be any of the lists {listed(lists)}. Keep one.")
    if lists and not by_column:
        return list(value[lists[0]])
    texts = [key for key, part in value.items() if part and is_token_list(part) and key != "tokens"]
    if len(texts) == 1 and (names_text(request, texts) or not by_column):
        return [{texts[0]: text} for text in value[texts[0]]]
    if not by_column and all(part is None or isinstance(part, str) for part in parts):
        return [{"id": key, "text": part} for key, part in value.items()]
    return [value]


def _record(request: Request, position: int, value: Any) -> Record:
    if value is None or isinstance(value, str) or is_token_list(value):
        return {"text": value}
    if not isinstance(value, dict):
        raise request.error(
            f"document {position:,} is {quoted(value)}, not a text, a list of tokens or an object."
        )
    return dict(_flatten(value, "", _NESTING))


def _flatten(value: dict[Any, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, item in value.items():
        if isinstance(item, dict) and depth:
            yield from _flatten(item, f"{prefix}{key}.", depth - 1)
        else:
            yield encodable(f"{prefix}{key}"), item
