"""Which kernel runs a problem, and how its chains are grouped."""

from wordurn._core.checks import one_of
from wordurn._core.priors import Priors
from wordurn._gibbs.problem import Problem

KERNELS = "auto", "lanes", "sparse", "partial"


def choose_kernel(kernel: str, priors: Priors, n_tokens: int) -> str:
    """The choice depends on the problem alone, so that a seed gives the same draws anywhere."""
    one_of("kernel", kernel, KERNELS)
    return "lanes"


def group_chains(problem: Problem, cores: int) -> list[range]:
    """The widest groups that still give every core one. The draws do not depend on this."""
    chains = problem.settings.chains
    widest = 1
    while widest < 8 and 2 * widest <= -(-chains // cores):
        widest *= 2
    groups, first = [], 0
    while first < chains:
        while first + widest > chains:
            widest //= 2
        groups.append(range(first, first + widest))
        first += widest
    return groups
