"""Judge a declared model's fit on its whole corpus, by sums that have mean zero in every mode.

The sampler's reading of the model is taken as it is, since `validate` of a toy checks that. The
arithmetic is plain or PyMC's, except for densities that a latent enters, which the tape holds.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from wordurn._core.parallel import Execution, run_tasks
from wordurn._core.progress import progress
from wordurn._core.text import counted
from wordurn._engine import driver
from wordurn._engine.trace import Trace
from wordurn._models.declared.topics.model import BoundTopicModel
from wordurn._models.declared.topics.record import PARAMETER
from wordurn._validation.check import (
    Check,
    PendingCheck,
    gaps,
    judge,
    outside,
    student_limit,
    visible,
)
from wordurn._validation.declared.residuals import FreeValues, LatentResiduals
from wordurn._validation.declared.scores import ParameterScores
from wordurn._validation.lda.whole import effective_states
from wordurn._validation.run import ValidationRun

_STATES, _LEAST_STATES = 32, 6
_DRIFT = 2  # standard deviations. A steady climb shows as 3.5.


def fit_checks(bound: BoundTopicModel, trace: Trace, run: ValidationRun) -> list[PendingCheck]:
    _, parts = bound.declared("validate")
    mapped, chains = parts.mapped, trace.settings.chains
    count = max(_STATES * (4 if run.thorough else 1) // chains, 3)
    is_settling = cache(partial(_is_settling, bound, trace))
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
    draws = ((np.arange(count) + 0.5) * trace.n_draws / count).astype(int).tolist()
    names = [variable.name for variable in mapped.model.free]
    values = partial(bound.variables(trace).free_values, names)
    states = [[partial(values, chain, draw) for draw in draws] for chain in range(chains)]
    identities: list[LatentResiduals | ParameterScores] = [LatentResiduals(mapped, values(0, 0))]
    if mapped.parameters or mapped.by_gradient:
        identities.append(ParameterScores(mapped))
    return [partial(_check, identity, states, is_settling, run) for identity in identities]


def _check(
    identity: LatentResiduals | ParameterScores,
    states: Sequence[Sequence[Callable[[], FreeValues]]],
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


def _is_settling(bound: BoundTopicModel, trace: Trace) -> bool:
    """Whether the log-density, or a parameter's level or size, drifts by more than it wanders.

    A chain that is still on its way breaks the identities too, whoever samples it.
    """
    draws, chains = range(0, trace.n_draws, trace.n_draws // 24 + 1), range(trace.settings.chains)
    if (half := len(draws) // 2) < 3:
        return True
    series = [trace.draws.stats["lp"][:, draws]]
    for own in bound.model._record.unknowns:
        if own.kind == PARAMETER:
            values = (own.given(trace, chain, draw) for chain in chains for draw in draws)
            moments = np.array([(x.mean(), x.std()) for x in values]).T
            series += list(moments.reshape(2, len(chains), -1))
    first, last = np.array(series)[..., :half], np.array(series)[..., -half:]
    drifts, wanders = (last - first).mean(axis=(1, 2)), last.std(axis=2).mean(axis=1)
    return bool((abs(drifts) > _DRIFT * wanders).any())
