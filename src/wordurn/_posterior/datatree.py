"""A posterior as the DataTree that ArviZ reads."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from wordurn._core.arrays import Array, Floats
from wordurn._core.checks import flag, one_of, one_or_many
from wordurn._core.errors import InputError, warn
from wordurn._core.text import listed
from wordurn._core.trees import SAMPLE, Recipe, Values, build_tree
from wordurn._corpus.corpus import Corpus
from wordurn._posterior.posterior import Posterior
from wordurn._posterior.variable import DOCUMENT, TERM, TOKEN, TOPIC, Derived, NamedVariable

_BLOCK_CELLS = 2**20


def to_datatree(
    posterior: Posterior,
    corpus: Corpus,
    topic_names: Sequence[str],
    var_names: Sequence[str] | None,
    *,
    log_likelihood: bool | str,
    aligned: bool,
) -> xr.DataTree:
    aligned = flag("aligned", aligned)
    posterior = posterior if aligned else posterior.unaligned()
    names = _chosen(posterior, var_names)
    left_out = [name for name in names if aligned and not posterior.variables[name].follows_labels]
    if left_out and var_names is not None:
        raise InputError(
            f"{listed(left_out)} cannot follow the topics when they are renumbered. Pass "
            "aligned=False, or declare a Deterministic whose axes are the topics."
        )
    if left_out:
        warn(
            f"{listed(left_out)} cannot follow the topics when they are renumbered, so only "
            "to_datatree(aligned=False) has those draws. An axis of topics needs phi's dims."
        )
    coords: dict[str, Any] = {
        "chain": pd.RangeIndex(posterior.n_chains),
        "draw": pd.RangeIndex(posterior.n_draws),
        DOCUMENT: _storable(corpus.ids),
        TOPIC: pd.RangeIndex(posterior.n_topics),
        TERM: _storable(pd.Index(corpus.vocabulary, dtype=object)),
        TOKEN: pd.RangeIndex(corpus.n_tokens),
    }
    stats = posterior.trace.draws.stats
    groups: dict[str, Mapping[str, Values]] = {
        "posterior": {n: _recipe(posterior[n], coords) for n in names if n not in left_out},
        "sample_stats": {name: (SAMPLE, values.copy()) for name, values in stats.items()},
        "observed_data": {"w": ((TOKEN,), np.array(corpus.terms))},
    }
    if log_likelihood:
        unit = log_likelihood if isinstance(log_likelihood, str) else TOKEN
        scores = _log_likelihood(posterior, corpus, unit).aligned(posterior.alignment)
        groups["log_likelihood"] = {"w": _recipe(scores, coords)}
    groups["constant_data"] = _constant_data(corpus, coords)
    if aligned:
        masks = {n: getattr(posterior.alignment, n) for n in ("recurs", "pooled", "overlap")}
        groups["stability"] = {name: (("chain", TOPIC), a.copy()) for name, a in masks.items()}
        if any(topic_names):
            shown = (TOPIC,), np.array(topic_names, object)
            groups["constant_data"] = {"topic_name": shown, **groups["constant_data"]}
    attrs = posterior.trace.provenance() | ({"left_out": left_out} if left_out else {})
    return build_tree(groups, coords, attrs)


def _chosen(posterior: Posterior, var_names: Sequence[str] | None) -> list[str]:
    if var_names is None:
        return [name for name, variable in posterior.variables.items() if variable.is_shown]
    for name in (names := one_or_many(var_names)):
        one_of("Each of var_names", name, [*posterior.variables, *posterior.unavailable])
        if name in posterior.unavailable:
            raise InputError(posterior.unavailable[name])
    return names


def _recipe(variable: NamedVariable, coords: dict[str, Any]) -> Recipe:
    """It adds the variable's own dimensions to `coords`."""
    for dim, size in zip(variable.dims, variable.shape, strict=True):
        labels = variable.coords.get(dim, range(size))
        coords.setdefault(dim, _storable(pd.Index(list(labels), tupleize_cols=False)))
    return Recipe((*SAMPLE, *variable.dims), variable.dtype, variable.draws)


def _log_likelihood(posterior: Posterior, corpus: Corpus, unit: str) -> NamedVariable:
    """Under the very draws of the posterior group."""
    one_of("log_likelihood, unless it is True or False,", unit, (TOKEN, DOCUMENT))
    if posterior.log_likelihood is not None:
        return posterior.log_likelihood(unit)
    documents, step = corpus.token_documents(), _BLOCK_CELLS // posterior.n_topics + 1

    def scores(chain: int, draw: int) -> Floats:
        theta, phi = (each.own_draw(chain, draw) for each in (posterior.theta, posterior.phi))
        chances, phi = np.empty(corpus.n_tokens), phi.T.copy()
        for block in (slice(start, start + step) for start in range(0, len(chances), step)):
            chances[block] = np.einsum(
                "nk,nk->n", theta[documents[block]], phi[corpus.terms[block]]
            )
        logs: Floats = np.log(np.maximum(chances, np.finfo(float).tiny))
        return logs if unit == TOKEN else np.bincount(documents, logs, corpus.n_documents)

    return Derived((unit,), (corpus.n_tokens if unit == TOKEN else corpus.n_documents,), scores)


def _constant_data(corpus: Corpus, coords: dict[str, Any]) -> dict[str, Values]:
    """Each token's document, and the documents' other columns."""
    variables: dict[str, Values] = {"token_document": ((TOKEN,), corpus.token_documents())}
    for column in corpus.metadata:
        name = re.sub(r"[/\0]|^\.?$", "_", str(column))
        while name in variables or name in coords:
            name += "_"
        variables[name] = (DOCUMENT,), _storable(corpus.metadata[column])
    return variables


def _storable(values: "pd.Series[Any] | pd.Index[Any]") -> Array:
    """What netCDF has no type for, such as a date with a zone, becomes text, which holds no NUL."""
    if isinstance(values.dtype, np.dtype) and values.dtype != object:
        return values.to_numpy()
    return values.astype("string").fillna("").str.replace("\0", "\u2400").to_numpy(object)
