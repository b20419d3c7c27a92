"""Poisson(theta @ beta) with Gamma factors, as tokens that each have a topic.

Let B be the sum of a row of beta. Given the topics, theta ~ Gamma(a + n, b + B), which is
2 × total × shares / (b + B), for shares ~ Dirichlet(a + n) and total ~ Gamma(Σ a + Σ n, 2). So the
topics are drawn from Dirichlet shares, each with the further weight B / (b + B).

A row of Gammas with one rate is its sum times an independent Dirichlet, so beta collapses too.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor import scalar
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random import basic
from scipy import special

from wordurn._core import checks
from wordurn._core.memory import require_memory
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.families import (
    DIRICHLET,
    EXPONENTIAL,
    GAMMA,
    POISSON,
    family,
    keeps_support,
    parameters,
)
from wordurn._models.declared.declaration.plain import PlainModel, constant_like, new_variable
from wordurn._models.declared.declaration.refusal import Refusal, Variable

_LEAST_EXPOSURE = 1e-100  # An empty document's length would divide by zero.


def poisson_factors(plain: PlainModel, child: Variable) -> bool:
    name = child.name
    if family(child) != POISSON or name not in plain.data or plain.as_format_2 or child.ndim != 2:
        return False
    rate, outer = _without_exposure(plain, parameters(child)[0])
    if not (rate.owner and graph.is_product(rate.owner.op)):
        return False
    (theta, inner), beta = _without_exposure(plain, rate.owner.inputs[0]), rate.owner.inputs[1]
    beta, exposures = graph.through_views(beta), outer + inner
    if not _is_gamma_of(plain, theta, child) or theta in plain.sources()(beta):
        return False
    counts = checks.counts(name, plain.data[name]).astype(np.int64)
    (n_rows, n_topics), (_, width) = (graph.infer_shape(v, plain.known()) for v in (theta, beta))
    if counts.shape != (n_rows, width):
        raise Refusal(f"{name} has shape {n_rows, width}, but its data have {counts.shape}.")
    lengths, cells = counts.sum(axis=1), np.flatnonzero(counts)
    amounts = counts.ravel()[cells]
    require_memory(
        400 * int(lengths.sum()), f"A topic for each count in {name}", "Use smaller counts."
    )
    rows, columns = np.divmod(np.repeat(cells, amounts), width)
    replaced: dict[Variable, Variable] = {child: constant_like(child, plain.data[name])}
    sums, phi = _sums_and_rows(plain, beta, child, (n_topics, width), replaced)

    a, b = _shape_and_rate(theta)
    exposure = pt.maximum(pt.mul(*exposures), _LEAST_EXPOSURE) if exposures else None
    b = b if exposure is None else b / exposure
    a = a * pt.ones((1, n_topics))
    shares = _hidden(plain, f"{theta.name}_shares", basic.dirichlet, [a], (n_rows,))
    total = _hidden(plain, f"{theta.name}_total", basic.GammaRV(), [a.sum(axis=1), 1.0], (n_rows,))
    length = _hidden(plain, f"{name}_total", basic.poisson, [total], (n_rows,))
    z = _hidden(plain, f"{name}_component", basic.categorical, [shares[rows]], rows.shape)
    plain.dims[shares.name] = plain.dims.get(theta.name, (None, None))
    plain.data |= {length.name: lengths, name: columns}
    plain.origins[name] = rows

    weights = pt.log(sums / (b + sums))
    chosen = weights[0][z] if b.type.broadcastable[0] else weights[rows, z]
    unused = pt.broadcast_to(a * pt.log(2 * b / (b + sums)), (n_rows, n_topics))
    potentials = {plain.unused_name(f"{name}_topics"): chosen}
    potentials[plain.unused_name(f"{name}_rates")] = unused
    plain.potentials |= potentials
    plain.companions[name] = [length.name, *potentials]
    rates = shares * sums / (b + sums)
    plain.given_lengths[z.name] = (rates / rates.sum(axis=1, keepdims=True))[rows]
    orders = special.gammaln(lengths + 1).sum() - special.gammaln(amounts + 1).sum()
    plain.log_constant += float(orders + np.log(2) * lengths.sum())
    exposed = 2 * total[:, None] * shares / (b + sums)
    replaced[theta] = exposed if exposure is None else exposed / exposure
    for variable in replaced.keys() - {child}:
        del plain.variables[variable.name]
    plain.substitute(replaced, new_variable(name, basic.categorical, [phi[z]], rows.shape))
    return True


def _without_exposure(plain: PlainModel, product: Variable) -> tuple[Variable, list[Variable]]:
    """And any known factors of whole rows, such as lengths, which divide theta's rate."""
    product = graph.through_views(product)
    if not isinstance(graph.scalar_op(product), scalar.Mul):
        return product, []
    sources, factors = plain.sources(), product.owner.inputs
    known = [part for part in factors if not sources(part) and part.type.broadcastable[-1]]
    if len(known) != len(factors) - 1:
        return product, []
    for part in known:
        values = np.asarray(graph.evaluate(part, plain.known()))
        checks.require("A Poisson rate's factor", values, values >= 0, "at least 0")
    rest, more = _without_exposure(plain, next(part for part in factors if part not in known))
    return rest, known + more


