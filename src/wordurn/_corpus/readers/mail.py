"""Mail, as one message or an mbox of many. The text is the subject and what the sender wrote."""

import email.policy
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from email.utils import parseaddr, parsedate_to_datetime
from typing import cast

from wordurn._corpus.extraction.pages import html_text
from wordurn._corpus.readers import files
from wordurn._corpus.readers.request import Record, Request

_ENVELOPE = re.compile(rb"From \S+ .*[0-9]:[0-9]{2}.* [0-9]{4}")
_PREFIXES = re.compile(r"(?i)^(?:(?:re|fwd?|aw|wg): *|\[[^][]*\] *)+")
# Quoted lines with the line that introduces them; and all below a signature or Outlook's mark.
_NOT_WRITTEN = re.compile(
    r"(?m)(?:^(?:On .*\n)?.*:\n+)?^>.*|^(?:-- $|-+ ?Original Message ?-+|From: .*\nSent: )(?s:.*)"
)
_NOT_WRITTEN_IN_HTML = (
    "title, blockquote, .gmail_attr, .gmail_signature, .moz-cite-prefix, .moz-signature, "
    ".yahoo_quoted"
)


def read_mail(request: Request) -> Iterator[Record]:
    for number, source in enumerate(_sources(request), 1):
        with request.faults(f"readable mail, at message {number:,}"):
            message = email.message_from_bytes(source)
            headers = {name.lower(): value for name, value in message.raw_items()}
            if headers.keys().isdisjoint(("from", "subject", "date")):
                raise request.error(f"message {number:,} has no sender, subject or date.")
            name, address = parseaddr(headers.get("from", ""))
            date = None
            with suppress(ValueError, OverflowError):  # As written, so that it stays on its day.
                date = parsedate_to_datetime(headers.get("date", "")).replace(tzinfo=None)
            yield {
                "title": _PREFIXES.sub("", _decoded(headers.get("subject", ""))),
                "body": _NOT_WRITTEN.sub("", _body(request, message).replace("\r\n", "\n")),
                "sender": _decoded(name or address),
                "date": date,
            }


def _sources(request: Request) -> Iterator[bytes]:
    """The module mailbox cannot read a compressed file, as lists keep their archives."""
    lines: list[bytes] = []
    with files.open_bytes(request.path) as file:
        for line in (line for chunk in file for line in chunk.splitlines()):
            if lines and not lines[-1].strip() and _ENVELOPE.match(line[:300]):
                yield b"\n".join(lines)
                lines = []
            if lines or line.strip():
                lines.append(line if line == b"-- " else line.removeprefix(BOM_UTF8).rstrip())
    yield b"\n".join(lines)


def _decoded(header: str) -> str:
    header = " ".join(header.split())[:1000]
    is_plain = header.isascii() and "=?" not in header
    return header if is_plain else str(email.policy.default.header_factory("subject", header))


def _body(request: Request, message: Message) -> str:
    parts = [part for part in message.walk() if part.get_content_disposition() != "attachment"]
    for kind in ("text/plain", "text/html"):
        for part in (part for part in parts if part.get_content_type() == kind):
            data = cast(bytes, part.get_payload(decode=True))
            try:
                text = data.decode(part.get_content_charset() or request.encoding or "ascii")
            except (LookupError, ValueError):  # Mail often names no encoding, or a wrong one.
                text = data.decode(files.find_encoding(data, request.path), "replace")
            if kind == "text/html":
                text = request.extract("a web page", html_text, text, _NOT_WRITTEN_IN_HTML)
            if text.strip():
                return text
    return ""
