"""A paragraph that says how a fit was made, for a paper. The model words its own part."""

import re
from dataclasses import replace

import numpy as np

from wordurn._core.text import counted, listed
from wordurn._core.version import __version__
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.preprocessing import CUSTOM, GIVEN
from wordurn._engine.trace import DURING_THE_SEARCH
from wordurn._topics.diagnosis.diagnostics import Diagnostics
from wordurn._topics.diagnosis.findings import worst_nested_rhat
from wordurn._topics.diagnosis.stability import FOUND_AGAIN
from wordurn._topics.fitted import DISPUTED, Fitted

# The steps of which only the corpus's notes keep a record.
_STEPS = {
    r"Cleaned away: (.*)\.": r"We cleaned away \1.",
    r"Duplicates, dropped: (.* near),.*": r"We dropped duplicate documents (\1).",
    r"Split (.*)": r"We split \1",
    r"Dropped (.* tokens and .*)": r"We dropped \1",
}


def methods(fitted: Fitted, diagnostics: Diagnostics, on_effects: str = "") -> str:
    trace, settings = fitted.posterior.trace, fitted.posterior.trace.settings
    if trace.cut_start == DURING_THE_SEARCH:
        settings = replace(settings, init="random", optimize_priors=False)  # Neither was done.
    parts = [
        *_on_corpus(fitted.corpus),
        fitted.bound.method(fitted.posterior, settings),
        *_on_run(fitted),
        *_on_topics(fitted, diagnostics),
        _on_seeds(fitted),
        _on_disputed_names(fitted),
        _on_versions(fitted),
        on_effects,
        _on_software(fitted),
    ]
    return " ".join(filter(None, parts))


def _on_corpus(corpus: Corpus) -> list[str]:
    rules, whole = corpus._preprocessing, corpus._whole or corpus
    empty = corpus._whole.n_empty if corpus._whole else np.count_nonzero(corpus.lengths == 0)
    if rules.rules == GIVEN:
        steps = ["supplied as tokens or counts"]
    elif rules.rules == CUSTOM:
        steps = [f"split into tokens by the function {rules.tokenizer_name}"]
    else:
        steps = [f"split into words by wordurn's rules “{rules.rules}”"]
        if rules.lowercase:
            steps.append("put in lower case")
    if rules.base_forms:
        steps.append(f"reduced to {rules.base_forms} ({', '.join(rules.languages)})")
    sentences = [f"The documents were {listed(steps)}."]
    if rules.boilerplate:
        sentences.append("We removed boilerplate that many documents repeated.")
    if rules.phrases:
        sentences.append(f"We joined {counted(len(rules.phrases), 'phrase')} into single terms.")
    sentences += [
        match.expand(wording).replace("your list", "our own list")
        for note in corpus.notes
        for pattern, wording in _STEPS.items()
        if (match := re.fullmatch(pattern, note))
    ]
    if rules.stop_words and not corpus.notes:  # A selection of a corpus has no notes.
        sentences.append(f"We applied a list of {counted(len(rules.stop_words), 'stop word')}.")
    documents = counted(whole.n_documents, "document")
    if empty:
        documents += f" ({empty:,} empty)"
    return [
        *sentences,
        f"The corpus had {documents}, {counted(whole.n_tokens, 'token')} and a vocabulary of "
        f"{counted(corpus.n_terms, 'term')}.",
    ]


def _on_run(fitted: Fitted) -> list[str]:
    posterior = fitted.posterior
    settings, n_draws = posterior.trace.settings, posterior.n_draws
    given = settings.initvals not in (None, "none")
    several = settings.chains > 1
    chains = counted(settings.chains, "independent chain" if several and not given else "chain")
    apart = f", {counted(settings.thin, 'sweep')} apart" if n_draws > 1 else ""
    start, tuned = " from given starting values" if given else "", posterior.trace.tuning_sweeps
    discarded = counted(int(tuned.max()), "sweep")
    if tuned.min() < tuned.max():
        discarded = f"{tuned.min():,} to {discarded}"
    if settings.least_tune is not None:
        discarded += f" (until its log joint stopped climbing, or {settings.tune:,} at most)"
    return [
        f"We ran {chains}{start}, with the random seed {settings.random_seed}.",
        f"{'Each' if several else 'It'} discarded {discarded}, and then kept "
        f"{counted(n_draws, 'draw')}{apart}.",
    ]


def _on_seeds(fitted: Fitted) -> str:
    failed = [f"“{fitted.posterior.names[k]}”" for k in np.flatnonzero(~fitted.seeding.took)]
    if not failed:
        return ""
    return f"The seeds of {listed(failed)} did not take: the tokens assigned did not bear them out."


def _on_disputed_names(fitted: Fitted) -> str:
    names = enumerate(fitted.posterior.names)
    disputed = [f"“{name}”" for k, name in names if fitted.doubt_about_name(k) == DISPUTED]
    return f"The chains put different subjects under {listed(disputed)}." if disputed else ""


def _on_versions(fitted: Fitted) -> str:
    if not (axes := list(fitted.posterior.versions)):
        return ""
    return (
        f"A topic had a version for each {listed(axes)}; its overall terms weight them by tokens."
    )


def _on_topics(fitted: Fitted, diagnostics: Diagnostics) -> list[str]:
    posterior, sentences = fitted.posterior, []
    if when := posterior.trace.cut_short:
        return [f"The run was cut short {when}, so no topic is reliable."]
    if posterior.n_chains > 1:
        sentences.append(
            "Topics were matched across chains by the overlap (Bhattacharyya coefficient) of their "
            "terms, and each was averaged over the chains in which it recurred."
        )
    if diagnostics.reliable is None:
        sentences.append("The chains were too few to test whether the topics depend on the seed.")
    else:
        sentences.append(
            f"Of {counted(posterior.n_topics, 'topic')}, {len(diagnostics.reliable):,} passed a "
            "test of reliability, in which one half of the chains must find the other's topic "
            f"again at an overlap of {FOUND_AGAIN}."
        )
    if diagnostics.settled is not None:
        sentences.append(
            f"The run had {'settled' if diagnostics.settled else 'not settled'}: the largest "
            "nested R-hat (Margossian et al. 2024), with the early and late halves of all chains "
            f"as superchains, was {diagnostics.nested_rhat:.2f}, against a bound of "
            f"{worst_nested_rhat(posterior.n_chains):.2f}, and "
            f"{counted(int((~diagnostics.chains['settled']).sum()), 'chain')} still drifted."
        )
    rhat = (
        f"the largest ordinary R-hat of the log joint and the topics' shares was "
        f"{diagnostics.rhat:.2f}, and the smallest effective sample size {diagnostics.ess:,.0f}"
    )
    verdicts = {
        True: f"The chains agreed: {rhat}.",
        False: f"The chains differed in detail ({rhat}), so we widened intervals by the error "
        "between chains, to hold a draw of a further one.",
        None: "The run was too small to establish convergence, so intervals may be too narrow.",
    }
    sentences.append(verdicts[diagnostics.agree])
    if fitted.given_names:
        sentences.append(f"We named {counted(len(fitted.given_names), 'topic')} after fitting.")
    return sentences


def _on_software(fitted: Fitted) -> str:
    software = fitted.posterior.trace.software or ("a version of wordurn that was not recorded",)
    sampled = f"Sampling used {', and then '.join(software)}"
    if software[-1].split()[:2] == ["wordurn", __version__]:
        return f"{sampled}."
    return f"{sampled}, and the summaries wordurn {__version__}."