def _sums_and_rows(
    plain: PlainModel,
    beta: Variable,
    child: Variable,
    shape: tuple[int, int],
    replaced: dict[Variable, Variable],
) -> tuple[Variable, Variable]:
    """The sum of each row of beta, and the rows over their sums."""
    if beta in plain.free and family(beta) == DIRICHLET:
        return pt.ones(shape[0]), beta
    is_turned = bool(beta.owner and getattr(beta.owner.op, "is_matrix_transpose", False))
    own = graph.through_views(beta.owner.inputs[0]) if is_turned else beta
    if _is_gamma_of(plain, own, child):
        c, rate = (part.T if is_turned else part for part in _shape_and_rate(own))
        if rate.type.broadcastable[1]:
            c, size = c * pt.ones((1, shape[1])), shape[:1]
            rows = _hidden(plain, f"{own.name}_shares", basic.dirichlet, [c], size)
            prior = [c.sum(axis=1), 1 / rate[:, 0]]
            sums = _hidden(plain, f"{own.name}_total", basic.GammaRV(), prior, size)
            dims = plain.dims.get(own.name, (None, None))
            plain.dims[rows.name] = dims[::-1] if is_turned else dims
            plain.dims[sums.name] = plain.dims[rows.name][:1]
            replaced[own] = (sums[:, None] * rows).T if is_turned else sums[:, None] * rows
            return sums, rows
    return beta.sum(axis=1), beta / beta.sum(axis=1, keepdims=True)


def _is_gamma_of(plain: PlainModel, variable: Variable, child: Variable) -> bool:
    """Whether it is a matrix of Gammas that nothing but the child depends on."""
    if variable not in plain.free or family(variable) not in (GAMMA, EXPONENTIAL):
        return False
    sources, others = plain.sources(), set(plain.variables.values()) - {child}
    is_used = any(variable in sources.parents(other) for other in others)
    is_used |= variable in ancestors(plain.potentials.values())
    return not is_used and keeps_support(variable, plain.transforms[variable.name])


def _shape_and_rate(gamma: Variable) -> tuple[Variable, Variable]:
    *shape, scale = (pt.atleast_2d(part).astype(float) for part in parameters(gamma))
    return shape[0] if shape else pt.ones((1, 1)), 1 / scale


def _hidden(
    plain: PlainModel, name: str, op: object, given: list[Variable], size: tuple[int, ...]
) -> Variable:
    variable = new_variable(plain.unused_name(name), op, given, size)
    plain.variables[variable.name] = variable
    if family(variable) == GAMMA:
        plain.transforms[variable.name] = pm.distributions.transforms.log
    return variable
