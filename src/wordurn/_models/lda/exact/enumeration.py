"""LDA's exact posterior, by listing every assignment of topics to tokens.

Topics with equal priors are interchangeable, so only assignments that bring such topics into use
in order are listed, each weighted by the number that it stands for.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.priors import Priors

MOST_ASSIGNMENTS = 5_000_000  # 23 tokens with two equal topics, or 12 with any number
_MOST_TOKENS = 23
_CHUNK = 2**14


@dataclass(frozen=True, eq=False)
class Enumeration:
    """`assignments` is assignment × token. `log_evidence` is that of the sequence of tokens."""

    priors: Priors
    corpus: Corpus
    assignments: Array
    probabilities: Floats
    log_evidence: float

    def expect(self, function: Callable[[Array], Array]) -> Floats:
        """The posterior mean of a label-free function from assignment × token to assignment × n."""
        starts = range(0, len(self.probabilities), _CHUNK)
        chunks = (slice(start, start + _CHUNK) for start in starts)
        sums = [self.probabilities[chunk] @ function(self.assignments[chunk]) for chunk in chunks]
        return np.asarray(np.sum(sums, axis=0))

    def draw(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        """Independent posterior draws of z, theta and phi, with the draw as the first axis."""
        priors, corpus = self.priors, self.corpus
        classes = priors.symmetry_classes()
        relabel = np.empty((size, priors.n_topics), np.int64)
        for label in np.unique(classes):
            members = np.flatnonzero(classes == label)
            relabel[:, members] = rng.permuted(np.tile(members, (size, 1)), axis=1)
        chosen = rng.choice(len(self.probabilities), size, p=self.probabilities)
        z = np.take_along_axis(relabel, self.assignments[chosen].astype(np.int64), axis=1)
        rows = np.arange(size)[:, None]
        theta = np.tile(priors.alpha, (size, corpus.n_documents, 1))
        phi = np.tile(priors.beta, (size, 1, 1))
        np.add.at(theta, (rows, corpus.token_documents(), z), 1)
        np.add.at(phi, (rows, z, corpus.terms), 1)
        return {"z": z, "theta": _dirichlet(rng, theta), "phi": _dirichlet(rng, phi)}


def count_assignments(priors: Priors, n_tokens: int) -> float:
    """How many assignments would be listed, or infinity once that passes the limit."""
    if priors.n_topics == 1:
        return 1
    sizes = np.bincount(priors.symmetry_classes())
    # Lower bounds, which keep the exact count below cheap.
    if n_tokens > _MOST_TOKENS or len(sizes) ** n_tokens > MOST_ASSIGNMENTS:
        return np.inf
    tokens = np.arange(n_tokens + 1)
    # Exponential generating functions: the classes share out the tokens, and each partitions its.
    series = np.array([1.0])
    for size in map(int, sizes):
        blocks = np.arange(min(size, n_tokens) + 1)
        partitions = special.stirling2(tokens[:, None], blocks).sum(axis=1)
        series = np.convolve(series, partitions / special.factorial(tokens))[: n_tokens + 1]
    count = float(np.round(series[n_tokens] * special.factorial(n_tokens)))
    return count if count <= MOST_ASSIGNMENTS else np.inf


def most_tokens(priors: Priors, assignments: float = MOST_ASSIGNMENTS) -> int:
    """The longest corpus, up to 23 tokens, that needs no more than so many assignments."""
    fits = (n for n in range(_MOST_TOKENS, 0, -1) if count_assignments(priors, n) <= assignments)
    return next(fits, 0)


def enumerate_lda(priors: Priors, corpus: Corpus) -> Enumeration:
    """p(z, w) = prod_i p(z_i | earlier z) p(w_i | z_i, earlier z and w), for every z."""
    if priors.are_sampled:
        has = "has prevalence" if priors.covariates else "learns them"
        raise InputError(
            f"Enumeration needs fixed alpha and beta, but the model {has}. Give numbers, as in "
            f"LDA({priors.n_topics}, alpha=0.1, beta=0.01)."
        )
    if count_assignments(priors, corpus.n_tokens) > MOST_ASSIGNMENTS:
        raise InputError(
            f"Enumerating {corpus.n_tokens:,} tokens would take over {MOST_ASSIGNMENTS:,} "
            f"assignments. With these {priors.n_topics:,} topics and priors, the limit is "
            f"{most_tokens(priors)} tokens."
        )
    if priors.n_topics == 1:
        return _one_topic(priors, corpus)
    classes = priors.symmetry_classes()
    documents, terms = corpus.token_documents(), corpus.terms
    alpha_sum, beta_sums = priors.alpha.sum(), priors.beta_sums
    # Token × assignment while it grows, so that counting runs along whole rows.
    z = np.empty((0, 1), np.min_scalar_type(priors.n_topics))
    log_joint = np.zeros(1)
    for i, (document, term) in enumerate(zip(documents, terms, strict=True)):
        same_document, same_term = documents[:i] == document, terms[:i] == term
        grown, grown_log_joint = [], []
        for label in np.unique(classes):
            members = np.flatnonzero(classes == label)
            parents, parent_log_joint = z, log_joint
            for used, topic in enumerate(members[: i + 1]):
                has = parents == topic
                in_topic = has.sum(axis=0)
                step = (
                    np.log(np.where(in_topic > 0, 1, len(members) - used))
                    + np.log(has[same_document].sum(axis=0) + priors.alpha[topic])
                    - np.log(same_document.sum() + alpha_sum)
                    + np.log(has[same_term].sum(axis=0) + priors.beta[topic, term])
                    - np.log(in_topic + beta_sums[topic])
                )
                grown.append(np.vstack([parents, np.full(len(step), topic, z.dtype)]))
                grown_log_joint.append(parent_log_joint + step)
                # The class's next topic is open only where this one is already in use.
                parents, parent_log_joint = parents[:, in_topic > 0], parent_log_joint[in_topic > 0]
        z, log_joint = np.hstack(grown), np.concatenate(grown_log_joint)
    log_evidence = float(special.logsumexp(log_joint))
    return Enumeration(priors, corpus, z.T, special.softmax(log_joint), log_evidence)


def _one_topic(priors: Priors, corpus: Corpus) -> Enumeration:
    """The same product for the only assignment, in time linear in the tokens."""
    terms = np.sort(corpus.terms)
    position = np.arange(len(terms))
    earlier = position - np.searchsorted(terms, terms)
    steps = np.log(earlier + priors.beta[0, terms]) - np.log(position + priors.beta_sums[0])
    z = np.zeros((1, len(terms)), np.uint8)
    return Enumeration(priors, corpus, z, np.ones(1), float(steps.sum()))


def _dirichlet(rng: np.random.Generator, concentration: Floats) -> Floats:
    """Written apart from the sampler's, which these draws are used to check."""
    log_uniform = np.log1p(-rng.random(concentration.shape))
    log_gamma = np.log(rng.gamma(concentration + 1)) + log_uniform / concentration
    return np.asarray(special.softmax(log_gamma, axis=-1))
