"""Which columns of a table hold the text and the ids."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from wordurn._core.checks import one_or_many
from wordurn._corpus.cleaning import PLACEHOLDERS
from wordurn._corpus.readers.request import PROSE, Request
from wordurn._corpus.texts import is_missing
from wordurn._corpus.wording import listed, option, quoted

SAMPLE_ROWS = 500

_PLAINLY_TEXT = {"text", "texts", "fulltext", "rawtext", "tokens"}
_TEXT_NAMES = _PLAINLY_TEXT | {
    "abstract", "article", "body", "comment", "content", "contents", "description", "doc",
    "document", "headline", "message", "paragraph", "post", "response", "review", "reviewtext",
    "sentence", "speech", "summary", "transcript", "tweet", "texte", "texto", "文本", "内容",
    "正文", "摘要",
}  # fmt: skip
_ID_NAMES = ("id", "docid", "documentid", "textid", "fileid", "document", "", "unnamed0")
_PROSE_WORDS = 3  # the mean length from which a column could be the documents
_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_WRITTEN_LIST = re.compile(rf"\[(?:{_STRING}[,\s]*+)*+\]|c\((?:{_STRING}[,\s]*+)++\)")
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[\u0e00-\u0eff]{1,5}|[^\W\d]\S*")


def name_key(name: object) -> str:
    """Column names match whatever their letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def is_text_name(name: object) -> bool:
    return name_key(name) in _TEXT_NAMES


def _wanted(request: Request) -> list[str]:
    return [] if request.text_column is None else list(map(str, one_or_many(request.text_column)))


def names_text(request: Request, cells: Sequence[object]) -> bool:
    """Whether a row holds the name of the text column."""
    wanted = {name_key(name) for name in _wanted(request) if not name.isdecimal()}
    short = [cell for cell in cells if isinstance(cell, str) and len(cell) < 500]
    return any(name_key(cell) in wanted if wanted else is_text_name(cell) for cell in short)


def word_count(value: object) -> int:
    if is_token_list(value):
        return len(value)  # type: ignore[arg-type]
    return len(_WORD.findall(value[:5_000])) if isinstance(value, str) else 0


def is_token_list(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and all(isinstance(v, str) for v in value)


def as_tokens(value: Any) -> list[str] | None:
    """A list of tokens, also from the text that pandas, NumPy or R write for one in a cell."""
    if not isinstance(value, str):
        return list(value) if is_token_list(value) else None
    if not _WRITTEN_LIST.fullmatch(value.strip()):
        return [] if value.strip() in ("", *PLACEHOLDERS) else None
    try:
        with warnings.catch_warnings(action="ignore"):
            return [ast.literal_eval(token) for token in re.findall(_STRING, value)]
    except (SyntaxError, ValueError):
        return None


def find_column(request: Request, wanted: str, names: Collection[str]) -> str:
    matches = [wanted] if wanted in names else [n for n in names if name_key(n) == name_key(wanted)]
    if len(matches) != 1:
        raise request.error(f"there is no column {wanted!r}. The columns are {listed(names)}.")
    return matches[0]


def id_column(request: Request, names: Sequence[str]) -> str | None:
    if request.id_column is not None:
        return find_column(request, str(request.id_column), names)
    return next((name for key in _ID_NAMES for name in names if name_key(name) == key), None)


def choose_columns(
    request: Request, sample: Mapping[str, Sequence[Any]]
) -> tuple[list[str], str | None, bool]:
    """The columns of texts and of ids, and whether the texts are tokens, from the first rows."""
    if request.is_prose and request.text_column is None:
        return list(PROSE), id_column(request, list(sample)), False
    if request.text_column == ():  # a table of metadata
        return [], None, False
    texts = [find_column(request, name, sample) for name in _wanted(request)]
    texts = texts or [_guess_text_column(request, sample)]
    cells = [cell for name in texts for cell in sample[name] if not is_missing(cell)]
    if cells and not any(isinstance(cell, str | bytes) or is_token_list(cell) for cell in cells):
        raise request.error(f"the column {texts[0]!r} holds {type(cells[0]).__name__}, not text.")
    # A list of whole sentences is no list of tokens.
    lists = [as_tokens(c) if not request.wants_text or is_token_list(c) else None for c in cells]
    tokens = [token for found in lists for token in found or []]
    tokenised = bool(tokens) and all(token.count(" ") <= 3 for token in tokens)
    if tokenised and 0 < lists.count(None) <= len(lists) / 2 and len(texts) == 1:
        odd = quoted(cells[lists.index(None)])
        request.doubt(f"{odd} is no list of tokens, so the lists are read as raw text too.")
    others = [name for name in sample if name not in texts or request.id_column is not None]
    return texts, id_column(request, others), tokenised and None not in lists


def _guess_text_column(request: Request, sample: Mapping[str, Sequence[Any]]) -> str:
    counts = {name: list(filter(None, map(word_count, cells))) for name, cells in sample.items()}
    lengths = {name: sum(found) / max(len(found), 1) for name, found in counts.items()}
    longest = max(lengths.values(), default=0)
    wordy = [name for name in sample if lengths[name]]
    prose = [name for name in wordy if lengths[name] >= _PROSE_WORDS]
    plain = [name for name in sample if name_key(name) in _PLAINLY_TEXT]
    plain = plain or [name for name in wordy if name_key(name.split(".")[-1]) in _PLAINLY_TEXT]
    named = [name for name in wordy if is_text_name(name)]
    rivals = [name for name in prose if lengths[name] > longest / 5]

    if len(plain) == 1 and (lengths[plain[0]] >= longest / 2 or not prose):
        candidates = plain
    elif prose:
        dominant = len(rivals) == 1 and rivals[0] in named and not plain
        candidates = rivals if dominant else list(dict.fromkeys([*prose, *plain]))
    else:
        candidates = named or (wordy if len(sample) == 1 or longest > 1 else [])
    if len(candidates) != 1:
        raise request.error(
            f"the text could be in {'any' if candidates else 'none'} of the columns "
            f"{listed(candidates or sample)}. Name one or several with {option('text_column')}. "
            f"For nested JSON, set {option('record_path')}."
        )
    if len(sample) > 1:
        request.notes.append(f"The text is the column {candidates[0]!r}.")
    return candidates[0]
