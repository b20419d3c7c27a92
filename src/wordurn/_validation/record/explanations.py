"""Each check in plain words: what it compares, its units, and where its method comes from."""

from wordurn._validation.check import Check

_QUESTIONS = {
    "ranks": "Parameters and data were simulated from the model many times, and each true value "
    "was ranked among the sampler's draws given its data. A failure would mean that the posterior "
    "is biased, too narrow or too wide, on average over such data.",
    "coverage": "The share of simulated data sets whose interval held the true value was compared "
    "with the share that the intervals claim. A failure would mean that a reported interval is too "
    "narrow or too wide.",
    "geweke": "Draws of the parameters and data from the model were compared with the same after "
    "the sampler's sweeps had alternated with fresh data. A failure would mean that a sweep does "
    "not leave the posterior unchanged.",
    "recovery": "Topics that were planted in simulated corpora were compared with those that the "
    "sampler drew. A failure would mean that it does not find topics which the data plainly show.",
    "Calibration of the regression": "Corpora with covariates were simulated many times, and the "
    "true coefficients' summaries were ranked among the sampler's draws. A failure would mean that "
    "estimated effects are biased, or their intervals wrong.",
    "Each token's topic given the rest": "The topic that each token has in the draws was compared "
    "with its exact distribution given all the other tokens' topics. A failure would mean that the "
    "sampler assigns topics with the wrong probabilities.",
    "Theta and phi against PyMC's gradient": "The draws of theta and phi were compared with the "
    "slope of PyMC's log-density at them, which Stein's identity ties together. A failure would "
    "mean that these draws are biased, or have the wrong spread, under the declared model.",
    "Parameters against PyMC's density": "The draws of each parameter were compared with "
    "the slope of PyMC's log-density at them, given the counts, which Stein's identity ties "
    "together. A failure would mean that they are biased, or have the wrong spread.",
    "Tables and concentrations": "The number of draws that each level of versions passes up was "
    "compared with what its parents lead one to expect, and each learned prior with the slope of "
    "its own conditional. A failure would mean that the sampler counts some words too often or too "
    "seldom, or mistakes how much the versions vary.",
    "Burstiness": "The share of tokens that repeat a word of their document was compared with that "
    "in corpora which the fitted model writes. A failure would mean that words come in bursts that "
    "the model lacks, and would be no fault of the sampler.",
    "Terms and documents within a topic": "How much a token's document tells about its word, "
    "within each topic, was compared with the same in corpora which the fitted model writes. A "
    "failure would mean that documents word a topic in ways of their own, and would be no fault of "
    "the sampler.",
}
# Each large corpus, and the fault that it is there to show.
_LARGE = {
    "Long documents": ("with documents of up to 5,000 tokens", "parts of long documents"),
    "Counts past 65,535": ("whose counts pass 65,535", "counts that overflow 16 bits"),
    "Terms and documents past 65,535": (
        "with over 65,535 terms and documents",
        "indices that overflow 16 bits",
    ),
    "Topics past 256": ("fitted with 300 topics", "topic numbers that overflow a byte"),
    "An unequal alpha": ("whose alpha differs by topic", "an unequal alpha"),
    "An unequal beta": ("whose beta differs by topic and term", "an unequal beta"),
    "A regression on many documents": ("with covariates and 300 groups", "a large regression"),
    "The whole corpus": ("that is the given one", "this corpus"),
}
_UNITS = {
    "posterior sd": "The standard deviation of a quantity under the posterior. A mean that is 0.1 "
    "of these off is wrong by a tenth of its own uncertainty.",
    "prior sd": "The standard deviation of a quantity over data sets simulated from the prior.",
    "points of coverage": "Percentage points in the share of intervals that hold the truth.",
    "nats": "A difference of natural logarithms of probability. A gap of 0.01 nats is a factor of "
    "about 1.01.",
    "Stein residual": "The sum that Stein's identity sets to zero. It has no dimension, and is "
    "divided by the number of documents, or of terms, that it runs over.",
    "overlap": "The Bhattacharyya coefficient of two topics: 1 if they are equal, and 0 if they "
    "share no word.",
    "bits": "Mutual information, in logarithms to base 2. It is 0 for independence.",
    "standard errors": "The size of the gap that chance alone typically gives, in a run of this "
    "length.",
}
_SOURCES = {
    "mixing": "Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Rank-normalization, "
    "folding, and localization: an improved R-hat for assessing convergence of MCMC. Bayesian "
    "Analysis 16.",
    "ranks": "Talts, Betancourt, Simpson, Vehtari and Gelman (2018). Validating Bayesian inference "
    "algorithms with simulation-based calibration. arXiv:1804.06788.",
    "coverage": "Cook, Gelman and Rubin (2006). Validation of software for Bayesian models using "
    "posterior quantiles. Journal of Computational and Graphical Statistics 15.",
    "geweke": "Geweke (2004). Getting it right: joint distribution tests of posterior simulators. "
    "Journal of the American Statistical Association 99.",
    "stein": "Gorham and Mackey (2015). Measuring sample quality with Stein's method. Advances in "
    "Neural Information Processing Systems 28.",
    "predictive": "Mimno and Blei (2011). Bayesian checking for topic models. EMNLP.",
    "gibbs": "Griffiths and Steyvers (2004). Finding scientific topics. Proceedings of the "
    "National Academy of Sciences 101.",
    "collapsed": "Liu (1994). The collapsed Gibbs sampler in Bayesian computations with "
    "applications to a gene regulation problem. Journal of the American Statistical "
    "Association 89.",
    "nuts": "Hoffman and Gelman (2014). The No-U-Turn Sampler: adaptively setting path lengths in "
    "Hamiltonian Monte Carlo. Journal of Machine Learning Research 15.",
    "pymc": "Abril-Pla and others (2023). PyMC: a modern, and comprehensive probabilistic "
    "programming framework in Python. PeerJ Computer Science 9.",
    "conjugacy": "Gelman, Carlin, Stern, Dunson, Vehtari and Rubin (2013). Bayesian Data Analysis, "
    "third edition. CRC Press.",
}
_SOURCES_OF_KINDS = {
    "draws": ["mixing"],
    "whole": ["gibbs", "stein"],
    "recovery": ["gibbs"],
}
_SOURCES_OF_WORDS = {
    "closed form": "conjugacy",
    "PyMC": "pymc",
    "NUTS": "nuts",
    "Gibbs": "gibbs",
    "collapsed sampler": "collapsed",
}


