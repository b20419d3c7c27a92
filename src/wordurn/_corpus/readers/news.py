"""Articles that Nexis Uni, Factiva and ProQuest export, from the text of any kind of file."""

import re
from collections.abc import Iterator

from wordurn._corpus.readers.request import Record, Request

_FIELD = re.compile(r"(?m)^([A-Z][A-Za-z /-]{1,30}):[^\S\n]+(.+)")
_DATE = re.compile(r"(?:[^\W\d]+,? )?(?:\d\d?\.? )?[^\W\d]+\.? (?:\d\d?, )?\d{4}\b")

_NEXIS_END = re.compile(r"(?m)^End of Document\s*$")
_NEXIS_BODY = re.compile(r"(?m)^Body *$")
_NEXIS_TAIL = re.compile(r"(?m)^(?:Classification\s+^[A-Z][\w-]+:|Load-Date:)")
_NEXIS_ASIDE = re.compile(r"(?m)^(?:Graphic|Notes) *$")

_FACTIVA_END = re.compile(r"(?m)^(?:AN[\s|]+)?Do[ck]umento? (\w{5,15}[0-9]{8}\w{4,10})[ |]*$")
_FACTIVA_LENGTH = re.compile(r"(?m)^(?:WC[\s|]+)?[0-9][0-9,.]* (?:words|Wörter|mots|pa\w+)[ |]*$")
_FACTIVA_TAG = re.compile(r"(?m)^(SE|HD|BY|CR|WC|PD|ET|SN|SC|ED|PG|VOL|NGC|GC|CLM|LA|CY)(?![^\s|])")
_FACTIVA_NAMES = {"HD": "title", "BY": "byline", "PD": "date", "SN": "source", "SE": "section"}
_FACTIVA_TAIL = re.compile(r"(?m)^(?:(?:CO|IN|NS|RE)[\s|]+\w+ : |(?:RF|CT|IP[CD]|PUB)[\s|])")
_COPYRIGHT = re.compile(r"(?i)©|\(c\)|copyright|all rights")

_PROQUEST_RULE = re.compile(r"(?m)^_{20,} *$")
_PROQUEST_TAIL = re.compile(
    r"\n\n(?=(?:Subject|Business indexing term|Location|People|Company / organization|Title|Credit"
    r"|Identifier / keyword|Classification|Publication [a-z]+|ProQuest document ID): )"
)


def service(text: str) -> str | None:
    """Whose export a text is, if anyone's."""
    if "End of Document" in text and _NEXIS_END.search(text) and _NEXIS_BODY.search(text):
        return "nexis"
    if "\nProQuest document ID: " in text and _PROQUEST_RULE.search(text):
        return "proquest"
    has_id = ("Document" in text or "Dokument" in text) and _FACTIVA_END.search(text)
    return "factiva" if has_id and _FACTIVA_LENGTH.search(text) else None


def read_news(request: Request, text: str, format: str) -> list[Record]:
    articles = list(READERS[format](request, text))
    if not articles:
        raise request.error(f"there is no article as {format} exports them.")
    return articles


def _fields(text: str) -> dict[str, str]:
    return {re.sub(r"\W+", "_", name.lower()): value for name, value in _FIELD.findall(text)}


def _lines(text: str) -> list[str]:
    return [bare for line in text.split("\n") if (bare := " ".join(line.strip(" |").split()))]


def _cut(pattern: re.Pattern[str], text: str) -> tuple[str, str]:
    """What stands before the first match, and the rest."""
    place = match.start() if (match := pattern.search(text)) else len(text)
    return text[:place], text[place:]


def _nexis(request: Request, text: str) -> Iterator[Record]:
    *articles, rest = _NEXIS_END.split(text)
    if _NEXIS_BODY.search(rest):
        raise request.error(f"article {len(articles) + 1:,} has no end. It may be cut short.")
    for number, article in enumerate(articles, 1):
        head, rest = _cut(_NEXIS_BODY, article)
        body, tail = _cut(_NEXIS_TAIL, rest.removeprefix("Body"))
        body, aside = _cut(_NEXIS_ASIDE, body)
        if aside:
            request.notes.append("Left out what follows the headings Graphic and Notes.")
        # A cover page may come first. The title, source and date stand above the copyright.
        lines = _lines(head.rpartition("\nCopyright")[0] or head)
        dated = [n for n, line in enumerate(lines) if n and _DATE.match(line)]
        if not dated:
            raise request.error(f"article {number:,} has no date below its title and source.")
        *above, source, date = lines[: dated[-1] + 1]
        fields = _fields(head[head.rfind("\nCopyright") + 1 :]) | _fields(tail)
        date = _DATE.findall(date)[0]
        yield fields | {"title": "".join(above[-1:]), "source": source, "date": date, "body": body}


def _factiva(request: Request, text: str) -> Iterator[Record]:
    *pieces, rest = _FACTIVA_END.split(text)
    if _FACTIVA_LENGTH.search(rest):
        raise request.error(f"article {len(pieces) // 2 + 1:,} has no end. It may be cut short.")
    for article, number in zip(pieces[::2], pieces[1::2], strict=True):
        head, *tagged = re.split(r"(?m)^(?:LP|TD)(?![^\s|])", article)
        if tagged:  # with indexing, where two letters name each field
            _, *parts = _FACTIVA_TAG.split(head)
            values = dict(zip(parts[::2], map(" ".join, map(_lines, parts[1::2])), strict=True))
            fields = {name: values.get(tag) for tag, name in _FACTIVA_NAMES.items()}
            body = _cut(_FACTIVA_TAIL, "\n".join(tagged))[0].replace("|", " ")
        else:
            head, rest = _cut(_FACTIVA_LENGTH, article)
            above, below = _lines(head)[-3:], _lines(rest)[1:]
            ends = [n for n, line in enumerate(below[:12]) if n > 1 and _COPYRIGHT.search(line)]
            if not above or not ends:
                raise request.error(f"{number} is not laid out as usual. Export it with indexing.")
            byline = above.pop() if len(above) > 1 and above[-1].startswith("By ") else None
            date, source = [line for line in below if not re.match(r"\d+:\d", line)][:2]
            title = max(above, key=len)
            fields = {"title": title, "byline": byline, "date": date, "source": source}
            body = "\n\n".join(below[ends[0] + 1 :])
        yield {**fields, "accession": number, "body": body}


def _proquest(request: Request, text: str) -> Iterator[Record]:
    for article in _PROQUEST_RULE.split(text):
        head, _, rest = article.partition("\nFull text:")
        body, tail = _cut(_PROQUEST_TAIL, rest)
        titles = [s for s in _lines(head) if not re.fullmatch(r"Document \d+ of \d+", s)]
        fields = _fields("\n".join(titles[1:])) | _fields(tail)
        if "proquest_document_id" in fields:  # and not the cover or the terms of use
            abstract = fields.pop("abstract", "")
            yield {
                "source": fields.pop("publication_title", None),
                "date": fields.pop("publication_date", None),
                **fields,
                "title": "".join(titles[:1]),
                "body": abstract if body.strip() in ("", "Not available.") else body,
            }
        elif rest:
            raise request.error("an article has no ProQuest document ID. It may be cut short.")


READERS = {"nexis": _nexis, "factiva": _factiva, "proquest": _proquest}
