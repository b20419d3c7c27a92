"""`closed_form`, and the posterior that it returns."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from pytensor.graph.traversal import ancestors
from scipy import special

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._core.seeds import RandomSeed, resolve_seed, stream
from wordurn._core.text import printable
from wordurn._core.trees import SAMPLE, Values, build_tree
from wordurn._models.closed_form.derivation import Derivation
from wordurn._models.closed_form.notation import LATEX, TEXT
from wordurn._models.closed_form.posterior.marginals import MixedMarginals
from wordurn._models.closed_form.posterior.queries import Variables
from wordurn._models.closed_form.refusal import NoClosedForm
from wordurn._models.closed_form.solution import SolvedModel
from wordurn._models.conjugate.base import Distribution, IntervalKind
from wordurn._models.conjugate.exact import intervals
from wordurn._models.graphs.density import ModelDensity, batched
from wordurn._models.graphs.statement import state_model
from wordurn._models.graphs.variables import shape_of

# PyMC's densities of these lack their constants, or have none.
_UNNORMALISED = ("FlatRV", "HalfFlatRV", "CARRV", "ICARRV")
_FEW_STATES = 32
_BATCH_CELLS = 4_000_000


def closed_form(model: pm.Model) -> "ClosedForm":
    """The exact posterior of a PyMC model.

    It covers conjugate pairs however they are written, linear-Gaussian models, those whose
    variances all scale with one unknown, and any of these given a few discrete variables or
    mixtures. The form is proved from PyMC's own log-density, and nothing is approximated.

    Parameters
    ----------
    model : pymc.Model
        The model, with its data.

    Returns
    -------
    ClosedForm
        Print it for the derivation. A notebook shows that as mathematics.

    Raises
    ------
    InputError
        No closed form was found. The message names the variable that prevents one.

    Examples
    --------
    >>> import pymc as pm
    >>> import wordurn as wu
    >>> with pm.Model() as model:
    ...     tau = pm.Gamma("tau", 2, 1)
    ...     y = pm.Normal("y", 0, tau=tau, observed=[1.0, -1.0])
    >>> exact = wu.closed_form(model)
    >>> round(float(exact.distribution("tau").mean()), 6)
    1.5
    """
    if not isinstance(model, pm.Model):
        raise InputError(
            f"model must be a pm.Model, not {type(model).__name__}. One of wordurn's own models "
            "gives its PyMC model with to_pymc(data)."
        )
    return ClosedForm(model)


class ClosedForm:
    """The exact posterior of a PyMC model, from `closed_form`.

    It holds the data as they were then, and does not follow `pm.set_data`. A name is that of a
    free variable or a Deterministic. Positions in brackets, as in `"phi[0]"`, pick part of one.
    """

    def __init__(self, model: pm.Model) -> None:
        self._solution = SolvedModel(ModelDensity(model))
        self._variables, self._statement = Variables(self._solution), state_model(model)
        self._dims = dict(model.named_vars_to_dims)
        self._coords = {dim: own for dim, own in model.coords.items() if own is not None}
        named = set(model.basic_RVs)
        self._unnormalised = [
            variable.name
            for variable in model.basic_RVs
            for each in ancestors([variable], named - {variable})
            if each is variable or each not in named
            if each.owner and type(each.owner.op).__name__ in _UNNORMALISED
        ]

    @property
    def log_evidence(self) -> float:
        """The log probability or density of the data, with every unknown integrated out.

        It is of the data as the model declares them, so a Binomial's has its coefficient and a
        Bernoulli's has none. It includes any Potentials. Under a flat prior it is refused.
        """
        for name in self._unnormalised:
            raise InputError(
                f"There is no evidence, because PyMC's density of {printable(name)} does not "
                "integrate to 1. Give it a proper prior."
            )
        return float(special.logsumexp(self._solution.conditionals.log_joint))

    @property
    def states(self) -> pd.DataFrame:
        """Each possible state of the discrete variables and its probability, likeliest first."""
        solution = self._solution
        columns = {
            label: column
            for name, values in solution.states.items()
            for label, column in zip(
                self._labels(name, values.shape[1:]), values.reshape(len(values), -1).T, strict=True
            )
        }
        table = pd.DataFrame(columns, index=range(len(solution.log_probabilities)))
        chances = np.exp(solution.log_probabilities)
        table.insert(len(columns), "probability", chances, allow_duplicates=True)
        return table.iloc[np.argsort(-chances, kind="stable")].reset_index(drop=True)

    def distribution(self, name: str, *others: str) -> Distribution:
        """The posterior of a variable, or the joint one of several.

        Parameters
        ----------
        name, *others : str
            The variables. Put a variance or precision after the values that it scales.

        Returns
        -------
        frozen distribution
            SciPy's, such as `beta` or `gamma`, with arrays as parameters for independent elements.
            Dependent ones are flattened, and give `dirichlet`, `multivariate_normal`,
            `multivariate_t` or `normal_inverse_gamma`. A mixture, or a Normal vector with its
            scale, is an object with SciPy's methods.

        Raises
        ------
        InputError
            If the distribution has no name, as that of a product of two unknowns has none.
        """
        return self._variables.joint([name, *others])

    def marginal(self, name: str) -> Distribution:
        """The posterior of each element of a variable, taken by itself.

        Parameters
        ----------
        name : str
            The variable.

        Returns
        -------
        frozen distribution
            A univariate one, whose parameters have the variable's shape.
        """
        return self._variables.marginals(name).simplest()

    def summary(
        self,
        prob: float = 0.9,
        *,
        kind: IntervalKind = "eti",
        var_names: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """The exact mean, standard deviation and credible interval of each element.

        Parameters
        ----------
        prob : float, default 0.9
            The probability within each interval.
        kind : {"eti", "hdi"}, default "eti"
            "eti" leaves equal tails, and "hdi" is the shortest interval.
        var_names : sequence of str, optional
            By default, the free variables and each Deterministic whose distribution has a name.

        Returns
        -------
        DataFrame
            A row for each element, with the columns mean, sd, lower and upper.
        """
        prob, kind = checks.probability("prob", prob), checks.one_of("kind", kind, ("eti", "hdi"))  # type: ignore[assignment]
        tables = []
        for name in self._names(var_names):
            with suppress(*([NoClosedForm] if var_names is None else [])):
                laws = self._variables.laws(name)
                rows = np.hstack([_summarised(each, prob, kind) for each in self._elements(laws)])
                labels = self._labels(name, laws.shape[1:-1])
                tables.append(pd.DataFrame(rows.T, labels, ["mean", "sd", "lower", "upper"]))
        return pd.concat(tables)

    def _names(self, var_names: Sequence[str] | None) -> list[str]:
        if var_names is None:
            return list(self._variables.graphs)
        if not len(var_names):
            raise InputError("var_names must name at least one variable.")
        return [var_names] if isinstance(var_names, str) else list(var_names)

    def _elements(self, laws: np.ndarray) -> Iterator[MixedMarginals]:
        """Among many states, one element has far fewer distinct components than all have."""
        flat = laws.reshape(len(laws), math.prod(laws.shape[1:-1]), laws.shape[-1])
        count = flat.shape[1] if len(laws) > _FEW_STATES else 1
        for part in np.array_split(flat, max(count, 1), axis=1):
            yield MixedMarginals.of(part, self._solution.log_probabilities)

    def _axes(self, name: str, n_axes: int) -> tuple[str, ...]:
        dims = self._dims.get(name) or [None] * n_axes
        return tuple(dim or f"{name}_dim_{axis}" for axis, dim in enumerate(dims))

    def _labels(self, name: str, shape: tuple[int, ...]) -> list[str]:
        if not shape:
            return [name]
        axes = zip(self._axes(name, len(shape)), shape, strict=True)
        places = itertools.product(*(self._coords.get(dim, range(size)) for dim, size in axes))
        return [f"{name}[{', '.join(map(str, place))}]" for place in places]

    def to_datatree(
        self,
        *,
        draws: int = 1000,
        chains: int = 4,
        var_names: Sequence[str] | None = None,
        random_seed: RandomSeed = None,
    ) -> xr.DataTree:
        """Exact and independent draws, for ArviZ.

        Parameters
        ----------
        draws : int, default 1000
            Draws in each chain.
        chains : int, default 4
            The number of chains.
        var_names : sequence of str, optional
            The free variables and Deterministics to keep; all by default.
        random_seed : int or numpy.random.Generator, optional
            Fixes the result.

        Returns
        -------
        xarray.DataTree
            The groups "posterior" and "observed_data", with the model's names and coordinates.
            `pm.sample_posterior_predictive` and `pm.compute_log_likelihood` take it.
        """
        draws = checks.whole_number("draws", draws, least=1)
        chains, seed = checks.whole_number("chains", chains, least=1), resolve_seed(random_seed)
        graphs = {name: self._variables.graph(name) for name in self._names(var_names)}
        density, count = self._solution.density, chains * draws
        shapes = {name: shape_of(graph) for name, graph in graphs.items()}
        remedy = "Ask for fewer, or name fewer variables in var_names."
        size = sum(map(math.prod, shapes.values()))
        require_memory(8 * count * size, f"Taking {count:,} draws", remedy)
        free = [density.values[name] for name in self._variables.free]
        data = {density.values[name]: x for name, x in density.data.items()}
        compute, rng = batched(free, list(graphs.values()), data), stream(seed, "closed form")
        drawn = {name: np.empty((count, *shapes[name]), graphs[name].dtype) for name in graphs}
        step = max(1, _BATCH_CELLS // sum(math.prod(each.type.shape) for each in free))
        for start in range(0, count, step):
            values = self._solution.draw(min(step, count - start), rng)
            for name, own in zip(graphs, compute(*values.values()), strict=True):
                drawn[name][start : start + step] = own
        posterior: dict[str, Values] = {
            name: ((*SAMPLE, *self._axes(name, x.ndim - 1)), x.reshape(chains, draws, *x.shape[1:]))
            for name, x in drawn.items()
        }
        observed: dict[str, Values] = {
            name: (self._axes(name, x.ndim), x.copy()) for name, x in density.data.items()
        }
        coords = {dim: pd.Index(own, tupleize_cols=False) for dim, own in self._coords.items()}
        groups = {"posterior": posterior, "observed_data": observed}
        return build_tree(groups, coords, {"random_seed": seed})

    @cached_property
    def _derivation(self) -> Derivation:
        evidence = None if self._unnormalised else self.log_evidence
        return Derivation(self._variables, self._statement, evidence)

    def __repr__(self) -> str:
        return self._derivation.written(TEXT)

    def _repr_latex_(self) -> str:
        return self._derivation.written(LATEX)


def _summarised(marginals: MixedMarginals, prob: float, kind: str) -> np.ndarray:
    size = marginals.components.shape[1]
    if kind == "eti":
        ends = intervals.equal_tailed(marginals, size, prob)
    else:
        grid = 201 if len(marginals.components) > 1 else 2
        ends = intervals.shortest(marginals, size, prob, grid=grid)
    return np.vstack([marginals.mean(), marginals.std(), ends])
