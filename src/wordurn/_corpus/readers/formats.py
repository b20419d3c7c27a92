"""Which format a file is in, from its name and its first lines."""

import re
from collections import Counter
from pathlib import Path

from wordurn._corpus.readers import news
from wordurn._corpus.readers.columns import is_text_name
from wordurn._corpus.readers.delimited import R_HEADER
from wordurn._corpus.readers.files import open_bytes, plain_name

BY_SUFFIX = {
    ".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".xlsx": "excel", ".xlsm": "excel",
    ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet",
    ".pq": "parquet", ".mallet": "mallet", ".mm": "mm", ".mtx": "mm", ".uci": "uci",
    ".ldac": "ldac", ".lda-c": "ldac", ".blei": "ldac", ".svmlight": "svmlight",
    ".svm": "svmlight", ".libsvm": "svmlight", ".xls": "excel", ".xlsb": "excel",
    ".ods": "excel", ".dta": "stata", ".sav": "spss", ".zsav": "spss", ".ris": "ris",
    ".bib": "bibtex", ".nbib": "pubmed", ".ciw": "wos", ".js": "json", ".vtt": "captions",
    ".srt": "captions", ".eml": "mail", ".mbox": "mail", ".mbx": "mail",
}  # fmt: skip
HTML = (".html", ".htm", ".xhtml")
DOCUMENTS = (".pdf", ".docx", ".odt", ".rtf", *HTML)
TEXT = ("", ".txt", ".text", ".md", ".markdown", ".rst", ".dat")  # Their first lines say more.
BY_SIGNATURE = {
    b"PAR1": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel",
    b"<stata_dta>": "stata", b"$FL2": "spss", b"$FL3": "spss",
}  # fmt: skip
COUNT_FORMATS = ("ldac", "uci", "mm", "svmlight")

ADVICE = {
    ".zip .tar .tgz .7z .rar .zst": "an archive. Unpack it, and give the folder",
    ".doc .pptx .epub .pages": "a document of a kind that is not read. Save it as .docx or text",
    ".numbers": "a workbook of a kind that is not read. Save it as .xlsx or .csv",
    ".rdata .rda .rds": "R's own format. Save the table with write.csv",
    ".wav .mp3 .m4a .mp4 .mov": "a recording. Give its transcript or captions",
    ".msg .pst .olm": "Outlook's own format. Export the mail as .eml or mbox",
    ".enw": "EndNote's own format. Export it as RIS",
    ".nc": "a saved fit, not documents",
}

_PAIRS = re.compile(r"\s*[-+\d.,e]+(\s+(qid|-?\d+):\S+)*+\s*(#.*)?", re.S)
_NAMED_PAIRS = re.compile(r"\S+(\s+\S+:[0-9][0-9.]*)++\s*")
_TRIPLE = re.compile(r"\s*\d+\s+\d+\s+[-+\d.e]+\s*")
_JSON = re.compile(r'\s*(\{\s*"|\[\s*(\{\s*"|\[?\s*"[^"]*"\s*[,\]]))')
_SIGNATURES = {
    "ris": r"(?m)^TY  ?- \S+ *\n+[A-Z][A-Z0-9]  ?- ",
    "pubmed": r"\A\s*PMID- [0-9]+ *\n",
    "wos": r"\A\s*(FN .*\nVR |PT [A-Z]\n[A-Z]{2} |PT\tAU\t.*\tTI\t)",
    "bibtex": r"(?m)^@[A-Za-z]+ *\{[^,\n]*,\s*[\w-]+\s*=",
    "captions": r"\A\s*(WEBVTT|[0-9]+\n[0-9:,]+ --> )",
    # A block of headers, with a sender's address and a subject.
    "mail": r"\A(From .*\n)?(?=(.+\n)*?From: .*(@| at ))(?=(.+\n)*?Subject:)"
    r"(?>[\w-]+:.*\n([ \t].*\n)*)+\n",
}


def suffix(path: Path) -> str:
    """What follows the stop in "Mr. Hale" or "speech.2024" is none."""
    found = plain_name(path).suffix.lower()
    return found if re.fullmatch(r"\.[0-9]?[a-z][a-z0-9-]{0,9}", found) else ""


def by_bytes(path: Path) -> str | None:
    with open_bytes(path) as file:
        start = file.read(16)
    return next((name for sign, name in BY_SIGNATURE.items() if start.startswith(sign)), None)


def signed(text: str) -> str | None:
    """The kind of export whose signature a text bears."""
    start = "\n".join(text[: 1 << 16].split("\n")[:100])
    found = (name for name, sign in _SIGNATURES.items() if re.search(sign, start))
    return next(found, None) or news.service(text)


def sniff(head: list[str]) -> str:
    """The format of a text file whose name does not tell."""
    lines = [line for line in head if line.strip()][:200]
    data = [line for line in lines if not line.startswith("#")]
    if (name := signed("".join(head).replace("\xa0", " "))) or not data:
        return name or "lines"
    if lines[0].lstrip().lower().startswith("%%matrixmarket"):
        return "mm"
    if _JSON.match("".join(lines[:3])):
        return "json"
    has_sizes = len(data) > 2 and all(line.strip().isdecimal() for line in data[:3])
    if has_sizes or sum(bool(_TRIPLE.fullmatch(line)) for line in data) > len(data) / 2:
        return "uci"
    pairs = [line for line in data if ":" in line and _PAIRS.fullmatch(line)]
    if pairs and len(pairs) >= sum(len(line.split()) > 1 for line in data) / 2:
        counted = sum(line.split(None, 1)[0] == str(line.count(":")) for line in pairs)
        return "ldac" if counted >= len(pairs) / 2 else "svmlight"
    if all(map(_NAMED_PAIRS.fullmatch, data)) and data[0].count(":") > 1:
        return "svmlight"
    tabs, share = Counter(line.strip().count("\t") for line in lines).most_common(1)[0]
    has_header = R_HEADER.fullmatch(lines[0]) or any(map(_is_header, lines[:5]))
    return "csv" if has_header or (tabs and share > max(1, 0.8 * len(lines))) else "lines"


def _is_header(line: str) -> bool:
    names = [name.strip(' "\n') for name in re.split("[,;\t|]", line)]
    plain = all(re.fullmatch(r"[\w.]*", name) for name in names)
    return len(names) > 1 and plain and any(map(is_text_name, names)) and ", " not in line
