"""Each adapter runs one chain of a package, with the model's priors held fixed."""

import importlib
import logging
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.errors import InputError
from wordurn._core.seeds import stream
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.model import LDA
from wordurn._models.lda.priors import Priors
from wordurn._validation.draws import Quantities
from wordurn._validation.peers import mallet

_TUNE, _THIN = 300, 10
_PASSES = 30  # of a variational method


@dataclass(frozen=True)
class PeerChain:
    package: str
    corpus: Corpus
    priors: Priors
    draws: int
    threads: int
    rng: np.random.Generator

    def seed(self) -> int:
        return int(self.rng.integers(1, 2**31 - 1))

    def module(self, name: str) -> ModuleType:
        try:
            return importlib.import_module(name)
        except ImportError:
            raise InputError(f"This needs {self.package}: pip install {self.package}.") from None

    def symmetric(self, name: str) -> float:
        values = self.priors.alpha if name == "alpha" else self.priors.compact_beta
        if np.ptp(values):
            raise InputError(f"{self.package} takes only a symmetric {name}.")
        return float(values.flat[0])

    def texts(self) -> list[list[str]]:
        """The documents that hold tokens, each spelled as its term's number."""
        documents = np.split(self.corpus.terms.astype(str), self.corpus.offsets[1:-1])
        return [document.tolist() for document in documents if len(document)]

    def require_our_order(self, terms: Array) -> None:
        if not np.array_equal(np.asarray(terms, int), self.corpus.terms):
            raise InputError(f"{self.package} gave its tokens back in another order.")

    def from_approximation(self, theta: Floats, phi: Floats) -> Quantities:
        """Draws from the Dirichlet distributions that a variational method has fitted."""
        tables = {"theta": theta, "phi": phi}
        return {
            name: draw_dirichlet(self.rng, np.broadcast_to(table, (self.draws, *table.shape)))
            for name, table in tables.items()
        }


def _tomotopy(chain: PeerChain) -> Quantities:
    priors = chain.priors
    model = chain.module("tomotopy").LDAModel(
        k=priors.n_topics, alpha=priors.alpha.tolist(), eta=priors.beta[0, 0], seed=chain.seed()
    )
    model.optim_interval = 0
    for text in chain.texts():
        model.add_doc(text)
    if priors.compact_beta.size > 1:
        for term in np.unique(chain.corpus.terms):
            model.set_word_prior(str(term), priors.beta[:, term].tolist())
    z = []
    for sweeps in (_TUNE, *[_THIN] * (chain.draws - 1)):
        model.train(sweeps, workers=chain.threads)
        z.append(np.concatenate([document.topics for document in model.docs]))
    words = np.concatenate([document.words for document in model.docs])
    chain.require_our_order(np.array(list(model.used_vocabs))[words])
    return {"z": np.array(z)}


def _mallet(chain: PeerChain) -> Quantities:
    count = _TUNE // _THIN + chain.draws
    options = {"count": count, "thin": _THIN, "threads": chain.threads, "seed": chain.seed()}
    z = mallet.states(chain.corpus, chain.priors.alpha, chain.symmetric("beta"), **options)
    return {"z": z[-chain.draws :]}


def _lda(chain: PeerChain) -> Quantities:
    """Its `fit` keeps no assignments, so this takes the same steps by its private methods."""
    corpus, module, logger = chain.corpus, chain.module("lda"), logging.getLogger("lda")
    priors = {"alpha": chain.symmetric("alpha"), "eta": chain.symmetric("beta")}
    if len(logger.handlers) == 1:  # It would then turn on logging for the whole program.
        logger.addHandler(logging.NullHandler())
    model = module.LDA(chain.priors.n_topics, **priors, random_state=chain.seed())
    model._initialize(corpus.to_counts().astype(np.int64))
    place = np.argsort(np.lexsort((corpus.terms, corpus.token_documents())))
    chain.require_our_order(model.WS[place])
    z, pool = [], model._rands
    for sweeps in (_TUNE, *[_THIN] * (chain.draws - 1)):
        for _ in range(sweeps):
            # `fit` shuffles its whole pool of random numbers, and then uses only this many.
            used = min(corpus.n_tokens, len(pool))
            model._sample_topics(chain.rng.choice(pool, used, replace=False))
        z.append(model.ZS[place])
    return {"z": np.array(z)}


