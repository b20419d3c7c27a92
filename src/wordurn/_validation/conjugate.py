"""Conjugate models: the closed form against MCMC, and calibration on simulated data."""

from functools import partial
from typing import Any

import pandas as pd

from wordurn._core.errors import InputError
from wordurn._core.seeds import child_seed
from wordurn._models.conjugate.base import ConjugateModel
from wordurn._models.conjugate.hierarchical import Hierarchical
from wordurn._models.conjugate.mixture import Mixture, PointMass
from wordurn._validation.calibration import coverage_check, rank_check, run_replicates
from wordurn._validation.check import COLUMNS, Check, judge
from wordurn._validation.comparison import compare_draws
from wordurn._validation.conjugate_case import ConjugateCase
from wordurn._validation.draws import Draws, count_divergences
from wordurn._validation.hierarchical_case import HierarchicalCase
from wordurn._validation.settings import Sampler, Settings

type Case = ConjugateCase | HierarchicalCase

_DRAWS, _TUNE = 1000, 500
_LONGER = 4


def _case(model: Any, data: Any, seed: int) -> Case:
    if isinstance(model, ConjugateModel):
        return ConjugateCase.simulated(model, seed) if data is None else ConjugateCase(model, data)
    if isinstance(model, Hierarchical):
        simulate = HierarchicalCase.simulated
        return simulate(model, seed) if data is None else HierarchicalCase(model, data)
    raise InputError(
        f"model must be an LDA, a conjugate model or a PyMC model, not {type(model).__name__}."
    )


def compare_conjugate(
    model: Any, data: Any, settings: Settings, *, pymc_model: Any = None, posterior: Any = None
) -> list[Check]:
    case = _case(model, data, settings.seed)
    if data is None:
        raise InputError(
            f"Pass the data to compare on: compare({type(model).__name__}(...), data)."
        )
    if pymc_model is None and posterior is None:
        return [_our_twin(case, settings, settings.false_alarm)]
    false_alarm = settings.false_alarm / ((pymc_model is not None) + (posterior is not None))
    checks = []
    if posterior is not None:
        checks.append(_judged(case, "Your draws", posterior, settings.seed, false_alarm))
    if pymc_model is not None:
        if not pymc_model.free_RVs:
            raise InputError("pymc_model has no free variables, so there is nothing to sample.")
        twins = [("Your PyMC model", lambda: pymc_model)]
        checks.append(_sampled(case, twins, settings, false_alarm, ours=False))
    return checks


def validate_conjugate(
    model: Any, data: Any, settings: Settings, *, sampler: Sampler | None = None
) -> list[Check]:
    case, false_alarm = _case(model, data, settings.seed), settings.false_alarm / 3
    if data is None:
        settings.notes.append("No data were given, so the comparison is on simulated ones.")
    if sampler is None:
        first = _our_twin(case, settings, false_alarm)
    else:
        draws, seed = _DRAWS * (_LONGER if settings.thorough else 1), settings.seed
        result = sampler(case.model, case.data, draws=draws, chains=4, random_seed=seed)
        first = _judged(case, "Your sampler", result, seed, false_alarm)
    count = 1000 if settings.thorough else 200
    replicates = run_replicates("Calibration", partial(case.replicate, sampler), count, settings)
    names, seed = case.calibration_names(), settings.seed
    return [
        first,
        rank_check("Calibration", names, replicates, seed=seed, false_alarm=false_alarm),
        coverage_check("Coverage", names, replicates, seed=seed, false_alarm=false_alarm),
    ]


def _judged(
    case: Case, source: str, result: Any, seed: int, false_alarm: float, *, ours: bool = False
) -> Check:
    names, values, reference = case.comparison(result, seed, ours=ours)
    draws = Draws(source, values, count_divergences(result))
    name = f"{source} against {case.reference_name}"
    return compare_draws(name, names, draws, reference, false_alarm=false_alarm)


def _our_twin(case: Case, settings: Settings, false_alarm: float) -> Check:
    case = case.fit_for_pymc(settings.notes)
    if isinstance(case.model, PointMass):
        return _likelihoods(case.model, case.data)
    return _sampled(case, case.twins(), settings, false_alarm, ours=True)


def _sampled(
    case: Case, twins: list[tuple[str, Any]], settings: Settings, false_alarm: float, *, ours: bool
) -> Check:
    """Run each twin until one converges. If none does, run the last again, with more care."""
    from wordurn._validation.pymc_sampling import sample_pymc

    # A chain that must jump between components mixes more slowly.
    usual = _DRAWS * (2 if isinstance(case.model, Mixture) else 1) * (1 + settings.thorough)
    attempts = [(twin, settings.draws or usual, 0.9) for twin in twins]
    if settings.draws is None:
        attempts.append((twins[-1], usual * _LONGER, 0.99))
    for number, ((source, build), draws, target_accept) in enumerate(attempts):
        result = sample_pymc(
            build(),
            draws=draws,
            tune=max(_TUNE, min(draws // 4, 2000)) if settings.tune is None else settings.tune,
            chains=settings.chains,
            random_seed=child_seed(settings.seed, "pymc", number),
            progressbar=settings.progressbar,
            target_accept=target_accept,
        )
        check = _judged(case, source, result, settings.seed, false_alarm, ours=ours)
        if check.verdict != "inconclusive":
            break
        if number + 1 < len(attempts):
            settings.notes.append(f"A run was set aside. {check.reason}")
    return check


def _likelihoods(model: PointMass, data: Any) -> Check:
    """A point mass leaves nothing to sample, so its witnesses compare the data's probability."""
    theirs = float(model.to_pymc(data).compile_logp()({}))
    ours = model.update(data).log_evidence(data)
    margin = 1e-6 * max(1, abs(ours))  # PyMC's differences of log-gammas lose digits
    row = ("data", "log probability", theirs, ours, ours - margin, ours + margin, 0.0)
    table = pd.DataFrame([row], columns=list(COLUMNS))
    reason = f"The log probability of the data is {theirs:.8g} in PyMC, against {ours:.8g}."
    return Check(
        "PyMC against the closed form", judge(table)[0], reason, 0, margin, "nats", table=table
    )
