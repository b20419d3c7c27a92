"""Each chain tunes until its own log joint stops climbing, and then waits for the others.

A waiting chain's state is put aside, and draws are numbered from the cap on tuning. So a chain is
the same whichever others run beside it.
"""

import numpy as np

from wordurn._core.arrays import Floats, Named
from wordurn._engine.moves import State
from wordurn._engine.trace import TUNING_SWEEPS, Settings

LOOK_EVERY, _SOON = 20, 30  # Sweeps.
_LOG_JOINTS = "_log_joints"


def has_stopped_climbing(log_joints: Floats) -> bool:
    """At its slope over the last half, the chain would soon gain no more than it wobbles anyway."""
    recent = log_joints[len(log_joints) // 2 - 1 :]
    slope = np.polyfit(LOOK_EVERY * np.arange(len(recent)), recent - recent[0], 1)[0]
    wobble = np.diff(log_joints[2:]).std(ddof=1) / np.sqrt(2)
    return bool(slope * _SOON <= wobble + 1e-12 * np.abs(recent[0]))


class Tuning:
    """Of one group of chains. All that it knows is in their states."""

    def __init__(self, state: State, settings: Settings) -> None:
        self._state, self._settings, lanes = state, settings, len(state.chains)
        state.values.setdefault(_LOG_JOINTS, np.zeros((lanes, settings.tune // LOOK_EVERY)))
        stopped = state.values.setdefault(TUNING_SWEEPS, np.zeros(lanes, np.int64))
        self.waiting = {lane: self._copy(lane) for lane in range(lanes) if stopped[lane]}

    def _copy(self, lane: int) -> Named:
        return {name: array.copy() for name, array in self._state.of_lane(lane).items()}

    @property
    def is_over(self) -> bool:
        return len(self.waiting) == len(self._state.chains)

    def look(self, sweeps: int) -> None:
        """After so many, which is a multiple of `LOOK_EVERY`."""
        state, looks = self._state, sweeps // LOOK_EVERY
        series = state.values[_LOG_JOINTS][:, :looks]
        series[:, -1] = state.tables.record(state.z[None], state.values)[0].stats["lp"][:, 0]
        if sweeps < self._settings.sure_tune:
            return
        for lane in set(range(len(series))) - set(self.waiting):
            if sweeps == self._settings.tune or has_stopped_climbing(series[lane]):
                state.values[TUNING_SWEEPS][lane] = sweeps
                self.waiting[lane] = self._copy(lane)

    def wake(self) -> None:
        for lane, saved in self.waiting.items():
            for name, array in self._state.of_lane(lane).items():
                array[...] = saved[name]
        self._state.changed |= {"z", *self._state.values}
