"""Drive a sampler's chains in rounds, between which a run can report, save itself or stop."""

import hashlib
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from wordurn._core.arrays import Named
from wordurn._core.errors import InputError, warn
from wordurn._core.files import sole_writer
from wordurn._core.interrupts import deferred_interrupt
from wordurn._core.memory import require_disk
from wordurn._core.parallel import Execution, Workers, open_workers
from wordurn._core.progress import progress
from wordurn._core.text import counted
from wordurn._core.version import software
from wordurn._engine.checkpoint import Checkpoint
from wordurn._engine.group import Recorded
from wordurn._engine.options import RunOptions
from wordurn._engine.placement import LocalChains, RemoteChains, share
from wordurn._engine.sampler import Sampler
from wordurn._engine.store import ByteStore, packed_bytes
from wordurn._engine.trace import DURING_THE_SEARCH, TUNING_SWEEPS, Draws, Trace

_FIRST_ROUND_SITES = 1_000_000


def sample(
    sampler: Sampler,
    options: RunOptions,
    initvals: Sequence[Named] = (),
    checkpoint: Checkpoint | None = None,
) -> Trace:
    """Begin a run, or resume it from its checkpoint.

    The settings that the user left open, such as the seed, then take their saved values.
    """
    draws, execution, left_open = options.draws, options.execution, options.left_open
    settings = replace(sampler.settings, initvals=_digest(initvals))
    start = Trace(settings, initvals, planned_draws=draws)
    if checkpoint is None:
        return extend(sampler, start, draws, execution)
    with deferred_interrupt(), sole_writer(checkpoint.path):
        trace = replace(checkpoint.resume(start, draws, left_open), planned_draws=draws)
        if trace.n_draws < draws:
            require_disk(checkpoint.path, packed_bytes(sampler, draws, sampler.room(1, 1).packed))
            trace = _run(sampler, trace, draws, execution, checkpoint)
            checkpoint.save(trace)
    return _with_a_draw(sampler, trace, draws, execution)


def extend(sampler: Sampler, trace: Trace, draws: int, execution: Execution) -> Trace:
    """Go on until each chain has `draws` draws. After Ctrl-C there are fewer, but at least one."""
    trace = replace(trace, planned_draws=min(trace.planned_draws, draws))
    return _with_a_draw(sampler, _run(sampler, trace, draws, execution, None), draws, execution)


def _with_a_draw(sampler: Sampler, trace: Trace, draws: int, execution: Execution) -> Trace:
    interrupted = trace.n_draws < draws
    if trace.n_draws == 0:
        if trace.sweeps == 0:
            when = DURING_THE_SEARCH
        else:
            tune, bound = trace.settings.tune, "up to " if trace.settings.least_tune else ""
            when = f"after {min(trace.sweeps, tune):,} of {bound}{tune:,} tuning sweeps"
        warn(
            f"Interrupted {when}, before the first draw. "
            "The result holds one draw of each chain, which may not have settled."
        )
        settings = replace(trace.settings, tune=trace.sweeps, thin=1, least_tune=None)
        trace = replace(trace, settings=settings, start_steps=sampler.n_start_steps, cut_start=when)
        trace = _run(sampler, trace, 1, replace(execution, progressbar=False), None)
    elif interrupted:
        warn(f"Interrupted. The result holds {trace.n_draws:,} of the {draws:,} draws a chain.")
    return replace(trace, interrupted=interrupted)


def _digest(initvals: Sequence[Named]) -> str:
    digest = hashlib.sha256()
    for start in initvals:
        for values in start.values():
            digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()[:16] if initvals else "none"


