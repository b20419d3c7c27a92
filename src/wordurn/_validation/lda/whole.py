"""Judge a sampler's states on a whole corpus, by sums that have mean zero in every mode."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from wordurn._core.arrays import Floats
from wordurn._core.memory import require_memory
from wordurn._core.parallel import run_tasks
from wordurn._core.progress import progress
from wordurn._core.text import counted
from wordurn._corpus.corpus import Corpus
from wordurn._validation.check import (
    Check,
    PendingCheck,
    gaps,
    judge,
    outside,
    student_limit,
    undecided,
    visible,
)
from wordurn._validation.lda.breakdown import Identity
from wordurn._validation.lda.conditionals import (
    GIVEN_TOPICS,
    LOG_PROBABILITY,
    Conditionals,
    resampled,
)
from wordurn._validation.lda.draws import hyperparameters
from wordurn._validation.lda.small import sizes
from wordurn._validation.lda.states import Chains, WholeState
from wordurn._validation.lda.stein import Stein
from wordurn._validation.run import ValidationRun

STATES, _MOST_STATES = 24, 240
_CHEAP_CELLS = 50_000_000  # tokens × topics × states: about half a second
_LEAST_STATES = 6  # as good as independent
_TABLES = 24  # of the size of theta and phi, that a thread holds at once
_CERTAIN = 8.0  # No correlation between states explains a gap of so many times one state's spread.
_PLAIN_SWEEPS, _CREEP = 6, 3.0  # A gap passes for creep up to so many times the plain one.
_SLIGHT = 3.0  # standard errors past the limit, up to which creep still counts as settled
_DRIFT = 3.5  # standard errors
_FAST_CLIMB = 0.7  # a draw, in units of `_wander`

SCOPE = (
    "Checks on a whole corpus show that the draws are right within the modes that the chains are "
    "in. They do not show that a chain found the best mode, that chains agree with each other, or "
    "that LDA suits the text."
)


def states_to_check(corpus: Corpus, n_topics: int, run: ValidationRun) -> int:
    cheap = int(np.clip(_CHEAP_CELLS // (corpus.n_tokens * n_topics), STATES, _MOST_STATES))
    return cheap * (4 if run.thorough else 1)


def whole_corpus_checks(chains: Chains, run: ValidationRun) -> list[PendingCheck]:
    names = "Each token's topic given the rest", "Theta and phi against PyMC's gradient"
    corpus, priors = chains.corpus, chains.priors
    run.tried(sizes(corpus, priors.n_topics))
    if missing := [name for name in hyperparameters(priors) if name not in chains.names]:
        reason = f"The model samples {' and '.join(missing)}, which the draws lack."
        return [partial(undecided, name, reason) for name in names]
    if "z" not in chains.names:
        run.notes.append(
            "The draws hold no assignments, so each token's topic was drawn given theta and phi. "
            "That hides where in a document a fault lies; store_assignments=True keeps it."
        )
    run.notes.append(SCOPE)
    identities: list[Identity] = [Conditionals(corpus, priors), Stein(corpus, priors)]
    return [
        partial(check_states, name, chains, [identity], run)
        for name, identity in zip(names, identities, strict=True)
    ]


def check_states(
    name: str,
    chains: Chains,
    identities: Sequence[Identity],
    run: ValidationRun,
    false_alarm: float,
) -> Check:
    """Test the identities. The terms of a sum depend on each other, so errors are across states.

    A chain that is still settling breaks the identities too, whoever samples it. So a failure is
    set beside what a plain sampler shows from the same states: a bug's traces fade in a few sweeps,
    and slow creep does not.
    """
    places = chains.places
    lines = [line for identity in identities for line in identity.lines]
    groups, statistics, size = (np.array(column) for column in zip(*lines, strict=True))

    def measure(state: WholeState) -> Floats:
        return np.hstack([identity(state) for identity in identities])

    sums, variances = np.stack(_each_state(name, measure, chains, run), axis=1)
    mean, spread = sums.mean(axis=0), np.maximum(variances.mean(axis=0), 0)
    states = effective_states(sums.reshape(places[-1][0] + 1, -1, len(lines)))
    # A group that has not met its rare events shows too little variance, hence the larger of two.
    error = np.sqrt(np.maximum(sums.var(axis=0, ddof=len(sums) > 1), spread) / states + 1e-12)
    limit = student_limit(np.maximum(states - 1, 1), false_alarm, len(lines))
    limit = np.minimum(limit, _CERTAIN * np.sqrt(spread + 1) / error)
    table = gaps(groups, statistics, mean / size, 0.0, error / size, limit)
    is_settling, remark = (chains.climb or 0) > 2 * _FAST_CLIMB * _wander(chains), ""
    if outside(table).any():
        plain, gain = _after_plain_sweeps(measure, chains, run)
        if not _is_held_back(chains, gain):
            creep = np.where(statistics == GIVEN_TOPICS, 0, _CREEP * plain / size)
            table["lower"] += np.minimum(creep, 0)
            table["upper"] += np.maximum(creep, 0)
        # In a chain's first sweeps, the gaps change too fast for that allowance.
        if chains.climb is None:
            is_early = bool(abs(plain[0]) > limit[0] * error[0])
        else:
            is_early = chains.climb > _FAST_CLIMB * _wander(chains)
        # Priors that are still on their way lag behind the topics, and no plain sweep shows that.
        if set(table["statistic"][outside(table)]) == {GIVEN_TOPICS}:
            is_early = is_early or _priors_drift(chains)
        if outside(table).any() and not is_early:
            remark = _where(table)
        else:
            is_settling = is_early or bool(np.any(np.abs(table["z"]) > limit + _SLIGHT))
            remark = " The limits allow for the creep that a plain sampler shows from these states."
    doubts = ["The chains are still settling, so tune them for longer."] if is_settling else []
    if np.median(states) < _LEAST_STATES and not outside(table).any():
        doubts.append(f"The draws hold too few independent states; {_LEAST_STATES} are needed.")
    if chains.divergences:
        doubts.append(f"The sampler diverged in {chains.divergences:,} draws.")
    verdict, reason = judge(table, doubts)
    basis = (
        f"{len(places)} states of {counted(places[-1][0] + 1, 'chain')}, worth "
        f"{np.median(states):.0f} independent ones in the median comparison. Each has "
        f"{chains.corpus.n_tokens:,} tokens in {chains.corpus.n_documents:,} documents, over "
        f"{chains.corpus.n_terms:,} terms and {chains.priors.n_topics} topics."
    )
    smallest = float(visible(error, limit)[0] / size[0])
    outcome = verdict, reason + remark, false_alarm, smallest
    return Check(name, *outcome, identities[0].unit, "whole", table, basis=basis)


def _wander(chains: Chains) -> float:
    """About how far the log joint of a settled chain moves by chance, in nats."""
    return float(np.sqrt(chains.corpus.n_tokens))


def _priors_drift(chains: Chains) -> bool:
    """Whether the sizes of the priors change between each chain's halves, beyond their jitter."""
    states = (chains.state(*place) for place in chains.places)
    logs = np.array([[np.log(state.alpha).mean(), np.log(state.beta).mean()] for state in states])
    logs = logs.reshape(chains.places[-1][0] + 1, -1, 2)
    if not (half := logs.shape[1] // 2):
        return False
    jitter = np.sqrt((np.diff(logs, axis=1) ** 2).mean(axis=1) / half) + 1e-9
    drifts = (logs[:, -half:] - logs[:, :half]).mean(axis=1) / jitter
    together = drifts.sum(axis=0) / np.sqrt(len(drifts))
    return bool(np.abs([*drifts, together]).max() > _DRIFT)


def _after_plain_sweeps(
    measure: Callable[[WholeState], Floats], chains: Chains, run: ValidationRun
) -> tuple[Floats, float]:
    """Each line's mean sum, and the mean gain in the log joint."""

    def carry_on(state: WholeState) -> Floats:
        later = resampled(state, _PLAIN_SWEEPS)
        return np.append(measure(later)[0], later.log_joint() - state.log_joint())

    means = np.mean(_each_state("A plain sampler", carry_on, chains, run), axis=0)
    return means[:-1], float(means[-1])


def _is_held_back(chains: Chains, gain: float) -> bool:
    """Whether a plain sampler leaves these states far faster than their own chains do.

    A bug can hold a chain far from the posterior. The plain sampler then creeps, and the chain
    does not, so that creep excuses nothing.
    """
    if chains.climb is None:
        return False
    noise = (2 + 10 / chains.span) * _wander(chains)  # The shorter the span, the noisier the climb.
    return abs(gain) > 2 * _PLAIN_SWEEPS * abs(chains.climb) + noise


def _each_state(
    label: str, measure: Callable[[WholeState], Floats], chains: Chains, run: ValidationRun
) -> list[Floats]:
    def at(place: tuple[int, int]) -> Floats:
        return measure(chains.state(*place))

    corpus, places, cores = chains.corpus, chains.places, run.cores or 1
    cells = chains.priors.n_topics * (corpus.n_documents + corpus.n_terms)
    needed = 8.0 * cores * (_TABLES * cells + 4 * corpus.n_tokens)
    require_memory(needed, "Checking the whole corpus", "Use fewer cores.")
    with progress(label, len(places), "states", shown=run.progressbar) as advance:
        return run_tasks(at, places, cores=cores, advance=advance)


def effective_states(sums: Floats) -> Floats:
    """For each line of chain × state × line, allowing for correlation between neighbours.

    A few states give a poor estimate of it, so the lines pool theirs, and a line keeps its own only
    where that is clearly higher.
    """
    chains, length, n_lines = sums.shape
    total, centred = chains * length, sums - sums.mean(axis=(0, 1))
    variance = (centred**2).mean(axis=(0, 1))
    if length == 1 or not variance.any():
        return np.full(n_lines, float(total))
    neighbours = (centred[:, 1:] * centred[:, :-1]).mean(axis=(0, 1))
    own = neighbours / np.where(variance > 0, variance, np.inf) + 1 / total
    rho = np.clip(np.maximum(own[variance > 0].mean(), own - total**-0.5), 0, 1)
    return np.asarray(np.maximum(total * (1 - rho) / (1 + rho), chains))


def _where(table: pd.DataFrame) -> str:
    failed = table[outside(table) & (table["statistic"] == LOG_PROBABILITY)]
    if len(failed) < 2:
        return ""
    worst = failed["quantity"].iloc[np.argsort(-failed["estimate"].abs().to_numpy())[:2]]
    return f" Token for token, the gap is widest in {worst.iloc[0]}, then in {worst.iloc[1]}."
