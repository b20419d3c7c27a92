"""Hold a derived sampler against enumeration of PyMC's own log-probability."""

import runpy
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pymc as pm

import wordurn as wu
from wordurn._models.declared.gradients import blocks
from wordurn._models.declared.reading import densities, factors

MODELS = Path(__file__).parents[2] / "models"
CHAINS = 32


def declare(case):
    return runpy.run_path(str(MODELS / case / "model.py"))["declare"]


def quick(model, **options):
    defaults = {"draws": 20, "tune": 5, "chains": 2, "cores": 1, "random_seed": 1}
    sampler = wu.collapse(model) if isinstance(model, pm.Model) else model
    return sampler.sample(**defaults | options, progressbar=False)


@contextmanager
def by_gradient():
    """Give a toy the moves that a large model gets."""
    with (
        patch.object(densities, "MOST_SLICED", 0),
        patch.object(blocks, "MOST_JOINTLY", 0),
        patch.object(factors, "NARROWEST_APART", 0),
    ):
        yield


def assert_same_draws(one, other):
    for group in "posterior", "sample_stats":
        assert one[group].to_dataset().equals(other[group].to_dataset())


class Enumerated:
    """The closed form's states, and each table's Dirichlet given each."""

    def __init__(self, model):
        solution = wu.closed_form(model)._solution
        known, unknowns = solution.conditionals, solution.unknowns
        self.states, self.log_joint, self.draw = solution.states, known.log_joint, solution.draw
        self.probabilities = np.exp(solution.log_probabilities)
        self.betas = [name for name, kind in unknowns.supports.items() if kind == "unit"]
        self.concentrations = {
            name: known.shapes[:, numbers]
            for name, numbers in unknowns.positives.items()
            if unknowns.supports[name] != "positive"
        }


def state_numbers(exact, draws):
    """The enumerated state that each draw is. A state of probability zero raises KeyError."""
    count = len(exact.log_joint)
    size = np.shape(draws[next(iter(exact.concentrations))])[:2]
    known = np.hstack(
        [np.zeros((count, 1), int), *(z.reshape(count, -1) for z in exact.states.values())]
    )
    flat = (np.reshape(np.asarray(draws[name]), (np.prod(size), -1)) for name in exact.states)
    drawn = np.hstack([np.zeros((np.prod(size), 1), int), *flat])
    numbers = {tuple(state): number for number, state in enumerate(known.tolist())}
    return np.reshape([numbers[tuple(state)] for state in drawn.tolist()], size)


def assert_mean(series, mean, variance):
    """`series` is chain × draw × quantity. Independent chains give the standard error."""
    chains, draws, _ = series.shape
    between = series.mean(axis=1).var(axis=0, ddof=1) / chains
    error = np.sqrt(np.maximum(between, variance / (chains * draws)))
    # A rare event is Poisson, not normal: allow it a few occurrences.
    allowed = 5.5 * error + 4 / (chains * draws)
    np.testing.assert_array_less(np.abs(series.mean(axis=(0, 1)) - mean), allowed)


def assert_matches_enumeration(model, exact=None, draws=500, thin=5, sampler=None):
    """Labelled states and tables: a toy's chains switch labels freely."""
    exact = exact or Enumerated(model)
    names = [variable.name for variable in model.free_RVs]
    run = {"draws": draws, "tune": 50, "thin": thin, "chains": CHAINS, "var_names": names}
    result = quick(sampler or model, **run)
    numbers, p = state_numbers(exact, result.posterior), exact.probabilities
    np.testing.assert_allclose(result.sample_stats["lp"], exact.log_joint[numbers], atol=1e-4)

    # Any function of the state will do: the likeliest states, each site's values, and random ones.
    features = [np.arange(len(p))[:, None] == np.argsort(-p)[:20], exact.log_joint[:, None]]
    features += [z.reshape(len(p), -1) == k for z in exact.states.values() for k in range(3)]
    features = np.hstack([*features, np.random.default_rng(0).random((len(p), 5))])
    assert_mean(features[numbers], p @ features, np.abs(p @ features**2 - (p @ features) ** 2))

    for name, a in exact.concentrations.items():
        total = a.sum(axis=-1, keepdims=True)
        moments = [a / total, a * (a + 1) / (total * (total + 1))]
        if name in exact.betas:
            moments = [moment[..., 0] for moment in moments]
        first, second = (moment.reshape(len(p), -1) for moment in moments)
        drawn = result.posterior[name].to_numpy().reshape(CHAINS, draws, -1)
        # Residuals about each state's own mean also show a table that belongs to another state.
        residuals, variance = drawn - first[numbers], np.abs(p @ (second - first**2))
        assert_mean(residuals, 0, variance)
        assert_mean(residuals**2, variance, 0)
    return result
