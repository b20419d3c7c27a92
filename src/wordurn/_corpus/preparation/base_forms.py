"""Lemmas, or stems shown by their commonest spelling."""

from collections.abc import Callable, Collection, Container, Iterable, Mapping

import regex

from wordurn._core.errors import InputError
from wordurn._core.extras import require_extra
from wordurn._corpus.preprocessing import Preprocessing
from wordurn._corpus.words import REVISION, normalise

KINDS = ("lemmas", "stems")

_LETTERS = regex.compile(r"[\p{L}\p{M}]+")  # Hindi writes its vowels as marks.

# Where a library's name for a language is not its usual code.
_LEMMA_CODES = {"no": "nb", "hr": "hbs"}
_STEM_CODES = {"hr": "sr", "ms": "id"}


def supported(kind: str, languages: Iterable[str]) -> tuple[str, ...]:
    """Those of `languages` that have base forms of this kind. A stemmer serves only one."""
    usable = []
    for language in (languages := list(languages)):
        try:
            _reducer(kind, (language,))("word")
        except InputError:
            raise
        except (KeyError, ValueError):
            continue
        usable.append(language)
    if not usable:
        raise InputError(
            f"There are no {kind} for the language {languages[0]!r}. If that is not the texts' "
            "language, name it in stop_words (--stop-words). Otherwise use your own tokenizer."
        )
    return tuple(usable[:1] if kind == "stems" else usable)


def _reducer(
    kind: str, languages: tuple[str, ...], known: Container[str] = (), revision: int = REVISION
) -> Callable[[str], str]:
    if kind == "stems":
        import Stemmer

        stem: Callable[[str], str] = Stemmer.Stemmer(
            _STEM_CODES.get(languages[0], languages[0])
        ).stemWord
        return stem
    lemmatize = require_extra("simplemma", "lemmas", "Lemmas").lemmatize
    codes = tuple(_LEMMA_CODES.get(language, language) for language in languages)

    def lemma(word: str) -> str:
        if not (_LETTERS.fullmatch(word) if revision else word.isalpha()):
            return word
        # The dictionaries give German nouns, and names, their capital. Without it "gebühren" is
        # a verb, but beside "gebühr" it is a plural.
        if revision and "de" in codes and word.islower():
            noun = normalise(lemmatize(word.title(), lang="de"))
            if len(noun) < len(word) and noun in known:
                return noun
        return normalise(lemmatize(word, lang=codes), word.islower())

    return lemma


def learn_forms(
    kind: str,
    languages: tuple[str, ...],
    totals: Mapping[str, int],
    stopped: list[str],
    avoid: Callable[[str], bool],
) -> dict[str, str]:
    """The term of each word that changes. No lemma is one to `avoid`, unless it is `stopped`."""
    reduce = _reducer(kind, languages, totals)
    if kind == "stems":
        shown = {reduce(word): word for word in stopped}
        ranked = sorted(totals, key=lambda word: (-totals[word], len(word)))
        forms = {word: shown.setdefault(reduce(word), word) for word in ranked}
    else:
        lemmas = {w: lemma for w in totals if not avoid(lemma := reduce(w)) or lemma in stopped}
        forms = {word: _last(word, lemmas) for word in lemmas}
    return {word: term for word, term in forms.items() if word != term}


def _last(word: str, lemmas: Mapping[str, str]) -> str:
    """A lemma may have a lemma of its own. Following them makes every term its own base form."""
    seen: list[str] = []
    while word not in seen:
        seen.append(word)
        word = lemmas.get(word, word)
    return min(seen[seen.index(word) :])


def forms_of_new_words(
    rules: Preprocessing, new: list[str], vocabulary: Collection[str]
) -> dict[str, str]:
    """The base forms of words that training never saw."""
    reduce = _reducer(rules.base_forms, rules.languages, vocabulary, rules.revision)
    shown = {reduce(term): term for term in vocabulary} if rules.base_forms == "stems" else None
    return {word: reduce(word) if shown is None else shown.get(reduce(word), word) for word in new}
