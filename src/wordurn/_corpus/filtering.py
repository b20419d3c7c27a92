"""Which terms a corpus keeps, and the line that says what it dropped."""

import numbers
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError, warn
from wordurn._corpus import stop_words as lists
from wordurn._corpus.phrases import Phrase, phrase_term
from wordurn._corpus.preparation import base_forms
from wordurn._corpus.preprocessing import GIVEN, Preprocessing
from wordurn._corpus.tokens import TermNumbers, Tokens, renumber
from wordurn._corpus.wording import listed
from wordurn._corpus.words import RULES, is_korean

# In raw text with at least this many documents, a word found in one document only is dropped.
AUTOMATIC_CUT_DOCUMENTS = 50
_NAMED_WORDS = 12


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
    base_forms: str | None = None

    @classmethod
    def checked(
        cls,
        stop_words: lists.StopWords,
        extra_stop_words: Iterable[str],
        min_df: float | None,
        max_df: float | None,
        max_terms: int | None,
        forms: str | None = None,
    ) -> "Filters":
        own = lists.own_list("extra_stop_words", extra_stop_words)
        languages: tuple[str, ...] | None = ()
        if isinstance(stop_words, str):
            languages = None if stop_words == "auto" else lists.language_codes(stop_words)
        elif stop_words is not None:
            own |= lists.own_list("stop_words", stop_words)
        if max_terms is not None:
            checks.whole_number("max_terms", max_terms, least=1)
        if forms is not None:
            checks.one_of("base_forms", forms, base_forms.KINDS)
        return cls(languages, own, _cut("min_df", min_df), _cut("max_df", max_df), max_terms, forms)

    def stop_phrases(self, rules: Preprocessing) -> dict[str, set[Phrase]]:
        """The user's stop words as `rules` would split them: "covid-19" is two words."""
        found: dict[str, set[Phrase]] = {word: set() for word in self.own_stop_words}
        if rules.rules == RULES:
            cases = () if rules.lowercase else (str.lower, str.title, str.upper)
            spellings = [(word, word) for word in found]
            spellings += [(word, case(word)) for word in found for case in cases]
            spellings += [(word, text.replace("_", " ")) for word, text in spellings]
            split = replace(rules, phrases=()).word_lists((s[1] for s in spellings), breaks=True)
            for (word, _), words in zip(spellings, split, strict=True):
                # Punctuation at either end is not part of it.
                if filled := [i for i, part in enumerate(words) if part]:
                    found[word].add(tuple(words[filled[0] : filled[-1] + 1]))
        return found

    def _own_terms(self, rules: Preprocessing) -> dict[str, set[str]]:
        """The terms that each of the user's stop words stands for."""
        return {
            word: set(map(rules.spell, [word, "_".join(word.split()), *map(phrase_term, phrases)]))
            for word, phrases in self.stop_phrases(rules).items()
        }

    def _find_languages(self, tokens: Tokens, rules: Preprocessing) -> tuple[str, ...]:
        """Those that the user named, or else those of the text."""
        if self.languages:
            return self.languages
        totals = tokens.totals()
        return lists.detect_languages([*map(rules.spell, tokens.vocabulary)], totals, rules.locale)

    def with_stop_words(
        self, tokens: Tokens, rules: Preprocessing
    ) -> tuple[Preprocessing, list[str]]:
        """`rules` with the stop words for these tokens, and the languages that they come from."""
        languages = [] if self.languages == () else list(self._find_languages(tokens, rules))
        sets = [*self._own_terms(rules).values(), *map(lists.language_list, languages)]
        return replace(rules, stop_words=frozenset().union(*sets)), languages

    def apply(self, tokens: Tokens, preprocessing: Preprocessing) -> Filtered:
        """Merge and drop terms, overwriting `tokens.terms`."""
        raw = preprocessing.rules != GIVEN
        if not raw and self == NO_FILTERS and not preprocessing.min_length:
            return Filtered(tokens, preprocessing, (), ())
        preprocessing, languages = self.with_stop_words(tokens, preprocessing)
        words, notes = tokens.vocabulary, []
        if languages[:1] == ["vi"] and not any("_" in word for word in words):
            notes.append("Vietnamese is split into syllables. phrases='auto' joins common pairs.")
        if preprocessing.rules == RULES and 2 * sum(map(is_korean, words)) > len(words):
            notes.append("Korean particles stay on their nouns. Your own tokenizer can part them.")
        if self.base_forms:
            tokens, preprocessing, note = self._merge_forms(tokens, preprocessing, self.base_forms)
            notes.append(note)
        if self.own_stop_words:
            self._warn_of_unmatched({*words, *tokens.vocabulary}, preprocessing)
        sources = ", ".join([*languages, *(["your list"] if self.own_stop_words else [])])
        filtered = self._drop(tokens, preprocessing, sources)
        return filtered._replace(notes=(*notes, *filtered.notes))

    def _warn_of_unmatched(self, words: set[str], rules: Preprocessing) -> None:
        """A general list has function words that a corpus lacks, and that is no fault."""
        present = set(map(rules.spell, words))
        unmatched = [
            word
            for word, terms in self._own_terms(rules).items()
            if terms.isdisjoint(present) and not lists.is_function_word(rules.spell(word))
        ]
        if unmatched:
            warn(f"These stop words match no word of the corpus: {listed(sorted(unmatched))}.")

    def _merge_forms(
        self, tokens: Tokens, rules: Preprocessing, kind: str
    ) -> tuple[Tokens, Preprocessing, str]:
        languages = base_forms.supported(kind, self._find_languages(tokens, rules))
        counts = tokens.totals().tolist()
        pairs = zip(tokens.vocabulary, counts, strict=True)
        totals = {word: count for word, count in pairs if not rules.discards(word)}
        # "Mines" is not lost for being "mine", but a word that the user stops goes in every form.
        own = set().union(*self._own_terms(rules).values())
        own = {word for word in own if not lists.is_function_word(word)}
        forms = base_forms.learn_forms(kind, languages, totals, sorted(own), rules.discards)
        numbers = TermNumbers()
        merged = np.array([numbers[forms.get(word, word)] for word in tokens.vocabulary], np.int32)
        commonest = sorted(forms, key=totals.__getitem__, reverse=True)[:3]
        examples = ", ".join(f"{word!r} to {forms[word]!r}" for word in commonest)
        note = (
            f"Changed {len(forms):,} words to their {kind} ({', '.join(languages)}), leaving "
            f"{len(numbers):,} of {len(counts):,} terms{': ' if examples else ''}{examples}."
        )
        rules = replace(rules, base_forms=kind, languages=languages, forms=forms)
        return renumber(tokens, merged, tuple(numbers), in_place=True), rules, note

    def _drop(self, tokens: Tokens, preprocessing: Preprocessing, sources: str) -> Filtered:
        raw, vocabulary = preprocessing.rules != GIVEN, tokens.vocabulary
        totals = tokens.totals()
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
        names = np.array(vocabulary, object)
        remaining = renumber(tokens, new_numbers, tuple(names[kept]), in_place=True)
        dropped = np.flatnonzero(~kept & (totals > 0))
        commonest = names[dropped[np.argsort(-totals[dropped], kind="stable")[:_NAMED_WORDS]]]
        named = [f"The commonest words dropped: {listed(commonest)}."] if len(dropped) else []
        return Filtered(remaining, preprocessing, tuple(names[dropped]), (note, *named))

    def _frequency_rules(self, tokens: Tokens, raw: bool) -> dict[str, Array]:
        n_documents = tokens.n_filled()
        min_df = self.min_df
        if min_df is None and raw and n_documents >= AUTOMATIC_CUT_DOCUMENTS:
            min_df = 2
        if min_df is None and self.max_df is None:
            return {}
        counts = tokens.documents()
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
