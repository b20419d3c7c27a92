"""The built-in tokeniser.

A saved fit names these rules, and those of `cleaning`, by `RULES`, and applies them to new text.
A change that could split any text differently needs a new `REVISION`, with the old rules kept.
"""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate, pairwise

import regex

RULES = "words-2"
# 1 mends text that was encoded twice, is stricter about tags, knows boilerplate by digests, finds
# more lemmas, and has the locale "tr+en".
REVISION = 1

TURKISH = ("tr", "tr+en")  # locales; the second lowers the I of English words to i

# Stands for punctuation between two words, which a phrase may not span.
BREAK = ""

_KANA = r"\p{Hiragana}\p{Katakana}ーｰﾞﾟ"
_UNSPACED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_BULLET = r"\u2460-\u24ff\u2776-\u2793\u3200-\u32ff"  # such as ① and ㈠
_LETTER = rf"[[\p{{L}}\p{{N}}]--[\p{{Han}}{_KANA}{_UNSPACED}\p{{Hangul}}{_BULLET}]]"
_MORE = rf"[{_LETTER}\p{{M}}]"
_WORDS = rf"""
      (?P<stop>(?:[^\s\p{{L}}\p{{N}}\p{{Han}}\u2010\u2011-]|[{_BULLET}])++|\n[^\S\n]*+\n)
    | (?P<east_asian>[\p{{Han}}{_KANA}][\p{{Han}}{_KANA}\p{{M}}]*+)
    | (?P<unspaced>[[{_UNSPACED}]&&[\p{{L}}\p{{M}}]]++)
    | [0-9]*+[\p{{Hangul}}&&\p{{L}}]++
    | {_LETTER}{_MORE}*+
      (?:
          [_\u00ad\u200c\u200d\u2060]++{_MORE}++               # new_york, soft hyphens, joiners
        | ['’ʼ׳][[\p{{Cyrillic}}\p{{Hebrew}}]&&\p{{L}}]{_MORE}*+
        | ["״”][א-ת](?:ים|ות|ית)?(?![א-ת])                     # a Hebrew acronym
        | (?<=[nN])['’][tT](?!{_LETTER})                       # "won't" is not "won"
      )*+
    """
_WORD = regex.compile(_WORDS, regex.VERBOSE | regex.V1)
# Turkish joins endings to a name with an apostrophe, and they are no words.
_TURKISH_WORD = regex.compile(r"(?P<stop>(?<=\w)['’]\p{L}++)|" + _WORDS, regex.VERBOSE | regex.V1)

# Few Turkish words start with ı, and none has q, w or x.
_ENGLISH = regex.compile(
    r"(?i)(?=[\x00-\x7f]+$)(?:.*[qwx]|i(?!rak|r[gkmz]|si(?!s$)|sl(?:a[hkt]|an(?!d)|ik)|spa|srar"
    r"|s[km]|ssiz|st[ai][kr]|z[dg]|hl|l(?:i[ckm]|g)|[tv]ir))"
)

_SPELLING = str.maketrans({"’": "'", "ʼ": "'", "\u00ad": None, "\u2060": None})
_HEBREW_QUOTES = str.maketrans("״”׳", '""\'')
# Arabic and Hebrew vowel marks, which most writers leave out, and the Arabic stretching stroke.
_OPTIONAL_MARKS = regex.compile(r"[[\u0591-\u05c7\u0610-\u06ed]&&[\p{M}\u0640]]", regex.V1)
_SURROGATE = regex.compile(r"\p{Surrogate}")
_HAN = regex.compile(r"\p{Han}")
_HAN_OR_KANA = regex.compile(rf"[\p{{Han}}{_KANA}]")
_HANGUL = regex.compile(r"\p{Hangul}")
_ANY_LETTER = regex.compile(r"\p{L}")


