"""Checks of an LDA sampler on data simulated from the model: calibration, coverage and Geweke's."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.seeds import child_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.model import LDA
from wordurn._models.lda.priors import Priors
from wordurn._validation.calibration import Replicate, coverage_check, rank_check, run_replicates
from wordurn._validation.check import Check, judge
from wordurn._validation.draws import count_divergences
from wordurn._validation.lda_quantities import State, word_probabilities
from wordurn._validation.lda_slices import on_few_terms
from wordurn._validation.lda_state import draw_categories, hyperparameters, read_state
from wordurn._validation.settings import Sampler, Settings
from wordurn._validation.t_test import paired_table

_FLOOR = 1e-30  # samplers may underflow at different places below this
_CALIBRATION_LENGTHS = (5, 4, 3)
_GEWEKE_LENGTHS = (2, 3, 4, 7) * 10
_GEWEKE_SWEEPS = 4


@dataclass(frozen=True)
class _Case:
    """A sampler and a toy-sized model; what a worker needs to run one replicate."""

    sampler: Sampler
    model: LDA
    n_terms: int
    variables: frozenset[str]

    def simulate(self, lengths: tuple[int, ...], seed: int) -> tuple[Corpus, Priors, State]:
        """A corpus, and its truth in the form of a draw."""
        made = self.model.simulate(len(lengths), lengths, self.n_terms, random_seed=seed)
        priors = self.model._priors(made.corpus.vocabulary)
        truth = {"theta": made.theta, "phi": made.phi, "z": made.z}
        truth |= {name: getattr(made, name) for name in hyperparameters(priors)}
        return made.corpus, priors, {name: np.asarray(value) for name, value in truth.items()}

    def statistics(self, state: State, corpus: Corpus, priors: Priors) -> dict[str, Array]:
        """Label-free averages over a corpus. Several depend on the data, not only on the state."""
        z, documents, terms = state["z"], corpus.token_documents(), corpus.terms
        first, second = np.triu_indices(corpus.n_tokens, 1)
        shared = z[..., first] == z[..., second]
        found = {
            "token pairs that share a topic": shared,
            "pairs in one document that share a topic": shared[
                ..., documents[first] == documents[second]
            ],
            "pairs that share a topic and a term": shared & (terms[first] == terms[second]),
        }
        classes = priors.symmetry_classes()
        if classes.any():
            found["tokens in topic 0 or its equals"] = classes[z] == 0
        if {"theta", "phi"} <= self.variables:
            theta, phi = state["theta"], state["phi"]
            own_theta = np.take_along_axis(theta[..., documents, :], z[..., None], -1)[..., 0]
            own_phi = np.take_along_axis(phi[..., terms], z[..., None, :], -2)[..., 0, :]
            found |= {
                "log-likelihood": _log(word_probabilities(theta, phi, documents, terms)),
                "log theta of a token's topic": _log(own_theta),
                "log phi of a token's term": _log(own_phi),
                "concentration of theta": (theta**2).sum(axis=-1),
                "concentration of phi": (phi**2).sum(axis=-1),
            }
        if "alpha" in self.variables:
            found["log alpha"] = _log(state["alpha"])
        if "beta" in self.variables:
            found["log beta"] = _log(state["beta"][..., None])
        return {name: values.mean(axis=-1).round(6) for name, values in found.items()}

    def intervals(self, state: State) -> dict[str, Array]:
        """What users quote intervals for, with each kind's members on the last axis."""
        theta, phi = state["theta"], state["phi"]
        first, second = np.triu_indices(theta.shape[-2], 1)
        found = {
            "word probabilities": (theta @ phi).reshape(*theta.shape[:-2], -1),
            "similarities of documents": (theta[..., first, :] * theta[..., second, :]).sum(-1),
            "largest topic shares": theta.max(axis=-1),
        }
        return {name: np.maximum(x, _FLOOR).astype(np.float32) for name, x in found.items()}


def _log(values: Array) -> Floats:
    return np.asarray(np.log(np.maximum(values, _FLOOR)))


