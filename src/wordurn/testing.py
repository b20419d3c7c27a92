"""Assertions for your own test suite. Each fails unless the verdict is "agree".

The seed is fixed by default, so a test that passes keeps passing until the code changes.
"""

from typing import Any

from wordurn._validation.entry import compare, validate
from wordurn._validation.settings import Sampler
from wordurn._validation.validation import Validation

__all__ = [
    "assert_model_agrees",
    "assert_passed",
    "assert_posterior_agrees",
    "assert_sampler_valid",
]


def assert_passed(result: Validation) -> None:
    """Fail with the table of checks. An inconclusive result fails too."""
    __tracebackhide__ = True
    if not result.passed:
        raise AssertionError(f"{result.summary}\n\n{result}")


def assert_posterior_agrees(model: Any, data: Any, posterior: Any, *, random_seed: int = 0) -> None:
    """Check draws from anywhere against the posterior of `model` given `data`."""
    __tracebackhide__ = True
    assert_passed(
        compare(model, data, posterior=posterior, random_seed=random_seed, progressbar=False)
    )


def assert_model_agrees(model: Any, data: Any, pymc_model: Any, *, random_seed: int = 0) -> None:
    """Check that your own PyMC declaration has the posterior of `model` given `data`."""
    __tracebackhide__ = True
    assert_passed(
        compare(model, data, pymc_model=pymc_model, random_seed=random_seed, progressbar=False)
    )


def assert_sampler_valid(
    model: Any, sampler: Sampler, *, size: str = "quick", random_seed: int = 0
) -> None:
    """Put a function through the suite of `wordurn.validate`, which describes how it is called."""
    __tracebackhide__ = True
    assert_passed(
        validate(model, sampler=sampler, size=size, random_seed=random_seed, progressbar=False)
    )
