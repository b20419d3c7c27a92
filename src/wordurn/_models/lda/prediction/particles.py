"""The probability of a whole document, from left to right, by sequential Monte Carlo.

The usual left-to-right estimate multiplies unweighted averages over particles, and stays biased
however many there are. Here particles are weighted, then resampled and moved on a fixed schedule,
which leaves the estimate of the probability unbiased (Del Moral, Doucet and Jasra, 2006).
"""

from itertools import chain

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled
from wordurn._engine.generator import uniform
from wordurn._models.lda.prediction.documents import Documents
from wordurn._models.lda.prediction.fold_in import FoldInPlan
from wordurn._models.lda.prediction.urns import PARTICLES, Urns, refill, set_prior, sweep


def left_to_right(plan: FoldInPlan, documents: Documents) -> tuple[Floats, Array]:
    """The log of each document's mean probability over the states, and its length."""
    tables, tokens, offsets = plan.tables(documents, 1), documents.tokens, documents.offsets
    z = np.zeros((len(tokens), PARTICLES), np.uint16)
    total = np.full(len(documents.keys), -np.inf)
    for run, state in enumerate(chain.from_iterable(plan.tracks)):
        alpha = np.array(state.alpha_for(documents.covariates)[..., None])
        urns = Urns.empty(np.tile(alpha[0], PARTICLES))
        table = tables.of([state]).reshape(-1, plan.n_topics)
        keys = documents.keys_for(run)
        logs = _filter(urns, alpha, table, tokens, z, offsets, keys, plan.sweeps)
        total = np.logaddexp(total, logs)
    lengths = documents.lengths
    return np.where(lengths > 0, total - np.log(plan.n_states), 0.0), lengths


@compiled
def _filter(
    urns: Urns,
    alpha: Floats,
    table: Floats,
    tokens: Array,
    z: Array,
    offsets: Array,
    keys: Array,
    sweeps: int,
) -> Floats:
    logs, weights = np.zeros(len(keys)), np.empty(PARTICLES)
    running = urns.running
    for document in range(len(keys)):
        start, stop, key, counter = offsets[document], offsets[document + 1], keys[document], 0
        set_prior(urns, alpha, document)
        alpha_sum = urns.alpha[:, 0].sum()
        refill(urns, z, start, start)
        weights.fill(1.0)
        due = 2
        for token in range(start, stop):
            seen = token - start
            if seen == due:
                _resample(weights, uniform(key, counter), z, start, token)
                refill(urns, z, start, token)
                counter = sweep(urns, table, tokens, z, (start, token), key, counter + 1, 1, 1)
                # Geometric steps keep the cost linear: about `sweeps` passes over the document.
                due += 1 + due // sweeps
            counter = sweep(urns, table, tokens, z, (token, token + 1), key, counter, 0, 1)
            mean = 0.0
            for particle in range(PARTICLES):
                weights[particle] *= running[-1, particle]
                mean += weights[particle] / PARTICLES
            for particle in range(PARTICLES):
                weights[particle] /= mean
            logs[document] += np.log(mean / (seen + alpha_sum))
    return logs


@compiled
def _resample(weights: Floats, shift: float, z: Array, start: int, stop: int) -> None:
    """Systematic resampling. The weights average 1, and all end as 1."""
    parents, old = np.empty(PARTICLES, np.int64), np.empty(PARTICLES, np.uint16)
    parent, reached = 0, weights[0]
    for child in range(PARTICLES):
        while reached <= child + shift and parent < PARTICLES - 1:
            parent += 1
            reached += weights[parent]
        parents[child] = parent
    weights.fill(1.0)
    for token in range(start, stop):
        for child in range(PARTICLES):
            old[child] = z[token, child]
        for child in range(PARTICLES):
            z[token, child] = old[parents[child]]
