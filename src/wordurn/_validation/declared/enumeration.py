"""The exact posterior of a model that is conjugate given its discrete variables, if it has any."""

import math
from dataclasses import dataclass

import numpy as np
from pymc.pytensorf import rvs_in_graph
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._models.graphs.variables import evaluate, shape_of
from wordurn._validation.declared.evaluation import Declared, family
from wordurn._validation.declared.families import Dirichlets, Family, families_of, split
from wordurn._validation.draws import Quantities

MOST_EVALUATIONS, _MOST_PROBES = 500_000, 500
_SPARE = 5


@dataclass(frozen=True, eq=False)
class ListedStates:
    """Every possible state, its log p(state, data), and each family's slopes given it."""

    declared: Declared
    states: Quantities
    log_joint: Floats
    conditionals: list[tuple[Family, Floats]]

    @property
    def probabilities(self) -> Floats:
        return np.asarray(special.softmax(self.log_joint))

    @property
    def concentrations(self) -> Quantities:
        """Each table's Dirichlet, given each state."""
        return {
            each.name: each.concentrations(slopes)
            for each, slopes in self.conditionals
            if isinstance(each, Dirichlets)
        }

    def draw(self, count: int, rng: np.random.Generator) -> Quantities:
        """Independent draws from the posterior."""
        return self.given(rng.choice(len(self.log_joint), count, p=self.probabilities), rng)

    def given(self, chosen: Array, rng: np.random.Generator) -> Quantities:
        values = {name: each[chosen] for name, each in self.states.items()}
        for each, slopes in self.conditionals:
            values |= each.draw(slopes[chosen], rng)
        return values


def latent_widths(declared: Declared) -> dict[str, int] | None:
    """A bound on each discrete variable's values, if all of them lie from 0 to a fixed one."""
    widths = {}
    for name in declared.latent:
        node, kind = declared.model[name].owner, family(declared.model[name])
        if kind == "bernoulli":
            widths[name] = 2
        elif kind in ("categorical", "markov_chain"):
            widths[name] = shape_of(node.op.dist_params(node)[0])[-1]
        elif kind in ("discrete_uniform", "binomial"):
            bounds = list(node.op.dist_params(node)[: 1 if kind == "binomial" else 2])
            if rvs_in_graph(bounds) or np.min((ends := evaluate(bounds))[0]) < 0:
                return None
            widths[name] = int(np.max(ends[-1])) + 1
        else:
            return None
    return widths


def enumerate_states(declared: Declared, widths: dict[str, int]) -> ListedStates | None:
    """Sum over the latent variables, which take `widths` values each.

    Given a state, a conjugate model's log-density is linear in its families' features. Evaluating
    it at random values yields the slopes, and so the integral. Spare evaluations, and more at draws
    from the answer, confirm the form. None means another form, or too much work.
    """
    if any(name not in declared.tables for name in declared.constrained):
        return None
    # The slopes of a Gaussian are precise only near the scale of the probes.
    for scale in (1.0, 1e3, 1e6):
        if (families := families_of(declared, scale)) is None:
            return None
        fitted = _fit(declared, widths, families)
        if fitted is not None or declared.continuous == declared.tables:
            return fitted
    return None


def _fit(declared: Declared, widths: dict[str, int], families: list[Family]) -> ListedStates | None:
    n_probes = sum(each.n_features for each in families) + _SPARE
    sizes = [declared.size([name]) for name in declared.latent]
    radices = np.repeat([widths[name] for name in declared.latent], sizes).astype(int)
    if n_probes > _MOST_PROBES or np.log(radices).sum() > math.log(MOST_EVALUATIONS / n_probes):
        return None
    places = np.cumprod([1, *radices])
    digits = np.arange(places[-1])[:, None] // places[:-1] % radices
    states = split(digits, {name: declared.shapes[name] for name in declared.latent})
    rng = np.random.default_rng(0)
    probes = {name: x for each in families for name, x in each.probes(n_probes, rng).items()}

    def heights(chosen: Array, count: int) -> Floats:
        state, probe = np.repeat(chosen, count), np.tile(np.arange(count), len(chosen))
        values = {name: z[state] for name, z in states.items()}
        values |= {name: x[probe] for name, x in probes.items()}
        return declared.log_density(values).reshape(len(chosen), count)

    def design(values: Quantities, count: int) -> Floats:
        with np.errstate(divide="ignore"):
            return np.column_stack([*(each.features(values) for each in families), np.ones(count)])

    possible = np.flatnonzero(np.isfinite(heights(np.arange(len(digits)), 2)).any(axis=1))
    if not len(possible) or not np.isfinite(found := heights(possible, n_probes)).all():
        return None
    fitted = found @ np.linalg.pinv(features := design(probes, n_probes)).T
    if np.abs(fitted @ features.T - found).max() > 1e-8 + 1e-9 * np.abs(found).max():
        return None
    *slopes, constant = np.split(fitted, np.cumsum([f.n_features for f in families], dtype=int), 1)
    conditionals = list(zip(families, slopes, strict=True))
    log_joint = constant[:, 0] + sum(each.log_integral(own) for each, own in conditionals)
    if not np.isfinite(log_joint).all():
        return None
    kept = {name: values[possible] for name, values in states.items()}
    listed = ListedStates(declared, kept, log_joint, conditionals)

    chosen = rng.choice(len(possible), 50, p=listed.probabilities)
    drawn = listed.given(chosen, rng)
    features = design(drawn, len(chosen))
    is_plain = np.isfinite(features).all(axis=1)  # A sparse draw may have underflowed.
    gaps = (fitted[chosen] * features)[is_plain].sum(axis=1) - declared.log_density(drawn)[is_plain]
    return listed if np.all(np.abs(gaps) < 1e-3) else None