def encodable(text: str) -> str:
    """JSON and file names can hold half a surrogate pair, which no file or terminal takes."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return str(_SURROGATE.sub("\ufffd", text))
    return text


def normalise(word: str, lowercase: bool = True) -> str:
    """One spelling for composed and decomposed accents, ligatures and full-width letters."""
    if word.isascii():
        return word.lower() if lowercase else word
    word = unicodedata.normalize("NFKC", word.translate(_SPELLING))
    # Python lowers the Turkish İ to an i with a second dot.
    return word.lower().replace("i\u0307", "i") if lowercase else word


def spell(word: str, lowercase: bool = True, locale: str = "") -> str:
    """`normalise`, and what Turkish, Arabic, Hebrew, Thai and Lao need besides."""
    if locale in TURKISH and lowercase and (locale == "tr" or not _ENGLISH.match(word)):
        word = unicodedata.normalize("NFC", word).replace("I", "ı")
    word = normalise(word, lowercase)
    if word.isascii():
        return word
    word = _OPTIONAL_MARKS.sub("", word).translate(_HEBREW_QUOTES)
    # NFKC takes these two vowels apart, though nobody types them so.
    return word.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


def find_words(text: str, lowercase: bool, locale: str = "") -> Iterator[tuple[str, int, int]]:
    """Each word or `BREAK`, with its start and end in `text`."""
    for match in (_TURKISH_WORD if locale in TURKISH else _WORD).finditer(text):
        run, start = match[0], match.start()
        if match.lastgroup == "stop":
            yield BREAK, start, match.end()
        elif match.lastgroup is None:
            yield spell(run, lowercase, locale), start, match.end()
        else:
            is_han = match.lastgroup == "east_asian" and locale != "ja"
            words = _chinese(run) if is_han and not any(map(_is_japanese, run)) else _by_icu(run)
            for first, last in pairwise(accumulate(map(len, words), initial=0)):
                yield spell(run[first:last]), start + first, start + last


def _by_icu(run: str) -> Iterable[str]:
    from icu4py.breakers import WordBreaker

    return WordBreaker(run, "en")  # ICU chooses its dictionary by the script.


def _chinese(run: str) -> Iterable[str]:
    """Words as long as those of `run`. Jieba's dictionary is in simplified characters."""
    import rjieba  # Its dictionary takes a while to load.

    words: list[str] = rjieba.cut(run.translate(_SIMPLIFIED))
    return words


class _Simplified(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if not character.encode("gb2312", "ignore"):
            character = _converter()(normalise(character))[0]
        return self.setdefault(code, character)


_SIMPLIFIED = _Simplified()


@cache
def _converter() -> Callable[[str], str]:
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert


@cache
def _is_japanese(character: str) -> bool:
    """Whether it is kana, or a character that Japan's standard has and neither Chinese one."""
    if not _HAN.match(character):
        return bool(_HAN_OR_KANA.match(character))
    japanese, *chinese = (character.encode(c, "ignore") for c in ("shift_jis", "gb2312", "cp950"))
    return bool(japanese) and not any(chinese)


def find_locale(sample: str, languages: tuple[str, ...] | None) -> str:
    """The code of Japanese or Turkish, which are split or spelled their own way, or else "".

    The characters of `sample` decide, unless the user named `languages`.
    """
    if languages:
        return "tr+en" if languages[0] == "tr" else "ja" if "ja" in languages else ""
    if sample.isascii():
        return ""
    if sample.count("ı") + sample.count("ğ") > max(1, len(sample) / 100):
        return "tr+en"
    characters = _HAN_OR_KANA.findall(sample)
    return "ja" if sum(map(_is_japanese, characters)) > len(characters) / 20 else ""


def is_whole_syllable(word: str, locale: str) -> bool:
    """Whether one character of this script is often a noun, as in Korean and Japanese."""
    return is_korean(word) or (locale == "ja" and has_han(word))


def is_korean(word: str) -> bool:
    return not word.isascii() and _HANGUL.match(word) is not None


def has_han(word: str) -> bool:
    return not word.isascii() and _HAN.search(word) is not None


def has_letter(word: str) -> bool:
    return word.isalpha() or _ANY_LETTER.search(word) is not None
