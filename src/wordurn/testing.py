"""Assertions for your own test suite. Each fails unless the verdict is "agree".

The seed is fixed by default, so a test that passes keeps passing until the code changes.
"""

from typing import TYPE_CHECKING

from wordurn._models.conjugate.likelihood import ObservedData
from wordurn._validation.draws import Sampled, SamplerFunction
from wordurn._validation.entry import AnyModel, compare, validate
from wordurn._validation.peers.adapters import Adapter
from wordurn._validation.validation import Validation

if TYPE_CHECKING:
    import pymc as pm

__all__ = [
    "adapter",
    "assert_model_agrees",
    "assert_passed",
    "assert_posterior_agrees",
    "assert_sampler_valid",
]


def adapter(package: str, *, threads: int = 1) -> SamplerFunction:
    """Another package's LDA, as a sampler that `wordurn.validate` can test.

    Parameters
    ----------
    package : {"tomotopy", "mallet", "lda", "topica", "gensim", "scikit-learn"}
        It must be installed by the time the sampler is called.
    threads : int, default 1
        The threads that the package may use for one chain.

    Returns
    -------
    callable
        `sampler(lda, corpus, draws=..., chains=..., random_seed=...)` gives a mapping of draws,
        which `wordurn.compare` takes as `posterior`.

    Examples
    --------
    >>> import wordurn as wu
    >>> corpus = wu.Corpus.from_tokens([["army", "navy", "army"], ["bank", "navy"]])
    >>> sampler = wu.testing.adapter("scikit-learn")
    >>> sampler(wu.LDA(2), corpus, draws=5, chains=1, random_seed=1)["phi"].shape
    (1, 5, 2, 3)
    """
    return Adapter(package, threads)


def assert_passed(result: Validation) -> None:
    """Check that a validation passed. An inconclusive one fails too.

    Parameters
    ----------
    result : Validation
        From `compare`, `validate` or `check_fit`.

    Raises
    ------
    AssertionError
        Unless the verdict is "agree". The message holds the table of checks.
    """
    __tracebackhide__ = True
    if not result.passed:
        raise AssertionError(f"{result.summary}\n\n{result}")


def assert_posterior_agrees(
    model: AnyModel, data: ObservedData | None, posterior: Sampled, *, random_seed: int = 0
) -> None:
    """Check draws from anywhere against a model's posterior.

    Parameters
    ----------
    model : LDA, ConjugateModel, Hierarchical or pymc.Model
        The model.
    data : Corpus, array_like or None
        Its data; None for a PyMC model.
    posterior : Fit, DataTree, Dataset or mapping
        The draws.
    random_seed : int, default 0
        Fixes the result.

    Raises
    ------
    AssertionError
        Unless the verdict is "agree". The message holds the table of checks.

    Examples
    --------
    >>> import wordurn as wu
    >>> coin, flips = wu.BetaBernoulli(1, 1), [1, 0, 1, 1]
    >>> draws = coin.update(flips).draw(4000, random_seed=1).reshape(4, 1000)
    >>> wu.testing.assert_posterior_agrees(coin, flips, {"p": draws})
    """
    __tracebackhide__ = True
    assert_passed(
        compare(model, data, posterior=posterior, random_seed=random_seed, progressbar=False)
    )


def assert_model_agrees(
    model: AnyModel, data: ObservedData | None, pymc_model: "pm.Model", *, random_seed: int = 0
) -> None:
    """Check that your own PyMC declaration has a model's posterior.

    Parameters
    ----------
    model : LDA, ConjugateModel or Hierarchical
        The model.
    data : Corpus or array_like
        Its data.
    pymc_model : pymc.Model
        Your declaration of both.
    random_seed : int, default 0
        Fixes the result.

    Raises
    ------
    AssertionError
        Unless the verdict is "agree". The message holds the table of checks.
    """
    __tracebackhide__ = True
    assert_passed(
        compare(model, data, pymc_model=pymc_model, random_seed=random_seed, progressbar=False)
    )


def assert_sampler_valid(
    model: AnyModel,
    sampler: SamplerFunction | str,
    *,
    size: str = "quick",
    max_tokens: int | None = None,
    random_seed: int = 0,
) -> None:
    """Put a function through the suite of `wordurn.validate`.

    Parameters
    ----------
    model : LDA, ConjugateModel, Hierarchical or pymc.Model
        The model.
    sampler : callable or str
        The function or package, as `wordurn.validate` describes it.
    size : {"quick", "thorough"}, default "quick"
        The thorough suite sees smaller errors.
    max_tokens : int, optional
        For LDA, leave out the large corpora of more tokens than this.
    random_seed : int, default 0
        Fixes the result.

    Raises
    ------
    AssertionError
        Unless the verdict is "agree". The message holds the table of checks.
    """
    __tracebackhide__ = True
    assert_passed(
        validate(
            model,
            sampler=sampler,
            size=size,
            max_tokens=max_tokens,
            random_seed=random_seed,
            progressbar=False,
        )
    )
