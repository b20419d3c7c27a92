"""Judge a fit's states by sums that have mean zero in every mode, whatever its kind of model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from wordurn._core.arrays import Floats
from wordurn._core.parallel import Execution, run_tasks
from wordurn._core.progress import progress
from wordurn._core.text import counted
from wordurn._engine import driver
from wordurn._engine.trace import Trace
from wordurn._posterior.bound import BoundModel
from wordurn._validation.check import Check, gaps, judge, outside, student_limit, visible
from wordurn._validation.lda.breakdown import Line
from wordurn._validation.lda.whole import effective_states
from wordurn._validation.run import ValidationRun

_STATES, _LEAST_STATES = 32, 6
_DRIFT = 2  # standard deviations. A steady climb shows as 3.5.


class Sums[Values](Protocol):
    name: str
    unit: str
    lines: list[Line]

    def __call__(self, values: Values, /) -> Floats: ...


def states_with_assignments(
    bound: BoundModel, trace: Trace, run: ValidationRun
) -> tuple[Trace, list[int]]:
    """A run that has enough of them, and the draws of each chain to check."""
    count = max(_STATES * (4 if run.thorough else 1) // trace.settings.chains, 3)
    if not trace.settings.store_assignments or trace.n_draws < count:
        run.notes.append(
            "The fit kept too few assignments, so its chains went on for these states."
        )
        settings = replace(trace.settings, tune=trace.sweeps, store_assignments=True)
        trace = Trace(settings, trace.states, start_steps=trace.start_steps, sweeps=trace.sweeps)
        trace = driver.extend(bound.sampler(settings), trace, count, Execution(run.cores))
    run.notes.append(
        "These checks show that the draws are right within the modes that the chains are in. They "
        "do not show that chains agree with each other, or that the model suits the text."
    )
    return trace, ((np.arange(count) + 0.5) * trace.n_draws / count).astype(int).tolist()


def check_sums[Values](
    identity: Sums[Values],
    states: Sequence[Sequence[Callable[[], Values]]],
    is_settling: Callable[[], bool],
    run: ValidationRun,
    false_alarm: float,
) -> Check:
    """The terms of a sum depend on each other, so its error is taken across the states."""
    flat, (groups, statistics, size) = (
        [s for own in states for s in own],
        map(np.array, zip(*identity.lines, strict=True)),
    )
    with progress(identity.name, len(flat), "states", shown=run.progressbar) as advance:
        sums = np.array(
            run_tasks(lambda state: identity(state()), flat, cores=run.cores, advance=advance)
        )
    effective = effective_states(sums.reshape(len(states), -1, len(size)))
    # A count that is nearly certain may never have varied, so one event is always allowed.
    error = np.sqrt(
        np.maximum(sums.var(axis=0, ddof=1), np.where(statistics == "share", 1, 1e-6)) / effective
    )
    limit = student_limit(np.maximum(effective - 1, 1), false_alarm, len(size))
    table = gaps(groups, statistics, sums.mean(axis=0) / size, 0.0, error / size, limit)
    doubts = []
    if outside(table).any() and is_settling():
        doubts.append("The chains are still settling, so tune them for longer.")
    if not outside(table).any() and np.median(effective) < _LEAST_STATES:
        doubts.append(f"The draws hold too few independent states; {_LEAST_STATES} are needed.")
    if not np.isfinite(sums).all():
        doubts.append("Some draws lie too near a bound for their density to be computed.")
    basis = (
        f"{len(flat)} states of {counted(len(states), 'chain')}, worth {np.median(effective):.0f} "
        "independent ones in the median comparison."
    )
    smallest = float(visible(error, limit)[0] / size[0])
    outcome = *judge(table, doubts), false_alarm, smallest
    return Check(identity.name, *outcome, identity.unit, "whole", table, basis=basis)


def drifts(series: Floats) -> bool:
    """Whether any of series[quantity, chain, draw] drifts by more than it wanders.

    A chain that is still on its way breaks the identities too, whoever samples it.
    """
    if (half := series.shape[2] // 2) < 3:
        return True
    first, last = series[..., :half], series[..., -half:]
    changes, wanders = (last - first).mean(axis=(1, 2)), last.std(axis=2).mean(axis=1)
    return bool((abs(changes) > _DRIFT * wanders).any())
