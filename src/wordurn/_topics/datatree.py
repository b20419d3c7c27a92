"""A topic model's posterior as the DataTree that ArviZ reads."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from wordurn._core.arrays import Array, Floats
from wordurn._core.checks import flag, one_of
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._core.trees import SAMPLE, Recipe, Values, build_tree
from wordurn._corpus.corpus import Corpus
from wordurn._topics.fitted import Fitted
from wordurn._topics.posterior import Posterior


def to_datatree(
    fitted: Fitted,
    var_names: Sequence[str] | None,
    *,
    log_likelihood: bool,
    aligned: bool,
) -> xr.DataTree:
    log_likelihood = flag("log_likelihood", log_likelihood)
    posterior = fitted.posterior if flag("aligned", aligned) else fitted.posterior.unaligned()
    corpus = fitted.corpus
    recipes = {
        "theta": Recipe((*SAMPLE, "document", "topic"), float, partial(_theta, posterior)),
        "phi": Recipe((*SAMPLE, "topic", "term"), float, partial(_phi, posterior)),
        "z": Recipe((*SAMPLE, "token"), np.int32, partial(_z, posterior)),
        "alpha": Recipe((*SAMPLE, "topic"), float, partial(_part_of, posterior.alpha)),
    }
    if posterior.roles.beta.compact.size == 1:
        beta = posterior.beta_scale * posterior.roles.beta.compact.item()
        recipes["beta"] = Recipe(SAMPLE, float, partial(_part_of, beta))
    labelled: dict[str, Any] = {}
    if drawn := posterior.roles.coefficients:
        terms = [term.name for term in drawn.design.groups]
        for name, dim, labels, values in (
            ("coefficients", "coefficient", drawn.labels, drawn.values),
            ("group_scales", "group_term", terms, drawn.scales),
        )[: 1 + bool(terms)]:
            by_topic = np.argsort(posterior.alignment.labels)[:, :, None]
            part = partial(_part_of, np.take_along_axis(values, by_topic, axis=3))
            recipes[name] = Recipe((*SAMPLE, dim, "topic"), float, part)
            labelled[dim] = np.array(labels, object)
    names = (
        _default_names(posterior, recipes)
        if var_names is None
        else _checked(posterior, var_names, recipes)
    )
    coords = {
        "chain": pd.RangeIndex(posterior.n_chains),
        "draw": pd.RangeIndex(posterior.n_draws),
        "document": _storable(corpus.ids),
        "topic": pd.RangeIndex(posterior.n_topics),
        "term": _storable(pd.Index(corpus.vocabulary, dtype=object)),
        "token": pd.RangeIndex(corpus.n_tokens),
        **labelled,
    }
    stats = posterior.trace.draws.stats
    groups: dict[str, Mapping[str, Values]] = {
        "posterior": {name: recipes[name] for name in names},
        "sample_stats": {name: (SAMPLE, values.copy()) for name, values in stats.items()},
        "observed_data": {"w": (("token",), np.array(corpus.terms))},
        "constant_data": _constant_data(corpus, coords),
    }
    if aligned:
        masks = {
            name: getattr(posterior.alignment, name) for name in ("recurs", "pooled", "overlap")
        }
        groups["stability"] = {name: (("chain", "topic"), a.copy()) for name, a in masks.items()}
        if any(fitted.topic_names):
            shown = np.array([*map(fitted.shown_name, fitted.topic_index)], object)
            groups["constant_data"] = {"topic_name": (("topic",), shown), **groups["constant_data"]}
    if log_likelihood:
        recipe = Recipe((*SAMPLE, "token"), float, partial(_log_likelihood, posterior, corpus))
        groups["log_likelihood"] = {"w": recipe}
    return build_tree(groups, coords, posterior.trace.provenance())


def _default_names(posterior: Posterior, known: dict[str, Recipe]) -> list[str]:
    stored = ["z"] if posterior.trace.settings.store_assignments else []
    regression = [name for name in ("coefficients", "group_scales") if name in known]
    return ["theta", "phi", *stored, *posterior.roles.sampled_priors, *regression]


def _checked(posterior: Posterior, var_names: Sequence[str], known: dict[str, Recipe]) -> list[str]:
    names = [var_names] if isinstance(var_names, str) else list(var_names)
    for name in names:
        one_of("Each of var_names", name, known)
    if "z" in names and not posterior.trace.settings.store_assignments:
        raise InputError("This fit did not keep z. Sample with store_assignments=True.")
    return names


def _constant_data(corpus: Corpus, coords: dict[str, Any]) -> dict[str, Values]:
    """Each token's document, and the documents' other columns."""
    variables: dict[str, Values] = {"token_document": (("token",), corpus.token_documents())}
    for column in corpus.metadata:
        name = re.sub(r"[/\0]|^\.?$", "_", str(column))
        while name in variables or name in coords:
            name += "_"
        variables[name] = ("document",), _storable(corpus.metadata[column])
    return variables


def _storable(values: "pd.Series[Any] | pd.Index[Any]") -> Array:
    """What netCDF has no type for, such as a date with a zone, becomes text, which holds no NUL."""
    if isinstance(values.dtype, np.dtype) and values.dtype != object:
        return values.to_numpy()
    return values.astype("string").fillna("").str.replace("\0", "\u2400").to_numpy(object)


def _part_of(values: Array, *positions: Array) -> Array:
    return np.asarray(values[np.ix_(*positions)])


def _theta(
    posterior: Posterior, chains: Array, draws: Array, documents: Array, topics: Array
) -> Floats:
    out = np.empty((len(chains), len(draws), len(documents), len(topics)))
    done = 0
    for block, theta in posterior.theta_blocks(documents):
        out[:, :, done : done + len(block)] = theta.take(chains, 0).take(draws, 1).take(topics, 3)
        done += len(block)
    return out


def _phi(posterior: Posterior, chains: Array, draws: Array, topics: Array, terms: Array) -> Floats:
    out = np.empty((len(chains), len(draws), len(topics), len(terms)))
    for row, chain in zip(out, chains, strict=True):
        for block, phi in posterior.phi_blocks(int(chain), topics):
            inside = (draws >= block.start) & (draws < block.stop)
            row[inside] = phi[draws[inside] - block.start].take(terms, 2)
            if block.stop > draws[-1]:
                break
    return out


def _z(posterior: Posterior, chains: Array, draws: Array, tokens: Array) -> Array:
    out = np.empty((len(chains), len(draws), len(tokens)), np.int32)
    step = max(2**22 // int(posterior.lengths.sum()), 1)
    for row, chain in zip(out, chains, strict=True):
        for start in range(0, len(draws), step):
            block = slice(start, start + step)
            row[block] = posterior.assignments(int(chain), draws[block]).take(tokens, 1)
    return out


def _log_likelihood(
    posterior: Posterior, corpus: Corpus, chains: Array, draws: Array, tokens: Array
) -> Floats:
    """log Σ_k theta_dk phi_kw for each token, under the very draws of the posterior group."""
    documents, document_of = np.unique(corpus.token_documents()[tokens], return_inverse=True)
    topics, terms = np.arange(posterior.n_topics), corpus.terms[tokens]
    size = 8 * len(chains) * len(draws) * len(documents) * len(topics)
    require_memory(size, "The log-likelihood", "Select fewer draws or tokens first.")
    theta = _theta(posterior, chains, draws, documents, topics)
    out = np.zeros((len(chains), len(draws), len(tokens)))
    for row, chain in enumerate(chains):
        for block, phi in posterior.phi_blocks(int(chain), topics):
            inside = np.flatnonzero((draws >= block.start) & (draws < block.stop))
            own_theta, own_phi = theta[row, inside], phi[draws[inside] - block.start]
            out[row, inside] = sum(
                own_theta[:, document_of, k] * own_phi[:, k, terms] for k in topics
            )
    return np.log(np.maximum(out, np.finfo(float).tiny, out=out), out=out)
