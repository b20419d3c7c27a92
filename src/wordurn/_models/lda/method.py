"""LDA's part of a fit's methods paragraph."""

from collections.abc import Mapping, Sequence

import numpy as np

from wordurn._core.arrays import Floats
from wordurn._core.priors import COEFFICIENT_SD, GROUP_SCALE_SD, Gamma
from wordurn._core.text import counted, listed
from wordurn._engine.trace import Settings
from wordurn._models.lda.arguments import SCALED_SHARE, seed_terms
from wordurn._models.lda.definition import LDAArguments
from wordurn._posterior.posterior import Posterior


def on_model(
    model: LDAArguments, posterior: Posterior, settings: Settings, vocabulary: Sequence[str]
) -> str:
    terms = seed_terms(model.seed_words, vocabulary, quiet=True)
    used = {
        name: [vocabulary[term] for term in own]
        for name, own in zip(model.seed_words, terms, strict=True)
    }
    alpha = on_prior("alpha", model.alpha, model.alpha_hyperprior)
    beta = on_prior("beta", model.beta, model.beta_hyperprior)
    sentences = [
        "We fitted latent Dirichlet allocation (Blei, Ng and Jordan 2003) with "
        f"{counted(model.n_topics, 'topic')}, and Dirichlet priors on each document's topics "
        f"({alpha}) and each topic's terms ({beta}).",
        on_prevalence(model.prevalence),
        on_seeds(used, model.seed_strength),
        on_sampler(settings),
        on_learned(model, posterior, settings),
    ]
    return " ".join(filter(None, sentences))


def on_prior(name: str, value: float | Floats, hyperprior: Gamma | None) -> str:
    if hyperprior:
        return "{} ~ Gamma(shape {:g}, rate {:g})".format(name, *hyperprior)
    low, high = np.min(value), np.max(value)
    if low == high:
        return f"{name} = {low:g}"
    if np.ndim(value) == 1 and np.size(value) <= 8:
        return f"{name} = ({', '.join(f'{one:g}' for one in np.ravel(value))})"
    return f"{name} from {low:g} to {high:g}"


def on_learned(model: LDAArguments, posterior: Posterior, settings: Settings) -> str:
    found = []
    if model.alpha_hyperprior or settings.optimize_priors:
        alpha = posterior["alpha"].mean
        found.append(f"alpha from {alpha.min():.2g} to {alpha.max():.2g} (sum {alpha.sum():.2g})")
    if (model.beta_hyperprior or settings.optimize_priors) and "beta" in posterior.variables:
        found.append(f"beta {posterior['beta'].mean:.2g}")
    return f"The learned priors had the posterior means {listed(found)}." if found else ""


def on_seeds(seed_words: Mapping[str, Sequence[str]], strength: float | str) -> str:
    if not seed_words:
        return ""
    topics = listed([f"“{name}” ({', '.join(words)})" for name, words in seed_words.items()])
    added = f"{SCALED_SHARE:g} of its count" if isinstance(strength, str) else f"{strength:g}"
    return f"We seeded {topics}, by adding {added} to beta for each word in its topic."


def on_prevalence(formula: str | None) -> str:
    if formula is None:
        return ""
    words = (
        f"Each document's log alpha was a regression on “{formula}” (Mimno and McCallum 2008), "
        "sampled jointly with the topics. Columns were centred, and all but indicators were scaled "
        f"to a standard deviation of 0.5. Coefficients had Normal priors with a standard deviation "
        f"of {COEFFICIENT_SD:g}, centred on log alpha for the intercept and otherwise on zero."
    )
    if "|" in formula:
        words += (
            " Group effects were Normal, and each topic's scale for them had a half-Normal prior "
            f"with a scale of {GROUP_SCALE_SD:g}."
        )
    return words


def on_sampler(settings: Settings) -> str:
    kind = "partially collapsed" if settings.kernel == "partial" else "collapsed"
    words = (
        f"The posterior was sampled by {kind} Gibbs sampling (after Griffiths and Steyvers 2004), "
        f"with wordurn's “{settings.kernel}” kernel."
    )
    if settings.init == "search":
        words += (
            " Each chain started from its own search for a good mode, which merged surplus topics "
            f"of approximate fits (after Asuncion et al. 2009), at effort {settings.search_effort}."
        )
    if settings.optimize_priors:  # A run of format version 1 or 2.
        words += (
            " The priors above were starting values: each topic's alpha and the scale of beta were "
            "optimised during the discarded sweeps (Minka 2000), and then held fixed."
        )
    return words
