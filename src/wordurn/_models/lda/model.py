"""Latent Dirichlet allocation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike
from wordurn._core.memory import require_memory
from wordurn._core.parallel import Execution
from wordurn._core.priors import Gamma
from wordurn._core.seeds import RandomSeed, resolve_seed, stream
from wordurn._core.text import counted
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.metadata import Metadata, document_table
from wordurn._corpus.tokens import term_frequencies
from wordurn._engine import driver
from wordurn._engine.checkpoint import Checkpoint
from wordurn._engine.lda.recording import DOCUMENT_TOPIC, TERM_TOPIC
from wordurn._engine.start import Start, choose_start
from wordurn._engine.trace import Settings, Trace
from wordurn._models.lda import arguments, method
from wordurn._models.lda.kernel_choice import choose_kernel
from wordurn._models.lda.priors import Priors
from wordurn._models.lda.sampler import LDASampler
from wordurn._models.lda.simulation import Simulation, simulate
from wordurn._topics.effects.coefficients import Coefficients
from wordurn._topics.effects.design import Design
from wordurn._topics.effects.formula import column_names, parse
from wordurn._topics.fit import Fit
from wordurn._topics.posterior import Posterior, Roles
from wordurn._topics.prediction.new_documents import FoldIn
from wordurn._topics.protocol import Effort, Predictor

if TYPE_CHECKING:
    import pymc as pm
    from distributed import Client

MAX_TOPICS = 2**16 - 1
MAX_TOKENS = 2**31 - 1


@dataclass(frozen=True, eq=False, init=False, repr=False)
class LDA:
    """Latent Dirichlet allocation.

    Each topic is a distribution over the terms, phi_k ~ Dirichlet(beta), and each document has
    topic proportions theta_d ~ Dirichlet(alpha). A token draws its topic z ~ Categorical(theta_d),
    and then its term w ~ Categorical(phi_z).

    Parameters
    ----------
    n_topics : int
        The number of topics.
    alpha : float or array
        The pseudo-count of each topic in a document: one number, or one a topic.
    beta : float or array
        The pseudo-count of each term in a topic: one number, one a term, or topics × terms.
    alpha_hyperprior : (float, float), optional
        The shape and rate of a Gamma prior on each topic's alpha. `alpha` is then only where
        sampling starts.
    beta_hyperprior : (float, float), optional
        The same for a symmetric beta.
    seed_words : mapping of str to iterable of str, optional
        Names for the first topics, each with words that it should favour.
    seed_strength : float or "scaled"
        The pseudo-counts that a seed word gains in its topic. "scaled" gives each a quarter of its
        count in the corpus, so that a rare word cannot head a topic by its prior alone.
    prevalence : str, optional
        A formula on the metadata, such as "party + bs(date, df=5) + (1|author)". Each document's
        log alpha is then a regression on it, which `Fit.effects` reports. `alpha` is only the
        centre of the intercept's prior.

    References
    ----------
    - Blei, Ng and Jordan (2003). Latent Dirichlet allocation.
    - Mimno and McCallum (2008). Topic models conditioned on arbitrary features with
      Dirichlet-multinomial regression.

    Examples
    --------
    >>> import wordurn as wu
    >>> lda = wu.LDA(3)
    >>> corpus = lda.simulate(30, 40, 50, random_seed=1).corpus
    >>> lda.sample(corpus, random_seed=1, progressbar=False).phi.shape
    (3, 50)
    """

    n_topics: int
    alpha: float | Floats
    beta: float | Floats
    alpha_hyperprior: Gamma | None
    beta_hyperprior: Gamma | None
    seed_words: Mapping[str, tuple[str, ...]]
    seed_strength: float | str
    prevalence: str | None

    def __init__(
        self,
        n_topics: int,
        *,
        alpha: ArrayLike = 0.1,
        beta: ArrayLike = 0.01,
        alpha_hyperprior: tuple[float, float] | None = None,
        beta_hyperprior: tuple[float, float] | None = None,
        seed_words: Mapping[str, Iterable[str]] | None = None,
        seed_strength: float | str = 100.0,
        prevalence: str | None = None,
    ) -> None:
        n_topics = checks.whole_number("n_topics", n_topics, least=1, most=MAX_TOPICS)
        vars(self).update(
            n_topics=n_topics,
            alpha=arguments.checked_alpha(alpha, n_topics),
            beta=arguments.checked_beta(beta, n_topics),
            alpha_hyperprior=arguments.checked_hyperprior("alpha_hyperprior", alpha_hyperprior),
            beta_hyperprior=arguments.checked_hyperprior("beta_hyperprior", beta_hyperprior),
            seed_words=arguments.checked_seed_words(seed_words, n_topics),
            seed_strength=arguments.checked_seed_strength(seed_strength),
            prevalence=prevalence,
        )
        if prevalence is not None:
            parse(prevalence)
            if self.alpha_hyperprior:
                raise InputError("prevalence gives alpha its prior, so leave out alpha_hyperprior.")
        if self.beta_hyperprior and (np.ndim(self.beta) or self.seed_words):
            raise InputError("beta_hyperprior needs a beta that is one number, and no seed_words.")

    def _arguments(self) -> dict[str, object]:
        """Plain values from which `LDA(**arguments)` rebuilds the model."""
        plain = {"alpha": np.asarray(self.alpha).tolist(), "beta": np.asarray(self.beta).tolist()}
        named = vars(self) | plain
        # Without a formula, these are the arguments that older checkpoints hold.
        return {name: value for name, value in named.items() if value or name != "prevalence"}

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, LDA)
            and self._arguments() == other._arguments()
            and list(self.seed_words) == list(other.seed_words)
        )

    def __hash__(self) -> int:
        return hash((self.n_topics, np.asarray(self.alpha).tobytes(), *self.seed_words))

    def __repr__(self) -> str:
        shown = [f"n_topics={self.n_topics}"]
        for name, value in (("alpha", self.alpha), ("beta", self.beta)):
            short = np.size(value) <= 8
            text = np.asarray(value).tolist() if short else f"<array of shape {np.shape(value)}>"
            shown.append(f"{name}={text}")
        for name in ("alpha_hyperprior", "beta_hyperprior"):
            if gamma := getattr(self, name):
                shown.append(f"{name}={tuple(gamma)}")
        if self.seed_words:
            shown += [f"seed_words={self.seed_words}", f"seed_strength={self.seed_strength!r}"]
        if self.prevalence:
            shown.append(f"prevalence={self.prevalence!r}")
        return f"LDA({', '.join(shown)})"

    def _priors(
        self, vocabulary: Sequence[str], *, quiet: bool = False, counts: Array | None = None
    ) -> Priors:
        """Without the regression. Scaled seeds need the terms' `counts`."""
        beta = arguments.compact_beta(self.beta, len(vocabulary))
        if self.seed_words:
            beta = np.broadcast_to(beta, (self.n_topics, len(vocabulary))).copy()
            seeds = arguments.seed_terms(self.seed_words, vocabulary, quiet=quiet)
            for topic, terms in enumerate(seeds):
                if not isinstance(self.seed_strength, str):
                    beta[topic, terms] += self.seed_strength
                elif counts is not None:
                    beta[topic, terms] += arguments.SCALED_SHARE * counts[terms]
                else:
                    raise InputError(
                        "Scaled seeds take their prior from a corpus, so none can be drawn from "
                        "them. Give seed_strength a number."
                    )
        alpha = np.broadcast_to(self.alpha, self.n_topics).copy()
        return Priors(alpha, beta, len(vocabulary), self.alpha_hyperprior, self.beta_hyperprior)

    def _priors_for(self, corpus: Corpus) -> Priors:
        require_corpus(corpus)
        return self._priors_in(corpus, self._design(corpus.metadata), quiet=False)

    def _priors_in(self, corpus: Corpus, design: Design | None, *, quiet: bool = True) -> Priors:
        counts = term_frequencies(corpus.terms, corpus.n_terms) if self.seed_words else None
        priors = self._priors(corpus.vocabulary, quiet=quiet, counts=counts)
        return replace(priors, covariates=design.covariates) if design else priors

    def _design(self, metadata: pd.DataFrame) -> Design | None:
        return None if self.prevalence is None else Design.of(self.prevalence, metadata)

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
            A row for each document, with any columns that `prevalence` needs.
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
        return simulate(priors, lengths_of_all, vocabulary, rng, table)

    def log_evidence(self, corpus: Corpus) -> float:
        """Give the exact probability of a tiny corpus, by listing every assignment of topics.

        Parameters
        ----------
        corpus : Corpus
            A dozen or so tokens at most.

        Returns
        -------
        float
            log p(w) of the sequence of tokens, so with no multinomial coefficient.
        """
        from wordurn._models.lda.exact.enumeration import enumerate_lda

        return enumerate_lda(self._priors_for(corpus), corpus).log_evidence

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
            With the variables theta, phi, w and, unless it is summed out, z.
        """
        from wordurn._models.lda.twin import lda_model

        return lda_model(self._priors_for(corpus), corpus, marginalize=marginalize)

    def sample(
        self,
        corpus: Corpus,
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
        corpus : Corpus
            The documents.
        draws : int
            States to keep from each chain.
        tune : int, optional
            Sweeps to discard first. By default 100 after a search, or 200 if priors are learned,
            and 500 without a search.
        thin : int, optional
            Sweeps from one kept state to the next. By default 3 after a search with fixed priors,
            and otherwise 5.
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
            While tuning, fit each topic's alpha and the scale of beta by a fixed point.
        kernel : {"auto", "lanes", "sparse", "partial"}
            The code that makes a sweep. "auto" picks one from the problem's shape.
        init : {"auto", "search", "random"}
            How each chain starts: from a search of its own for good topics, or from random ones.
            "auto" searches unless the corpus is small.
        search_effort : int
            Makes the search about so many times as long.
        initvals : array, optional
            Each token's starting topic, as (token,) or (chain, token). It overrides `init`. Chains
            that share a start can agree without having converged.
        checkpoint : str or path, optional
            A file to save progress in. The same call resumes from it.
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
        - Minka (2000). Estimating a Dirichlet distribution.
        """
        priors = self._priors_for(corpus)
        start = choose_start(init, search_effort, corpus.lengths, self.n_topics)
        if initvals is not None:
            start = Start("random", 1)
        chosen = {"random_seed": random_seed is None, "kernel": kernel == "auto"}
        chosen |= {"init": init == "auto", "tune": tune is None, "thin": thin is None}
        learns_priors = bool(optimize_priors) or priors.are_sampled
        tune = start.tune(learns_priors) if tune is None else tune
        thin = start.thin(learns_priors) if thin is None else thin
        settings = replace(
            Settings.checked(chains=chains, tune=tune, thin=thin, random_seed=random_seed),
            init=start.init,
            search_effort=start.effort,
            kernel=choose_kernel(kernel, priors, chains),
            optimize_priors=checks.flag("optimize_priors", optimize_priors),
            store_assignments=checks.flag("store_assignments", store_assignments),
        )
        if optimize_priors and priors.are_sampled:
            raise InputError("The model samples its priors, so leave out optimize_priors.")
        if optimize_priors and tune == 0:
            raise InputError("optimize_priors works while tuning, so tune must be above 0.")
        sampler = LDASampler(settings, corpus.terms, corpus.offsets, priors)
        columns = column_names(parse(self.prevalence).terms) if self.prevalence else []
        saved = Checkpoint.optional(checkpoint, checkpoint_every, self._saved, corpus, columns)
        trace = driver.sample(
            sampler,
            draws,
            Execution(cores, client, progressbar),
            initvals=() if initvals is None else sampler.given_starts(initvals),
            checkpoint=saved,
            left_open=[name for name, by_us in chosen.items() if by_us],
        )
        return Fit(
            self, corpus, Posterior(trace, self._roles(corpus, trace), corpus.lengths, cores)
        )._named_as_in(saved)

    # What a fit asks of its model: see `FittableModel`.

    def _roles(self, corpus: Corpus, trace: Trace) -> Roles:
        design, values = self._design(corpus.metadata), trace.draws.values
        priors, seeds = (
            self._priors_in(corpus, None),
            arguments.seed_terms(self.seed_words, corpus.vocabulary, quiet=True),
        )
        drawn = Coefficients.of(design, trace) if design else None
        hyperpriors = {"alpha": self.alpha_hyperprior, "beta": self.beta_hyperprior}
        return Roles(
            theta=DOCUMENT_TOPIC,
            phi=TERM_TOPIC,
            topic_tokens=values["topic_tokens"],
            alpha=values["alpha"],
            beta=priors.term_prior,
            beta_scale=values["beta_scale"],
            classes=priors.symmetry_classes(ignore_alpha=trace.settings.optimize_priors),
            names=tuple(self.seed_words),
            sampled_priors=tuple(name for name, gamma in hyperpriors.items() if gamma),
            seeds=tuple(map(np.array, seeds)),
            document_factors=drawn.document_factors if drawn else None,
            coefficients=drawn,
        )

    def _sampler(self, corpus: Corpus, settings: Settings) -> LDASampler:
        priors = self._priors_in(corpus, self._design(corpus.metadata))
        return LDASampler(settings, corpus.terms, corpus.offsets, priors)

    def _predictor(self, posterior: Posterior, effort: Effort, execution: Execution) -> Predictor:
        return FoldIn(posterior, effort, execution)

    def _method(self, settings: Settings) -> str:
        alpha = method.on_prior("alpha", self.alpha, self.alpha_hyperprior)
        beta = method.on_prior("beta", self.beta, self.beta_hyperprior)
        sentences = [
            "We fitted latent Dirichlet allocation (Blei, Ng and Jordan 2003) with "
            f"{counted(self.n_topics, 'topic')}, and Dirichlet priors on each document's topics "
            f"({alpha}) and each topic's terms ({beta}).",
            method.on_prevalence(self.prevalence),
            method.on_seeds(self.seed_words, self.seed_strength),
            method.on_sampler(settings),
        ]
        return " ".join(filter(None, sentences))

    def _saved(self) -> Mapping[str, object]:
        return {"kind": "LDA", **self._arguments()}


def require_corpus(corpus: Corpus) -> None:
    if not isinstance(corpus, Corpus):
        raise InputError(
            f"corpus must be a Corpus, not {type(corpus).__name__}. Make one with read_corpus, "
            "Corpus.from_texts, Corpus.from_tokens or Corpus.from_counts."
        )
    if corpus.n_tokens == 0:
        raise InputError(f"The corpus is empty: its {corpus.n_documents} documents hold no tokens.")
    checks.whole_number("The number of tokens", corpus.n_tokens, most=MAX_TOKENS)
