"""The draws of a declared model's own variables, from its trace."""

import math

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.seeds import stream
from wordurn._engine.general.chain import SUMS
from wordurn._engine.trace import Trace
from wordurn._models.declared.declaration.scalars import ScalarTable
from wordurn._models.declared.topics.facts import TRACKED, Unknown


def concentrations(table: Unknown, trace: Trace, chain: int, draw: int) -> Floats:
    """A table's prior in one state, as rows × categories, with one row if all are equal."""
    if table.numbers.dtype.kind == "f":
        return table.numbers
    return np.asarray(trace.draws.values[TRACKED][chain, draw, table.numbers])


def in_state(
    unknown: Unknown, trace: Trace, chain: int, draw: int, *, drawn: bool, by_term: bool = False
) -> Array:
    """A variable in the sampler's labels. A table is `drawn`, or else its conditional mean.

    The counts of the topics' own table are stored `by_term`.
    """
    rng = stream(trace.settings.random_seed, f"draws of {unknown.name}", chain, draw)
    if unknown.kind == "parameter":
        return np.asarray(trace.draws.values[TRACKED][chain, draw, unknown.numbers])
    if unknown.kind == "latent":
        sites = trace.assignments(chain, slice(draw, draw + 1))[0, slice(*unknown.numbers)]
        return sites.astype(np.int32).reshape(unknown.shape)
    if not unknown.table:
        table = ScalarTable(unknown.kind == "Normal", unknown.numbers, unknown.centre)
        return table.draw(rng, trace.draws.values[SUMS][chain, draw])
    prior = concentrations(unknown, trace, chain, draw)
    is_beta, width = unknown.kind == "Beta", prior.shape[1]
    n_rows = math.prod(unknown.shape) // (1 if is_beta else width)
    stored = (width, n_rows) if by_term else (n_rows, width)
    counts = trace.tables(unknown.table, chain, slice(draw, draw + 1), stored)[0]
    rows = (counts.T if by_term else counts) + prior
    rows = draw_dirichlet(rng, rows) * (rows > 0) if drawn else rows / rows.sum(1, keepdims=True)
    return np.asarray(rows[:, 1] if is_beta else rows).reshape(unknown.shape)
