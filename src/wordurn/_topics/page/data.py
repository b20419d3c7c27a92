"""Gather what a fit's page shows, and write the page."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.files import PathLike, as_path, is_taken, spare_finished, writable, write_text
from wordurn._core.plain import to_plain
from wordurn._core.text import counted, listed
from wordurn._report.fit_page import render_page
from wordurn._topics.diagnosis.diagnostics import diagnose
from wordurn._topics.diagnosis.findings import on_failed_seeds
from wordurn._topics.diagnosis.methods import methods
from wordurn._topics.diagnosis.seeding import NOT_TAKEN
from wordurn._topics.exports import scored_topics
from wordurn._topics.fitted import Fitted, Relevance
from wordurn._topics.names import LONGEST_NAME, fingerprint
from wordurn._topics.page.columns import Columns, choose_columns
from wordurn._topics.page.correlations import correlation_data
from wordurn._topics.page.documents import document_data
from wordurn._topics.page.effects import effects_data, page_effects
from wordurn._topics.page.groups import prevalence_chart
from wordurn._topics.page.topic_map import topic_map
from wordurn._topics.page.versions import version_data
from wordurn._topics.summaries.detail import Detail
from wordurn._topics.summaries.ranking import largest

MOST_TOPICS = 2_000
RANKINGS: tuple[Relevance, ...] = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, "frex")
_TERMS, _LABEL_TERMS, _SEARCHABLE_TERMS, _TOPICS_A_TERM = 15, 8, 50_000, 4


@dataclass(frozen=True)
class PageOptions:
    """The arguments of `Fit.report`."""

    title: str
    by: str | Iterable[str] | None
    effects: str | None
    show: str | Iterable[str] | None
    ids: bool
    max_characters: int
    prob: float

    def check(self, n_topics: int) -> None:
        checks.whole_number("The number of topics in a report", n_topics, most=MOST_TOPICS)
        checks.flag("ids", self.ids)
        checks.whole_number("max_characters", self.max_characters)
        checks.probability("prob", self.prob)


class WrittenPage(NamedTuple):
    path: Path
    contents: str  # What it holds of the user's data, in a sentence.
    left_out: list[str]  # The other columns.


def write_report(fitted: Fitted, path: PathLike, options: PageOptions) -> WrittenPage:
    posterior, corpus, prob, path = fitted.posterior, fitted.corpus, options.prob, as_path(path)
    options.check(posterior.n_topics)
    if posterior.trace.interrupted and is_taken(path):
        path = spare_finished(path)
    writable(path)
    effects = page_effects(fitted, options.effects)
    predictors = [] if effects is None else list(effects._design.predictors)
    has_texts = options.max_characters > 0
    columns = choose_columns(fitted, options.by, options.show, predictors, options.ids, has_texts)
    diagnostics = diagnose(fitted)
    rankings = np.stack([fitted.ranked_terms(_TERMS, ranking) for ranking in RANKINGS], axis=1)
    terms = _page_terms(fitted, rankings)
    topics = _topics(fitted, rankings, prob)
    regression = None if effects is None else effects_data(effects, prob)
    with ThreadPoolExecutor(1) as aside:  # Compiled code, beside work that holds the interpreter.
        correlations = aside.submit(correlation_data, fitted, prob)
        documents, tokens = document_data(fitted, columns, terms, int(options.max_characters))
        vocabulary = _vocabulary(fitted, terms)
    contents = _contents(documents, columns, (corpus._whole or corpus).n_documents)
    data = {
        "fit": fingerprint(fitted),
        "prob": float(prob),
        "nChains": posterior.n_chains,
        "nDocuments": corpus.n_documents,
        "longestName": LONGEST_NAME,
        "notTaken": NOT_TAKEN,
        "rankings": RANKINGS,
        "groups": [prevalence_chart(fitted, *chart, prob) for chart in columns.charted.items()],
        "effects": regression,
        "versions": version_data(fitted, columns, prob),
        "correlations": correlations.result(),
        "topics": topics,
        "vocabulary": vocabulary,
        "diagnostics": diagnostics.to_dict(),
        "logJoint": _traces(fitted),
        "methods": methods(fitted, diagnostics, effects._method() if effects else ""),
        "model": str(fitted.bound.model),
        "contents": contents,
    }
    whole = corpus._whole or corpus
    sizes = {"topic": posterior.n_topics, "document": whole.n_documents, "token": whole.n_tokens}
    facts = {"sizes": [counted(number, noun) for noun, number in sizes.items()]}
    if corpus.n_documents < whole.n_documents:
        sampled = f"a random sample of {corpus.n_documents:,}"
        facts["sizes"].append(f"documents, groups, effects and correlations from {sampled}")
    write_text(path, render_page(str(options.title), facts, data, documents, tokens))
    left_out = [
        name for name in corpus.metadata.columns if name not in {*columns.cells, *columns.charted}
    ]
    return WrittenPage(path, contents, left_out)


def _contents(documents: dict[str, Any], columns: Columns, n_documents: int) -> str:
    held = sum(map(bool, documents["texts"]))
    what = "text" if documents["hasWordOrder"] else "terms"
    some = "all" if held == n_documents else f"{held:,} of the"
    texts = f"the {what} of {some} {counted(n_documents, 'document')}"
    parts = [texts, "the vocabulary"] if held else ["the vocabulary"]
    if columns.ids is not None:
        parts.append("the documents' ids")
    if columns.cells:
        parts.append(f"the metadata {listed([*map(repr, columns.cells)])}")
    if charts := [repr(name) for name in columns.charted if name not in columns.cells]:
        parts.append(f"charts by {listed(charts)}")
    lacks = [] if held else ["no document's text"]
    if not columns.cells and not charts:
        lacks.append("no metadata")
    holds = (
        f"The page holds {', '.join(parts[:-1])}, and {parts[-1]}."
        if parts[1:]
        else f"The page holds {parts[0]}."
    )
    return f"{holds} It has {listed(lacks)}." if lacks else holds


def _short(value: float) -> float | None:
    return float(f"{value:.4g}") if np.isfinite(value) else None


def _topics(fitted: Fitted, rankings: Array, prob: float) -> list[dict[str, Any]]:
    table, phi = scored_topics(fitted, Detail(prob)), fitted.posterior.phi.mean
    layout = topic_map(phi, table["share"].to_numpy())
    labels, names = _labels(fitted), fitted.topic_names
    seed_names = fitted.with_names({}).topic_names
    shown = [np.unique(ranking) for ranking in rankings]
    sizes = [len(terms) for terms in shown]
    cells = np.repeat(np.arange(len(phi)), sizes), np.concatenate(shown)
    bounds = np.split(
        np.transpose(fitted.posterior.phi.summary(cells, prob)[1:3]), np.cumsum(sizes)[:-1]
    )
    figures = table[["share", "lower", "upper", "chains", "overlap", "npmi", "exclusivity"]]
    return [
        {
            **{str(name): _short(value) for name, value in row.items()},
            "reliable": bool(fitted.stability.reliable[topic]),
            "name": names[topic],
            "seedName": seed_names[topic],
            "seeds": _seeds(fitted, topic),
            "label": labels[topic],
            "terms": [
                [fitted.corpus.vocabulary[term], *map(_short, (phi[topic, term], *interval))]
                for term, interval in zip(shown[topic], bounds[topic], strict=True)
            ],
            "rankings": np.searchsorted(shown[topic], rankings[topic]).tolist(),
            "circle": np.append(layout.centres[topic], layout.radii[topic]).round(4).tolist(),
            "nearest": [[int(k), _short(layout.overlaps[topic, k])] for k in layout.nearest[topic]],
        }
        for topic, row in enumerate(figures.to_dict("records"))
    ]


def _seeds(fitted: Fitted, topic: int) -> dict[str, Any] | None:
    seeding = fitted.seeding
    if topic >= len(seeding.took):
        return None
    return {
        "words": to_plain(seeding.words.xs(topic)),
        "topDocuments": int(seeding.n_top_documents[topic]),
        "failure": None if seeding.took[topic] else on_failed_seeds(fitted, topic),
    }


def _labels(fitted: Fitted) -> list[list[str]]:
    """Seeds that did not take would head a label by their prior alone."""
    labels = fitted.label_terms(_LABEL_TERMS)
    for topic in np.flatnonzero(~fitted.seeding.took).tolist():
        seeds = fitted.seeding.words.xs(topic).index
        labels[topic] = [term for term in labels[topic] if term not in seeds]
    return labels


def _page_terms(fitted: Fitted, rankings: Array) -> Array:
    """The commonest terms, and then any others that a topic shows."""
    counts = fitted.frequencies
    common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _SEARCHABLE_TERMS)]
    return np.concatenate([common, np.setdiff1d(rankings, common)])


def _vocabulary(fitted: Fitted, terms: Array) -> list[Any]:
    """For search: each term with its count and its likeliest topics."""
    counts = fitted.frequencies
    chances = fitted.term_topics()[terms]
    topics = largest(chances, _TOPICS_A_TERM)
    percents = np.take_along_axis(chances, topics, axis=1) * 100
    rows = zip(terms.tolist(), topics.tolist(), percents.round().astype(int).tolist(), strict=True)
    return [
        [
            fitted.corpus.vocabulary[term],
            int(counts[term]),
            [pair for pair in zip(some, shares, strict=True) if pair[1] >= 5 or pair[0] == some[0]],
        ]
        for term, some, shares in rows
    ]


def _traces(fitted: Fitted) -> dict[str, Any]:
    step = -(-fitted.posterior.n_draws // 250)
    return {"step": step, "chains": fitted.posterior.log_joint[:32, ::step].round(2).tolist()}
