"""Read and check LDA draws from any source."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.priors import Priors
from wordurn._validation.draws import posterior_variables
from wordurn._validation.lda_quantities import token_blocks

_DIMENSIONS = {
    "theta": ("document", "topic"),
    "phi": ("topic", "term"),
    "z": ("token",),
    "alpha": ("topic",),
    "beta": (),
}
_SUM_TOLERANCE = 1e-3


def hyperparameters(priors: Priors) -> list[str]:
    """The names of the priors that are themselves sampled."""
    hyperpriors = {"alpha": priors.alpha_hyperprior, "beta": priors.beta_hyperprior}
    return [name for name, hyperprior in hyperpriors.items() if hyperprior is not None]


def read_state(
    result: Any, priors: Priors, corpus: Corpus, rng: np.random.Generator
) -> dict[str, Array]:
    """Chain × draw arrays in the corpus's order. A missing z is drawn given theta and phi."""
    found = posterior_variables(result)
    names = ["theta", "phi"] if {"theta", "phi"} <= found.keys() else []
    if not names and "z" not in found:
        raise InputError(
            "LDA's draws need the variables theta and phi, or z, but these have "
            f"{', '.join(found) or 'none'}."
        )
    names += [name for name in ("z", *hyperparameters(priors)) if name in found]
    sizes = {
        "document": corpus.n_documents,
        "topic": priors.n_topics,
        "term": corpus.n_terms,
        "token": corpus.n_tokens,
    }
    state = {}
    for name in names:
        dims = _DIMENSIONS[name]
        values = state[name] = _in_order(found[name], dims, corpus).to_numpy()
        if values.shape[2:] != (shape := tuple(sizes[dim] for dim in dims)):
            raise InputError(
                f"Each draw of {name} must have the shape {shape} "
                f"({' × '.join(dims) or 'a number'}), not {values.shape[2:]}."
            )
        if values.size == 0:
            raise InputError(f"There are no draws of {name}.")
        _check_values(name, values, priors.n_topics)
    if "z" in state:
        state["z"] = state["z"].astype(np.int32)
    else:
        state["z"] = draw_topics(state["theta"], state["phi"], corpus, rng)
    return state


def _in_order(values: xr.DataArray, dims: tuple[str, ...], corpus: Corpus) -> xr.DataArray:
    """Follow our dimension names and labels where the draws use them, and else go by position."""
    if values.dims[2:] != dims and set(values.dims[2:]) == set(dims):
        values = values.transpose("chain", "draw", *dims)
    for dim, labels in [("document", corpus.ids), ("term", corpus.vocabulary)]:
        if dim not in values.dims or dim not in values.coords:
            continue
        theirs = values[dim].to_numpy().tolist()
        if theirs != list(labels) and len(theirs) == len(set(theirs)) == len(labels):
            places = pd.Index(theirs).get_indexer(pd.Index(labels))
            if (places >= 0).all():
                values = values.isel({dim: places})
    return values


def _check_values(name: str, values: Array, n_topics: int) -> None:
    if values.dtype.kind not in "biuf":
        raise InputError(f"The draws of {name} must be numbers, not {values.dtype}.")
    if name == "z":
        valid = (values >= 0) & (values < n_topics) & (values == np.floor(values))
        checks.require("z", values, valid, f"a topic's number, from 0 to {n_topics - 1}")
    elif name in ("theta", "phi"):
        checks.require(name, values, np.isfinite(values) & (values >= 0), "a probability")
        sums = values @ np.ones(values.shape[-1])
        checks.require(f"sum({name})", sums, np.abs(sums - 1) < _SUM_TOLERANCE, "1")
    else:
        checks.positive(name, values)


def draw_topics(theta: Array, phi: Array, corpus: Corpus, rng: np.random.Generator) -> Array:
    documents = corpus.token_documents()
    z = np.empty((*theta.shape[:2], corpus.n_tokens), np.int32)
    for block in token_blocks(theta, corpus):
        weights = theta[:, :, documents[block]] * phi[..., corpus.terms[block]].swapaxes(-1, -2)
        z[:, :, block] = draw_categories(weights, rng)
    return z


def draw_categories(weights: Array, rng: np.random.Generator) -> Array:
    """One index along the last axis, in proportion to `weights`."""
    cumulative = weights.cumsum(axis=-1)
    point = rng.random((*weights.shape[:-1], 1)) * cumulative[..., -1:]
    return np.asarray((cumulative[..., :-1] <= point).sum(axis=-1))
