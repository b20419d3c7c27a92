"""A pair: a likelihood, with a prior of the family that its posterior stays in."""

from abc import abstractmethod
from dataclasses import fields
from typing import Self

import numpy as np

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.base import ConjugateModel, Distribution, PointMass
from wordurn._models.conjugate.exact.beliefs import Density
from wordurn._models.conjugate.likelihood import Likelihood, Numbers


class Pair(Likelihood, ConjugateModel):
    """Each file in `pairs` fills in the abstract methods of this class and of its bases."""

    @property
    @abstractmethod
    def _belief(self) -> Density: ...

    @abstractmethod
    def _centred(self, value: Floats, strength: float, *, at_mode: bool) -> Self:
        """The prior with this mean or mode that is worth `strength` observations."""

    @classmethod
    def from_mean(cls, mean: Numbers, strength: float) -> Self | PointMass:
        """The prior with this mean that is worth `strength` observations.

        Parameters
        ----------
        mean : float, array_like or mapping
            A value of the parameter.
        strength : float
            The number of observations or, for a Beta or Dirichlet, the sum of the pseudo-counts.

        Returns
        -------
        ConjugateModel
            A model of this class, or a `PointMass` if `strength` is infinite.

        Examples
        --------
        >>> import wordurn as wu
        >>> wu.BetaBernoulli.from_mean(0.25, 8) == wu.BetaBernoulli(2, 6)
        True
        """
        return cls._any()._from("mean", mean, strength)

    @classmethod
    def from_mode(cls, mode: Numbers, strength: float) -> Self | PointMass:
        """A flat prior that has seen `strength` observations whose best estimate is `mode`.

        Parameters
        ----------
        mode : float, array_like or mapping
            A value of the parameter.
        strength : float
            The number of observations or, for a Beta or Dirichlet, of trials.

        Returns
        -------
        ConjugateModel
            A model of this class, or a `PointMass` if `strength` is infinite.
        """
        return cls._any()._from("mode", mode, strength)

    @classmethod
    def _any(cls) -> Self:
        """A prior of this class whose arguments do not matter."""
        return cls(*(1 for field in fields(cls) if not field.kw_only))

    def _from(self, centre: str, value: Numbers, strength: float) -> Self | PointMass:
        model = self._sized_by_value(value)
        checked = model._check_value(centre, value)
        if np.array_equal(strength, np.inf):
            return model.at(value)
        strength = reading.positive_number("strength", strength)
        try:
            with np.errstate(divide="ignore"):
                return model._centred(checked, strength, at_mode=centre == "mode")
        except InputError as error:
            raise InputError(f"No prior has this {centre} and strength: {error}") from None

    @property
    def _pair(self) -> Self:
        return self

    def _distribution(self) -> Distribution:
        return self._belief.scipy()

    def _keep_positive(self, *names: str) -> None:
        for name in names:
            object.__setattr__(self, name, reading.positive_number(name, getattr(self, name)))
