"""PyMC's densities stay finite in their tails only once PyTensor has rewritten their logarithms."""

from collections.abc import Mapping
from functools import lru_cache

from pytensor.graph import Constant, rewrite_graph
from pytensor.graph.fg import FrozenFunctionGraph
from pytensor.scalar import Log
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.special import Softmax, log_softmax

from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.refusal import Variable


def stabilised(expression: Variable, definitions: Mapping[Variable, Variable]) -> Variable:
    """Rewrite the elementwise part that ends in `expression`, as log(1 + exp(x)) to softplus(x).

    `definitions` give parameters in terms of their coordinates. Indexing and sums stay as they
    are, because the tracer knows them in their declared form.
    """
    if isinstance(graph.scalar_op(expression), Log):
        source = expression.owner.inputs[0]
        while source.owner and isinstance(source.owner.op, graph.MOVES):
            source = source.owner.inputs[0]
        if source.owner and isinstance(source.owner.op, Softmax):
            logs = log_softmax(source.owner.inputs[0], axis=source.owner.op.axis)
            return graph.rebuilt(expression.owner.inputs[0], {source: logs})
    copies, leaves = dict[Variable, Variable](), dict[Variable, Variable]()

    def copy(variable: Variable) -> Variable:
        variable = graph.through_views(definitions.get(variable, variable))
        if variable in copies or (isinstance(variable, Constant) and variable.data.size == 1):
            return copies.get(variable, variable)
        if isinstance(variable.owner and variable.owner.op, Elemwise | DimShuffle | Softmax):
            copies[variable] = variable.owner.op(*map(copy, variable.owner.inputs))
        else:
            copies[variable] = variable.type()
            leaves[copies[variable]] = variable
        return copies[variable]

    part = copy(expression)
    inputs, rewritten = _rewritten(FrozenFunctionGraph.from_io(list(leaves), [part]))
    return graph.rebuilt(rewritten, dict(zip(inputs, leaves.values(), strict=True)))


@lru_cache(maxsize=1024)
def _rewritten(part: FrozenFunctionGraph) -> tuple[list[Variable], Variable]:
    inputs = [variable.type() for variable in part.inputs]
    return inputs, rewrite_graph(part.bind(inputs)[0], include=("canonicalize", "stabilize"))
