"""The public calls, which hand each kind of model to its own checks."""

import copy
import inspect
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._core.interrupts import whole_results_only
from wordurn._core.parallel import resolve_cores
from wordurn._core.seeds import RandomSeed, resolve_seed
from wordurn._core.text import counted, listed
from wordurn._corpus.corpus import Corpus
from wordurn._models.conjugate.base import ConjugateModel
from wordurn._models.conjugate.hierarchical import Hierarchical
from wordurn._models.conjugate.likelihood import ObservedData
from wordurn._models.lda.model import LDA
from wordurn._models.lda.priors import Priors
from wordurn._topics.fit import Fit
from wordurn._validation.call import Call
from wordurn._validation.case import Case
from wordurn._validation.check import PendingCheck
from wordurn._validation.conjugate import ConjugateCase
from wordurn._validation.draws import Sampled, SamplerFunction, posterior_variables
from wordurn._validation.hierarchical import HierarchicalCase
from wordurn._validation.lda.case import LdaCase, ToyCase, as_it_is_tested, returned_by
from wordurn._validation.lda.draws import hyperparameters
from wordurn._validation.lda.predictive import predictive_checks
from wordurn._validation.lda.states import chains_of_fit
from wordurn._validation.lda.whole import states_to_check, whole_corpus_checks
from wordurn._validation.nested.case import NestedCase, NestedToy
from wordurn._validation.nested.whole import nested_fit_checks
from wordurn._validation.peers.adapters import Adapter
from wordurn._validation.record.subject import Subject
from wordurn._validation.run import ValidationRun
from wordurn._validation.suite import cross_check, full_suite
from wordurn._validation.validation import Validation

if TYPE_CHECKING:
    import pymc as pm

    from wordurn._models.declared.collapsed import CollapsedModel

type AnyModel = LDA | ConjugateModel | Hierarchical | CollapsedModel | pm.Model


def compare(
    model: AnyModel,
    data: ObservedData | None = None,
    *,
    pymc_model: "pm.Model | None" = None,
    posterior: Sampled | None = None,
    max_tokens: int | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    random_seed: RandomSeed = None,
    progressbar: bool = True,
) -> Validation:
    """Cross-check the exact answer, our sampler and PyMC on one data set.

    Parameters
    ----------
    model : LDA, ConjugateModel, Hierarchical or pymc.Model
        The model. One declared in PyMC is set against a closed form, enumeration or, in one or
        two dimensions, quadrature, where one of those reaches it.
    data : Corpus or array_like, optional
        Its corpus or observations. A PyMC model holds its own.
    pymc_model : pymc.Model, optional
        Your own declaration of the model and data, to test in place of ours.
    posterior : Fit, DataTree, Dataset or mapping, optional
        Draws from anywhere, to test. A mapping takes names to (chain, draw, ...) arrays.
    max_tokens : int, optional
        For LDA, compare on a slice of at most this many tokens. By default a corpus of over 100
        tokens is fitted, and its draws get the checks that `validate` gives a fit.
    draws : int, optional
        PyMC's draws a chain. By default, enough for a verdict, within a limit.
    tune : int, optional
        PyMC's tuning steps.
    chains : int, default 4
        PyMC's chains.
    cores : int, optional
        The most threads to use. The result does not depend on it.
    random_seed : int or numpy.random.Generator, optional
        Fixes the result, which records it, given or not.
    progressbar : bool, default True
        Show progress on standard error.

    Returns
    -------
    Validation
        The checks and their verdict.

    Examples
    --------
    >>> import wordurn as wu
    >>> coin, flips = wu.BetaBernoulli(1, 1), [1, 0, 1, 1]
    >>> right = coin.update(flips).to_datatree(random_seed=1)
    >>> wu.compare(coin, flips, posterior=right, random_seed=1).verdict
    'agree'
    >>> wrong = coin.update(flips[1:]).to_datatree(random_seed=1)
    >>> wu.compare(coin, flips, posterior=wrong, random_seed=1).verdict
    'disagree'
    """
    run = ValidationRun(
        seed=resolve_seed(random_seed),
        draws=None if draws is None else checks.whole_number("draws", draws, least=1),
        tune=None if tune is None else checks.whole_number("tune", tune),
        chains=checks.whole_number("chains", chains, least=1),
        cores=resolve_cores(cores),
        progressbar=progressbar,
        max_tokens=_most_tokens(max_tokens),
    )
    if pymc_model is not None and not _is_pymc(pymc_model):
        raise InputError(f"pymc_model must be a pm.Model, not {type(pymc_model).__name__}.")
    if pymc_model is not None and not pymc_model.free_RVs:
        raise InputError("pymc_model has no free variables, so there is nothing to sample.")

    options: dict[str, Any] = {"pymc_model": pymc_model, "posterior": posterior}
    options |= {"max_tokens": run.max_tokens, "draws": run.draws, "tune": run.tune}
    options["chains"] = None if run.chains == 4 else run.chains
    call = Call("compare", model, data, options, run)
    with whole_results_only():
        case: Case
        if isinstance(model, LDA) and model.bursty:
            _refuse("only LDA without versions of its topics", max_tokens=max_tokens)
            case = NestedCase(model, cast(Corpus, data), run)
            pending = case.compare(pymc_model, posterior)
        elif isinstance(model, LDA):
            if pymc_model is not None:
                model = as_it_is_tested(model, pymc_model.named_vars, run)
            if posterior is not None:
                model = as_it_is_tested(model, posterior_variables(posterior), run)
            case = LdaCase(model, cast(Corpus, data), run)
            pending = case.compare(pymc_model, posterior)
        else:
            _refuse("only LDA", max_tokens=max_tokens)
            if _is_declared(model):
                _refuse("no PyMC model, which holds its own data", pymc_model=pymc_model)
            elif data is None and isinstance(model, ConjugateModel | Hierarchical):
                name = type(model).__name__
                raise InputError(f"Pass the data to compare on: compare({name}(...), data).")
            case = _case(model, data, run)
            pending = cross_check(case, pymc_model, posterior)
        given = {} if posterior is None else case.arrays(posterior)
        return call.finish(f"Cross-check of {_name(model)}", pending, _subject(case, data), given)


