"""The posterior of a model with one or two unknown numbers, on a grid.

The grid is even in t, where the free coordinates are centre + frame · sinh(t). So it is fine near
the mass, and still reaches far into the tails. Each pass centres and shears the next.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from wordurn._core.arrays import Floats
from wordurn._validation.declared.evaluation import Declared
from wordurn._validation.draws import Quantities

_REACH = 12.0  # sinh of it is 80,000
_NODES = {1: (2001, 40_001), 2: (101, 401)}  # along an axis: to find the mass, and then to weigh it
_PASSES = 30
_TOLERANCE = 2e-3  # of probability


@dataclass(frozen=True, eq=False)
class WeighedGrid:
    declared: Declared
    centre: Floats
    frame: Floats
    nodes: Floats  # node × coordinate, in t
    step: float
    log_density: Floats

    @classmethod
    def over(cls, declared: Declared, centre: Floats, frame: Floats, count: int) -> "WeighedGrid":
        axis, step = np.linspace(-_REACH, _REACH, count, retstep=True)
        nodes = np.stack(np.meshgrid(*[axis] * len(centre), indexing="ij"), -1)
        nodes = nodes.reshape(-1, len(centre))
        logs = declared.from_free(centre + np.sinh(nodes) @ frame.T)[0]
        return cls(declared, centre, frame, nodes, float(step), logs)

    def weights(self, power: float = 1) -> Floats:
        volumes = np.log(np.cosh(self.nodes)).sum(axis=1)
        logs = np.maximum(self.log_density - self.log_density.max(), -1e4)
        return np.asarray(special.softmax(power * logs + volumes))

    def refocused(self) -> tuple[Floats, Floats]:
        """A centre and a frame, from the squared density, which has moments under any tails."""
        weights, points = self.weights(2), np.sinh(self.nodes)
        mean = weights @ points
        spread = (points - mean).T * weights @ (points - mean)
        # Mass that one node holds may lie anywhere in its cell.
        spread += np.diag(weights @ (self.step * np.cosh(self.nodes)) ** 2)
        return self.centre + self.frame @ mean, self.frame @ np.linalg.cholesky(spread)

    def is_resolved(self) -> bool:
        """Whether the edges are empty, and every other node alone gives the same mass."""
        size = len(self.centre)
        weights = self.weights()
        if weights[np.abs(self.nodes).max(axis=1) > _REACH - 1].sum() > _TOLERANCE / 10:
            return False
        table = weights.reshape([round(len(weights) ** (1 / size))] * size)
        halves = product((slice(0, None, 2), slice(1, None, 2)), repeat=size)
        return all(abs(2**size * table[half].sum() - 1) < _TOLERANCE for half in halves)

    def draw(self, count: int, rng: np.random.Generator) -> Quantities:
        """Independent draws, but for any that fall over an edge of the support."""
        t = self.nodes[rng.choice(len(self.nodes), count, p=self.weights())]
        t = t + self.step * rng.uniform(-0.5, 0.5, t.shape)
        logs, values = self.declared.from_free(self.centre + np.sinh(t) @ self.frame.T)
        return {name: each[np.isfinite(logs)] for name, each in values.items()}


def quadrature(declared: Declared) -> WeighedGrid | None:
    """None if the model has more unknowns, or a posterior that the grid does not resolve."""
    if declared.latent or declared.n_free not in _NODES:
        return None
    centre, frame = np.zeros(declared.n_free), np.eye(declared.n_free)
    coarse, fine = _NODES[declared.n_free]
    for _ in range(_PASSES):
        grid = WeighedGrid.over(declared, centre, frame, coarse)
        if not np.isfinite(grid.log_density).any():
            return None
        centre, frame = grid.refocused()
        change = np.linalg.solve(grid.frame, np.column_stack([frame, centre - grid.centre]))
        if np.abs(change - np.eye(*change.shape)).max() < 0.2:
            grid = WeighedGrid.over(declared, centre, frame, fine)
            return grid if grid.is_resolved() else None
    return None
