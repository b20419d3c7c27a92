"""Expressions that are closed over a model's data, so that they can travel and be compiled."""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile import Mode
from pytensor.gradient import NullTypeGradError
from pytensor.graph import rewrite_graph
from pytensor.graph.fg import FrozenFunctionGraph
from pytensor.link.numba.dispatch.basic import numba_njit
from pytensor.link.numba.linker import NumbaLinker

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.text import listed
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.refusal import Variable

type Inputs = Mapping[Hashable, Array]

_LARGEST_CONSTANT = 4  # Larger ones are passed in, so that other data need no new compilation.
_COMPILING = threading.Lock()


@dataclass(frozen=True, eq=False)
class GraphFormula:
    """Its inputs are those that `keys` name, and then the `constants`."""

    graph: FrozenFunctionGraph
    keys: tuple[Hashable, ...]
    constants: tuple[Array, ...]

    @classmethod
    def of(
        cls,
        outputs: Sequence[Variable],
        inputs: Mapping[Variable, Hashable],
        sources: graph.Sources,
        values: dict[Variable, Any],
    ) -> Self:
        """Whatever has no `sources` is computed now, from `values`."""
        named, constants, done = dict[Variable, Hashable](), dict[Variable, Array](), {}
        pending = list(outputs)
        while pending:
            if (variable := pending.pop()) in done:
                continue
            if variable in inputs:
                done[variable] = variable.type()
                named[done[variable]] = inputs[variable]
            elif sources(variable):
                pending += variable.owner.inputs
            elif isinstance(variable.type, pt.TensorType):
                value = np.array(graph.evaluate(variable, values), variable.dtype, order="C")
                if value.size <= _LARGEST_CONSTANT:
                    done[variable] = pt.TensorConstant(variable.type, value)
                else:
                    done[variable] = variable.type()
                    constants[done[variable]] = value
            elif variable.owner:
                pending += variable.owner.inputs
        closed = [graph.rebuilt(output, done) for output in outputs]
        frozen = FrozenFunctionGraph.from_io([*named, *constants], closed)
        return cls(frozen, tuple(named.values()), tuple(constants.values()))

    def _arguments(self, given: Inputs) -> list[Array]:
        inputs = zip(self.keys, self.graph.inputs, strict=False)
        named = (np.require(given[key], own.dtype, ("C", "W")) for key, own in inputs)
        return [*named, *self.constants]

    def __call__(self, given: Inputs) -> list[Array]:
        """By NumPy, which suits an expression that is needed once a sweep."""
        values = dict(zip(self.graph.inputs, self._arguments(given), strict=True))
        with np.errstate(all="ignore"):
            return [np.asarray(graph.evaluate(output, values)) for output in self.graph.outputs]

    def compiled(self, given: Inputs, *varying: Hashable) -> Callable[..., tuple[Array, ...]]:
        """A function of the `varying` inputs: the outputs, and then the gradients of the last."""
        places, arguments = tuple(map(self.keys.index, varying)), self._arguments(given)
        try:
            # With fast math, code that was just compiled rounds otherwise than code from the cache.
            with _COMPILING, pytensor.config.change_flags(numba__fastmath=False):
                if not (function := _compiled(self.graph, places)).signatures:
                    function(*arguments)
        except (NullTypeGradError, NotImplementedError) as error:
            raise InputError(
                f"The density of {listed(list(map(str, varying)))} has no gradient. Write it with "
                "the functions of pm.math, or use pm.sample(step=wu.CollapsedGibbs())."
            ) from error

        def call(*values: Array) -> tuple[Array, ...]:
            for place, value in zip(places, values, strict=True):
                arguments[place] = value
            return tuple(function(*arguments))

        return call


class _WithoutTheLock(NumbaLinker):  # type: ignore[misc]
    """PyTensor's own functions hold Python's lock, so chains on threads would take turns."""

    def jit_compile(self, converted: tuple[Any, str | None]) -> Any:
        function, key = converted
        return numba_njit(function.py_func, final_function=True, cache=bool(key), nogil=True)


def _with_gradients(
    frozen: FrozenFunctionGraph, places: tuple[int, ...]
) -> tuple[list[Variable], list[Variable]]:
    inputs = [variable.type() for variable in frozen.inputs]
    checked = rewrite_graph(frozen.bind(inputs), include=("local_check_parameter_to_ninf_switch",))
    outputs = list(rewrite_pregrad(checked))
    if places:
        varying = [inputs[place] for place in places]
        outputs += pt.grad(outputs[-1], varying, disconnected_inputs="ignore")
    return inputs, outputs


@lru_cache(maxsize=32)
def _compiled(frozen: FrozenFunctionGraph, places: tuple[int, ...]) -> Any:
    mode = Mode(_WithoutTheLock(), "fast_run")
    function = pytensor.function(*_with_gradients(frozen, places), mode, on_unused_input="ignore")
    # A PyTensor function keeps its arguments in itself, so threads share only the code within.
    return function.vm.jit_fn
