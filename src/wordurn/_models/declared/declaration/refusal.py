"""The error for a model outside the covered class."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from wordurn._core.errors import InputError

type Variable = Any  # PyTensor and PyMC are read without their annotations.


class Refusal(Exception):
    """`culprits` are the variables that a step method could leave to other samplers instead."""

    def __init__(self, reason: str, *culprits: Variable) -> None:
        super().__init__(reason)
        self.culprits = set(culprits)

    @classmethod
    def of_latent_bounds(cls, variable: Variable) -> "Refusal":
        return cls(
            f"the bounds of {variable.name} depend on a latent value. Declare it between fixed "
            "bounds, and scale it where it is used."
        )

    def as_input_error(self) -> InputError:
        return InputError(f"Cannot collapse this model: {self}")


class BeyondTheTape(Refusal):
    """The density of `owner` is too large for the tape, or has an operation that it lacks."""

    def __init__(self, owner: Variable, *culprits: Variable) -> None:
        super().__init__(
            f"the density of {owner.name} has a form that cannot be followed. Write it with "
            "elementwise arithmetic, indexing, sums and matrix products.",
            *culprits,
        )
        self.owner = owner


class BadIndex(Exception):
    """Completes the sentence "an index ..."."""


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn what goes wrong while a variable is read into a refusal that names it."""
    try:
        with np.errstate(all="ignore"):  # Stand-ins and unchosen branches overflow harmlessly.
            yield
    except BadIndex as error:
        raise Refusal(f"an index in {name} {error}.") from None
    except InputError:
        raise
    except (ValueError, IndexError) as error:  # NumPy's, from shapes that do not fit
        raise Refusal(f"{name} cannot be evaluated: {error}") from error


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise refusal.as_input_error() from refusal.__cause__
