"""Who depends on whom: the children of latent sites, and the slots that follow from a slot."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.memory import in_words
from wordurn._engine.general import tape
from wordurn._engine.general.network import NO_PARENT, Lookup
from wordurn._engine.general.replay import list_followers

_MOST_BYTES = 5e8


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


def followers(code: Array, pairs: Array, free: Array) -> tuple[Array, Array]:
    """For each free input and tally, the slots that are computed from it, as a sparse list."""
    n_slots, operations = len(code), code[:, 0]
    roots = np.sort(np.concatenate([free, np.flatnonzero(operations == tape.TALLY)]))
    if not len(roots):
        return np.zeros(n_slots + 1, np.int64), np.zeros(0, np.int32)
    computed, rising = (
        np.flatnonzero(x) for x in (operations >= tape.ADD, operations == tape.RISING)
    )
    tallied = pairs[pairs[:, 1] != tape.NO_SLOT]
    used = np.concatenate([code[computed, 1:].ravel(), code[rising, 1], tallied[:, 0]])
    users = np.concatenate([np.repeat(computed, 3), rising, tallied[:, 1]])
    graph = sparse.csr_array((np.ones(len(used), bool), (used, users)), (n_slots, n_slots))
    arguments = graph.indptr.astype(np.int64), graph.indices.astype(np.int32), roots
    some = np.ascontiguousarray(roots[:: 1 + len(roots) // 64])
    size = 16 * len(roots) * list_followers(*arguments[:2], some, np.zeros(0, np.int32)).mean()
    if size > _MOST_BYTES:
        raise InputError(
            f"Updating {len(free):,} parameters one at a time needs about {in_words(size)} of "
            "memory. Leave them to NUTS, with pm.sample(step=wu.CollapsedGibbs())."
        )
    sizes = np.zeros(n_slots + 1, np.int64)
    sizes[roots + 1] = list_followers(*arguments, np.zeros(0, np.int32))
    firsts = np.cumsum(sizes)
    found = np.zeros(firsts[-1], np.int32)
    list_followers(*arguments, found)
    ordered = sparse.csr_array((np.ones(len(found), bool), found, firsts), (n_slots, n_slots))
    return firsts, ordered.sorted_indices().indices.astype(np.int32)
