"""What to compare in any PyMC model, where labels may switch."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from wordurn._core.arrays import Array
from wordurn._models.graphs.variables import family
from wordurn._validation.declared.evaluation import Declared
from wordurn._validation.draws import Quantities

_ELEMENTS = 8  # of each variable
FLOOR = 1e-30  # Samplers may underflow at different places below this.
_MOST_AXES = 8  # of one length, to try every set of


class Comparables:
    def __init__(self, declared: Declared) -> None:
        self.declared = declared
        if declared.latent:
            self.switching = {name for name in declared.unknown if self._has_labels(name)}
        else:
            self.switching = _symmetric_variables(declared)

    def _has_labels(self, name: str) -> bool:
        kinds = "beta", "bernoulli", "categorical"
        return bool(self.declared.shapes[name]) or family(self.declared.model[name]) in kinds

    def __call__(self, values: Quantities) -> Quantities:
        """For each draw, quantities that no relabelling changes."""
        floored = {
            name: np.where(np.abs(values[name]) < FLOOR, FLOOR, values[name])
            for name in self.declared.continuous
        }
        parts = [dict(self._of(batch)) for batch in self.declared.batches(values | floored)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _of(self, batch: Quantities) -> Iterator[tuple[str, Array]]:
        declared, terms = self.declared, self.declared.log_terms(batch)
        for name in declared.names:
            shape, logs = declared.shapes[name], terms[name]
            labels = some_elements(name, shape)
            is_discrete = not declared.model[name].dtype.startswith("float")
            if is_discrete and logs.shape[1] == math.prod(shape):
                for element, label in labels.items():
                    yield f"probability of the value of {label}", _rounded(np.exp(logs[:, element]))
            if name not in declared.tables:  # whose density rounding can make infinite
                yield f"log-probability of {name}", _rounded(logs.sum(axis=1))
            if name in declared.observed:
                continue
            flat = batch[name].reshape(len(logs), -1)
            if name not in self.switching:
                for element, label in labels.items():
                    own = flat[:, element]
                    yield label, _rounded(own) if name in declared.tables else own
            elif is_discrete:
                for one, other in itertools.combinations(labels, 2):
                    yield f"{labels[one]} = {labels[other]}", flat[:, one] == flat[:, other]
            elif name in declared.tables:
                squares = flat**2 + (1 - flat) ** 2 if declared.is_beta(name) else flat**2
                yield f"sum of squares of {name}", _rounded(squares.sum(axis=1))
            else:
                yield f"least value of {name}", flat.min(axis=1)
                yield f"greatest value of {name}", flat.max(axis=1)


def _rounded(values: Array) -> Array:
    """Rounding keeps a constant from looking like a quantity with a tiny variance."""
    return np.clip(np.nan_to_num(values, nan=-np.inf), -1e30, 1e30).astype(np.float32)


def some_elements(name: str, shape: tuple[int, ...]) -> dict[int, str]:
    size = math.prod(shape)
    chosen = np.unique(np.linspace(0, size - 1, min(size, _ELEMENTS)).astype(int)).tolist()
    places = {n: ", ".join(map(str, np.unravel_index(n, shape))) for n in chosen}
    return {n: f"{name}[{place}]" if shape else name for n, place in places.items()}


def _symmetric_variables(declared: Declared) -> set[str]:
    """Those whose first two labels can swap with no change in the density, as a mixture's can."""
    by_length = defaultdict(list)
    for name in declared.unknown:
        for axis, length in enumerate(declared.shapes[name], 1):
            if length > 1:
                by_length[length].append((name, axis))
    swaps = [
        chosen
        for axes in by_length.values()
        for count in (range(1, len(axes) + 1) if len(axes) <= _MOST_AXES else [len(axes)])
        for chosen in itertools.combinations(axes, count)
    ]
    if not swaps:
        return set()
    _, point = declared.from_free(np.random.default_rng(0).normal(size=(1, declared.n_free)))
    points = {name: np.repeat(values, len(swaps) + 1, axis=0) for name, values in point.items()}
    for number, chosen in enumerate(swaps):
        for name, axis in chosen:
            along = np.moveaxis(points[name], axis, 1)
            along[number, [0, 1]] = along[number, [1, 0]]
    *after, before = declared.log_density(points)
    return {
        name
        for chosen, height in zip(swaps, after, strict=True)
        if np.isfinite(before) and math.isclose(height, before, rel_tol=1e-13, abs_tol=1e-10)
        for name, _ in chosen
    }
