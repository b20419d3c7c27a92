"""The collapsed block as a step method for `pm.sample`."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
from pymc.step_methods.compound import BlockedStep, StepMethodState
from pymc.util import get_random_generator, get_value_vars_from_user_vars
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._engine.general.chain import Chain, random_keys
from wordurn._engine.general.start import allowed_values
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.families import BETA, CHAIN, DISCRETE, TABLES, family
from wordurn._models.declared.declaration.plain import plain_model
from wordurn._models.declared.declaration.refusal import Refusal, Variable, refusing
from wordurn._models.declared.declaration.rewrites import rewrite
from wordurn._models.declared.declaration.roles import VariableRoles, objection
from wordurn._models.declared.reading.guard import check_against_graph
from wordurn._models.declared.reading.mapped import MappedNetwork
from wordurn._models.declared.reading.reader import read_roles
from wordurn._models.declared.reading.tables import TableSource
from wordurn._models.lda.transforms import SinhStickBreaking

_COVERED = (*TABLES, *DISCRETE, CHAIN)

type Point = dict[str, Array]


class CollapsedGibbs(BlockedStep):  # type: ignore[misc]
    """Update the Dirichlet, Beta and discrete variables of a model, as a step of `pm.sample`.

    `pm.sample(step=wu.CollapsedGibbs())` leaves the other variables to NUTS. They may enter
    concentrations, probabilities and the densities of other children, but no index.

    A step sweeps the discrete variables with the tables integrated out, and then draws the tables
    afresh from their conditionals. Together that is one update of the block given the rest, so no
    other step ever sees tables that belong to an older state.

    Parameters
    ----------
    vars : sequence of variables, optional
        The variables to update. By default, all that can be collapsed together.
    model : pymc.Model, optional
        The model, if not the one in context.
    rng : int or numpy.random.Generator, optional
        A seed or generator. `pm.sample` replaces it for each chain.

    Raises
    ------
    InputError
        Nothing can be collapsed, or `vars` cannot. The message names the variable.

    Examples
    --------
    >>> import pymc as pm
    >>> import wordurn as wu
    >>> with pm.Model() as model:
    ...     strength = pm.Gamma("strength", 2, 1)
    ...     p = pm.Beta("p", strength, strength, shape=2)
    ...     coin = pm.Bernoulli("coin", 0.5)
    ...     flips = pm.Bernoulli("flips", p[coin], observed=[1, 1, 0, 1])
    ...     step = wu.CollapsedGibbs()
    >>> step.var_names
    ('p_logodds__', 'coin')
    """

    name = "collapsed_gibbs"
    _state_class = StepMethodState

    def __init__(
        self,
        vars: Sequence[Variable] | None = None,
        *,
        model: pm.Model | None = None,
        rng: int | np.random.Generator | None = None,
    ) -> None:
        self._model = model = pm.modelcontext(model)
        self.rng = get_random_generator(rng)
        with refusing():
            if vars is None:
                self._names = self._largest_block()
            else:
                values = get_value_vars_from_user_vars(vars, model)
                self._names = {model.values_to_rvs[value].name for value in values}
        self.vars = [model.rvs_to_values[v] for v in model.free_RVs if v.name in self._names]
        self.var_names = tuple(value.name for value in self.vars)
        self._prepare()

    def _largest_block(self) -> set[str]:
        """Leave out whatever the reader objects to, for as long as a table remains."""
        block = {v.name for v in self._model.free_RVs if family(v) in _COVERED}
        tables, reasons = {name for name in block if family(self._model[name]) in TABLES}, []
        while block & tables:
            try:
                self._read(block)
            except Refusal as refusal:
                reasons.append(str(refusal))
                if not (culprits := {variable.name for variable in refusal.culprits} & block):
                    raise
                block -= culprits & tables or culprits
            else:
                return block
        if any(hasattr(variable.type, "dims") for variable in self._model.basic_RVs):
            raise Refusal("the step does not take pymc.dims. Use wu.collapse(model).sample().")
        raise Refusal(" Then ".join(reasons) or "it has no free Dirichlet or Beta variable.")

    def _read(self, names: set[str]) -> MappedNetwork:
        model = self._model
        if strangers := [model[name] for name in names if family(model[name]) not in _COVERED]:
            raise Refusal(
                f"vars holds {graph.listed(strangers)}, but the step takes only Dirichlet, Beta, "
                "Categorical, Bernoulli, DiscreteUniform and MarkovChain variables."
            )
        plain = plain_model(model)
        rewrite(plain, may_add=False)
        block = {plain.variables[name] for name in names}
        tables = {variable for variable in block if family(variable) in TABLES}
        roles = VariableRoles(tables, block - tables, outside=set(plain.free) - block)
        for table in filter(tables.__contains__, plain.free):
            own = plain.transforms[table.name]
            if isinstance(own, SinhStickBreaking):
                raise Refusal(f"{table.name} is laid out for NUTS. Use wu.collapse.", table)
            if reason := objection(plain, table, roles.latent):
                raise Refusal(f"{reason}.", table)
        outside = [variable for variable in plain.free if variable not in block]
        declared = model.replace_rvs_by_values([model[variable.name] for variable in outside])
        self._outside = dict(zip(outside, declared, strict=True))
        given = self._given(model.initial_point(random_seed=0))
        mapped = read_roles(plain, roles, given)
        for source in mapped.collapsed.values():
            if source.subset is not None:
                name = source.variable.name
                raise Refusal(f"PyMC takes no zero in {name}'s concentration. Use wu.collapse.")
        check_against_graph(mapped, given)
        return mapped

    def _prepare(self) -> None:
        with refusing():
            self._mapped = self._read(self._names)
        allowed_values(self._mapped.layout)

    def _given(self, point: Point) -> dict[Variable, Array]:
        """The variables outside the block, on their own scales."""
        values = {value: np.asarray(point[value.name]) for value in self._model.value_vars}
        return {rv: graph.evaluate(expression, values) for rv, expression in self._outside.items()}

    def _value_name(self, variable: Variable) -> str:
        return str(self._model.rvs_to_values[self._model[variable.name]].name)

    def setup_chain(self, rng: np.random.Generator, tune: int, draws: int) -> None:
        """Take the chain's generator, and read the model again in case its data have changed.

        Parameters
        ----------
        rng : numpy.random.Generator
            The chain's own.
        tune, draws : int
            The lengths of the run, which this step does not need.
        """
        super().setup_chain(rng, tune, draws)
        self._prepare()

    def step(self, point: Point) -> tuple[Point, list[dict[str, float]]]:
        """Make one sweep, and draw the tables.

        Parameters
        ----------
        point : dict of str to array
            The value of every free variable, on PyMC's transformed scale.

        Returns
        -------
        tuple
            The new point, and one empty dictionary of statistics.
        """
        mapped, name = self._mapped, self._value_name
        latent = [np.asarray(point[name(variable)]) for variable in mapped.latent]
        for value, discrete in zip(latent, mapped.network.latent, strict=True):
            if value.shape != discrete.shape or ((value < 0) | (value >= discrete.width)).any():
                raise InputError(
                    f"{discrete.name} must have shape {discrete.shape} and values from 0 to "
                    f"{discrete.width - 1:,}."
                )
        state = np.concatenate([np.zeros(0, int), *(value.ravel() for value in latent)])
        chain = Chain(mapped.layout, state)
        with np.errstate(all="ignore"):
            mapped.set_inputs(chain, self._given(point))
        chain.advance(random_keys(self.rng, 1))
        new = dict(point)
        for number, (variable, old) in enumerate(zip(mapped.latent, latent, strict=True)):
            drawn = chain.latent[mapped.network.sites(number)]
            new[name(variable)] = drawn.reshape(old.shape).astype(old.dtype)
        for number, source in mapped.collapsed.items():
            new[name(source.variable)] = self._draw_table(source, chain.concentration(number))
        return new, [{}]

    def _draw_table(self, source: TableSource, concentration: Floats) -> Floats:
        """Stay in logarithms: a probability rounded to zero would mislead a hyperprior's update."""
        logs = np.log(self.rng.standard_gamma(concentration + 1))
        logs -= self.rng.standard_exponential(logs.shape) / concentration
        if self._mapped.model.transforms[source.variable.name] is None:
            drawn = source.value(np.maximum(special.softmax(logs, axis=-1), np.finfo(float).tiny))
        elif family(source.variable) == BETA:
            drawn = (logs[:, 1] - logs[:, 0]).reshape(source.shape)
        else:
            centred = logs - logs.mean(axis=1, keepdims=True)
            drawn = centred[:, :-1].reshape(source.value_shape(logs.shape[1] - 1))
        return drawn.astype(source.variable.dtype)
