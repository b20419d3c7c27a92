"""The stages of a search. They follow from the number of topics and the effort alone."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

WIDENING = 2  # A search holds up to so many times the topics that are wanted.

_MANY_TOPICS = 64  # Beyond this a pass costs several sweeps, so a search makes fewer.
_MERGED_SHARE = 0.4  # Of the surplus, in each round.
_FIRST_PASSES, _SPLIT_PASSES, _MERGE_PASSES, _LAST_PASSES = 20, 15, 6, 20


class Stage(NamedTuple):
    """A change to the newest solution, and then some passes over the documents."""

    change: Literal["begin", "split", "pool", "merge", "place", "none"]
    n_topics: int  # After the change.
    passes: int
    last: bool = False  # Whether the passes use the model's own priors.


def stages(n_topics: int, effort: int) -> Iterator[Stage]:
    yield from _solve(n_topics, effort * (1 if n_topics > _MANY_TOPICS else 2))
    yield Stage("place", n_topics, _LAST_PASSES, last=True)


def _solve(n_topics: int, beginnings: int) -> Iterator[Stage]:
    """Begin from noise, or cross two solutions.

    A first crossing also tries a split of every topic. Later ones would gain only noise from that.
    """
    wide = WIDENING * n_topics
    if beginnings == 1:
        yield Stage("begin", wide, _FIRST_PASSES)
        yield from _merges(wide, n_topics)
    else:
        yield from _solve(n_topics, beginnings // 2)
        yield from _solve(n_topics, beginnings - beginnings // 2)
        yield Stage("pool", wide, 0)
        yield from _merges(wide, n_topics)
    if beginnings == 2:
        yield Stage("split", wide, _SPLIT_PASSES)
        yield from _merges(wide, n_topics)


def _merges(held: int, n_topics: int) -> Iterator[Stage]:
    while held > n_topics:
        held -= math.ceil((held - n_topics) * _MERGED_SHARE)
        yield Stage("merge", held, _MERGE_PASSES)


def steps(n_topics: int, effort: int, room: int) -> list[list[Stage]]:
    """The stages in runs of about `room` passes × topics. A longer stage is cut up."""
    runs: list[list[Stage]] = []
    used = math.inf
    for stage in stages(n_topics, effort):
        most = max(room // stage.n_topics, _MERGE_PASSES)  # Momentum needs some passes in a row.
        for done in range(0, max(stage.passes, 1), most):
            part = stage._replace(passes=min(most, stage.passes - done))
            used += part.passes * part.n_topics
            if used > room:
                runs.append([])
                used = part.passes * part.n_topics
            runs[-1].append(part._replace(change="none") if done else part)
    return runs
