"""LDA in PyMC: the generative process, line for line."""

import threading
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.basic import Constant

from wordurn._core.arrays import Floats
from wordurn._core.memory import require_memory
from wordurn._core.nesting import Nesting
from wordurn._core.priors import COEFFICIENT_SD, GROUP_SCALE_SD, Covariates
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.priors import Priors
from wordurn._models.lda.transforms import SinhStickBreaking

_BLOCK_CELLS = 2**17  # tokens × topics
_GRADIENT_LOCK = threading.Lock()  # A compiled function keeps its inputs while it runs.


def lda_model(priors: Priors, corpus: Corpus, *, marginalize: bool) -> pm.Model:
    """The model, once it is known that PyMC has the memory to evaluate it."""
    if priors.nesting:
        cells = corpus.n_terms * (corpus.n_tokens + priors.n_topics * corpus.n_documents)
        require_memory(32.0 * cells, "PyMC's versions of the topics", "Use a smaller corpus.")
    if not marginalize:
        require_memory(
            8.0 * corpus.n_tokens * corpus.n_terms,
            "PyMC's tokens × terms table for explicit topics",
            "Use marginalize=True, or a smaller corpus.",
        )
    return declare_lda(priors, corpus, marginalize=marginalize)


def declare_lda(priors: Priors, corpus: Corpus, *, marginalize: bool) -> pm.Model:
    """The variables are `theta`, `phi`, `w`, and `z` unless it is summed out.

    `alpha` and `beta` are variables too when they have a hyperprior.
    """
    coords = {
        "document": corpus.ids,
        "topic": np.arange(priors.n_topics),
        "term": corpus.vocabulary,
        "token": np.arange(corpus.n_tokens),
    }
    document = corpus.token_documents().astype(np.int64)
    words = corpus.terms.astype(np.int64)
    with pm.Model(coords=coords) as model:
        alpha: Any = priors.alpha
        beta: Any = priors.beta
        if priors.alpha_hyperprior is not None:
            alpha = pm.Gamma("alpha", *priors.alpha_hyperprior, dims="topic")
        if priors.covariates is not None:
            alpha = _regression(priors.covariates, priors.alpha)
        if priors.beta_hyperprior is not None:
            scaled, seeds = priors.term_prior.parts
            ratios = scaled.compact / priors.term_prior.unit * np.ones(corpus.n_terms)
            beta = pm.Gamma("beta", *priors.beta_hyperprior) * ratios + seeds.compact

        has_tree = priors.nesting is not None and priors.nesting.n_versions > 1
        phi = _dirichlet("first_version" if has_tree else "phi", beta, ("topic", "term"))
        theta = _dirichlet("theta", alpha, ("document", "topic"))
        if priors.nesting is not None:
            own, document = _own_versions(priors.nesting, phi), pt.constant(document, "document")
            if marginalize:
                chances = (theta[:, :, None] * own).sum(axis=1)[document]
            else:
                chances = own[document, pm.Categorical("z", theta[document], dims="token")]
            pm.Categorical("w", chances, observed=words, dims="token")
        elif marginalize:
            pm.CustomDist("w", theta, phi, document, **_TOKENS, observed=words, dims="token")
        else:
            z = pm.Categorical("z", theta[pt.constant(document, "document")], dims="token")
            pm.Categorical("w", phi[z], observed=words, dims="token")
    return model


def _own_versions(nesting: Nesting, first: Any) -> Any:
    """Each document's topics."""
    model = pm.modelcontext(None)
    model.add_coords({"level": range(nesting.n_levels), "version": range(nesting.n_versions)})
    concentration: Any = pt.as_tensor(nesting.concentration[:, None])
    if nesting.hyperpriors:
        shapes, rates = np.transpose(nesting.hyperpriors)[..., None]
        concentration = pm.Gamma("concentration", shapes, rates, dims=("level", "topic"))
    versions, places = [first[None]], np.zeros(nesting.n_versions, int)
    for level in range(nesting.levels.max() + 1):
        own, dim = np.flatnonzero(nesting.levels == level), f"version_{level}"
        model.add_coord(dim, own)
        prior = concentration[level, :, None] * versions[-1][places[nesting.parents[own]]]
        versions.append(_dirichlet(f"versions_{level}", prior, (dim, "topic", "term")))
        places[own] = np.arange(len(own))
    means = first
    if len(versions) > 1:
        stacked = pt.concatenate(versions)[np.argsort(np.argsort(nesting.levels, kind="stable"))]
        means = pm.Deterministic("versions", stacked, dims=("version", "topic", "term"))
        means = means[nesting.of_document]
    dims = "document", "topic", "term"
    return _dirichlet("document_phi", concentration[-1, :, None] * means, dims)


