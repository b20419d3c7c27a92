"""An oracle for any toy: draws from its prior in NumPy, weighed by SciPy's likelihood."""

import numpy as np
from collapse.oracle import quick
from scipy import special

CHAINS = 16


class Prior:
    """Every array has a first axis of draws. Named ones are compared with the sampler's."""

    def __init__(self, n=60_000):
        self.n, self.rng = n, np.random.default_rng(0)
        self.values, self.log_weights = {}, np.zeros(n)

    def keep(self, name, values):
        if name:
            self.values[name] = values
        return values

    def draw(self, name, method, *parameters, shape=()):
        return self.keep(name, getattr(self.rng, method)(*parameters, size=(self.n, *shape)))

    def dirichlet(self, name, a, shape):
        logs = np.log(self.draw(None, "gamma", np.add(a, 1), shape=shape))
        logs -= self.draw(None, "exponential", shape=shape) / a
        return self.keep(name, special.softmax(logs, axis=-1))

    def categorical(self, name, p, shape):
        uniform = self.draw(None, "random", shape=(*shape, 1))
        return self.keep(name, (np.cumsum(p, axis=-1)[..., :-1] < uniform).sum(axis=-1))

    def pick(self, table, *indices):
        """Each draw's own table, at indices that are its own or the same for all."""
        ndim = max(max(np.ndim(index) for index in indices), 2)
        return table[(np.arange(self.n).reshape(-1, *[1] * (ndim - 1)), *indices)]

    def observe(self, log_likelihood):
        self.log_weights += log_likelihood.reshape(self.n, -1).sum(axis=1)

    def observe_chances(self, chances):
        with np.errstate(divide="ignore"):
            self.observe(np.log(chances))


def features(values, size):
    """Bounded functions of each element, their squares, and products of neighbours."""
    flat = np.hstack([np.reshape(value, (size, -1)) for value in values]).astype(float)
    flat = np.arctan(flat)
    return np.hstack([flat, flat**2, flat * np.roll(flat, 1, 1), flat * np.roll(flat, 3, 1)])


def largest_gap(model, prior, draws=250, thin=4):
    """The largest difference of a posterior mean, in standard errors of both sides."""
    names = list(prior.values)
    result = quick(model, draws=draws, tune=100, thin=thin, chains=CHAINS, var_names=names)
    drawn = features([result.posterior[name].to_numpy() for name in names], CHAINS * draws)
    means = drawn.reshape(CHAINS, draws, -1).mean(axis=1)
    weights = special.softmax(prior.log_weights)
    assert 1 / np.sum(weights**2) > 500, "The oracle is too rough."
    simulated = features(prior.values.values(), prior.n)
    exact = weights @ simulated
    squares = (simulated - exact) ** 2
    least = weights @ squares / len(drawn)
    variance = np.maximum(means.var(axis=0, ddof=1) / CHAINS, least) + weights**2 @ squares
    return np.max(np.abs(means.mean(axis=0) - exact) / np.sqrt(variance + 1e-18))


def assert_matches_weighed_prior(model, prior, **options):
    # With 15 degrees of freedom at worst, 5.5 is passed by one of 100 features in 200 runs.
    assert largest_gap(model, prior, **options) < 5.5
