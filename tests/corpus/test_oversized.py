"""Small files that ask a parser for gigabytes or minutes. benchmarks/reading.py times them."""

import io
import zipfile
import zlib

import openpyxl
import pytest

from wordurn import InputError, WordurnWarning, read_corpus
from wordurn._corpus import limits

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
OPEN = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "table")
)


def archive(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


def drawing(megabytes):
    stream = zlib.compress(b"0 0 m 9 9 l S\n" * (megabytes * 10**6 // 14))
    return (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R>>endobj\n"
        b"4 0 obj<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream endobj\n"
        b"trailer<</Root 1 0 R>>" % (len(stream), stream)
    )


def word(megabytes):
    body = "<w:p><w:r><w:t>cod</w:t></w:r></w:p>" * (megabytes * 10**6 // 36)
    return archive(
        {"word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>"}
    )


def open_document(kind, body):
    content = f"<office:document-content {OPEN}><office:body><office:{kind}>{body}</office:{kind}>"
    return archive(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": content + "</office:body></office:document-content>",
        }
    )


def repeated_cells(rows, columns):
    row = (
        f'<table:table-row table:number-rows-repeated="{rows}"><table:table-cell '
        f'table:number-columns-repeated="{columns}" office:value-type="string">'
        "<text:p>cod</text:p></table:table-cell></table:table-row>"
    )
    return open_document("spreadsheet", f'<table:table table:name="a">{row}</table:table>')


def far_cell(name):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[name] = "text", "cod"
    book.save(file := io.BytesIO())
    return file.getvalue()


OVERSIZED = {
    "drawing.pdf": lambda: drawing(20),
    "unpacks.docx": lambda: word(40),
    "crowded.docx": lambda: word(20),
    "unpacks.odt": lambda: open_document("text", "<text:p>cod</text:p>" * 2_000_000),
    "repeats.ods": lambda: repeated_cells(1_000_000, 50),
    "far.xlsx": lambda: far_cell("XFD5000"),
    "nested.html": lambda: b"<div>" * 80_000,
}


@pytest.fixture
def tight(monkeypatch):
    """Lower limits are reached sooner."""
    monkeypatch.setattr(limits, "PARSER_BYTES", 100_000_000)
    monkeypatch.setattr(limits, "PARSER_SECONDS", 0.5)
    monkeypatch.setattr(limits, "PARSER_SECONDS_PER_BYTE", 0)


@pytest.mark.parametrize("name", OVERSIZED)
def test_it_is_refused_by_name(read, tight, name):
    with pytest.raises(InputError, match=f"{name}.* past the limit"):
        read(OVERSIZED[name](), name)


def test_in_a_folder_it_is_named_and_the_next_file_is_read(tmp_path, files, tight):
    (tmp_path / "a.pdf").write_bytes(drawing(20))
    (tmp_path / "b.pdf").write_bytes((files / "report.pdf").read_bytes())
    with pytest.warns(WordurnWarning, match=r"'a\.pdf': skipped.*too large"):
        assert read_corpus(tmp_path).lengths.tolist() == [23]
