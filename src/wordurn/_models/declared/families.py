"""Which of a model's variables are of the kinds that collapse, and who may depend on them."""

import pymc as pm
from pymc.distributions.discrete import DiscreteUniformRV
from pymc.logprob.transforms import LogOddsTransform, SimplexTransform
from pytensor.tensor import TensorType
from pytensor.tensor.random import basic

from wordurn._models.declared.graph import Sources, listed
from wordurn._models.declared.refusal import Refusal, Variable

DIRICHLET, BETA, CATEGORICAL, BERNOULLI, UNIFORM = (
    "Dirichlet",
    "Beta",
    "Categorical",
    "Bernoulli",
    "DiscreteUniform",
)
TABLES, DISCRETE = (DIRICHLET, BETA), (CATEGORICAL, BERNOULLI, UNIFORM)

# Exact types: a subclass may have another log-probability.
_FAMILIES = {
    basic.DirichletRV: DIRICHLET,
    basic.BetaRV: BETA,
    basic.CategoricalRV: CATEGORICAL,
    basic.BernoulliRV: BERNOULLI,
    DiscreteUniformRV: UNIFORM,
}
_DEFAULT_TRANSFORMS = {DIRICHLET: SimplexTransform, BETA: LogOddsTransform}


def family(variable: Variable) -> str | None:
    return _FAMILIES.get(type(variable.owner.op))


def parameters(variable: Variable) -> list[Variable]:
    return list(variable.owner.op.dist_params(variable.owner))


def _described(variable: Variable) -> str:
    op = variable.owner.op
    return str(getattr(op, "_print_name", [type(op).__name__.removesuffix("RV")])[0])


def whole_model(model: pm.Model) -> set[Variable]:
    """Every free variable, if nothing but tables and discrete variables is left to sample."""
    block = set(model.free_RVs)
    sources = Sources(model.basic_RVs)
    if labelled := [v for v in model.basic_RVs if not isinstance(v.type, TensorType)]:
        raise Refusal(f"pymc.dims is not covered. Declare {listed(labelled)} with pymc itself.")
    if not any(family(variable) in TABLES for variable in block):
        raise Refusal("it has no free Dirichlet or Beta variable to integrate out.")
    check_children(model, {v for v in block if family(v)}, sources)
    for variable in model.free_RVs:
        if family(variable) is None:
            raise Refusal(
                f"{variable.name} is a free {_described(variable)} variable, and only Dirichlet, "
                "Beta, Categorical, Bernoulli and DiscreteUniform variables are covered. To leave "
                "it to NUTS, call pm.sample(step=wu.CollapsedGibbs())."
            )
    return block


def check_children(model: pm.Model, block: set[Variable], sources: Sources) -> None:
    """Refuse any factor of the joint density that involves the block and is not understood."""
    for variable in model.free_RVs:
        transform = model.rvs_to_transforms.get(variable)
        usual = (type(None), _DEFAULT_TRANSFORMS.get(family(variable) or ""))
        if variable in block and type(transform) not in usual:
            raise Refusal(
                f"{variable.name} has the transform {transform.name!r}, which may restrict it.",
                variable,
            )
    for potential in model.potentials:
        if touched := sources(potential, user=potential.name) & block:
            raise Refusal(f"the Potential {potential.name} depends on {listed(touched)}.", *touched)
    for variable in model.basic_RVs:
        is_observed = variable in model.observed_RVs
        if is_observed and (touched := sources(model.rvs_to_values[variable], user=variable.name)):
            raise Refusal(f"the data of {variable.name} depend on {listed(touched)}.", *touched)
        if family(variable) in (CATEGORICAL, BERNOULLI) and (is_observed or variable in block):
            continue
        if not (touched := sources.parents(variable) & block):
            continue
        if family(variable) in TABLES:
            raise Refusal(
                f"the concentration of {variable.name} depends on {listed(touched)}. To leave "
                "a hyperprior to NUTS, call pm.sample(step=wu.CollapsedGibbs()).",
                *touched,
            )
        raise Refusal(
            f"{listed(touched)} {'has' if len(touched) == 1 else 'have'} the child "
            f"{variable.name}, a {_described(variable)} variable. "
            "Only Categorical and Bernoulli children are covered.",
            *touched,
        )
