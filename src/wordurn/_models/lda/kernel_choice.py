"""Which kernel runs a problem, and how its chains are grouped."""

from numba.core.codegen import get_host_cpu_features

from wordurn._core.checks import one_of
from wordurn._core.errors import InputError
from wordurn._engine.trace import Settings
from wordurn._models.lda.priors import Priors

KERNELS = "auto", "lanes", "sparse", "partial"

# Below this alpha * beta, a token's move to an unused topic is too rare for float32 to resolve.
_FINEST_FLOAT32_PRIORS = 1e-7
# Below this one, float32 products may underflow.
_SMALLEST_FLOAT32_PRIORS = 1e-20


def choose_kernel(kernel: str, priors: Priors, chains: int) -> str:
    """The choice depends on the problem alone, so that a seed gives the same draws anywhere."""
    one_of("kernel", kernel, KERNELS)
    product = _smallest_product(priors)
    if kernel == "lanes" and product < _SMALLEST_FLOAT32_PRIORS:
        raise InputError(
            f"The lanes kernel works in float32, and alpha * beta may fall to {product:.2g}. "
            'Use kernel="sparse".'
        )
    both_vary = priors.covariates is not None and priors.compact_beta.shape[1] > 1
    if (kernel == "lanes" and both_vary) or (kernel == "partial" and priors.covariates):
        what = "prevalence" + " with seed words or a beta for each term" * (kernel == "lanes")
        raise InputError(f'The {kernel} kernel cannot take {what}. Use kernel="sparse".')
    if kernel != "auto":
        return kernel
    most_topics = 160 if chains == 1 else 280  # Near where the two speeds cross.
    lanes = priors.n_topics <= most_topics and product >= _FINEST_FLOAT32_PRIORS
    return "lanes" if lanes and not both_vary else "sparse"


def _smallest_product(priors: Priors) -> float:
    """Under a hyperprior, take roughly its 1% quantile."""
    product = 1.0
    for start, gamma in (
        (priors.alpha, priors.alpha_hyperprior),
        (priors.compact_beta, priors.beta_hyperprior),
    ):
        low = 0.01 ** (1 / gamma.shape) / gamma.rate if gamma else 1.0
        product *= min(float(start.min()), low, 1.0)
    return product


def group_chains(settings: Settings, n_topics: int, cores: int) -> list[range]:
    """The widest groups that still give every core one. The draws do not depend on this."""
    # Eight chains save some overhead, but with more topics they crowd the registers and the cache.
    few_topics = n_topics <= (128 if "+avx512f" in get_host_cpu_features() else 32)
    limit = {"lanes": 8 if few_topics else 4, "sparse": 4}.get(settings.kernel, 1)
    chains, width = settings.chains, 1
    while width < limit and 2 * width <= -(-chains // cores):
        width *= 2
    groups, first = [], 0
    while first < chains:
        while first + width > chains:
            width //= 2
        groups.append(range(first, first + width))
        first += width
    return groups
