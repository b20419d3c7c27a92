"""Rewrite a model into one with the same posterior whose variables draw from whole rows.

Counts become tokens, a mixture or a product of tables gets its latent variable back, a Markov
chain becomes a Categorical that looks at its own last element, and a Dirichlet over some of the
categories becomes one over all of them, with a concentration of zero for the others.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.random import basic
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.subtensor import unflatten_index_variables
from scipy import special

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.memory import require_memory
from wordurn._models.declared.declaration import families, graph
from wordurn._models.declared.declaration.factorisation import poisson_factors
from wordurn._models.declared.declaration.families import family, parameters
from wordurn._models.declared.declaration.logits import index_last, is_softmax
from wordurn._models.declared.declaration.plain import PlainModel, constant_like, new_variable
from wordurn._models.declared.declaration.refusal import Refusal, Variable, reading

# Counts become single tokens, which the fast updates take, unless they average more than this.
_MOST_REPEATS = 4


def rewrite(plain: PlainModel, *, may_add: bool, tokens: bool = False) -> None:
    """Unless `may_add`, the free variables stay those that were declared.

    With `tokens`, a Multinomial's counts become single tokens however large they are.
    """
    rules: list[Callable[[PlainModel, Variable], bool]] = [_chain, index_last]
    rules.append(partial(_counts, tokens=tokens))
    if may_add:
        rules += [_topic_mixture, _mixture, _product, poisson_factors]
        while _subset(plain):
            pass
    settled: set[str] = set()
    while variable := next(([v] for v in plain.in_order() if v.name not in settled), None):
        with reading(variable[0].name):
            if not any(rule(plain, variable[0]) for rule in rules):
                settled.add(variable[0].name)


def _replace(plain: PlainModel, old: Variable, new: Variable, *hidden: Variable) -> bool:
    plain.substitute({old: new}, *hidden, new)
    return True


def _shape(plain: PlainModel, variable: Variable) -> tuple[int, ...]:
    if variable.name in plain.data:
        return tuple(plain.data[variable.name].shape)
    return graph.infer_shape(variable, plain.known())


def _free_sources(plain: PlainModel, *expressions: Variable) -> set[Variable]:
    return set(plain.sources()(*expressions)).intersection(plain.free)


def _elements(parameter: Variable, core: int, places: tuple[Variable, ...]) -> Variable:
    """A parameter's value at some places of a variable, without broadcasting it first."""
    batch = parameter.type.broadcastable[: parameter.ndim - core]
    own = places[len(places) - len(batch) :]
    if any(batch):
        parameter = pt.squeeze(parameter, tuple(np.flatnonzero(batch)))
    indices = tuple(place for place, broadcast in zip(own, batch, strict=True) if not broadcast)
    return parameter[indices] if indices else parameter


def _chain(plain: PlainModel, variable: Variable) -> bool:
    if family(variable) != families.CHAIN:
        return False
    name, (start, transition, first) = variable.name, parameters(variable)
    if variable.ndim != 1:
        raise Refusal(f"{name} must be a vector. Lay its sequences end to end, and give lengths.")
    first = np.asarray(graph.evaluate(first, {}), bool)
    width, shape = (graph.infer_shape(part, plain.known()) for part in (start, transition))
    if shape != width * 2:
        raise Refusal(f"{name} starts in one of {width[0]} states, but its transition is {shape}.")
    if name in plain.data:
        earlier = constant_like(variable, plain.data[name])
    else:
        earlier = pt.tensor(name, dtype=variable.dtype, shape=first.shape)
        plain.earlier[name] = earlier, width[0]
    rows = pt.concatenate([start[None], transition[earlier[np.flatnonzero(~first) - 1]]])
    p = rows[np.where(first, 0, np.cumsum(~first))]
    return _replace(plain, variable, new_variable(name, basic.categorical, [p], first.shape))


def _outcomes(plain: PlainModel, variable: Variable) -> tuple[Array, float] | None:
    """How often each outcome occurred, on a last axis, and the log of the number of orders."""
    kind, name = family(variable), variable.name
    *trials, p = parameters(variable)
    sources = _free_sources(plain, p)
    waits = kind in (families.GEOMETRIC, families.NEGATIVE_BINOMIAL)
    if not sources or _free_sources(plain, *trials):
        return None
    n = np.asarray(graph.evaluate(trials[0], plain.known()) if trials else 1)
    if waits and (families.BETA not in map(family, sources) or (n % 1).any()):
        return None
    data = checks.counts(name, plain.data[name]).astype(np.int64)
    if waits:
        failures = data - (kind == families.GEOMETRIC)
        checks.require(name, data, failures >= 0, "at least 1")
        counts = np.stack(np.broadcast_arrays(failures, n.astype(np.int64)), axis=-1)
        return counts, _log_orders(counts - [0, 1])
    if kind == families.BINOMIAL:
        checks.require(name, data, data <= n, "at most its number of trials")
        data = np.stack(np.broadcast_arrays(n.astype(np.int64) - data, data), axis=-1)
    totals = data.sum(axis=-1)
    checks.require(f"The total of {name}", totals, totals == n, "its number of trials")
    return data, _log_orders(data)


