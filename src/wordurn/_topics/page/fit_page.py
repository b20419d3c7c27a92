"""A fit as one HTML page, which holds its data, style and script and loads nothing."""

import base64
import hashlib
import json
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from wordurn._core import checks
from wordurn._core.files import PathLike, writable, write_text
from wordurn._core.version import __version__
from wordurn._topics.fit import Fit
from wordurn._topics.intervals import phi_intervals
from wordurn._topics.page.fit_documents import document_data
from wordurn._topics.page.fit_groups import prevalence_charts
from wordurn._topics.page.topic_map import topic_map
from wordurn._topics.ranking import largest

MOST_TOPICS = 2_000
RELEVANCES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
_TERMS, _SEARCHABLE_TERMS, _TOPICS_A_TERM = 15, 50_000, 4
_SCRIPTS = ("parts.js", "charts.js", "topics.js", "documents.js", "pages.js")


def check_options(n_topics: int, max_characters: int, prob: float) -> None:
    checks.whole_number("The number of topics in a report", n_topics, most=MOST_TOPICS)
    checks.whole_number("max_characters", max_characters)
    checks.probability("prob", prob)


def write_report(
    fit: Fit,
    path: PathLike,
    title: str,
    by: str | Iterable[str] | None,
    max_characters: int,
    prob: float,
) -> None:
    check_options(fit.model.n_topics, max_characters, prob)
    writable(path)
    data = {
        "prob": float(prob),
        "nChains": fit.n_chains,
        "nDocuments": fit.corpus.n_documents,
        "relevances": RELEVANCES,
        "groups": prevalence_charts(fit, by, prob),
        "topics": _topics(fit, prob),
        "vocabulary": _vocabulary(fit),
        "documents": document_data(fit, int(max_characters)),
        "diagnostics": fit.diagnostics().to_dict(),
        "logJoint": _traces(fit),
    }
    script = "".join(map(_asset, _SCRIPTS))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(_asset("page.html")).render(
        title=title,
        fit=fit,
        diagnostics=data["diagnostics"],
        has_groups=bool(data["groups"]),
        settings=fit._posterior.trace.settings,
        version=__version__,
        style=_asset("style.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=_as_script_data(data),
    )
    write_text(path, page.encode(errors="replace").decode())


def _asset(name: str) -> str:
    return (files("wordurn._report") / "fit_assets" / name).read_text(encoding="utf-8")


def _as_script_data(data: object) -> str:
    """JSON in which no text can end the script element."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _short(value: float) -> float | None:
    return float(f"{value:.4g}") if np.isfinite(value) else None


def _topics(fit: Fit, prob: float) -> list[dict[str, Any]]:
    table, phi = fit._scored_topics(prob), fit._posterior.phi_mean
    layout = topic_map(phi, table["share"].to_numpy())
    rankings = np.stack([fit._ranked_terms(_TERMS, weight) for weight in RELEVANCES], axis=1)
    shown = [np.unique(ranking) for ranking in rankings]
    sizes = [len(terms) for terms in shown]
    cells = np.repeat(np.arange(len(phi)), sizes), np.concatenate(shown)
    bounds = np.split(phi_intervals(fit._posterior, *cells, prob).T, np.cumsum(sizes)[:-1])
    figures = table[["share", "lower", "upper", "chains", "overlap", "npmi", "exclusivity"]]
    return [
        {
            **{str(name): _short(value) for name, value in row.items()},
            "name": fit._topic_names[topic],
            "terms": [
                [fit.corpus.vocabulary[term], *map(_short, (phi[topic, term], *interval))]
                for term, interval in zip(shown[topic], bounds[topic], strict=True)
            ],
            "rankings": np.searchsorted(shown[topic], rankings[topic]).tolist(),
            "circle": np.append(layout.centres[topic], layout.radii[topic]).round(4).tolist(),
            "nearest": [[int(k), _short(layout.overlaps[topic, k])] for k in layout.nearest[topic]],
        }
        for topic, row in enumerate(figures.to_dict("records"))
    ]


def _vocabulary(fit: Fit) -> list[Any]:
    """For search: the commonest terms, each with its count and its likeliest topics."""
    counts = fit._frequencies
    terms = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _SEARCHABLE_TERMS)]
    chances = fit._term_topics()[terms]
    topics = largest(chances, _TOPICS_A_TERM)
    percents = np.take_along_axis(chances, topics, axis=1) * 100
    rows = zip(terms.tolist(), topics.tolist(), percents.round().astype(int).tolist(), strict=True)
    return [
        [
            fit.corpus.vocabulary[term],
            int(counts[term]),
            [pair for pair in zip(some, shares, strict=True) if pair[1] >= 5 or pair[0] == some[0]],
        ]
        for term, some, shares in rows
    ]


def _traces(fit: Fit) -> dict[str, Any]:
    step = -(-fit.n_draws // 250)
    return {"step": step, "chains": fit._posterior.log_joint[:32, ::step].round(2).tolist()}