def calibration_checks(
    sampler: Sampler,
    priors: Priors,
    variables: frozenset[str],
    settings: Settings,
    false_alarm: float,
) -> list[Check]:
    """Ranks and, for a sampler that gives theta and phi, coverage. Each gets `false_alarm`."""
    case = _Case(sampler, *on_few_terms(priors, 5), variables)
    count = 1000 if settings.thorough else 100
    results = run_replicates("Calibration", partial(_calibrate, case), count, settings)
    seed, (names, _, groups, _) = settings.seed, results[0]
    ranked, covered = [result[1] for result in results], [result[3] for result in results]
    checks = [rank_check("Calibration", names, ranked, seed=seed, false_alarm=false_alarm)]
    if groups:
        name = "Coverage of 90% intervals"
        checks.append(coverage_check(name, groups, covered, seed=seed, false_alarm=false_alarm))
    return checks


def _calibrate(case: _Case, seed: int) -> tuple[list[str], Replicate, list[str], Replicate]:
    corpus, priors, truth = case.simulate(_CALIBRATION_LENGTHS, seed)
    fit_seed = child_seed(seed, "fit")
    result = case.sampler(case.model, corpus, draws=24, chains=4, random_seed=fit_seed)
    state = read_state(result, priors, corpus, stream(seed, "topics"))
    divergences = count_divergences(result)
    true, drawn = (case.statistics(side, corpus, priors) for side in (truth, state))
    ranked = Replicate(np.array([*true.values()]), np.stack([*drawn.values()], -1), divergences)
    names = list(true)
    if not {"theta", "phi"} <= case.variables:
        return names, ranked, [], ranked
    true, drawn = case.intervals(truth), case.intervals(state)
    groups = [name for name, values in true.items() for _ in values]
    sides = (np.concatenate([*side.values()], axis=-1) for side in (true, drawn))
    return names, ranked, groups, Replicate(next(sides), next(sides), divergences)


def geweke_check(
    sampler: Sampler,
    priors: Priors,
    variables: frozenset[str],
    settings: Settings,
    false_alarm: float,
) -> Check:
    """Alternate the sampler's sweeps with fresh words, which must leave the joint law unchanged.

    Each of many short runs starts from a forward draw. The runs are independent and start in
    equilibrium, so neither autocorrelation nor burn-in enters the error.
    """
    case = _Case(sampler, *on_few_terms(priors, 8), variables)
    count, steps = (300, 6) if settings.thorough else (40, 2)
    runs = run_replicates("Geweke", partial(_geweke_run, case, steps), count, settings)
    start = np.array([list(run[0].values()) for run in runs])
    end = np.array([list(run[1].values()) for run in runs])
    table, visible = paired_table(list(runs[0][0]), "mean", end, start, false_alarm)
    sd = start.std(axis=0)
    smallest = float(np.median(visible[sd > 0] / sd[sd > 0])) if sd.any() else 0.0
    doubts = ["The sampler diverged."] if any(run[2] for run in runs) else []
    name = "Geweke's joint-distribution test"
    return Check(name, *judge(table, doubts), false_alarm, smallest, "prior sd", "geweke", table)


def _geweke_run(
    case: _Case, steps: int, seed: int
) -> tuple[dict[str, Array], dict[str, Array], int]:
    corpus, priors, state = case.simulate(_GEWEKE_LENGTHS, seed)
    start = case.statistics(state, corpus, priors)
    rng, divergences = stream(seed, "words"), 0
    for step in range(steps):
        if step and "phi" in state:
            words = draw_categories(state["phi"][state["z"]], rng)
            corpus = replace(corpus, terms=words.astype(np.int32))
        # Under a hyperprior, the model's alpha and beta are where the sampler starts.
        current = {name: state[name] for name in hyperparameters(priors)}
        result = case.sampler(  # type: ignore[call-arg]
            replace(case.model, **current),  # type: ignore[arg-type]
            corpus,
            draws=_GEWEKE_SWEEPS,
            chains=1,
            random_seed=child_seed(seed, "fit", step),
            initvals=state["z"].copy(),
        )
        divergences += count_divergences(result)
        drawn = read_state(result, priors, corpus, rng)
        state = {name: values[0, -1] for name, values in drawn.items()}
    return start, case.statistics(state, corpus, priors), divergences
