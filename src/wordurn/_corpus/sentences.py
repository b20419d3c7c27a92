"""Where sentences end."""

import re
from itertools import pairwise

_TITLES = (
    "Mr|Ms|Dr|St|Sr|Jr|Mt|Lt|Nr|No|vs|al|pp|cf",
    "Mrs|Sen|Rep|Gov|Gen|Col|Rev|Hon|Fig|Art|Vol|Sra|Mme|Jan|Feb|Aug|Oct|Nov|Dec|bzw|vgl",
    "Prof|Capt|Sept",
)
# A look-behind has one width, so there is one for each length of abbreviation.
_NOT_ABBREVIATED = "".join(rf"(?<!\b(?:{words})\.)" for words in ("[A-ZА-Я]", *_TITLES))
_END = re.compile(
    rf"""[.!?…।॥؟۔։።。！？\n]
      (?: (?<=\n) [^\S\n]*+\n\s*+
        | (?<=[।॥。！？]) [」』”）]*+\s*+
        | (?<!\n) ["'”’»)\]]*+ (?=\s) {_NOT_ABBREVIATED} (?<!\.\w\.) [^\S\n]*+\n?
          (?P<blank>[^\S\n]*+\n)? \s*+ (?P<weak>) )""",
    re.VERBOSE,
)


def sentence_ends(text: str) -> list[int]:
    """After a blank line, or after a full stop and the like unless a small letter follows."""
    uncased = text.islower()
    return [
        end
        for match in _END.finditer(text)
        if (end := match.end()) < len(text)
        and (uncased or not text[end].islower() or match["weak"] is None or match["blank"])
    ]


def split_sentences(text: str) -> list[str]:
    ends = sentence_ends(text)
    return [text[a:b] for a, b in pairwise([0, *ends, len(text)])] if ends else [text]