def validate(
    model: AnyModel | Fit,
    data: ObservedData | None = None,
    *,
    sampler: SamplerFunction | str | None = None,
    size: str = "quick",
    kernel: str = "auto",
    max_tokens: int | None = None,
    cores: int | None = None,
    client: object = None,
    random_seed: RandomSeed = None,
    progressbar: bool = True,
) -> Validation:
    """Put a sampler through the whole suite, or check a fit's own draws on its whole corpus.

    The suite has exact answers, calibration, Geweke's test and large corpora. The checks of a fit
    show that its draws are right within a mode, and not that its chains found the best one.

    Parameters
    ----------
    model : LDA, Fit, ConjugateModel, Hierarchical or pymc.Model
        The model, or a fit. A PyMC model must be able to simulate from its prior.
    data : Corpus or array_like, optional
        Your own data, to check beside simulated data.
    sampler : callable or str, optional
        Your own function, to test in place of ours. It is called as
        `sampler(model, data, draws=..., chains=..., random_seed=...)`, must take its priors from
        that `model`, and returns what `compare` takes as `posterior`. For Geweke's test of LDA it
        must also take `initvals`, each token's starting topic. Or a package's name, as
        `wordurn.testing.adapter` takes it. For a PyMC model, `data` maps each observed variable's
        name to the values to use in place of its own.
    size : {"quick", "thorough"}, default "quick"
        The thorough suite sees smaller errors.
    kernel : str, default "auto"
        For LDA, the kernel to test.
    max_tokens : int, optional
        For LDA, leave out the large corpora of more tokens than this, to spare a slow sampler.
    cores : int, optional
        The most threads to use. The result does not depend on it.
    client : dask.distributed.Client, optional
        Its workers then run the replicates, with the same result.
    random_seed : int or numpy.random.Generator, optional
        Fixes the result, which records it, given or not.
    progressbar : bool, default True
        Show progress on standard error.

    Returns
    -------
    Validation
        The checks and their verdict.

    References
    ----------
    Geweke (2004), Getting it right, Journal of the American Statistical Association 99.

    Talts and others (2018), Validating Bayesian inference algorithms with simulation-based
    calibration, arXiv:1804.06788.

    Examples
    --------
    >>> import wordurn as wu
    >>> def forgets_the_data(model, data, *, draws, chains, random_seed):
    ...     return {"p": model.draw(chains * draws, random_seed=random_seed).reshape(chains, draws)}
    >>> coin = wu.BetaBernoulli(1, 1)
    >>> wu.validate(coin, sampler=forgets_the_data, random_seed=1, progressbar=False).verdict
    'disagree'
    """
    run = ValidationRun(
        seed=resolve_seed(random_seed),
        cores=resolve_cores(cores),
        progressbar=progressbar,
        thorough=checks.one_of("size", size, ("quick", "thorough")) == "thorough",
        client=client,
        max_tokens=_most_tokens(max_tokens),
    )
    chosen_kernel = None if kernel == "auto" else kernel
    tested = Adapter(sampler) if isinstance(sampler, str) else sampler
    if tested is not None:
        _refuse("only our own sampler", kernel=chosen_kernel)
        _check_sampler(tested)
    if isinstance(tested, Adapter):
        model = as_it_is_tested(model, (), run) if isinstance(model, LDA) else model
        tested.require_plain(model)
        run.notes.extend([tested.caveat] if tested.caveat else [])

    options = {
        "sampler": sampler,
        "size": size,
        "kernel": chosen_kernel,
        "max_tokens": run.max_tokens,
    }
    call = Call("validate", model, data, options, run)
    name = f"{tested.package} as {_name(model)}" if isinstance(tested, Adapter) else _name(model)
    title = f"{size.capitalize()} validation of {name}"
    with whole_results_only():
        if isinstance(model, Fit):
            unused = {"data": data, "sampler": sampler, "kernel": chosen_kernel, "client": client}
            _refuse("no fit, which holds its own corpus and draws", **unused, max_tokens=max_tokens)
            local = model._on_one_machine("validate")
            return call.finish(title, _fit_checks(local, run), _subject_of_fit(local))
        case: Case
        if isinstance(model, LDA) and model.bursty:
            scope = "only LDA without versions of its topics"
            _refuse(scope, kernel=chosen_kernel, max_tokens=max_tokens)
            case = NestedToy(model, cast(Corpus | None, data), run)
        elif isinstance(model, LDA):
            if tested is not None and (model.alpha_hyperprior or model.beta_hyperprior):
                model = as_it_is_tested(model, returned_by(tested, run.seed), run)
            case = ToyCase(model, cast(Corpus, data), run, kernel, tested)
        else:
            _refuse("only LDA", kernel=chosen_kernel, max_tokens=max_tokens)
            case = _case(model, data, run)
        if tested is not None:
            run.witnesses[case.your_sampler] = _describe_sampler(tested)
        return call.finish(title, full_suite(case, tested), _subject(case, data))


