"""Drive the chains in rounds, between which a run can report, save itself or stop."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from wordurn._core.interrupts import deferred_interrupt
from wordurn._core.parallel import Workers, in_turn
from wordurn._core.progress import progress
from wordurn._engine.group import Batch, Group
from wordurn._engine.lda.choice import group_chains
from wordurn._engine.lda.problem import Problem
from wordurn._engine.store import ByteStore
from wordurn._engine.trace import ChainState, Draws, Trace

_FIRST_ROUND_TOKENS = 1_000_000


class _LocalChains:
    """Groups that keep their tables between rounds."""

    round_seconds = 0.5

    def __init__(self, problem: Problem, states: Sequence[ChainState], workers: Workers) -> None:
        # The partial kernel spreads each chain over the workers, so its chains take turns.
        spread = problem.settings.kernel == "partial"
        self._map = in_turn if spread else workers.map
        calls = (
            (problem, chains, states[chains.start : chains.stop] or None, workers)
            for chains in group_chains(problem.settings, problem.priors.n_topics, workers.count)
        )
        self._groups = list(self._map(Group, calls))

    def advance(self, sweep: int, stop: int) -> list[list[Batch]]:
        return list(self._map(Group.advance, ((group, sweep, stop) for group in self._groups)))

    def states(self) -> list[ChainState]:
        return [state for group in self._groups for state in group.states()]


class _RemoteChains:
    """Each round is a pure task from states to states, so any worker can repeat it."""

    round_seconds = 10.0

    def __init__(self, problem: Problem, states: Sequence[ChainState], workers: Workers) -> None:
        self._workers, self._states = workers, list(states)
        self._groups = group_chains(problem.settings, problem.priors.n_topics, workers.count)
        self._problem = workers.share(replace(problem))  # A copy, without the cached arrays.

    def advance(self, sweep: int, stop: int) -> list[list[Batch]]:
        calls = (
            (self._problem, chains, self._states[chains.start : chains.stop], sweep, stop)
            for chains in self._groups
        )
        results = list(self._workers.map(_remote_round, calls))
        self._states = [state for states, _ in results for state in states]
        return [batches for _, batches in results]

    def states(self) -> list[ChainState]:
        return self._states


def _remote_round(
    problem: Problem, chains: range, states: Sequence[ChainState], sweep: int, stop: int
) -> tuple[list[ChainState], list[Batch]]:
    group = Group(problem, chains, states or None)
    batches = group.advance(sweep, stop)
    return group.states(), batches


def run(
    problem: Problem,
    start: Trace,
    draws: int,
    workers: Workers,
    *,
    progressbar: bool,
    save: Callable[[Trace], None] | None = None,
    save_every: float = 0.0,
) -> Trace:
    """Go on from `start` until each chain has `draws` draws, or until Ctrl-C.

    `save` is called every `save_every` seconds. The states that it sees change afterwards.
    """
    settings, began = problem.settings, time.monotonic()
    sweep, last = start.sweeps, settings.sweeps_for(draws)
    label = f"{settings.chains} chain{'s' * (settings.chains > 1)}, {settings.kernel} kernel"
    with (
        closing(ByteStore(problem, draws, workers.count)) as store,
        progress(label, last - sweep, "sweeps", shown=progressbar) as advance,
        deferred_interrupt() as interrupted,
    ):
        store.append(start.packed)
        rounds = [start.draws]
        remote = workers.remote and settings.kernel != "partial"
        chains = (_RemoteChains if remote else _LocalChains)(problem, start.states, workers)

        def trace() -> Trace:
            seconds = start.seconds + time.monotonic() - began
            joined = Draws.join(rounds, axis=1)
            return Trace(settings, joined, store.view(), chains.states(), sweep, seconds)

        length, saved = max(_FIRST_ROUND_TOKENS // problem.n_tokens // settings.chains, 1), began
        while sweep < last:
            clock, stop = time.monotonic(), min(sweep + length, last)
            groups = chains.advance(sweep, stop)
            if groups[0]:
                rounds.append(Draws.join([_keep(batches, store) for batches in groups], axis=0))
            advance(stop - sweep)
            sweep, now = stop, time.monotonic()
            wanted = min(chains.round_seconds, save_every) if save else chains.round_seconds
            length = max(int(length * min(wanted / max(now - clock, 1e-9), 4)), 1)
            if interrupted.is_set():
                break
            if save and sweep < last and now - saved >= save_every:
                save(trace())
                saved = time.monotonic()
        return trace()


def _keep(batches: list[Batch], store: ByteStore) -> Draws:
    """Move one group's bytes to the store, and return its draws."""
    moved = [replace(draws, spans=draws.spans + store.append(packed)) for draws, packed in batches]
    return Draws.join(moved, axis=1)
