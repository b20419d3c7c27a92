"""Whether a sampler finds topics that were planted in a simulated corpus."""

from functools import partial
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from wordurn._core.arrays import Floats
from wordurn._core.seeds import child_seed, stream
from wordurn._models.lda.model import LDA
from wordurn._validation.check import Check, judge
from wordurn._validation.draws import SamplerFunction
from wordurn._validation.lda.draws import read_state
from wordurn._validation.lda.quantities import log_likelihood
from wordurn._validation.monte_carlo import paired_means
from wordurn._validation.run import ValidationRun

# Fixed, since under many priors topics cannot be told apart, or chains stick in local modes.
_MODEL = LDA(3, alpha=0.3, beta=0.2)
_DOCUMENTS, _LENGTH, _TERMS, _CHAINS = 30, 20, 20, 4
_QUANTITIES = ("overlap with the true topics", "log-likelihood a token, best chain")


def recovery_check(sampler: SamplerFunction, run: ValidationRun, false_alarm: float) -> Check:
    """The truth is one more posterior draw, so draws must be as near to it as to each other.

    That alone would pass a sampler that ignores the data, so its best chain must also explain the
    corpus as well as the truth does. Both comparisons are one-sided, so that an occasional chain
    in a local mode raises no alarm.
    """
    run.tried({"tokens": _DOCUMENTS * _LENGTH, "documents": _DOCUMENTS, "terms": _TERMS})
    run.tried({"topics": _MODEL.n_topics, "tokens in a document": _LENGTH})
    count = 100 if run.thorough else 12
    runs = np.array(run.repeat("Recovery", partial(_recover, sampler), count))
    table, visible = paired_means(_QUANTITIES, runs[:, 0], runs[:, 1], 2 * false_alarm)
    table["upper"] = np.inf
    verdict, reason = judge(table)
    if verdict == "agree":
        reason = (
            f"Drawn topics overlap the true ones by {table['estimate'][0]:.3f}, and another "
            f"chain's by {table['reference'][0]:.3f}."
        )
    name = "Recovery of simulated topics"
    basis = (
        f"{count} independent corpora of {_DOCUMENTS} documents of {_LENGTH} tokens over {_TERMS} "
        f"terms, from {_MODEL}. Each gives the last draw of {_CHAINS} chains."
    )
    outcome = verdict, reason, false_alarm, visible[0]
    return Check(name, *outcome, "in overlap", "recovery", table, basis=basis)


def _recover(sampler: SamplerFunction, seed: int) -> Floats:
    """(Estimate, reference) × quantity for one corpus."""
    truth = _MODEL.simulate(_DOCUMENTS, _LENGTH, _TERMS, random_seed=seed)
    corpus, true_phi = truth.corpus, truth.phi.to_numpy()
    result = sampler(_MODEL, corpus, draws=1, chains=_CHAINS, random_seed=child_seed(seed, "fit"))
    state = read_state(result, _MODEL._priors(corpus.vocabulary), corpus, stream(seed, "topics"))
    theta, phi = state["theta"][:, -1], state["phi"][:, -1]
    to_truth = np.mean([overlap(true_phi, drawn) for drawn in phi])
    between = np.mean([overlap(*pair) for pair in combinations(phi, 2)] or [to_truth])
    best = log_likelihood(theta, phi, corpus).max() / corpus.n_tokens
    true = log_likelihood(truth.theta.to_numpy(), true_phi, corpus) / corpus.n_tokens
    return np.array([[to_truth, best], [between, true]])


def overlap(phi: Floats, other: Floats) -> float:
    """The mean Bhattacharyya coefficient of topics, under the best matching."""
    coefficients = np.sqrt(phi) @ np.sqrt(other).T
    return float(coefficients[linear_sum_assignment(coefficients, maximize=True)].mean())