def check_fit(fit: Fit, *, random_seed: RandomSeed = None, progressbar: bool = True) -> Validation:
    """Posterior predictive checks, which say where LDA itself fits the corpus badly.

    Here "disagree" faults the model and not the sampler, and real text nearly always earns it.
    The tables say by how much, and in which topics.

    Parameters
    ----------
    fit : Fit
        A fit of at least 10 draws a chain.
    random_seed : int or numpy.random.Generator, optional
        Fixes the result, which records it, given or not.
    progressbar : bool, default True
        Show progress on standard error.

    Returns
    -------
    Validation
        The checks and their verdict.

    References
    ----------
    Mimno and Blei (2011), Bayesian checking for topic models, EMNLP.
    """
    if not isinstance(fit, Fit):
        raise InputError(f"fit must be the result of LDA.sample, not {type(fit).__name__}.")
    fit = fit._on_one_machine("check_fit")
    if isinstance(fit.model, LDA) and fit.model.bursty:
        raise InputError(
            "check_fit looks for the bursts that plain LDA lacks, and this model has them. Read "
            "fit.concentration, or compare held-out perplexity."
        )
    run = ValidationRun(seed=resolve_seed(random_seed), progressbar=progressbar)
    title = f"Posterior predictive checks of {_name(fit.model)}"
    call = Call("check_fit", fit, None, {}, run)
    with whole_results_only():
        result = call.finish(title, predictive_checks(fit, run), _subject_of_fit(fit))
    return replace(result, _subject="fit")


