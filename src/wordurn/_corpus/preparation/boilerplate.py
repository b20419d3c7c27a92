"""Boilerplate: lines and passages that many documents repeat, such as a notice of copyright.

Each is known by a digest, so that a fit can take it out of new texts without holding its words.
"""

import re
import zlib
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array
from wordurn._corpus.words import has_letter

# Less than this repeats by chance, as the last word of a wrapped paragraph does.
_LINE_CHARACTERS, _PASSAGE_WORDS = 10, 8
_WORD = re.compile(r"[^\s，。、；：！？]+")
_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Boilerplate(NamedTuple):
    digests: Array  # sorted
    example: str


def _pieces(text: str) -> tuple[Array, Array, Array]:
    """The digest of each line and of each run of words, with its first word and its length.

    A line's digest is odd, and a run's is even.
    """
    lines = text.split("\n")
    words = [_WORD.findall(line) for line in lines]
    codes = np.array([zlib.crc32(word.encode()) for line in words for word in line], np.uint64)
    n_runs = max(len(codes) - _PASSAGE_WORDS + 1, 0)
    runs = np.zeros(n_runs, np.uint64)
    for shift in range(_PASSAGE_WORDS):
        runs = (runs + codes[shift : shift + n_runs]) * _FACTOR
    # A text of one line that repeats is a duplicate.
    whole = [n for n, line in enumerate(lines) if len(lines) > 1 and _is_long(line.strip())]
    spelled = (blake2b(" ".join(words[n]).encode(), digest_size=8).digest() for n in whole)
    digests = np.frombuffer(b"".join(spelled), "<u8") | np.uint64(1)
    sizes = np.array([len(line) for line in words])
    return (
        np.append(runs << np.uint64(1), digests),
        np.append(np.arange(n_runs), (np.cumsum(sizes) - sizes)[whole]),
        np.append(np.full(n_runs, _PASSAGE_WORDS), sizes[whole]),
    )


def _is_long(line: str) -> bool:
    return len(line) >= _LINE_CHARACTERS and has_letter(line)


def spans(text: str, digests: Array) -> list[tuple[int, int]]:
    """Where each stretch of boilerplate starts and ends."""
    if not len(digests):
        return []
    own, firsts, sizes = _pieces(text)
    found = digests[np.searchsorted(digests, own) % len(digests)] == own
    if not found.any():
        return []
    places = [match.span() for match in _WORD.finditer(text)]
    depth = np.zeros(len(places) + 1, np.int64)
    np.add.at(depth, firsts[found], 1)
    np.add.at(depth, (firsts + sizes)[found], -1)
    edges = np.flatnonzero(np.diff(np.cumsum(depth) > 0, prepend=False)).reshape(-1, 2)
    return [(places[first][0], places[last - 1][1]) for first, last in edges]


def find_boilerplate(texts: Iterable[str]) -> Boilerplate:
    """Copies of one text count once, and one story under several bylines is no boilerplate."""
    texts = list(filter(None, dict.fromkeys(texts)))
    held = [np.unique(_pieces(text)[0]) for text in texts]
    digests, counts = _common(held, len(texts))
    covered = [sum(end - start for start, end in spans(text, digests)) for text in texts]
    # What is left of a copy is a stub. But so it is of a web page, under a menu that many share.
    others = [
        own for own, size, text in zip(held, covered, texts, strict=True) if size < 0.7 * len(text)
    ]
    is_kept = np.isin(digests, _common(others, len(texts))[0]) | (counts >= max(20, len(texts) / 4))
    digests, counts = digests[is_kept], counts[is_kept]
    if not len(digests):
        return Boilerplate(digests, "")
    commonest = digests[counts == counts.max()]
    examples = (text[start:end] for text in texts for start, end in spans(text, commonest))
    return Boilerplate(digests, next(examples))


def _common(held: list[Array], n_documents: int) -> tuple[Array, Array]:
    """A line in a fiftieth of the documents, or a run, of which prose has more, in a twentieth."""
    digests, counts = np.unique(np.concatenate([np.zeros(0, np.uint64), *held]), return_counts=True)
    least = max(3, min(5, (n_documents + 1) // 2))
    is_common = counts >= np.maximum(least, n_documents / np.where(digests % 2, 50, 20))
    return digests[is_common], counts[is_common]
