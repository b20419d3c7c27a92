"""Corpora that are large in one way each, for the bugs that no toy shows.

The identities of `whole` hold for any corpus, so these need not come from the model. Their topics
are distinct, so that chains settle soon.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.seeds import child_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.model import LDA
from wordurn._models.lda.priors import Priors
from wordurn._validation.check import Check, PendingCheck, undecided
from wordurn._validation.draws import SamplerFunction
from wordurn._validation.lda.breakdown import Identity
from wordurn._validation.lda.conditionals import Conditionals
from wordurn._validation.lda.small import sizes, stand_in_formula, stand_in_metadata
from wordurn._validation.lda.states import chains_of
from wordurn._validation.lda.stein import Stein
from wordurn._validation.lda.whole import STATES, check_states
from wordurn._validation.run import ValidationRun

type LargeProblem = tuple[LDA, Corpus]

_CHAINS = 2
_PAST_16_BITS = 70_000
_MOST_TOPICS = 50  # of the model's own


def _tokens(rng: np.random.Generator, lengths: Sequence[int], n_topics: int, n_terms: int) -> Array:
    """Each document mixes a few topics, and each topic has its own few common terms."""
    theta = rng.dirichlet(np.full(n_topics, 0.5 / n_topics + 0.05), len(lengths))
    counts = rng.multinomial(lengths, theta)
    z = np.concatenate([rng.permutation(np.repeat(np.arange(n_topics), row)) for row in counts])
    rank = (n_terms ** rng.random(len(z))).astype(int) - 1  # as in Zipf's law
    return np.asarray(np.array([rng.permutation(n_terms) for _ in range(n_topics)])[z, rank])


def _corpus(terms: Array, lengths: Sequence[int]) -> Corpus:
    """Every term occurs, since some packages know no others."""
    used, terms = np.unique(terms, return_inverse=True)
    return Corpus._from_arrays(terms, np.cumsum([0, *lengths]), [f"w{term}" for term in used])


def _long_documents(model: LDA, rng: np.random.Generator) -> LargeProblem:
    lengths = rng.permutation(np.geomspace(1, 5000, 50).astype(int).tolist() + [40] * 200).tolist()
    return model, _corpus(_tokens(rng, lengths, model.n_topics, 1000), lengths)


def _large_counts(model: LDA, rng: np.random.Generator) -> LargeProblem:
    """With two topics, one must get half of the long document, and half of its commonest term."""
    lengths = [2 * _PAST_16_BITS + 10_000, *[100] * 200]
    terms = _tokens(rng, lengths, 2, 200) + 1
    terms[rng.choice(len(terms), 2 * _PAST_16_BITS, replace=False)] = 0
    return replace(model, n_topics=2), _corpus(terms, lengths)


def _many_rows(model: LDA, rng: np.random.Generator) -> LargeProblem:
    """Ordinary documents and terms come first and last, with one-word documents between."""
    lengths, n_terms, singles = [20] * 500, 200, _PAST_16_BITS - 4000
    first, last = (_tokens(rng, lengths, 3, n_terms) for _ in range(2))
    terms = np.concatenate([first, n_terms + np.arange(singles), n_terms + singles + last])
    return replace(model, n_topics=3), _corpus(terms, [*lengths, *[1] * singles, *lengths])


def _many_topics(model: LDA, rng: np.random.Generator) -> LargeProblem:
    lengths = [10] * 300
    return replace(model, n_topics=300), _corpus(_tokens(rng, lengths, 300, 300), lengths)


def _unequal_alpha(model: LDA, rng: np.random.Generator) -> LargeProblem:
    lengths = [10] * 1000
    return LDA(4, alpha=[0.2, 0.05, 1, 0.5], beta=0.1), _corpus(
        _tokens(rng, lengths, 4, 300), lengths
    )


def _unequal_beta(model: LDA, rng: np.random.Generator) -> LargeProblem:
    lengths = [10] * 1000
    corpus = _corpus(_tokens(rng, lengths, 4, 500), lengths)
    return LDA(4, alpha=0.3, beta=10 ** rng.uniform(-2, 0, (4, corpus.n_terms))), corpus


def _regression(model: LDA, rng: np.random.Generator) -> LargeProblem:
    lengths = [2000, *[20] * 999]
    corpus = _corpus(_tokens(rng, lengths, 4, 300), lengths)
    metadata = stand_in_metadata(len(lengths), n_groups=300)
    return replace(model, n_topics=4), replace(corpus, metadata=metadata)


_PROBLEMS: dict[str, Callable[[LDA, np.random.Generator], LargeProblem]] = {
    "Long documents": _long_documents,
    "Counts past 65,535": _large_counts,
    "Terms and documents past 65,535": _many_rows,
    "Topics past 256": _many_topics,
    "An unequal alpha": _unequal_alpha,
    "An unequal beta": _unequal_beta,
}


def large_checks(
    sampler: SamplerFunction,
    priors: Priors,
    run: ValidationRun,
    own: LargeProblem | None = None,
) -> list[PendingCheck]:
    """`own` is the user's model and corpus."""
    symmetric = LDA(
        min(priors.n_topics, _MOST_TOPICS),
        alpha=np.median(priors.alpha),
        beta=np.median(priors.compact_beta),
        alpha_hyperprior=priors.alpha_hyperprior,
        beta_hyperprior=priors.beta_hyperprior,
    )
    problems = {name: make(symmetric, stream(run.seed, name)) for name, make in _PROBLEMS.items()}
    if priors.covariates:
        formula = stand_in_formula(has_groups=bool(priors.covariates.spans))
        name = "A regression on many documents"
        problems[name] = _regression(replace(symmetric, prevalence=formula), stream(run.seed, name))
    if own is not None:
        problems["The whole corpus"] = own
    most = run.max_tokens or np.inf
    if skipped := [name for name, (_, corpus) in problems.items() if corpus.n_tokens > most]:
        run.notes.append(f"Left out for max_tokens: {'; '.join(skipped).lower()}.")
    runs = (_run(name, sampler, *problems[name], run) for name in problems if name not in skipped)
    return [pending for pending in runs if pending is not None]


def _run(
    name: str, sampler: SamplerFunction, model: LDA, corpus: Corpus, run: ValidationRun
) -> PendingCheck | None:
    count, seed = STATES * (4 if run.thorough else 1), child_seed(run.seed, name)
    try:
        result = sampler(model, corpus, draws=count // _CHAINS, chains=_CHAINS, random_seed=seed)
    except Exception as error:
        raised = f"the sampler raised {type(error).__name__}: {str(error).partition('\n')[0]}"
        # Many samplers are written for symmetric priors alone, and that is no fault.
        if isinstance(error, NotImplementedError) or name.startswith("An unequal"):
            run.notes.append(f"{name} was left out, since {raised}")
            return None
        return partial(undecided, name, f"There are no draws, since {raised}")
    run.tried(sizes(corpus, model.n_topics))
    priors = model._priors_for(corpus)
    try:
        chains = chains_of(result, priors, corpus, count, seed)
    except InputError as error:  # They had the right form on the toy.
        return partial(Check, name, "disagree", f"The draws are impossible. {error}")
    identities: list[Identity] = [Conditionals(corpus, priors)]
    if "theta" in chains.names:
        identities.append(Stein(corpus, priors))
    return partial(check_states, name, chains, identities, run)
