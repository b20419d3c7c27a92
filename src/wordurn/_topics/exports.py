"""Hand a fit's answers to other tools."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.file_sets import file_set, recorded
from wordurn._core.files import PathLike, as_path, spare_finished
from wordurn._core.progress import slow_step
from wordurn._core.tables import FORMATS, settled, write_blocks
from wordurn._topics.fitted import Fitted, with_metadata
from wordurn._topics.quality import scores
from wordurn._topics.summaries import tables as summaries
from wordurn._topics.summaries.detail import Detail
from wordurn._topics.summaries.similarity import js_coordinates

TABLES = ("topics", "topic_terms", "documents", "document_topics")

_BLOCK_BYTES = 2**25


def checked_tables(tables: str | Iterable[str], format: str, top: int, prob: float) -> list[str]:
    checks.one_of("format", format, FORMATS)
    checks.whole_number("top", top, least=1)
    checks.probability("prob", prob)
    return [checks.one_of("A table", name, TABLES) for name in checks.one_or_many(tables)]


def export(
    fitted: Fitted,
    folder: PathLike,
    tables: str | Iterable[str],
    format: str,
    top: int,
    detail: Detail,
    more: Mapping[str, Callable[[], pd.DataFrame]] | None = None,
) -> list[Path]:
    """`more` makes further tables, by name. They come first, as their options may be wrong."""
    more = more or {}
    asked = [*checked_tables(tables, format, top, detail.prob), *more]
    target, source = destination(fitted, folder)
    metadata, lengths = settled(fitted.corpus.metadata, format), fitted.corpus.lengths
    makers: dict[str, Callable[[], Iterable[pd.DataFrame]]] = {
        "topics": lambda: [_with_joined_terms(scored_topics(fitted, detail))],
        "topic_terms": lambda: [summaries.topic_terms(fitted, None, top, 1.0, detail)],
        "documents": lambda: (
            wide_documents(
                fitted, fitted.posterior.theta.mean[rows], lengths[rows], metadata.iloc[rows]
            )
            for rows in _blocks(fitted, 1, "documents")
        ),
        "document_topics": lambda: (
            summaries.proportions(fitted, rows, None, detail, metadata)
            for rows in _blocks(fitted, fitted.posterior.n_topics, "document_topics")
        ),
    }
    names = list(dict.fromkeys([*more, *asked]))
    files = [f"{name}.{format}" for name in names]
    with file_set(target, files, source) as partials:
        for name, partial in zip(names, partials, strict=True):
            write_blocks([more[name]()] if name in more else makers[name](), partial, format)
    return [target / f"{name}.{format}" for name in asked]


def destination(fitted: Fitted, folder: PathLike) -> tuple[Path, str]:
    """The folder, and the source that its record gives the files."""
    target, source = as_path(folder, "folder"), _fingerprint(fitted)
    if fitted.posterior.trace.interrupted and set(recorded(target).values()) - {source}:
        target = spare_finished(target)
    return target, source


def _fingerprint(fitted: Fitted) -> str:
    """Tables of fits with one fingerprint agree on the documents and on the topics' numbers."""
    posterior = fitted.posterior
    digest = hashlib.sha256(fitted.corpus._fingerprint().encode())
    for array in posterior.log_joint, posterior.topic_tokens.values:
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def _blocks(fitted: Fitted, repeats: int, name: str) -> Iterator[Array]:
    """Positions of documents, so few at a time that their rows take little memory."""
    metadata, n_documents = fitted.corpus.metadata, fitted.corpus.n_documents
    row_bytes = metadata.memory_usage(deep=True).sum() / n_documents
    step = max(int(_BLOCK_BYTES / (100 * fitted.posterior.n_topics + repeats * row_bytes)), 1)
    with slow_step(f"Writing {name}", n_documents, "documents") as advance:
        for start in range(0, n_documents, step):
            yield np.arange(start, stop := min(start + step, n_documents))
            advance(stop - start)


def to_pyldavis(fitted: Fitted) -> dict[str, object]:
    return {
        "topic_term_dists": np.roll(fitted.posterior.phi.mean, -1, axis=0),
        "doc_topic_dists": np.roll(fitted.posterior.theta.mean, -1, axis=1),
        "doc_lengths": fitted.corpus.lengths,
        "vocab": list(fitted.corpus.vocabulary),
        "term_frequency": fitted.frequencies.copy(),
        "mds": js_coordinates,
        "sort_topics": False,
    }


def scored_topics(fitted: Fitted, detail: Detail) -> pd.DataFrame:
    table = summaries.topics(fitted, 10, None, detail)
    has_pairs = np.count_nonzero(fitted.frequencies) > 1
    for measure in "npmi", "umass":
        table[measure] = (
            scores.topic_coherence(fitted, None, measure, 10, None) if has_pairs else np.nan
        )
    table["exclusivity"] = scores.exclusivity(fitted, 10)
    table["terms"] = table.pop("terms")
    return table


def wide_documents(
    fitted: Fitted, theta: Array, lengths: Array, metadata: pd.DataFrame
) -> pd.DataFrame:
    largest = pd.arrays.IntegerArray(theta.argmax(axis=1), mask=lengths == 0)
    proportions = {f"topic_{topic}": column for topic, column in enumerate(theta.T)}
    about = {
        name: pd.Series(pd.array(values)).mask(lengths == 0).array
        for name, values in fitted.topic_columns(theta.argmax(axis=1), metadata).items()
    }
    columns = {"n_tokens": lengths, "topic": largest, **proportions, **about}
    return with_metadata(metadata, metadata.index, columns, np.arange(len(metadata)))


def _with_joined_terms(topics: pd.DataFrame) -> pd.DataFrame:
    return topics.assign(terms=topics["terms"].map(" ".join))
