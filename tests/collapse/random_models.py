"""Random small models of the covered class, in random spellings."""

import warnings

import numpy as np
import pymc as pm
import pytensor.tensor as pt

MOST_STATES = 250


class Builder:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.tables = []  # (variable, batch shape, width or None for a Beta)
        self.latents = []  # (variable, size, width)
        self.states, self.names = 1, (f"v{n}" for n in range(1000))

    def chance(self, p):
        return self.rng.random() < p

    def one_of(self, options):
        return options[self.rng.integers(len(options))]

    def data(self, values):
        return pm.Data(next(self.names), values) if self.chance(0.3) else pt.as_tensor(values)

    def concentration(self, shape):
        return self.data(self.rng.uniform(0.2, 2, shape))

    def table(self, width, batch, *, may_be_fixed):
        reusable = [table for table in self.tables if table[2] == width]
        if reusable and self.chance(0.3):
            return self.one_of(reusable)[:2]
        if may_be_fixed and self.chance(0.15):
            rows = self.rng.dirichlet(np.full(width or 2, 2), batch)
            return self.data(rows if width else rows[..., 0]), batch
        own, name = self.one_of([(), batch]), next(self.names)
        if width is None:
            variable = pm.Beta(name, self.concentration(own), self.concentration(()), shape=batch)
        else:
            a = self.concentration((*own, width)) if self.chance(0.7) else np.full(width, 0.4)
            variable = pm.Dirichlet(name, a, shape=(*batch, width))
        self.tables.append((variable, batch, width))
        return variable, batch

    def spread(self, latent, size):
        variable, own_size, _ = latent
        if own_size == size and self.chance(0.7):
            return variable
        return variable[self.data(self.rng.integers(-own_size, own_size, size))]

    def index(self, length, size, latent):
        if latent is None:
            return self.data(self.rng.integers(-length, length, self.one_of([(), size])))
        z, width = self.spread(latent, size), latent[2]
        if width <= length and self.chance(0.8):
            return z
        if self.chance(0.5):
            return (z + self.rng.integers(3, size=size)) % length
        return self.data(self.rng.integers(-length, length, (size, width)))[np.arange(size), z]

    def rows(self, width, size, parents):
        axes = [*parents, *[None] * self.chance(0.4)]
        self.rng.shuffle(axes)
        batch = tuple(2 if axis is None else axis[2] for axis in axes)
        table, batch = self.table(width, batch, may_be_fixed=bool(self.tables))
        if len(batch) == 1 and self.chance(0.15):
            other, _ = self.table(width, (), may_be_fixed=True)
            table = pt.concatenate([table, other.reshape((-1, width) if width else (-1,))[:1]])
            batch = (batch[0] + 1,)
        axes += [None] * len(batch)
        p = table[tuple(map(self.index, batch, [size] * len(batch), axes))] if batch else table
        if width is None and self.chance(0.3):
            p = 1 - p
        return pm.Deterministic(next(self.names), p) if self.chance(0.15) else p

    def variable(self, *, latent):
        width = self.one_of([None, 2, 2, 3, 3, 5] if latent else [None, 2, 3])
        size = int(self.rng.integers(1, 4) if latent else self.rng.integers(2, 7))
        while latent and size and self.states * (width or 2) ** size > MOST_STATES:
            size -= 1
        if not size:
            return
        count = self.one_of([0, 1] if latent else [1, 1, 1, 2]) if self.latents else 0
        p = self.rows(width, size, [self.one_of(self.latents) for _ in range(count)])
        if self.latents and self.chance(0.2):
            switch = pt.eq(self.spread(self.one_of(self.latents), size), 0)
            p = pt.where(switch[:, None] if width else switch, p, self.rows(width, size, []))
        values = self.rng.integers(width or 2, size=size)
        if not latent:
            observed = self.data(values)
        elif size > 1 and self.chance(0.2):
            observed = np.ma.masked_array(values, np.arange(size) != self.rng.integers(size))
        else:
            observed = None
        family = pm.Categorical if width else pm.Bernoulli
        variable = family(next(self.names), p, shape=size, observed=observed)
        if latent:
            self.latents.append((variable, size, width or 2))
            self.states *= (width or 2) ** size


def random_model(seed):
    builder = Builder(seed)
    with pm.Model() as model, warnings.catch_warnings():
        warnings.simplefilter("ignore", pm.exceptions.ImputationWarning)
        for latent in [True] * builder.one_of([1, 2, 3]) + [False] * builder.one_of([1, 1, 2]):
            builder.variable(latent=latent)
    return model
