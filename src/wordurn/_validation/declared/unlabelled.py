"""A model of `pymc.dims` as the plain tensors that the checks evaluate."""

import numpy as np
import pymc as pm
import pytensor

from wordurn._core.errors import InputError
from wordurn._models.declared.declaration.plain import has_labels, plain_model
from wordurn._models.declared.declaration.refusal import Refusal


def unlabelled(model: pm.Model) -> pm.Model:
    """Draws and data fit both models alike, because no variable's axes may change their order."""
    if not has_labels(model):
        return model
    try:
        plain = plain_model(model)
    except Refusal as refusal:
        raise InputError(f"The checks cannot read this model: {refusal}") from None
    # PyMC advances only a generator that a variable holds directly, and lowering wraps them.
    generators = (variable.owner.inputs[0] for variable in plain.variables.values())
    plain.substitute({old: pytensor.shared(np.random.default_rng(0)) for old in generators})
    with pm.Model(model=None) as copy:
        for variable in plain.in_order():
            name, dims = variable.name, plain.dims.get(variable.name)
            if dims != model.named_vars_to_dims.get(name):
                raise InputError(f"The checks need the axes of {name} in the order dims={dims}.")
            copy.register_rv(
                variable,
                name,
                observed=plain.data.get(name),
                default_transform=plain.transforms.get(name),
                initval=plain.initial_values.get(name),
            )
        for name, potential in plain.potentials.items():
            pm.Potential(name, potential)
    return copy
