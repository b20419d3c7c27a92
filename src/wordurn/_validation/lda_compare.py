"""The cross-check of LDA on one corpus: enumeration, the collapsed sampler and PyMC."""

from typing import Any

from wordurn._core.errors import InputError
from wordurn._core.seeds import stream
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.model import LDA
from wordurn._validation.check import Check
from wordurn._validation.draws import Draws, Exact, posterior_variables
from wordurn._validation.lda_slices import describe_slice, small_size, take_slice
from wordurn._validation.lda_witnesses import (
    Gibbs,
    Witnesses,
    all_variables,
    is_large,
    variables_of,
)
from wordurn._validation.settings import Settings

_GIBBS_DRAWS = 2000


def compare_lda(
    model: LDA,
    corpus: Corpus,
    settings: Settings,
    *,
    pymc_model: Any = None,
    posterior: Any = None,
    max_tokens: int | None = None,
) -> list[Check]:
    variables = all_variables(model)
    if pymc_model is not None:
        variables &= variables_of(pymc_model.named_vars, model, "pymc_model")
    if posterior is not None:
        variables &= variables_of(posterior_variables(posterior), model, "posterior")
    if pymc_model is None and posterior is None:
        model, corpus = _within_reach(model, corpus, settings, max_tokens)
        pymc_model = model.to_pymc(corpus)
    elif max_tokens is not None:
        raise InputError("pymc_model and posterior describe the whole corpus: omit max_tokens.")

    witnesses = Witnesses("compare", model, corpus, settings, variables)
    given = None if posterior is None else witnesses.read("The given posterior", posterior)
    references: dict[str, Draws | Exact] = {}
    if witnesses.obstacle:
        settings.notes.append(witnesses.obstacle)
    else:
        references["enumeration"] = witnesses.exact
    if pymc_model is not None or not references:
        gibbs = references["Gibbs"] = witnesses.sample("Gibbs", Gibbs(), _GIBBS_DRAWS)
    both = len(references) == 2
    count = both + len(references) * ((given is not None) + (pymc_model is not None))
    share = settings.false_alarm / count

    def against_each(draws: Draws) -> list[Check]:
        return [
            witnesses.check(f"{draws.source} against {name}", draws, reference, share)
            for name, reference in references.items()
        ]

    checks = []
    if both:
        checks.append(witnesses.check("Gibbs against enumeration", gibbs, witnesses.exact, share))
    if given is not None:
        checks += against_each(given)
    if pymc_model is not None:
        checks += witnesses.check_pymc("PyMC", pymc_model, against_each)
    return checks


def _within_reach(
    model: LDA, corpus: Corpus, settings: Settings, max_tokens: int | None
) -> tuple[LDA, Corpus]:
    """NUTS cannot finish a real corpus, and no two chains on one would agree, so slice it."""
    priors = model._priors_for(corpus)
    if max_tokens is None:
        if not is_large(model, corpus):
            return model, corpus
        max_tokens = small_size(priors)
    elif corpus.n_tokens <= max_tokens:
        return model, corpus
    model, small = take_slice(priors, corpus, max_tokens, stream(settings.seed, "slice"))
    settings.notes.append(describe_slice(small, corpus))
    return model, small
