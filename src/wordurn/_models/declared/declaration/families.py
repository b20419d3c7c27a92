"""The kinds of variable that the reader treats in a way of their own."""

from pymc.distributions.discrete import DiscreteUniformRV
from pymc.logprob.transforms import LogOddsTransform, LogTransform, SimplexTransform
from pytensor.tensor.random import basic
from pytensor.tensor.random.type import RandomType

from wordurn._models.declared.declaration.markov import MarkovChainRV
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.lda.transforms import SinhStickBreaking

DIRICHLET, BETA, GAMMA, EXPONENTIAL, NORMAL = "Dirichlet", "Beta", "Gamma", "Exponential", "Normal"
CATEGORICAL, BERNOULLI, UNIFORM, CHAIN = (
    "Categorical",
    "Bernoulli",
    "DiscreteUniform",
    "MarkovChain",
)
MULTINOMIAL, BINOMIAL, POISSON = "Multinomial", "Binomial", "Poisson"
GEOMETRIC, NEGATIVE_BINOMIAL = "Geometric", "NegativeBinomial"

TABLES = (DIRICHLET, BETA)
SCALAR_TABLES = (GAMMA, EXPONENTIAL, NORMAL)
DISCRETE = (CATEGORICAL, BERNOULLI, UNIFORM)

# Exact types: a subclass may have another log-probability.
_FAMILIES = {
    basic.DirichletRV: DIRICHLET,
    basic.BetaRV: BETA,
    basic.GammaRV: GAMMA,
    basic.ExponentialRV: EXPONENTIAL,
    basic.NormalRV: NORMAL,
    basic.CategoricalRV: CATEGORICAL,
    basic.BernoulliRV: BERNOULLI,
    DiscreteUniformRV: UNIFORM,
    MarkovChainRV: CHAIN,
    basic.MultinomialRV: MULTINOMIAL,
    basic.BinomialRV: BINOMIAL,
    basic.PoissonRV: POISSON,
    basic.GeometricRV: GEOMETRIC,
    basic.NegBinomialRV: NEGATIVE_BINOMIAL,
}
_DECLARED_AS = {
    "MultivariateNormal": "MvNormal",
    "_lkjcholeskycov": "LKJCholeskyCov",
    "PrecisionMultivariateNormal": "MvNormal",
}
_WHOLE_SUPPORT = {
    DIRICHLET: (SimplexTransform, SinhStickBreaking),
    BETA: (LogOddsTransform,),
    GAMMA: (LogTransform,),
    EXPONENTIAL: (LogTransform,),
}


def family(variable: Variable) -> str | None:
    return _FAMILIES.get(type(variable.owner.op))


def parameters(variable: Variable) -> list[Variable]:
    return list(variable.owner.op.dist_params(variable.owner))


def described(variable: Variable) -> str:
    """The name by which a user declares its distribution."""
    op = variable.owner.op
    own = str(getattr(op, "_print_name", [type(op).__name__.removesuffix("RV")])[0])
    return family(variable) or _DECLARED_AS.get(own, own)


def named(variable: Variable) -> str:
    """As "w (Categorical)". An expression that is no random variable is a Potential."""
    is_random = any(isinstance(part.type, RandomType) for part in variable.owner.inputs)
    return f"{variable.name} ({described(variable) if is_random else 'Potential'})"


def keeps_support(variable: Variable, transform: object) -> bool:
    """Whether a transform is known to leave all of a variable's values possible."""
    return transform is None or type(transform) in _WHOLE_SUPPORT.get(family(variable) or "", ())
