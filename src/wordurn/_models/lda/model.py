"""Latent Dirichlet allocation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike
from wordurn._core.memory import require_memory
from wordurn._core.priors import Gamma, Priors
from wordurn._core.seeds import RandomSeed, resolve_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._engine.checkpoint import Checkpoint
from wordurn._engine.lda.choice import choose_kernel
from wordurn._engine.trace import Settings
from wordurn._models.lda import lda_priors
from wordurn._models.lda.simulation import Simulation, simulate

if TYPE_CHECKING:
    import pymc as pm

    from wordurn._topics.fit import Fit

MAX_TOPICS = 2**16 - 1
MAX_TOKENS = 2**31 - 1


@dataclass(frozen=True, eq=False, init=False, repr=False)
class LDA:
    """Latent Dirichlet allocation.

    phi_k ~ Dirichlet(beta), theta_d ~ Dirichlet(alpha), z ~ Categorical(theta_d) and
    w ~ Categorical(phi_z).

    Args:
        n_topics: The number of topics.
        alpha: The pseudo-count of each topic in a document: one number, or one a topic.
        beta: The pseudo-count of each term in a topic: one number, one a term, or topics × terms.
        alpha_hyperprior: The (shape, rate) of a Gamma prior on each topic's alpha. `alpha` is then
            only where sampling starts.
        beta_hyperprior: The same for a symmetric beta.
        seed_words: Names for the first topics, each with words that it should favour.
        seed_strength: The pseudo-counts that a seed word gains in its topic.
    """

    n_topics: int
    alpha: float | Floats
    beta: float | Floats
    alpha_hyperprior: Gamma | None
    beta_hyperprior: Gamma | None
    seed_words: Mapping[str, tuple[str, ...]]
    seed_strength: float

    def __init__(
        self,
        n_topics: int,
        *,
        alpha: ArrayLike = 0.1,
        beta: ArrayLike = 0.01,
        alpha_hyperprior: tuple[float, float] | None = None,
        beta_hyperprior: tuple[float, float] | None = None,
        seed_words: Mapping[str, Iterable[str]] | None = None,
        seed_strength: float = 100.0,
    ) -> None:
        n_topics = checks.whole_number("n_topics", n_topics, least=1, most=MAX_TOPICS)
        strength = lda_priors.concentration("seed_strength", seed_strength)
        if strength.ndim:
            raise InputError(f"seed_strength must be one number, not {seed_strength!r}.")
        vars(self).update(
            n_topics=n_topics,
            alpha=lda_priors.checked_alpha(alpha, n_topics),
            beta=lda_priors.checked_beta(beta, n_topics),
            alpha_hyperprior=lda_priors.checked_hyperprior("alpha_hyperprior", alpha_hyperprior),
            beta_hyperprior=lda_priors.checked_hyperprior("beta_hyperprior", beta_hyperprior),
            seed_words=lda_priors.checked_seed_words(seed_words, n_topics),
            seed_strength=float(strength),
        )
        if self.beta_hyperprior and (np.ndim(self.beta) or self.seed_words):
            raise InputError("beta_hyperprior needs a beta that is one number, and no seed_words.")

    def _arguments(self) -> dict[str, Any]:
        """Plain values from which `LDA(**arguments)` rebuilds the model."""
        plain = {"alpha": np.asarray(self.alpha).tolist(), "beta": np.asarray(self.beta).tolist()}
        return vars(self) | plain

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
            shown += [f"seed_words={self.seed_words}", f"seed_strength={self.seed_strength}"]
        return f"LDA({', '.join(shown)})"

    def _priors(self, vocabulary: Sequence[str]) -> Priors:
        beta = lda_priors.compact_beta(self.beta, len(vocabulary))
        if self.seed_words:
            seeds = self.seed_words, self.seed_strength
            beta = lda_priors.seeded(beta, self.n_topics, vocabulary, *seeds)
        alpha = np.broadcast_to(self.alpha, self.n_topics).copy()
        return Priors(alpha, beta, len(vocabulary), self.alpha_hyperprior, self.beta_hyperprior)

    def _priors_for(self, corpus: Corpus) -> Priors:
        if not isinstance(corpus, Corpus):
            raise InputError(
                f"corpus must be a Corpus, not {type(corpus).__name__}. Make one with read_corpus, "
                "Corpus.from_texts, Corpus.from_tokens or Corpus.from_counts."
            )
        if corpus.n_tokens == 0:
            raise InputError(
                f"The corpus is empty: its {corpus.n_documents} documents hold no tokens."
            )
        checks.whole_number("The number of tokens", corpus.n_tokens, most=MAX_TOKENS)
        return self._priors(corpus.vocabulary)

    def simulate(
        self,
        n_documents: int,
        document_length: int | ArrayLike,
        n_terms: int | None = None,
        *,
        random_seed: RandomSeed = None,
    ) -> Simulation:
        """Draw a corpus from the model, and return it with its true theta, phi and z.

        `document_length` is one number or one a document. `n_terms` may be left out if beta has a
        value for each term. Terms are named w0, w1 and so on, after any seed words.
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
        return simulate(self._priors(vocabulary), lengths_of_all, vocabulary, rng)

    def log_evidence(self, corpus: Corpus) -> float:
        """log p(w) of the sequence of tokens, by enumeration. It reaches a dozen or so tokens."""
        from wordurn._models.lda.exact.enumeration import enumerate_lda

        return enumerate_lda(self._priors_for(corpus), corpus).log_evidence

    def to_pymc(self, corpus: Corpus, *, marginalize: bool = True) -> "pm.Model":
        """The model in PyMC, with z summed out for NUTS unless `marginalize` is False."""
        from wordurn._models.lda.twin import lda_model

        return lda_model(self._priors_for(corpus), corpus, marginalize=marginalize)

    def sample(
        self,
        corpus: Corpus,
        *,
        draws: int = 100,
        tune: int = 500,
        thin: int = 5,
        chains: int = 8,
        cores: int | None = None,
        random_seed: RandomSeed = None,
        progressbar: bool = True,
        store_assignments: bool = False,
        optimize_priors: bool = False,
        kernel: str = "auto",
        initvals: ArrayLike | None = None,
        checkpoint: PathLike | None = None,
        checkpoint_every: float = 60.0,
        client: object = None,
    ) -> "Fit":
        """Sample the posterior by collapsed Gibbs. Ctrl-C returns the draws so far.

        Args:
            corpus: The documents.
            draws: States to keep from each chain.
            tune: Sweeps to discard first.
            thin: Sweeps from one kept state to the next.
            chains: Independent chains.
            cores: Threads; all the machine's by default. The draws do not depend on it.
            random_seed: Fixes every draw. The fit records it, given or not.
            progressbar: Show progress on standard error.
            store_assignments: Keep z, and not only its counts.
            optimize_priors: While tuning, fit each topic's alpha and the scale of beta by Minka's
                fixed point.
            kernel: "lanes", "sparse", "partial", or "auto" to pick one from the problem's shape.
            initvals: Each token's starting topic, as (token,) or (chain, token). Chains that
                share a start can agree without having converged.
            checkpoint: A file to save progress in. The same call resumes from it.
            checkpoint_every: Seconds between saves.
            client: A Dask client, whose workers then run the chains.
        """
        from wordurn._models.lda import sampling

        priors = self._priors_for(corpus)
        draws = checks.whole_number("draws", draws, least=1)
        settings = Settings(
            chains=checks.whole_number("chains", chains, least=1),
            tune=checks.whole_number("tune", tune),
            thin=checks.whole_number("thin", thin, least=1),
            random_seed=resolve_seed(random_seed),
            kernel=choose_kernel(kernel, priors, chains),
            optimize_priors=bool(optimize_priors),
            store_assignments=bool(store_assignments),
        )
        job = sampling.Job(self, corpus, priors, cores, client, progressbar)
        start = job.start(settings, initvals)
        if checkpoint is None:
            return job.run(start, draws)
        saves = Checkpoint(checkpoint, checkpoint_every, self, corpus)
        left_open = ["random_seed"] * (random_seed is None) + ["kernel"] * (kernel == "auto")
        return job.run(saves.resume(start, draws, left_open), draws, saves)