def question(check: Check) -> str:
    if check.name in _LARGE:
        corpus, fault = _LARGE[check.name]
        return (
            f"On a corpus {corpus}, the draws were compared with identities that every true "
            f"posterior obeys. A failure would mean that the sampler mishandles {fault}."
        )
    return _QUESTIONS.get(check.name) or _QUESTIONS.get(check.kind, "")


def unit_of(check: Check, quantity: str, statistic: str) -> str:
    """Of one comparison's numbers."""
    if check.kind == "whole":
        if statistic.endswith(("theta", "phi")):
            return f"Stein residual a {'document' if statistic.endswith('theta') else 'term'}"
        if statistic in ("location", "spread"):
            return "Stein residual a number"
        if statistic.startswith("tables"):
            return "tables a token"
        if statistic.startswith("share"):
            return "a share of all tokens"
        return "nats a token" if statistic.startswith(("log", "its")) else "nats"
    if check.kind in ("ranks", "coverage"):
        return "a share of the data sets"
    if check.kind == "predictive":
        return check.error_unit
    if statistic.startswith("mass below"):
        return "a share of the draws"
    unit = "the quantity's own unit"
    if quantity.startswith(("log-", "log ")) or statistic.startswith("log"):
        unit = "nats"
    elif quantity.startswith(("P(", "probability of")) or "share a topic" in quantity:
        unit = "a probability"
    elif quantity.startswith("overlap with"):
        unit = "overlap"
    return f"{unit}, squared" if statistic == "variance" else unit


def glossary(used: str) -> dict[str, str]:
    """The meanings of the units that a text names."""
    return {unit: meaning for unit, meaning in _UNITS.items() if unit in used}


def sources_of(check: Check) -> list[str]:
    keys = _SOURCES_OF_KINDS.get(check.kind, [check.kind])
    if check.name.startswith("Each token's"):
        keys = ["gibbs"]
    elif check.name.startswith("Theta and phi"):
        keys = ["stein"]
    return list(dict.fromkeys([*map(_SOURCES.__getitem__, keys), *sources_in(check.name)]))


def sources_in(text: str) -> list[str]:
    return [_SOURCES[key] for words, key in _SOURCES_OF_WORDS.items() if words in text]
