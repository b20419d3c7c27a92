"""A PyMC model as the `with` block that declares it. Its coordinates' labels are left out."""

from typing import Any

import numpy as np
import pymc as pm

from wordurn._core.errors import InputError
from wordurn._models.graphs.declarations import DeclarationWriter
from wordurn._models.graphs.density import ModelDensity
from wordurn._models.graphs.expressions import Unwritable
from wordurn._models.graphs.variables import evaluate, may_be_constrained, read_nodes
from wordurn._validation.record.python import CannotWrite, Script


def declare(script: Script, model: pm.Model, wish: str) -> str:
    try:
        nodes, data = read_nodes(model), ModelDensity(model).data
        names = {node.name: script.name(node.name) for node in nodes}
        writer, lines = DeclarationWriter(model, names, script.array, as_code=True), []
        for node in nodes:
            variable = model[node.name]
            if node.distribution:
                call, arguments = writer.distribution(variable)
                arguments += [f"shape={node.shape}"] if node.shape else []
                if node.kind == "observed":
                    arguments.append(
                        f"observed={script.array(data[node.name], f'{node.name}_data')}"
                    )
                else:
                    arguments += _options(script, model, variable)
            elif node.kind == "data":
                call, arguments = "pm.Data", [script.array(np.asarray(evaluate([variable])[0]))]
            else:
                call, value = f"pm.{node.kind.capitalize()}", writer.value(variable)
                arguments = [value if node.parents else f"pt.as_tensor({value})"]
            lines.append(
                f"    {names[node.name]} = {call}({', '.join([repr(node.name), *arguments])})"
            )
    except (Unwritable, InputError) as error:
        raise CannotWrite(str(error)) from None
    name = script.name(wish)
    script.blocks.append("\n".join([f"with pm.Model() as {name}:", *lines]))
    return name


def _options(script: Script, model: pm.Model, variable: Any) -> list[str]:
    options, transform = [], model.rvs_to_transforms[variable]
    if transform is pm.distributions.transforms.ordered:
        options.append("default_transform=pm.distributions.transforms.ordered")
    elif may_be_constrained(model, variable):
        raise CannotWrite(f"the transform of {variable.name}")
    if (start := model.rvs_to_initial_values[variable]) is not None:
        options.append(f"initval={script.value(start)}")
    return options
