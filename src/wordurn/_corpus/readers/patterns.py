"""Texts that hold many documents, such as chats and transcripts, split by a pattern."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise

from wordurn._core.errors import InputError
from wordurn._corpus.readers.request import Record, Request
from wordurn._corpus.wording import option

_SENT = r"^\W{0,2}(?P<date>\d+[-/.]\d+[-/.]\d+,? \d+:[\d:]+(?:\s?[APap][Mm])?)"
_CHATS = (
    _SENT + r"[] –-]+(?:(?P<speaker>[^:\n]{1,50}): |.*)",
    _SENT + r"\] (?P<speaker>[^:\n]{1,50})$",  # as Discord's are exported
)
_TURNS = (
    r"^(?:\[?\d+:[\d:]+\]? )?(?P<speaker>[^\W\d][\w. -]{0,30}):\s",
    r"^(?P<speaker>[^\W\d][\w., -]{0,40}?)\s+\d+:\d[\d:]+ *$",  # as Teams and Otter write them
)
_NUMBERED = r"^ *\d+ of \d+ DOCUMENTS? *$"  # LexisNexis, before Nexis Uni
_SAMPLE = 20_000


def split(request: Request, text: str) -> Iterator[Record]:
    try:
        pattern = re.compile(request.document_pattern or "", re.MULTILINE)
    except (re.error, TypeError) as error:
        raise InputError(f"{option('document_pattern')} is not valid: {error}.") from None
    if pattern.fullmatch(""):
        raise InputError(f"{option('document_pattern')} must match some text.")
    matches = pattern.finditer(text)
    if (first := next(matches, None)) is None or text[: first.start()].strip():
        what = "what stands before its first match" if first else "all of it, as nothing matches"
        request.doubt(f"{option('document_pattern')} leaves out {what}.")
    for match, following in pairwise(chain([first], matches, [None])):
        if match is not None:
            body = text[match.end() : following.start() if following else None]
            yield {**match.groupdict(), "body": body}


def _speakers(pattern: str, text: str, share: float) -> set[str]:
    """Those who speak again and again, if several do, and their turns are `share` of the lines."""
    turns = Counter(match["speaker"] for match in re.finditer(pattern, text, re.MULTILINE))
    speakers = {name for name, count in turns.items() if name and count > 1}
    n_lines = sum(1 for line in text.split("\n") if line.strip())
    is_talk = len(speakers) > 1 and sum(turns[name] for name in speakers) >= share * n_lines
    return speakers if is_talk else set()


def refuse_records(request: Request, text: str, format: str) -> None:
    """`format` is the one that would read the structure as words."""
    start = text[:_SAMPLE]
    least = max(1, start.count("\n") / 10)
    sent = {chat: re.finditer(chat, start, re.MULTILINE) for chat in _CHATS}
    found = [chat for chat in _CHATS if sum(bool(m["speaker"]) for m in sent[chat]) > least]
    found += [_NUMBERED] if "DOCUMENT" in start and re.search(f"(?m){_NUMBERED}", start) else []
    found += [turn for turn in _TURNS if format == "lines" and _speakers(turn, start, 0.3)]
    if found:
        raise request.error(
            f"it holds records, such as the messages of a chat. To read it as it is, set "
            f"{option('format')} to {format}. To read each record, set "
            f"{option('document_pattern')} to '{found[0]}'"
        )


def without_speakers(request: Request, text: str) -> str:
    """A transcript without the labels that start its turns."""
    turn = next((turn for turn in _TURNS if _speakers(turn, text[:_SAMPLE], 0.15)), None)
    if turn is None:
        return text
    request.notes.append("Took the speakers' labels out of transcripts.")
    names = _speakers(turn, text, 0)
    return re.sub(f"(?m){turn}", lambda label: "" if label["speaker"] in names else label[0], text)
