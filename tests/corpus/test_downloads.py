"""News, captions, mail, chats and nested JSON, as researchers download them."""

import gzip
import re
import shutil
from email.message import EmailMessage

import pandas as pd
import pytest
from corpus.test_exports import WOS

from wordurn import InputError, WordurnWarning, read_corpus
from wordurn._cli.options import Reading

ARTICLES = [
    ("Harbour dues rise", "Coast Herald", "3 March 2021",
     "Skippers protested when the harbour raised its dues.", "Trawlers stayed at anchor."),
    ("Wheat harvest fails", "Valley Post", "9 August 2021",
     "Farmers lost their wheat to the drought.", "Millers expect dearer flour."),
    ("School roof leaks", "Coast Herald", "12 January 2022",
     "Pupils moved to the library after the storm.", "Teachers want repairs."),
]  # fmt: skip
NUMBER = "Document CSTHLD0020210303eh3300001"
FACTIVA = f"News\n{{0}}\nBy Pat Sample\n1,012 words\n{{2}}\n06:30\n{{1}}\nCSTHLD\nEnglish\n\
(c) 2021 All rights reserved\n\n{{3}}\n\n{{4}}\n\n{NUMBER}\n\n"
INDEXED = [
    *{
        "SE": "News",
        "HD": "{0}",
        "WC": "12 words",
        "PD": "{2}",
        "SN": "{1}",
        "LA": "English",
    }.items(),
    *{"LP": "{3}", "TD": "{4}", "NS": "gcat : General News", "AN": NUMBER}.items(),
]
COVER = "Date and Time: Monday, May 2, 2022\nJob Number: 1\nDocuments (3)\n1. Harbour dues rise\n\
Search Terms: dues\nNarrowed by:\nNews\nTimeline: Jan 01, 2021 to Dec 31, 2022\n\n"
NEXIS = (
    "{0}\n{1}\n{2} Wednesday\nFinal Edition\n\nCopyright 2021 {1}\nLength:\xa012 words\nBody\n\n\
{3}\n{4}\nGraphic\nA crane\nClassification\nLanguage: ENGLISH\nEnd of Document\n\n"
)


def each(form):
    return "".join(form.format(*article) for article in ARTICLES)


NEWS = {
    "factiva.txt": each(FACTIVA) + "Search Summary\nText dues",
    "factiva.rtf": "{\\rtf1\\ansi " + each(FACTIVA).replace("\n", "\\par\n") + "}",
    "indexed.html": each(
        "<table>" + "".join(f"<tr><td><b>{t}</b>&nbsp;<td><p>{v}" for t, v in INDEXED) + "</table>"
    ),
    "indexed.rtf": "{\\rtf1\\ansi "
    + each("".join(f"\\trowd {t}\\cell {v}\\cell\\row\n" for t, v in INDEXED))
    + "}",
    "nexis.txt": COVER + each(NEXIS),
}


@pytest.fixture
def downloads(files):
    return files / "downloads"


def words(corpus):
    return " | ".join(map(" ".join, corpus.to_tokens()))


@pytest.mark.parametrize("name", ["nexis_uni.docx", "proquest.txt", *NEWS])
def test_news(downloads, read, name):
    corpus = read(NEWS[name], name) if name in NEWS else read_corpus(downloads / name)
    assert corpus.lengths.tolist() == [11, 11, 10]
    assert corpus.metadata.source.tolist() == [article[1] for article in ARTICLES]
    assert corpus.metadata.date.tolist() == [pd.Timestamp(article[2]) for article in ARTICLES]


def test_a_line_of_an_article_is_not_taken_for_its_tail(read):
    content = each(NEXIS.replace("{4}", "Classification\n{4}"))
    assert read(content, "a.txt").lengths.tolist() == [12, 12, 11]


def test_news_that_is_cut_short_is_refused(downloads, read):
    proquest = (downloads / "proquest.txt").read_text()
    for content in (each(FACTIVA), each(NEXIS), proquest):
        with pytest.raises(InputError, match="cut short"):
            read(content[:-110], "a.txt")


