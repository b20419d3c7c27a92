"""The PyMC twins of conjugate models. Only priors' arguments and raw data come in."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from wordurn._core.arrays import Floats

# Adds a prior's variables to the open model, with a suffix on their names.
type Declare = Callable[[Any, str], list[Any]]


def twin(
    declare: Declare, observe: Callable[..., None], observed: Floats, coords: Mapping[str, pd.Index]
) -> pm.Model:
    with pm.Model(coords=dict(coords)) as model:
        parameters = declare(pm, "")
        if observed.size:
            model.add_coord("observation", length=len(observed))
            observe(pm, observed, *parameters)
    return model


def fixed(values: Mapping[str, Floats], suffix: str, dims: tuple[str, ...]) -> list[Any]:
    return [
        pm.Deterministic(name + suffix, pt.constant(np.array(value), dtype="float64"), dims=dims)
        for name, value in values.items()
    ]


def one_of(
    priors: Sequence[Declare],
    weights: Floats,
    names: Sequence[str],
    suffix: str,
    dims: tuple[str, ...],
) -> list[Any]:
    """Choose a component, and take the parameters that its prior drew."""
    component = pm.Categorical("component" + suffix, p=weights)
    candidates = [declare(pm, f"{suffix}_{number}") for number, declare in enumerate(priors)]
    return [
        pm.Deterministic(name + suffix, pt.stack(options)[component], dims=dims)
        for name, options in zip(names, zip(*candidates, strict=True), strict=True)
    ]


def hierarchical(
    counts: Floats,
    groups: pd.Index,
    categories: pd.Index | None,
    bounds: tuple[float, float],
    *,
    marginalize: bool,
) -> pm.Model:
    """Without `categories`, the columns of `counts` are successes and failures."""
    observed, trials = counts.astype(int), counts.sum(axis=1).astype(int)
    coords = {"group": groups} if categories is None else {"group": groups, "category": categories}
    with pm.Model(coords=coords) as model:
        # Uniform in concentration^(-1/2) is a density proportional to concentration^(-3/2).
        spread = pm.Uniform("spread", bounds[1] ** -0.5, bounds[0] ** -0.5)
        concentration = pm.Deterministic("concentration", spread**-2)
        if categories is None:
            mean = pm.Beta("mean", 1, 1)
            alpha = pm.Deterministic("alpha", concentration * mean)
            beta = pm.Deterministic("beta", concentration * (1 - mean))
            if marginalize:
                pm.BetaBinomial(
                    "w", n=trials, alpha=alpha, beta=beta, observed=observed[:, 0], dims="group"
                )
            else:
                p = pm.Beta("p", alpha, beta, dims="group")
                pm.Binomial("w", trials, p, observed=observed[:, 0], dims="group")
        else:
            both = ("group", "category")
            mean = pm.Dirichlet("mean", np.ones(len(categories)), dims="category")
            alpha = pm.Deterministic("alpha", concentration * mean, dims="category")
            if marginalize:
                pm.DirichletMultinomial("w", trials, alpha, observed=observed, dims=both)
            else:
                p = pm.Dirichlet("p", alpha, dims=both)
                pm.Multinomial("w", trials, p, observed=observed, dims=both)
    return model