def _topica(chain: PeerChain) -> Quantities:
    """A fit cannot go on, so each draw is the end of its own."""
    topica, n_topics = chain.module("topica"), chain.priors.n_topics
    documents = topica.Corpus.from_documents(chain.texts())
    priors = {"alpha_sum": n_topics * chain.symmetric("alpha"), "beta": chain.symmetric("beta")}
    no_extras = {"num_samples": 1, "sample_interval": 1, "keep_theta_draws": False}
    z = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(chain.draws):
            model = topica.LDA(
                n_topics,
                seed=chain.seed(),
                num_threads=chain.threads,
                optimize_interval=0,
                **priors,
            )
            model.fit(documents, iters=_TUNE, check_every=0, progress=False, **no_extras)
            model.save_state(f"{folder}/state.gz")
            state = np.loadtxt(f"{folder}/state.gz", int, usecols=(4, 5), ndmin=2)
            chain.require_our_order(state[:, 0])
            z.append(state[:, 1])
    return {"z": np.array(z)}


def _gensim(chain: PeerChain) -> Quantities:
    gensim, priors = chain.module("gensim"), chain.priors
    bags = list(gensim.matutils.Sparse2Corpus(chain.corpus.to_counts(), documents_columns=False))
    options = {
        "num_topics": priors.n_topics,
        "id2word": dict(enumerate(chain.corpus.vocabulary)),
        "alpha": priors.alpha,
        "eta": np.array(priors.beta),
        "passes": _PASSES,
        "eval_every": None,
        "random_state": chain.seed(),
    }
    if chain.threads == 1:
        model = gensim.models.LdaModel(bags, **options)
    else:
        model = gensim.models.LdaMulticore(bags, workers=chain.threads, **options)
    return chain.from_approximation(model.inference(bags)[0], model.state.get_lambda())


def _scikit_learn(chain: PeerChain) -> Quantities:
    counts, n_topics = chain.corpus.to_counts(), chain.priors.n_topics
    model = chain.module("sklearn.decomposition").LatentDirichletAllocation(
        n_topics,
        doc_topic_prior=chain.symmetric("alpha"),
        topic_word_prior=chain.symmetric("beta"),
        max_iter=_PASSES,
        n_jobs=chain.threads,
        random_state=chain.seed(),
    )
    model.fit(counts)
    return chain.from_approximation(model.transform(counts, normalize=False), model.components_)


PACKAGES: dict[str, Callable[[PeerChain], Quantities]] = {
    "tomotopy": _tomotopy,
    "mallet": _mallet,
    "lda": _lda,
    "topica": _topica,
    "gensim": _gensim,
    "scikit-learn": _scikit_learn,
}


@dataclass(frozen=True)
class Adapter:
    package: str
    threads: int = 1

    def __post_init__(self) -> None:
        checks.one_of("package", self.package, PACKAGES)
        checks.whole_number("threads", self.threads, least=1)
        if self.package == "lda" and self.threads > 1:
            raise InputError("The package lda runs on one thread only.")

    def __repr__(self) -> str:
        return f"wu.testing.adapter({self.package!r}, threads={self.threads})"

    @property
    def caveat(self) -> str | None:
        """What a fair reading of "disagree" must allow for."""
        if self.package in ("gensim", "scikit-learn"):
            return (
                f"{self.package} fits a variational approximation, which does not claim to be "
                "exact. A gap measures the approximation, and is no bug."
            )
        if self.threads > 1:
            return (
                f"On several threads, {self.package} samples from counts that are out of date, by "
                "design. A gap measures that approximation, and is no bug."
            )
        return None

    def require_plain(self, model: object) -> None:
        if not isinstance(model, LDA) or any(
            (model.alpha_hyperprior, model.beta_hyperprior, model.prevalence, model.bursty)
        ):
            raise InputError(f"{self.package} can be tested only as an LDA with fixed priors.")

    def __call__(
        self, model: LDA, corpus: Corpus, /, *, draws: int, chains: int, random_seed: int
    ) -> Quantities:
        self.require_plain(model := model._with_fixed_defaults())
        priors, run = model._priors_for(corpus), PACKAGES[self.package]
        rngs = (stream(random_seed, self.package, chain) for chain in range(chains))
        runs = [
            run(PeerChain(self.package, corpus, priors, draws, self.threads, rng)) for rng in rngs
        ]
        return {name: np.stack([each[name] for each in runs]) for name in runs[0]}
