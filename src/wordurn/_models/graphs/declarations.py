"""Each variable of a PyMC model, written back as the call that would declare it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import clone_replace
from pytensor.tensor.elemwise import Elemwise

from wordurn._core.arrays import Array
from wordurn._models.graphs.density import labelled_like, without_labels
from wordurn._models.graphs.expressions import ExpressionWriter, Unwritable, without_leading_axes
from wordurn._models.graphs.variables import evaluate, is_labelled, shape_of

# The keyword for each parameter of the operation, in its order. "-" marks one that has none.
_KEYWORDS = {
    "Bernoulli": "p",
    "Beta": "alpha beta",
    "BetaBinomial": "n alpha beta",
    "Binomial": "n p",
    "Categorical": "p",
    "Cauchy": "alpha beta",
    "Censored": "dist lower upper",
    "DiracDelta": "c",
    "Dirichlet": "a",
    "DirichletMultinomial": "n a",
    "DiscreteUniform": "lower upper",
    "Exponential": "scale",
    "Flat": "",
    "Gamma": "alpha scale",
    "Geometric": "p",
    "Gumbel": "mu beta",
    "HalfCauchy": "beta",
    "HalfFlat": "",
    "HalfNormal": "- sigma",
    "HalfStudentT": "nu sigma",
    "InverseGamma": "alpha beta",
    "Kumaraswamy": "a b",
    "Laplace": "mu b",
    "LogNormal": "mu sigma",
    "Logistic": "mu s",
    "MatrixNormal": "mu rowchol colchol",
    "Multinomial": "n p",
    "MvNormal": "mu cov",
    "MvStudentT": "nu mu scale",
    "NegativeBinomial": "n p",
    "Normal": "mu sigma",
    "Pareto": "alpha m",
    "Poisson": "mu",
    "RandomWalk": "init_dist innovation_dist steps",
    "SkewNormal": "mu sigma alpha",
    "StickBreakingWeights": "alpha K",
    "StudentT": "nu mu sigma",
    "Triangular": "lower c upper",
    "TruncatedNormal": "mu sigma lower upper",
    "Uniform": "lower upper",
    "VonMises": "mu kappa",
    "Weibull": "alpha beta",
    "AR": "rho sigma init_dist steps",
    "ZeroSumNormal": "sigma -",
    "Mixture": "w",
}
_NAMES = {getattr(pm, name).rv_type: name for name in _KEYWORDS}
_RATES = {"Gamma": "beta", "Exponential": "lam"}


class DeclarationWriter:
    """With `as_code`, it writes Python that runs. Without, it leaves out modules and shapes."""

    def __init__(
        self,
        model: pm.Model,
        names: Mapping[str, str],
        array: Callable[[Array], str],
        *,
        as_code: bool,
    ) -> None:
        self.model, self.as_code, self.array = model, as_code, array
        named = {model[name]: own for name, own in names.items()}
        # A model of `pymc.dims` is written as a plain one, in terms of plain stand-ins.
        self._stand_ins = {}
        if any(map(is_labelled, named)):
            plain = {v: pt.tensor(dtype=v.dtype, shape=shape_of(v)) for v in named}
            self._stand_ins = {v: labelled_like(own, v) for v, own in plain.items()}
            named = {plain[v]: name for v, name in named.items()}
        self.write = ExpressionWriter(named, array, "pt." if as_code else "")

    def _definition(self, variable: Any) -> Any:
        """A copy that has no name, so that it is written out."""
        copy = variable.owner.clone().outputs[variable.index]
        if not self._stand_ins:
            return copy
        graphs = clone_replace([copy], self._stand_ins, rebuild_strict=False)
        return without_labels(self.model, graphs)[0]

    def value(self, variable: Any) -> str:
        """Of a Deterministic or a Potential."""
        if variable.owner is None:
            return self.array(np.asarray(evaluate([variable])[0]))
        return self.write(self._definition(variable))

    def distribution(self, variable: Any) -> tuple[str, list[str]]:
        """Its class, and the arguments that its parameters are."""
        return self._distribution(self._definition(variable))

    def _distribution(self, variable: Any) -> tuple[str, list[str]]:
        op = variable.owner.op
        if type(op).__name__ == "MarkovChainRV":
            start, transition, first = map(without_leading_axes, op.dist_params(variable.owner))
            is_first = evaluate([first])[0]
            lengths = np.diff(np.flatnonzero(is_first), append=len(is_first))
            arguments = [self.write(start), self.write(transition), self.array(lengths)]
            return self._class("wu", "MarkovChain"), arguments
        if (name := _NAMES.get(type(op))) is None:
            raise Unwritable(f"the distribution {type(op).__name__.removesuffix('RV')}")
        given = list(map(without_leading_axes, op.dist_params(variable.owner)))
        arguments = [
            self._argument(name, keyword, value)
            for keyword, value in zip(_KEYWORDS[name].split(), given, strict=name != "Mixture")
            if keyword != "-"
        ]
        if name == "Mixture":
            parts = ", ".join(map(self._nested, given[1:]))
            arguments.append(f"comp_dists=[{parts}]" if given[2:] else f"comp_dists={parts}")
        elif name == "AR":
            arguments += [f"constant={op.constant_term}", f"ar_order={op.ar_order}"]
        elif name == "ZeroSumNormal":
            arguments.append(f"n_zerosum_axes={op.ndim_supp}")
        return self._class("pm", name), arguments

    def _class(self, module: str, name: str) -> str:
        return f"{module}.{name}" if self.as_code else name

    def _nested(self, variable: Any) -> str:
        name, arguments = self._distribution(variable)
        if not self.as_code:
            return f"{name}({', '.join(arguments)})"
        return f"{name}.dist({', '.join([*arguments, f'shape={shape_of(variable)}'])})"

    def _argument(self, name: str, keyword: str, value: Any) -> str:
        if keyword.endswith("dist"):
            return f"{keyword}={self._nested(value)}"
        if keyword == "scale" and name in _RATES:
            is_inverse = _scalar_name(value) == "Reciprocal" and value not in self.write.named
            rate = without_leading_axes(value.owner.inputs[0]) if is_inverse else 1 / value
            return f"{_RATES[name]}={self.write(rate)}"
        if keyword == "sigma" and name == "Normal" and (tau := self._precision(value)) is not None:
            return f"tau={self.write(tau)}"
        return f"{keyword}={self.write(value)}"

    def _precision(self, sigma: Any) -> Any:
        """PyMC turns a precision into abs(tau) ** -0.5 * sign(tau)."""
        if sigma in self.write.named or _scalar_name(sigma) != "Mul":
            return None
        power, sign, *more = sigma.owner.inputs
        if more or (_scalar_name(power), _scalar_name(sign)) != ("Pow", "Sign"):
            return None
        (base, exponent), tau = power.owner.inputs, sign.owner.inputs[0]
        is_same = _scalar_name(base) == "Abs" and base.owner.inputs[0] is tau
        return tau if is_same and self.write(without_leading_axes(exponent)) == "-0.5" else None


def _scalar_name(variable: Any) -> str:
    op = variable.owner and variable.owner.op
    return type(op.scalar_op).__name__ if isinstance(op, Elemwise) else ""
