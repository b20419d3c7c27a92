"""How raw text became tokens. A fit keeps this, so that new text is treated alike."""

from array import array
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain

import numpy as np

from wordurn._core.errors import InputError
from wordurn._corpus import first_words, words
from wordurn._corpus.cleaning import Cleaner
from wordurn._corpus.phrases import Phrase, PhraseTable
from wordurn._corpus.sentences import split_sentences
from wordurn._corpus.splitting import PUNCTUATION, RunCache, number_words, slices
from wordurn._corpus.texts import CheckedTexts
from wordurn._corpus.tokens import Tokens, number_tokens
from wordurn._corpus.words import BREAK, RULES, has_letter, is_whole_syllable, normalise

type Tokenizer = Callable[[str], Iterable[str]]

BUILT_IN = (first_words.RULES, RULES)
CUSTOM = "custom"  # the user's function split the text
GIVEN = "given"  # the user brought tokens or counts


@dataclass(frozen=True)
class Preprocessing:
    """Every list is spelled out, so that no library update can change it.

    A field that a saved file lacks takes its default, which must therefore change nothing.
    """

    rules: str = RULES
    lowercase: bool = True
    min_length: int = 2
    stop_words: frozenset[str] = frozenset()
    phrases: tuple[Phrase, ...] = ()
    tokenizer_name: str = ""
    # A function cannot be saved without pickling, so a loaded corpus has only its name.
    tokenizer: Tokenizer | None = field(default=None, compare=False)
    locale: str = ""
    keep_syllables: bool = False  # Korean and Japanese words of one character are not too short
    placeholders: frozenset[str] = frozenset()  # texts that stand for no text
    boilerplate: frozenset[str] = frozenset()  # the digests of what to take out
    base_forms: str = ""  # "lemmas" or "stems"
    languages: tuple[str, ...] = ()  # of the base forms
    forms: Mapping[str, str] = field(default_factory=dict, hash=False)  # from word to term
    revision: int = 0  # of the rules; see `words.REVISION`
    # What splits raw text for a model that was given tokens or counts.
    rules_for_text: str = field(default=first_words.RULES, compare=False)

    def spell(self, word: str, lowercase: bool = True) -> str:
        if self.rules == RULES:
            return words.spell(word, lowercase, self.locale)
        return normalise(word, lowercase)

    def is_stop_word(self, word: str) -> bool:
        return self.spell(word) in self.stop_words

    def is_short(self, word: str) -> bool:
        if len(word) >= self.min_length:
            return False
        return not (self.keep_syllables and is_whole_syllable(word, self.locale))

    def is_number(self, word: str) -> bool:
        return self.rules in BUILT_IN and not has_letter(word)

    def discards(self, word: str) -> bool:
        return self.is_stop_word(word) or self.is_short(word) or self.is_number(word)

    def checked(self, texts: Iterable[object]) -> CheckedTexts:
        return CheckedTexts(texts, self.placeholders, self.rules == RULES and self.revision > 0)

    def cleaner(self) -> Cleaner:
        return Cleaner(self.rules == RULES, self.boilerplate, self.revision)

    def tokenise(
        self, texts: Iterable[str], *, whole: Container[str] = (), memory_map: bool = False
    ) -> Tokens:
        """The words of clean texts, with phrases joined and nothing discarded yet.

        A run of characters between spaces is left in one piece if it is in `whole`.
        """
        firsts = array("q", [0])  # each text's first sentence

        def sentences() -> Iterator[str]:
            for text in texts:
                parts = split_sentences(text)
                firsts.append(firsts[-1] + len(parts))
                yield from parts

        units = sentences() if self.rules == RULES else texts
        if self.phrases or self.rules == CUSTOM:
            tokens = number_tokens(self.word_lists(units, whole=whole), memory_map=memory_map)
        else:
            tokens = number_words(units, partial(self._split_run, whole, False), memory_map)
        if self.rules != RULES:
            return tokens
        return tokens._replace(offsets=tokens.offsets[np.array(firsts)], sentences=tokens.offsets)

    def word_lists(
        self, texts: Iterable[str], *, whole: Container[str] = (), breaks: bool = False
    ) -> Iterator[list[str]]:
        """Each clean text's words. With `breaks`, punctuation shows as `BREAK`."""
        table = PhraseTable(self.phrases)
        cache = RunCache(partial(self._split_run, whole, True))
        for position, text in enumerate(texts):
            if self.rules == CUSTOM:
                yield table.join(self._call_tokenizer(text, position))
                continue
            runs = chain.from_iterable(map(str.split, slices(text)))
            found = table.join(list(chain.from_iterable(map(cache.__getitem__, runs))))
            yield found if breaks else list(filter(None, found))

    def _split_run(self, whole: Container[str], breaks: bool, run: str) -> tuple[str, ...]:
        if whole and run:
            for spelling in (run, self.spell(run, self.lowercase)):
                if spelling in whole:
                    return (spelling,)
        core = run if breaks else run.strip(PUNCTUATION)
        if core.isascii() and core.isalnum() and self.locale not in words.TURKISH:
            return (core.lower() if self.lowercase else core,)
        return tuple([word for word, _, _ in self._find_words(run) if word or breaks])

    def _find_words(self, text: str) -> Iterator[tuple[str, int, int]]:
        if self.rules == RULES:
            return words.find_words(text, self.lowercase, self.locale)
        return first_words.find_words(text, self.lowercase)

    def _call_tokenizer(self, text: str, position: int) -> list[str]:
        if self.tokenizer is None:
            raise InputError(
                f"The training text was split by your function {self.tokenizer_name}, which a "
                "saved file cannot hold. Pass lists of tokens from that function, or a Corpus "
                "made with tokenizer=, in place of raw text."
            )
        found = self.tokenizer(text)
        if isinstance(found, str) or not isinstance(found, Iterable):
            raise InputError(
                f"tokenizer must return a list of strings, but gave {type(found).__name__} "
                f"for document {position}."
            )
        # Segmenters such as jieba return the spaces too.
        return [word for word in found if not isinstance(word, str) or word.strip()]

    def locate(self, text: str, kept: list[str]) -> list[tuple[int, int]]:
        """Where each kept token stands in `text`. One that is not there gets an empty span."""
        if self.rules not in BUILT_IN:
            return _search(text, kept)
        cleaner, phrases = _tools(self)
        clean, places = cleaner.trace(text)
        found = list(self._find_words(clean))
        for start, end, term in phrases.find([word for word, _, _ in found]):
            whole_phrase = (term, found[start][1], found[end - 1][2])
            found[start:end] = [whole_phrase] + [(BREAK, 0, 0)] * (end - start - 1)
        starts, ends = places.T.tolist()
        spans: list[tuple[int, int]] = []
        for word, start, end in found:
            if len(spans) < len(kept) and self.forms.get(word, word) == kept[len(spans)]:
                spans.append((starts[start], ends[end - 1]))
        return spans if len(spans) == len(kept) else _search(text, kept)


@lru_cache(maxsize=1)
def _tools(preprocessing: Preprocessing) -> tuple[Cleaner, PhraseTable]:
    """Making these takes longer than locating the tokens of a short text."""
    return preprocessing.cleaner(), PhraseTable(preprocessing.phrases)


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
