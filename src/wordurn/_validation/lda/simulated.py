"""An LDA sampler on toys simulated from the model: fits for calibration, and Geweke's test."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.seeds import child_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.model import LDA
from wordurn._models.lda.priors import Priors
from wordurn._validation.calibration import Replicate
from wordurn._validation.check import Check, judge
from wordurn._validation.draws import Quantities, SamplerFunction, count_divergences
from wordurn._validation.lda.draws import draw_categories, hyperparameters, read_state
from wordurn._validation.lda.quantities import LdaDraws, of_regression, word_probabilities
from wordurn._validation.lda.small import on_few_terms, stand_in_metadata
from wordurn._validation.monte_carlo import paired_means
from wordurn._validation.run import ValidationRun

_FLOOR = 1e-30  # samplers may underflow at different places below this
_CALIBRATION_LENGTHS = (5, 4, 3)
_GEWEKE_LENGTHS = (2, 3, 4, 7) * 10
_GEWEKE_SWEEPS = 4
_MOST_ATTEMPTS = 300


@dataclass(frozen=True)
class Simulator:
    """A sampler and a toy-sized model; what a worker needs to run one replicate."""

    sampler: SamplerFunction
    model: LDA
    n_terms: int
    every_term_occurs: bool = False

    def simulate(self, lengths: tuple[int, ...], seed: int) -> tuple[Corpus, Priors, LdaDraws]:
        """A corpus, and its truth in the form of a draw."""
        metadata = stand_in_metadata(len(lengths)) if self.model.prevalence else None
        sizes = len(lengths), lengths, self.n_terms
        made = self.model.simulate(*sizes, metadata=metadata, random_seed=seed)
        # Selecting corpora by their words alone leaves each one's posterior as it is.
        for attempt in range(_MOST_ATTEMPTS if self.every_term_occurs else 0):
            if len(np.unique(made.corpus.terms)) == self.n_terms:
                break
            again = child_seed(seed, "corpus", attempt)
            made = self.model.simulate(*sizes, metadata=metadata, random_seed=again)
        priors = self.model._priors_for(made.corpus)
        truth = {"theta": made.theta, "phi": made.phi, "z": made.z}
        drawn = {"alpha": made.alpha, "beta": np.min(made.beta - priors.seeds)}
        truth |= {name: drawn[name] for name in drawn.keys() & hyperparameters(priors)}
        truth |= {"document_alpha": made.alpha} if priors.covariates else {}
        return made.corpus, priors, {name: np.asarray(value) for name, value in truth.items()}

    def statistics(self, state: LdaDraws, corpus: Corpus, priors: Priors) -> Quantities:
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
        if "theta" in state:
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
        if "alpha" in state:
            found["log alpha"] = _log(state["alpha"])
        if "beta" in state:
            found["log beta"] = _log(state["beta"][..., None])
        if "document_alpha" in state:
            found |= {
                name: x[..., None] for name, x in of_regression(state["document_alpha"]).items()
            }
        return {name: values.mean(axis=-1).round(6) for name, values in found.items()}

    def intervals(self, state: LdaDraws) -> Quantities:
        """What users quote intervals for, with each kind's members on the last axis."""
        theta, phi = state["theta"], state["phi"]
        first, second = np.triu_indices(theta.shape[-2], 1)
        found = {
            "word probabilities": (theta @ phi).reshape(*theta.shape[:-2], -1),
            "similarities of documents": (theta[..., first, :] * theta[..., second, :]).sum(-1),
            "largest topic shares": theta.max(axis=-1),
        }
        return {name: np.maximum(x, _FLOOR).astype(np.float32) for name, x in found.items()}

    def replicate(self, seed: int, *, draws: int = 24, chains: int = 4) -> Replicate:
        corpus, priors, truth = self.simulate(_CALIBRATION_LENGTHS, seed)
        fit_seed = child_seed(seed, "fit")
        result = self.sampler(self.model, corpus, draws=draws, chains=chains, random_seed=fit_seed)
        state = read_state(result, priors, corpus, stream(seed, "topics"))
        has_tables = "theta" in state
        true, drawn = (
            self.statistics(side, corpus, priors) | (self.intervals(side) if has_tables else {})
            for side in (truth, state)
        )
        return Replicate(true, drawn, count_divergences(result), has_tables)

    def alternate(self, steps: int, seed: int) -> Replicate:
        """The statistics of a forward draw, and of where Geweke's steps take it."""
        corpus, priors, state = self.simulate(_GEWEKE_LENGTHS, seed)
        start = self.statistics(state, corpus, priors)
        rng, divergences = stream(seed, "words"), 0
        for step in range(steps):
            if step and "phi" in state:
                words = draw_categories(state["phi"][state["z"]], rng)
                corpus = replace(corpus, terms=words.astype(np.int32))
            # Under a hyperprior, the model's alpha and beta are where the sampler starts.
            current = {name: state[name] for name in hyperparameters(priors)}
            if "beta" in current:
                current["beta"] = current["beta"] * (self.model.beta / np.min(self.model.beta))
            result = self.sampler(  # type: ignore[call-arg]
                replace(self.model, **current),  # type: ignore[arg-type]
                corpus,
                draws=_GEWEKE_SWEEPS,
                chains=1,
                random_seed=child_seed(seed, "fit", step),
                initvals=state["z"].copy(),
            )
            divergences += count_divergences(result)
            drawn = read_state(result, priors, corpus, rng)
            state = {name: values[0, -1] for name, values in drawn.items()}
        return Replicate(start, self.statistics(state, corpus, priors), divergences)


def _log(values: Array) -> Floats:
    return np.asarray(np.log(np.maximum(values, _FLOOR)))


def geweke_check(
    sampler: SamplerFunction, priors: Priors, run: ValidationRun, false_alarm: float
) -> Check:
    """Alternate the sampler's sweeps with fresh words, which must leave the joint law unchanged.

    Each of many short runs starts from a forward draw. The runs are independent and start in
    equilibrium, so neither autocorrelation nor burn-in enters the error.
    """
    simulator = Simulator(sampler, *on_few_terms(priors, 8))
    count, steps = (300, 6) if run.thorough else (100, 2)
    runs = run.repeat("Geweke", partial(simulator.alternate, steps), count)
    names = list(runs[0].draws)
    start = np.array([[each.truth[name] for name in names] for each in runs])
    end = np.array([[each.draws[name] for name in names] for each in runs])
    table, visible = paired_means(names, end, start, false_alarm)
    sd = start.std(axis=0)
    smallest = float(np.median(visible[sd > 0] / sd[sd > 0])) if sd.any() else 0.0
    doubts = ["The sampler diverged."] if any(each.divergences for each in runs) else []
    name = "Geweke's joint-distribution test"
    basis = (
        f"{count} independent runs on corpora of {sum(_GEWEKE_LENGTHS)} tokens, each of {steps} "
        f"steps of {_GEWEKE_SWEEPS} sweeps."
    )
    found = Check(name, *judge(table, doubts), false_alarm, smallest, "prior sd", "geweke", table)
    return replace(found, basis=basis)
