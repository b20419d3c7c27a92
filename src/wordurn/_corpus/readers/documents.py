"""The documents in one file of prose: a text, a page, an export, captions or mail."""

from collections.abc import Iterable

from wordurn._corpus.extraction.office import office_text
from wordurn._corpus.extraction.pages import html_text, pdf_pages, rtf_text
from wordurn._corpus.readers import bibliography, formats, news, patterns
from wordurn._corpus.readers.captions import read_captions
from wordurn._corpus.readers.mail import read_mail
from wordurn._corpus.readers.request import Record, Request

EXPORTS = (*bibliography.FORMATS, *news.READERS)
FORMATS = ("text", "captions", "mail", *EXPORTS)


def file_text(request: Request) -> str:
    suffix, path = formats.suffix(request.path), request.path.absolute()
    kind = f"a readable {suffix} file"
    if (request.format or formats.BY_SUFFIX.get(suffix)) == "mail":
        return ""  # Each message names its own encoding.
    if suffix == ".pdf":
        pages = request.extract(kind, pdf_pages, path)
        if 2 * sum(not page.strip() for page in pages) >= len(pages):
            request.doubt("half or more of the pages have no text. A scan needs OCR first.")
        return "".join(pages).strip()
    if suffix in (".docx", ".odt"):
        return request.extract(kind, office_text, path).strip()
    if suffix in formats.DOCUMENTS:
        return request.extract(kind, rtf_text if suffix == ".rtf" else html_text, request.text())
    return request.text()


def file_records(request: Request, text: str) -> tuple[str, Iterable[Record]]:
    """The file's format, and its documents."""
    suffix, text = formats.suffix(request.path), text.replace("\xa0", " ")
    format = request.format or formats.BY_SUFFIX.get(suffix)
    if format is None and request.document_pattern is None:
        format = news.service(text) if suffix in formats.DOCUMENTS else formats.signed(text)
    if format == "mail":
        return format, read_mail(request)
    if format in bibliography.FORMATS:
        return format, bibliography.read_references(request, text, format)
    if format in news.READERS:
        return format, news.read_news(request, text, format)
    about: Record = {}
    if format == "captions":
        text, about = read_captions(request, text)
    if request.document_pattern is not None:
        return "pattern", ({**about, **record} for record in patterns.split(request, text))
    if request.format != "text":
        patterns.refuse_records(request, text, "text")
        text = patterns.without_speakers(request, text)
    return format or "text", [{**about, "body": text}]
