"""Mutate small files of every format, and report what is neither a sound corpus nor an InputError.

python benchmarks/fuzz_readers.py --seconds 60 --seed 1
"""

import argparse
import gzip
import io
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import docx
import pandas as pd

import wordurn as wu
from wordurn._corpus import saving

SLOW_SECONDS = 2
FILES = Path(__file__).parents[1] / "tests" / "corpus" / "files"
PREPARATION = [
    {"split": "paragraphs"},
    {"split": 2, "drop_duplicates": True},
    {"base_forms": "stems"},
    {"drop_boilerplate": True, "phrases": "auto"},
    {"extra_stop_words": ["to port"], "lowercase": False},
]
NEEDED = {
    "whatsapp.txt": {"document_pattern": r"^(?P<date>\S+ \S+) - (?P<speaker>[^:]+): "},
    "p1.txt": {"document_pattern": r"^(?P<speaker>\w+): "},
    "messenger.json": {"record_path": "messages"},
    "openalex.json": {"text_column": ["title", "abstract"]},
    "dtm_r_write_csv.csv": {"metadata_columns": ["cod"]},
}
ENTRIES = b"1 1 2\n1 3 1\n3 2 3\n3 4 1\n"
FRAGMENTS = [
    *(bytes([byte]) for byte in b'\0\t\n\r ,;|:"#%-.0159e[]{}_\\\x1c\x85\xff'),
    *"\ufeff \u2028 ² ٣ 中 İ \u0301".encode().split(),
    *b"nan inf 1e999 -1 0.5 4294967296 null true text id sep= qid:1 [] {} \\ud800".split(),
    b"9" * 25,
    b"9" * 5000,
    b"2024-13-45",
    b"01/02/0001",
    b"symmetric",
    *b'\\" <p> </a> &amp; &#0; &#x110000; <!-- http:// \x1b[ -\n'.split(b" "),
    *b"--> =?utf-8?b? \\href{ \\frac $ Body 2019Q5 99:00:00 P9D".split(b" "),
    *b"ER TY PMID- @a{ #NAME? Total NA".split(),
    *"ก ำ の ｶﾞ 한 ı ّ ㈠ 體 \u00ad".encode().split(),
]


def samples() -> dict[str, bytes]:
    frame = pd.DataFrame(
        {
            "id": [1, 2, 3],
            "date": ["2024-01-31", "2024-02-01T10:00", "13/01/2024"],
            "score": [1.5, None, 3],
            "text": ['Ships, "nets" and cod', "Café owners\nbrew coffee", "Judges hear appeals"],
        }
    )
    frame.to_excel(workbook := io.BytesIO(), index=False)
    document = docx.Document()
    document.add_paragraph("Ships carry cod.")
    document.save(word := io.BytesIO())
    mail = (FILES / "downloads" / "mail" / "1.eml").read_bytes()
    sys.path.append(str(FILES.parents[1]))
    from corpus.test_downloads import NEWS

    banner = b"%%MatrixMarket matrix "
    counts = {
        "ldac": b"2 2:1 0:2.0\n0\n2 1:3 3:1\n",
        "uci": b"3\n4\n4\n" + ENTRIES,
        "mm": banner + b"coordinate real general\n% note\n3 4 4\n" + ENTRIES,
        "mtx": banner + b"array integer symmetric\n2 2\n1\n2\n3\n",
        "svm": b"# note\n1 1:2 3:1\n-1\n1 qid:3 2:3 4:1\n",
    }
    return {
        **{f"a.{suffix}": content for suffix, content in counts.items()},
        **{f"{suffix}.dat": content for suffix, content in counts.items()},
        "folded.mm": banner + b"coordinate pattern symmetric\n4 4 2\n2 1\n3 3\n",
        "a.csv": frame.to_csv(index=False).encode(),
        "a.csv.gz": gzip.compress(frame.to_csv().encode()),
        "one.csv": frame[["text"]].to_csv(index=False).encode(),
        "counts.csv": b"name,cat,dog\nx,2,0\ny,0,1\n",
        "a.tsv": b"a\tpets\tCats purr all day\nb\tfarm\tHens lay eggs daily\n",
        "a.mallet": b"a pets Cats purr\nb farm Hens lay\n",
        "a.txt": "Cats purr\n\n人工智能 café\n".encode(),
        "wide.txt": "Cats purr\ncafé\n".encode("utf-16"),
        "a.jsonl": frame.to_json(orient="records", lines=True).encode(),
        "tokens.jsonl": b'{"tokens": ["a", "b"], "meta": {"n": 1}}\n{"tokens": [], "id": 2}\n',
        **{f"{o}.json": frame.to_json(orient=o).encode() for o in ("split", "columns", "index")},
        "a.parquet": frame.to_parquet(),
        "a.xlsx": workbook.getvalue(),
        "a.html": b"<html><script>a</script><p>Caf&eacute; <b>owners</b><br>brew</p></html>",
        "a.ciw": b"FN a\nVR 1.0\nPT J\nAU Hale\n   Moss\nTI Cod\n   ports\nPY 2020\nER\n\nEF\n",
        "wos.txt": b"PT\tAU\tBA\tTI\tAB\nJ\tHale\t\tCod ports\tShips carry cod\n",
        "a.docx": word.getvalue(),
        "a.srt": b"1\n00:00:00,000 --> 00:00:01,500\n{\\an8}<i>Rents doubled</i>\n\n",
        "a.mbox": b"From a Mon Feb 10 09:00:00 2020\n%b\n\n" % mail * 2,
        **{name: content.encode() for name, content in NEWS.items()},
        **{path.name: path.read_bytes() for path in FILES.glob("*.*")},
        **{path.name: path.read_bytes() for path in FILES.glob("downloads/**/*.*")},
    }


