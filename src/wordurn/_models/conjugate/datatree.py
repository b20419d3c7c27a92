"""A conjugate model's draws and data, as ArviZ reads them."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.seeds import stream
from wordurn._core.trees import SAMPLE, Recipe, Values, build_tree
from wordurn._models.conjugate.exact.beliefs import Belief, BetaBelief, Density, DirichletBelief
from wordurn._models.conjugate.exact.mixtures import Blend
from wordurn._models.conjugate.likelihood import Likelihood

_BLOCK_CELLS = 2**18
_TIE_BREAK = 1e-10


def to_datatree(
    pair: Likelihood, prior: Belief, drawn: dict[str, Floats], observed: Floats, seed: int
) -> xr.DataTree:
    """`drawn` holds chain × draw × element, for each group of draws."""
    coords, posterior = pair._coords(), drawn["posterior"]
    groups: dict[str, dict[str, Values]] = {
        group: {name: ((*SAMPLE, *coords), part) for name, part in pair._split(values).items()}
        for group, values in drawn.items()
    }

    def log_likelihood(chains: Array, draws: Array, rows: Array) -> Floats:
        values = posterior[np.ix_(chains, draws)].reshape(-1, posterior.shape[-1])
        with np.errstate(divide="ignore"):
            logs = pair._log_pointwise(values, observed[rows])
        return logs.reshape(len(chains), len(draws), len(rows))

    if observed.size:
        outcomes, dims = pair._outcomes(observed), (*SAMPLE, "observation")
        # ArviZ draws whole numbers as bars, and floats as densities.
        outcomes = outcomes.astype(np.int64 if "counts" in pair._forms else float)
        axes = ("observation", *coords)[: outcomes.ndim]
        groups["observed_data"] = {"w": (axes, outcomes)}
        groups["log_likelihood"] = {"w": Recipe(dims, float, log_likelihood)}
        # ArviZ refuses to weigh by tied values, which are all that a flat prior has.
        ties = stream(seed, "ties").uniform(-_TIE_BREAK, _TIE_BREAK, posterior.shape[:2])
        log_prior = _log_prior(prior, posterior) + ties
        groups["log_prior"] = {" and ".join(pair._variables): (SAMPLE, log_prior)}
        for group, values in drawn.items():
            if _can_simulate(pair, values, observed):
                replicas = partial(_replicas, pair, values, observed, seed, group)
                recipe = Recipe((*SAMPLE, *axes), outcomes.dtype, replicas)
                groups[f"{group}_predictive"] = {"w": recipe}
        sizes = *posterior.shape[:2], len(observed)
        coords = coords | {dim: pd.RangeIndex(size) for dim, size in zip(dims, sizes, strict=True)}
    return build_tree(groups, coords, {"random_seed": seed})


def _can_simulate(pair: Likelihood, values: Floats, observed: Floats) -> bool:
    """A vague prior draws parameters under which the data would overflow."""
    flat, trials = values.reshape(-1, values.shape[-1]), pair._trials_in(observed)
    if pair._coords():
        return True
    largest = observed[[0 if trials is None else int(np.argmax(trials))]]
    try:
        with np.errstate(divide="raise", over="raise"):
            replicas = pair._replicate(flat, largest, np.random.default_rng(0))
    except (ValueError, FloatingPointError):
        return False
    return bool(np.all(np.abs(replicas) < (2**53 if "counts" in pair._forms else 1e300)))


def _replicas(
    pair: Likelihood,
    values: Floats,
    observed: Floats,
    seed: int,
    group: str,
    chains: Array,
    draws: Array,
    *places: Array,
) -> Array:
    """Each block of draws has its own stream, so any part that is read belongs to one whole."""
    step, parts = max(1, _BLOCK_CELLS // observed.size), []
    for chain in chains:
        for block in np.unique(draws // step):
            rng, own = stream(seed, group, chain, block), values[chain, block * step :][:step]
            chosen = draws[draws // step == block] % step
            parts.append(pair._replicate(own, observed, rng)[np.ix_(chosen, *places)])
    return np.concatenate(parts).reshape(len(chains), len(draws), *map(len, places))


def _log_prior(prior: Belief, values: Floats) -> Floats:
    """At a point mass it is the log of its weight, and elsewhere that of the density."""
    blend = Blend.of([prior], np.zeros(1))
    masses, densities = np.full((2, *values.shape[:-1]), -np.inf)
    for part, log_weight in zip(blend.parts, blend.log_weights, strict=True):
        if isinstance(part, Density):
            densities = np.logaddexp(densities, log_weight + _log_density(part, values))
        else:
            is_there = (values == part.mean()).all(axis=-1)
            masses = np.logaddexp(masses, np.where(is_there, log_weight, -np.inf))
    return np.asarray(np.where(masses > -np.inf, masses, densities))


def _log_density(part: Density, values: Floats) -> Floats:
    if not isinstance(part, DirichletBelief):
        return np.asarray(part.scipy().logpdf(*np.moveaxis(values, -1, 0)))
    shares = np.concatenate([values, 1 - values], -1) if isinstance(part, BetaBelief) else values
    logs = np.log(np.maximum(shares, np.finfo(float).tiny)) @ (part.alpha - 1)
    return np.asarray(logs + special.gammaln(part.alpha.sum()) - special.gammaln(part.alpha).sum())
