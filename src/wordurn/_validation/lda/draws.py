"""Read and check LDA draws from any source."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import xarray as xr

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.jit import compiled
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.priors import Priors
from wordurn._validation.draws import Sampled, arranged, posterior_variables

_DIMENSIONS = {
    "theta": ("document", "topic"),
    "phi": ("topic", "term"),
    "z": ("token",),
    "alpha": ("topic",),
    "beta": (),
    "coefficients": ("coefficient", "topic"),
    "group_scales": ("group_term", "topic"),
}
_SUM_TOLERANCE = 1e-3


def hyperparameters(priors: Priors) -> list[str]:
    """The names of the priors that are themselves sampled."""
    hyperpriors = {"alpha": priors.alpha_hyperprior, "beta": priors.beta_hyperprior}
    names = [name for name, hyperprior in hyperpriors.items() if hyperprior is not None]
    if priors.covariates:
        names += ["coefficients", "group_scales"] if priors.covariates.spans else ["coefficients"]
    return names


def lda_variables(result: Sampled, priors: Priors, corpus: Corpus) -> dict[str, xr.DataArray]:
    """LDA's variables among anyone's draws, in the corpus's order. Nothing is read yet."""
    found = posterior_variables(result)
    names = sufficient_names(found, "LDA's draws")
    axes = {
        "document": corpus.ids,
        "topic": pd.RangeIndex(priors.n_topics),
        "term": pd.Index(corpus.vocabulary),
        "token": pd.RangeIndex(corpus.n_tokens),
    }
    if covariates := priors.covariates:
        axes["coefficient"] = pd.RangeIndex(covariates.n_coefficients)
        axes["group_term"] = pd.RangeIndex(len(covariates.spans))
    names += [name for name in hyperparameters(priors) if name in found]
    return {name: arranged(found, name, {d: axes[d] for d in _DIMENSIONS[name]}) for name in names}


def sufficient_names(names: Collection[str], source: str) -> list[str]:
    """Those of theta, phi and z that can be used."""
    usable = ["theta", "phi"] if {"theta", "phi"} <= set(names) else []
    if "z" in names:
        usable.append("z")
    if not usable:
        raise InputError(
            f"A check needs the variables theta and phi, or z, but has "
            f"{', '.join(sorted(names)) or 'none'} in {source}."
        )
    return usable


def read_state(
    result: Sampled, priors: Priors, corpus: Corpus, rng: np.random.Generator
) -> dict[str, Array]:
    """Chain × draw arrays in the corpus's order. A missing z is drawn given theta and phi."""
    state = {name: x.to_numpy() for name, x in lda_variables(result, priors, corpus).items()}
    for name, values in state.items():
        check_values(name, values, priors.n_topics)
    z = state["z"] if "z" in state else draw_topics(state["theta"], state["phi"], corpus, rng)
    if priors.covariates and "coefficients" in state:
        side_by_side = np.moveaxis(state["coefficients"], -2, 0)
        alphas = priors.covariates.alpha(side_by_side.reshape(len(side_by_side), -1))
        state["document_alpha"] = np.moveaxis(alphas.reshape(-1, *side_by_side.shape[1:]), 0, -2)
    return state | {"z": z.astype(np.int32)}


def check_values(name: str, values: Array, n_topics: int) -> None:
    if values.size == 0:
        raise InputError(f"There are no draws of {name}.")
    if values.dtype.kind not in "biuf":
        raise InputError(f"The draws of {name} must be numbers, not {values.dtype}.")
    if name == "z":
        valid = (values >= 0) & (values < n_topics) & (values == np.floor(values))
        checks.require("z", values, valid, f"a topic's number, from 0 to {n_topics - 1}")
    elif name in ("theta", "phi"):
        checks.require(name, values, np.isfinite(values) & (values >= 0), "a probability")
        sums = values @ np.ones(values.shape[-1])
        checks.require(f"sum({name})", sums, np.abs(sums - 1) < _SUM_TOLERANCE, "1")
    elif name == "coefficients":
        checks.require(name, values, np.isfinite(values), "finite")
    else:
        checks.positive(name, values)


def draw_topics(theta: Array, phi: Array, corpus: Corpus, rng: np.random.Generator) -> Array:
    """Each token's topic given theta and phi, which may have leading axes."""
    thetas = np.array(theta, float, order="C").reshape(-1, *theta.shape[-2:])
    by_term = np.array(phi.swapaxes(-1, -2), float, order="C").reshape(
        len(thetas), phi.shape[-1], -1
    )
    z = np.empty((len(thetas), corpus.n_tokens), np.int32)
    documents, terms = (np.array(x, np.int32) for x in (corpus.token_documents(), corpus.terms))
    _draw_topics(thetas, by_term, documents, terms, rng.random(z.shape), z)
    return z.reshape(*theta.shape[:-2], -1)


@compiled
def _draw_topics(
    thetas: Floats, by_term: Floats, documents: Array, terms: Array, uniforms: Floats, z: Array
) -> None:
    running = np.empty(thetas.shape[-1])
    for draw in range(len(z)):
        for i in range(len(terms)):
            total = 0.0
            for k in range(len(running)):
                total += thetas[draw, documents[i], k] * by_term[draw, terms[i], k]
                running[k] = total
            k = 0
            while running[k] < uniforms[draw, i] * total:
                k += 1
            z[draw, i] = k


def draw_categories(weights: Array, rng: np.random.Generator) -> Array:
    """One index along the last axis, in proportion to `weights`."""
    cumulative = weights.cumsum(axis=-1)
    point = rng.random((*weights.shape[:-1], 1)) * cumulative[..., -1:]
    return np.asarray((cumulative[..., :-1] <= point).sum(axis=-1))
