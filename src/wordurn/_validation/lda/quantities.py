"""Label-free quantities of LDA: those that no allowed swap of topics can change."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.memory import require_memory
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.exact import enumeration_moments
from wordurn._models.lda.exact.enumeration import Enumeration
from wordurn._models.lda.priors import Priors
from wordurn._validation.draws import Exact, ExactSummary, Quantities, Witness

type LdaDraws = Mapping[str, Array]  # theta, phi, z, alpha and beta, behind any leading axes

_MOST_CELLS, _MOST_PAIRS, _MOST_DOCUMENT_PAIRS, _MOST_CLASSES = 10, 8, 3, 4
_POOLED_PAIRS = 100
_EXACT_DRAWS = 20_000
_EXACT_VALUES = 4_000_000  # of theta and phi, over all exact draws
TINY = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True, eq=False)
class LabelFree:
    """A selection for one corpus. Each array holds two rows of indices, with a pair a column."""

    priors: Priors
    corpus: Corpus
    cells: Array  # document, term
    document_pairs: Array
    shares: Array  # document, symmetry class
    token_pairs: dict[str, Array]

    @classmethod
    def choose(cls, priors: Priors, corpus: Corpus, rng: np.random.Generator) -> Self:
        """Choose before seeing any draw, so that the choice cannot bias the test."""
        documents, terms = corpus.token_documents(), corpus.terms
        tokens = rng.permutation(corpus.n_tokens)[:1000]
        seen = np.stack([documents[tokens], terms[tokens]])
        anywhere = rng.integers([[corpus.n_documents], [corpus.n_terms]], size=(2, 100))
        cells = _distinct(np.hstack([_distinct(seen)[:, : _MOST_CELLS - 3], anywhere]))
        classes = np.unique(priors.symmetry_classes())[:-1][:_MOST_CLASSES]

        pairs = _pairs(corpus.n_tokens, rng)
        groups = {
            f"tokens {i} and {j} share a topic": np.array([[i], [j]])
            for i, j in pairs[:, :_MOST_PAIRS].T
        }
        for name, key in [("one document", documents), ("one term", terms)]:
            order = rng.permutation(corpus.n_tokens)
            order = order[np.argsort(key[order], kind="stable")]
            alike = rng.permutation(np.flatnonzero(key[order[1:]] == key[order[:-1]]))
            if len(alike):
                neighbours = np.stack([order[alike], order[alike + 1]])
                groups[f"tokens of {name} share a topic"] = neighbours[:, :_POOLED_PAIRS]
        if pairs.size:
            groups["any two tokens share a topic"] = pairs[:, :_POOLED_PAIRS]
        document_pairs = _pairs(corpus.n_documents, rng)[:, :_MOST_DOCUMENT_PAIRS]
        shares = np.stack([np.full_like(classes, documents[0]), classes])
        return cls(priors, corpus, cells[:, :_MOST_CELLS], document_pairs, shares, groups)

    def _names_of_tables(self) -> list[str]:
        """Of the quantities that need theta and phi."""
        ids, vocabulary = self.corpus.ids, self.corpus.vocabulary
        names = [f"P({vocabulary[w]} | document {ids[d]})" for d, w in self.cells.T]
        names += [
            f"similarity of documents {ids[d]} and {ids[e]}" for d, e in self.document_pairs.T
        ]
        for d, label in self.shares.T:
            first, *equals = np.flatnonzero(self.priors.symmetry_classes() == label)
            topics = f"topic {first}{' and its equals' if equals else ''}"
            names.append(f"share of {topics} in document {ids[d]}")
        return [*names, "log-likelihood"]

    def evaluate(self, state: LdaDraws) -> Quantities:
        """Those that these variables can give."""
        names, parts = list(self.token_pairs), [self._shared_topics(state["z"])]
        if "theta" in state:
            theta, phi = state["theta"], state["phi"]
            documents, others = self.document_pairs
            members = self.priors.symmetry_classes() == self.shares[1, :, None]
            names += self._names_of_tables()
            parts += [
                word_probabilities(theta, phi, *self.cells),
                (theta[..., documents, :] * theta[..., others, :]).sum(axis=-1),
                (theta[..., self.shares[0], :] * members).sum(axis=-1),
                log_likelihood(theta, phi, self.corpus)[..., None],
            ]
        found = dict(zip(names, np.moveaxis(np.concatenate(parts, axis=-1), -1, 0), strict=True))
        if "alpha" in state:
            found["log alpha"] = np.log(state["alpha"].mean(axis=-1))
        if "beta" in state:
            found["log beta"] = np.log(state["beta"])
        if "document_alpha" in state:
            found |= of_regression(state["document_alpha"])
        return found

    def exact(self, enumeration: Enumeration, rng: np.random.Generator) -> Exact:
        """Exact means and standard deviations, and independent draws for the rest."""

        def powers(z: Array) -> Floats:
            shared = self._shared_topics(z)
            return np.hstack([shared, shared**2])

        mean, square = np.split(enumeration.expect(powers), 2)
        moments = [
            (mean, np.maximum(square - mean**2, 0)),
            enumeration_moments.word_probability(enumeration, *self.cells),
            enumeration_moments.similarity(enumeration, *self.document_pairs),
            enumeration_moments.class_share(enumeration, *self.shares),
            (np.full(1, np.nan), np.full(1, np.nan)),  # the log-likelihood has no closed form
        ]
        width = self.priors.n_topics * (self.corpus.n_documents + self.corpus.n_terms)
        size = int(np.clip(_EXACT_VALUES // width, 1000, _EXACT_DRAWS))
        require_memory(48.0 * size * width, "Drawing from the exact posterior", "Use fewer topics.")
        means, variances = map(np.concatenate, zip(*moments, strict=True))
        names = [*self.token_pairs, *self._names_of_tables()]
        known = dict(zip(names, map(ExactSummary, means, np.sqrt(variances)), strict=True))
        drawn = self.evaluate({name: x[None] for name, x in enumeration.draw(rng, size).items()})
        return Exact("enumeration", known, Witness("enumeration", drawn, independent=True))

    def _shared_topics(self, z: Array) -> Floats:
        shared = np.empty((*z.shape[:-1], len(self.token_pairs)))
        for column, (first, second) in enumerate(self.token_pairs.values()):
            shared[..., column] = (z[..., first] == z[..., second]).mean(axis=-1)
        return shared


def of_regression(alpha: Floats) -> Quantities:
    """Given documents × topics, behind any leading axes."""
    logs = np.log(alpha)
    return {
        "log alpha": logs.mean(axis=(-1, -2)),
        "log alpha, first document less last": (logs[..., 0, :] - logs[..., -1, :]).mean(axis=-1),
        "spread of log alpha over documents": logs.std(axis=-2).mean(axis=-1),
        "spread of log alpha over topics": logs.std(axis=-1).mean(axis=-1),
    }


def word_probabilities(theta: Array, phi: Array, documents: Array, terms: Array) -> Floats:
    return np.asarray(np.einsum("...nk,...kn->...n", theta[..., documents, :], phi[..., terms]))


def log_likelihood(theta: Array, phi: Array, corpus: Corpus) -> Floats:
    """Of the tokens given theta and phi, with their topics summed out."""
    documents, total = corpus.token_documents(), np.zeros(theta.shape[:-2])
    for block in token_blocks(theta, corpus):
        each = word_probabilities(theta, phi, documents[block], corpus.terms[block])
        total += np.log(np.maximum(each, TINY)).sum(axis=-1)
    return total.round(9)  # or a likelihood of 1 would vary by rounding alone


def token_blocks(theta: Array, corpus: Corpus) -> list[slice]:
    """Runs of tokens short enough that a draws × tokens × topics array stays small."""
    step = max(1, 2**22 * corpus.n_documents // theta.size)
    return [slice(start, start + step) for start in range(0, corpus.n_tokens, step)]


def _pairs(count: int, rng: np.random.Generator) -> Array:
    """Some hundreds of distinct unordered pairs, or nearly all there are, in random order."""
    pairs = np.sort(rng.integers(count, size=(2, 4 * _POOLED_PAIRS)), axis=0)
    return _distinct(pairs[:, pairs[0] != pairs[1]])


def _distinct(pairs: Array) -> Array:
    keys = pairs[0].astype(np.int64) << 32 | pairs[1]
    return pairs[:, np.sort(np.unique(keys, return_index=True)[1])]
