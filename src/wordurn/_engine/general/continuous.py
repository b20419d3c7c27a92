"""Lay out a network's tape: its terms, and the slots that its tables take their weights from."""

from collections.abc import Sequence

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._engine.general import tape
from wordurn._engine.general.linking import Dependents, followers
from wordurn._engine.general.network import Network, TablePlace
from wordurn._engine.general.replay import TapeArrays, replay_all
from wordurn._engine.general.slicing import LARGEST_BINNED, SliceArrays

# The parameters rest for some sweeps if their update is dear, but never for longer than this.
_LONGEST_REST = 5
_FREE_WORK = 100_000


def _joined(parts: Sequence[Array], columns: tuple[int, ...] = ()) -> Array:
    return np.concatenate([np.zeros((0, *columns), int), *parts]).astype(np.int32)


class TapeLayout:
    """The arrays of the tape that all chains of a network share."""

    def __init__(self, network: Network, places: Sequence[TablePlace], n_priors: int) -> None:
        self.network, self.program = network, network.program
        self.links = Dependents(network.terms, network.n_latent)
        self.lookup = _joined([term.rows.ravel() for term in network.terms])
        self._link_tables(places, n_priors)
        self.first_followers, self.followers = followers(
            self.code, self.program.pairs, self.program.free
        )
        starts, stops = (self.first_followers[self.program.free + n] for n in (0, 1))
        # The RISING slots come last, and so would end a parameter's followers.
        self.waits = np.append(self.followers, 0)[stops - 1] >= len(self.program.code)
        self.waits &= stops > starts
        self.work = int((stops - starts).sum()) + len(self.code) + len(self.members)

    def _link_tables(self, places: Sequence[TablePlace], n_priors: int) -> None:
        """Group the cells that share a concentration, and give each group a RISING slot."""
        priors, totals, members, slots, sizes, signs = ([] for _ in range(6))
        self.log_slots = np.zeros(0, np.int32)

        def group(places: Array, shared: Array, sign: int) -> None:
            shared = np.broadcast_to(shared, places.shape).ravel()
            found, size = np.unique(shared, return_counts=True)
            members.append(places.ravel()[np.argsort(shared, kind="stable")])
            slots.append(found)
            sizes.append(size)
            signs.append(np.full(len(found), sign))

        for number, (table, place) in enumerate(zip(self.network.tables, places, strict=True)):
            if table.slots is None:
                continue
            assert table.derived is not None
            own = place.prior + place.offsets(*table.slots.shape).ravel()
            priors.append(np.column_stack([own, table.slots.ravel()]))
            if table.collapsed:
                rows = np.arange(*self.network.first_rows[number : number + 2])
                totals.append(np.column_stack(np.broadcast_arrays(rows, table.derived)))
                if len(self.program.free):
                    group(place.cell + place.offsets(table.n_rows, table.width), table.slots, 1)
                    group(rows, table.derived, -1)
            else:
                if not len(self.log_slots):
                    self.log_slots = np.full(n_priors, tape.NO_SLOT, np.int32)
                self.log_slots[own] = table.derived.ravel()
        self.prior_slots, self.total_slots = _joined(priors, (2,)), _joined(totals, (2,))
        self.members, self.signs = _joined(members), _joined(signs)
        self.first_members = np.cumsum([0, *_joined(sizes)])
        numbers = np.arange(len(self.signs))
        rising = np.column_stack(
            [np.full_like(numbers, tape.RISING), _joined(slots), *[numbers] * 2]
        )
        self.code = _joined([self.program.code, rising], (4,))
        self.groups = (len(self.program.code) + numbers).astype(np.int32)
        self.first_bins = self.first_members + np.arange(len(self.first_members))
        self.weights = np.pad(self.program.weights, (0, len(numbers)))

    def period(self, sweep_work: int) -> int:
        """Sweeps from one update of the parameters to the next. It depends on the model alone."""
        return min(1 + 8 * self.work // (sweep_work + _FREE_WORK), _LONGEST_REST)

    def tape_arrays(self, latent: Array) -> TapeArrays:
        return TapeArrays(
            code=self.code,
            weights=self.weights,
            pairs=self.program.pairs,
            lookup=self.lookup,
            first_edges=self.links.first_edges,
            edges=self.links.edges,
            first_followers=self.first_followers,
            followers=self.followers,
            first_bins=self.first_bins,
            values=np.pad(self.program.values, (0, len(self.groups))),
            positions=self.links.positions(latent),
            uses=np.zeros(len(self.program.pairs), np.int32),
            bins=np.zeros(2 * self.first_bins[-1], np.int32),
        )

    def slice_arrays(self) -> SliceArrays:
        parents, share_of, first = self.network.parents, np.full(len(self.code), -1), 0
        slots = _joined([each.free.ravel() for each in parents])
        for each in parents:
            share_of[each.links[0]], first = first + each.links[1], first + each.free.size
        return SliceArrays(
            free=self.program.free,
            waits=self.waits.astype(np.int32),
            groups=self.groups,
            signs=self.signs,
            first_members=self.first_members,
            members=self.members,
            prior_slots=self.prior_slots,
            total_slots=self.total_slots,
            log_slots=self.log_slots,
            is_share=np.isin(self.program.free, slots).astype(np.int32),
            first_shares=np.cumsum([0, *(len(row) for each in parents for row in each.free)]),
            share_slots=slots,
            share_priors=_joined([each.priors.ravel() for each in parents]),
            group_shares=np.where(self.signs > 0, share_of[self.code[self.groups, 1]], -1),
            shapes=np.zeros(len(slots)),
            widths=np.ones(len(self.program.free)),
            weights=np.zeros(len(self.code)),
            histogram=np.zeros(LARGEST_BINNED + 1, np.int32),
        )

    def values_at(self, free: Floats, slots: Array) -> Floats:
        """[draw, ...]: slots that depend on the parameters alone, given free[draw, coordinate]."""
        arrays = self.tape_arrays(np.zeros(self.network.n_latent, np.int32))
        found = np.empty((len(free), *slots.shape))
        for draw, own in enumerate(free):
            arrays.values[self.program.free] = own
            replay_all(arrays)
            found[draw] = arrays.values[slots]
        return found

    @property
    def declared_start(self) -> Floats:
        return self.program.values[self.program.free]