def _regression(covariates: Covariates, alpha: Floats) -> Any:
    """Each document's alpha. Group effects are declared in units of their scale, as suits NUTS."""
    centre = np.zeros((covariates.fixed.shape[1], len(alpha)))
    centre[0] = np.log(alpha)
    parts = [pm.Normal("fixed", centre, COEFFICIENT_SD)]
    logs = covariates.fixed @ parts[0]
    if n_terms := len(covariates.n_groups):
        scales = pm.HalfNormal("group_scales", GROUP_SCALE_SD, shape=(n_terms, len(alpha)))
    for term, n_groups in enumerate(covariates.n_groups):
        parts.append(scales[term] * pm.Normal(f"groups_{term}", shape=(n_groups, len(alpha))))
        logs += covariates.slopes[term, :, None] * parts[-1][covariates.codes[term]]
    pm.Deterministic("coefficients", pt.concatenate(parts))
    return pt.exp(logs)


def _dirichlet(name: str, concentration: Any, dims: tuple[str, ...]) -> Any:
    shape = tuple(len(pm.modelcontext(None).coords[dim]) for dim in dims)
    if shape[-1] == 1:  # a simplex of one point leaves nothing to sample
        return pm.Deterministic(name, pt.ones(shape), dims=dims)
    return pm.Dirichlet(
        name, concentration, shape=shape, dims=dims, default_transform=SinhStickBreaking()
    )


def _draw_words(theta: Any, phi: Any, document: Any, size: Any) -> Any:
    return pm.Categorical.dist(phi[pm.Categorical.dist(theta[document], size=size)])


def _log_probability(words: Any, theta: Any, phi: Any, document: Any) -> Any:
    """log sum_k theta[d, k] phi[k, w] for each token, computed once for each non-zero count."""
    if isinstance(words, Constant) and isinstance(document, Constant):
        pairs = np.broadcast_arrays(document.data, words.data)
        (documents, terms), cell = np.unique(pairs, axis=1, return_inverse=True)
        return pt.log(pt.sum(theta[documents] * phi.T[terms], axis=-1))[cell]
    return pt.log(pt.sum(theta[document] * phi.T[words], axis=-1))


_TOKENS = {
    "dist": _draw_words,
    "logp": _log_probability,
    "signature": "(d,k),(k,v),()->()",
    "dtype": "int64",
    "class_name": "TopicMixture",
}


class TwinGradient:
    """The gradient of the twin's log-density in theta and phi, a block of tokens at a time.

    It is made of the twin's own distributions, with the data and the priors left open, so that one
    compilation serves every corpus.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.documents = corpus, corpus.token_documents()

    def __call__(self, theta: Floats, phi: Floats, alpha: Floats, beta: Floats) -> list[Floats]:
        """`alpha` and `beta` have the shapes of `theta` and `phi`."""
        # Each block returns whole tables, so it should be no smaller than they are.
        step = max(_BLOCK_CELLS, theta.size + phi.size) // len(phi)
        with _GRADIENT_LOCK:
            of_prior, of_tokens = _gradients()
            totals = [of_prior(theta, np.array(alpha)), of_prior(phi, np.array(beta))]
            for start in range(0, self.corpus.n_tokens, step):
                block = slice(start, start + step)
                parts = of_tokens(theta, phi, self.documents[block], self.corpus.terms[block])
                for total, part in zip(totals, parts, strict=True):
                    total += part
        return totals


@cache
def _gradients() -> tuple[Any, Any]:
    theta, phi, concentration = pt.dmatrices(3)
    document, words = pt.lvectors(2)
    prior = pm.logp(pm.Dirichlet.dist(concentration), theta).sum()
    tokens = pm.logp(pm.CustomDist.dist(theta, phi, document, **_TOKENS), words).sum()
    return (
        pm.compile([theta, concentration], pt.grad(prior, theta)),
        pm.compile([theta, phi, document, words], pt.grad(tokens, [theta, phi])),
    )