def _log_orders(counts: Array) -> float:
    above = special.gammaln(counts.sum(axis=-1) + 1).sum()
    return float(above - special.gammaln(counts[counts > 1] + 1).sum())


def _counts(plain: PlainModel, variable: Variable, tokens: bool) -> bool:
    kinds = families.MULTINOMIAL, families.BINOMIAL, families.GEOMETRIC, families.NEGATIVE_BINOMIAL
    name, is_vector = variable.name, family(variable) == families.MULTINOMIAL
    if name not in plain.data or family(variable) not in kinds:
        return False
    if (found := _outcomes(plain, variable)) is None:
        return False
    (counts, log_orders), p = found, parameters(variable)[-1]
    if is_vector and (width := graph.infer_shape(p, plain.known())[-1]) != counts.shape[-1]:
        raise Refusal(f"{name} has {width:,} categories, but its data have {counts.shape[-1]:,}.")
    cells = np.flatnonzero(counts)
    amounts = counts.ravel()[cells]
    if amounts.sum() <= _MOST_REPEATS * len(cells) or (
        is_vector and (tokens or _factors(plain, p))
    ):
        size = 200 * int(amounts.sum())
        require_memory(size, f"A latent value for each count in {name}", "Use smaller counts.")
        cells = np.repeat(cells, amounts)
    else:
        plain.amounts[name] = amounts
    *places, outcomes = np.unravel_index(cells, counts.shape)
    op = basic.categorical if is_vector else basic.bernoulli
    drawn = new_variable(name, op, [_elements(p, is_vector, tuple(places))], cells.shape)
    plain.substitute({variable: constant_like(variable, plain.data[name])}, drawn)
    plain.data[name], plain.origins[name] = outcomes, cells // counts.shape[-1]
    plain.log_constant += log_orders
    return True


def _component(plain: PlainModel, child: Variable, p: Variable, shape: tuple[int, ...]) -> Variable:
    return new_variable(plain.unused_name(f"{child.name}_component"), basic.categorical, [p], shape)


def _mixture(plain: PlainModel, variable: Variable) -> bool:
    if type(variable.owner.op) is not pm.Mixture.rv_type:
        return False
    _, weights, *parts = variable.owner.inputs
    op = parts[0].owner.op
    if not isinstance(op, RandomVariable) or any(part.owner.op != op for part in parts):
        return False
    shape = _shape(plain, variable)
    shape = shape[: len(shape) - op.ndim_supp]
    z, chosen = _component(plain, variable, weights, shape), []
    for core, options in zip(
        op.ndims_params, zip(*map(parameters, parts), strict=True), strict=True
    ):
        if len(parts) == 1:
            chosen.append(_elements(options[0], core, (*np.indices(shape, sparse=True), z)))
            continue
        chosen.append(options[-1])
        for number, option in enumerate(options[:-1]):
            chosen[-1] = pt.where(pt.shape_padright(pt.eq(z, number), core), option, chosen[-1])
    return _replace(plain, variable, new_variable(variable.name, op, chosen, shape), z)


def _topic_mixture(plain: PlainModel, variable: Variable) -> bool:
    """The words of `LDA.to_pymc`, with their topics summed out."""
    if type(variable.owner.op).__name__ != "TopicMixture":
        return False
    theta, phi, document = variable.owner.inputs[1:4]
    shape = _shape(plain, variable)
    z = _component(plain, variable, theta[document], shape)
    return _replace(
        plain, variable, new_variable(variable.name, basic.categorical, [phi[z]], shape), z
    )


