"""Files of sparse counts: LDA-C, SVMlight, UCI bag of words and Matrix Market."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from wordurn._core.arrays import Array
from wordurn._corpus import limits
from wordurn._corpus.counts import append_counts, count_tokens, numbered_terms, require_counts
from wordurn._corpus.readers.cells import typed_table
from wordurn._corpus.readers.request import Counts, Request
from wordurn._corpus.readers.vocabularies import read_vocabulary
from wordurn._corpus.tokens import TermNumbers, Tokens, token_store
from wordurn._corpus.wording import option, quoted

type Lines = list[tuple[int, str]]
type CountRows = Array  # a row for each: its line in the file, its document, its term and its count

_BATCH_CHARACTERS = 1 << 20
_BAG = re.compile(r"\s*([^\s:]+)(?:\s+qid:\d+)?((?:\s++\S+:[^\s:_]++)*+)\s*")
_NAMED_PAIR = re.compile(r"\s(?!qid:)[^\s:]*[^\W\d][^\s:]*:[0-9]")
_HEADINGS = ("term", "terms", "word", "words", "token", "tokens", "vocab", "vocabulary", "x", "0")


def read_ldac(request: Request) -> Counts:
    vocabulary = read_vocabulary(request)
    terms, offsets, _ = _read_bags(request, "LDA-C", len(vocabulary or ()))
    return Counts(Tokens(terms, offsets, vocabulary or _numbered(request, terms)))


def read_svmlight(request: Request) -> Counts:
    """SVMlight numbers terms from 1, scikit-learn writes them from 0, and MALLET spells them."""
    head, words = request.head()[:200], TermNumbers()
    is_named = any(_NAMED_PAIR.search(line.partition("#")[0]) for line in head)
    if is_named and request.vocabulary is not None:
        raise request.error(f"the file names its terms, so {option('vocabulary')} does not apply.")
    vocabulary = None if is_named else read_vocabulary(request)
    most = len(vocabulary) + 1 if vocabulary else 0
    terms, offsets, labels = _read_bags(request, "SVMlight", most, words if is_named else None)
    declared = re.search(r"^# Column indices are (zero|one)-based", "".join(head[:9]), re.M)
    if vocabulary and len(terms) and terms.min() > 0 and not (declared and declared[1] == "zero"):
        if terms.max() < len(vocabulary) and not declared:
            request.doubt("its numbering is unclear. Took the vocabulary's first line as term 1.")
        terms -= 1
    elif vocabulary and terms.max(initial=0) == len(vocabulary):
        raise request.error(f"terms run from 0 to {most - 1:,}, but the vocabulary is one shorter.")
    # Without a vocabulary, terms keep the file's own numbers, so that two files always agree.
    tokens = Tokens(terms, offsets, vocabulary or tuple(words) or _numbered(request, terms))
    return Counts(tokens, lambda: typed_table(request, {"label": labels}, None))


def _numbered(request: Request, terms: Array) -> tuple[str, ...]:
    n_terms = int(terms.max(initial=-1)) + 1
    limits.require_shape(0, n_terms, len(terms), str(request.path))
    return numbered_terms(n_terms)


def _read_bags(
    request: Request, form: str, n_terms: int, words: TermNumbers | None = None
) -> tuple[Array, Array, list[str]]:
    """Terms, offsets and labels, from lines of a label and then pairs of a term and its count."""
    labels: list[str] = []

    def parse(lines: Lines) -> CountRows:
        bags = [_BAG.fullmatch(line.partition(" #")[0]) for _, line in lines]
        if not all(bags):
            raise ValueError("expected a number or a label, then pairs such as 12:3")
        firsts, pairs = zip(*(bag.groups() for bag in bags if bag), strict=True)
        sizes = [len(each.split()) for each in pairs]
        if form == "LDA-C" and list(map(int, firsts)) != sizes:
            raise ValueError(f"it declares {firsts[0]} terms, but has {sizes[0]:,}")
        text = " ".join(pairs)
        if words is not None:
            text = re.sub(r"\S+(?=:)", lambda term: str(words[term[0]]), text)
        values = np.array(text.replace(":", " ").split(), np.float64).reshape(sum(sizes), 2)
        places = [(number, row) for row, (number, _) in enumerate(lines, len(labels))]
        labels.extend(firsts)
        return np.hstack([np.repeat(places, sizes, axis=0), values])

    blocks = _parsed(request, request.lines(), "#", parse, form)
    terms, lengths = _in_order(request, blocks, (limits.DOCUMENTS, n_terms or limits.TERMS), 0)
    return terms, _offsets(request, lengths, len(labels), len(terms)), labels


def read_uci(request: Request) -> Counts:
    header = list(islice((item for item in request.lines() if item[1].strip()), 3))
    for number, line in [*header, (1, "")][:3]:
        if not (line.strip().isdecimal() and len(line) < 50):
            what = "the numbers of documents, terms and entries, one a line"
            raise request.error(f"a UCI file starts with {what}, not with {quoted(line)}.", number)
    n_rows, n_columns, n_entries = (int(line.strip()) for _, line in header)
    return _read_triples(request, (n_rows, n_columns), n_entries, number, is_pattern=False)


def read_matrix_market(request: Request) -> Counts:
    from scipy.io import mminfo, mmread

    lines = ((number, line.strip()) for number, line in request.lines() if line.strip())
    _, banner = next(lines, (0, ""))
    number, sizes = next((item for item in lines if not item[1].startswith("%")), (0, ""))
    # As reals, so that a fraction is refused and not cut.
    header = f"{re.sub('(?i)integer', 'real', banner)}\n{sizes}\n"
    with request.faults("a valid Matrix Market file"):
        rows, columns, n_entries, layout, field, symmetry = mminfo(io.StringIO(header))
        is_plain = layout == "coordinate" and symmetry == "general" and field != "complex"
        if not is_plain:
            limits.require_shape(rows, columns, n_entries, str(request.path))
            body = [line for _, line in lines if not line.startswith("%")]
            # SciPy would allocate all that the header declares.
            if not 0 < n_entries <= 2 * len(body) or (symmetry != "general" and rows != columns):
                raise ValueError(f"it ends after {len(body):,} entries, against its header")
            matrix = mmread(io.StringIO(header + "\n".join([*body, ""])), spmatrix=False)
            return Counts(count_tokens(matrix, read_vocabulary(request), request.memory_map))
    return _read_triples(request, (rows, columns), n_entries, number, field == "pattern")


def _read_triples(
    request: Request, shape: tuple[int, int], n_entries: int, last_line: int, is_pattern: bool
) -> Counts:
    """An entry a line, below a header that ends on `last_line`. In a pattern, each counts 1."""
    limits.require_shape(*shape, n_entries, f"The header of {request.path}")
    vocabulary, axes = read_vocabulary(request), [0, 1]
    if vocabulary and len(vocabulary) == shape[0] != shape[1]:
        request.doubt("the vocabulary is as long as the rows, so columns are taken as documents.")
        shape, axes = shape[::-1], [1, 0]
    if vocabulary and len(vocabulary) == shape[1] + 1 and vocabulary[0].lower() not in _HEADINGS:
        # Published copies of the UCI corpora have a stray last line.
        request.notes.append("Ignored the vocabulary's last line, which the header does not count.")
        vocabulary = vocabulary[:-1]
    if vocabulary is not None and len(vocabulary) != shape[1]:
        sizes = f"{shape[1]:,} terms, but the vocabulary has {len(vocabulary):,}"
        raise request.error(f"the header declares {sizes}. Is {option('vocabulary')} right?")

    def parse(lines: Lines) -> CountRows:
        table = np.loadtxt([line for _, line in lines], ndmin=2, comments=None)
        if table.shape != (len(lines), width := 2 if is_pattern else 3):
            raise ValueError(f"expected {width} numbers")
        counts = np.ones(len(table)) if is_pattern else table[:, 2]
        return np.column_stack([[number for number, _ in lines], table[:, axes] - 1, counts])

    def blocks() -> Iterator[CountRows]:
        found, declared = 0, f"the header declares {n_entries:,} entries"
        below = islice(request.lines(), last_line, None)
        for block in _parsed(request, below, "%", parse, "an entry"):
            if (found := found + len(block)) > n_entries:
                raise request.error(f"{declared}, but has more.", int(block[n_entries - found, 0]))
            yield block
        if found < n_entries:
            raise request.error(f"{declared}, but the file ends after {found:,}. Is it cut short?")

    try:
        terms, lengths = _in_order(request, blocks(), shape, 1)
    except LookupError:  # It is not sorted by document, so it cannot be streamed.
        terms, lengths = _in_order(request, [np.concatenate(list(blocks()))], shape, 1)
    offsets = _offsets(request, lengths, shape[0], n_entries)
    return Counts(Tokens(terms, offsets, vocabulary or numbered_terms(shape[1])))


def _parsed(
    request: Request,
    lines: Iterable[tuple[int, str]],
    comment: str,
    parse: Callable[[Lines], CountRows],
    form: str,
) -> Iterator[CountRows]:
    """A megabyte at a time, without blank lines and comments."""

    def attempt(batch: Lines) -> CountRows:
        try:
            return parse(batch)
        except (ValueError, OverflowError) as error:
            if half := len(batch) // 2:  # One of them holds the line that fails.
                attempt(batch[:half])
                attempt(batch[half:])
            reason = re.split(" at row |;", str(error))[0][:150].rstrip(".")
            problem = f"{quoted(batch[0][1])} is not {form}: {reason}."
            raise request.error(problem, batch[0][0]) from None

    batch, size = [], 0
    for number, line in lines:
        if not line.isspace() and not line.startswith(comment):
            batch.append((number, line))
            if (size := size + len(line)) >= _BATCH_CHARACTERS:
                yield attempt(batch)
                batch, size = [], 0
    if batch:
        yield attempt(batch)


def _in_order(
    request: Request, blocks: Iterable[CountRows], shape: tuple[int, int], first: int
) -> tuple[Array, Array]:
    """The terms, and rows of a document and its length. The file numbers them from `first`."""
    lengths, latest = [np.zeros((0, 2), np.int64)], 0
    with token_store(request.memory_map) as store:
        for block in filter(len, blocks):
            for values, what, size in zip(block.T[1:3], ("document", "term"), shape, strict=True):
                if (bad := ~((values >= 0) & (values < size) & (values == np.floor(values)))).any():
                    span = f"{first} to {size - 1 + first:,}, the limit"
                    problem = f"the {what} {values[bad][0] + first:.15g} is outside {span}."
                    raise request.error(problem, int(block[bad][0, 0]))
            require_counts(block[:, 3], partial(_place, request, block[:, 0]))
            _, rows, terms, counts = block[np.lexsort(block.T[2:0:-1])].astype(np.int64).T
            if rows[0] < latest:
                raise LookupError
            latest, starts = rows[-1], np.flatnonzero(np.diff(rows, prepend=-1))
            append_counts(store, terms, counts, request.memory_map)
            lengths.append(np.column_stack([rows[starts], np.add.reduceat(counts, starts)]))
        return store.finish(), np.concatenate(lengths)


def _place(request: Request, lines: Array, entry: int) -> str:
    return f"the count on line {lines[entry]:,.0f} of {request.path}"


def _offsets(request: Request, lengths: Array, n_documents: int, n_entries: int) -> Array:
    limits.require_shape(n_documents, 0, n_entries, str(request.path))
    return np.cumsum(np.bincount(lengths[:, 0] + 1, lengths[:, 1], n_documents + 1), dtype=np.int64)
