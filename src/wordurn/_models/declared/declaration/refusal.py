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

    def as_input_error(self) -> InputError:
        return InputError(f"Cannot collapse this model: {self}")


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
