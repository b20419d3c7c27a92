"""LDA as a scikit-learn transformer."""

import numbers
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import sparray, spmatrix

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
except ImportError as error:
    raise ImportError("wordurn.sklearn needs an extra: pip install 'wordurn[sklearn]'.") from error

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.interrupts import whole_results_only
from wordurn._core.parallel import resolve_cores
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.model import LDA
from wordurn._topics.prediction.perplexity import Perplexity

__all__ = ["LatentDirichletAllocation"]


class LatentDirichletAllocation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Counts to topic proportions, by collapsed Gibbs sampling.

    Values must be whole numbers. Weights such as tf-idf are refused, and never rounded.

    Parameters
    ----------
    n_components : int
        The number of topics.
    doc_topic_prior : array_like or None
        `LDA`'s alpha. None means 1 / n_components.
    topic_word_prior : array_like or None
        `LDA`'s beta. None means 1 / n_components.
    draws : int
        States to keep from each chain.
    tune : int or None
        Sweeps to discard first. None leaves it to `LDA.sample`.
    thin : int or None
        Sweeps from one kept state to the next. None leaves it to `LDA.sample`.
    chains : int
        Independent chains.
    optimize_priors : bool
        Fit alpha and the scale of beta while tuning.
    init : {"auto", "search", "random"}
        Whether each chain starts from a search of its own, as in `LDA.sample`.
    search_effort : int
        Makes the search about so many times as long.
    n_jobs : int or None
        Threads. None means 1, and -1 all.
    verbose : int
        Show progress on standard error.
    random_state : int, RandomState, Generator or None
        Fixes every draw.

    Attributes
    ----------
    fit_ : Fit
        The fit, with its intervals, diagnostics and reports.
    components_ : ndarray
        Topics × terms pseudo-counts. Rescaled to add up to 1, a row is a topic.
    topic_word_ : ndarray
        Topics × terms probabilities.
    doc_topic_ : ndarray
        The topic proportions of the training documents.
    doc_topic_prior_ : ndarray
        Each topic's alpha.
    topic_word_prior_ : float or ndarray
        Beta.
    n_iter_ : int
        The sweeps that each chain made.

    Examples
    --------
    >>> from wordurn.sklearn import LatentDirichletAllocation
    >>> counts = [[9, 7, 0, 0], [0, 0, 8, 6], [6, 8, 0, 0]]
    >>> lda = LatentDirichletAllocation(2, draws=10, tune=50, random_state=0).fit(counts)
    >>> lda.transform([[5, 5, 0, 0], [0, 0, 5, 5]]).round(1).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        doc_topic_prior: ArrayLike | None = 0.1,
        topic_word_prior: ArrayLike | None = 0.01,
        draws: int = 100,
        tune: int | None = None,
        thin: int | None = None,
        chains: int = 8,
        optimize_priors: bool = False,
        init: str = "auto",
        search_effort: int = 1,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.draws = draws
        self.tune = tune
        self.thin = thin
        self.chains = chains
        self.optimize_priors = optimize_priors
        self.init = init
        self.search_effort = search_effort
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: ArrayLike | sparray | spmatrix, y: object = None) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X : array_like or sparse matrix
            Documents × terms counts.
        y : object
            Ignored.

        Returns
        -------
        LatentDirichletAllocation
            This estimator, fitted.
        """
        counts = self._counts(X, reset=True)
        n_topics = checks.whole_number("n_components", self.n_components, least=1)
        priors = self.doc_topic_prior, self.topic_word_prior
        alpha, beta = (1 / n_topics if prior is None else prior for prior in priors)
        corpus = Corpus.from_counts(counts, vocabulary=getattr(self, "feature_names_in_", None))
        with whole_results_only():
            self.fit_ = fit = LDA(n_topics, alpha=alpha, beta=beta).sample(
                corpus,
                draws=self.draws,
                tune=self.tune,
                thin=self.thin,
                chains=self.chains,
                cores=self._cores(),
                random_seed=self._seed(),
                progressbar=bool(self.verbose),
                optimize_priors=self.optimize_priors,
                init=self.init,
                search_effort=self.search_effort,
            )
        posterior = fit._posterior
        masses = posterior.topic_tokens.mean + np.broadcast_to(fit.beta, posterior.phi.shape).sum(
            axis=1
        )
        self.topic_word_, self.doc_topic_ = posterior.phi.mean.copy(), posterior.theta.mean.copy()
        self.components_ = self.topic_word_ * masses[:, None]
        self.doc_topic_prior_ = fit.alpha.to_numpy()
        self.topic_word_prior_ = fit.beta if isinstance(fit.beta, float) else fit.beta.to_numpy()
        drawing = fit.n_draws * posterior.trace.settings.thin
        self.n_iter_ = int(posterior.trace.tuning_sweeps.max()) + drawing
        self._n_features_out = n_topics
        return self

    def fit_transform(
        self, X: ArrayLike | sparray | spmatrix, y: object = None, *, normalize: bool = True
    ) -> Floats:
        """Sample the posterior, and then `transform` the same documents.

        Parameters
        ----------
        X : array_like or sparse matrix
            Documents × terms counts.
        y : object
            Ignored.
        normalize : bool
            As in `transform`.

        Returns
        -------
        ndarray
            Documents × topics.
        """
        checks.flag("normalize", normalize)
        return self.fit(X).transform(X, normalize=normalize)

    def transform(self, X: ArrayLike | sparray | spmatrix, *, normalize: bool = True) -> Floats:
        """Each document's posterior mean topic proportions.

        Parameters
        ----------
        X : array_like or sparse matrix
            Documents × terms counts, with the training columns.
        normalize : bool
            False gives pseudo-counts: a row then adds up to the document's length plus alpha's sum.

        Returns
        -------
        ndarray
            Documents × topics. By default each row adds up to 1.
        """
        check_is_fitted(self)
        counts, normalize = self._counts(X, reset=False), checks.flag("normalize", normalize)
        table = self.fit_.transform(counts, cores=self._cores(), progressbar=bool(self.verbose))
        masses = np.asarray(counts.sum(axis=1)).reshape(-1, 1) + self.doc_topic_prior_.sum()
        return np.asarray(table.to_numpy() * (1.0 if normalize else masses))

    def perplexity(
        self, X: ArrayLike | sparray | spmatrix, sub_sampling: bool = False
    ) -> Perplexity:
        """Held-out perplexity by document completion. Lower is better.

        Parameters
        ----------
        X : array_like or sparse matrix
            Documents × terms counts, with the training columns.
        sub_sampling : bool
            Ignored. It rescales a term of scikit-learn's bound that this score does not have.

        Returns
        -------
        Perplexity
            A float, with its standard error.
        """
        check_is_fitted(self)
        return self.fit_.perplexity(self._counts(X, reset=False), cores=self._cores())

    def score(self, X: ArrayLike | sparray | spmatrix, y: object = None) -> float:
        """The log-probability of half of each document given the other half.

        Parameters
        ----------
        X : array_like or sparse matrix
            Documents × terms counts, with the training columns.
        y : object
            Ignored.

        Returns
        -------
        float
            The sum over the documents. Higher is better.
        """
        return self.perplexity(X).log_probability

    def _counts(self, X: Any, *, reset: bool) -> Any:
        X = validate_data(self, X, reset=reset, accept_sparse="csr")
        check_non_negative(X, type(self).__name__)
        return X

    def _cores(self) -> int:
        if self.n_jobs is None:
            return 1
        if not isinstance(self.n_jobs, numbers.Integral) or self.n_jobs == 0:
            raise InputError(f"n_jobs must be a whole number other than 0, not {self.n_jobs!r}.")
        return self.n_jobs if self.n_jobs > 0 else max(resolve_cores(None) + 1 + self.n_jobs, 1)

    def _seed(self) -> Any:
        if isinstance(self.random_state, numbers.Integral | np.random.Generator):
            return self.random_state
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        # The only tag by which an estimator can say that it takes whole numbers.
        tags.input_tags.categorical = True
        return tags
