"""Who depends on whom: the children of latent sites, and the slots that follow from a slot."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from wordurn._core.arrays import Array
from wordurn._core.memory import require_memory
from wordurn._engine.general import tape
from wordurn._engine.general.network import NO_PARENT, Lookup
from wordurn._engine.general.replay import list_followers


class Dependents:
    """Each latent site's children among some elements, once each however often it indexes them."""

    def __init__(self, lookups: Sequence[Lookup], n_latent: int) -> None:
        firsts = np.cumsum([0, *(len(lookup.pattern) for lookup in lookups)])
        n_elements = max(int(firsts[-1]), 1)
        self.origins = np.zeros(firsts[-1], np.int32)
        keys, strides, start = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], 0
        for number, lookup in enumerate(lookups):
            shape, first = lookup.rows.shape, firsts[number]
            self.origins[first : firsts[number + 1]] = start + lookup.pattern * math.prod(shape[1:])
            start += lookup.rows.size
            for axis, parents in enumerate(lookup.parents, start=1):
                children = np.flatnonzero(parents != NO_PARENT)
                keys.append(parents[children].astype(np.int64) * n_elements + first + children)
                strides.append(np.full(len(children), math.prod(shape[axis + 1 :])))
        pairs, which = np.unique(np.concatenate(keys), return_inverse=True)
        self._parents, children = np.divmod(pairs, n_elements)
        summed = np.bincount(which, np.concatenate(strides))
        self.edges = np.column_stack([children, summed]).astype(np.int32)
        self.first_edges = np.searchsorted(self._parents, np.arange(n_latent + 1)).astype(np.int32)

    def positions(self, state: Array) -> Array:
        """Each element's place among all the lookups' entries, given the latent values."""
        moves = self.edges[:, 1] * state[self._parents]
        moved = np.bincount(self.edges[:, 0], moves, minlength=len(self.origins))
        return np.asarray(self.origins + moved, np.int32)


def _users(code: Array, pairs: Array) -> tuple[Array, Array]:
    """For each slot, those that have it as an operand, as a sparse list."""
    operations = code[:, 0]
    computed, rising = (
        np.flatnonzero(x) for x in (operations >= tape.ADD, operations == tape.RISING)
    )
    tallied = pairs[pairs[:, 1] != tape.NO_SLOT]
    used = np.concatenate([code[computed, 1:].ravel(), code[rising, 1], tallied[:, 0]])
    users = np.concatenate([np.repeat(computed, 3), rising, tallied[:, 1]])
    graph = sparse.csr_array((np.ones(len(used), bool), (used, users)), (len(code), len(code)))
    return graph.indptr.astype(np.int64), graph.indices.astype(np.int32)


def estimate_followers(code: Array, pairs: Array, groups: Sequence[Array]) -> list[float]:
    """About how many slots follow from the slots of each group, counted for each in turn."""
    users, nowhere = _users(code, pairs), np.zeros(0, np.int32)
    samples = (slots[:: 1 + len(slots) // 16].astype(np.int64) for slots in groups)
    means = (list_followers(*users, some, nowhere).mean() for some in samples)
    return [len(slots) * float(mean) for slots, mean in zip(groups, means, strict=True)]


def followers(code: Array, pairs: Array, free: Array) -> tuple[Array, Array]:
    """For each free input and tally, the slots that are computed from it, as a sparse list."""
    n_slots = len(code)
    roots = np.sort(np.concatenate([free, np.flatnonzero(code[:, 0] == tape.TALLY)]))
    if not len(roots):
        return np.zeros(n_slots + 1, np.int64), np.zeros(0, np.int32)
    arguments = *_users(code, pairs), roots
    sizes = np.zeros(n_slots + 1, np.int64)
    sizes[roots + 1] = list_followers(*arguments, np.zeros(0, np.int32))
    firsts = np.cumsum(sizes)
    require_memory(
        16 * int(firsts[-1]),
        "Following the model's sums over latent values",
        "Let fewer densities depend on each sum.",
    )
    found = np.zeros(firsts[-1], np.int32)
    list_followers(*arguments, found)
    ordered = sparse.csr_array((np.ones(len(found), bool), found, firsts), (n_slots, n_slots))
    return firsts, ordered.sorted_indices().indices.astype(np.int32)
