"""What a reader of a regression's results should know, in plain words."""

import numpy as np
import pandas as pd

from wordurn._covariates.design import Design
from wordurn._topics.effects.clusters import (
    is_nearly_nested,
    is_nested,
    possible_clusters,
    unexplained_inflation,
)
from wordurn._topics.fitted import Fitted

LONE_REMEDY = "Compare levels that each have at least two."
_FEW_CLUSTERS = 10


def on_hidden_clusters(fitted: Fitted, design: Design, joint: bool) -> list[str]:
    """A warning of the worst column whose clusters no group term allows for, if there is one."""
    metadata, groups = fitted.corpus.metadata, [term.codes for term in design.groups]
    predictors = {name: pd.factorize(metadata[name])[0] for name in design.predictors}
    found = []
    for column, clusters in possible_clusters(metadata):
        near = [codes for codes in groups if is_nearly_nested(clusters, codes)]
        # A sandwich allows for anything inside its clusters. The joint model takes a group's
        # documents as independent, which matters for a column that varies among them.
        exposed = [
            name
            for name, values in predictors.items()
            if is_nearly_nested(clusters, values)
            and not any(not joint or is_nearly_nested(codes, values) for codes in near)
        ]
        if exposed:
            theta = fitted.posterior.theta.mean
            around = [codes for codes in near if is_nested(clusters, codes)]
            inflation = unexplained_inflation(theta, design.matrix, around, clusters)
            found.append((inflation, column, clusters.max() + 1, exposed))
    if not any(len(inflation) for inflation, *_ in found):
        return []
    inflation, column, count, exposed = max(found, key=lambda each: each[0].sum())
    written = column if column.isidentifier() else f"`{column}`"
    return [
        f"Documents with the same {column!r} resemble each other more than the formula explains. "
        f"For {len(inflation)} of the topics, an effect of {' or '.join(map(repr, exposed))} may "
        f"be that of a few of these {count:,} clusters, and its interval is up to "
        f"{np.sqrt(inflation.max()):.1f} times too narrow. Add (1|{written}) to the formula."
    ]


def on_method(fitted: Fitted, design: Design, joint: bool) -> list[str]:
    found = []
    clusters = {":".join(term.by): len(term.levels) for term in design.groups}
    sources = [f"the {count:,} clusters of {name!r}" for name, count in clusters.items()]
    listed = ", ".join(sources or ["the documents, each taken as independent"])
    found.append(f"Intervals carry the variation of {listed}, and of the draws and the chains.")
    if clusters and min(clusters.values()) < _FEW_CLUSTERS:
        found.append("So few clusters can show only a large effect. No finding is not no effect.")
    if not joint:
        found.append("The regression came after the topics, so differences may be understated.")
        if empty := np.count_nonzero(fitted.corpus.lengths == 0):
            found.append(f"Empty documents are left out: {empty:,}.")
    if not fitted.stability.reliable.all():
        found.append(
            "A topic that is not reliable may be another with another seed, as may its effects."
        )
    return found


def on_lone_clusters(design: Design) -> str:
    units = " or ".join(dict.fromkeys(repr(":".join(term.by)) for term in design.groups))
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
