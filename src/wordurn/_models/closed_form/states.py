"""The discrete part of a model: its states, and the log-density given each."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue, local_check_parameter_to_ninf_switch
from pymc.pytensorf import rvs_in_graph
from pytensor.graph import clone_replace, rewrite_graph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor.math import Sum
from pytensor.tensor.random.basic import CategoricalRV
from pytensor.tensor.special import LogAddExp, LogSumExp
from pytensor.tensor.subtensor import AdvancedSubtensor

from wordurn._core.arrays import Array
from wordurn._models.closed_form.refusal import prevented
from wordurn._models.graphs.density import ModelDensity, interpreted
from wordurn._models.graphs.variables import family, is_labelled, shape_of

MOST_STATES = 100_000
# The parameter that bounds a count.
_TOTALS = {"binomial": 0, "beta_binomial": 0, "multinomial": 0, "hypergeometric": 2}


@node_rewriter([pt.log1mexp])  # type: ignore[untyped-decorator]
def _complement_of_complement(_: object, node: Any) -> list[Any] | None:
    """PyMC takes a censored time's log survival through its log CDF, and back again."""
    inner = node.inputs[0].owner
    if inner and inner.op == pt.log1mexp:
        return [inner.inputs[0]]
    if inner and inner.op == pt.alloc:
        return [pt.alloc(pt.log1mexp(inner.inputs[0]), *inner.inputs[1:])]
    if inner and inner.op == pt.switch:
        test, *branches = inner.inputs
        return [pt.switch(test, *map(pt.log1mexp, branches))]
    return None


class DiscretePart:
    """Discrete variables, and one more for the component of each element of a mixture.

    Attributes
    ----------
    values
        A stand-in for each.
    ranges
        The values that its elements may take. Some states may still be impossible.
    terms
        The log-densities, in terms of these stand-ins and the model's.
    """

    def __init__(self, density: ModelDensity) -> None:
        self._density = density
        latent = [v for v in density.model.free_RVs if not v.dtype.startswith("float")]
        self.values = {v.name: density.values[v.name] for v in latent}
        self.ranges = {v.name: self._range(v) for v in latent}
        free = (v.name for v in density.model.free_RVs if v.name not in self.values)
        self._continuous = {density.values[name] for name in free}
        terms = density.terms | dict(self._gathered_rows())
        chosen = [self._one_component(name, term) for name, term in terms.items()]
        # A parameter outside its range cuts the posterior off, so the checks must stay.
        rewrites = in2out(local_check_parameter_to_ninf_switch, _complement_of_complement)
        checked = rewrite_graph(clone_replace(chosen), (), rewrites)
        self.terms = dict(zip(terms, checked, strict=True))

    def _range(self, variable: Any) -> range:
        node, kind = variable.owner, family(variable)
        if kind == "bernoulli":
            return range(2)
        if kind in ("categorical", "markov_chain"):
            table = node.inputs[-1] if is_labelled(variable) else node.op.dist_params(node)[0]
            axis = table.dims.index(node.op.core_dims[0][0][0]) if is_labelled(variable) else -1
            return range(shape_of(table)[axis])
        if (kind == "discrete_uniform" or kind in _TOTALS) and not is_labelled(variable):
            parameters = list(node.op.dist_params(node))
            ends = [pt.as_tensor(0), parameters[_TOTALS[kind]]] if kind in _TOTALS else parameters
            if not rvs_in_graph(ends):
                low, high = interpreted([], ends)()
                return range(int(np.min(low)), int(np.max(high)) + 1)
        raise prevented([variable.name], "it is discrete, and its values have no fixed bound.")

    def _gathered_rows(self) -> Iterator[tuple[str, Any]]:
        """PyMC's `Categorical(table[rows])` copies a row for each element: tokens × terms."""
        density = self._density
        for variable in density.model.basic_RVs:
            if type(variable.owner.op) is not CategoricalRV:
                continue
            (chances,) = density.plain([variable.owner.inputs[-1]])
            if chances.owner is None or type(chances.owner.op) is not AdvancedSubtensor:
                continue
            (table, *rows), value = chances.owner.inputs, density.values[variable.name]
            is_leading = chances.owner.op.idx_list == tuple(range(table.ndim - 1))
            if is_leading and all("int" in each.dtype for each in rows):
                is_valid = (table >= 0).all(axis=-1) & pt.isclose(table.sum(axis=-1), 1)
                column = pt.clip(value, 0, table.shape[-1] - 1)
                is_possible = is_valid[tuple(rows)] & pt.eq(column, value)
                yield variable.name, pt.where(is_possible, pt.log(table[*rows, column]), -np.inf)

    def _one_component(self, name: str, term: Any) -> Any:
        """Where a term sums over components, make the component a variable."""
        if term.owner is None or self._continuous.isdisjoint(graph_inputs([term])):
            return term
        op, inputs = term.owner.op, term.owner.inputs
        if isinstance(op, CheckParameterValue | Sum):
            return op(self._one_component(name, inputs[0]), *inputs[1:])
        if isinstance(op, LogAddExp):
            options = pt.stack(pt.broadcast_arrays(*inputs), axis=-1)
        elif isinstance(op, LogSumExp) and inputs[0].ndim == term.ndim + 1:
            options = pt.moveaxis(inputs[0], op.axis or 0, -1)
        else:
            return term
        *shape, width = shape_of(options)
        name = f"component of {name}"
        self.values[name] = pt.tensor(dtype="int64", shape=shape)
        self.ranges[name] = range(width)
        return pt.take_along_axis(options, self.values[name][..., None], axis=-1)[..., 0]

    def listed(self) -> dict[str, Array]:
        """Every state, as state × element for each variable."""
        shapes = {name: value.type.shape for name, value in self.values.items()}
        sizes = {name: math.prod(shape) for name, shape in shapes.items()}
        digits = sum(sizes[name] * math.log10(len(own)) for name, own in self.ranges.items())
        if digits > math.log10(MOST_STATES) + 1e-9:
            raise prevented(
                shapes,
                f"there are about 10^{digits:.0f} states to sum over, and the limit is "
                f"{MOST_STATES:,}. wu.collapse(model) may be able to sample them.",
            )
        numbers = np.arange(math.prod(len(own) ** sizes[name] for name, own in self.ranges.items()))
        states = {}
        for name, own in self.ranges.items():
            places = len(own) ** np.arange(sizes[name])
            values = own.start + numbers[:, None] // places % len(own)
            states[name] = values.reshape(len(numbers), *shapes[name]).astype(
                self.values[name].dtype
            )
            numbers = numbers // len(own) ** sizes[name]
        return states