def _run(
    sampler: Sampler, start: Trace, draws: int, execution: Execution, checkpoint: Checkpoint | None
) -> Trace:
    if unknown := ", ".join(start.settings.unknown):
        raise InputError(f"This run has the setting {unknown}. Upgrade wordurn to go on with it.")
    sampler = replace(sampler, settings=start.settings)
    sampler.check_states(start)
    began = saved = time.monotonic()
    with (
        open_workers(execution.cores, execution.client) as workers,
        closing(ByteStore(sampler, draws, workers.count)) as store,
        deferred_interrupt() as interrupted,
    ):
        run = _Run(sampler, start, store, workers, execution.progressbar)

        def trace() -> Trace:
            return run.trace(start.seconds + time.monotonic() - began)

        with closing(run.rounds(draws, checkpoint.every if checkpoint else np.inf)) as rounds:
            for more_to_come in rounds:
                if interrupted.is_set():
                    break
                if checkpoint and more_to_come and time.monotonic() - saved >= checkpoint.every:
                    checkpoint.save(trace())
                    saved = time.monotonic()
        return trace()


class _Run:
    """The part of a run that changes from round to round."""

    def __init__(
        self, sampler: Sampler, start: Trace, store: ByteStore, workers: Workers, shown: bool
    ) -> None:
        self._sampler, self._store, self._workers, self._shown = sampler, store, workers, shown
        self._states, self._draws = list(start.states), [start.draws]
        self._start_steps, self._sweeps = start.start_steps, start.sweeps
        self._software = tuple(dict.fromkeys([*start.software, software()]))
        self._begun = start
        store.append(start.packed)

    def trace(self, seconds: float) -> Trace:
        """Its states are good until the next round."""
        return replace(
            self._begun,
            states=self._states,
            draws=Draws.join(self._draws, axis=1),
            packed=self._store.view(),
            start_steps=self._start_steps,
            sweeps=self._sweeps,
            seconds=seconds,
            software=self._software,
        )

    def rounds(self, draws: int, longest_seconds: float) -> Generator[bool, None, None]:
        """After each round, yield whether more are to come."""
        if not any("z" in state for state in self._states):
            yield from self._start_rounds()
        yield from self._sweep_rounds(self._sampler.settings.sweeps_for(draws), longest_seconds)

    def _start_rounds(self) -> Iterator[bool]:
        steps = range(self._start_steps, self._sampler.n_start_steps)
        if not steps:
            return
        chains, workers = range(self._sampler.settings.chains), self._workers
        shared, take_step = share(self._sampler, workers), type(self._sampler).start_step
        with progress("Searching", len(steps), "steps", shown=self._shown) as advance:
            for step in steps:
                known = self._states or [{} for _ in chains]
                calls = ((shared, chain, step, known[chain]) for chain in chains)
                self._states, self._start_steps = list(workers.map(take_step, calls)), step + 1
                advance(1)
                yield True

    def _sweep_rounds(self, last: int, longest_seconds: float) -> Iterator[bool]:
        sampler, settings = self._sampler, self._sampler.settings
        placement = RemoteChains if self._workers.remote else LocalChains
        chains = placement(sampler, self._states, self._workers)
        wanted_seconds = min(chains.round_seconds, longest_seconds)
        length = max(_FIRST_ROUND_SITES // max(sampler.extent.n_sites, 1) // settings.chains, 1)
        label = f"{counted(settings.chains, 'chain')}, {settings.kernel} kernel"
        unsure = range(settings.sure_tune, settings.tune)  # The bar waits during these.

        def left() -> int:
            return last - self._sweeps - len(range(max(unsure.start, self._sweeps), unsure.stop))

        with progress(label, left(), "sweeps", shown=self._shown) as advance:
            while self._sweeps < last:
                clock, before, stop = time.monotonic(), left(), min(self._sweeps + length, last)
                if self._sweeps in unsure and all(s[TUNING_SWEEPS] for s in self._states):
                    stop = min(settings.tune + length, last)
                groups = chains.advance(self._sweeps, stop)
                self._draws.append(Draws.join([self._keep(group) for group in groups], axis=0))
                self._states, self._sweeps = chains.states(), stop
                advance(before - left())
                seconds = max(time.monotonic() - clock, 1e-9)
                length = max(int(length * min(wanted_seconds / seconds, 4)), 1)
                yield stop < last

    def _keep(self, recorded: list[Recorded]) -> Draws:
        """Move one group's bytes to the store, and return its draws."""
        moved = [draws.shifted(self._store.append(packed)) for draws, packed in recorded]
        return Draws.join(moved, axis=1)