def _case(model: AnyModel, data: ObservedData | None, run: ValidationRun) -> Case:
    if isinstance(model, ConjugateModel):
        return ConjugateCase(model, data, run)
    if isinstance(model, Hierarchical):
        return HierarchicalCase(model, data, run)
    if not _is_declared(model):
        raise InputError(
            f"model must be an LDA, a conjugate model or a PyMC model, not {type(model).__name__}."
        )
    from wordurn._validation.declared.case import DeclaredCase

    _refuse("no PyMC model, which holds its own data", data=data)
    return DeclaredCase(model, run)


def _priors_of(fit: Fit) -> Priors:
    return cast(LDA, fit.model)._priors_in(fit.corpus, fit._fitted.bound.design)


def _fit_checks(fit: Fit, run: ValidationRun) -> list[PendingCheck]:
    if not isinstance(fit.model, LDA):
        from wordurn._validation.declared.whole import fit_checks

        return fit_checks(cast(Any, fit._fitted.bound), fit._posterior.trace, run)
    if fit.model.bursty:
        return nested_fit_checks(fit, run)
    priors = _priors_of(fit)
    count = states_to_check(fit.corpus, priors.n_topics, run)
    own = ["alpha", "beta", *hyperparameters(priors)]
    chains = chains_of_fit(fit, priors, own, count, run.seed)
    return whole_corpus_checks(chains, run)


def _most_tokens(max_tokens: int | None) -> int | None:
    return None if max_tokens is None else checks.whole_number("max_tokens", max_tokens, least=2)


def _check_sampler(sampler: object) -> None:
    if not callable(sampler):
        raise InputError(
            f"sampler must be a function or a package's name, not {type(sampler).__name__}."
        )
    try:
        inspect.signature(sampler).bind("model", "data", draws=1, chains=1, random_seed=0)
    except TypeError as error:
        raise InputError(
            "sampler must take a model and its data, then the keywords draws, chains and "
            f"random_seed: {error}."
        ) from None


def _describe_sampler(sampler: SamplerFunction) -> str:
    if isinstance(sampler, Adapter):
        return f"The package {sampler.package}, on {counted(sampler.threads, 'thread')}."
    return f"The function {getattr(sampler, '__name__', type(sampler).__name__)}."


def _subject(case: Case, data: object) -> Subject:
    if isinstance(case, ToyCase | NestedToy):
        case = case.real or case
    if isinstance(case, LdaCase | NestedCase):
        return Subject(case.model, case.data, data is None, priors=case.priors)
    if not _is_pymc(case.model):
        return Subject(case.model, copy.deepcopy(case.data), data is None)
    from wordurn._models.graphs.statement import state_model

    return Subject(data=case.data, stated=state_model(case.model))


def _subject_of_fit(fit: Fit) -> Subject:
    return Subject(fit, priors=_priors_of(fit) if isinstance(fit.model, LDA) else None)


def _is_pymc(value: object) -> bool:
    """Without importing PyMC: whoever holds one of its models has done so."""
    return "pymc" in sys.modules and isinstance(value, sys.modules["pymc"].Model)


def _is_declared(model: object) -> bool:
    return _is_pymc(model) or type(model).__module__.startswith("wordurn._models.declared.")


def _refuse(scope: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} applies to {scope}, so leave it out.")


def _name(model: object) -> str:
    if isinstance(model, Fit):
        return f"a fit of {_name(model.model)}"
    if not _is_declared(model) or hasattr(model, "n_topics"):
        return " ".join(repr(model).split())
    declared: Any = model if _is_pymc(model) else cast(Any, model).model
    unknown, observed = (
        [v.name for v in each] for each in (declared.free_RVs, declared.observed_RVs)
    )
    given = f", given {_some(observed)}" if observed else ""
    return f"the PyMC model of {_some(unknown or ['nothing'])}{given}"


def _some(names: list[str]) -> str:
    return listed(names if len(names) <= 5 else [*names[:4], f"{len(names) - 4} more"])
