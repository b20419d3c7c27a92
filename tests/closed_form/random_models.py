"""Random models, each with its evidence by SciPy. With `miss`, one piece is not conjugate."""

from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special, stats

REAL_MISSES = [
    lambda x: pt.clip(x, -1e8, 1e8),
    lambda x: x + 1e-20 * x**2,
    lambda x: 1e6 * pt.tanh(x / 1e6),
    lambda x: pt.softplus(x + 800) - 800,
    lambda x: pt.where(x > 300, x + 1, x),
    lambda x: abs(x + 1e5) - 1e5,
    lambda x: x * (1 + 1e-14 * x[::-1]),
]
POSITIVE_MISSES = [
    lambda x: x + 1e-13,
    lambda x: pt.minimum(x, 1e12),
    lambda x: x**1.0000001,
    lambda x: pt.maximum(x, 1e-200),
    lambda x: 1e9 * pt.log1p(x / 1e9),
]
CHANCE_MISSES = [
    lambda x: x * (1 - 1e-12),
    lambda x: pt.clip(x, 1e-100, 1),
    lambda x: x**1.0000001,
    lambda x: (x + 1e-10) / (1 + 2e-10),
]


@dataclass
class Linear:
    """A vector in PyMC, and the same as mean + loadings · noise."""

    graph: object
    mean: np.ndarray
    loadings: np.ndarray

    def through(self, graph, matrix, shift=0.0):
        return Linear(graph, matrix @ self.mean + shift, matrix @ self.loadings)


def mapped(rng, x, size):
    """A random affine map, in one of several spellings."""
    length, way = len(x.mean), rng.integers(5)
    matrix, shift, rows = (
        rng.normal(size=(size, length)),
        rng.normal(size=size),
        rng.integers(length, size=size),
    )
    if way == 0:
        return x.through(matrix @ x.graph + shift, matrix, shift)
    if way == 1:
        return x.through((x.graph * matrix).sum(axis=1), matrix)
    if way == 2:
        return x.through(shift * x.graph[rows], shift[:, None] * np.eye(length)[rows])
    if way == 3:
        return x.through(x.graph.cumsum()[rows] / 2, np.tri(length)[rows] / 2)
    return x.through(shift - pt.dot(x.graph, matrix.T), -matrix, shift)


