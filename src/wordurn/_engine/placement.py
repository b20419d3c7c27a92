"""Where the groups of chains run: on this machine's threads, or on a cluster."""

from collections.abc import Sequence
from dataclasses import replace

from wordurn._core.arrays import Named
from wordurn._core.parallel import Workers, in_turn
from wordurn._engine.group import Group, Recorded
from wordurn._engine.sampler import Sampler


def share(sampler: Sampler, workers: Workers) -> object:
    """A cluster gets a fresh copy, which leaves the cached arrays behind."""
    return workers.share(replace(sampler) if workers.remote else sampler)


class LocalChains:
    """Groups that keep their tables between rounds."""

    round_seconds = 0.5

    def __init__(self, sampler: Sampler, states: Sequence[Named], workers: Workers) -> None:
        self._map = in_turn if sampler.spreads_chains else workers.map
        calls = (
            (sampler, chains, states[chains.start : chains.stop], workers)
            for chains in sampler.groups(workers.count)
        )
        self._groups = list(self._map(Group, calls))

    def advance(self, sweep: int, stop: int) -> list[list[Recorded]]:
        return list(self._map(Group.advance, ((group, sweep, stop) for group in self._groups)))

    def states(self) -> list[Named]:
        return [state for group in self._groups for state in group.states()]


class RemoteChains:
    """Each round is a pure task from states to states, so any worker can repeat it."""

    round_seconds = 10.0

    def __init__(self, sampler: Sampler, states: Sequence[Named], workers: Workers) -> None:
        self._workers, self._states = workers, list(states)
        self._groups, self._sampler = sampler.groups(workers.count), share(sampler, workers)

    def advance(self, sweep: int, stop: int) -> list[list[Recorded]]:
        calls = (
            (self._sampler, chains, self._states[chains.start : chains.stop], sweep, stop)
            for chains in self._groups
        )
        results = list(self._workers.map(_remote_round, calls))
        self._states = [state for states, _ in results for state in states]
        return [recorded for _, recorded in results]

    def states(self) -> list[Named]:
        return self._states


def _remote_round(
    sampler: Sampler, chains: range, states: Sequence[Named], sweep: int, stop: int
) -> tuple[list[Named], list[Recorded]]:
    group = Group(sampler, chains, states, None)
    recorded = group.advance(sweep, stop)
    return group.states(), recorded
