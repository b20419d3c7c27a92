"""What printing a collapsed model shows: each variable's role, and its full conditional."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from wordurn._core.arrays import Array
from wordurn._engine.general.network import Lookup
from wordurn._models.declared.declaration.families import (
    DIRICHLET,
    NORMAL,
    TABLES,
    described,
    family,
)
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.printing.formulas import FactorWriter, TooIntricate
from wordurn._models.declared.reading.mapped import MappedNetwork

_COUNTS = (
    "n_x counts the other draws from the rows of x, a_x is x's concentration,\n"
    "· is the sum over categories, and i is a position that the data fix."
)
_RISING = (
    "m_y counts an element's children in y that draw from the row, by value,\n"
    "and rise(x, m) = x (x + 1) … (x + m - 1)."
)
_SHARED = "Factors that use the same row are taken in turn, each counted before the next."
_PRIMES = (
    "A prime marks another element that the same child depends on. A child that\n"
    "depends on one element twice has k in both places, and counts once."
)
_DENSITY = "p(y | …) is the model's density of y, with any tables integrated out."
_GAMMA = (
    "A Gamma's entry has shape a and rate b. A Poisson child y with mean c × entry adds y to u\n"
    "and c to v. An exponential child with rate c × entry adds 1 to u and c y to v."
)
_NORMAL = (
    "A Normal's entry has precision b and mean a / b. A child y with mean c × entry + d and\n"
    "precision t adds t c (y - d) to u and t c² to v."
)


def _places(mapped: MappedNetwork, child: Lookup, number: int) -> list[Array]:
    """For each of a child's parents that can lie in a latent variable, the sites that do."""
    sites = mapped.network.sites(number)
    found = (own[(own >= sites.start) & (own < sites.stop)] for own in child.parents)
    return [own for own in found if len(own)]


def _factors(mapped: MappedNetwork, number: int, notes: list[str]) -> Iterator[str]:
    network, target = mapped.network, mapped.latent[number]
    children = list(zip(mapped.discrete, network.variables, strict=True))
    seen: Counter[int] = Counter()
    for position, (child, discrete) in enumerate([children[number], *children]):
        counts = {v.name: len(_places(mapped, discrete, n)) for n, v in enumerate(mapped.latent)}
        several = {name: count for name, count in counts.items() if count > 1}
        places = _places(mapped, discrete, number) if position else [np.zeros(1, int)]
        tables = network.tables_of(discrete) & set(mapped.collapsed)
        repeated = discrete.amounts is not None
        manies = [repeated or bool(np.bincount(sites).max() > 1) for sites in places]
        try:
            yield from [
                FactorWriter(mapped, child, target, several, n).factor(own=not position, many=many)
                for n, many in enumerate(manies)
            ]
        except TooIntricate:
            yield f"p({child.name} | {target.name} = k, rest)" if position else "p(k | parents)"
            notes.append(_DENSITY)
            continue
        seen.update(list(tables) * len(places))
        if any(manies) and tables:
            notes.append(_RISING)
        if several and places:
            notes.append(_PRIMES)
    if max(seen.values(), default=0) > 1:
        notes.append(_SHARED)
    for name in dict.fromkeys(t.name for t in network.terms if _places(mapped, t, number)):
        yield f"p({name} | {target.name} = k, rest)"
        notes.append(_DENSITY)


def _table_conditional(variable: Variable, notes: list[str]) -> str:
    name = variable.name
    if family(variable) in TABLES:
        notes.insert(0, _COUNTS)
        if family(variable) == DIRICHLET:
            return f"Dirichlet(n_{name} + a_{name})"
        return f"Beta(n_{name}[1] + a_{name}[1], n_{name}[0] + a_{name}[0])"
    u, v = f"a_{name} + u_{name}", f"b_{name} + v_{name}"
    if family(variable) == NORMAL:
        notes.append(_NORMAL)
        return f"Normal(mu=({u}) / ({v}), tau={v})"
    notes.append(_GAMMA)
    return f"Gamma({u}, {v})"


def describe(mapped: MappedNetwork, kernel: str, closed_form: str = "") -> str:
    model, roles, notes = mapped.model, mapped.roles, list[str]()

    def declared(variable: Variable) -> str:
        name, shape = variable.name, mapped.shapes[variable]
        dims = model.dims.get(name) or [None] * len(shape)
        axes = [f"{d}: {n:,}" if d else f"{n:,}" for d, n in zip(dims, shape, strict=True)]
        kind = "MarkovChain" if name in model.earlier else described(variable)
        remark = f", since {roles.reasons[name]}" if name in roles.reasons else ""
        remark += "" if name in model.outputs else ", which the model had summed out"
        size = f" ({', '.join(axes)})" if axes else ""
        return f"  {name} ~ {kind}{size}{remark}"

    def in_blocks(with_rows: bool) -> list[Variable]:
        blocks = (block for block in mapped.gradients.blocks if bool(block.rows) == with_rows)
        return [model.variables[name] for block in blocks for name in block.shapes]

    tables = [variable for variable in model.free if variable in roles.tables]
    parents = [model.variables[each.name] for each in mapped.network.parents]
    sliced = [variable for variable in mapped.parameters if variable not in parents]
    lines = []
    for title, variables in (
        ("Integrated out:", tables),
        (f"Sampled, on {kernel}:", list(mapped.latent)),
        ("Drawn exactly, given the draws that its children did not repeat:", parents),
        ("Sampled by slices, with the tables integrated out:", sliced),
        ("Sampled by Hamiltonian Monte Carlo, in rows that are independent:", in_blocks(True)),
        ("Sampled by NUTS, with the tables integrated out:", in_blocks(False)),
    ):
        lines += [title, *map(declared, variables)] if variables else []
    if closed_form:
        return "\n".join([*lines, closed_form])
    lines.append("Full conditionals:")
    for number, variable in enumerate(mapped.latent):
        factors = "\n    × ".join(_factors(mapped, number, notes))
        lines.append(f"  P({variable.name} = k | rest)\n    ∝ {factors}")
    lines += [f"  {v.name} | rest ~ {_table_conditional(v, notes)}" for v in tables]
    return "\n".join([*lines, *dict.fromkeys(notes)])
