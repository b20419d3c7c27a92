"""Draw a corpus from LDA's generative process."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats, label_dtype
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.jit import compiled
from wordurn._core.memory import require_memory
from wordurn._core.nesting import LEAST_CONCENTRATION, MOST_CONCENTRATION, Nesting
from wordurn._core.priors import COEFFICIENT_SD, GROUP_SCALE_SD, SMALLEST_PRIOR, Covariates
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.priors import Priors


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated corpus, and the truth behind it.

    Attributes
    ----------
    corpus : Corpus
        The documents.
    theta : pandas.DataFrame
        Documents × topics.
    phi : pandas.DataFrame
        Topics × terms.
    z : numpy.ndarray
        Each token's topic.
    alpha : numpy.ndarray
        One value a topic: the model's own, or a draw from its hyperprior. Under `prevalence`,
        documents × topics.
    beta : float or numpy.ndarray
        One value if it is symmetric, and topics × terms otherwise.
    versions : numpy.ndarray or None
        Of a bursty model, as versions × topics × terms, in a fit's order. The first is `phi`.
    concentration : numpy.ndarray or None
        Of a bursty model, as levels × topics.
    """

    corpus: Corpus
    theta: pd.DataFrame
    phi: pd.DataFrame
    z: Array
    alpha: Floats
    beta: float | Floats
    versions: Floats | None = None
    concentration: Floats | None = None


def simulate(
    priors: Priors,
    lengths: Array,
    vocabulary: Sequence[str],
    rng: np.random.Generator,
    metadata: pd.DataFrame | None = None,
) -> Simulation:
    n_topics, n_tokens = priors.n_topics, int(lengths.sum())
    alpha, beta = priors.alpha.copy(), priors.compact_beta
    if (gamma := priors.alpha_hyperprior) is not None:
        alpha = np.maximum(rng.gamma(gamma.shape, 1 / gamma.rate, n_topics), SMALLEST_PRIOR)
    if (gamma := priors.beta_hyperprior) is not None:
        beta = priors.beta_given(max(rng.gamma(gamma.shape, 1 / gamma.rate), SMALLEST_PRIOR))
    if priors.covariates:
        alpha = priors.covariates.alpha(_draw_coefficients(priors.covariates, alpha, rng))
    beta = np.broadcast_to(beta, priors.beta.shape)
    phi = draw_dirichlet(rng, beta)
    theta = draw_dirichlet(rng, np.broadcast_to(alpha, (len(lengths), n_topics)))
    offsets = np.append(0, np.cumsum(lengths))
    z, terms = np.empty(n_tokens, label_dtype(n_topics)), np.empty(n_tokens, np.int32)
    _draw_tokens(rng, theta.cumsum(axis=1), phi.cumsum(axis=1), offsets, z, terms)
    versions = concentration = None
    if nesting := priors.nesting:
        versions, concentration = _draw_versions(nesting, phi, rng)
        own = versions.cumsum(axis=2), nesting.of_document, concentration[-1]
        _draw_bursts(rng, *own, offsets, z, terms)
    corpus = Corpus._from_arrays(terms, offsets, vocabulary, metadata)
    topics = pd.RangeIndex(n_topics, name="topic")
    return Simulation(
        corpus=corpus,
        theta=pd.DataFrame(theta, corpus.ids, topics),
        phi=pd.DataFrame(phi, topics, pd.Index(vocabulary, name="term")),
        z=z.astype(np.int32),
        alpha=alpha,
        beta=float(beta[0, 0]) if priors.compact_beta.size == 1 else beta,
        versions=versions,
        concentration=concentration,
    )


def _draw_versions(
    nesting: Nesting, first: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    require_memory(24 * first.size * nesting.n_versions, "This simulation", "Use fewer groups.")
    concentration, versions = nesting.concentration[:, None].repeat(len(first), axis=1), [first]
    for level, gamma in enumerate(nesting.hyperpriors):
        drawn = rng.gamma(gamma.shape, 1 / gamma.rate, len(first))
        concentration[level] = drawn.clip(LEAST_CONCENTRATION, MOST_CONCENTRATION)
    for version in range(1, nesting.n_versions):
        whole = concentration[nesting.levels[version], :, None]
        versions.append(draw_dirichlet(rng, whole * versions[nesting.parents[version]]))
    return np.array(versions), concentration


def _draw_coefficients(covariates: Covariates, alpha: Floats, rng: np.random.Generator) -> Floats:
    fixed = rng.normal(0, COEFFICIENT_SD, (covariates.fixed.shape[1], len(alpha)))
    fixed[0] += np.log(alpha)
    scales = np.abs(rng.normal(0, GROUP_SCALE_SD, (len(covariates.n_groups), len(alpha))))
    return np.vstack([fixed, rng.normal(0, scales.repeat(covariates.n_groups, axis=0))])


@compiled
def _pick(running: Floats, uniform: float) -> int:
    """The first place whose running sum exceeds that share of the total."""
    target, low, high = uniform * running[-1], 0, len(running) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if running[middle] > target else (middle + 1, high)
    return low


@compiled
def _draw_tokens(
    rng: np.random.Generator, theta: Floats, phi: Floats, offsets: Array, z: Array, terms: Array
) -> None:
    for document in range(len(theta)):
        for token in range(offsets[document], offsets[document + 1]):
            z[token] = _pick(theta[document], rng.random())
            terms[token] = _pick(phi[z[token]], rng.random())


@compiled
def _draw_bursts(
    rng: np.random.Generator,
    versions: Floats,
    version_of: Array,
    concentration: Floats,
    offsets: Array,
    z: Array,
    terms: Array,
) -> None:
    """Each document has a Pólya urn for each topic, so a token may copy an earlier one."""
    for document, version in enumerate(version_of):
        tokens = offsets[document] + np.argsort(z[offsets[document] : offsets[document + 1]])
        first = 0
        for place, token in enumerate(tokens):
            if z[token] != z[tokens[first]]:
                first = place
            copied = first + rng.random() * (place - first + concentration[z[token]])
            if copied < place:
                terms[token] = terms[tokens[int(copied)]]
            else:
                terms[token] = _pick(versions[version, z[token]], rng.random())
