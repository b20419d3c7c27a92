"""Express new documents in the vocabulary of a training corpus."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError, warn
from wordurn._core.parallel import is_dask_frame
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.counts import count_tokens, is_numbered, without_row_labels
from wordurn._corpus.metadata import document_table
from wordurn._corpus.phrases import PhraseTable
from wordurn._corpus.preparation.base_forms import forms_of_new_words
from wordurn._corpus.preprocessing import BUILT_IN, CUSTOM, GIVEN, Preprocessing
from wordurn._corpus.texts import TextKeeper, is_missing, require_documents
from wordurn._corpus.tokens import Tokens, number_tokens, renumber
from wordurn._corpus.words import find_locale


class Matched(NamedTuple):
    corpus: Corpus
    unseen: Array  # tokens skipped in each document; stop words and the like are not counted


def match(training: Corpus, new: Any) -> Matched:
    """New documents over the vocabulary of `training`, and the unseen tokens in each."""
    if isinstance(new, Corpus):
        return _match_corpus(training, new)
    if is_dask_frame(new):
        raise InputError("Only transform takes a Dask DataFrame. Compute a sample of it.")
    if isinstance(new, str):
        new = [new]
    if isinstance(new, pd.DataFrame) and (column := text_column(new)) is not None:
        return match_texts(
            training, new[column], document_table(len(new), None, new.drop(columns=column))
        )
    if isinstance(new, pd.DataFrame):
        new = without_row_labels(new)
        tokens = count_tokens(new, None)
        if isinstance(new.columns, pd.RangeIndex):
            tokens = _by_position(training, tokens)
        return _finish(training, tokens, document_table(len(new), None, None, new))
    if getattr(new, "ndim", 1) == 2 and np.dtype(new.dtype).kind not in "OUT":
        return _finish(training, _by_position(training, count_tokens(new, None)))

    require_documents("The new data", new)
    kind, documents = _peek(new)
    table = document_table(len(new), None, None, new) if isinstance(new, pd.Series) else None
    if kind == "texts":
        return match_texts(training, documents, table)
    if kind == "tokens":
        return _finish(training, _given_tokens(training, documents), table)
    if kind == "numbered bags":
        return _finish(training, count_tokens(documents, _numbering(training)), table)
    tokens = count_tokens(documents, None)
    return _finish(training, _by_position(training, tokens) if kind == "rows" else tokens, table)


def text_column(table: pd.DataFrame) -> Any:
    """In a table of counts, "text" is a term, and its column holds numbers."""
    named = [name for name in table if str(name).lower() == "text"]
    return named[0] if len(named) == 1 and table[named[0]].dtype.kind == "O" else None


def match_texts(
    training: Corpus,
    texts: Iterable[Any],
    table: pd.DataFrame | None = None,
    rules: Preprocessing | None = None,
) -> Matched:
    rules = rules or training._preprocessing
    whole: frozenset[str] = frozenset()
    if rules.rules == GIVEN:
        if is_numbered(_numbering(training)):
            raise InputError(
                "The model was fitted to counts without a vocabulary, so it cannot read text. "
                "Pass counts with the same columns."
            )
        # How the training text was split is unknown, so the vocabulary is the guide.
        whole = frozenset(training.vocabulary)
        locale = find_locale(" ".join(training.vocabulary[:10_000]), None)
        if not rules.revision:
            locale = locale.removesuffix("+en")
        rules = replace(rules, rules=rules.rules_for_text, locale=locale)
        rules = replace(rules, lowercase=True, min_length=1)
    keeper = TextKeeper(keep=None)
    clean = map(rules.cleaner(), keeper.watch(rules.checked(texts)))
    tokens = rules.tokenise(clean, whole=whole)
    return _finish(training, tokens, table, keeper.kept, rules)


def _numbering(training: Corpus) -> tuple[str, ...]:
    """The terms by the user's own numbers, which filtering does not change."""
    return training._given_vocabulary or training.vocabulary


def _peek(documents: Iterable[Any]) -> tuple[str, Iterable[Any]]:
    """The kind of the first document that shows one, and all the documents."""
    rest, kind = iter(documents), "tokens"
    head: list[Any] = []
    for document in rest:
        if isinstance(document, str) or is_missing(document):
            return "texts", chain(head, [document], rest)
        if not isinstance(document, Iterable):
            raise InputError(
                "Each new document must be a text, a list of tokens or a row of counts, "
                f"not {document!r}. Put a single document in a list."
            )
        is_bag = hasattr(document, "items")
        items = list(document.items() if hasattr(document, "items") else document)
        head.append(items)
        if items:
            first = items[0]
            if is_bag or isinstance(first, tuple | list):
                kind = "named bags" if first and isinstance(first[0], str) else "numbered bags"
            elif not isinstance(first, str):
                kind = "rows"
            break
    return kind, chain(head, rest)


