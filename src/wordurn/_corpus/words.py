"""The built-in tokeniser.

A saved fit names these rules by `RULES` and applies them to new text. A change that could split
any text differently needs a new name, with the old rules kept.
"""

import unicodedata
from collections.abc import Iterator

import regex

RULES = "words-1"

# Stands for punctuation between two words, which a phrase may not span.
BREAK = ""

_LETTER = r"[[\p{L}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}ーｰ]]"
_WORD = regex.compile(
    rf"""
      (?P<han>(?:\p{{Han}}\p{{M}}*+)++)
    | [\p{{Hiragana}}][\p{{Hiragana}}\p{{M}}]*+
    | [\p{{Katakana}}][\p{{Katakana}}\p{{M}}ーｰﾞﾟ]*+
    | {_LETTER}[{_LETTER}\p{{M}}]*+
      (?:
          [\u00ad\u200c\u200d\u2060]++[{_LETTER}\p{{M}}]++     # soft hyphens and joiners
        | ['’ʼ][[\p{{Cyrillic}}\p{{Hebrew}}]&&\p{{L}}][{_LETTER}\p{{M}}]*+
        | (?<=[nN])['’][tT](?!{_LETTER})                       # "won't" is not "won"
      )*+
    | (?P<stop>[^\s\p{{L}}\p{{N}}\u2010\u2011-]++)
    """,
    regex.VERBOSE | regex.V1,
)
_SPELLING = str.maketrans({"’": "'", "ʼ": "'", "\u00ad": None, "\u2060": None})
_SURROGATE = regex.compile(r"\p{Surrogate}")
_HAN = regex.compile(r"\p{Han}")
_ANY_LETTER = regex.compile(r"\p{L}")
_UNSPACED = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Hiragana}]")


def encodable(text: str) -> str:
    """JSON and file names can hold half a surrogate pair, which no file or terminal takes."""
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


def find_words(text: str, lowercase: bool) -> Iterator[tuple[str, int, int]]:
    """Each word or `BREAK`, with its start and end in `text`."""
    for match in _WORD.finditer(text):
        if match.lastgroup == "stop":
            yield BREAK, match.start(), match.end()
        elif match.lastgroup == "han":
            import rjieba  # Its dictionary takes a while to load.

            start = match.start()
            for word in rjieba.cut(match[0]):
                yield normalise(word), start, start + len(word)
                start += len(word)
        else:
            yield normalise(match[0], lowercase), match.start(), match.end()


def has_han(word: str) -> bool:
    return not word.isascii() and _HAN.search(word) is not None


def has_letter(word: str) -> bool:
    return word.isalpha() or _ANY_LETTER.search(word) is not None


def needs_segmenter(word: str) -> bool:
    """Whether the script is written without spaces, and is not Chinese."""
    return not word.isascii() and _UNSPACED.search(word) is not None
