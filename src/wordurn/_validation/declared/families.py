"""Exponential families, in which a log-density is linear in a few features of the values."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._validation.declared.evaluation import Declared, family
from wordurn._validation.draws import Quantities

_LEAST = 1e-7  # Below this concentration, the rounding error of a fitted one would show.


class Family(Protocol):
    """`slopes` is state × feature, and values have a leading axis."""

    @property
    def n_features(self) -> int: ...

    def probes(self, count: int, rng: np.random.Generator) -> Quantities: ...

    def features(self, values: Quantities) -> Floats: ...

    def log_integral(self, slopes: Floats) -> Floats:
        """Of exp(slopes · features), or NaN where there is none."""

    def draw(self, slopes: Floats, rng: np.random.Generator) -> Quantities: ...


@dataclass(frozen=True)
class Dirichlets:
    """A Beta variable is the second of two columns."""

    name: str
    shape: tuple[int, ...]
    is_beta: bool

    @property
    def n_features(self) -> int:
        return math.prod(self.shape)

    def concentrations(self, slopes: Floats) -> Floats:
        return slopes.reshape(-1, *self.shape) + 1

    def probes(self, count: int, rng: np.random.Generator) -> Quantities:
        return self.draw(np.zeros((count, self.n_features)), rng)

    def features(self, values: Quantities) -> Floats:
        rows = values[self.name]
        rows = np.stack([1 - rows, rows], axis=-1) if self.is_beta else rows
        return np.log(rows).reshape(len(rows), -1)

    def log_integral(self, slopes: Floats) -> Floats:
        a = self.concentrations(np.where(slopes + 1 < _LEAST, np.nan, slopes))
        logs = special.gammaln(a).sum(axis=-1) - special.gammaln(a.sum(axis=-1))
        return np.asarray(logs.reshape(len(a), -1).sum(axis=1))

    def draw(self, slopes: Floats, rng: np.random.Generator) -> Quantities:
        rows = draw_dirichlet(rng, self.concentrations(slopes))
        return {self.name: np.minimum(rows[..., 1], np.nextafter(1, 0)) if self.is_beta else rows}


@dataclass(frozen=True)
class Gammas:
    name: str
    shape: tuple[int, ...]

    @property
    def n_features(self) -> int:
        return 2 * math.prod(self.shape)

    def probes(self, count: int, rng: np.random.Generator) -> Quantities:
        return {self.name: rng.lognormal(size=(count, *self.shape))}

    def features(self, values: Quantities) -> Floats:
        flat = values[self.name].reshape(-1, self.n_features // 2)
        return np.hstack([np.log(flat), -flat])

    def log_integral(self, slopes: Floats) -> Floats:
        powers, rates = np.split(slopes, 2, axis=1)
        a = np.where((powers + 1 < _LEAST) | (rates <= 0), np.nan, powers + 1)
        return np.asarray((special.gammaln(a) - a * np.log(np.abs(rates))).sum(axis=1))

    def draw(self, slopes: Floats, rng: np.random.Generator) -> Quantities:
        powers, rates = np.split(slopes, 2, axis=1)
        return {self.name: (rng.gamma(powers + 1) / rates).reshape(-1, *self.shape)}


@dataclass(frozen=True)
class Gaussian:
    """All the variables that range over the whole line, jointly."""

    shapes: dict[str, tuple[int, ...]]
    scale: float  # of the probes

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    @property
    def n_features(self) -> int:
        return self.size * (self.size + 3) // 2

    def probes(self, count: int, rng: np.random.Generator) -> Quantities:
        return split(rng.normal(0, self.scale, (count, self.size)), self.shapes)

    def features(self, values: Quantities) -> Floats:
        x = np.hstack([values[name].reshape(len(values[name]), -1) for name in self.shapes])
        x, (rows, columns) = x / self.scale, np.triu_indices(self.size)
        return np.hstack([x, -x[:, rows] * x[:, columns]])

    def _whitened(self, slopes: Floats) -> tuple[Floats, Floats, Floats]:
        """The precision's eigenvalues and eigenvectors, and the mean along those."""
        half = np.zeros((len(slopes), self.size, self.size))
        half[:, *np.triu_indices(self.size)] = slopes[:, self.size :]
        precisions, axes = np.linalg.eigh(half + half.mT)
        precisions[precisions <= 1e-12 * np.abs(precisions).max()] = np.nan
        return precisions, axes, (slopes[:, None, : self.size] @ axes)[:, 0] / precisions

    def log_integral(self, slopes: Floats) -> Floats:
        precisions, _, means = self._whitened(slopes)
        logs = precisions * means**2 + np.log(2 * np.pi * self.scale**2 / precisions)
        return np.asarray(logs.sum(axis=1) / 2)

    def draw(self, slopes: Floats, rng: np.random.Generator) -> Quantities:
        distinct, inverse = np.unique(slopes, axis=0, return_inverse=True)
        precisions, axes, means = (part[inverse] for part in self._whitened(distinct))
        along = rng.normal(means, precisions**-0.5)
        return split(self.scale * (axes @ along[..., None])[..., 0], self.shapes)


def families_of(declared: Declared, scale: float) -> list[Family] | None:
    """The family that each continuous variable's posterior has, if the model is conjugate."""
    found: list[Family] = []
    normal = {}
    for name in declared.continuous:
        shape, is_beta = declared.shapes[name], declared.is_beta(name)
        if name in declared.tables:
            found.append(Dirichlets(name, (*shape, 2) if is_beta else shape, is_beta))
        elif (kind := family(declared.model[name])) in ("gamma", "exponential"):
            found.append(Gammas(name, shape))
        elif kind in ("normal", "multivariate_normal", "flat"):
            normal[name] = shape
        else:
            return None
    return [*found, Gaussian(normal, scale)] if normal else found


def split(columns: Array, shapes: dict[str, tuple[int, ...]]) -> Quantities:
    ends = np.cumsum([0, *map(math.prod, shapes.values())])
    return {
        name: columns[:, start:stop].reshape(len(columns), *shape)
        for (name, shape), start, stop in zip(shapes.items(), ends, ends[1:], strict=False)
    }
