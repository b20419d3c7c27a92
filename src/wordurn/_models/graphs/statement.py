"""A PyMC model, stated in distributions for a reader."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pymc as pm

from wordurn._core.arrays import Array
from wordurn._core.text import listed
from wordurn._models.graphs.declarations import DeclarationWriter
from wordurn._models.graphs.variables import ModelNode, evaluate, may_be_constrained, read_nodes

_MOST_INLINE, _MOST_REPEATED = 12, 4  # values
_LONGEST_INLINE = 60  # characters


class Definition(NamedTuple):
    name: str
    relation: str  # "~" or "="
    definition: str
    remark: str  # its shape and whether it is observed, after a comma


@dataclass(frozen=True)
class ModelStatement:
    lines: list[Definition]
    nodes: list[ModelNode]


def state_model(model: pm.Model, *, sizes: bool = True) -> ModelStatement:
    """Arrays that are too long to write out get names, and a line of their own.

    Without `sizes`, the statement holds for data of any size.
    """
    arrays: dict[str, Array] = {}

    def array(values: Array) -> str:
        is_even = values.size > _MOST_REPEATED and (values == values.flat[0]).all()
        if values.size and not sizes and (values == values.flat[0]).all():
            return _numbers(values.flat[0])
        if is_even:
            shape = len(values) if values.ndim == 1 else values.shape
            return f"full({shape}, {_numbers(values.flat[0])})"
        if values.size <= _MOST_INLINE and len(text := _numbers(values)) <= _LONGEST_INLINE:
            return text
        for name, known in arrays.items():
            if np.array_equal(known, values):
                return name
        name = f"c{len(arrays) + 1}"
        while name in model.named_vars:
            name += "_"
        arrays[name] = values
        return name

    nodes = read_nodes(model)
    if not sizes:
        nodes = [replace(n, plates=tuple(p.partition(" (")[0] for p in n.plates)) for n in nodes]
    names = {name: name for name in model.named_vars}
    writer = DeclarationWriter(model, names, array, as_code=False)
    lines = [_define(model, writer, node, sizes) for node in nodes]
    lines += [Definition(name, "=", _described(values), "") for name, values in arrays.items()]
    return ModelStatement(lines, nodes)


def _define(model: pm.Model, writer: DeclarationWriter, node: ModelNode, sizes: bool) -> Definition:
    variable = model[node.name]
    if node.kind == "data":
        return Definition(node.name, "=", _described(np.asarray(evaluate([variable])[0])), "")
    try:
        if node.distribution:
            name, arguments = writer.distribution(variable)
            text = f"{name}({', '.join(arguments)})"
        else:
            text = writer.value(variable)
    except Exception:  # Any graph may come, and the outline is always true.
        text = node.distribution or "a function"
        if node.parents:
            text += f" {'given' if node.distribution else 'of'} {listed(node.parents)}"
    dims = model.named_vars_to_dims.get(node.name) or (None,) * len(node.shape)
    axes = [f"{dim}: {n}" if dim else str(n) for dim, n in zip(dims, node.shape, strict=True)]
    remarks = [f"shape ({', '.join(axes)})"] if axes else []
    if not sizes:
        remarks = [f"over {' × '.join(map(str, dims))}"] if dims and all(dims) else []
    if node.kind == "observed":
        remarks.append("observed")
    elif node.kind == "potential":
        remarks.append("added to the log-density")
    elif node.kind == "latent" and may_be_constrained(model, variable):
        transform = model.rvs_to_transforms[variable]
        remarks.append(f"under the transform {getattr(transform, 'name', 'that it was given')}")
    relation = "~" if node.distribution else "="
    return Definition(node.name, relation, text, "".join(f", {each}" for each in remarks))


def _numbers(values: Any) -> str:
    if np.ndim(values):
        return f"[{', '.join(map(_numbers, values))}]"
    return f"{values.item():.10g}"


def _described(values: Array) -> str:
    if values.size <= _MOST_INLINE:
        return _numbers(values)
    size = " × ".join(f"{length:,}" for length in values.shape)
    return f"{size} known values, from {values.min():.4g} to {values.max():.4g}"
