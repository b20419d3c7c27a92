"""Counts with one document a line: LDA-C and SVMlight."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._corpus import limits
from wordurn._corpus.counts import append_counts, count_tokens, numbered_terms, require_counts
from wordurn._corpus.readers.cells import typed_table
from wordurn._corpus.readers.request import Counts, Request
from wordurn._corpus.readers.vocabularies import read_vocabulary
from wordurn._corpus.tokens import Tokens, token_store
from wordurn._corpus.wording import option, quoted

type Lines = list[tuple[int, str]]

_BATCH_CHARACTERS = 1 << 20
_NAMED_PAIR = re.compile(r"\s(?!qid:)[^\s:]*[^\W\d][^\s:]*:[0-9]")
_LDAC_LINE = re.compile(r"\s*([0-9]{1,18})(?:\s++-?[0-9]{1,18}:[^\s:_]++)*+\s*")
_SVMLIGHT_LINE = re.compile(r"\s*([^\s:]+)(?:\s+qid:\d+)?((?:\s++[0-9]{1,18}:[^\s:_]++)*+)\s*")


class _Bags(NamedTuple):
    labels: Array  # the first number of each line
    sizes: Array  # the number of pairs on each line
    terms: Array
    counts: Array


def batches(lines: Iterable[tuple[int, str]], comment: str) -> Iterator[Lines]:
    """Numbered lines, a megabyte at a time, without blank lines and comments."""
    batch: Lines = []
    size = 0
    for item in lines:
        if not item[1].isspace() and not item[1].startswith(comment):
            batch.append(item)
            size += len(item[1])
            if size >= _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def parse_batch[T](request: Request, batch: Lines, parse: Callable[[list[str]], T], form: str) -> T:
    """Parse many lines at once, and halve the batch to find the line that fails."""
    try:
        return parse([line for _, line in batch])
    except (ValueError, OverflowError) as error:
        if len(batch) > 1:
            parse_batch(request, batch[: len(batch) // 2], parse, form)
            parse_batch(request, batch[len(batch) // 2 :], parse, form)
        number, line = batch[0]
        reason = re.split(" at row |;", str(error))[0][:150].rstrip(".")
        raise request.error(f"{quoted(line)} is not {form}: {reason}.", number) from None


def read_ldac(request: Request) -> Counts:
    vocabulary = read_vocabulary(request)
    terms, offsets, _, highest = _read_bags(request, _parse_ldac, "LDA-C", vocabulary, spare=0)
    return Counts(Tokens(terms, offsets, vocabulary or numbered_terms(highest + 1)))


def read_svmlight(request: Request) -> Counts:
    """SVMlight numbers terms from 1, but scikit-learn writes them from 0."""
    head = request.head()
    if any(_NAMED_PAIR.search(line.partition("#")[0]) for line in head[:200]):
        return _read_named(request)
    declared = re.search(r"^# Column indices are (zero|one)-based", "".join(head[:9]), re.M)
    vocabulary = read_vocabulary(request)
    terms, offsets, labels, highest = _read_bags(
        request, _parse_svmlight, "SVMlight", vocabulary, spare=1
    )
    if vocabulary is None:
        # Terms keep the file's own numbers, so that two files always agree.
        vocabulary = numbered_terms(highest + 1)
    elif len(terms) and terms.min() > 0 and not (declared and declared[1] == "zero"):
        if highest < len(vocabulary) and not declared:
            request.doubt(
                "neither term 0 nor the last term occurs, so the numbering is unclear. Took the "
                "first line of the vocabulary as term 1, as SVMlight does."
            )
        terms -= 1
    elif highest == len(vocabulary):
        raise request.error(f"terms run from 0 to {highest:,}, but the vocabulary is one shorter.")
    whole = np.all(np.abs(labels) < 2**53) and np.all(labels == np.floor(labels))
    table = pd.DataFrame({"label": labels.astype(np.int64) if whole else labels})
    return Counts(Tokens(terms, offsets, vocabulary), table)


def _read_named(request: Request) -> Counts:
    """MALLET's kind of SVMlight, whose labels and terms are words."""
    labels: list[str] = []

    def parse(lines: list[str]) -> list[list[tuple[str, float]]]:
        rows = [
            [pair.rpartition(":") for pair in line.partition(" #")[0].split()[1:]] for line in lines
        ]
        if not all(term for row in rows for term, _, _ in row):
            raise ValueError("expected pairs such as ship:3")
        return [[(term, float(count)) for term, _, count in row] for row in rows]

    def rows() -> Iterator[list[tuple[str, float]]]:
        for batch in batches(request.lines(), "#"):
            labels.extend(line.split(None, 1)[0] for _, line in batch)
            yield from parse_batch(request, batch, parse, "SVMlight")

    if request.vocabulary is not None:
        raise request.error(f"the file names its terms, so {option('vocabulary')} does not apply.")
    tokens = count_tokens(rows(), None, request.memory_map)
    return Counts(tokens, typed_table(request, {"label": labels}, None))


