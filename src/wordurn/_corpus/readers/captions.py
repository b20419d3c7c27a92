"""WebVTT and SubRip captions. A file's speech is one document."""

import html
import re
from itertools import groupby

from wordurn._corpus.readers.request import Request

# A cue's times, below its id if it has one.
_TIMING = re.compile(r"(?m)(?:^[ \t]*\n.+\n)?^[0-9:.,]+ +--> +[0-9:.,]+.*")
_VOICE = re.compile(r"<v[\w.]* ([^<>]+)>")
_NO_SPEECH = re.compile(r"<[^<>]*>|\{\\[^{}]*\}|\[[^][]*\]")  # tags, and sounds such as [Music]


def read_captions(request: Request, text: str) -> tuple[str, dict[str, str | None]]:
    """The speech, and what the file says about itself."""
    header, *cues = _TIMING.split(text)
    if not cues and not header.lstrip().startswith("WEBVTT"):
        raise request.error("no line has the times of a caption, as in 00:01.000 --> 00:02.500.")
    # A blank line ends a cue, and notes or styles may follow it.
    speech = "\n".join(cue.removeprefix("\n").partition("\n\n")[0] for cue in cues)
    voices = "; ".join(dict.fromkeys(_VOICE.findall(speech)))
    if request.document_pattern is not None:
        speech = _VOICE.sub(r"\1: ", speech)
    lines = map(str.strip, html.unescape(_NO_SPEECH.sub("", speech)).split("\n"))
    # Captions that roll show each line in several cues.
    speech = "\n".join(line for line, _ in groupby(filter(None, lines)))
    language = re.search(r"(?m)^Language: (.+)", header)
    about = {"speakers": voices, "language": language and language[1]}
    return speech, {name: value for name, value in about.items() if value}
