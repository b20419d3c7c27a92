"""The sentences of a methods paragraph on the versions of topics."""

from wordurn._core.nesting import Nesting
from wordurn._core.text import counted, listed
from wordurn._covariates.versions import Versions
from wordurn._engine.nested.chain import CONCENTRATION
from wordurn._posterior.posterior import Posterior


def on_versions(tree: Versions, nesting: Nesting, posterior: Posterior) -> str:
    sentences, names = [], [f"“{name}”" for name in tree.columns]
    for level, (name, labels) in enumerate(zip(names, tree.labels, strict=True)):
        if level == 0 and tree.periods:
            cuts = ", and then ".join(map(str, tree.periods.n_spans))
            above = "the topic"
            if cuts:
                above = f"that for a longer span, time being cut into {cuts} equal spans"
            sentences.append(
                f"Each of {counted(len(labels), 'period')} of {name} had a version of each topic, "
                f"centred on {above}."
            )
        else:
            within = f"that for its {names[level - 1]}" if level else "the topic"
            sentences.append(
                f"Each of {counted(len(labels), 'group')} of {name} had a version of each topic, "
                f"centred on {within}."
            )
    sentences.append(
        "Each document had its own version of each topic (Doyle and Elkan 2009). A version was "
        "Dirichlet, with its parent as the mean, and all were integrated out (Teh et al. 2006)."
    )
    levels = [*(f"“{name}”" for name in tree.level_names), "documents"]
    means = posterior[CONCENTRATION].mean
    if not nesting.hyperpriors:
        fixed = [f"{own[0]:g} for {name}" for name, own in zip(levels, means, strict=True)]
        return " ".join([*sentences, f"The concentration was {listed(fixed)}."])
    learned = [
        f"from {own.min():,.1f} to {own.max():,.1f} for {name} (under a Gamma prior with shape "
        f"{prior.shape:g} and rate {prior.rate:g})"
        for name, own, prior in zip(levels, means, nesting.hyperpriors, strict=True)
    ]
    ending = f"Each topic's concentrations were learned, with posterior means {listed(learned)}."
    return " ".join([*sentences, ending])
