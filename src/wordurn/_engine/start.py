"""Whether chains start from a search or at random."""

from typing import NamedTuple

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError

INITS = "auto", "search", "random"
MOST_EFFORT = 1000


class Start(NamedTuple):
    init: str
    effort: int


def choose_start(init: str, effort: int, lengths: Array, n_topics: int) -> Start:
    """The choice depends on the problem alone, so that a seed gives the same draws anywhere."""
    checks.one_of("init", init, INITS)
    effort = checks.whole_number("search_effort", effort, least=1, most=MOST_EFFORT)
    if init == "random" and effort > 1:
        raise InputError('init="random" makes no search, so leave out search_effort.')
    if init == "auto":
        init = "search" if effort > 1 or search_pays(lengths, n_topics) else "random"
    return Start(init, effort)


def search_pays(lengths: Array, n_topics: int) -> bool:
    """On less data a chain soon changes modes by itself. More topics outgrow a search's tables."""
    enough = int(lengths.sum()) >= max(10_000, 100 * n_topics) and len(lengths) >= 50
    return enough and 1 < n_topics <= 1000
