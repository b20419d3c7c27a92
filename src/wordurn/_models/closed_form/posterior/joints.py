"""The joint distribution of several elements, where it has a name."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special, stats

from wordurn._core.arrays import Array, Floats
from wordurn._models.closed_form.posterior.gaussians import MOST_DEPENDENT
from wordurn._models.closed_form.posterior.integration import GivenStates
from wordurn._models.closed_form.posterior.marginals import (
    FIRST,
    LAW,
    LOC,
    SCALE,
    SECOND,
    SOURCE,
    Law,
    MixedMarginals,
    frozen,
    linear_parts,
)
from wordurn._models.closed_form.symbolic.algebra import Algebra
from wordurn._models.closed_form.symbolic.expression import Expression
from wordurn._models.conjugate.exact.mixtures import MixedDistribution


def joint_of(
    algebra: Algebra, flat: Expression, known: GivenStates, state: int, table: Floats
) -> Any:
    """Of a vector in one state, given its elements' laws. None if it has no name."""
    laws, sources = table[:, LAW], table[:, SOURCE]
    has_one_source = len(np.unique(sources)) == 1

    def normal(count: int) -> tuple[Floats, Floats]:
        part = flat.take(np.arange(count))
        mean, root = linear_parts(algebra, part, known, np.full(count, state))
        return mean, root[:, np.unique(root.indices)].toarray()

    if has_one_source and (laws == Law.BETA).all():
        distinct = np.unique(flat.entries.monomial)
        size = np.sum(algebra.unknowns.simplex_of == algebra.unknowns.simplex_of[int(sources[0])])
        is_whole = len(distinct) == len(table) == size and (table[:, [LOC, SCALE]] == [0, 1]).all()
        return stats.dirichlet(table[:, FIRST]) if is_whole else None
    if not has_one_source or len(table) > MOST_DEPENDENT:
        return None
    if (laws == Law.NORMAL).all():
        return _normal(*normal(len(table)))
    if not (laws[:-1] == Law.STUDENT).all():
        return None
    place = state, int(sources[0])
    shape, rate = known.shapes[place], known.rates[place]
    if laws[-1] == Law.STUDENT:
        mean, root = normal(len(table))
        return _student(mean, root * np.sqrt(rate / shape), 2 * shape)
    if table[-1, LOC]:
        return None
    (mean, root), (size, power) = normal(len(table) - 1), table[-1, [SCALE, SECOND]]
    if len(mean) == 1 and laws[-1] == Law.INVERSE_GAMMA:
        return stats.normal_inverse_gamma(mean[0], size / rate / (root**2).sum(), shape, size)
    spread = _normal(0 * mean, root * np.sqrt(rate))
    return ScaledNormal(mean, spread, frozen(Law(laws[-1]), table[-1]), size, power)


def _cholesky(root: Floats) -> Floats | None:
    """Of root · rootᵀ, without forming it. None if that is singular."""
    if root.shape[0] > root.shape[1]:
        return None
    lower = np.linalg.qr(root.T, mode="r").T
    is_regular = np.abs(np.diag(lower)) > 1e-12 * np.linalg.norm(root, axis=1)
    return lower * np.sign(np.diag(lower)) if is_regular.all() else None


def _normal(mean: Floats, root: Floats) -> Any:
    if (lower := _cholesky(root)) is None:
        return stats.multivariate_normal(mean, root @ root.T, allow_singular=True)
    return stats.multivariate_normal(mean, stats.Covariance.from_cholesky(lower))


def _student(loc: Floats, root: Floats, degrees: float) -> Any:
    student = stats.multivariate_t(loc, root @ root.T, degrees, allow_singular=True)
    if (lower := _cholesky(root)) is not None:
        # SciPy drops each direction whose variance is under 1e-9 of the largest.
        inverse = linalg.solve_triangular(lower, np.eye(len(loc)), lower=True)
        log_pdet = 2 * np.log(np.diag(lower)).sum()
        student.shape_info = SimpleNamespace(U=inverse.T, log_pdet=log_pdet, rank=len(loc))
    return student


@dataclass(frozen=True, eq=False)
class ScaledNormal:
    """Normal values x together with the variance, precision or sd s that scales them.

    Given s, x is `centre` plus a draw of `spread`, over the root of (s / `size`) ** `power`.
    Its methods take and give (x, s), as those of SciPy's `normal_inverse_gamma` do.
    """

    centre: Floats
    spread: Any
    scale: Any
    size: float
    power: float

    def _root(self, s: ArrayLike) -> Floats:
        return np.asarray((np.asarray(s) / self.size) ** (self.power / 2))

    def logpdf(self, x: ArrayLike, s: ArrayLike) -> Any:
        root = self._root(s)
        x = np.asarray(x)[..., None] if len(self.centre) == 1 else np.asarray(x)
        given = self.spread.logpdf((x - self.centre) * root[..., None])
        return given + self.spread.cov_object.rank * np.log(root) + self.scale.logpdf(s)

    def pdf(self, x: ArrayLike, s: ArrayLike) -> Any:
        return np.exp(self.logpdf(x, s))

    def rvs(
        self, size: int = 1, random_state: np.random.Generator | int | None = None
    ) -> tuple[Floats, Floats]:
        rng = np.random.default_rng(random_state)
        s, noise = self.scale.rvs(size, rng), self.spread.rvs(size, rng).reshape(size, -1)
        x = self.centre + noise / self._root(s)[:, None]
        return x[:, 0] if len(self.centre) == 1 else x, s

    def mean(self) -> tuple[Any, float]:
        return self.centre[0] if len(self.centre) == 1 else self.centre, self.scale.mean()


@dataclass(frozen=True, eq=False)
class MixedJoints(MixedDistribution):
    """Its moments and draws have a column for each element."""

    marginals: MixedMarginals

    def mean(self) -> Any:
        return self.marginals.mean()

    def var(self) -> Any:
        return self.marginals.var()

    def rvs(self, size: int = 1, random_state: np.random.Generator | int | None = None) -> Array:
        rng = np.random.default_rng(random_state)
        counts, rows = rng.multinomial(size, special.softmax(self.log_weights)), []
        for part, count in zip(self.components, counts, strict=True):
            if count:
                drawn = part.rvs(size=count, random_state=rng)
                columns = drawn if isinstance(drawn, tuple) else [drawn]
                rows.append(np.hstack([np.reshape(each, (count, -1)) for each in columns]))
        return rng.permutation(np.concatenate(rows))
