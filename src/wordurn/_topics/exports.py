"""Hand a fit's answers to other tools."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, writable
from wordurn._core.tables import FORMATS, write_table
from wordurn._topics import quality, summaries
from wordurn._topics.fitted import Fitted
from wordurn._topics.similarity import js_coordinates

TABLES = ("topics", "topic_terms", "documents", "document_topics")


def export(
    fitted: Fitted,
    folder: PathLike,
    tables: str | Iterable[str],
    format: str,
    top: int,
    prob: float,
) -> list[Path]:
    names = [checks.one_of("A table", name, TABLES) for name in checks.one_or_many(tables)]
    checks.one_of("format", format, FORMATS)
    checks.whole_number("top", top, least=1)
    checks.probability("prob", prob)
    target = Path(folder).expanduser()
    if target.exists() and not target.is_dir():
        raise InputError(f"Cannot export to {folder}: it is a file. Give a folder.")
    target.mkdir(parents=True, exist_ok=True)
    paths = [target / f"{name}.{format}" for name in names]
    for path in paths:
        writable(path)
    makers: dict[str, Callable[[], pd.DataFrame]] = {
        "topics": lambda: _with_joined_terms(scored_topics(fitted, prob)),
        "topic_terms": lambda: summaries.topic_terms(fitted, None, top, 1.0, prob),
        "documents": lambda: _wide_documents(fitted),
        "document_topics": lambda: summaries.document_topics(fitted, None, None, prob),
    }
    # All are made before any is written, so that a failure leaves no mix of two fits.
    for table, path in zip([makers[name]() for name in names], paths, strict=True):
        write_table(table, path)
    return paths


def to_pyldavis(fitted: Fitted) -> dict[str, object]:
    return {
        "topic_term_dists": np.roll(fitted.posterior.phi_mean, -1, axis=0),
        "doc_topic_dists": np.roll(fitted.posterior.theta_mean, -1, axis=1),
        "doc_lengths": fitted.corpus.lengths,
        "vocab": list(fitted.corpus.vocabulary),
        "term_frequency": fitted.frequencies.copy(),
        "mds": js_coordinates,
        "sort_topics": False,
    }


def scored_topics(fitted: Fitted, prob: float) -> pd.DataFrame:
    table = summaries.topics(fitted, 10, 1.0, prob)
    has_pairs = np.count_nonzero(fitted.frequencies) > 1
    for measure in "npmi", "umass":
        table[measure] = (
            quality.topic_coherence(fitted, None, measure, 10, None) if has_pairs else np.nan
        )
    table["exclusivity"] = quality.exclusivity(fitted, 10)
    table["terms"] = table.pop("terms")
    return table


def _wide_documents(fitted: Fitted) -> pd.DataFrame:
    theta, lengths = fitted.posterior.theta_mean, fitted.corpus.lengths
    largest = pd.arrays.IntegerArray(theta.argmax(axis=1), mask=lengths == 0)
    proportions = {f"topic_{topic}": column for topic, column in enumerate(theta.T)}
    carried = fitted.topic_columns(theta.argmax(axis=1), fitted.corpus.metadata)
    about = {
        name: pd.Series(pd.array(values)).mask(lengths == 0).array
        for name, values in carried.items()
    }
    columns = {"n_tokens": lengths, "topic": largest, **proportions, **about}
    return fitted.with_metadata(fitted.corpus.ids, columns, np.arange(len(theta)))


def _with_joined_terms(topics: pd.DataFrame) -> pd.DataFrame:
    return topics.assign(terms=topics["terms"].map(" ".join))
