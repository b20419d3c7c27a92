"""Many groups, each with its own p, under one shared prior."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._corpus.corpus import Corpus
from wordurn._models.conjugate import display, reading
from wordurn._models.conjugate.base import ConjugateModel
from wordurn._models.conjugate.exact.groups import GroupCounts
from wordurn._models.conjugate.exact.hierarchy import WeightedAlphas, integrate
from wordurn._models.conjugate.likelihood import ObservedData
from wordurn._models.conjugate.pairs.beta_binomial import BetaBinomial
from wordurn._models.conjugate.pairs.dirichlet_multinomial import DirichletMultinomial

if TYPE_CHECKING:
    import pymc as pm


class GroupedData(NamedTuple):
    table: sparse.csr_array  # groups × categories, or groups × (successes, failures)
    groups: pd.Index
    pair: BetaBinomial | DirichletMultinomial  # knows the categories

    def dense(self) -> Floats:
        require_memory(40 * np.prod(self.table.shape), "A p for every group", "Use fewer terms.")
        return np.asarray(self.table.toarray())


@dataclass(frozen=True)
class Hierarchical:
    """Groups that each draw their own p from one shared Beta or Dirichlet, then counts given p.

    In the full model the shared prior's mean is uniform, and its concentration s has a density
    proportional to s^(-3/2). For a Beta, that is a joint density of (alpha + beta)^(-5/2).

    Parameters
    ----------
    pair : type
        The class `BetaBinomial` or `DirichletMultinomial`.
    concentration_bounds : (float, float), default (0.01, 1e6)
        The range of s. Without an upper bound, its posterior mean would be infinite.

    References
    ----------
    Gelman and others (2013), Bayesian Data Analysis, third edition, chapter 5.

    Examples
    --------
    >>> import wordurn as wu
    >>> groups = wu.Hierarchical(wu.BetaBinomial)
    >>> shared = groups.maximize_evidence([(1, 20), (15, 20), (8, 25), (3, 30)])
    >>> 0.05 < shared.update((1, 20)).mean() < shared.mean()
    True
    """

    pair: type[BetaBinomial] | type[DirichletMultinomial]
    concentration_bounds: tuple[float, float] = field(default=(0.01, 1e6), kw_only=True)

    def __post_init__(self) -> None:
        if self.pair is not BetaBinomial and self.pair is not DirichletMultinomial:
            raise InputError(
                f"pair must be the class BetaBinomial or DirichletMultinomial, not {self.pair!r}."
            )
        bounds = reading.positive("concentration_bounds", self.concentration_bounds)
        if bounds.shape != (2,) or bounds[0] >= bounds[1]:
            raise InputError("concentration_bounds must be two numbers, the smaller one first.")
        object.__setattr__(self, "concentration_bounds", tuple(bounds.tolist()))

    def __repr__(self) -> str:
        return display.call("Hierarchical", vars(self))

    def maximize_evidence(
        self, data: ObservedData, *, symmetric: bool = False
    ) -> BetaBinomial | DirichletMultinomial:
        """The shared prior under which the groups' counts are most probable (empirical Bayes).

        The hyperprior and its bounds play no part.

        Parameters
        ----------
        data : array_like, DataFrame or Corpus
            A row for each group, as `pair` reads rows. The groups of a corpus are its documents.
        symmetric : bool, default False
            Keep all the pseudo-counts equal.

        Returns
        -------
        BetaBinomial or DirichletMultinomial
            Its `update` gives any one group's posterior.

        Raises
        ------
        InputError
            If the evidence has no maximum. The message says why.
        """
        counts = self._read(data)
        groups = GroupCounts(counts.table)
        if not symmetric and groups.totals.any():
            for k in np.flatnonzero(groups.totals == 0)[:1]:
                names = self._categories(counts)
                name = ("a success", "a failure")[k] if names is None else repr(names.tolist()[k])
                raise InputError(
                    f"The evidence has no maximum: no group has {name}, so its pseudo-count "
                    "would be 0. Drop that category, or pass symmetric=True."
                )
        alpha = groups.best_alpha(symmetric=symmetric)
        if isinstance(counts.pair, BetaBinomial):
            return BetaBinomial(*alpha)
        return DirichletMultinomial(alpha, categories=counts.pair.categories)

    def log_likelihood(self, prior: ConjugateModel, data: ObservedData) -> float:
        """The sum of each group's own log evidence of counts.

        Parameters
        ----------
        prior : BetaBinomial or DirichletMultinomial
            The shared prior.
        data : array_like, DataFrame or Corpus
            A row for each group, as `pair` reads rows. The groups of a corpus are its documents.

        Returns
        -------
        float
            In nats.
        """
        if not isinstance(prior, self.pair):
            raise InputError(f"prior must be a {self.pair.__name__}, not {prior!r}.")
        counts = self._read(data, prior)
        return float(GroupCounts(counts.table).log_evidence(counts.pair._belief.alpha))

    def summary(self, data: ObservedData) -> pd.DataFrame:
        """The full model's posterior, by numerical integration.

        Parameters
        ----------
        data : array_like, DataFrame or Corpus
            A row for each group, as `pair` reads rows. The groups of a corpus are its documents.

        Returns
        -------
        DataFrame
            The mean and sd of each shared variable and of each group's p.
        """
        counts = self._read(data)
        points = self._integrate(counts)
        shared = self._shared(points.alpha, counts)
        size = 1 if self.pair is BetaBinomial else counts.table.shape[1]
        moments = [points.moments(np.column_stack(list(shared.values())))]
        distinct, inverse = np.unique(counts.dense(), axis=0, return_inverse=True)
        by_row = [np.array(points.group_moments(row))[:, :size] for row in distinct]
        mean, variance = np.hstack(moments + [by_row[row] for row in inverse])
        names = [*shared, *self._p_names(counts)]
        return pd.DataFrame({"mean": mean, "sd": np.sqrt(variance)}, index=names)

    def to_pymc(self, data: ObservedData, *, marginalize: bool = False) -> "pm.Model":
        """The full model in PyMC.

        Parameters
        ----------
        data : array_like, DataFrame or Corpus
            A row for each group, as `pair` reads rows. The groups of a corpus are its documents.
        marginalize : bool, default False
            Integrate each group's p out, which suits NUTS better.

        Returns
        -------
        pymc.Model
            With `mean`, `concentration`, `alpha` (and `beta`), `p` and `w`.
        """
        from wordurn._models.conjugate.twin import hierarchical

        counts = self._read(data)
        return hierarchical(
            counts.dense(),
            counts.groups,
            self._categories(counts),
            self.concentration_bounds,
            marginalize=marginalize,
        )

    def _read(
        self, data: Any, prior: BetaBinomial | DirichletMultinomial | None = None
    ) -> GroupedData:
        if prior is None:
            prior = BetaBinomial(1, 1) if self.pair is BetaBinomial else DirichletMultinomial(1)
        pair, observed = prior._prepare(data)
        if isinstance(data, Corpus) and isinstance(pair, DirichletMultinomial):
            places = pair._elements().get_indexer(pd.Index(data.vocabulary))
            cells = (np.ones(data.n_tokens), (data.token_documents(), places[data.terms]))
            table = sparse.csr_array(cells, shape=(data.n_documents, pair._size()))
            return GroupedData(table, data.ids, pair)
        if not observed.size:
            raise InputError("There are no groups in the data.")
        groups = data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(len(observed))
        return GroupedData(sparse.csr_array(pair._table(observed)), groups, pair)

    def _categories(self, counts: GroupedData) -> pd.Index | None:
        return counts.pair._coords().get("category")

    def _integrate(self, counts: GroupedData) -> WeightedAlphas:
        return integrate(GroupCounts(counts.table), self.concentration_bounds)

    def _shared(self, alpha: Floats, counts: GroupedData) -> dict[str, Floats]:
        """The shared prior's variables, given alphas with categories on the last axis."""
        total, columns = alpha.sum(axis=-1), np.moveaxis(alpha, -1, 0)
        categories = self._categories(counts)
        if categories is None:
            each = {"mean": columns[0] / total, "alpha": columns[0], "beta": columns[1]}
        else:
            named = list(zip(categories, columns, strict=True))
            each = {f"mean[{name}]": column / total for name, column in named}
            each |= {f"alpha[{name}]": column for name, column in named}
        return {"concentration": total, **each}

    def _p_names(self, counts: GroupedData) -> list[str]:
        categories = self._categories(counts)
        if categories is None:
            return [f"p[{group}]" for group in counts.groups]
        return [f"p[{group}, {name}]" for group in counts.groups for name in categories]
