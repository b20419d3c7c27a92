"""The half of a conjugate pair that knows the data: how to read, score and simulate them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus
from wordurn._models.conjugate import reading

type Form = Literal["sequence", "counts"]
type Numbers = ArrayLike | Mapping[Any, ArrayLike] | pd.DataFrame
type ObservedData = Numbers | Corpus
# A float for one parameter, a Series for labelled ones, and an array for unlabelled categories.
type Parameter = float | pd.Series[float] | Floats


class Likelihood(ABC):
    """Inside the package a parameter is a vector, and `observed` is what `_read` returned."""

    _variables: ClassVar[tuple[str, ...]]  # the parameters' names in PyMC
    _forms: ClassVar[tuple[str, ...]] = ("sequence",)  # of the evidence; the first is the default
    _takes_trials: ClassVar[bool] = False

    @abstractmethod
    def _read(self, data: Any) -> Floats:
        """Checked data, one row an observation."""

    @abstractmethod
    def _mle(self, observed: Floats) -> Floats: ...

    @abstractmethod
    def _log_likelihood(self, value: Floats, observed: Floats, of: str) -> float: ...

    @abstractmethod
    def _sampling(self, value: Floats, trials: Any) -> Any:
        """SciPy's distribution of one observation, given the parameter."""

    @abstractmethod
    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        """Add `w` to the open PyMC model. Must not call a closed form."""

    @abstractmethod
    def _check_value(self, name: str, value: Any) -> Floats:
        """A value of the parameter, checked to lie in its support."""

    def _log_profile(self, observed: Floats, element: int, grid: Floats) -> Floats:
        """The log likelihood along one element, with the others at their best, up to a constant."""
        of = self._form(None)
        return np.array([self._log_likelihood(value, observed, of) for value in grid[:, None]])

    def _log_pointwise(self, values: Floats, observed: Floats) -> Floats:
        """Draw × observation, given draw × element. It is of the default form."""
        trials = self._trials_in(observed)
        sampling = self._sampling(values.T[..., None], 1 if trials is None else trials)
        score = sampling.logpmf if hasattr(sampling.dist, "pmf") else sampling.logpdf
        return np.asarray(score(self._outcomes(observed)))

    def _replicate(self, values: Floats, observed: Floats, rng: np.random.Generator) -> Array:
        """Draw × outcomes like the observed ones, given draw × element."""
        trials = self._trials_in(observed)
        sampling = self._sampling(values.T[..., None], 1 if trials is None else trials)
        return np.asarray(sampling.rvs(size=(len(values), len(observed)), random_state=rng))

    def _outcomes(self, observed: Floats) -> Floats:
        """What `w` holds: each observation without its trials or exposure."""
        return observed if observed.ndim == 1 else observed[:, 0]

    def _sized(self, data: Any) -> Self:
        """The same, with any categories that it leaves open taken from `data`."""
        return self

    def _sized_by_value(self, values: Any) -> Self:
        return self

    def _is_sized(self) -> bool:
        return True

    def _known(self) -> dict[str, Any]:
        """The arguments that belong to the likelihood."""
        return {}

    def _width(self) -> int:
        """The numbers in one observation, roughly."""
        return 2

    def _elements(self) -> pd.Index:
        return pd.Index(self._variables)

    def _coords(self) -> dict[str, pd.Index]:
        return {}

    def _split(self, values: Floats) -> dict[str, Floats]:
        """The PyMC variables in vectors of elements."""
        return dict(zip(self._variables, np.moveaxis(values, -1, 0), strict=True))

    def _wrap(self, value: Floats) -> Parameter:
        return float(value[0]) if len(value) == 1 else pd.Series(value, self._elements())

    def _form(self, of: str | None) -> str:
        name = f"For {type(self).__name__}, `of`"
        return self._forms[0] if of is None else checks.one_of(name, of, self._forms)

    def _trials(self, trials: int | None) -> int | None:
        if self._takes_trials:
            count = 1 if trials is None else trials
            return checks.whole_number("trials", count, least=1, most=int(reading.MOST_COUNTS))
        if trials is not None:
            raise InputError(
                f"{type(self).__name__} takes no trials. BetaBinomial and DirichletMultinomial do."
            )
        return None

    def _trials_in(self, observed: Floats) -> Array | None:
        """The trials or exposure of each observation, where those are given and not modelled."""
        return None

    def _simulate(self, value: Floats, size: int, trials: Any, rng: np.random.Generator) -> Array:
        """Data as a user would pass them."""
        try:
            with np.errstate(divide="raise", over="raise"):
                return np.asarray(self._sampling(value, trials).rvs(size=size, random_state=rng))
        except (ValueError, FloatingPointError):
            raise InputError(
                f"Cannot simulate data at the parameter {value.tolist()}, which is too extreme. "
                "Use a prior that is less vague."
            ) from None
