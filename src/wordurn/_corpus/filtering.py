"""Which terms a corpus keeps, and the line that says what it dropped."""

import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus import stop_words as lists
from wordurn._corpus.preprocessing import GIVEN, Preprocessing
from wordurn._corpus.tokens import Tokens, document_frequencies, renumber, term_frequencies
from wordurn._corpus.words import normalise

# In raw text with at least this many documents, a word found in one document only is dropped.
AUTOMATIC_CUT_DOCUMENTS = 50


class Filtered(NamedTuple):
    tokens: Tokens
    preprocessing: Preprocessing
    dropped_terms: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Filters:
    """The user's checked choices. `languages` is None when they are to be detected."""

    languages: tuple[str, ...] | None
    own_stop_words: frozenset[str]
    min_df: float | None
    max_df: float | None
    max_terms: int | None

    @classmethod
    def checked(
        cls,
        stop_words: lists.StopWords,
        extra_stop_words: Iterable[str],
        min_df: float | None,
        max_df: float | None,
        max_terms: int | None,
    ) -> "Filters":
        own = lists.own_list("extra_stop_words", extra_stop_words)
        languages: tuple[str, ...] | None = ()
        if isinstance(stop_words, str):
            languages = None if stop_words == "auto" else lists.language_codes(stop_words)
        elif stop_words is not None:
            own |= lists.own_list("stop_words", stop_words)
        if max_terms is not None:
            checks.whole_number("max_terms", max_terms, least=1)
        return cls(languages, own, _cut("min_df", min_df), _cut("max_df", max_df), max_terms)

    def stop_list(self, terms: Sequence[str], totals: Array) -> tuple[frozenset[str], str]:
        """The stop words for these terms, and where they come from."""
        languages = self.languages
        if languages is None:
            languages = lists.detect_languages([normalise(term) for term in terms], totals)
        sources = [*languages, *(["your list"] if self.own_stop_words else [])]
        return self.own_stop_words.union(*map(lists.language_list, languages)), ", ".join(sources)

    def apply(self, tokens: Tokens, preprocessing: Preprocessing) -> Filtered:
        """Drop terms, overwriting `tokens.terms`."""
        raw = preprocessing.rules != GIVEN
        if not raw and self == NO_FILTERS and not preprocessing.min_length:
            return Filtered(tokens, preprocessing, (), ())
        vocabulary = tokens.vocabulary
        totals = term_frequencies(tokens.terms, len(vocabulary))
        stop_list, sources = self.stop_list(vocabulary, totals)
        preprocessing = replace(preprocessing, stop_words=stop_list)
        word_rules = {
            f"stop words ({sources})": preprocessing.is_stop_word,
            "numbers": preprocessing.is_number,
            f"shorter than {preprocessing.min_length} characters": preprocessing.is_short,
        }
        rules = {why: np.fromiter(map(rule, vocabulary), bool) for why, rule in word_rules.items()}
        rules |= self._frequency_rules(tokens, raw)

        kept = np.ones(len(vocabulary), bool)
        losses: dict[str, int] = {}
        for why, matches in rules.items():
            losses[why] = int(totals[kept & matches].sum())
            kept &= ~matches
        if self.max_terms is not None:
            ranked = np.flatnonzero(kept)[np.argsort(-totals[kept], kind="stable")]
            surplus = ranked[self.max_terms :]
            losses[f"beyond the {self.max_terms:,} commonest terms"] = int(totals[surplus].sum())
            kept[surplus] = False
        if kept.all():
            return Filtered(tokens, preprocessing, (), ())

        reasons = ", ".join(f"{lost:,} {why}" for why, lost in losses.items() if lost)
        note = (
            f"Dropped {totals[~kept].sum():,} of {totals.sum():,} tokens and {(~kept).sum():,} "
            f"of {len(kept):,} terms{': ' if reasons else ''}{reasons}."
        )
        if totals.any() and not totals[kept].any():
            raise InputError(
                f"Filtering left no vocabulary. {note} "
                "Relax stop_words, min_length, min_df or max_df."
            )
        new_numbers = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
        terms, offsets = renumber(tokens, new_numbers, in_place=True)
        names = np.array(vocabulary, object)
        remaining = Tokens(terms, offsets, tuple(names[kept]))
        return Filtered(remaining, preprocessing, tuple(names[~kept & (totals > 0)]), (note,))

    def _frequency_rules(self, tokens: Tokens, raw: bool) -> dict[str, Array]:
        n_documents = np.count_nonzero(np.diff(tokens.offsets))
        min_df = self.min_df
        if min_df is None and raw and n_documents >= AUTOMATIC_CUT_DOCUMENTS:
            min_df = 2
        if min_df is None and self.max_df is None:
            return {}
        counts = document_frequencies(tokens)
        shares = counts / max(n_documents, 1)
        rules = {}
        if isinstance(min_df, float):
            rules[f"in under {100 * min_df:g}% of documents"] = shares < min_df
        elif min_df is not None:
            rules[f"in fewer than {min_df:,} documents"] = counts < min_df
        if isinstance(self.max_df, float):
            rules[f"in over {100 * self.max_df:g}% of documents"] = shares > self.max_df
        elif self.max_df is not None:
            rules[f"in more than {self.max_df:,} documents"] = counts > self.max_df
        return rules


NO_FILTERS = Filters((), frozenset(), None, None, None)


def _cut(name: str, value: object) -> float | None:
    """An int is a number of documents and a float is a share of them, as in scikit-learn."""
    if value is None:
        return None
    if isinstance(value, numbers.Integral):
        return checks.whole_number(name, value)
    if isinstance(value, numbers.Real) and 0 <= float(value) <= 1:
        return float(value)
    raise InputError(
        f"{name} must be a whole number of documents or a share from 0.0 to 1.0, not {value!r}."
    )
