"""Held-out perplexity, as a number that knows its standard error."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError


class Perplexity(float):
    """exp(-log_probability / n_tokens). It is a float, and lower is better.

    Attributes
    ----------
    method : str
        "completion" or "left_to_right".
    documents : pandas.DataFrame
        Each document's `log_probability`, `n_tokens` scored and `n_unseen` skipped.
    """

    method: str
    documents: pd.DataFrame

    def __new__(cls, documents: pd.DataFrame, method: str) -> Self:
        loss = -documents["log_probability"].sum() / documents["n_tokens"].sum()
        self = super().__new__(cls, math.exp(loss))
        self.documents, self.method = documents, method
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.documents, self.method)

    @property
    def standard_error(self) -> float:
        """The error from having these documents and not others. NaN if only one was scored."""
        return standard_error(self._influences())

    @property
    def log_probability(self) -> float:
        """The sum over the scored tokens, as sequences: there is no multinomial coefficient."""
        return float(self.documents["log_probability"].sum())

    @property
    def n_tokens(self) -> int:
        """Tokens that were scored."""
        return int(self.documents["n_tokens"].sum())

    @property
    def n_unseen(self) -> int:
        """Tokens that were skipped, because the vocabulary lacks them."""
        return int(self.documents["n_unseen"].sum())

    def difference(self, other: "Perplexity") -> "pd.Series[float]":
        """This perplexity less another of the same documents, with a paired standard error.

        Hard documents are hard for both models, so the error is far smaller than either's own.

        Parameters
        ----------
        other : Perplexity
            From a fit with the same vocabulary, by the same method and seed.

        Returns
        -------
        pandas.Series
            The `difference`, which is negative if this one is better, and its `standard_error`.
        """
        if not isinstance(other, Perplexity):
            raise InputError(f"other must be a Perplexity, not {type(other).__name__}.")
        scored = self.documents["n_tokens"], other.documents["n_tokens"]
        if self.method != other.method or not scored[0].equals(scored[1]):
            raise InputError(
                "The two perplexities did not score the same tokens. Give both fits the same "
                "vocabulary, new documents and method."
            )
        error = standard_error(self._influences() - other._influences())
        return pd.Series({"difference": self - other, "standard_error": error})

    def _influences(self) -> Floats:
        """Each scored document's first-order effect on the perplexity."""
        scored = self.documents[self.documents["n_tokens"] > 0]
        excess = -scored["log_probability"] - math.log(self) * scored["n_tokens"]
        influences: Floats = excess.to_numpy(np.float64) * (self / self.n_tokens)
        return influences

    def __str__(self) -> str:
        return float.__repr__(self)

    def __repr__(self) -> str:
        return (
            f"<Perplexity {self:,.2f} ± {self.standard_error:,.2f} by {self.method}: "
            f"{self.n_tokens:,} tokens scored, {self.n_unseen:,} unseen>"
        )


def standard_error(influences: Array) -> float:
    """By the delta method, with documents as the independent units."""
    n = len(influences)
    return math.sqrt(n / (n - 1) * np.square(influences).sum()) if n > 1 else math.nan