def linear_gaussian(seed, miss=False):
    """A chain of layers. In half, one unknown variance or precision scales all their noise."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 6, size=rng.integers(2, 5)).tolist()
    ends, (a, b), kind = np.cumsum([0, *sizes]), rng.uniform(2, 6, 2), rng.integers(4)
    missed = rng.integers(1, len(sizes)) if miss else None
    with pm.Model() as model:
        sd = 1.0
        if kind < 2:
            sd = pm.InverseGamma("s", a, b) ** 0.5 if kind else 1 / pt.sqrt(pm.Gamma("s", a, b))
        start = rng.normal(size=sizes[0])
        layers = [Linear(pt.as_tensor(start), start, np.zeros((sizes[0], ends[-1])))]
        for number, size in enumerate(sizes):
            x, own, way = mapped(rng, layers[-1], size), rng.uniform(0.5, 2, size), rng.integers(5)
            if number > 1:
                skip = mapped(rng, layers[1], size)
                x = Linear(x.graph + skip.graph, x.mean + skip.mean, x.loadings + skip.loadings)
            if number == missed and kind < 2 and rng.random() < 0.5:
                sd = rng.choice(POSITIVE_MISSES)(sd)
            elif number == missed:
                x.graph = rng.choice(REAL_MISSES)(x.graph)
            data = rng.normal(0, 3, size) if number == len(sizes) - 1 else None
            name, root = f"x{number}", np.diag(own)
            if way > 1:
                root = root + np.tril(rng.normal(0, 0.5, (size, size)), -1)
            if way == 0 and data is None:
                graph = x.graph + sd * own * pm.Normal(name, shape=size)
            elif way < 2:
                spread = {"sigma": sd * own} if way else {"tau": (sd * own) ** -2}
                graph = pm.Normal(name, x.graph, **spread, observed=data)
            else:
                cov = root @ root.T
                spread = [
                    {"chol": sd * root},
                    {"cov": sd**2 * cov},
                    {"tau": np.linalg.inv(cov) / sd**2},
                ]
                graph = pm.MvNormal(name, x.graph, **spread[way - 2], observed=data)
            x.loadings[:, ends[number] : ends[number + 1]] += root
            layers.append(Linear(graph, x.mean, x.loadings))
    mean, cov = layers[-1].mean, layers[-1].loadings @ layers[-1].loadings.T
    if kind < 2:
        return model, stats.multivariate_t(mean, cov * b / a, 2 * a).logpdf(data)
    return model, stats.multivariate_normal(mean, cov).logpdf(data)


def _chances(rng, name, prior, bend):
    """Each builder declares data given `prior`, and returns their evidence as a function."""
    n, y = rng.integers(3, 9, 4), np.append(rng.integers(0, 3, 3), 1)
    p, way = bend(CHANCE_MISSES)(prior("Beta")), rng.integers(4)
    if way == 0:
        pm.Binomial(name, n, 1 - p, observed=n - y)
    elif way == 1:
        pm.Multinomial(name, n, pt.stack([p, 1 - p]), observed=np.column_stack([y, n - y]))
    elif way == 2:
        pm.NegativeBinomial(name, n=n, p=p, observed=y)
    else:
        pm.Geometric(name, p, observed=y + 1)
    n = np.ones(4, int) if way == 3 else n
    law, wins, losses = (stats.betabinom, y, n - y) if way < 2 else (stats.betanbinom, n, y)
    return lambda a, b: law.logpmf(y, n, a + _before(wins), b + _before(losses)).sum()


def _rates(rng, name, prior, bend):
    scale, y, way = rng.uniform(0.5, 3, 4), rng.integers(1, 7, 4), rng.integers(3)
    rate, waits = bend(POSITIVE_MISSES)(prior("Gamma")), rng.exponential(size=4)
    if way == 0:
        pm.Poisson(name, rate * scale, observed=y)
        return lambda a, b: stats.nbinom.logpmf(
            y, a + _before(y), 1 / (1 + scale / (b + _before(scale)))
        ).sum()
    if way == 1:
        pm.Exponential(name, scale=scale / rate, observed=waits)
        return lambda a, b: stats.lomax.logpdf(
            waits, a + np.arange(4), scale=scale * (b + _before(waits / scale))
        ).sum()
    pm.Normal(name, y, tau=rate * scale, observed=waits)
    return lambda a, b: stats.multivariate_t(y, np.diag(b / a / scale), 2 * a).logpdf(waits)


def _before(values):
    return np.cumsum(values) - values


def _shares(rng, name, bend):
    a, rows = rng.uniform(0.3, 4, (2, 3)), rng.integers(2, size=8)
    p, y = pm.Dirichlet(f"{name} p", a), np.append(rng.integers(3, size=5), range(3))
    p = bend(
        [
            lambda x: (x + 1e-11) / (1 + 3e-11),
            lambda x: pt.special.softmax(1.000001 * pt.log(x), -1),
        ]
    )(p)
    counts = np.array([np.bincount(y[rows == row], minlength=3) for row in (0, 1)])
    evidence = stats.dirichlet_multinomial.logpmf(counts, a, counts.sum(axis=1)).sum()
    if rng.random() < 0.5:
        pm.Multinomial(name, counts.sum(axis=1), p, observed=counts)
        return evidence
    pm.Categorical(name, p[rows] if rng.random() < 0.5 else p.T[:, rows].T, observed=y)
    return (
        evidence - special.gammaln(counts.sum(axis=1) + 1).sum() + special.gammaln(counts + 1).sum()
    )


def _pair(rng, name, bend):
    """Under one prior, or a mixture of two."""
    (a, b), weight, way = rng.uniform(1, 6, (2, 2)), rng.uniform(0.2, 0.8), rng.integers(3)

    def prior(family):
        law = getattr(pm, family)
        if way == 0:
            return law(f"{name} p", a[0], b[0])
        if way == 1:
            return pm.Mixture(f"{name} p", [weight, 1 - weight], law.dist(a, b))
        z = pm.Bernoulli(f"{name} z", 1 - weight)
        return law(f"{name} p", pt.as_tensor(a)[z], pt.as_tensor(b)[z])

    evidence = rng.choice([_chances, _rates])(rng, name, prior, bend)
    logs = [evidence(*each) for each in zip(a, b, strict=True)]
    return logs[0] if way == 0 else special.logsumexp(logs, b=[weight, 1 - weight])


def conjugate(seed, miss=False):
    """Up to three independent parts."""
    rng = np.random.default_rng(seed)
    count, evidence = rng.integers(1, 4), 0.0
    missed = rng.integers(count) if miss else None
    with pm.Model() as model:
        for number in range(count):
            bend = rng.choice if number == missed else lambda _: lambda x: x
            evidence += rng.choice([_pair, _pair, _shares])(rng, f"y{number}", bend)
    return model, evidence
