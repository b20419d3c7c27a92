"""Whole sweeps in compiled code: the latent sites, and then the parameters."""

import math
from typing import NamedTuple

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled
from wordurn._engine.general.counting import Arrays, count_fixed_draws, recount
from wordurn._engine.general.kernel import update_sites
from wordurn._engine.general.parents import update_parents
from wordurn._engine.general.replay import TapeArrays, replay_all
from wordurn._engine.general.slicing import SliceArrays, update_parameters, weigh_slots
from wordurn._engine.quads import pointers

_MOST_DRAWS = 2.0**31


class Timing(NamedTuple):
    """The parameters move after one sweep in `period`. Steps adapt for the first `tune` sweeps."""

    period: int
    tune: int


class Kept(NamedTuple):
    """Draws, as (draw, site), (draw, cell), (draw, reported slot) and (draw,)."""

    states: Array
    counts: Array
    reported: Floats
    lp: Floats


@compiled
def _copy_weights(m: Arrays, t: TapeArrays, s: SliceArrays) -> int:
    """Give the tables their weights from the tape. Returns how many predictives multiply safely."""
    least, most = m.extremes[0], m.extremes[1]
    for place, slot in s.prior_slots:
        m.priors[place] = t.values[slot]
        if 0 < t.values[slot] < least:
            least = t.values[slot]
    for row, slot in s.total_slots:
        m.prior_totals[row] = t.values[slot]
        most = max(most, t.values[slot])
    return int(280 / (math.log10(most + _MOST_DRAWS) - math.log10(least)))


@compiled
def refresh(m: Arrays, t: TapeArrays, s: SliceArrays) -> float:
    """Rebuild all that follows from the latent values and the inputs. Returns the log-density."""
    lp = replay_all(t)
    _copy_weights(m, t, s)
    return lp + recount(m)


@compiled
def sweep(
    m: Arrays,
    t: TapeArrays,
    s: SliceArrays,
    timing: Timing,
    done: int,
    keys: Array,
    reported: Array,
    kept: Kept,
) -> None:
    """After `done` sweeps, run one for each of the random `keys`, and keep evenly spaced draws."""
    safe_factors, n_kept = _copy_weights(m, t, s), len(kept.lp)
    for number in range(len(keys)):
        update_sites(m, t, safe_factors, keys[number])
        if len(t.positions):  # Tallies gather rounding errors, which a resumed chain would lack.
            replay_all(t)
        if len(s.free) and (done + number) % timing.period == 0:
            counts = pointers(m)
            weigh_slots(t, s, counts.counts, counts.totals)
            if len(s.log_slots):
                count_fixed_draws(m, s.log_slots, s.weights)
            tuning, early = done + number < timing.tune, done + number < min(timing.tune // 4, 50)
            if len(s.shapes) and not early:
                update_parents(t, s, keys[number])
            update_parameters(t, s, keys[number], tuning, early)
            safe_factors = _copy_weights(m, t, s)
        if n_kept and (number + 1) * n_kept % len(keys) == 0:
            draw = (number + 1) * n_kept // len(keys) - 1
            kept.lp[draw] = refresh(m, t, s)
            for site in range(kept.states.shape[1]):
                kept.states[draw, site] = m.state[site]
            for cell in range(kept.counts.shape[1]):
                kept.counts[draw, cell] = m.counts[cell]
            for place in range(len(reported)):
                kept.reported[draw, place] = t.values[reported[place]]
