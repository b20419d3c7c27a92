"""The collapsed block as a step method for `pm.sample`."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
from pymc.step_methods.compound import BlockedStep, StepMethodState
from pymc.util import get_random_generator, get_value_vars_from_user_vars
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._engine.general.chain import Chain
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.start import allowed_values
from wordurn._models.declared import graph
from wordurn._models.declared.families import BETA, TABLES, family
from wordurn._models.declared.guard import check_against_graph
from wordurn._models.declared.reading import Plan, read
from wordurn._models.declared.refusal import Refusal, Variable
from wordurn._models.declared.tables import Source

type Point = dict[str, Array]


class CollapsedGibbs(BlockedStep):  # type: ignore[misc]
    """Update the Dirichlet, Beta and discrete variables of a model, as a step of `pm.sample`.

    `pm.sample(step=wu.CollapsedGibbs())` leaves the other variables to NUTS. They may enter
    concentrations and probabilities, but no index.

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
        if vars is None:
            self._block = self._largest_block()
        else:
            values = get_value_vars_from_user_vars(vars, model)
            self._block = {model.values_to_rvs[value] for value in values}
        self.vars = [model.rvs_to_values[v] for v in model.free_RVs if v in self._block]
        self.var_names = tuple(value.name for value in self.vars)
        self._prepare()

    def _largest_block(self) -> set[Variable]:
        """Leave out whatever the reader objects to, for as long as a table remains."""
        block = {variable for variable in self._model.free_RVs if family(variable)}
        reasons: list[str] = []
        while any(family(variable) in TABLES for variable in block):
            try:
                self._read(block)
            except Refusal as refusal:
                reasons.append(str(refusal))
                if not refusal.culprits & block:
                    raise refusal.as_input_error() from None
                tables = {v for v in refusal.culprits & block if family(v) in TABLES}
                block -= tables or refusal.culprits
            else:
                return block
        reason = " Then ".join(reasons) or "it has no free Dirichlet or Beta variable."
        raise Refusal(reason).as_input_error()

    def _read(self, block: set[Variable]) -> Plan:
        model = self._model
        if strangers := [variable for variable in block if not family(variable)]:
            raise Refusal(
                f"vars holds {graph.listed(strangers)}, but only Dirichlet, Beta, Categorical, "
                "Bernoulli and DiscreteUniform variables are covered."
            )
        outside = [variable for variable in model.free_RVs if variable not in block]
        self._outside = dict(zip(outside, model.replace_rvs_by_values(outside), strict=True))
        given = self._given(model.initial_point(random_seed=0))
        plan = read(model, block, given)
        check_against_graph(plan, given)
        return plan

    def _prepare(self) -> None:
        try:
            self._plan = self._read(self._block)
        except Refusal as refusal:
            raise refusal.as_input_error() from None
        allowed_values(self._plan.network)
        self._layout = Layout(self._plan.network)

    def _given(self, point: Point) -> dict[Variable, Array]:
        """The variables outside the block, on their own scales."""
        values = {value: np.asarray(point[value.name]) for value in self._model.value_vars}
        return {rv: graph.evaluate(expression, values) for rv, expression in self._outside.items()}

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
        plan, layout, names = self._plan, self._layout, self._model.rvs_to_values
        latent = [np.asarray(point[names[variable].name]) for variable in plan.latent]
        for value, discrete in zip(latent, plan.network.latent, strict=True):
            if value.shape != discrete.shape or ((value < 0) | (value >= discrete.width)).any():
                raise InputError(
                    f"{discrete.name} must have shape {discrete.shape} and values from 0 to "
                    f"{discrete.width - 1:,}."
                )
        if any(table.varies for table in plan.network.tables):
            values = plan.stand_ins() | self._given(point)
            tables = zip(plan.network.tables, plan.sources, strict=True)
            layout.set_weights([s.weights(values) if t.varies else t.weights for t, s in tables])
        state = np.concatenate([np.zeros(0, int), *(value.ravel() for value in latent)])
        batch = Chain(layout, state, self.rng).advance(1, keep=1)
        new = dict(point)
        for number, (variable, old) in enumerate(zip(plan.latent, latent, strict=True)):
            drawn = batch.states[0, plan.network.sites(number)]
            new[names[variable].name] = drawn.reshape(old.shape).astype(old.dtype)
        for number, source in plan.collapsed.items():
            conditional = layout.concentration(number, batch.counts[0])
            new[names[source.variable].name] = self._draw_table(source, conditional)
        return new, [{}]

    def _draw_table(self, source: Source, concentration: Floats) -> Floats:
        """Stay in logarithms: a probability rounded to zero would mislead a hyperprior's update."""
        logs = np.log(self.rng.standard_gamma(concentration + 1))
        logs -= self.rng.standard_exponential(logs.shape) / concentration
        if self._model.rvs_to_transforms[source.variable] is None:
            drawn = source.value(np.maximum(special.softmax(logs, axis=-1), np.finfo(float).tiny))
        elif family(source.variable) == BETA:
            drawn = (logs[:, 1] - logs[:, 0]).reshape(source.shape)
        else:
            centred = logs - logs.mean(axis=1, keepdims=True)
            drawn = centred[:, :-1].reshape(source.value_shape(logs.shape[1] - 1))
        return drawn.astype(source.variable.dtype)
