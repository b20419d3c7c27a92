"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._corpus.readers.columns import is_token_list, names_text
from wordurn._corpus.readers.request import Record, Request
from wordurn._corpus.wording import option, quoted
from wordurn._corpus.words import encodable

_NESTING = 3  # levels of objects that become columns such as "meta.source"
_PAGE_KEYS = {"data", "meta", "includes", "errors", "__twarc"}
_ASSIGNMENT = re.compile(r"\Awindow\.[\w.]+ *=")  # X's archive holds its JSON in a script.


def json_records(request: Request) -> Iterator[Record]:
    """One JSON value, or one a line. The content decides, because file names often mislead."""
    head, is_lines = list(islice((line for _, line in request.lines() if line.strip()), 2)), False
    with suppress(InputError):
        is_lines = len(head) == 2 and _parse(request, head[0], 1) is not None
    if is_lines:
        values: Iterable[Any] = (_parse(request, s, n) for n, s in request.lines() if s.strip())
    else:
        text = _ASSIGNMENT.sub("", request.text())
        require_memory(4 * len(text), f"Parsing {request.path}", "Save it as JSON Lines.")
        values = [_parse(request, text, 1)]
    if request.record_path is not None:
        values = (found for value in values for found in _follow(request, value))
    elif not is_lines:
        values = (found for value in values for found in _unwrap(request, value))
    request.holds_text = True
    posts = (post for v in values for post in ((v.get("data") or []) if _is_page(v) else [v]))
    return (_record(request, *item) for item in enumerate(posts))


def _is_page(value: Any) -> bool:
    """Whether it is a page of results, as twarc writes them. An empty one has only a count."""
    if not isinstance(value, dict) or not value.keys() <= _PAGE_KEYS:
        return False
    return isinstance(value.get("data"), list) or "result_count" in str(value.get("meta"))


def _follow(request: Request, value: Any) -> list[Any]:
    import jmespath

    try:
        found = jmespath.search(str(request.record_path), value)
    except (ValueError, TypeError, RecursionError) as error:
        raise request.error(f"{option('record_path')} is no JMESPath for it: {error}") from None
    return found if isinstance(found, list) else [] if found is None else [found]


def _parse(request: Request, text: str, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip(), strict=False)
    except json.JSONDecodeError as error:
        problem = f"this is not valid JSON: {error.msg} (column {error.colno})."
        raise request.error(problem, first_line + error.lineno - 1) from None
    except (ValueError, RecursionError):
        problem = "the JSON is nested too deeply, or has too long a number."
        raise request.error(problem, first_line) from None


def _lists(value: dict[str, Any], depth: int) -> Iterator[tuple[str, list[Any]]]:
    """Each list of objects, with its path."""
    for key, part in value.items():
        step = key if key.isascii() and key.isidentifier() else json.dumps(key)
        if part and isinstance(part, list) and isinstance(part[0], dict):
            yield step, part
        elif isinstance(part, dict) and depth:
            yield from ((f"{step}.{path}", found) for path, found in _lists(part, depth - 1))


def _unwrap(request: Request, value: Any) -> list[Any]:
    """The documents in the shapes that programs and pandas write."""
    if not isinstance(value, dict) or _is_page(value):
        return value if isinstance(value, list) else [value]
    parts, by_column = list(value.values()), names_text(request, list(value))
    is_one = names_text(request, [key for key, part in value.items() if isinstance(part, str)])
    is_keyed = len(parts) > 1 and all(isinstance(p, dict) for p in parts)
    is_keyed = is_keyed and not parts[0].keys().isdisjoint(parts[1])
    if not is_keyed and (lists := dict(_lists(value, _NESTING))):
        if len(lists) == 1 and not is_one:
            return lists.popitem()[1]
        paths = ", ".join([*lists, "@"][:12] if is_one else [*lists][:12])
        raise request.error(f"set {option('record_path')} to where the documents are: {paths}")
    try:
        if {"columns", "data"} <= set(value):
            rows = [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
            ids = value.get("index", range(len(rows)))
            return [{"id": key, **row} for key, row in zip(ids, rows, strict=True)]
        if all(isinstance(part, list) for part in parts) and (by_column or len(parts) == 1):
            return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    except (TypeError, ValueError):
        raise request.error("its columns are not all of one length.") from None
    if parts and all(isinstance(part, dict) for part in parts):
        if by_column or all(key.isdecimal() for key in parts[0]):
            keys = dict.fromkeys(key for part in parts for key in part)
            return [{"id": key, **{name: value[name].get(key) for name in value}} for key in keys]
        return [{"id": key, **part} for key, part in value.items()]
    texts = [key for key, part in value.items() if part and is_token_list(part) and key != "tokens"]
    if len(texts) == 1 and (names_text(request, texts) or not by_column):
        return [{texts[0]: text} for text in value[texts[0]]]
    if not by_column and all(p is None or isinstance(p, str) or is_token_list(p) for p in parts):
        return [{"id": key, "text": part} for key, part in value.items()]
    return [value]


def _record(request: Request, position: int, value: Any) -> Record:
    if value is None or isinstance(value, str) or is_token_list(value):
        return {"text": value}
    if not isinstance(value, dict):
        raise request.error(f"document {position:,} is {quoted(value)}, not a text or an object.")
    record = dict(_flatten(value, "", _NESTING))
    for whole in ("extended_tweet.full_text", "retweeted_status.extended_tweet.full_text"):
        if whole in record:  # X cuts the field text short.
            record["text"] = record.pop(whole)
    return record


def _flatten(value: dict[Any, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, item in value.items():
        if key == "text" and isinstance(item, list) and any(isinstance(p, dict) for p in item):
            # Telegram makes an object of each formatted piece.
            item = "".join(str(p.get("text", "") if isinstance(p, dict) else p) for p in item)
        if key == "abstract_inverted_index":  # OpenAlex gives the places of each word.
            places = item.items() if isinstance(item, dict) else ()
            words = {n: w for w, at in places if type(at) is list for n in at if type(n) is int}
            key, item = "abstract", " ".join(words[n] for n in sorted(words))
        if isinstance(item, dict) and depth:
            yield from _flatten(item, f"{prefix}{key}.", depth - 1)
        else:
            yield encodable(f"{prefix}{key}"), item
