"""Bayes's rule at a point: PyMC's density over the claimed posterior's must be the evidence."""

import warnings

import numpy as np
import pymc as pm
from pymc.model.transform.conditioning import remove_value_transforms
from pytensor.compile.mode import Mode
from scipy import special, stats

import wordurn as wu

INTERPRETED = Mode(linker="py", optimizer=None)


def model_of(declare):
    with pm.Model() as model:
        declare()
    return model


def solved(declare):
    return wu.closed_form(model_of(declare))


def log_posterior(solution, state, reals, positives):
    """Of the unknowns, given a state, by SciPy's densities."""
    known, simplex_of = solution.conditionals, solution.unknowns.simplex_of
    shapes, rates, powers = known.shapes[state], known.rates[state], known.powers[state]
    total = 0.0
    for simplex in np.unique(simplex_of[simplex_of >= 0]):
        total += stats.dirichlet.logpdf(
            positives[simplex_of == simplex], shapes[simplex_of == simplex]
        )
    laws = stats.gengamma(shapes, powers, scale=rates ** (-1 / powers))
    total += laws.logpdf(positives)[simplex_of < 0].sum()
    if len(reals):
        sds = np.append(positives ** (-powers / 2), 1)[known.scales[state]]
        root = sds[:, None] * known.root(state).toarray()
        total += stats.multivariate_normal.logpdf(reals, known.means[state], root @ root.T)
    return total - solution.unknowns.log_volume


def assert_bayes_rule(model, exact=None):
    """Near the posterior and far from it, since a wrong form may hold where the mass is."""
    solution, rng = (exact or wu.closed_form(model))._solution, np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):  # about copies of Gaussian processes
        logp = remove_value_transforms(model).compile_logp(mode=INTERPRETED)
    simplex_of, log_joint = solution.unknowns.simplex_of, solution.conditionals.log_joint
    latent = [v.name for v in model.free_RVs if v.name in solution.states]
    for spread in (0.1, 1, 30, 300):
        state = rng.integers(len(log_joint))
        reals = solution.conditionals.means[state] + rng.normal(0, spread, solution.unknowns.n_real)
        positives = rng.lognormal(0, min(spread, 2), len(simplex_of))
        for simplex in np.unique(simplex_of[simplex_of >= 0]):
            positives[simplex_of == simplex] /= positives[simplex_of == simplex].sum()
        point = {k: x[0] for k, x in solution.unknowns.values(reals[None], positives[None])}
        point |= {name: np.asarray(solution.states[name][state]) for name in latent}
        stretch = sum(
            len(solution.unknowns.reals[name]) * power * np.log(positives[unknown])
            for name, ((unknown, power),) in solution.unknowns.scalings.items()
        )
        # PyMC sums over the components of mixtures.
        logs = [
            log_joint[other] + log_posterior(solution, other, reals, positives)
            for other in range(len(log_joint))
            if all(np.array_equal(solution.states[name][other], point[name]) for name in latent)
        ]
        with np.errstate(all="ignore"):
            expected = logp({name: np.asarray(value) for name, value in point.items()})
        np.testing.assert_allclose(
            special.logsumexp(logs) - stretch, expected, rtol=1e-6, atol=1e-5
        )