def _factors(plain: PlainModel, p: Variable) -> tuple[Variable, Variable] | None:
    """Weights and a matrix whose product is `p`, if `p` is made of rows of such a product."""
    p = graph.through_views(p)
    if p.owner is None or not (sources := _free_sources(plain, p)):
        return None
    op, inputs = p.owner.op, p.owner.inputs
    if graph.is_product(op):
        weights, matrix = inputs
        has_softmax = not plain.as_format_2 and all(map(_is_from_softmax, inputs))
        if families.DIRICHLET not in map(family, sources) and not has_softmax:
            return None
        if not all(matrix.type.broadcastable[:-2]):
            return None
        return weights, matrix[(0,) * (matrix.ndim - 2)] if matrix.ndim > 2 else matrix
    if isinstance(op, OpFromGraph) and p not in plain.variables.values():
        return _factors(plain, graph.inlined(p))
    if isinstance(op, DimShuffle) and op.is_transpose and p.ndim == 2:
        inner = graph.through_views(inputs[0])
        if inner.owner and isinstance(inner.owner.op, OpFromGraph):
            inner = graph.inlined(inner)
        if inner.owner and graph.is_product(inner.owner.op) and op.shuffle[0] == 1:
            if families.DIRICHLET not in map(family, sources):
                return None
            return inner.owner.inputs[1].T, inner.owner.inputs[0].T
    if isinstance(op, DimShuffle):
        keeps_rows = op.new_order[-1:] == (inputs[0].ndim - 1,)
    elif isinstance(op, graph.READS):
        indices = unflatten_index_variables(inputs[1:], op.idx_list)
        axes = sum(i.ndim if getattr(i, "dtype", "") == "bool" else 1 for i in indices)
        keeps_rows = axes < inputs[0].ndim or indices[-1] == slice(None)
    else:
        return None
    found = _factors(plain, inputs[0]) if keeps_rows else None
    return found and (op(found[0], *inputs[1:]), found[1])


def _is_from_softmax(rows: Variable) -> bool:
    rows = graph.through_views(rows)
    is_read = rows.owner and isinstance(rows.owner.op, graph.READS)
    return is_softmax(rows.owner.inputs[0] if is_read else rows)


def _product(plain: PlainModel, variable: Variable) -> bool:
    if family(variable) != families.CATEGORICAL:
        return False
    if (found := _factors(plain, parameters(variable)[0])) is None:
        return False
    (weights, matrix), shape = found, _shape(plain, variable)
    z = _component(plain, variable, weights, shape)
    child = new_variable(variable.name, basic.categorical, [matrix[z]], shape)
    return _replace(plain, variable, child, z)


def _subset(plain: PlainModel) -> bool:
    """Widen one Dirichlet that is written into some columns of rows of zeros."""
    users = [v for v in plain.variables.values() if v.dtype.startswith("int")]
    for node in toposort(users):
        if not (isinstance(node.op, graph.WRITES) and node.op.set_instead_of_inc):
            continue
        base, narrow, *inputs = node.inputs
        narrow = graph.through_views(narrow)
        if narrow not in plain.free or family(narrow) != families.DIRICHLET:
            continue
        name, indices = narrow.name, unflatten_index_variables(inputs, node.op.idx_list)
        if name in plain.subsets or _free_sources(plain, *inputs):
            continue
        if not families.keeps_support(narrow, plain.transforms[name]):
            continue
        with reading(name):
            unknown = {v: np.full(_shape(plain, v), np.nan) for v in _free_sources(plain, base)}
            before = np.asarray(graph.evaluate(base, plain.known() | unknown))
            numbered = pt.constant(np.arange(before.size).reshape(before.shape))
            cells = np.asarray(graph.evaluate(numbered[tuple(indices)], plain.known()))
        width = before.shape[-1]
        rows, columns = np.divmod(cells, width)
        fits = cells.shape == _shape(plain, narrow) and len(np.unique(cells)) == cells.size
        if (
            not fits
            or (rows != rows[..., :1]).any()
            or before.reshape(-1, width)[rows[..., 0]].any()
        ):
            continue
        if np.array_equal(columns, np.broadcast_to(np.arange(width), (*cells.shape[:-1], width))):
            continue
        if len(np.unique(rows)) != rows[..., 0].size:
            continue
        places = (*np.indices(cells.shape, sparse=True)[:-1], columns)
        shape = (*cells.shape[:-1], width)
        concentration = pt.zeros(shape)[places].set(parameters(narrow)[0])
        wide = new_variable(name, basic.dirichlet, [concentration], shape[:-1])
        plain.subsets[name] = np.zeros(shape, bool)
        plain.subsets[name][places] = True
        plain.declared_cells[name] = np.ravel_multi_index(places, shape)
        if name in plain.dims:
            plain.dims[name] = (*plain.dims[name][:-1], None)
        filled = base.reshape((-1, width))[rows[..., 0]].set(wide).reshape(before.shape)
        plain.substitute({narrow: wide[places], node.outputs[0]: filled}, wide)
        return True
    return False
