"""Small fits, and exact answers for new documents that share no code with the kernels."""

import itertools
from functools import cache

import numpy as np
from scipy import special

import wordurn as wu

QUIET = {"cores": 1, "progressbar": False}
TRUTH = wu.LDA(4, alpha=[0.6, 0.3, 0.2, 0.1], beta=0.1)


@cache
def simulation():
    return TRUTH.simulate(900, 40, 80, random_seed=1)


@cache
def fit():
    """Fitted to the first 500 simulated documents, with chains that all find the same topics."""
    model = wu.LDA(4, alpha=0.3, beta=0.1)
    return model.sample(simulation().corpus[:500], draws=10, tune=200, random_seed=1, **QUIET)


def new(count=400):
    return simulation().corpus[500 : 500 + count]


@cache
def toy(learned=False):
    """Soft, unequal topics that differ from state to state, so that no shortcut is exact."""
    beta = [[2.0, 0.6, 0.2, 0.1], [0.1, 1.5, 1.0, 0.3], [0.3, 0.1, 0.4, 1.2]]
    model = wu.LDA(3, alpha=[0.7, 0.3, 0.15], beta=beta)
    if learned:
        model = wu.LDA(3, alpha_hyperprior=(4, 8), beta_hyperprior=(4, 8))
    documents = [list("aaabaaca"), list("bbcbbbc"), list("cddddcd"), list("abcd")]
    corpus = wu.Corpus.from_tokens(documents)
    return model.sample(corpus, draws=10, tune=20, random_seed=2, **QUIET)


def states(fit):
    """Each retained state's chain, alpha and conditional mean of phi."""
    posterior = fit._posterior
    for chain, draw in np.ndindex(fit.n_chains, fit.n_draws):
        yield chain, posterior["alpha"].draw(chain, draw), posterior.phi.expected(chain, draw)


def enumerate_document(alpha, phi, terms):
    """log p(terms), each assignment's probability, and the Dirichlet of theta given each."""
    z = np.array(list(itertools.product(range(len(alpha)), repeat=len(terms))), int)
    concentration = alpha + (z[:, :, None] == np.arange(len(alpha))).sum(axis=1)
    logs = np.log(phi[z, np.array(terms, int)]).sum(axis=1)
    logs += special.gammaln(concentration).sum(axis=1) - special.gammaln(alpha).sum()
    logs += special.gammaln(alpha.sum()) - special.gammaln(alpha.sum() + len(terms))
    return special.logsumexp(logs), special.softmax(logs), concentration


def exact_theta(alpha, phi, terms):
    _, chances, concentration = enumerate_document(alpha, phi, terms)
    return chances @ concentration / (alpha.sum() + len(terms))


def numbers(fit, words):
    return [fit.corpus.vocabulary.index(word) for word in words]


def z_scores(replicates, truth):
    replicates = np.array(replicates)
    error = replicates.std(axis=0, ddof=1) / np.sqrt(len(replicates))
    return (replicates.mean(axis=0) - truth) / error
