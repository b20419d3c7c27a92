"""The tokeniser of version 0.1. Fits saved with it split new text by it, so it cannot change."""

from collections.abc import Iterator

import regex

from wordurn._corpus.words import BREAK, normalise

RULES = "words-1"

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
