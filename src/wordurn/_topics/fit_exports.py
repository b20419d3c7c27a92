"""Hand a fit's answers to other tools."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, writable
from wordurn._core.tables import FORMATS, write_table
from wordurn._topics.answers_base import one_or_many
from wordurn._topics.fit_quality import Quality
from wordurn._topics.fit_summaries import Summaries
from wordurn._topics.similarity import js_coordinates

if TYPE_CHECKING:
    from wordurn._topics.fit import Fit

TABLES = ("topics", "topic_terms", "documents", "document_topics")


class Exports(Summaries, Quality):
    def export(
        self,
        folder: PathLike,
        *,
        tables: str | Iterable[str] = TABLES,
        format: str = "csv",
        top: int = 50,
        prob: float = 0.9,
    ) -> list[Path]:
        """Write tidy tables, and return their paths.

        In CSV, text that a spreadsheet would run as a formula gets an apostrophe in front.

        Args:
            folder: Made if it is missing. Files of the same names in it are replaced.
            tables: Any of "topics", "topic_terms", "documents" and "document_topics", which is
                the slow one. By default, all.
            format: "csv" or "parquet".
            top: How many of each topic's terms to write.
            prob: The mass of each interval.
        """
        names = [checks.one_of("A table", name, TABLES) for name in one_or_many(tables)]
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
            "topics": lambda: _with_joined_terms(self._scored_topics(prob)),
            "topic_terms": lambda: self.topic_terms(top=top, prob=prob),
            "documents": self._wide_documents,
            "document_topics": lambda: self.document_topics(prob=prob),
        }
        # All are made before any is written, so that a failure leaves no mix of two fits.
        for table, path in zip([makers[name]() for name in names], paths, strict=True):
            write_table(table, path)
        return paths

    def to_pyldavis(self) -> dict[str, Any]:
        """The arguments of `pyLDAvis.prepare`, which make it keep this fit's topic numbers.

        pyLDAvis has no topic 0, so that one comes last and shows as `n_topics`.
        """
        return {
            "topic_term_dists": np.roll(self._posterior.phi_mean, -1, axis=0),
            "doc_topic_dists": np.roll(self._posterior.theta_mean, -1, axis=1),
            "doc_lengths": self._corpus.lengths,
            "vocab": list(self._corpus.vocabulary),
            "term_frequency": self._frequencies.copy(),
            "mds": js_coordinates,
            "sort_topics": False,
        }

    def report(
        self,
        path: PathLike,
        *,
        title: str = "Topics",
        by: str | Iterable[str] | None = None,
        max_characters: int = 3_000_000,
        prob: float = 0.9,
    ) -> Path:
        """Write one self-contained, interactive HTML page, and return its path.

        Args:
            path: The file to write.
            title: The page's heading.
            by: The metadata columns to show prevalence by. By default, up to eight that suit.
            max_characters: How much of the documents' text to include, starting with each
                topic's best documents. 0 includes none.
            prob: The mass of each interval.
        """
        from wordurn._topics.page.fit_page import write_report

        write_report(cast("Fit", self), path, str(title), by, max_characters, prob)
        return Path(path).expanduser()

    def _scored_topics(self, prob: float) -> pd.DataFrame:
        table = self.topics(prob=prob)
        has_pairs = np.count_nonzero(self._frequencies) > 1
        table["npmi"] = self.coherence() if has_pairs else np.nan
        table["umass"] = self.coherence(measure="umass") if has_pairs else np.nan
        table["exclusivity"] = self.exclusivity()
        table["terms"] = table.pop("terms")
        return table

    def _wide_documents(self) -> pd.DataFrame:
        theta, lengths = self._posterior.theta_mean, self._corpus.lengths
        largest = pd.arrays.IntegerArray(theta.argmax(axis=1), mask=lengths == 0)
        proportions = {f"topic_{topic}": column for topic, column in enumerate(theta.T)}
        columns = {"n_tokens": lengths, "topic": largest, **proportions}
        return self._with_metadata(self._corpus.ids, columns, np.arange(len(theta)))


def _with_joined_terms(topics: pd.DataFrame) -> pd.DataFrame:
    return topics.assign(terms=topics["terms"].map(" ".join))
