"""A PyMC model as PyMC itself evaluates it. Nothing here knows how `collapse` reads a graph."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_remove_check_parameter
from pytensor.compile.mode import Mode
from pytensor.graph import clone_replace, rewrite_graph, vectorize_graph
from pytensor.graph.rewriting.basic import in2out
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.errors import InputError
from wordurn._validation.draws import Quantities

# These graphs are small and run on whole batches, so compiling them would not pay.
_INTERPRETED = Mode(linker="py", optimizer=None)
_BATCH_CELLS = 4_000_000
MOST_EVALUATIONS = 500_000


class Declared:
    """Evaluates the model on values that have one leading axis, of draws."""

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        self.observed = [variable.name for variable in model.observed_RVs]
        self.latent = [v.name for v in model.free_RVs if v.dtype.startswith("int")]
        self.tables = [v.name for v in model.free_RVs if v.name not in self.latent]
        self.names = [variable.name for variable in model.basic_RVs]
        example = self.prior_draws(1, seed=0)
        self.shapes = {name: values.shape[1:] for name, values in example.items()}
        data = [model.rvs_to_values[variable] for variable in model.observed_RVs]
        self.data = dict(zip(self.observed, _interpret([], data)(), strict=True))

        values = {v: pt.tensor(dtype=v.dtype, shape=self.shapes[v.name]) for v in model.basic_RVs}
        terms = [pm.logp(v, value, warn_rvs=False) for v, value in values.items()]
        terms = clone_replace([*terms, *model.potentials], values, rebuild_strict=False)
        terms = rewrite_graph(terms, (), in2out(local_remove_check_parameter))
        batched = {
            v: pt.tensor(dtype=v.dtype, shape=(None, *v.type.shape)) for v in values.values()
        }
        self._terms = _interpret(list(batched.values()), vectorize_graph(terms, batched))
        widest = max(max(shape, default=1) for shape in self.shapes.values())
        self._batch = max(1, _BATCH_CELLS // (widest * sum(map(math.prod, self.shapes.values()))))

    def prior_draws(self, count: int, *, seed: int) -> Quantities:
        drawn = pm.draw(self.model.basic_RVs, draws=count + 1, random_seed=seed, mode=_INTERPRETED)
        return {name: values[:count] for name, values in zip(self.names, drawn, strict=True)}

    def log_terms(self, values: Quantities) -> Quantities:
        """Each variable's and Potential's log-density, as draw × element. Data may be left out."""
        count = len(values[self.tables[0]])
        known = {name: np.asarray(data)[None] for name, data in self.data.items()} | values
        inputs = [
            np.broadcast_to(known[v.name].astype(v.dtype), (count, *self.shapes[v.name]))
            for v in self.model.basic_RVs
        ]
        with np.errstate(all="ignore"):
            batches = [
                self._terms(*(array[start : start + self._batch] for array in inputs))
                for start in range(0, count, self._batch)
            ]
        names = self.names + [potential.name for potential in self.model.potentials]
        return {
            name: np.concatenate(parts).reshape(count, -1)
            for name, parts in zip(names, zip(*batches, strict=True), strict=True)
        }

    def log_density(self, values: Quantities) -> Floats:
        return np.asarray(sum(terms.sum(axis=1) for terms in self.log_terms(values).values()))

    def is_beta(self, name: str) -> bool:
        return bool(self.model[name].owner.op.ndim_supp == 0)


def _interpret(inputs: list[Any], outputs: list[Any]) -> Any:
    return pytensor.function(inputs, outputs, mode=_INTERPRETED, on_unused_input="ignore")


@dataclass(frozen=True, eq=False)
class ListedStates:
    """Every possible state, its log p(state, data), and each table's Dirichlet given it."""

    declared: Declared
    states: Quantities
    log_joint: Floats
    concentrations: Quantities

    @property
    def probabilities(self) -> Floats:
        return np.asarray(special.softmax(self.log_joint))

    def draw(self, count: int, rng: np.random.Generator) -> Quantities:
        """Independent draws from the posterior."""
        chosen = rng.choice(len(self.log_joint), count, p=self.probabilities)
        tables = {name: draw_dirichlet(rng, a[chosen]) for name, a in self.concentrations.items()}
        states = {name: values[chosen] for name, values in self.states.items()}
        return states | _as_declared(self.declared, tables)


def _as_declared(declared: Declared, tables: Quantities) -> Quantities:
    below_one = np.nextafter(1, 0)
    return {
        name: np.minimum(rows[..., 1], below_one) if declared.is_beta(name) else rows
        for name, rows in tables.items()
    }


def enumerate_states(declared: Declared, widths: dict[str, int]) -> ListedStates | None:
    """Sum over the latent variables, which take `widths` values each; None if that is too much.

    Given a state, a conjugate model's log-density is c + Σ (a - 1) log t over the cells t of its
    tables. Evaluating it at random tables yields c and every a, and so the integral. Spare
    evaluations confirm the form.
    """
    shapes = {
        name: declared.shapes[name] + (2,) * declared.is_beta(name) for name in declared.tables
    }
    n_probes = sum(map(math.prod, shapes.values())) + 5
    sizes = [math.prod(declared.shapes[name]) for name in declared.latent]
    radices = np.repeat([widths[name] for name in declared.latent], sizes).astype(int)
    if n_probes > 500 or np.log(radices).sum() > math.log(MOST_EVALUATIONS / n_probes):
        return None
    places = np.cumprod([1, *radices])
    digits = np.arange(places[-1])[:, None] // places[:-1] % radices
    states = _split(digits, {name: declared.shapes[name] for name in declared.latent})
    rng = np.random.default_rng(0)
    probes = {name: draw_dirichlet(rng, np.ones((n_probes, *s))) for name, s in shapes.items()}

    def log_density(state: Array, probe: Array) -> Floats:
        tables = _as_declared(declared, {name: rows[probe] for name, rows in probes.items()})
        return declared.log_density({name: z[state] for name, z in states.items()} | tables)

    everything = np.arange(len(digits))
    possible = everything[np.isfinite(log_density(everything, np.zeros_like(everything)))]
    pairs = np.repeat(possible, n_probes), np.tile(np.arange(n_probes), len(possible))
    heights = log_density(*pairs).reshape(len(possible), n_probes)
    logs = [np.log(rows).reshape(n_probes, -1) for rows in probes.values()]
    design = np.column_stack([*logs, np.ones(n_probes)])
    fitted = heights @ np.linalg.pinv(design).T
    if not np.allclose(fitted @ design.T, heights, rtol=1e-9):
        raise InputError("Given its discrete variables, the model is not a product of Dirichlets.")
    concentrations = _split(fitted[:, :-1] + 1, shapes)
    if min(a.min(initial=1) for a in concentrations.values()) < 1e-7:
        return None  # The fit's rounding error would show.
    log_joint = fitted[:, -1]
    for a in concentrations.values():
        log_beta = special.gammaln(a).sum(axis=-1) - special.gammaln(a.sum(axis=-1))
        log_joint = log_joint + log_beta.reshape(len(possible), -1).sum(axis=1)
    kept = {name: values[possible] for name, values in states.items()}
    return ListedStates(declared, kept, log_joint, concentrations)


def _split(columns: Array, shapes: dict[str, tuple[int, ...]]) -> Quantities:
    ends = np.cumsum([0, *map(math.prod, shapes.values())])
    return {
        name: columns[:, start:stop].reshape(len(columns), *shape)
        for (name, shape), start, stop in zip(shapes.items(), ends, ends[1:], strict=False)
    }
