"""The error for a model outside the covered class."""

from typing import Any

from wordurn._core.errors import InputError

type Variable = Any  # PyTensor and PyMC are read without their annotations.


class Refusal(Exception):
    """`culprits` are the variables that a step method could leave to other samplers instead."""

    def __init__(self, reason: str, *culprits: Variable) -> None:
        super().__init__(reason)
        self.culprits = set(culprits)

    def as_input_error(self) -> InputError:
        return InputError(f"Cannot collapse this model: {self}")
