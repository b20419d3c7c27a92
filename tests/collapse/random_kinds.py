"""Random toys that join the kinds of prior and child, each in PyMC and again in NumPy."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from collapse.weighing import Prior
from scipy import special, stats

import wordurn as wu


class Toy:
    """A pair holds something in PyMC, and the same thing in each of the prior's draws."""

    def __init__(self, seed):
        self.rng, self.prior = np.random.default_rng(seed), Prior()
        self.k, self.n = self.rng.integers(2, 4), self.rng.integers(3, 5)
        self.names = (f"v{number}" for number in range(100))

    def about(self, centre, *shape):
        return centre * self.rng.uniform(0.6, 1.6, shape)

    def gamma(self, mean, *shape):
        name, a = next(self.names), self.about(4, *shape)
        return pm.Gamma(name, a, 4 / mean), self.prior.draw(name, "gamma", a, mean / 4, shape=shape)

    def normal(self, *shape):
        name, mu = next(self.names), self.rng.normal(0, 0.7, shape)
        return pm.Normal(name, mu, 0.8), self.prior.draw(name, "normal", mu, 0.8, shape=shape)

    def dirichlet(self, *shape):
        """Its concentration is fixed, or learned in one of three ways."""
        ours = own = self.about(1.2, *shape)
        ends = (slice(None), *[None] * len(shape))
        match self.rng.integers(5):
            case 0:
                scale, own_scale = self.gamma(1)
                ours, own = scale * ours, own_scale[ends] * own
            case 1:
                (b, own_b), x = self.normal(shape[-1]), self.about(0.5, *shape[:-1], 1)
                ours, own = pt.exp(x * b), np.exp(x * own_b[(*ends[:-1], slice(None))])
            case 2:
                name, a = next(self.names), self.about(4, shape[-1])
                ours = 3 * pm.Dirichlet(name, a)
                own = 3 * self.prior.dirichlet(name, a, a.shape)[(*ends[:-1], slice(None))]
        name = next(self.names)
        return pm.Dirichlet(name, ours, shape=shape), self.prior.dirichlet(name, own, shape)

    def observe(self, family, parameters, own):
        """The data are simulated from the first draw."""
        data = own.rvs(random_state=self.rng)[0]
        family(next(self.names), *parameters, observed=data)
        self.prior.observe((own.logpmf if hasattr(own.dist, "pmf") else own.logpdf)(data))

    def observe_counts(self, ours, own, total):
        counts = self.rng.multinomial(total, own[0])
        if total == 1:
            pm.Categorical(next(self.names), ours, observed=counts.argmax(axis=1))
        else:
            pm.Multinomial(next(self.names), total, ours, observed=counts)
        self.prior.observe(special.xlogy(counts, own))

    def chosen(self, pair):
        return pair[0][self.z], self.prior.pick(pair[1], self.own)


def grouped(toy):
    (theta, own), group = toy.dirichlet(2, toy.k), toy.rng.integers(2, size=toy.n)
    return pm.Categorical("z", theta[group]), toy.prior.categorical("z", own[:, group], (toy.n,))


def chained(toy):
    (start, own_start), (move, own_move) = toy.dirichlet(toy.k), toy.dirichlet(toy.k, toy.k)
    lengths, states = toy.rng.multinomial(toy.n, [0.6, 0.4]), []
    for place in np.concatenate(list(map(np.arange, lengths))):
        p = own_move[np.arange(toy.prior.n), states[-1]] if place else own_start
        states.append(toy.prior.categorical(None, p, ()))
    return wu.MarkovChain("z", start, move, lengths), toy.prior.keep("z", np.column_stack(states))


def words(toy):
    toy.observe_counts(*toy.chosen(toy.dirichlet(toy.k, 3)), total=toy.rng.integers(1, 4))


def mixed_words(toy):
    (weights, own), (rows, own_rows) = toy.dirichlet(toy.k, 2), toy.dirichlet(2, 3)
    toy.observe_counts(*toy.chosen((weights @ rows, own @ own_rows)), total=1)


def subset_words(toy):
    """Each value of the latent allows the first term and one other."""
    name, a = next(toy.names), toy.about(1, 2)
    places = np.arange(toy.k)[:, None], np.array([[0, toy.rng.integers(1, 3)]] * toy.k)
    own = np.zeros((toy.prior.n, toy.k, 3))
    own[:, *places] = toy.prior.dirichlet(name, a, (toy.k, 2))
    ours = pt.zeros((toy.k, 3))[places].set(pm.Dirichlet(name, a, shape=(toy.k, 2)))
    toy.observe_counts(*toy.chosen((ours, own)), total=1)


def successes(toy):
    name, a, trials = next(toy.names), toy.about(2, toy.k), toy.rng.integers(1, 8)
    p, own = toy.chosen((pm.Beta(name, a, 2), toy.prior.draw(name, "beta", a, 2, shape=a.shape)))
    toy.observe(pm.Binomial, (trials, p), stats.binom(trials, own))


def events(toy):
    (rate, own), exposure = toy.chosen(toy.gamma(2, toy.k)), toy.about(1, len(toy.own.T))
    toy.observe(pm.Poisson, (rate * exposure,), stats.poisson(own * exposure))


def waits(toy):
    rate, own = toy.chosen(toy.gamma(1, toy.k))
    toy.observe(pm.Exponential, (rate,), stats.expon(scale=1 / own))


def measurements(toy):
    (mean, own), (sigma, own_sigma) = toy.chosen(toy.normal(toy.k)), toy.gamma(1)
    toy.observe(pm.Normal, (1 + mean, sigma), stats.norm(1 + own, own_sigma[:, None]))


def stamps(toy):
    a, own = toy.chosen(toy.gamma(2, toy.k))
    toy.observe(pm.Beta, (a, 2), stats.beta(own, 2))


def responses(toy):
    eta, own = toy.chosen(toy.normal(toy.k))
    group = toy.rng.integers(2, size=own.shape[1])
    sums, own_sums = pt.zeros(2)[group].inc(eta), own @ np.eye(2)[group]
    toy.observe(pm.Laplace, (sums, 0.7), stats.laplace(own_sums, 0.7))


CHILDREN = words, mixed_words, subset_words, successes, events, waits, measurements, stamps
CHILDREN += (responses,)


def random_kind(seed):
    """Any 18 seeds in a row give each kind of child to each kind of latent."""
    toy = Toy(seed)
    with pm.Model() as model:
        z, own = (grouped, chained)[seed % 2](toy)
        for child in (seed % len(CHILDREN), toy.rng.integers(len(CHILDREN))):
            sites = toy.rng.integers(toy.n, size=toy.rng.integers(2, 4))
            toy.z, toy.own = z[sites], own[:, sites]
            CHILDREN[child](toy)
    return model, toy.prior
