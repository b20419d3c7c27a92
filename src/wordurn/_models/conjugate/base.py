"""The methods that every conjugate model has, and the point mass that any can turn into."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, cast

import numpy as np
import pandas as pd
from scipy import stats

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._core.seeds import RandomSeed, child_seed, resolve_seed, stream
from wordurn._models.conjugate import display
from wordurn._models.conjugate.exact import intervals
from wordurn._models.conjugate.exact.beliefs import Belief
from wordurn._models.conjugate.exact.mixtures import Blend, MixedDistribution, PointBelief
from wordurn._models.conjugate.likelihood import Form, Likelihood, Numbers, ObservedData, Parameter

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr
    from scipy.stats._multivariate import multi_rv_frozen

type IntervalKind = Literal["eti", "hdi"]
type Distribution = stats.distributions.rv_frozen | multi_rv_frozen | MixedDistribution


class SimulatedData(NamedTuple):
    value: Parameter
    data: Array


class ConjugateModel(ABC):
    """A likelihood, and a belief about its parameter. A posterior is a model like any other.

    This is the base of every pair, of `Mixture` and of `PointMass`. One parameter comes back as a
    float, labelled ones as a Series, and unlabelled categories as an array.

    References
    ----------
    Gelman and others (2013), Bayesian Data Analysis, third edition, chapters 2 and 3.

    Examples
    --------
    >>> import wordurn as wu
    >>> posterior = wu.BetaBernoulli(5, 5).update([1] * 12 + [0] * 8)
    >>> round(posterior.mean(), 3)
    0.567
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    @abstractmethod
    def _pair(self) -> Likelihood: ...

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
    def _distribution(self) -> Distribution: ...

    def distribution(self) -> Distribution:
        """The distribution of the parameter.

        Returns
        -------
        frozen distribution
            SciPy's or, for a mixture, one with the same methods.

        Raises
        ------
        InputError
            For a point mass at a vector, which SciPy lacks.
        """
        return self._distribution()

    def _prepare(self, data: Any) -> tuple[Self, Floats]:
        model = self._sized(data)
        return model, model._pair._read(data)

    def update(self, data: ObservedData) -> Self:
        """The posterior. Updating in steps equals one update on all the data.

        Parameters
        ----------
        data : array_like, mapping, DataFrame or Corpus
            Observations, in a form that the class describes.

        Returns
        -------
        ConjugateModel
            A model of the same class.

        Examples
        --------
        >>> import wordurn as wu
        >>> wu.GammaPoisson(2, 1).update([3, 0, 4]) == wu.GammaPoisson(9, 4)
        True
        """
        model, observed = self._prepare(data)
        return model._posterior(observed) if observed.size else model

    def mle(self, data: ObservedData) -> Parameter:
        """The maximum-likelihood estimate, which ignores the prior.

        Parameters
        ----------
        data : array_like, mapping, DataFrame or Corpus
            Observations, in a form that the class describes.

        Returns
        -------
        float, Series or ndarray
            The peak of the likelihood.

        Raises
        ------
        InputError
            If the likelihood has no peak.
        """
        model, observed = self._prepare(data)
        if not observed.size:
            raise InputError("The maximum-likelihood estimate does not exist: there are no data.")
        return model._pair._wrap(model._pair._mle(observed))

    def map(self, data: ObservedData) -> Parameter:
        """The maximum a posteriori estimate.

        Parameters
        ----------
        data : array_like, mapping, DataFrame or Corpus
            Observations, in a form that the class describes.

        Returns
        -------
        float, Series or ndarray
            The mode of `update(data)`.

        Raises
        ------
        InputError
            If the posterior has no mode.
        """
        return self.update(data).mode()

    def mean(self) -> Parameter:
        """The mean of the parameter.

        Returns
        -------
        float, Series or ndarray
            One value for each element.
        """
        return self._pair._wrap(self._belief.mean())

    def var(self) -> Parameter:
        """The variance of the parameter.

        Returns
        -------
        float, Series or ndarray
            One value for each element.
        """
        return self._pair._wrap(self._belief.var())

    def mode(self) -> Parameter:
        """The joint mode of the parameter.

        Returns
        -------
        float, Series or ndarray
            One value for each element.

        Raises
        ------
        InputError
            If the density is flat or unbounded.
        """
        return self._pair._wrap(self._belief.mode())

    def interval(
        self, prob: float = 0.9, *, kind: IntervalKind = "eti"
    ) -> tuple[Parameter, Parameter]:
        """A credible interval for each element of the parameter.

        Parameters
        ----------
        prob : float, default 0.9
            The probability within each interval.
        kind : {"eti", "hdi"}, default "eti"
            "eti" leaves equal tails. "hdi" is the shortest interval, which is the region of
            highest density whenever that region is in one piece.

        Returns
        -------
        lower, upper : float, Series or ndarray
            The ends of the intervals.

        Examples
        --------
        >>> import wordurn as wu
        >>> [round(end, 2) for end in wu.BetaBernoulli(1, 1).interval(0.9)]
        [0.05, 0.95]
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
        """The mean, standard deviation and credible interval of each element.

        Parameters
        ----------
        prob : float, default 0.9
            The probability within each interval.
        kind : {"eti", "hdi"}, default "eti"
            "eti" leaves equal tails. "hdi" is the shortest interval, which is the region of
            highest density whenever that region is in one piece.

        Returns
        -------
        DataFrame
            A row for each element, with the columns mean, sd, lower and upper.
        """
        distinct, inverse = self._belief.distinct_elements()
        table = self._summary(distinct, prob, kind).iloc[inverse]
        return table.set_axis(self._pair._elements())

    def _summary(self, elements: Array, prob: float, kind: str) -> pd.DataFrame:
        lower, upper = self._interval(elements, prob, kind)
        mean, sd = self._belief.mean()[elements], np.sqrt(self._belief.var()[elements])
        columns = {"mean": mean, "sd": sd, "lower": lower, "upper": upper}
        return pd.DataFrame(columns, index=self._pair._elements()[elements])

    def log_evidence(self, data: ObservedData, *, of: Form | None = None) -> float:
        """The log probability (or density) of data, with the parameter integrated out.

        Parameters
        ----------
        data : array_like, mapping, DataFrame or Corpus
            Observations, in a form that the class describes.
        of : {"sequence", "counts"}, optional
            "sequence" scores one particular order of the trials. "counts" scores their counts,
            and so adds the log of each observation's combinatorial coefficient. The default
            follows the likelihood in the class's name, whatever the type of `data`: the sequence
            for Bernoulli and categorical data, the counts for binomial and multinomial data.

        Returns
        -------
        float
            In nats.

        Examples
        --------
        >>> import wordurn as wu
        >>> round(wu.BetaBinomial(1, 1).log_evidence((12, 20)), 4)  # log(1 / 21)
        -3.0445
        """
        model, observed = self._prepare(data)
        form = model._pair._form(of)
        return float(model._log_evidence(observed, form)) if observed.size else 0.0

    def log_predictive(self, data: ObservedData, *, of: Form | None = None) -> float:
        """The joint log probability of new data: their evidence under the current belief.

        Parameters
        ----------
        data : array_like, mapping, DataFrame or Corpus
            Observations, in a form that the class describes.
        of : {"sequence", "counts"}, optional
            As for `log_evidence`.

        Returns
        -------
        float
            In nats.
        """
        return self.log_evidence(data, of=of)

    def predictive(self, *, trials: int | None = None) -> Distribution:
        """The distribution of the next observation.

        Parameters
        ----------
        trials : int, optional
            For Bernoulli, binomial and multinomial data, the trials to count over; 1 by default.

        Returns
        -------
        frozen distribution
            SciPy's or, for a mixture, one with the same methods.
        """
        return self._predictive(self._pair._trials(trials))

    def at(self, value: Numbers) -> "PointMass":
        """The same likelihood with the parameter fixed, as for a null or a plug-in prediction.

        Parameters
        ----------
        value : float, array_like or mapping
            The parameter.

        Returns
        -------
        PointMass
            A model that no data move.
        """
        return PointMass(self._pair, value)

    def draw(self, draws: int = 1000, *, random_seed: RandomSeed = None) -> Floats:
        """Independent draws of the parameter.

        Parameters
        ----------
        draws : int, default 1000
            How many.
        random_seed : int or numpy.random.Generator, optional
            Fixes the result.

        Returns
        -------
        ndarray
            A vector or, for a parameter of several elements, draws × elements.
        """
        values = self._draw(checks.whole_number("draws", draws, least=1), resolve_seed(random_seed))
        return values[:, 0] if values.shape[1] == 1 else values

    def _draw(self, draws: int, seed: int) -> Floats:
        size = 24 * draws * len(self._pair._elements())
        require_memory(size, f"Taking {draws:,} draws", "Ask for fewer.")
        return self._belief.draw(draws, stream(seed, "parameter"))

    def to_datatree(
        self,
        data: ObservedData | None = None,
        *,
        draws: int = 1000,
        chains: int = 4,
        random_seed: RandomSeed = None,
    ) -> "xr.DataTree":
        """Independent draws, for ArviZ.

        Parameters
        ----------
        data : array_like, mapping, DataFrame or Corpus, optional
            Observations. With them, this model is the prior, and the posterior is `update(data)`.
        draws : int, default 1000
            Draws in each chain.
        chains : int, default 4
            The number of chains.
        random_seed : int or numpy.random.Generator, optional
            Fixes the result.

        Returns
        -------
        xarray.DataTree
            The group "posterior", with variables named as in `to_pymc`. Given data, also "prior",
            "observed_data", "log_likelihood", "log_prior" and the two predictive groups, for
            `az.loo`, `az.psense_summary` and `az.plot_ppc_dist`. A predictive group is left out if
            its data would overflow, as they can under a very vague prior. The log prior has noise
            of 1e-10, since ArviZ refuses the ties of a flat one.

        Examples
        --------
        >>> import wordurn as wu
        >>> tree = wu.BetaBernoulli(1, 1).to_datatree([1, 0, 1], random_seed=1)
        >>> tree["log_likelihood"]["w"].shape
        (4, 1000, 3)
        """
        from wordurn._models.conjugate.datatree import to_datatree

        draws = checks.whole_number("draws", draws, least=1)
        chains = checks.whole_number("chains", chains, least=1)
        seed = resolve_seed(random_seed)

        def sample(model: ConjugateModel, seed: int) -> Floats:
            return model._draw(chains * draws, seed).reshape(chains, draws, -1)

        if data is None:
            drawn = {"posterior": sample(self, seed)}
            return to_datatree(self._pair, self._belief, drawn, np.zeros(0), seed)
        prior, observed = self._prepare(data)
        drawn = {
            "posterior": sample(prior.update(data), seed),
            "prior": sample(prior, child_seed(seed, "prior")),
        }
        return to_datatree(prior._pair, prior._belief, drawn, observed, seed)

    def simulate(
        self, size: int, *, trials: int | None = None, random_seed: RandomSeed = None
    ) -> SimulatedData:
        """Draw one value of the parameter, then data given it.

        Parameters
        ----------
        size : int
            The number of observations.
        trials : int, optional
            For binomial and multinomial data, the trials in each observation; 1 by default.
        random_seed : int or numpy.random.Generator, optional
            Fixes the result.

        Returns
        -------
        value : float, Series or ndarray
            The parameter.
        data : ndarray
            The observations, as `update` takes them.
        """
        size, seed = checks.whole_number("size", size, least=1), resolve_seed(random_seed)
        pair = self._pair
        require_memory(24 * size * pair._width(), f"Simulating {size:,} rows", "Ask for fewer.")
        value = self._draw(1, seed)[0]
        data = pair._simulate(value, size, pair._trials(trials), stream(seed, "data"))
        return SimulatedData(pair._wrap(value), data)

    def to_pymc(self, data: ObservedData) -> "pm.Model":
        """The generative process as a PyMC model.

        Parameters
        ----------
        data : array_like, mapping, DataFrame or Corpus
            Observations, in a form that the class describes.

        Returns
        -------
        pymc.Model
            Its observed variable is `w`.
        """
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


@dataclass(frozen=True, eq=False, repr=False, init=False)
class PointMass(ConjugateModel):
    """A likelihood with its parameter fixed: a prior that no data move.

    `model.at(value)` builds one. Its evidence is the likelihood at `value`, and its predictive
    distribution is the plug-in one.

    Parameters
    ----------
    model : ConjugateModel
        Gives the likelihood. Its prior plays no part.
    value : float, array_like or mapping
        The parameter.

    Examples
    --------
    >>> import wordurn as wu
    >>> fair = wu.BetaBernoulli(1, 1).at(0.5)
    >>> fair.update([1, 1, 1]).mean()
    0.5
    """

    model: Likelihood
    value: Parameter
    _point: Floats

    def __init__(self, model: ConjugateModel | Likelihood, value: Numbers) -> None:
        require_one_likelihood("The models of point masses", [model])
        pair = cast(ConjugateModel, model)._pair._sized_by_value(value)
        point = pair._check_value("value", value)
        point.flags.writeable = False
        vars(self).update(model=pair, value=pair._wrap(point), _point=point)

    def _distribution(self) -> Distribution:
        if len(self._point) > 1:
            raise InputError("SciPy has no point mass at a vector. Use value or draw.")
        return stats.rv_discrete(values=(self._point, [1.0]))()

    @property
    def _pair(self) -> Likelihood:
        return self.model

    @property
    def _belief(self) -> PointBelief:
        return PointBelief(self._point)

    def _arguments(self) -> dict[str, Any]:
        return {"model": type(self.model), "value": self.value, **self.model._known()}

    def _sized(self, data: Any) -> Self:
        pair = self.model._sized(data)
        return self if pair is self.model else type(self)(pair, self._point)

    def _posterior(self, observed: Floats) -> Self:
        if self._log_evidence(observed, self.model._form(None)) == -np.inf:
            raise InputError(f"There is no posterior: the data are impossible under {self!r}.")
        return self

    def _log_evidence(self, observed: Floats, of: str) -> float:
        return self.model._log_likelihood(self._point, observed, of)

    def _predictive(self, trials: int | None) -> Any:
        return self.model._sampling(self._point, trials)

    def _declare(self, pm: Any, suffix: str) -> list[Any]:
        from wordurn._models.conjugate.twin import fixed

        return fixed(self.model._split(self._point), suffix, tuple(self.model._coords()))


def require_one_likelihood(role: str, models: Sequence[Any]) -> None:
    for model in models:
        if not isinstance(model, ConjugateModel):
            raise InputError(f"{role} must be conjugate models, not {type(model).__name__}.")
        first, other = models[0]._pair, model._pair
        if type(first) is not type(other):
            raise InputError(
                f"{role} must share one likelihood, but one is a {type(first).__name__} "
                f"and another a {type(other).__name__}."
            )
        if not (first._is_sized() and other._is_sized()):
            continue
        for name, value in first._known().items():
            if not np.array_equal(value, other._known()[name]):
                raise InputError(f"{role} must share one likelihood, but differ in {name}.")
