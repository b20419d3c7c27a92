"""What a reader of a regression's results should know, in plain words."""

import numpy as np
import pandas as pd

from wordurn._core.arrays import Floats
from wordurn._topics.effects.clusters import hidden_cluster, is_nested
from wordurn._topics.effects.design import Design
from wordurn._topics.fitted import Fitted

LONE_REMEDY = "Compare levels that each have at least two."
_FEW_CLUSTERS, _FEW_LEVELS = 10, 30


def on_hidden_clusters(fitted: Fitted, design: Design) -> list[str]:
    """Warnings of columns within a factor's levels, for which no group term allows."""
    metadata, found = fitted.corpus.metadata, []
    allowed_for = set(design.columns)
    for name in metadata if design.groups else ():
        codes = pd.factorize(metadata[name], use_na_sentinel=False)[0]
        if any(is_nested(codes, term.codes) for term in design.groups):
            allowed_for.add(str(name))
    if set(metadata) <= allowed_for:
        return []
    for name in design.predictors:
        codes, levels = pd.factorize(design.columns[name].values)
        if design.columns[name].kind != "factor" and len(levels) > _FEW_LEVELS:
            continue
        theta = _others_held(fitted.posterior.theta_mean, design, name)
        if hidden := hidden_cluster(theta, metadata, name, codes, allowed_for):
            written = hidden.column if hidden.column.isidentifier() else f"`{hidden.column}`"
            found.append(f"{hidden.words} Add (1|{written}) to the formula.")
    return found


def _others_held(theta: Floats, design: Design, name: str) -> Floats:
    """Without what the formula's other columns explain, since that is no cluster's doing."""
    if len(design.predictors) == 1:
        return theta
    x, frame = design.fixed.own, design.frame
    others = design.fixed.at(frame.assign(**{name: frame[name].iloc[0]}))
    return np.asarray(theta - others @ np.linalg.lstsq(x.T @ x, x.T @ theta)[0])


def on_method(fitted: Fitted, design: Design, joint: bool) -> list[str]:
    posterior, found = fitted.posterior, []
    clusters = {":".join(term.by): len(term.levels) for term in design.groups}
    sources = [f"the {count:,} clusters of {name!r}" for name, count in clusters.items()]
    listed = ", ".join(sources or ["the documents, each taken as independent"])
    found.append(f"Intervals carry the variation of {listed}, and of the draws and the chains.")
    if clusters and min(clusters.values()) < _FEW_CLUSTERS:
        found.append("So few clusters can show only a large effect. No finding is not no effect.")
    if not joint:
        lengths = posterior.lengths[posterior.lengths > 0]
        mass = posterior.alpha.sum(axis=2).mean()
        shrunk = (
            f"by about {np.mean(mass / (lengths + mass)):.0%} and more where topics share terms"
        )
        if posterior.roles.is_share or not posterior.shares_one_prior:
            found.append(
                "The regression came after the topics. Whatever their model lets documents share "
                "pulls those together, so differences may be understated, or come from the model."
            )
        else:
            found.append(
                "The regression came after the topics. Their prior pulls documents together, so "
                f"differences are understated, {shrunk}. LDA(prevalence=formula) has no such bias."
            )
        if empty := len(posterior.lengths) - len(lengths):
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
