"""The one suite: which witnesses of a case meet, whatever the kind of model."""

from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from wordurn._core.seeds import child_seed
from wordurn._validation.calibration import coverage_check, rank_check
from wordurn._validation.case import Case
from wordurn._validation.check import Check, PendingCheck, undecided
from wordurn._validation.comparison import compare_draws
from wordurn._validation.draws import Exact, Sampled, SamplerFunction, Witness

if TYPE_CHECKING:
    import pymc as pm


def cross_check(
    case: Case, pymc_model: "pm.Model | None" = None, posterior: Sampled | None = None
) -> list[PendingCheck]:
    """The user's draws and declaration against ours or, given neither, ours against each other."""
    on_our_own = pymc_model is None and posterior is None
    if on_our_own:
        case = case.within_reach()
    given = None if posterior is None else case.read(case.your_draws, posterior)
    exact = case.exact
    ours = case.sample() if given is None or pymc_model is not None or exact is None else None
    references = [witness for witness in (exact, ours) if witness is not None]
    found = [against(case, ours, exact)] if ours and exact else []
    if given is not None:
        found += [against(case, given, reference) for reference in references]
    if on_our_own:
        found += case.twin_checks()
    twins = case.twins() if on_our_own else {case.your_model: pymc_model} if pymc_model else {}
    if references and (pymc := _sample_twins(case, twins, references[0])):
        for reference in references:
            if reference is ours and case.pymc_is_reference:
                found.insert(0, against(case, ours, pymc))
            else:
                found.append(against(case, pymc, reference))
    reason = "No other witness reaches this model. Use a smaller data set, or wu.validate."
    return found or [partial(undecided, "Comparison", reason)]


def full_suite(case: Case, sampler: SamplerFunction | None = None) -> list[PendingCheck]:
    """A sampler against the exact answer, then on simulated data. By default, it is ours."""
    found, run = [], case.run
    case.require_simulation()
    for problem in (case, *case.companions()):
        if problem.exact and (tested := problem.sample(sampler)):
            found.append(against(problem, tested, problem.exact))
    if case.pymc_is_reference:
        tested = case.sample(sampler) if run.thorough else None
        if tested and (pymc := _sample_twins(case, case.twins(), tested)):
            found.append(against(case, tested, pymc))
    elif sampler is None:  # Our twin says nothing about the user's sampler.
        small = case.within_reach()
        found += small.twin_checks()
        reference = small.exact or small.sample()
        if reference and (pymc := _sample_twins(small, small.twins(), reference)):
            found.append(against(small, pymc, reference))
    replicates = case.replicates(sampler)
    run.tried(case.sizes())
    found.append(partial(rank_check, "Calibration", replicates, run.seed))
    if replicates[0].intervals:
        found.append(partial(coverage_check, case.coverage, replicates, run.seed))
    return found + case.further_checks(sampler)


def against(case: Case, tested: Witness, reference: Exact | Witness) -> PendingCheck:
    source, other = (each.source.replace("The ", "the ") for each in (tested, reference))
    source = source.replace("Your ", "your ")
    is_exact = isinstance(reference, Exact) or reference.independent
    subject = "the given draws" if tested.source == case.your_draws else f"draws from {source}"
    fault = f"{subject} do not follow this model's posterior"
    question = (
        f"The means, variances and quantiles of {subject} were compared with "
        f"{'the exact ones from' if is_exact else 'those of draws from'} {other}{case.where}. "
        f"A failure would mean that {fault if is_exact else 'at least one of the two is wrong'}."
    )

    def check(false_alarm: float) -> Check:
        name = f"{tested.source} against {other}{case.where}"
        return replace(compare_draws(name, tested, reference, false_alarm), question=question)

    return check


def _sample_twins(
    case: Case, twins: dict[str, "pm.Model"], reference: Exact | Witness
) -> Witness | None:
    """Run each twin, and then the last for longer, until the draws are fit for a verdict.

    Stopping depends on the diagnostics and not on how well the draws agree, so it does not add to
    the false alarms. Divergences void the draws so far, and the step is shortened.
    """
    if not twins:
        return None
    from pymc.exceptions import SamplingError

    from wordurn._validation.pymc_sampling import PymcSampler, describe_steps

    run, target_accept = case.run, case.target_accept
    first, *longer = [run.draws] if run.draws else case.pymc_draws
    runs = [(source, first) for source in twins] + [(list(twins)[-1], n) for n in longer]
    witness: Witness | None = None
    tune = case.pymc_tune if run.tune is None else run.tune
    compiled = cache(lambda source: PymcSampler(twins[source]))
    for number, (source, draws) in enumerate(runs):
        try:
            result = compiled(source).sample(
                draws=draws,
                tune=tune,
                chains=run.chains,
                random_seed=child_seed(run.seed, "pymc", number),
                progressbar=run.progressbar,
                target_accept=target_accept,
            )
        except SamplingError:
            run.notes.append("PyMC's samplers were left out: they found no possible start.")
            return None
        run.witnesses[source] = describe_steps(compiled(source).methods, tune, target_accept)
        earlier, witness = witness, case.read(source, result)
        if earlier and earlier.source == source and not earlier.divergences:
            joined = {n: np.hstack([earlier.values[n], x]) for n, x in witness.values.items()}
            witness = replace(witness, values=joined)
        check = compare_draws("", witness, reference)
        is_first_divergence = witness.divergences and target_accept == case.target_accept
        if is_first_divergence and longer and number + 1 == len(runs):
            runs.append((source, first + sum(longer)))  # Shorter steps have yet to be tried.
        if check.verdict != "inconclusive" or number + 1 == len(runs):
            break
        if witness.divergences or runs[number + 1][0] != source:
            run.notes.append(f"A run was set aside. {check.reason}")
        if witness.divergences:
            target_accept = 1 - (1 - target_accept) / 10
    return witness
