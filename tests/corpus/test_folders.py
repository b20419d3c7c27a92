"""Folders of PDF, Word and HTML files, with metadata from a table or from their names."""

import io
import shutil
import zipfile
from pathlib import Path

import docx
import pandas as pd
import pypdfium2
import pytest
from docx.oxml import parse_xml

import wordurn
from wordurn import InputError, WordurnWarning, load, read_corpus
from wordurn._cli import main

WORDS = (
    "harbour report ships northern fleet carry cod herring port morning government inspects crate "
    "auction begins café prices rose farmers sell wheat barley oats"
)


def word_file(path, *paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(path)
    return document


@pytest.fixture
def folder(tmp_path, files):
    (folder := tmp_path / "papers").mkdir()
    shutil.copy(files / "report.pdf", folder / "1990_left_harbour.pdf")
    word_file(folder / "1991_right_tax.docx", "Judges hear tax appeals.", "Taxes rose.")
    (folder / "1992_left_farm.html").write_text(
        "<html><head><style>p {color: red}</style><script>var hidden</script></head>"
        "<body><h1>Wheat</h1><p>Far<b>mers</b>&nbsp;sell<br>barley</p></body></html>"
    )
    return folder


@pytest.mark.parametrize("name", ["report.pdf", "report.odt"])
def test_documents_that_libreoffice_wrote(files, name):
    assert read_corpus(files / name).to_tokens() == [WORDS.split()]
    assert "Farmers sell wheat." in read_corpus(files / name, split="paragraphs").texts


def test_a_page_number_does_not_part_a_word(tmp_path):
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with rc_context({"pdf.use14corefonts": True}), PdfPages(tmp_path / "a.pdf") as pages:
        for text in ("ships and gov-\n1", "2\nernment"):
            pages.savefig(Figure().text(0.1, 0.5, text, weight="medium").figure)
    assert read_corpus(tmp_path).to_tokens() == [["ships", "government"]]


def test_a_mixed_folder(folder):
    assert read_corpus(folder).to_tokens() == [
        WORDS.split(),
        ["judges", "hear", "tax", "appeals", "taxes", "rose"],
        ["wheat", "farmers", "sell", "barley"],
    ]


def test_word_files_are_read_with_their_changes_accepted_and_their_tables(tmp_path):
    document = word_file(tmp_path / "a.docx", "Ships carry ")
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    for change in ("del><w:r><w:delText>wheat</w:delText>", "ins><w:r><w:t>cod</w:t>"):
        markup = f"<w:{change}</w:r></w:{change[:3]}>".replace(">", f" {space}>", 1)
        document.paragraphs[0]._p.append(parse_xml(markup))
    document.add_table(1, 1).cell(0, 0).text = "north\tport"
    document.save(tmp_path / "a.docx")
    assert read_corpus(tmp_path).to_tokens() == [["ships", "carry", "cod", "north", "port"]]


def test_a_web_page_loses_no_text_and_may_name_its_encoding(read):
    page = "<p>ships<svg/>gov<ins>ern</ins><del>or</del>ment <ruby>cod<rt>kod</ruby> nets</p>"
    assert read(page, "a.html").to_tokens() == [["ships", "government", "cod", "nets"]]
    text = "Правительство приняло закон"
    page = f"<meta charset='windows-1251'><p>{text}</p>"
    with pytest.warns(WordurnWarning, match="as cp1251"):
        assert read(page.encode("cp1251"), "a.html").texts == (text,)


def test_scanned_and_damaged_files_are_named(folder):
    scan = pypdfium2.PdfDocument.new()
    scan.new_page(100, 100)
    scan.save(folder / "scan.pdf")
    (folder / "cut.docx").write_bytes(b"PK")
    with pytest.warns(WordurnWarning) as caught:
        corpus = read_corpus(folder)
    damaged, scanned = (str(warning.message) for warning in caught)
    assert "'cut.docx': skipped, as damaged" in damaged
    assert "'scan.pdf': half or more of the pages have no text" in scanned
    assert (corpus.ids[-1], corpus.lengths[-1]) == ("scan.pdf", 0)
    with pytest.raises(InputError, match=r"not a readable \.docx file"):
        read_corpus(folder / "cut.docx")


def test_what_a_browser_saved_beside_a_page_is_skipped(folder):
    (folder / "1992_left_farm_files").mkdir()
    for name in ("1992_left_farm_files/menu.txt", "own.txt"):
        (folder / name).write_text("function harvest() {}")
    corpus = read_corpus(folder)
    assert corpus.ids[3:].tolist() == ["own.txt"]
    assert "Skipped '1992_left_farm_files'" in repr(corpus)


def test_a_file_that_was_converted_to_text_counts_once(folder):
    (folder / "1991_right_tax.txt").write_text("judges")
    with pytest.warns(WordurnWarning, match=r"tax\.docx': skipped, for the \.txt"):
        assert read_corpus(folder).n_documents == 3


@pytest.mark.parametrize("pattern", ["{year}_{party}_{}", r"(?P<year>\d+)_(?P<party>[a-z]+)"])
def test_metadata_from_names(folder, pattern):
    expected = {"year": [1990, 1991, 1992], "party": ["left", "right", "left"]}
    assert read_corpus(folder, name_pattern=pattern).metadata.to_dict("list") == expected
    (folder / "notes.txt").write_text("cod")
    with pytest.warns(WordurnWarning, match=r"does not fit 'notes\.txt'"):
        assert read_corpus(folder, name_pattern=pattern).metadata.year.iloc[-1] is pd.NA


@pytest.mark.parametrize(
    "keys",
    [
        ["1992_left_farm.html", "1990_left_harbour.pdf", "1991_right_tax.docx", "other.pdf"],
        ["1992_left_farm", " 1990_left_harbour", "./1991_right_tax.docx", None],
    ],
)
def test_metadata_from_a_table(folder, keys):
    table = pd.DataFrame({"pages": [3, 1, 2, 4], "Paper": keys})
    table.to_excel(folder / "list.xlsx", index=False)
    inside = read_corpus(folder, metadata=folder / "list.xlsx")
    (folder / "list.xlsx").unlink()
    indexed = read_corpus(folder, metadata=table.set_index("Paper"), id_column="paper")
    for corpus in (inside, indexed):
        assert corpus.metadata.to_dict("list") == {"pages": [1, 2, 3]}
        assert "3 of 3 documents have a row, and 1 rows have no document" in repr(corpus)


def test_a_table_of_texts_joins_by_the_column_of_ids_and_no_other(read, tmp_path):
    (tmp_path / "more.csv").write_text("rank,id,year\n1,2,1991\n2,7,1996\n3,1,1990\n")
    content = "id,year,text\n1,5,ships carry cod\n2,6,farmers sell wheat\n3,7,judges hear appeals\n"
    with pytest.warns(WordurnWarning, match="has no row for '3'"):
        metadata = read(content, metadata=tmp_path / "more.csv").metadata
    assert metadata["year (added)"].tolist() == [1990, 1991, pd.NA]
    assert metadata.year.tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text\ncod\n", {"metadata": pd.DataFrame({"id": [0]})}, "No column"),
        ("id,text\n1,cod\n", {"metadata": pd.DataFrame({"rank": [1]})}, "--id-column"),
        (
            "id,text\na,cod\n",
            {"metadata": pd.DataFrame({"id": ["a", "a"]})},
            "several rows for 'a'",
        ),
        ("id,text\na,cod\n", {"metadata": pd.DataFrame({"id": ["b"]})}, "ids, such as 'a'"),
        ("id,text\na,cod\n", {"metadata": [1]}, "a path or a DataFrame"),
        ("id,text\na,cod\n", {"metadata": "absent.csv"}, "does not exist"),
        ("id,text\na,cod\n", {"name_pattern": "{x}_{y}"}, "fits no name"),
        ("id,text\na,cod\n", {"name_pattern": "year"}, "must name fields"),
        ("id,text\na,cod\n", {"name_pattern": "(?P<x>"}, "is not valid"),
    ],
)
def test_a_join_that_cannot_be_right_is_refused(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_a_folder_and_a_spreadsheet_become_a_report_in_one_command(folder, tmp_path, capsys):
    names = sorted(path.stem for path in folder.iterdir())
    table = pd.DataFrame({"file": names, "region": ["Coastland", "Capital", "Coastland"]})
    table.to_excel(tmp_path / "list.xlsx", index=False)
    command = f"report {folder} --metadata {tmp_path}/list.xlsx --by region --topics 2 --chains 2"
    command += " --name-pattern {year}_{} --split paragraphs --base-forms stems --drop-duplicates"
    command += " --drop-boilerplate --extra-stop-words cod,northern_fleet --draws 4 --tune 4"
    command += f" --seed 1 --out {tmp_path}/page.html --save {tmp_path}/fit.nc"
    assert main(command.split()) == 0
    assert "Joined" in capsys.readouterr().err
    assert (tmp_path / "page.html").stat().st_size > 10_000
    corpus = load(tmp_path / "fit.nc").corpus
    assert corpus.metadata.loc["1991_right_tax.docx#2"].to_dict() == {
        "year": 1991,
        "region": "Capital",
        "parent": "1991_right_tax.docx",
        "part": 2,
    }
    assert {"taxes", "cod", "fleet"}.isdisjoint(corpus.vocabulary)


def test_hidden_text_is_left_out(tmp_path, read):
    document = docx.Document()
    document.styles.add_style("Secret", 2).font.hidden = True
    paragraph = document.add_paragraph("Ships carry ")
    paragraph.add_run("wheat ").font.hidden = True
    paragraph.add_run("oats ", "Secret")
    paragraph.add_run("cod").font.hidden = False
    document.save(tmp_path / "a.docx")
    page = '<p hidden>oats<p>Ships <i style="DISPLAY : none"><b>raw</b> wheat</i>carry<p>cod'
    for corpus in (read_corpus(tmp_path / "a.docx"), read(page, "a.html")):
        assert corpus.to_tokens() == [["ships", "carry", "cod"]]


def test_the_main_part_of_a_word_file_may_have_another_name(tmp_path):
    word_file(old := io.BytesIO(), "Ships carry cod.")
    with zipfile.ZipFile(old) as source, zipfile.ZipFile(tmp_path / "a.docx", "w") as renamed:
        for name in source.namelist():
            content = source.read(name).replace(b"document.xml", b"document2.xml")
            renamed.writestr(name.replace("document.xml", "document2.xml"), content)
    assert read_corpus(tmp_path / "a.docx").texts == ("Ships carry cod.",)


def test_what_wordurn_wrote_in_a_folder_is_no_document(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"a.txt": "ships carry cod", "b.txt": "farmers sell wheat"}.items():
        (tmp_path / name).write_text(text)
    brief = "--topics 2 --chains 2 --draws 4 --tune 4 --init random"
    assert main(f"report . {brief} --out page.html --save first.nc".split()) == 0
    assert main(["export", "first.nc", "--out", "tables"]) == 0
    template = Path(wordurn.__file__).parent / "_report" / "templates" / "validation.md"
    shutil.copy(template, "checks.md")
    assert main(f"fit . {brief} --out second.nc".split()) == 0
    assert (
        load("second.nc").corpus.ids.tolist() == read_corpus(".").ids.tolist() == ["a.txt", "b.txt"]
    )
