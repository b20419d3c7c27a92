"""Latent Dirichlet allocation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike
from wordurn._core.memory import require_memory
from wordurn._core.seeds import RandomSeed, resolve_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.metadata import Metadata, document_table
from wordurn._corpus.shards.corpus import ShardedCorpus
from wordurn._covariates.design import Design
from wordurn._covariates.formula import parse
from wordurn._covariates.groups import Bins
from wordurn._engine.options import RunOptions
from wordurn._models.lda import arguments
from wordurn._models.lda.bound import BoundLDA
from wordurn._models.lda.definition import MAX_TOKENS, MAX_TOPICS, LDAArguments, require_corpus
from wordurn._models.lda.nested.arguments import checked
from wordurn._models.lda.nested.bound import BoundNestedLDA
from wordurn._models.lda.priors import ALPHA, BETA, weak
from wordurn._models.lda.resuming import resumed, saved_design, with_defaults_of
from wordurn._models.lda.simulation import Simulation, simulate
from wordurn._topics.fit import Fit

if TYPE_CHECKING:
    import pymc as pm
    from distributed import Client


@dataclass(frozen=True, eq=False, init=False, repr=False)
class LDA(LDAArguments):
    """Latent Dirichlet allocation.

    Each topic is a distribution over the terms, phi_k ~ Dirichlet(beta), and each document has
    topic proportions theta_d ~ Dirichlet(alpha). A token draws its topic z ~ Categorical(theta_d),
    and then its term w ~ Categorical(phi_z).

    Parameters
    ----------
    n_topics : int
        The number of topics.
    alpha : float or array, optional
        Fixes the pseudo-count of each topic in a document: one number, or one a topic. By default
        each topic's is learned, under a Gamma hyperprior with shape 2 and mean 0.1.
    beta : float or array, optional
        Fixes the pseudo-count of each term in a topic: one number, one a term, or topics × terms.
        By default one number is learned, under a Gamma hyperprior with shape 2 and mean 0.01.
    alpha_hyperprior : (float, float), optional
        The shape and rate of another Gamma prior on each topic's alpha. `alpha` is then only where
        sampling starts.
    beta_hyperprior : (float, float), optional
        The same for beta. That of an array is on its smallest value, and the rest keep their ratios
        to it.
    seed_words : mapping of str to iterable of str, optional
        Names for the first topics, each with words that it should favour.
    seed_strength : float or "scaled"
        The pseudo-counts that a seed word gains in its topic. "scaled" gives each a quarter of its
        count in the corpus, so that a rare word cannot head a topic by its prior alone.
    prevalence : str, optional
        A formula on the metadata, such as "party + bs(date, df=5) + (1|author)". Each document's
        log alpha is then a regression on it, which `Fit.effects` reports. `alpha` is only the
        centre of the intercept's prior.
    bursty : bool
        Give each document its own version of each topic, Dirichlet(c_k * phi_k), so that a word
        which it repeats counts as little more than one witness.
    content : str or list of str, optional
        Columns of groups, outermost first, such as ["party", "senator"]. Each group has a version
        of each topic, whose mean is that of what it lies within. It implies `bursty`.
    drift : str, optional
        A column of periods: numbers, or an ordered `pandas.Categorical`. Each has a version of each
        topic, whose mean is that of a longer span of time around it. Any groups lie within the
        periods. It implies `bursty`.
    bins : int, sequence of float or str, optional
        Cuts that column into periods: their number, their edges or, for dates, "day", "week",
        "month", "quarter", "year" or "decade". A period is known by its start.
    concentration : float or sequence of float, optional
        Fixes c: one number, or one each for `drift`, the columns of `content` and the documents.
        By default each topic's is learned at each level, under an exponential hyperprior
        with the mean 500 for documents and 100,000 above them.
    concentration_hyperprior : (float, float), optional
        The shape and rate of another Gamma prior on every c.

    References
    ----------
    - Blei, Ng and Jordan (2003). Latent Dirichlet allocation.
    - Mimno and McCallum (2008). Topic models conditioned on arbitrary features with
      Dirichlet-multinomial regression.
    - Doyle and Elkan (2009). Accounting for burstiness in topic models.

    Examples
    --------
    >>> import wordurn as wu
    >>> lda = wu.LDA(3)
    >>> corpus = lda.simulate(30, 40, 50, random_seed=1).corpus
    >>> lda.sample(corpus, random_seed=1, progressbar=False).phi.shape
    (3, 50)
    """

    def __init__(
        self,
        n_topics: int,
        *,
        alpha: ArrayLike | None = None,
        beta: ArrayLike | None = None,
        alpha_hyperprior: tuple[float, float] | None = None,
        beta_hyperprior: tuple[float, float] | None = None,
        seed_words: Mapping[str, Iterable[str]] | None = None,
        seed_strength: float | str = "scaled",
        prevalence: str | None = None,
        bursty: bool = False,
        content: str | Iterable[str] | None = None,
        drift: str | None = None,
        bins: Bins = None,
        concentration: ArrayLike | None = None,
        concentration_hyperprior: tuple[float, float] | None = None,
    ) -> None:
        n_topics = checks.whole_number("n_topics", n_topics, least=1, most=MAX_TOPICS)
        if prevalence is not None and alpha_hyperprior is not None:
            raise InputError("prevalence gives alpha its prior, so leave out alpha_hyperprior.")
        if alpha is None and alpha_hyperprior is None and prevalence is None:
            alpha_hyperprior = weak(ALPHA)
        if beta is None and beta_hyperprior is None:
            beta_hyperprior = weak(BETA)
        vars(self).update(
            n_topics=n_topics,
            alpha=arguments.checked_alpha(ALPHA if alpha is None else alpha, n_topics),
            beta=arguments.checked_beta(BETA if beta is None else beta, n_topics),
            alpha_hyperprior=arguments.checked_hyperprior("alpha_hyperprior", alpha_hyperprior),
            beta_hyperprior=arguments.checked_hyperprior("beta_hyperprior", beta_hyperprior),
            seed_words=arguments.checked_seed_words(seed_words, n_topics),
            seed_strength=arguments.checked_seed_strength(seed_strength),
            prevalence=prevalence,
            **checked(bursty, content, drift, bins, concentration, concentration_hyperprior),
        )
        if prevalence is not None:
            parse(prevalence)

    def simulate(
        self,
        n_documents: int,
        document_length: int | ArrayLike,
        n_terms: int | None = None,
        *,
        metadata: Metadata = None,
        random_seed: RandomSeed = None,
    ) -> Simulation:
        """Draw a corpus from the model.

        Parameters
        ----------
        n_documents : int
            The number of documents.
        document_length : int or array
            Tokens in a document: one number, or one for each.
        n_terms : int, optional
            It may be left out if beta has a value for each term. Terms are named w0, w1 and so on,
            after any seed words.
        metadata : pandas.DataFrame or mapping, optional
            A row for each document, with any columns that the model names.
        random_seed : int, Generator or None
            Fixes every draw.

        Returns
        -------
        Simulation
            The corpus, with its true theta, phi and z.
        """
        n_documents = checks.whole_number("n_documents", n_documents, least=1)
        lengths = checks.counts("document_length", document_length)
        if lengths.shape not in {(), (n_documents,)}:
            raise InputError(
                f"document_length must be one number, or one for each of the {n_documents} "
                f"documents, but its shape is {lengths.shape}."
            )
        total = int(lengths.sum() if lengths.ndim else lengths * n_documents)
        checks.whole_number("The number of tokens", total, most=MAX_TOKENS)
        if n_terms is None and np.ndim(self.beta):
            n_terms = np.shape(self.beta)[-1]
        seeds = list(dict.fromkeys(word for words in self.seed_words.values() for word in words))
        n_terms = checks.whole_number("n_terms", n_terms, least=max(len(seeds), 1))
        size = 10 * total + 100 * n_terms + 24 * self.n_topics * (n_documents + n_terms)
        require_memory(size, "This simulation", "Ask for fewer documents, tokens or terms.")
        names = dict.fromkeys([*seeds, *(f"w{number}" for number in range(n_terms))])
        vocabulary = list(names)[:n_terms]
        rng = stream(resolve_seed(random_seed), "simulate")
        lengths_of_all = np.broadcast_to(lengths, n_documents).astype(np.int64)
        table = document_table(n_documents, None, metadata)
        design = self._design(table)
        priors = replace(self._priors(vocabulary), covariates=design.covariates if design else None)
        priors = replace(priors, nesting=self._nesting(table))
        return simulate(priors, lengths_of_all, vocabulary, rng, table)

    def log_evidence(self, corpus: Corpus) -> float:
        """Give the exact probability of a tiny corpus, by listing every assignment of topics.

        Parameters
        ----------
        corpus : Corpus
            A dozen or so tokens at most. The model must fix alpha, beta and any concentration.

        Returns
        -------
        float
            log p(w) of the sequence of tokens, so with no multinomial coefficient.
        """
        from wordurn._models.lda.exact.enumeration import enumerate_lda
        from wordurn._models.lda.exact.nested import NestedEnumeration

        listing = NestedEnumeration if self.bursty else enumerate_lda
        return listing(self._priors_for(corpus), corpus).log_evidence

    def to_pymc(self, corpus: Corpus, *, marginalize: bool = True) -> "pm.Model":
        """Declare the model in PyMC, line for line from the generative process.

        Parameters
        ----------
        corpus : Corpus
            The observed documents.
        marginalize : bool
            Sum out each token's topic, so that NUTS can sample the rest.

        Returns
        -------
        pymc.Model
            With the variables theta, phi, w and, unless it is summed out, z. A bursty model adds
            document_phi, and one with `content` or `drift` has versions in place of phi.
        """
        from wordurn._models.lda.twin import lda_model

        return lda_model(self._priors_for(corpus), corpus, marginalize=marginalize)

    def sample(
        self,
        corpus: Corpus | ShardedCorpus,
        *,
        draws: int = 100,
        tune: int | None = None,
        thin: int | None = None,
        chains: int = 8,
        cores: int | None = None,
        random_seed: RandomSeed = None,
        progressbar: bool = True,
        store_assignments: bool = False,
        optimize_priors: bool = False,
        kernel: str = "auto",
        init: str = "auto",
        search_effort: int = 1,
        initvals: ArrayLike | None = None,
        checkpoint: PathLike | None = None,
        checkpoint_every: float = 60.0,
        client: "Client | None" = None,
    ) -> Fit:
        """Sample the posterior by collapsed Gibbs. Ctrl-C returns the draws so far.

        A *sweep* draws every token's topic once, given the others.

        Parameters
        ----------
        corpus : Corpus or ShardedCorpus
            The documents. Those of a `ShardedCorpus` are sampled by the workers that hold them.
        draws : int
            States to keep from each chain.
        tune : int, optional
            Sweeps to discard first. By default each chain goes on until its log joint has stopped
            climbing, for 2,000 at most.
        thin : int, optional
            Sweeps from one kept state to the next. By default 2 after a search, and otherwise 5.
        chains : int
            Independent chains.
        cores : int, optional
            Threads; all the machine's by default. The draws do not depend on it.
        random_seed : int, Generator or None
            Fixes every draw. The fit records it, given or not.
        progressbar : bool
            Show progress on standard error.
        store_assignments : bool
            Keep each token's topic, and not only the counts.
        optimize_priors : bool
            Learn alpha and beta even where the model fixes them, under weak hyperpriors with those
            means. The fit's `model` has them.
        kernel : {"auto", "lanes", "sparse", "partial"}
            The code that makes a sweep. "auto" picks one from the problem's shape. Topics with
            versions have one of their own.
        init : {"auto", "search", "random"}
            How each chain starts: from a search of its own for good topics, or from random ones.
            "auto" searches unless the corpus is small.
        search_effort : int
            Makes the search about so many times as long.
        initvals : array, optional
            Each token's starting topic, as (token,) or (chain, token). It overrides `init`. Chains
            that share a start can agree without having converged.
        checkpoint : str or path, optional
            A file to save progress in. The same call resumes from it. For a `ShardedCorpus`, a
            folder that its workers can reach too.
        checkpoint_every : float
            Seconds between saves.
        client : distributed.Client, optional
            A Dask client, whose workers then run the chains.

        Returns
        -------
        Fit
            The draws, with the same topic numbers in every chain.

        References
        ----------
        - Griffiths and Steyvers (2004). Finding scientific topics.
        - Teh, Jordan, Beal and Blei (2006). Hierarchical Dirichlet processes.
        """
        return self._sample(corpus, RunOptions.of(locals()))

    def _sample(self, corpus: Corpus | ShardedCorpus, options: RunOptions) -> Fit:
        if isinstance(corpus, ShardedCorpus):
            from wordurn._models.lda.sharded.fit import sample_shards

            model = self._learning_priors() if options.optimize_priors else self
            return sample_shards(model, corpus, replace(options, optimize_priors=False))
        require_corpus(corpus)
        arguments.seed_terms(self.seed_words, corpus.vocabulary, quiet=False)
        model, design, saved = self, self._design(corpus.metadata), resumed(options.checkpoint)
        if saved and saved.version in (1, 2):
            model = with_defaults_of(saved, self)
        elif options.optimize_priors:
            model, options = self._learning_priors(), replace(options, optimize_priors=False)
        if design and saved and saved.model.get("prevalence") == self.prevalence:
            design = saved_design(saved, model)  # The saved coefficients belong to it.
        return Fit._sampled(model._bound(corpus, design), options)

    def _bound(self, corpus: Corpus, design: Design | None = None) -> BoundLDA:
        return (BoundNestedLDA if self.bursty else BoundLDA)(self, corpus, design)

    def _learning_priors(self) -> "LDA":
        of_alpha = None if self.prevalence else self.alpha_hyperprior or weak(self.alpha)
        of_beta = self.beta_hyperprior or weak(np.min(self.beta))
        return replace(self, alpha_hyperprior=of_alpha, beta_hyperprior=of_beta)
