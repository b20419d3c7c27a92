"""Take one group of chains through its schedule, and record the draws that fall due."""

from collections.abc import Sequence

import numpy as np

from wordurn._core.arrays import Array, Named, label_dtype
from wordurn._core.parallel import Workers
from wordurn._engine.moves import FOR_EVER, State, Sweeps
from wordurn._engine.sampler import Sampler
from wordurn._engine.trace import TUNING_SWEEPS, Draws
from wordurn._engine.tuning import LOOK_EVERY, Tuning

_SNAPSHOT_VALUES = 2**20

type Recorded = tuple[Draws, Array]  # Draws, and the bytes that their spans point into.


class Group:
    def __init__(
        self, sampler: Sampler, chains: range, known: Sequence[Named], workers: Workers | None
    ) -> None:
        self._sampler, extent = sampler, sampler.extent
        z, starts = np.empty((extent.n_sites, len(chains)), label_dtype(extent.n_labels)), []
        for lane, chain in enumerate(chains):
            starts.append(sampler.begin(chain, dict(known[lane]) if known else {}))
            z[:, lane] = starts[-1].pop("z")
        values = {name: np.array([start[name] for start in starts]) for name in starts[0]}
        self._state = State(chains, z, values, changed={"z", *values})
        schedule = sampler.schedule(self._state, workers)
        self._kernel, self._state.tables, self._others, self._unkept = schedule
        moves = [self._kernel, *(move for move, _ in self._others)]
        self._statistics = [name for move in moves for name in move.statistics]
        for name in self._statistics:
            values.setdefault(name, np.full(len(chains), np.nan))
        self._tuning: Tuning | None = None

    def states(self) -> list[Named]:
        """Views of the live state, good until the next sweep."""
        waiting, lanes = self._tuning.waiting if self._tuning else {}, len(self._state.chains)
        return [waiting.get(lane) or self._state.of_lane(lane) for lane in range(lanes)]

    def advance(self, sweep: int, stop: int) -> list[Recorded]:
        state, settings = self._state, self._sampler.settings
        if sweep < settings.tune and settings.least_tune is not None:
            sweep = self._tune(sweep, min(stop, settings.tune))
        elif sweep < settings.tune:
            self._sweep(sweep, sweep := min(stop, settings.tune))
        if sweep >= settings.tune:
            state.values = {n: value for n, value in state.values.items() if not n.startswith("_")}
        return self._sweep(sweep, stop)

    def _tune(self, sweep: int, stop: int) -> int:
        tuning = self._tuning = self._tuning or Tuning(self._state, self._sampler.settings)
        while sweep < stop and not tuning.is_over:
            self._sweep(sweep, sweep := min(sweep - sweep % LOOK_EVERY + LOOK_EVERY, stop))
            if sweep % LOOK_EVERY == 0:
                tuning.look(sweep)
        if stop == self._sampler.settings.tune:
            tuning.wake()
            self._tuning = None
        return stop

    def _sweep(self, sweep: int, stop: int) -> list[Recorded]:
        state, settings, recorded = self._state, self._sampler.settings, []
        while sweep < stop:
            for move, due in self._others:
                if sweep in due:
                    state.values |= move.advance(state, Sweeps(sweep))
            limit = min([stop, *(_next_after(sweep, due) for _, due in self._others)])
            sweeps = self._sweeps_until(sweep, limit)
            state.values |= self._kernel.advance(state, sweeps)
            state.changed.clear()
            if settings.draws_after(sweep + sweeps.length) > settings.draws_after(sweep):
                z = sweeps.snapshots if len(sweeps.snapshots) else state.z[None]
                recorded.append(self._record(z))
            sweep += sweeps.length
        return recorded

    def _sweeps_until(self, sweep: int, limit: int) -> Sweeps:
        """Up to the next draw or, if there is room for their snapshots, through several."""
        settings, extent, z = self._sampler.settings, self._sampler.extent, self._state.z
        next_draw, n_draws = settings.sweeps_for(settings.draws_after(sweep) + 1), 0
        if next_draw - sweep == settings.thin:
            room = _SNAPSHOT_VALUES // (extent.n_sites + extent.n_cells)
            n_draws = min((limit - sweep) // settings.thin, room)
        length = n_draws * settings.thin or min(next_draw, limit) - sweep
        return Sweeps(sweep, length, np.empty((n_draws, *z.shape), z.dtype))

    def _record(self, z: Array) -> Recorded:
        n_draws, n_sites, lanes = z.shape
        draws, packed = self._state.tables.record(z, self._state.values)
        for name, value in self._state.values.items():
            kind = draws.stats if name in (*self._statistics, TUNING_SWEEPS) else draws.values
            if name not in self._unkept:
                kind.setdefault(name, np.repeat(value[:, None], n_draws, axis=1))
        if not self._sampler.settings.store_assignments:
            return draws, packed
        assignments = np.ascontiguousarray(self._sampler.to_model_order(z.transpose(2, 0, 1)))
        size = n_sites * z.itemsize
        starts = len(packed) + size * np.arange(lanes * n_draws).reshape(lanes, n_draws, 1)
        draws.spans["z"] = starts + np.array([0, size])
        return draws, np.concatenate([packed, assignments.reshape(-1).view(np.uint8)])


def _next_after(sweep: int, due: range) -> int:
    later = due[max((sweep - due.start) // due.step + 1, 0) :]
    return later[0] if later else FOR_EVER
