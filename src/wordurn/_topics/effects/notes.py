"""What a reader of a regression's results should know, in plain words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wordurn._core.arrays import Floats
from wordurn._core.text import counted, listed
from wordurn._covariates.design import Design
from wordurn._topics.effects.clusters import Clusters
from wordurn._topics.fitted import Fitted

LONE_REMEDY = "Compare levels that each have at least two."
_FEW_CLUSTERS = 10
_NEGLIGIBLE = 0.001


def sample_of(ways: Sequence[Clusters]) -> str:
    clusters = [f"the {way.size:,} clusters of {way.name!r}" for way in ways]
    return listed(clusters) if clusters else "the documents, each taken as independent"


def on_cut_short(fitted: Fitted) -> list[str]:
    when = fitted.posterior.trace.cut_short
    return [f"The run was cut short {when}, so no estimate should be reported."] if when else []


def on_negative_shares(fitted_shares: Floats) -> list[str]:
    """Of fitted_shares[case, topic]."""
    topics = np.flatnonzero((fitted_shares < -_NEGLIGIBLE).any(axis=0))
    if not len(topics):
        return []
    return [
        f"The regression runs below zero for {counted(len(topics), 'topic')}, such as {topics[0]}, "
        "where the share is taken as zero. A spline may fit better than a line."
    ]


def on_results(fitted: Fitted, ways: Sequence[Clusters], *, population: bool) -> list[str]:
    found = [*on_cut_short(fitted), *(way.why for way in ways if way.inflation)]
    if population:
        found.append(f"Intervals carry the variation of {sample_of(ways)}, and of the chains.")
    else:
        found.append("Intervals describe these very documents, and say nothing of others.")
    if ways and min(way.size for way in ways) < _FEW_CLUSTERS:
        found.append(
            "So few clusters can show only a large effect. No finding is not no effect. See "
            "permutation_test and leave_one_out."
        )
    if empty := fitted.corpus.n_documents - len(fitted.filled):
        found.append(f"Empty documents are left out: {empty:,}.")
    if not fitted.stability.reliable.all():
        found.append(
            "A topic that is not reliable may be another with another seed, as may its effects."
        )
    return found


def on_method(formula: str, n_documents: int, ways: Sequence[Clusters], *, population: bool) -> str:
    """For a paper."""
    words = (
        f"We regressed each topic's share of the {n_documents:,} documents that were not empty on "
        f"“{formula}”, by least squares. Shares were estimated under a Dirichlet prior whose mean "
        "was the regression's own fit, and the shrinkage toward it was undone. "
    )
    if not population:
        return words + (
            "Intervals describe these documents, and carry the uncertainty of their shares and the "
            "variation between chains."
        )
    found = " The clusters were detected in the metadata." if any(w.inflation for w in ways) else ""
    return words + (
        f"Standard errors were robust (CR2) across {sample_of(ways)}, with small-sample degrees of "
        "freedom (Bell and McCaffrey 2002; Imbens and Kolesár 2016), and "
        f"included the variation between chains.{found}"
    )


def on_lone_clusters(ways: Sequence[Clusters]) -> str:
    units = " or ".join(repr(way.name) for way in ways)
    return (
        f"There are too few clusters: the answer rests on a single {units or 'document'}, so "
        "nothing shows how much another would differ."
    )


def on_cases(design: Design, cases: pd.DataFrame, given: list[str]) -> list[str]:
    """Warnings about the rows that a user asks for."""
    found = [
        f"{name!r} is ignored, since results are for the population of its groups. "
        f"Fit.prevalence({name!r}) gives each one's own."
        for name in given
        if name in design.columns and name not in design.predictors
    ]
    for name, values in cases.items():
        column = design.columns[str(name)]
        if column.kind != "factor":
            low, high = column.values.min(), column.values.max()
            slack = (high - low) / 100
            if not values.between(low - slack, high + slack).all():
                span = " to ".join(map(str, column.spread(2)))
                found.append(f"{name!r} runs from {span} in the documents. Beyond that is a guess.")
    return found