def test_a_folder_of_news_has_the_metadata_of_its_files(downloads, tmp_path):
    for name, source in {"uk_1.docx": "nexis_uni.docx", "us_1.txt": "proquest.txt"}.items():
        shutil.copy(downloads / source, tmp_path / name)
    waves = pd.DataFrame({"name": ["us_1", "uk_1"], "wave": [2, 1]})
    corpus = read_corpus(tmp_path, name_pattern="{land}_{}", metadata=waves, text_column="body")
    row = corpus.metadata.loc["us_1.txt#2"]
    assert (row.land, row.wave, row.title, row.file) == ("us", 2, ARTICLES[1][0], "us_1.txt")
    assert corpus.lengths.tolist() == [8, 8, 7] * 2


def test_exports_beside_a_stray_file(tmp_path):
    records = WOS[WOS.index("PT J") : WOS.index("\nPT J\nTI")]
    for name in ("savedrecs.txt", "savedrecs (1).txt"):
        (tmp_path / name).write_text("FN Clarivate\nVR 1.0\n" + records * 5 + "EF\n")
    (tmp_path / "search.txt").write_text("TS=(cod AND ports)")
    with pytest.warns(WordurnWarning, match=r"'search\.txt': skipped"):
        assert read_corpus(tmp_path).n_documents == 10
    for number in range(11):
        (tmp_path / f"{number}.txt").write_text("cod")
    with pytest.warns(WordurnWarning, match=r"'savedrecs\.txt': skipped"):
        assert read_corpus(tmp_path).n_documents == 12


def test_captions(downloads, read):
    corpus = read_corpus(downloads / "captions")
    assert corpus.lengths.tolist() == [6, 6]
    assert corpus.metadata.language.to_dict() == {"boats.en.vtt": "en", "farms.en.vtt": "en"}
    speech = "rents doubled downtown tenants formed unions landlords sold flats"
    assert words(read_corpus(downloads / "meeting.vtt")) == speech
    subrip = "1\n00:00:00,000 --> 00:00:01,500\n{\\an8}<i>Rents doubled</i>\ndowntown. [Music]\n \n"
    subrip += "2\n00:00:02,000 --> 00:00:03,000\nTenants formed unions. Landlords sold flats\n"
    assert words(read(subrip, "a.srt")) == words(read(subrip, "a.txt")) == speech
    turns = read_corpus(downloads / "meeting.vtt", document_pattern="^(?P<speaker>.+): ")
    assert turns.metadata.speaker.tolist() == ["Pat Sample", "Lee Example", "Pat Sample"]


def test_mail(downloads, read):
    messages = [path.read_bytes() for path in sorted((downloads / "mail").iterdir())]
    mbox = b"".join(b"From pat Mon Feb 10 09:00:00 2020\n%b\n\n" % each for each in messages)
    boxes = read(mbox, "a.mbox"), read(gzip.compress(mbox), "2020-February.txt.gz")
    for corpus in (read_corpus(downloads / "mail"), *boxes):
        assert (corpus.lengths.tolist(), corpus.vocabulary[1]) == ([9, 5], "café")
        assert corpus.metadata.sender.tolist() == ["Pat Sample"] * 2
        assert corpus.metadata.date.dt.day.tolist() == [10, 11]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (
            "plain",
            "Ships sail.\n\nOn Monday, Lee wrote:\n> Wheat grows\n\n-- \nPat, Harbour Office",
        ),
        ("plain", "Ships sail.\n-----Original Message-----\nFrom: Lee\n\nWheat grows"),
        ("html", "<p>Ships sail.<blockquote>Wheat grows</blockquote>"),
        ("html", '<p>Ships sail.<div class="gmail_attr">On Monday, Lee wrote:</div>'),
        ("html", '<p>Ships sail.<div class="moz-cite-prefix">Lee wrote:</div>'),
    ],
)
def test_a_reply_is_what_its_sender_wrote(read, kind, body):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <z@example.org>", "Re: [list] Fähren"
    message.set_content(body, subtype=kind)
    message.add_attachment("Barley fails", filename="notes.txt")
    corpus = read(message.as_bytes(), "a.eml")
    assert (words(corpus), corpus.metadata.sender.iloc[0]) == ("fähren ships sail", "Zoë")


def advised(path):
    """The corpus by the pattern that the refusal gives."""
    with pytest.raises(InputError, match="--document-pattern") as refusal:
        read_corpus(path)
    return Reading(document_pattern=re.search("to '(.*)'$", str(refusal.value))[1]).read(path)


