"""Check LDA's priors as users give them, and spell them out for a vocabulary."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError, warn
from wordurn._core.frozen import FrozenDict
from wordurn._core.priors import LARGEST_PRIOR, SMALLEST_PRIOR, Gamma
from wordurn._corpus.words import normalise

type SeedWords = Mapping[str, tuple[str, ...]]

SCALED, SCALED_SHARE = "scaled", 0.25  # A seed word then gains this share of its own count.
SIMULATED_STRENGTH = 3.0  # What it gains where there is no corpus to count it in.


def concentration(name: str, values: ArrayLike) -> Floats:
    array = checks.positive(name, values)
    in_range = (array >= SMALLEST_PRIOR) & (array <= LARGEST_PRIOR)
    checks.require(name, array, in_range, f"between {SMALLEST_PRIOR:g} and {LARGEST_PRIOR:g}")
    array.flags.writeable = False
    return array


def checked_alpha(values: ArrayLike, n_topics: int) -> float | Floats:
    alpha = concentration("alpha", values)
    if alpha.shape not in {(), (n_topics,)}:
        raise InputError(
            f"alpha must be one number, or one for each of the {n_topics} topics, "
            f"but its shape is {alpha.shape}."
        )
    return alpha if alpha.ndim else float(alpha)


def checked_beta(values: ArrayLike, n_topics: int) -> float | Floats:
    beta = concentration("beta", values)
    if beta.ndim > 2 or beta.size == 0 or (beta.ndim == 2 and len(beta) != n_topics):
        raise InputError(
            f"beta must be one number, one for each term, or a table of {n_topics} topics × terms, "
            f"but its shape is {beta.shape}."
        )
    return beta if beta.ndim else float(beta)


def checked_hyperprior(name: str, values: ArrayLike | None) -> Gamma | None:
    if values is None:
        return None
    pair = concentration(name, values)
    if pair.shape != (2,):
        raise InputError(f"{name} must be the (shape, rate) of a Gamma distribution, not {values}.")
    return Gamma(*pair.tolist())


def checked_seed_strength(value: float | str) -> float | str:
    if isinstance(value, str) and value == SCALED:
        return value
    if (isinstance(value, str) and value.isalpha()) or np.ndim(value):
        raise InputError(f"seed_strength must be one number, or {SCALED!r}, not {value!r}.")
    return float(concentration("seed_strength", value))


def checked_seed_words(
    seed_words: Mapping[str, Iterable[str]] | None, n_topics: int
) -> dict[str, tuple[str, ...]]:
    if seed_words is None:
        return FrozenDict()
    if not isinstance(seed_words, Mapping):
        raise InputError(
            'seed_words must map names to words, as in {"trade": ["tariff", "export"]}.'
        )
    if len(seed_words) > n_topics:
        raise InputError(f"seed_words names {len(seed_words)} topics, but n_topics is {n_topics}.")
    checked = {}
    for name, words in seed_words.items():
        listed = tuple(words) if isinstance(words, Iterable) and not isinstance(words, str) else ()
        if not listed or not all(isinstance(word, str) for word in listed):
            raise InputError(f"seed_words[{name!r}] must be a list of words, not {words!r}.")
        checked[str(name)] = listed
    return FrozenDict(checked)


def compact_beta(beta: float | Floats, n_terms: int) -> Floats:
    """Topics × terms, with an axis of length 1 wherever beta does not vary."""
    table = np.atleast_2d(beta)
    if np.ndim(beta) and table.shape[1] != n_terms:
        raise InputError(
            f"beta has values for {table.shape[1]:,} terms, but there are {n_terms:,}."
        )
    if (table == table[:1]).all():
        table = table[:1]
    return table[:, :1] if (table == table[:, :1]).all() else table


def seed_terms(seed_words: SeedWords, vocabulary: Sequence[str], *, quiet: bool) -> list[list[int]]:
    """For each seeded topic, the numbers of its words. It warns of any that it skips."""
    numbers, seeds = {term: number for number, term in enumerate(vocabulary)}, []
    for name, words in seed_words.items():
        # Tokenising lowers the case and joins a phrase with underscores.
        spellings = {
            word: (word, "_".join(word.split()), "_".join(normalise(word).split()))
            for word in words
        }
        found = {
            word: next((numbers[form] for form in forms if form in numbers), None)
            for word, forms in spellings.items()
        }
        missing = ", ".join(repr(word) for word, number in found.items() if number is None)
        terms = [number for number in dict.fromkeys(found.values()) if number is not None]
        if not terms:
            raise InputError(f"No seed word of {name!r} is in the vocabulary: {missing}.")
        if missing and not quiet:
            warn(f"Seed words of {name!r} that are not in the vocabulary were skipped: {missing}.")
        seeds.append(terms)
    return seeds
