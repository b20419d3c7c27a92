"""Take out of a text what is not its words: markup, addresses, colour codes, broken words."""

import html
import html.entities
import re
from collections import Counter
from collections.abc import Callable, Iterator, Set
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex

from wordurn._core.arrays import Array
from wordurn._corpus.preparation.boilerplate import spans

type Edits = list[tuple[int, int, int]]  # the start and end of each, and the new length

# What R, pandas, spreadsheets and databases write for a missing value.
NO_VALUE = ("NA", "<NA>", "N/A", "#N/A", "NaN", "nan", "NULL", "\\N")
# And what Scopus, Reddit and WhatsApp write where there is no text.
PLACEHOLDERS = (
    *NO_VALUE, "[No abstract available]", "[deleted]", "[removed]", "[deleted by user]",
    "[ Removed by Reddit ]", "<Media omitted>", "This message was deleted",
    "You deleted this message",
    *(f"\u200e{what} omitted" for what in ("image", "video", "audio", "sticker", "GIF")),
)  # fmt: skip

_WITHIN_WORDS = {"b", "i", "u", "em", "strong", "sub", "sup", "mark", "wbr"}
_BLOCKS = {"p", "div", "li", "tr", "blockquote", "title", *(f"h{n}" for n in range(1, 7))}
_CONJUNCTIONS = {"and", "or", "und", "oder", "bzw", "och", "og", "eller"}  # "pre- and post-war"
# Chinese text may follow an address without a space, so only alphabets can be part of one.
_ADDRESS_END = r"[!#-;=?-~\u00c0-\u052f]*[\w/=#\u00c0-\u052f-]"


# How UTF-8 looks when it was read as Windows-1252, Mac Roman or Windows-1251.
_MOJIBAKE = re.compile(r"[Â-ô][\x80-\xbfŒ-˜–-™]|√|‚Ä|вЂ|[РС][\xa0-\xbfђ-џЂ-Џ]")


def mended(text: str) -> str:
    """Text that was encoded twice, as in "FÃ¤hren", as it was meant."""
    if text.isascii() or not _MOJIBAKE.search(text):  # ftfy is slow to find nothing.
        return text
    import ftfy

    return ftfy.fix_encoding(text)


class _Step(NamedTuple):
    name: str  # as the note shows it
    # Each is a character, then a pattern. A text with none of them is spared the slow `pattern`.
    signs: tuple[str, ...]
    pattern: re.Pattern[str]
    replace: Callable[[re.Match[str]], str]


def _entity(match: re.Match[str]) -> str:
    name = match[1].removesuffix(";") + ";"
    known = name.startswith("#") or name in html.entities.html5
    return html.unescape(f"&{name}") if known else match[0]


def _tag(match: re.Match[str]) -> str:
    name = (match["name"] or "").lower()
    return "" if name in _WITHIN_WORDS else "\n\n" if name in _BLOCKS else "\n"


@lru_cache(maxsize=1)
def _words_in(text: str) -> frozenset[str]:
    """The words that no line end breaks."""
    return frozenset(re.findall(r"\w+(?:[-¬\u2010\u00ad](?:[ \t\r]*+\n\s*+)?\w+)*", text.lower()))


def _hyphen(match: re.Match[str]) -> str:
    """Join the halves, unless the text shows elsewhere that they are two words."""
    left, right = match["left"], match["right"]
    if match[0][0] == "\u00ad":
        return ""
    if right in _CONJUNCTIONS or not (right.islower() or (left + right).isupper()):
        return match[0]
    left, right, words = left.lower(), right.lower(), _words_in(match.string)
    both = min(len(left), len(right)) > 3 and {left, right} <= words
    return match[0] if (both or f"{left}-{right}" in words) and left + right not in words else ""


def _tags(attributes: str, more: str = "") -> _Step:
    pattern = rf"""{more}<(script|style)\b[^<>]*+>(?:(?!</?\1).)*+</\1>
                 | <!--(?:(?!<!--|-->).)*+-->
                 | <(?:!doctype|\?xml)[^<>]*+>
                 | </?(?P<name>[a-z][\w:-]*+)(?:{attributes})>"""
    return _Step("tags", ("<",), re.compile(pattern, re.VERBOSE | re.I | re.DOTALL), _tag)