def test_a_chat_is_refused_with_the_pattern_that_reads_it(downloads, tmp_path):
    shutil.copy(downloads / "whatsapp.txt", tmp_path)
    for corpus in map(advised, (downloads / "whatsapp.txt", tmp_path)):
        assert (
            words(corpus) == "ferry cancelled |  | storm flooded pier broke ramp | tickets refunded"
        )
        assert corpus.metadata.speaker.iloc[2] == "Lee Example"
        assert corpus.metadata.date.iloc[3] == pd.Timestamp("2023-02-14 18:30")
    assert read_corpus(downloads / "whatsapp.txt", format="lines").n_documents == 5


def test_a_chat_with_each_sender_on_a_line_of_their_own(tmp_path):
    sent = "[2/14/2023 6:30 PM] pat\nFerry cancelled\n\n[2/14/2023 6:31 PM] lee\nStorm\n\n"
    (tmp_path / "chat.txt").write_text(sent * 2)
    corpus = advised(tmp_path / "chat.txt")
    assert words(corpus) == "ferry cancelled | storm | ferry cancelled | storm"
    assert corpus.metadata.speaker.tolist() == ["pat", "lee"] * 2


def test_the_labels_of_a_transcript_are_no_terms(downloads):
    corpus = read_corpus(downloads / "interviews")
    assert corpus.n_documents == 2
    assert {"interviewer", "respondent"}.isdisjoint(corpus.vocabulary)
    assert advised(downloads / "interviews" / "p1.txt").n_documents == 4
    turns = read_corpus(downloads / "interviews", document_pattern=r"^(?P<speaker>\w+): ")
    assert turns.metadata.loc["p2.txt#4"].to_dict() == {"speaker": "Respondent", "file": "p2.txt"}
    assert "respondent" in read_corpus(downloads / "interviews", format="text").vocabulary


def test_what_a_pattern_leaves_out_is_named(read):
    with pytest.warns(WordurnWarning, match="before its first match"):
        assert (
            words(read("Oats\n## Ships\n## Cod", "a.log", document_pattern="^##")) == "ships | cod"
        )
    for pattern, message in {"(": "not valid", "x*": "must match some text"}.items():
        with pytest.raises(InputError, match=message):
            read("Oats", "a.txt", document_pattern=pattern)


@pytest.mark.parametrize(
    ("name", "options", "lengths"),
    [
        ("tweets.js", {}, [4, 4]),
        ("tweets_stream.jsonl", {}, [20, 6]),
        ("telegram.json", {}, [3, 4]),
        ("telegram.json", {"record_path": "messages[?id > `1`]"}, [4]),
        ("crossref.json", {"record_path": "message.items", "text_column": "title"}, [4, 3]),
        ("crossref.json", {"text_column": ["title", "abstract"]}, [12, 8]),
        ("openalex.json", {"text_column": ["title", "abstract"]}, [12, 8]),
        ("messenger.json", {"record_path": "messages", "stop_words": "de"}, [3, 5]),
    ],
)
def test_nested_json(downloads, name, options, lengths):
    assert read_corpus(downloads / name, **options).lengths.tolist() == lengths


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("messenger.json", {}, "--record-path.*: participants, messages"),
        ("messenger.json", {"record_path": "a["}, "no JMESPath"),
        ("messenger.json", {"record_path": "absent"}, "no documents"),
        ("openalex.json", {}, "'abstract'.*--text-column"),
        ("answers.RData", {}, "R's own format"),
    ],
)
def test_a_refusal_names_the_way_out(downloads, name, options, message):
    with pytest.raises(InputError, match=message):
        read_corpus(downloads / name, **options)


def test_text_that_was_encoded_twice(downloads):
    corpus = read_corpus(downloads / "mojibake.json")
    assert {"fähren", "gebühren"} <= set(corpus.vocabulary)
    assert corpus.texts[0] == "Die Gebühren für Fähren steigen."


