"""Which format a file is in, from its name and its first lines."""

import re
from collections import Counter
from pathlib import Path

from wordurn._corpus.readers.columns import is_text_name
from wordurn._corpus.readers.delimited import R_HEADER
from wordurn._corpus.readers.files import plain_name

BY_SUFFIX = {
    ".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".xlsx": "excel", ".xlsm": "excel",
    ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet",
    ".pq": "parquet", ".mallet": "mallet", ".mm": "mm", ".mtx": "mm", ".uci": "uci",
    ".ldac": "ldac", ".lda-c": "ldac", ".blei": "ldac", ".svmlight": "svmlight",
    ".svm": "svmlight", ".libsvm": "svmlight", ".xls": "excel", ".xlsb": "excel",
    ".ods": "excel", ".dta": "stata", ".sav": "spss", ".zsav": "spss", ".ris": "ris",
    ".bib": "bibtex", ".nbib": "pubmed", ".ciw": "wos",
}  # fmt: skip
BY_SIGNATURE = {
    b"PAR1": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel",
    b"<stata_dta>": "stata", b"$FL2": "spss", b"$FL3": "spss",
}  # fmt: skip
HTML = (".html", ".htm", ".xhtml")
OFFICE = (".docx", ".odt")
DOCUMENTS = (".pdf", *OFFICE, *HTML)
COUNT_FORMATS = ("ldac", "uci", "mm", "svmlight")

_UNPACK = "is an archive. Unpack it, and give the folder"
_CONVERT = "is not plain text. Convert it to text first"
UNREADABLE = {
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".rar", ".zst"], _UNPACK),
    **dict.fromkeys([".doc", ".rtf", ".pptx", ".epub"], _CONVERT),
    **dict.fromkeys([".xml", ".svg", ".webp", ".tif", ".tiff"], _CONVERT),
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".gif", ".mp3", ".mp4", ".pyc"], _CONVERT),
    **dict.fromkeys([".pkl", ".pickle", ".npy", ".npz", ".rds", ".db", ".sqlite"], _CONVERT),
    ".numbers": "is a kind of workbook that wordurn cannot read. Save it as .xlsx or .csv",
    ".enw": "is in EndNote's own format. Export it as RIS",
    ".nc": "looks like a saved fit, not documents",
}

_PAIRS = re.compile(r"\s*[-+\d.,e]+(\s+(qid|-?\d+):\S+)*+\s*(#.*)?", re.S)
_NAMED_PAIRS = re.compile(r"\S+(\s+\S+:[0-9][0-9.]*)++\s*")
_TRIPLE = re.compile(r"\s*\d+\s+\d+\s+[-+\d.e]+\s*")
_JSON = re.compile(r'\s*(\{\s*"|\[\s*(\{\s*"|\[?\s*"[^"]*"\s*[,\]]))')
_BIBLIOGRAPHIES = {
    "ris": re.compile(r"^TY  ?- \S+ *\n+[A-Z][A-Z0-9]  ?- ", re.M),
    "pubmed": re.compile(r"\A\s*PMID- [0-9]+ *\n"),
    "wos": re.compile(r"\A\s*(FN .*\nVR |PT [A-Z]\n[A-Z]{2} |PT\tAU\t.*\tTI\t)"),
    "bibtex": re.compile(r"^@[A-Za-z]+ *\{[^,\n]*,\s*[\w-]+\s*=", re.M),
}


def suffix(path: Path) -> str:
    return plain_name(path).suffix.lower()


def bibliography(head: list[str]) -> str | None:
    """The kind of bibliography whose signature the first lines bear."""
    start = "".join(head[:30])
    return next((name for name, sign in _BIBLIOGRAPHIES.items() if sign.search(start)), None)


def sniff(head: list[str]) -> str:
    """The format of a file whose name does not tell."""
    lines = [line for line in head if line.strip()][:200]
    if not lines:
        return "lines"
    if name := bibliography(head):
        return name
    if lines[0].lstrip().lower().startswith("%%matrixmarket"):
        return "mm"
    if _JSON.match("".join(lines[:3])):
        return "json"
    data = [line for line in lines if not line.startswith("#")]
    triples = sum(bool(_TRIPLE.fullmatch(line)) for line in data)
    if (len(data) > 2 and all(line.strip().isdecimal() for line in data[:3])) or (
        triples > len(data) / 2
    ):
        return "uci"
    pairs = [line for line in data if ":" in line and _PAIRS.fullmatch(line)]
    if pairs and len(pairs) >= sum(len(line.split()) > 1 for line in data) / 2:
        counted = sum(line.split(None, 1)[0] == str(line.count(":")) for line in pairs)
        return "ldac" if counted >= len(pairs) / 2 else "svmlight"
    if data and all(map(_NAMED_PAIRS.fullmatch, data)) and data[0].count(":") > 1:
        return "svmlight"
    if R_HEADER.fullmatch(lines[0]):
        return "csv"
    tabs, share = Counter(line.strip().count("\t") for line in lines).most_common(1)[0]
    if (tabs and share > max(1, 0.8 * len(lines))) or any(map(_is_header, lines[:5])):
        return "csv"
    return "lines"


def resembles_mallet(head: list[str]) -> bool:
    """Whether lines start with a unique id and one of a few labels. Prose can too."""
    starts = [words[:2] for line in head[:200] if len(words := line.split(None, 2)) > 1]
    ids, labels = {first for first, _ in starts}, {second for _, second in starts}
    numbered = all(any(map(str.isdigit, first)) for first in ids)
    return numbered and len(ids) == len(starts) > 2 and len(labels) <= len(starts) / 3


def _is_header(line: str) -> bool:
    names = [name.strip(' "\n') for name in re.split("[,;\t|]", line)]
    plain = all(re.fullmatch(r"[\w.]*", name) for name in names)
    return len(names) > 1 and plain and any(map(is_text_name, names)) and ", " not in line
