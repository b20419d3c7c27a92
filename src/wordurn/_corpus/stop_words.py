"""Stop words, by language or as the user lists them."""

from collections.abc import Iterable, Sequence
from functools import cache

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus.words import has_han, normalise

type StopWords = str | Iterable[str] | None

# Function words only. The English list of stopwordsiso also holds "world", "work", "state",
# "research" and hundreds of other words that topics are made of.
_ENGLISH = """
    a an the this that these those each every either neither some any no all both few many much
    more most less least other others another such same own several enough one ones
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his
    himself she her hers herself it its itself they them their theirs themselves
    who whom whose which what whatever whichever whoever anybody anyone anything everybody
    everyone everything nobody none nothing somebody someone something
    about above across after against along among amongst around as at before behind below beneath
    beside besides between beyond by despite down during except for from in inside into near of
    off on onto out outside over per since than through throughout till to toward towards under
    unlike until up upon via with within without
    and but or nor so yet although though because if unless whereas whether while whilst when
    whenever where wherever why how however therefore thus hence moreover furthermore nevertheless
    otherwise meanwhile whereby wherein thereby therein thereof thereto herein hereby herewith
    am is are was were be been being have has had having do does did doing done
    can cannot could may might must ought shall should will would
    ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mustn't needn't
    shan't shouldn't wasn't weren't won't wouldn't d ll m re s t ve
    i'd i'll i'm i've he'd he'll he's she'd she'll she's it's we'd we'll we're we've you'd you'll
    you're you've they'd they'll they're they've that's there's what's who's let's
    not only also very too just even still again ever never always often sometimes already almost
    quite rather perhaps indeed else here there now then once instead anyway etc
"""
_CODES = {
    "arabic": "ar", "chinese": "zh", "czech": "cs", "danish": "da", "dutch": "nl",
    "english": "en", "finnish": "fi", "french": "fr", "german": "de", "greek": "el",
    "hebrew": "he", "hindi": "hi", "hungarian": "hu", "indonesian": "id", "italian": "it",
    "japanese": "ja", "korean": "ko", "norwegian": "no", "persian": "fa", "polish": "pl",
    "portuguese": "pt", "romanian": "ro", "russian": "ru", "spanish": "es", "swedish": "sv",
    "turkish": "tr", "ukrainian": "uk", "vietnamese": "vi",
}  # fmt: skip

# A language is present when this many of its stop words make up this share of the tokens.
_MIN_DISTINCT = 8
_MIN_SHARE = 0.1


def _languages() -> list[str]:
    import stopwordsiso

    return sorted(stopwordsiso.langs())


@cache
def language_list(code: str) -> frozenset[str]:
    if code == "en":
        return frozenset(_ENGLISH.split())
    import stopwordsiso

    return frozenset(map(normalise, stopwordsiso.stopwords(code)))


def own_list(name: str, words: Iterable[str]) -> frozenset[str]:
    if isinstance(words, str) or not isinstance(words, Iterable):
        raise InputError(f"{name} must be a list of words, not {words!r}.")
    listed = list(words)
    for word in listed:
        if not isinstance(word, str):
            raise InputError(f"{name} must hold strings only, not {word!r}.")
    return frozenset(normalise(word.strip()) for word in listed)


def language_codes(names: str) -> tuple[str, ...]:
    """The codes of languages written as in "de", "German" or "en,fr"."""
    codes = tuple(_CODES.get(name, name) for name in map(str.strip, names.lower().split(",")))
    for code in codes:
        if code not in _languages():
            raise InputError(
                f"There are no stop words for the language {code!r}. Give a list of words, "
                f"'auto', or any of: {', '.join(_languages())}."
            )
    return codes


def detect_languages(words: Sequence[str], frequencies: Array) -> tuple[str, ...]:
    """The languages whose stop words are common among the normalised `words`, else English."""
    remaining: dict[str, int] = {}
    for word, frequency in zip(words, frequencies.tolist(), strict=True):
        remaining[word] = remaining.get(word, 0) + frequency
    enough = _MIN_SHARE * sum(remaining.values())

    def coverage(code: str) -> int:
        # Single letters are on many lists, and say nothing about the language.
        counts = [remaining[w] for w in language_list(code) if w in remaining and len(w) > 1]
        return sum(counts) if len(counts) >= _MIN_DISTINCT else 0

    found: list[str] = []
    candidates = [code for code in _languages() if code != "zh"]
    while coverage(best := max(candidates, key=coverage)) >= max(enough, 1):
        found.append(best)
        for word in language_list(best):
            remaining.pop(word, None)
    return (*(found or ["en"]), *(["zh"] if any(map(has_han, words)) else []))
