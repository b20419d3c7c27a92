"""The quick and the thorough suite for LDA."""

import inspect
from collections.abc import Callable
from dataclasses import replace

from wordurn._core.seeds import stream
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.model import LDA
from wordurn._models.lda.priors import Priors
from wordurn._validation.check import Check
from wordurn._validation.draws import Draws, Exact, posterior_variables
from wordurn._validation.lda_joint import calibration_checks, geweke_check
from wordurn._validation.lda_recovery import recovery_check
from wordurn._validation.lda_slices import describe_slice, small_size, take_slice, toy
from wordurn._validation.lda_witnesses import Gibbs, Witnesses, all_variables, variables_of
from wordurn._validation.settings import Sampler, Settings

_PYMC_SHARE = 0.25  # of the false alarms


def validate_lda(
    model: LDA,
    corpus: Corpus | None,
    settings: Settings,
    *,
    sampler: Sampler | None = None,
    kernel: str = "auto",
) -> list[Check]:
    """A user's sampler stands in for ours, and PyMC's checks are then beside the point."""
    if sampler is not None:
        return sampler_checks(model, corpus, settings, sampler)
    ours = replace(settings, false_alarm=settings.false_alarm * (1 - _PYMC_SHARE))
    theirs = replace(settings, false_alarm=settings.false_alarm * _PYMC_SHARE)
    return sampler_checks(model, corpus, ours, Gibbs(kernel)) + pymc_checks(model, corpus, theirs)


def sampler_checks(
    model: LDA, corpus: Corpus | None, settings: Settings, sampler: Sampler
) -> list[Check]:
    priors, source = (
        _priors(model, corpus),
        "Gibbs" if isinstance(sampler, Gibbs) else "The sampler",
    )
    problems = {"a toy": toy(priors)}
    if corpus is not None:
        rng = stream(settings.seed, "slice")
        problems["a slice"] = take_slice(priors, corpus, small_size(priors), rng)
    trial = sampler(*problems["a toy"], draws=1, chains=1, random_seed=settings.seed)
    variables = variables_of(posterior_variables(trial), model, "The sampler's result")
    continuous = {"theta", "phi"} <= variables
    notes = settings.notes
    # Each step takes its share of the false alarms, once the number of checks is known.
    steps: list[Callable[[float], list[Check]]] = []

    def against_exact(witnesses: Witnesses) -> Callable[[float], list[Check]]:
        name = f"{source} against enumeration, on {witnesses.label}"
        draws = witnesses.sample(source, sampler, 20_000 if settings.thorough else 3000)
        return lambda share: [witnesses.check(name, draws, witnesses.exact, share)]

    for label, problem in problems.items():
        witnesses = Witnesses(label, *problem, settings, variables)
        if witnesses.obstacle:
            notes.append(witnesses.obstacle)
            break
        steps.append(against_exact(witnesses))
        if corpus is not None and label == "a slice":
            notes.append(describe_slice(witnesses.corpus, corpus))
    steps.append(lambda share: calibration_checks(sampler, priors, variables, settings, share))
    if "initvals" not in inspect.signature(sampler).parameters:
        notes.append("Geweke's test was left out, because the sampler takes no initvals.")
    elif (all_variables(model) - variables) & {"alpha", "beta"}:
        notes.append("Geweke's test was left out, because the sampler does not return its priors.")
    else:
        steps.append(lambda share: [geweke_check(sampler, priors, variables, settings, share)])
    if continuous:
        steps.append(lambda share: [recovery_check(sampler, settings, share)])
    else:
        notes.append("Coverage and recovery were left out, because they need theta and phi.")
    share = settings.false_alarm / (len(steps) + continuous)
    return [check for step in steps for check in step(share)]


def pymc_checks(model: LDA, corpus: Corpus | None, settings: Settings) -> list[Check]:
    """PyMC on the toy, against enumeration or, under a hyperprior, against the sampler."""
    small, toy_corpus = toy(_priors(model, corpus))
    witnesses = Witnesses("PyMC's toy", small, toy_corpus, settings, all_variables(model))
    reference: Draws | Exact
    if not witnesses.obstacle:
        against, reference = "enumeration", witnesses.exact
    else:
        against, reference = "Gibbs", witnesses.sample("Gibbs", Gibbs(), 3000)
    name = f"PyMC against {against}, on a toy"
    return witnesses.check_pymc(
        "PyMC",
        small.to_pymc(toy_corpus),
        lambda draws: [witnesses.check(name, draws, reference, settings.false_alarm)],
    )


def _priors(model: LDA, corpus: Corpus | None) -> Priors:
    if corpus is None:
        seeds = {word for words in model.seed_words.values() for word in words}
        n_terms = len(seeds) + 8 if isinstance(model.beta, float) else None
        corpus = model.simulate(1, 1, n_terms, random_seed=0).corpus
    return model._priors_for(corpus)
