"""A random starting state, and the proof that single-site updates reach every other state.

Zeros in tables and in terms forbid states. If each zero rules out values of one site whatever the
others hold, the possible states form a product of sets, and one sweep can reach any of them.

A zero may also tie sites together, if one of them has an *escape*: a value that frees the others,
as when a token's switch leaves the keywords. Every state leads to one where all have escaped, and
those states form a product again.
"""

from collections.abc import Iterator

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._engine.general.chain import Chain
from wordurn._engine.general.counting import SUPPORT_START, SUPPORT_STOP
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.network import NO_PARENT, Discrete, Network
from wordurn._engine.general.tape import NO_SLOT

_TRIALS = 8

# A name, which (case, values of sites...) are possible, each element's case, and its sites.
type _Constraint = tuple[str, Array, Array, list[Array]]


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


def _constraints(layout: Layout) -> Iterator[_Constraint]:
    network = layout.network
    for number, variable in enumerate(network.variables):
        if all(network.tables[n].weights.all() for n in network.tables_of(variable)):
            continue
        sites = list(variable.parents)
        if variable.observed is None:
            if not sites and layout.knows_support(variable):
                continue
            sites.append(network.first_sites[number] + np.arange(variable.size))
        yield variable.name, *_possible(network, variable), sites
    if network.terms:
        sources, targets = network.program.pairs.T
        start = layout.continuous.declared_start[None]
        possible = np.isfinite(layout.continuous.values_at(start, sources)[0]) | (
            targets != NO_SLOT
        )
        for term in network.terms:
            if not possible[term.rows].all():
                yield term.name, possible[term.rows], term.pattern, list(term.parents)


def _tie(name: str) -> InputError:
    return InputError(
        f"Cannot collapse this model: zeros in the probabilities of {name} tie latent values to "
        "one another, so updating one at a time could miss some states. Write the tie as an "
        "index, such as choices[z, slot], or put a small probability in place of each zero."
    )


def _escape(name: str, possible: Array, margins: list[Array]) -> tuple[int, Array]:
    """A site's place, and its values that leave the others free, for each case."""
    product = np.ones_like(possible)
    for axis, margin in enumerate(margins, start=1):
        product &= np.expand_dims(margin, tuple(set(range(1, possible.ndim)) - {axis}))
    for axis, margin in enumerate(margins, start=1):
        frees = (possible == product).all(
            axis=tuple(set(range(1, possible.ndim)) - {axis})
        ) & margin
        if frees.any(axis=1).all():
            return axis - 1, frees
    raise _tie(name)


def allowed_values(layout: Layout) -> dict[int, Array]:
    """Site × value masks of where to start, for the latent variables that zeros limit."""
    network, masks = layout.network, dict[int, Array]()
    escaping, tied, names = *np.zeros((2, network.n_latent + 1), bool), list[str]()

    def limit(sites: Array, allowed: Array) -> None:
        owners = np.searchsorted(network.first_sites, sites, side="right") - 1
        for number in np.unique(owners[(sites != NO_PARENT) & ~allowed.all(axis=1)]).tolist():
            owner, here = network.latent[number], owners == number
            mask = masks.setdefault(number, np.ones((owner.size, owner.width), bool))
            elements = sites[here] - network.first_sites[number]
            np.logical_and.at(mask, elements, allowed[here, : owner.width])

    for name, possible, case, sites in _constraints(layout):
        axes = range(1, possible.ndim)
        margins = [possible.any(axis=tuple(set(axes) - {axis})) for axis in axes]
        n_possible = possible.sum(axis=tuple(axes))
        if not n_possible[case].all():
            raise InputError(
                f"Element {np.argmin(n_possible[case])} of {name} has probability zero."
            )
        ties = (n_possible != np.prod([margin.sum(axis=1) for margin in margins], axis=0))[case]
        if ties.any():
            escape, margins[escape] = _escape(name, possible, margins)
            for place, own in enumerate(sites):
                (escaping if place == escape else tied)[own[ties]] = True
            names.append(name)
        for own, margin in zip(sites, margins, strict=False):
            limit(own, margin[case])
    if (escaping & tied)[:-1].any():
        raise _tie(names[-1])
    for number, mask in masks.items():
        variable = network.latent[number]
        if not len(variable.parents):
            possible, case = _possible(network, variable)
            mask &= possible[case]
        if not mask.any(axis=1).all():
            element = int(np.argmin(mask.any(axis=1)))
            if escaping[network.first_sites[number] + element]:
                raise _tie(names[-1])
            raise InputError(
                f"The data rule out every value of element {element} of {variable.name}."
            )
    if len(network.program.code):
        _check_density(layout, masks)
    return masks


def possible_values(layout: Layout, number: int) -> Array | None:
    """Site × value: where one latent variable may start, if zeros limit it."""
    network, variable = layout.network, layout.network.latent[number]
    if (mask := allowed_values(layout).get(number)) is not None:
        return mask
    if len(variable.parents) or all(network.tables[n].weights.all() for n in layout.users[number]):
        return None
    possible, case = _possible(network, variable)
    return np.asarray(possible[case])


def _check_density(layout: Layout, masks: dict[int, Array]) -> None:
    """No proof covers a constraint on a sum of latent values, so random states look for one."""
    network, rng = layout.network, np.random.default_rng(0)
    sums = [t.name for t in network.terms if (network.program.pairs[t.rows, 1] != NO_SLOT).any()]
    for _ in range(_TRIALS if sums else 1):
        if not np.isfinite(Chain(layout, random_state(layout, masks, rng)).initial_lp):
            suspects = f", and that no latent values rule out {sums[0]}" if sums else ""
            raise InputError(
                "Cannot collapse this model: its density is zero at a random start. Check that "
                "the data lie in their distributions' supports, that the parameters' initval "
                f"allows the data{suspects}."
            )


def random_parameters(layout: Layout, latent: Array, rng: np.random.Generator) -> Floats:
    """Within 1 of the declared start, or closer where the density is zero that far away."""
    start = layout.continuous.declared_start
    jitter = rng.uniform(-1, 1, len(start))
    for scale in 0.1 ** np.arange(6):
        if Chain(layout, latent, start + scale * jitter).initial_lp > -1e15:
            return np.asarray(start + scale * jitter)
    return start


def random_state(layout: Layout, masks: dict[int, Array], rng: np.random.Generator) -> Array:
    """Each latent site uniform over the values that it may take."""
    network = layout.network
    records = layout.rows[layout.lookup[layout.links.origins[: network.n_latent]]]
    places = rng.integers(records[:, SUPPORT_START], records[:, SUPPORT_STOP])
    state = np.asarray(layout.support[places])
    for number, mask in masks.items():
        state[network.sites(number)] = np.argmax(mask * (1 + rng.random(mask.shape)), axis=1)
    return state