def test_an_unknown_suffix_is_read_only_on_request(read, tmp_path):
    with pytest.raises(InputError, match=r"\.cor is no known format.*--format"):
        read("ships\ncod", "a.cor")
    assert read("ships\ncod", "a.cor", format="lines").n_documents == 2
    (tmp_path / "b.wav").write_bytes(b"RIFF\0\0\0\0WAVEfmt \0\0\1\0")
    (tmp_path / "Mr. Hale").write_text("wheat")
    with pytest.warns(WordurnWarning, match=r"'a\.cor', 'b\.wav': skipped"):
        assert words(read_corpus(tmp_path)) == "wheat"
    with pytest.warns(WordurnWarning, match=r"'b\.wav': skipped"):
        assert words(read_corpus(tmp_path, format="text")) == "ships cod | wheat"


def test_korean_and_russian(read):
    korean, russian = "정부는 새로운 학교를 지었다", "Правительство приняло новый закон о рыбе"
    with pytest.warns(WordurnWarning, match="cp949"):
        assert read(korean.encode("cp949"), "a.txt").texts == (korean,)
    with pytest.raises(InputError, match="mixes encodings"):
        read(russian.encode() + b"\xff\n" + russian.encode(), "a.txt")


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        (r"{\texttt{cod} \mbox{nets} \href{http://a.org}{ships}}", "cod nets ships"),
        (r"{From \$5 or $5 million to $10 \emph{each}}", "From $5 or $5 million to $10 each"),
        (r'sea # " and " # {C#}', "North Sea and C#"),
        (r"{Stra\ss e Fran\c{c}ois \v Sk{\o}da \"{\i} a~b \alpha rays}",
         "Straße François Škøda ï a\xa0b α rays"),
    ],
)  # fmt: skip
def test_bibtex_loses_no_word(read, title, expected):
    content = "@string{sea = {North Sea}}\n%@article{old,\n% title={x}}\n"
    content += f"@misc{{a, title={title}}}"
    assert read(content, "a.bib").texts == (expected,)


def test_a_record_without_its_type_is_named(read):
    with pytest.raises(InputError, match="record 2 has no TY"):
        read("TY  - JOUR\nTI  - Cod\nER  - \nTI  - Wheat\nER  - \n", "a.ris")


def test_wide_counts_beside_numbers_that_are_no_terms(read):
    content = "age,cod,ship,tax,likes\n34,2,0,1,900\n51,0,3,1,265\n"
    for header in ("age", "alter"):
        with pytest.raises(InputError, match=f"'{header}', 'likes' may be no.*--metadata-columns"):
            read(content.replace("age", header))
    corpus = read(content, metadata_columns=["age", "likes"])
    assert (corpus.n_tokens, corpus.metadata.age.tolist()) == (7, [34, 51])
    assert read(content, metadata_columns=[]).n_tokens == 1257


def test_metadata_joins_on_any_shared_column(read):
    content = "id,Author,year,text\n1,b,1990,ships carry cod\n2,a,1990,cod is dear\n3,b,1991,oats\n"
    authors = pd.DataFrame({"id": [1, 2], "author": ["a", "b"], "party": ["left", "right"]})
    assert read(content, metadata=authors).metadata.party.tolist() == ["right", "left", "right"]
    terms = pd.DataFrame({"author": list("abb"), "year": [1990, 1990, 1991], "seat": [7, 8, 9]})
    assert read(content, metadata=terms).metadata.seat.tolist() == [8, 7, 9]


def test_a_date_in_a_file_s_name(tmp_path):
    for name in ("1Aug2006Hale.txt", "12Sep2006Moss.txt"):
        (tmp_path / name).write_text("cod")
    parties = pd.DataFrame({"who": ["Moss", "Hale"], "party": ["right", "left"]})
    first = read_corpus(tmp_path, name_pattern="{date}{who}", metadata=parties).metadata.iloc[0]
    assert first.to_dict() == {"date": pd.Timestamp("2006-08-01"), "who": "Hale", "party": "left"}
    with pytest.raises(InputError, match=r"where \{when\} ends"):
        read_corpus(tmp_path, name_pattern="{when}{who}")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("mail/1.eml", "\n", "\r"),
        ("mail/1.eml", "\n", "  \n"),
        ("proquest.txt", " ", "\xa0"),
        ("captions/boats.en.vtt", " ", "\xa0"),
    ],
)
def test_other_spaces_and_line_ends(downloads, read, name, old, new):
    path = downloads / name
    assert words(read(path.read_text().replace(old, new), path.name)) == words(read_corpus(path))
