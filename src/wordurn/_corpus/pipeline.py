"""Raw texts to filtered tokens: clean, split, tokenise, drop duplicates, merge and filter."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus.cleaning import PLACEHOLDERS
from wordurn._corpus.filtering import Filtered, Filters
from wordurn._corpus.phrases import Phrase, learn_phrases
from wordurn._corpus.preparation.boilerplate import find_boilerplate
from wordurn._corpus.preparation.duplicates import find_duplicates
from wordurn._corpus.preparation.parts import checked_split, part_table, split_text
from wordurn._corpus.preprocessing import CUSTOM, Preprocessing, Tokenizer
from wordurn._corpus.texts import TextKeeper
from wordurn._corpus.tokens import Tokens, number_tokens, renumber, subset, term_frequencies
from wordurn._corpus.wording import listed, option, quoted
from wordurn._corpus.words import REVISION, RULES, find_locale

type Phrases = str | Iterable[str] | None

_SAMPLE_CHARACTERS = 200_000  # show whether the text is Japanese or Turkish


class Prepared(NamedTuple):
    filtered: Filtered
    table: pd.DataFrame
    texts: list[str] | None = None


def text_rules(
    tokenizer: Tokenizer | None, lowercase: bool, min_length: int | None
) -> Preprocessing:
    if min_length is not None:
        min_length = checks.whole_number("min_length", min_length, least=1)
    rules = Preprocessing(placeholders=frozenset(PLACEHOLDERS), revision=REVISION)
    if tokenizer is None:
        rules = replace(rules, lowercase=bool(lowercase), min_length=min_length or 2)
        return replace(rules, keep_syllables=min_length is None)
    if not callable(tokenizer):
        raise InputError(f"tokenizer must be a function from text to tokens, not {tokenizer!r}.")
    name = getattr(tokenizer, "__name__", type(tokenizer).__name__)
    rules = replace(rules, rules=CUSTOM, lowercase=False, min_length=min_length or 1)
    return replace(rules, tokenizer_name=name, tokenizer=tokenizer)


@dataclass(frozen=True)
class Pipeline:
    rules: Preprocessing
    filters: Filters
    phrases: Phrases
    drop_duplicates: bool
    drop_boilerplate: bool
    split: str | int | None
    keep_texts: bool | None
    memory_map: bool

    def __post_init__(self) -> None:
        if isinstance(self.phrases, str) and self.phrases != "auto":
            raise InputError(f"phrases must be a list of phrases or 'auto', not {self.phrases!r}.")
        for name in ("drop_duplicates", "drop_boilerplate"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        object.__setattr__(self, "split", checked_split(self.split))

    def run(self, items: Iterable[object], table_for: Callable[[int], pd.DataFrame]) -> Prepared:
        """`table_for` gives the ids and metadata of so many documents, once they are read."""
        checked = self.rules.checked(items)
        rules, texts, notes = self.learn_rules(iter(checked))
        cleaner, keeper = rules.cleaner(), TextKeeper(self.keep_texts)
        n_parts, ends = array("q"), list[str]()
        if self.split is None:
            clean = _sampled(map(cleaner, keeper.watch(texts)), ends)
        else:
            clean = keeper.watch(_parts(_sampled(map(cleaner, texts), ends), self.split, n_parts))
        tokens = rules.tokenise(clean, memory_map=self.memory_map)
        sizes = np.array(n_parts) if self.split else np.ones(len(tokens.offsets) - 1, np.int64)
        table, kept = table_for(len(sizes)), keeper.kept

        if checked.emptied:
            count, examples = sum(checked.emptied.values()), listed(checked.emptied)
            notes.append(f"Placeholders read as empty documents: {count:,} ({examples}).")
        if cleaner.changes:
            changes = ", ".join(f"{name} ({count:,})" for name, count in cleaner.changes.items())
            notes.append(f"Cleaned away: {changes}.")
        if not self.drop_boilerplate and (example := find_boilerplate(ends).example):
            summary = self._describe(example)
            notes.append(f"Boilerplate, kept: {summary}. {option('drop_boilerplate')} drops it.")

        # Whole documents are compared, since the parts of near duplicates need not line up.
        wanted, note = self._originals(tokens, sizes, table.index)
        notes += note
        if not wanted.all():
            positions = np.flatnonzero(np.repeat(wanted, sizes))
            tokens = _without_unused(subset(tokens, positions, self.memory_map))
            kept = kept and [kept[position] for position in positions]
            table, sizes = table[wanted], sizes[wanted]
        if self.split is not None:
            table = part_table(table, sizes)
            what = (
                f"parts of up to {self.split:,} words"
                if isinstance(self.split, int)
                else self.split
            )
            notes.append(f"Split {len(sizes):,} documents into {len(table):,} {what}.")
        filtered = self.filters.apply(tokens, rules)
        return Prepared(filtered._replace(notes=(*notes, *filtered.notes)), table, kept)

    def learn_rules(self, texts: Iterable[str]) -> tuple[Preprocessing, Iterable[str], list[str]]:
        """The rules with all that must be known before tokenising, the texts again, and notes."""
        rules, notes = self.rules, []
        if rules.rules == RULES:
            sample, texts = _peek(texts)
            rules = replace(rules, locale=find_locale(sample, self.filters.languages))
        if self.drop_boilerplate or isinstance(self.phrases, str):
            texts = list(texts)  # They are read more than once.
        if self.drop_boilerplate:
            digests, example = find_boilerplate(map(rules.cleaner(), texts))
            rules = replace(rules, boilerplate=frozenset(map(str, digests.tolist())))
            notes.append(f"Boilerplate, dropped: {self._describe(example) if example else 'none'}.")
        stopped = {p for ps in self.filters.stop_phrases(rules).values() for p in ps if len(p) > 1}
        if isinstance(self.phrases, str):
            rules = replace(rules, phrases=tuple(stopped))
            tokens = number_tokens(rules.word_lists(map(rules.cleaner(), texts), breaks=True))
            discards = self.filters.with_stop_words(tokens, rules)[0].discards
            phrases = learn_phrases(tokens, ~np.fromiter(map(discards, tokens.vocabulary), bool))
        else:
            phrases = () if self.phrases is None else _listed_phrases(self.phrases, rules)
        return replace(rules, phrases=tuple(sorted({*phrases, *stopped}))), texts, notes

    def _describe(self, boilerplate: str) -> str:
        example = "" if self.keep_texts is False else f", such as {quoted(boilerplate)}"
        return f"passages that many documents repeat{example}"

    def _originals(self, tokens: Tokens, sizes: Array, ids: pd.Index) -> tuple[Array, list[str]]:
        """Which documents to keep, and a note on duplicates."""
        offsets = tokens.offsets[np.append(0, np.cumsum(sizes))]
        originals, n_exact = find_duplicates(tokens.terms, offsets)
        copies = np.flatnonzero(originals >= 0)
        wanted = (originals < 0) | (not self.drop_duplicates)
        if not len(copies):
            return wanted, ["Duplicates, dropped: none."] if self.drop_duplicates else []
        copy, original = ids[[copies[0], originals[copies[0]]]].tolist()
        summary = (
            f"{n_exact:,} exact and {len(copies) - n_exact:,} near, such as {copy!r}, "
            f"which repeats {original!r}"
        )
        if self.drop_duplicates:
            return wanted, [f"Duplicates, dropped: {summary}."]
        return wanted, [f"Duplicates, kept: {summary}. {option('drop_duplicates')} drops them."]


def _without_unused(tokens: Tokens) -> Tokens:
    used = term_frequencies(tokens.terms, len(tokens.vocabulary)) > 0
    vocabulary = tuple(compress(tokens.vocabulary, used))
    return renumber(tokens, np.cumsum(used, dtype=np.int32) - 1, vocabulary, in_place=True)


def _peek(texts: Iterable[str]) -> tuple[str, Iterable[str]]:
    """The start of the first texts, and all the texts."""
    head, size = [], 0
    for text in texts:
        head.append(text)
        size += len(text) + 1
        if size >= _SAMPLE_CHARACTERS:
            break
    return " ".join(text[:_SAMPLE_CHARACTERS] for text in head), chain(head, texts)


def _parts(texts: Iterable[str], split: str | int, counts: array[int]) -> Iterator[str]:
    for text in texts:
        parts = split_text(text, split)
        counts.append(len(parts))
        yield from parts


def _sampled(texts: Iterable[str], ends: list[str]) -> Iterator[str]:
    """The texts. Both ends of the first ones go into `ends`, enough to show boilerplate."""
    for text in texts:
        if len(ends) < 200:
            ends.append(text if len(text) < 2_000 else f"{text[:1_000]}\n{text[-1_000:]}")
        yield text


def _listed_phrases(phrases: Iterable[str], rules: Preprocessing) -> tuple[Phrase, ...]:
    given = list(phrases) if isinstance(phrases, Iterable) else [phrases]
    for phrase in given:
        if not isinstance(phrase, str):
            raise InputError(f"phrases must hold strings such as 'New York', not {phrase!r}.")
    found = list(rules.word_lists([phrase.replace("_", " ") for phrase in given], breaks=True))
    for phrase, words in zip(given, found, strict=True):
        if not all(words):
            raise InputError(f"The phrase {phrase!r} holds punctuation, which ends a phrase.")
    return tuple(tuple(words) for words in found if len(words) > 1)
