"""The methods that every conjugate model has."""

from abc import ABC, abstractmethod
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._core.seeds import RandomSeed, resolve_seed, stream
from wordurn._models.conjugate import display
from wordurn._models.conjugate.exact import intervals
from wordurn._models.conjugate.exact.beliefs import Belief
from wordurn._models.conjugate.exact.mixtures import Blend

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from wordurn._models.conjugate.mixture import PointMass
    from wordurn._models.conjugate.pair import Pair

type Form = Literal["sequence", "counts"]
type IntervalKind = Literal["eti", "hdi"]
# A float for one parameter, a Series for labelled ones, and an array for unlabelled categories.
type Value = Any


class SimulatedData(NamedTuple):
    value: Value
    data: Array


class ConjugateModel(ABC):
    """A likelihood, and a belief about its parameter. A posterior is a model like any other."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    @abstractmethod
    def _pair(self) -> "Pair":
        """A model with the same likelihood, which knows how to read and score data."""

    @property
    @abstractmethod
    def _belief(self) -> Belief: ...

    @abstractmethod
    def _posterior(self, observed: Floats) -> Self: ...

    @abstractmethod
    def _log_evidence(self, observed: Floats, of: str) -> float: ...

    @abstractmethod
    def _predictive(self, trials: int | None) -> Any: ...

    @abstractmethod
    def _declare(self, pm: Any, suffix: str) -> list[Any]:
        """Add the parameters to the open PyMC model. Must not call a closed form."""

    @abstractmethod
    def _sized(self, data: Any) -> Self:
        """The same model, with any categories that it leaves open taken from `data`."""

    @abstractmethod
    def distribution(self) -> Any:
        """The distribution of the parameter: a frozen SciPy one, where SciPy has it."""

    def _prepare(self, data: Any) -> tuple[Self, Floats]:
        model = self._sized(data)
        return model, model._pair._read(data)

    def update(self, data: Any) -> Self:
        """The posterior. Updating in steps equals one update on all the data."""
        model, observed = self._prepare(data)
        return model._posterior(observed) if observed.size else model

    def mle(self, data: Any) -> Value:
        """The maximum-likelihood estimate, which ignores the prior."""
        model, observed = self._prepare(data)
        if not observed.size:
            raise InputError("The maximum-likelihood estimate does not exist: there are no data.")
        return model._pair._wrap(model._pair._mle(observed))

    def map(self, data: Any) -> Value:
        """The maximum a posteriori estimate: the mode of `update(data)`."""
        return self.update(data).mode()

    def mean(self) -> Value:
        """The mean of the parameter."""
        return self._pair._wrap(self._belief.mean())

    def var(self) -> Value:
        """The variance of each element of the parameter."""
        return self._pair._wrap(self._belief.var())

    def mode(self) -> Value:
        """The joint mode of the parameter. Raises `InputError` where there is none."""
        return self._pair._wrap(self._belief.mode())

    def interval(self, prob: float = 0.9, *, kind: IntervalKind = "eti") -> tuple[Value, Value]:
        """The lower and upper ends of a credible interval for each element of the parameter.

        "eti" leaves equal tails. "hdi" is the shortest interval, which is the region of highest
        density whenever that region is in one piece.
        """
        distinct, inverse = self._belief.distinct_elements()
        lower, upper = self._interval(distinct, prob, kind)[:, inverse]
        return self._pair._wrap(lower), self._pair._wrap(upper)

    def _interval(self, elements: Array, prob: float, kind: str) -> Floats:
        prob, belief = checks.probability("prob", prob), self._belief
        marginals = belief.marginals(elements)
        if checks.one_of("kind", kind, ("eti", "hdi")) == "eti":
            return intervals.equal_tailed(marginals, len(elements), prob)
        grid = 201 if isinstance(belief, Blend) else 2
        return intervals.shortest(marginals, len(elements), prob, grid=grid)

    def summary(self, prob: float = 0.9, *, kind: IntervalKind = "eti") -> pd.DataFrame:
        """A row for each element of the parameter: mean, sd, lower and upper."""
        distinct, inverse = self._belief.distinct_elements()
        table = self._summary(distinct, prob, kind).iloc[inverse]
        return table.set_axis(self._pair._elements())

    def _summary(self, elements: Array, prob: float, kind: str) -> pd.DataFrame:
        lower, upper = self._interval(elements, prob, kind)
        mean, sd = self._belief.mean()[elements], np.sqrt(self._belief.var()[elements])
        columns = {"mean": mean, "sd": sd, "lower": lower, "upper": upper}
        return pd.DataFrame(columns, index=self._pair._elements()[elements])

    def log_evidence(self, data: Any, *, of: Form | None = None) -> float:
        """The log probability (or density) of `data`, with the parameter integrated out.

        `of="sequence"` scores one particular order of the trials. `of="counts"` scores their
        counts, and so adds the log of each observation's combinatorial coefficient. The default
        follows the likelihood in the class's name, whatever the type of `data`: the sequence for
        Bernoulli and categorical data, the counts for binomial and multinomial data.
        """
        model, observed = self._prepare(data)
        form = model._pair._form(of)
        return float(model._log_evidence(observed, form)) if observed.size else 0.0

    def log_predictive(self, data: Any, *, of: Form | None = None) -> float:
        """The joint log probability of new data: their evidence under this, the current, belief."""
        return self.log_evidence(data, of=of)

    def predictive(self, *, trials: int | None = None) -> Any:
        """The distribution of the next observation: a frozen SciPy one, where SciPy has it.

        For Bernoulli, binomial and multinomial data, it is of the counts in `trials` trials.
        """
        return self._predictive(self._pair._trials(trials))

    def at(self, value: Value) -> "PointMass":
        """The same likelihood with the parameter fixed, as for a null or a plug-in prediction."""
        from wordurn._models.conjugate.mixture import PointMass

        return PointMass(self._pair, value)

    def draw(self, draws: int = 1000, *, random_seed: RandomSeed = None) -> Floats:
        """Independent draws of the parameter. A vector parameter gives draws × elements."""
        values = self._draw(checks.whole_number("draws", draws, least=1), resolve_seed(random_seed))
        return values[:, 0] if values.shape[1] == 1 else values

    def _draw(self, draws: int, seed: int) -> Floats:
        size = 24 * draws * len(self._pair._elements())
        require_memory(size, f"Taking {draws:,} draws", "Ask for fewer.")
        return self._belief.draw(draws, stream(seed, "parameter"))

    def to_datatree(
        self, *, draws: int = 1000, chains: int = 4, random_seed: RandomSeed = None
    ) -> "xr.DataTree":
        """Independent draws in the group "posterior", named as in `to_pymc`, for ArviZ."""
        from wordurn._core.trees import SAMPLE, build_tree

        draws = checks.whole_number("draws", draws, least=1)
        chains = checks.whole_number("chains", chains, least=1)
        seed, coords = resolve_seed(random_seed), self._pair._coords()
        values = self._draw(chains * draws, seed).reshape(chains, draws, -1)
        dims, parts = (*SAMPLE, *coords), self._pair._split(values)
        posterior = {name: (dims, part) for name, part in parts.items()}
        return build_tree({"posterior": posterior}, coords, {"random_seed": seed})

    def simulate(
        self, size: int, *, trials: int | None = None, random_seed: RandomSeed = None
    ) -> SimulatedData:
        """Draw one `value` of the parameter, then `data` of `size` observations given it."""
        size, seed = checks.whole_number("size", size, least=1), resolve_seed(random_seed)
        pair = self._pair
        require_memory(24 * size * pair._width(), f"Simulating {size:,} rows", "Ask for fewer.")
        value = self._draw(1, seed)[0]
        data = pair._simulate(value, size, pair._trials(trials), stream(seed, "data"))
        return SimulatedData(pair._wrap(value), data)

    def to_pymc(self, data: Any) -> "pm.Model":
        """The generative process as a PyMC model. The observed variable is `w`."""
        from wordurn._models.conjugate.twin import twin

        model, observed = self._prepare(data)
        return twin(model._declare, model._pair._observe, observed, model._pair._coords())

    def _arguments(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.init}
        return {name: value for name, value in values.items() if value is not None}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConjugateModel) or type(other) is not type(self):
            return NotImplemented
        ours, theirs = self._arguments(), other._arguments()
        return ours.keys() == theirs.keys() and all(
            np.array_equal(ours[name], theirs[name]) for name in ours
        )

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return display.call(type(self).__name__, self._arguments())

    def _view(self) -> display.View:
        if not self._pair._is_sized():
            return display.View(repr(self))
        mean = self._belief.mean()
        shown = np.arange(len(mean))
        if len(mean) > display.MOST_ROWS:
            shown = np.argsort(-mean, kind="stable")[: display.MOST_ROWS]
        return display.View(repr(self), self._summary(shown, 0.9, "eti"), len(mean))

    def __str__(self) -> str:
        return self._view().text()

    def _repr_html_(self) -> str:
        return self._view().html()
