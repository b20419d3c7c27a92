"""Long documents split into paragraphs or chunks, which keep their parent's id and metadata."""

import re
from bisect import bisect_left, bisect_right
from itertools import pairwise

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus.sentences import sentence_ends

_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")
_FINISHED_LINE = re.compile(r"""[.!?:。！？।؟]["'”’»)」]*+[^\S\n]*+\n""")
# Scripts without spaces have about a word in two characters, or in five for Thai and its kin.
_WORD = re.compile(
    r"[\u3040-\u9fff]{1,2}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{1,5}|[^\s\u3040-\u9fff]+"
)


def checked_split(split: object) -> str | int | None:
    if split is None or (isinstance(split, str) and split == "paragraphs"):
        return split
    if isinstance(split, str):
        raise InputError(f"split must be 'paragraphs' or a number of words, not {split!r}.")
    return checks.whole_number("split", split, least=1)


def split_text(text: str, split: str | int) -> list[str]:
    """At least one part, so that an empty document keeps its place."""
    parts = _chunks(text, split) if isinstance(split, int) else _paragraphs(text.strip())
    return [part.strip() for part in parts if part.strip()] or [""]


def _paragraphs(text: str) -> list[str]:
    """Blank lines part them. Failing any, line ends do, unless the lines are merely wrapped."""
    parts = _BLANK_LINE.split(text)
    if len(parts) == 1 and 2 * len(_FINISHED_LINE.findall(text)) >= text.count("\n"):
        return text.split("\n")
    return parts


def _chunks(text: str, most: int) -> list[str]:
    """Parts of about equal length, cut at the end of a sentence where one is near."""
    starts = [match.start() for match in _WORD.finditer(text)]
    sentences = [bisect_left(starts, end) for end in sentence_ends(text)]
    cuts = [0]
    while (left := len(starts) - cuts[-1]) > most:
        even = cuts[-1] + -(-left // -(-left // most))
        shortest = (cuts[-1] + even) // 2
        near = sentences[
            bisect_right(sentences, shortest) : bisect_right(sentences, cuts[-1] + most)
        ]
        cuts.append(min(near, key=lambda end: abs(end - even), default=even))
    return [text[a:b] for a, b in pairwise([0, *(starts[cut] for cut in cuts[1:]), len(text)])]


def part_table(table: pd.DataFrame, sizes: Array) -> pd.DataFrame:
    """A row for each part, where the document in row `d` of `table` has `sizes[d]` parts."""
    parts = table.iloc[np.repeat(np.arange(len(table)), sizes)]
    numbers = np.arange(1, len(parts) + 1) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    added = {}
    for name, values in (("parent", parts.index.array), ("part", numbers)):
        while name in table.columns:
            name += "_"
        added[name] = values
    ids = [f"{parent}#{number}" for parent, number in zip(parts.index, numbers, strict=True)]
    return parts.assign(**added).set_axis(pd.Index(ids, name="document"))
