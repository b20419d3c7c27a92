"""Stop words, by language or as the user lists them.

The lists in `stop_lists` hold function words only: articles, pronouns, prepositions, conjunctions,
auxiliaries and particles. A function word that is also a common noun is mostly left off.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus.words import has_han, normalise, spell

type StopWords = str | Iterable[str] | None

_CODES = {
    "arabic": "ar", "chinese": "zh", "czech": "cs", "danish": "da", "dutch": "nl",
    "english": "en", "finnish": "fi", "french": "fr", "german": "de", "greek": "el",
    "hebrew": "he", "hindi": "hi", "hungarian": "hu", "indonesian": "id", "italian": "it",
    "japanese": "ja", "korean": "ko", "norwegian": "no", "persian": "fa", "polish": "pl",
    "portuguese": "pt", "romanian": "ro", "russian": "ru", "spanish": "es", "swedish": "sv",
    "thai": "th", "turkish": "tr", "ukrainian": "uk", "vietnamese": "vi",
}  # fmt: skip
_FOLDER = files("wordurn._corpus") / "stop_lists"

# A language is present when this many of its stop words make up this share of the tokens.
_MIN_DISTINCT = 8
_MIN_SHARE = 0.1
# These have a script to themselves, so one of their stop words is evidence enough.
_OWN_SCRIPT = ("bn", "el", "gu", "he", "hy", "ja", "ko", "th", "zh")
_ARABIC_SCRIPT = ("ar", "fa", "ku", "ur")


@cache
def known_languages() -> list[str]:
    return sorted(file.name[:-4] for file in _FOLDER.iterdir() if file.name.endswith(".txt"))


@cache
def language_list(code: str) -> frozenset[str]:
    words = (_FOLDER / f"{code}.txt").read_text(encoding="utf-8").split()
    return frozenset([*map(normalise, words), *map(spell, words)])


def is_function_word(word: str) -> bool:
    return any(word in language_list(code) for code in known_languages())


def own_list(name: str, words: Iterable[str]) -> frozenset[str]:
    if isinstance(words, str) or not isinstance(words, Iterable):
        raise InputError(f"{name} must be a list of words, not {words!r}.")
    listed = list(words)
    for word in listed:
        if not isinstance(word, str):
            raise InputError(f"{name} must hold strings only, not {word!r}.")
    return frozenset(word.strip() for word in listed if word.strip())


def language_codes(names: str) -> tuple[str, ...]:
    """The codes of languages written as in "de", "German" or "en,fr"."""
    codes = tuple(_CODES.get(name, name) for name in map(str.strip, names.lower().split(",")))
    for code in codes:
        if code not in known_languages():
            raise InputError(
                f"There are no stop words for the language {code!r}. Give a list of words, "
                f"'auto', or any of: {', '.join(known_languages())}."
            )
    return codes


def detect_languages(words: Sequence[str], frequencies: Array, locale: str) -> tuple[str, ...]:
    """The languages whose stop words are common among the lowered `words`, else English."""
    remaining: dict[str, int] = {}
    for word, frequency in zip(words, frequencies.tolist(), strict=True):
        remaining[word] = remaining.get(word, 0) + frequency
    enough = max(_MIN_SHARE * sum(remaining.values()), 2)

    def coverage(code: str) -> int:
        # Single letters are on many lists, and say nothing about the language.
        counts = [remaining[w] for w in language_list(code) if w in remaining and len(w) > 1]
        return sum(counts) if len(counts) >= _MIN_DISTINCT else 0

    # Chinese stop words are Japanese nouns.
    candidates = [code for code in known_languages() if (code, locale) != ("zh", "ja")]
    found: list[str] = []
    while coverage(best := max(candidates, key=coverage)) >= (enough if found else enough / 2):
        found.append(best)
        for word in language_list(best):
            remaining.pop(word, None)
    if not found:  # English stop words are Turkish nouns.
        found = {"tr+en": ["tr"], "ja": ["ja", "en"]}.get(locale, ["en"])
    scripts = [*_OWN_SCRIPT, *([] if set(found) & set(_ARABIC_SCRIPT) else ["ar"])]
    by_script = []
    for code in scripts:
        hits = remaining.keys() & language_list(code)
        if code == "ja":
            hits = {word for word in hits if not has_han(word)}
        if hits and code in candidates and code not in found:
            by_script.append(code)
    return (*found, *by_script)
