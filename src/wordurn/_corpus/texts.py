"""Raw texts to filtered tokens."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError, warn
from wordurn._corpus import limits
from wordurn._corpus.filtering import Filtered, Filters
from wordurn._corpus.phrases import Phrase, learn_phrases
from wordurn._corpus.preprocessing import CUSTOM, Preprocessing, Tokenizer
from wordurn._corpus.tokens import Tokens, number_tokens, term_frequencies
from wordurn._corpus.words import RULES, encodable, needs_segmenter

type Phrases = str | Iterable[str] | None

KEPT_CHARACTERS = 100_000_000  # by default, a larger corpus does not keep its texts


def require_documents(name: str, documents: object) -> None:
    if isinstance(documents, str | bytes):
        raise InputError(
            f"{name} is one string. Put it in a list, or use read_corpus if it names a file."
        )
    if isinstance(documents, pd.DataFrame):
        raise InputError(f"{name} is a whole table. Pass one column, or use read_corpus(table).")
    if isinstance(documents, Mapping):
        raise InputError(f"{name} is a mapping. Pass its values, with its keys as ids.")
    if isinstance(documents, Set) or not isinstance(documents, Iterable):
        raise InputError(f"{name} must be a list of documents, not {type(documents).__name__}.")


def is_missing(value: Any) -> bool:
    return value is None or value is pd.NA or (isinstance(value, float) and np.isnan(value))


class TextStream:
    """Checks each text as it passes, and keeps the texts if asked or while they are few."""

    def __init__(self, texts: Iterable[Any], keep: bool | None) -> None:
        require_documents("texts", texts)
        self._source, self._keep = texts, keep
        self.kept: list[str] | None = None if keep is False else []

    def __iter__(self) -> Iterator[str]:
        characters = 0
        for position, value in enumerate(self._source):
            if not isinstance(value, str) and not is_missing(value):
                raise InputError(
                    f"Document {position} must be a string, not {type(value).__name__}. "
                    "Use Corpus.from_tokens for lists of tokens."
                )
            text = encodable(value) if isinstance(value, str) else ""
            if len(text) > limits.DOCUMENT_CHARACTERS:
                where = f"Document {position}"
                limits.require_within(len(text), limits.DOCUMENT_CHARACTERS, "characters", where)
            characters += len(text)
            if self._keep is None and characters > KEPT_CHARACTERS:
                self.kept = None
            if self.kept is not None:
                self.kept.append(text)
            yield text


def text_rules(
    tokenizer: Tokenizer | None, lowercase: bool, min_length: int | None
) -> Preprocessing:
    if min_length is not None:
        min_length = checks.whole_number("min_length", min_length, least=1)
    if tokenizer is None:
        return Preprocessing(RULES, bool(lowercase), min_length or 2)
    if not callable(tokenizer):
        raise InputError(f"tokenizer must be a function from text to tokens, not {tokenizer!r}.")
    name = getattr(tokenizer, "__name__", type(tokenizer).__name__)
    return Preprocessing(CUSTOM, False, min_length or 1, tokenizer_name=name, tokenizer=tokenizer)


def tokenise(
    texts: Iterable[str], rules: Preprocessing, phrases: Phrases, filters: Filters, memory_map: bool
) -> Filtered:
    if isinstance(phrases, str):
        if phrases != "auto":
            raise InputError(f"phrases must be a list of phrases or 'auto', not {phrases!r}.")
        texts = list(texts)  # They are read twice.
        rules = replace(rules, phrases=_learned_phrases(texts, rules, filters))
    elif phrases is not None:
        rules = replace(rules, phrases=_listed_phrases(phrases, rules))
    tokens = number_tokens(rules.split_texts(texts), memory_map=memory_map)
    if rules.rules == RULES:
        _warn_if_unsegmented(tokens)
    return filters.apply(tokens, rules)


def _listed_phrases(phrases: Iterable[str], rules: Preprocessing) -> tuple[Phrase, ...]:
    listed = list(phrases) if isinstance(phrases, Iterable) else [phrases]
    for phrase in listed:
        if not isinstance(phrase, str):
            raise InputError(f"phrases must hold strings such as 'New York', not {phrase!r}.")
    found = set()
    spaced = [phrase.replace("_", " ") for phrase in listed]
    for phrase, words in zip(listed, rules.split_texts(spaced, breaks=True), strict=True):
        if not all(words):
            raise InputError(f"The phrase {phrase!r} holds punctuation, which ends a phrase.")
        if len(words) > 1:
            found.add(tuple(words))
    return tuple(sorted(found))


def _learned_phrases(
    texts: list[str], rules: Preprocessing, filters: Filters
) -> tuple[Phrase, ...]:
    tokens = number_tokens(rules.split_texts(texts, breaks=True))
    totals = term_frequencies(tokens.terms, len(tokens.vocabulary))
    rules = replace(rules, stop_words=filters.stop_list(tokens.vocabulary, totals)[0])
    return learn_phrases(tokens, ~np.fromiter(map(rules.discards, tokens.vocabulary), bool))


def _warn_if_unsegmented(tokens: Tokens) -> None:
    affected = np.fromiter(map(needs_segmenter, tokens.vocabulary), bool)
    if not affected.any():
        return
    share = term_frequencies(tokens.terms, len(affected))[affected].sum() / len(tokens.terms)
    if share > 0.1:
        warn(
            "Much of the text is in a script without spaces, such as Japanese or Thai, and the "
            "built-in segmenter knows Chinese only. Pass a segmenter as tokenizer=, or put "
            "spaces between the words first."
        )
