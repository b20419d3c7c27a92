"""A random starting state, and the proof that single-site updates reach every other state.

Zeros in fixed tables forbid states. If each zero rules out values of one site whatever the others
hold, the possible states form a product of sets, and one sweep can reach any of them.
"""

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._engine.general import kernel
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.network import NO_PARENT, Discrete, Network


def _possible(network: Network, variable: Discrete) -> tuple[Array, Array]:
    """Which (case, parents' values..., own value) are possible, and each element's case."""
    if variable.observed is None:
        case, rows, values = variable.pattern, variable.rows, np.arange(variable.width)
    else:
        keys = variable.pattern * variable.width + variable.observed
        cases, case = np.unique(keys, return_inverse=True)
        rows = variable.rows[cases // variable.width]
        values = (cases % variable.width).reshape(-1, *[1] * rows.ndim)
    size = rows.size * values.shape[-1]
    require_memory(60 * size, f"Checking the zeros of {variable.name}", "Use fewer categories.")
    weights = [table.weights for table in network.tables]
    return network.cells(weights, rows[..., None], values) > 0, case


def allowed_values(network: Network) -> dict[int, Array]:
    """Site × value masks, for the latent variables that zeros in a child or a chosen row limit."""
    masks: dict[int, Array] = {}

    def limit(sites: Array, allowed: Array) -> None:
        owners = np.searchsorted(network.first_sites, sites, side="right") - 1
        for number in np.unique(owners[(sites != NO_PARENT) & ~allowed.all(axis=1)]).tolist():
            owner, here = network.latent[number], owners == number
            mask = masks.setdefault(number, np.ones((owner.size, owner.width), bool))
            elements = sites[here] - network.first_sites[number]
            np.logical_and.at(mask, elements, allowed[here, : owner.width])

    for number, variable in enumerate(network.variables):
        tables = (network.tables[n] for n in network.tables_of(variable))
        if all(table.weights.all() for table in tables):
            continue
        if variable.observed is None and not len(variable.parents) and (variable.rows >= 0).all():
            continue  # The kernel's own lists of each row's support cover this.
        possible, case = _possible(network, variable)
        axes = range(1, possible.ndim)
        margins = [possible.any(axis=tuple(set(axes) - {axis})) for axis in axes]
        n_possible = possible.sum(axis=tuple(axes))
        if (n_possible != np.prod([margin.sum(axis=1) for margin in margins], axis=0)).any():
            raise InputError(
                f"Cannot collapse this model: zeros in the probabilities of {variable.name} tie "
                "latent values to one another, so updating one at a time could miss some states. "
                "Write the tie as an index, such as choices[z, slot]."
            )
        if not n_possible[case].all():
            element = np.argmin(n_possible[case])
            raise InputError(f"Element {element} of {variable.name} has probability zero.")
        for parents, margin in zip(variable.parents, margins, strict=False):
            limit(parents, margin[case])
        if variable.observed is None:
            limit(network.first_sites[number] + np.arange(variable.size), margins[-1][case])
    for number, mask in masks.items():
        variable = network.latent[number]
        if not len(variable.parents):
            possible, case = _possible(network, variable)
            mask &= possible[case]
        if not mask.any(axis=1).all():
            element = np.argmin(mask.any(axis=1))
            raise InputError(
                f"The data rule out every value of element {element} of {variable.name}."
            )
    return masks


def random_state(layout: Layout, masks: dict[int, Array], rng: np.random.Generator) -> Array:
    """Each latent site uniform over the values that it may take."""
    network = layout.network
    records = layout.rows[layout.lookup[layout.origins[: network.n_latent]]]
    places = rng.integers(records[:, kernel.SUPPORT_START], records[:, kernel.SUPPORT_STOP])
    state = np.asarray(layout.support[places])
    for number, mask in masks.items():
        state[network.sites(number)] = np.argmax(mask * (1 + rng.random(mask.shape)), axis=1)
    return state