def mutate(data: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 1, 2, 8, len(data) // 2])
        other = rng.randrange(len(data) + 1)
        middle = rng.choice([b"", rng.choice(FRAGMENTS), rng.choice(FRAGMENTS), data[other:][:20]])
        data = data[:start] + middle + data[end:]
    return data


def mutate_member(data: bytes, rng: random.Random) -> bytes:
    """Changing a zip file's own bytes would only ever fail its checksum."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        chosen = rng.choice(
            [n for n in old.namelist() if re.search("sheet|book|document|content", n)]
        )
        for name in old.namelist():
            new.writestr(name, mutate(old.read(name), rng) if name == chosen else old.read(name))
    return out.getvalue()


def outcome(path: Path, options: dict[str, object]) -> str:
    try:
        corpus = wu.read_corpus(path, **options)
    except wu.InputError:
        return "refused"
    # Loading checks every bound that the kernels rely on.
    loaded = saving.from_datatree(saving.to_datatree(corpus))
    if loaded._fingerprint() != corpus._fingerprint() or not loaded.metadata.equals(
        corpus.metadata
    ):
        raise AssertionError("the corpus changed when saved")
    if corpus.texts is not None:
        corpus._spans(0)
        if len(loaded.token_sentences()) != corpus.n_tokens:
            raise AssertionError("the sentences do not cover the tokens")
    return "read"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng, files = random.Random(arguments.seed), list(samples().items())
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", wu.WordurnWarning)
    warnings.simplefilter("ignore", UnicodeWarning)  # pandas says how it read a Stata file
    tally: Counter[str] = Counter()
    deadline = time.monotonic() + arguments.seconds
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < deadline:
            name, original = rng.choice(files)
            data = (mutate_member if original.startswith(b"PK") else mutate)(original, rng)
            (path := Path(folder, name)).write_bytes(data)
            named = name.endswith(("ldac", "uci", "mm", "svm")) and rng.random() < 0.5
            options = rng.choice(PREPARATION) if rng.random() < 0.3 else {}
            options = {"vocabulary": list("abcd")} if named else options | NEEDED.get(name, {})
            start = time.process_time()
            try:
                result = outcome(path, options)
                if time.process_time() - start > SLOW_SECONDS:
                    result = f"slow on {name}"
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                ours = [frame for frame in frames if "wordurn" in frame.filename] or frames
                result = (
                    f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"
                )
                if result not in tally:
                    print(f"{error!s:.200}")
            if result not in ("read", "refused", *tally):
                print(f"    {result}\n    {name}, {options}: {data!r:.400}", flush=True)
            tally[result] += 1
    print(dict(tally))
    raise SystemExit(bool(set(tally) - {"read", "refused"}))


if __name__ == "__main__":
    main()
