"""Random streams. Each is named by a seed and a path, so none depends on the order of work."""

import numpy as np

from wordurn._core.checks import whole_number

type RandomSeed = int | np.random.Generator | None

_SEED_LIMIT = 2**63


def resolve_seed(random_seed: RandomSeed) -> int:
    """The integer to record in a result, so that even an unseeded run can be repeated."""
    if random_seed is None or isinstance(random_seed, np.random.Generator):
        return int(np.random.default_rng(random_seed).integers(_SEED_LIMIT))
    return whole_number("random_seed", random_seed, most=_SEED_LIMIT - 1)


def _sequence(seed: int, purpose: str, path: tuple[int, ...]) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(len(purpose), *purpose.encode(), *path))


def stream(seed: int, purpose: str, *path: int) -> np.random.Generator:
    """An independent generator for each purpose and path, such as ("theta", chain)."""
    return np.random.default_rng(_sequence(seed, purpose, path))


def child_seed(seed: int, purpose: str, *path: int) -> int:
    """A 63-bit seed for a sub-task, or the key of a compiled generator."""
    return int(_sequence(seed, purpose, path).generate_state(1, np.uint64)[0]) >> 1