def _given_tokens(training: Corpus, documents: Iterable[Iterable[str]]) -> Tokens:
    rules = training._preprocessing
    tokens = number_tokens(documents)
    if rules.rules in BUILT_IN:
        spellings = tuple(rules.spell(term, rules.lowercase) for term in tokens.vocabulary)
        tokens = tokens._replace(vocabulary=spellings)
    if not rules.phrases:
        return tokens
    lists = Corpus._from_arrays(*tokens[:3]).to_tokens()
    return number_tokens(map(PhraseTable(rules.phrases).join, lists))


def _by_position(training: Corpus, tokens: Tokens) -> Tokens:
    if len(tokens.vocabulary) == len(_numbering(training)):
        return tokens._replace(vocabulary=_numbering(training))
    if len(tokens.vocabulary) != training.n_terms:
        raise InputError(
            f"The new counts have {len(tokens.vocabulary):,} columns, but the model has "
            f"{training.n_terms:,} terms. To match by term, name the columns with "
            "Corpus.from_counts(counts, vocabulary=...)."
        )
    return tokens._replace(vocabulary=training.vocabulary)


def _match_corpus(training: Corpus, new: Corpus) -> Matched:
    rules, own = training._preprocessing, new._preprocessing
    if new.vocabulary == training.vocabulary and own == rules:
        return Matched(new, np.zeros(new.n_documents, np.int64))
    if new.texts is not None:
        # Its own cuts may have dropped words that the model knows, so start again from the text.
        if own.rules == CUSTOM and rules.rules not in BUILT_IN and rules.tokenizer is None:
            rules = replace(rules, rules=CUSTOM, tokenizer=own.tokenizer)
        if rules.rules != CUSTOM or rules.tokenizer is not None or own.rules != CUSTOM:
            return match_texts(training, new.texts, new.metadata, rules)
    if is_numbered(new.vocabulary) != is_numbered(training.vocabulary) and not (
        set(new.vocabulary) & set(training.vocabulary)
    ):
        lacking = "new counts have" if is_numbered(new.vocabulary) else "model's counts had"
        raise InputError(f"The {lacking} no vocabulary, so the terms cannot be matched.")
    if lost := sorted(set(new._dropped_terms).intersection(training.vocabulary)):
        warn(
            f"The new corpus was filtered, and lost {len(lost):,} terms that the model knows, such "
            f"as {lost[0]!r}. Pass the documents themselves, or build it without filters."
        )
    if own.forms and (own.base_forms, own.forms) != (rules.base_forms, rules.forms):
        warn(
            f"The new corpus has {own.base_forms} of its own, which may not be the model's terms. "
            "Pass the documents themselves, or build it without base_forms."
        )
    tokens = new._tokens()
    if rules.phrases and own.rules == GIVEN and own.phrases != rules.phrases:
        tokens = _given_tokens(training, new.to_tokens())
    return _finish(training, tokens, new.metadata, new.texts)


def _finish(
    training: Corpus,
    tokens: Tokens,
    table: pd.DataFrame | None = None,
    texts: Sequence[str] | None = None,
    rules: Preprocessing | None = None,
) -> Matched:
    rules = rules or training._preprocessing
    n_documents = len(tokens.offsets) - 1
    if not n_documents:
        raise InputError("There are no new documents.")
    known = {term: number for number, term in enumerate(training.vocabulary)}
    words = _base_forms(tokens.vocabulary, known, rules)
    numbers = np.array([known.get(word, -1) for word in words], np.int32)
    is_unseen = [word not in known and not rules.discards(word) for word in words]
    unseen = np.diff(renumber(tokens, np.where(is_unseen, 0, -1), ("",), in_place=False).offsets)
    terms, offsets, _, sentences = renumber(tokens, numbers, training.vocabulary, in_place=False)
    if table is None:
        table = document_table(n_documents, None, None)
    kept = None if texts is None else tuple(texts)
    corpus = replace(
        training, terms=terms, offsets=offsets, metadata=table, texts=kept, _whole=None
    )
    return Matched(replace(corpus, notes=(), _dropped_terms=(), _sentences=sentences), unseen)


def _base_forms(
    words: Sequence[str], known: Mapping[str, int], rules: Preprocessing
) -> Sequence[str]:
    if not rules.base_forms:
        return words
    new = [w for w in words if w not in known and w not in rules.forms and not rules.discards(w)]
    found = forms_of_new_words(rules, new, known) if new else {}
    terms = (found.get(word, word) for word in words)
    return [rules.forms.get(term, term) for term in terms]