def _parse_ldac(lines: list[str]) -> _Bags:
    sizes = []
    for line in lines:
        match = _LDAC_LINE.fullmatch(line)
        if match is None:
            raise ValueError("expected a number, then pairs such as 12:3")
        sizes.append(line.count(":"))
        if int(match[1]) != sizes[-1]:
            raise ValueError(f"it declares {int(match[1]):,} terms, but has {sizes[-1]:,}")
    pairs = " ".join(line.split(None, 1)[1] for line in lines if ":" in line)
    numbers = np.array(pairs.replace(":", " ").split(), np.float64)
    return _Bags(np.zeros(0), np.array(sizes), numbers[::2].astype(np.int64), numbers[1::2])


def _parse_svmlight(lines: list[str]) -> _Bags:
    matches = [_SVMLIGHT_LINE.fullmatch(line.partition("#")[0]) for line in lines]
    if not all(matches):
        raise ValueError("expected a label, then pairs such as 12:3")
    labels, pairs = zip(*(match.groups() for match in matches if match), strict=True)
    numbers = np.array(" ".join(pairs).replace(":", " ").split(), np.float64)
    sizes = np.array([each.count(":") for each in pairs])
    return _Bags(np.array(labels, np.float64), sizes, numbers[::2].astype(np.int64), numbers[1::2])


def _read_bags(
    request: Request,
    parse: Callable[[list[str]], _Bags],
    form: str,
    vocabulary: tuple[str, ...] | None,
    spare: int,
) -> tuple[Array, Array, Array, int]:
    """Terms, offsets, labels and the highest term number."""
    ceiling = limits.TERMS if vocabulary is None else len(vocabulary) + spare
    lengths, labels = array("q", [0]), array("d")
    highest, n_entries = -1, 0
    with token_store(request.memory_map) as store:
        for batch in batches(request.lines(), "#"):
            bags = parse_batch(request, batch, parse, form)
            rows = np.repeat(np.arange(len(bags.sizes)), bags.sizes)
            numbers = np.array([number for number, _ in batch])[rows]
            _check(request, bags, numbers, ceiling, named=vocabulary is not None)
            order = np.argsort(rows * ceiling + bags.terms, kind="stable")
            append_counts(store, bags.terms[order], bags.counts[order], request.memory_map)
            lengths.extend(np.bincount(rows, bags.counts, len(bags.sizes)).astype(int).tolist())
            labels.extend(bags.labels.tolist())
            highest = max(highest, int(bags.terms.max(initial=-1)))
            n_entries += len(rows)
            limits.require_shape(len(lengths) - 1, 0, n_entries, str(request.path))
        if vocabulary is None:
            limits.require_shape(len(lengths) - 1, highest + 1, n_entries, str(request.path))
        return store.finish(), np.cumsum(lengths), np.array(labels), highest


def _check(request: Request, bags: _Bags, numbers: Array, ceiling: int, *, named: bool) -> None:
    outside = (bags.terms < 0) | (bags.terms >= ceiling)
    if outside.any():
        entry = np.argmax(outside)
        advice = f" Is {option('vocabulary')} the right one?" if named else ""
        problem = f"the term {bags.terms[entry]} is outside 0 to {ceiling - 1:,}.{advice}"
        raise request.error(problem, int(numbers[entry]))
    require_counts(
        bags.counts,
        lambda i: f"the count of term {bags.terms[i]} on line {numbers[i]:,} of {request.path}",
    )
