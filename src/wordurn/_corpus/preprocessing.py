"""How raw text became tokens. A fit keeps this, so that new text is treated alike."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import regex

from wordurn._core.errors import InputError
from wordurn._corpus.phrases import Phrase, PhraseTable
from wordurn._corpus.words import BREAK, RULES, find_words, has_letter, normalise

type Tokenizer = Callable[[str], Iterable[str]]

CUSTOM = "custom"  # the user's function split the text
GIVEN = "given"  # the user brought tokens or counts

_SLICE = 1 << 20
_CACHED_PIECES = 500_000
_CACHED_LENGTH = 40
_SPACE = regex.compile(r"\s")


@dataclass(frozen=True)
class Preprocessing:
    """Stop words and phrases are spelled out, so that no library update can change them."""

    rules: str = RULES
    lowercase: bool = True
    min_length: int = 2
    stop_words: frozenset[str] = frozenset()
    phrases: tuple[Phrase, ...] = ()
    tokenizer_name: str = ""
    # A function cannot be saved without pickling, so a loaded corpus has only its name.
    tokenizer: Tokenizer | None = field(default=None, compare=False)

    def is_stop_word(self, word: str) -> bool:
        return normalise(word) in self.stop_words

    def is_short(self, word: str) -> bool:
        return len(word) < self.min_length

    def is_number(self, word: str) -> bool:
        return self.rules == RULES and not has_letter(word)

    def discards(self, word: str) -> bool:
        return self.is_stop_word(word) or self.is_short(word) or self.is_number(word)

    def split_texts(
        self, texts: Iterable[str], *, whole: Container[str] = (), breaks: bool = False
    ) -> Iterator[list[str]]:
        """Each text's words, with phrases joined and nothing discarded yet.

        A run of characters between spaces is left in one piece if it is in `whole`.
        """
        table = PhraseTable(self.phrases)
        if self.rules == CUSTOM:
            for position, text in enumerate(texts):
                yield table.join(self._call_tokenizer(text, position))
            return
        pieces = _Pieces(self.lowercase, whole, keep_breaks=breaks or bool(self.phrases))
        for text in texts:
            words = list(chain.from_iterable(map(pieces.__getitem__, _between_spaces(text))))
            yield list(filter(None, table.join(words))) if self.phrases else words

    def _call_tokenizer(self, text: str, position: int) -> list[str]:
        if self.tokenizer is None:
            raise InputError(
                f"The training text was split by your function {self.tokenizer_name}, which a "
                "saved file cannot hold. Pass lists of tokens from that function, or a Corpus "
                "made with tokenizer=, in place of raw text."
            )
        words = self.tokenizer(text)
        if isinstance(words, str) or not isinstance(words, Iterable):
            raise InputError(
                f"tokenizer must return a list of strings, but gave {type(words).__name__} "
                f"for document {position}."
            )
        # Segmenters such as jieba return the spaces too.
        return [word for word in words if not isinstance(word, str) or word.strip()]

    def locate(self, text: str, kept: list[str]) -> list[tuple[int, int]]:
        """Where each kept token stands in `text`. One that is not there gets an empty span."""
        if self.rules != RULES:
            return _search(text, kept)
        found = list(find_words(text, self.lowercase))
        for start, end, term in PhraseTable(self.phrases).find([word for word, _, _ in found]):
            whole_phrase = (term, found[start][1], found[end - 1][2])
            found[start:end] = [whole_phrase] + [(BREAK, 0, 0)] * (end - start - 1)
        spans: list[tuple[int, int]] = []
        for word, start, end in found:
            if len(spans) < len(kept) and word == kept[len(spans)]:
                spans.append((start, end))
        return spans if len(spans) == len(kept) else _search(text, kept)


class _Pieces(dict[str, tuple[str, ...]]):
    """The words of each run between spaces. Runs repeat, so few meet the regular expression."""

    def __init__(self, lowercase: bool, whole: Container[str], keep_breaks: bool) -> None:
        self._lowercase, self._whole, self._keep_breaks = lowercase, whole, keep_breaks

    def __missing__(self, piece: str) -> tuple[str, ...]:
        plain = normalise(piece, self._lowercase)
        if piece in self._whole:
            words: tuple[str, ...] = (piece,)
        elif (piece.isascii() and piece.isalnum()) or plain in self._whole:
            words = (plain,)
        else:
            found = find_words(piece, self._lowercase)
            words = tuple(word for word, _, _ in found if word or self._keep_breaks)
        if len(piece) <= _CACHED_LENGTH:
            if len(self) >= _CACHED_PIECES:
                self.clear()
            self[piece] = words
        return words


def _between_spaces(text: str) -> Iterable[str]:
    """`text.split()`, in slices where the whole list would be large."""
    if len(text) <= _SLICE:
        return text.split()
    cuts = [0]
    while space := _SPACE.search(text, cuts[-1] + _SLICE):
        cuts.append(space.start())
    slices = zip(cuts, [*cuts[1:], len(text)], strict=True)
    return chain.from_iterable(text[start:end].split() for start, end in slices)


def _search(text: str, kept: list[str], reach: int = 2_000) -> list[tuple[int, int]]:
    """Look for each token, in any letter case, shortly after the one before it."""
    lowered = text.replace("İ", "i").lower().replace("_", " ")  # the same length as `text`
    spans, cursor = [], 0
    for token in kept:
        needle = token.lower().replace("_", " ")
        start = lowered.find(needle, cursor, cursor + reach)
        while start > 0 and lowered[start - 1].isascii() and lowered[start - 1].isalpha():
            start = lowered.find(needle, start + 1, cursor + reach)
        if start < 0:
            spans.append((cursor, cursor))
        else:
            cursor = start + len(needle)
            spans.append((start, cursor))
    return spans