_FLAG = "nowrap|noshade|checked|disabled|hidden"
# One attribute has a quoted value, or all have values: "k<n where p=0.5 and k>2" holds no tag.
_TAGS = _tags(
    rf"""\s(?=[^<>]*?=\s*+\\?["'])[^<>]*+ | (?:\s++(?:[\w:-]++=[^\s<>]++|{_FLAG}))*+\s*+/?""",
    more="<jats:title>Abstract</jats:title>|",  # Crossref starts each abstract so.
)
_EARLIER_TAGS = _tags(rf"\s[^<>=]*+=[^<>]*+|(?:\s++(?:{_FLAG}))*+\s*+/?")
_STEPS = (
    _Step(
        "HTML entities",
        ("&",),
        re.compile(
            r"""&(?:amp;)*( \#[0-9]{1,7}; | \#[xX][0-9a-fA-F]{1,6}; | [A-Za-z][A-Za-z0-9]{1,31};
                          | nbsp | (?:amp|quot|lt|gt)\b )  # These often lack their semicolon.""",
            re.VERBOSE,
        ),
        _entity,
    ),
    _Step(
        "escapes of Excel and R",
        ("_x00", r"<U\+"),
        re.compile(r"_x00([01][0-9A-F])_|<U\+([0-9A-F]{4}|000[0-9A-F]{5})>"),
        lambda match: html.unescape(f"&#x{match[2]};") if match[2] else " ",
    ),
    _TAGS,
    _Step(
        "Markdown links",
        (r"]\(",),
        re.compile(r"""\]\([^\s()/.#]*+[/.#][^\s()]*+(?: "[^"\n]{0,200}+")?\)"""),
        lambda match: "]",
    ),
    _Step(
        "colour codes",
        ("\x1b", "\\", r"^\["),
        re.compile(r"(?:\x1b|\^\[|\\(?:x1[bB]|033|u001[bB]))(?:\[[0-9;?]*+[A-Za-z]|\(B)"),
        lambda match: "",
    ),
    _Step(
        "web and mail addresses",
        (r"/(?:(?<=:/)|(?<=\.../)|(?<=\..../))", "@", r".(?<=[wW]{3}\.)"),
        re.compile(
            rf"""(?<![\w.+-])
                (?: (?:https?|ftp)://{_ADDRESS_END}
                  | www\.{_ADDRESS_END}
                  | [\w.+-]++
                    (?: @[\w-]++(?:\.[A-Za-z][\w-]++)++
                      | (?:(?<=\.com|\.org|\.net|\.gov|\.edu)|(?<=\.co|\.ly|\.be))/{_ADDRESS_END}))
              | https?://{_ADDRESS_END}""",
            re.VERBOSE | re.ASCII | re.IGNORECASE,
        ),
        lambda match: "…",  # Punctuation, so that no phrase spans the gap.
    ),
    _Step(
        "hyphens at line ends",
        (r"-[ \t\r]*+\n", "\u00ad", "\u2010", "¬"),
        regex.compile(
            r"[-¬\u2010\u00ad][ \t\r]*+\n[ \t]*+"
            r"(?<=(?P<left>\p{L}{2,40})[-¬\u2010\u00ad]\s+)(?=(?P<right>\p{L}{2,40}))"
        ),
        _hyphen,
    ),
)
_LINE = re.compile(r"[^\n]+")


class Cleaner:
    """`changes` counts what each step changed, in all the texts so far."""

    def __init__(self, markup: bool, boilerplate: Set[str], revision: int) -> None:
        self.changes: Counter[str] = Counter()
        steps = list(_STEPS) if markup else []
        self._digests = np.array(sorted(map(int, boilerplate if revision else ())), np.uint64)
        if not revision:  # Its boilerplate is the lines themselves.
            steps = [_EARLIER_TAGS if step is _TAGS else step for step in steps]
        if boilerplate and not revision:
            steps.append(
                _Step("", ("",), _LINE, lambda m: "" if m[0].strip() in boilerplate else m[0])
            )
        self._signs = [
            (sign[:1], re.compile(re.escape(sign[:1]) + sign[1:]).search, step)
            for step in steps
            for sign in step.signs
        ]

    def __call__(self, text: str) -> str:
        return self._clean(text, None)

    def trace(self, text: str) -> tuple[str, Array]:
        """The clean text, and where each of its characters starts and ends in `text`."""
        rounds: list[Edits] = []
        clean = self._clean(text, rounds)
        places = np.arange(len(text))[:, np.newaxis] + [0, 1]
        for edits in rounds:
            places = np.concatenate(list(_edited(places, edits)))
        return clean, places

    def _clean(self, text: str, rounds: list[Edits] | None) -> str:
        done = None
        for character, search, step in self._signs:
            if character in text and step is not done and search(text):
                done = step
                text = self._apply(step, text, rounds)
        if cuts := spans(text, self._digests):
            if rounds is not None:
                rounds.append([(start, end, 1) for start, end in cuts])
            edges = [0, *chain.from_iterable(cuts), len(text)]
            text = "\n".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        return text

    def _apply(self, step: _Step, text: str, rounds: list[Edits] | None) -> str:
        edits = []

        def replace(match: re.Match[str]) -> str:
            if (new := step.replace(match)) != match[0]:
                edits.append((*match.span(), len(new)))
            return new

        text = step.pattern.sub(replace, text)
        if edits and step.name:
            self.changes[step.name] += len(edits)
        if edits and rounds is not None:
            rounds.append(edits)
        return text


def _edited(places: Array, edits: Edits) -> Iterator[Array]:
    done = 0
    for start, end, size in edits:
        yield places[done:start]
        yield np.tile([places[start, 0], places[end - 1, 1]], (size, 1))
        done = end
    yield places[done:]
