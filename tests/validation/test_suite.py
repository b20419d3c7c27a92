"""The quick suite catches planted bugs, and passes correct samplers."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from validation.planted import BUGS, Planted

import wordurn as wu
from wordurn import testing
from wordurn._validation.check import COLUMNS
from wordurn._validation.lda import large
from wordurn._validation.lda.case import Gibbs, ToyCase, _drops_unused_terms
from wordurn._validation.lda.recovery import recovery_check
from wordurn._validation.lda.simulated import geweke_check
from wordurn._validation.run import ValidationRun
from wordurn._validation.suite import against

FIXED = wu.LDA(3, alpha=0.1, beta=0.01)
HYPER = wu.LDA(2, alpha_hyperprior=(2, 4), beta_hyperprior=(2, 5))
TEXT = wu.Corpus.from_tokens([text.split() for text in ["war army war tax", "tax bank army"] * 20])


def validate(sampler, model=None, data=None, **options):
    """Given as a user's, even our own sampler is spared the slow check of PyMC."""
    options |= {"sampler": sampler, "random_seed": 0, "progressbar": False}
    return wu.validate(model or wu.LDA(3), data, **{"max_tokens": 1000} | options)


@pytest.fixture(scope="module")
def correct():
    return validate(Planted(), max_tokens=None)


@pytest.fixture(scope="module")
def toy():
    return ToyCase(FIXED, None, ValidationRun(0), "auto", None)


@pytest.mark.parametrize("bug", BUGS)
def test_a_check_of_the_quick_suite_catches(toy, bug):
    """`benchmarks/planted_bugs.py` puts each through the whole suite."""
    if _drops_unused_terms(Planted(bug), 0):
        toy = ToyCase(FIXED, None, ValidationRun(0), "auto", Planted(bug))
    if bug == "last token":
        check = recovery_check(Planted(bug), ValidationRun(0), 0.01 / 11)
    else:
        check = against(toy, toy.sample(Planted(bug)), toy.exact)(0.01 / 11)
    assert check.verdict == "disagree"


def test_the_same_sampler_passes_without_its_bug(correct):
    result = correct
    testing.assert_passed(result)
    kinds = ["draws", "ranks", "coverage", "geweke", "recovery", *["whole"] * 6]
    assert [check.kind for check in result.checks] == kinds
    assert min(result.largest[size] for size in ("terms", "tokens in a document")) > 65_535
    assert result.false_alarm == 0.01


@pytest.mark.parametrize(
    ("kernel", "model", "corpus"),
    [
        (
            "lanes",
            wu.LDA(3, alpha=[0.1, 0.4, 1], seed_words={"war": ["army"]}, seed_strength=2),
            TEXT,
        ),
        ("sparse", wu.LDA(5), None),
    ],
)
def test_every_kernel_passes(kernel, model, corpus):
    checks = validate(Gibbs(kernel), model, corpus).checks
    assert [check.verdict for check in checks] == ["agree"] * (5 + 2 * (corpus is not None))


def test_the_partial_kernel_passes_at_the_default_beta(toy):
    """Each of its sweeps returns to Python, so it makes fewer draws than the suite would."""
    options = {"draws": 450, "chains": 8, "random_seed": 0}
    drawn = toy.read("The partial kernel", Gibbs("partial")(toy.model, toy.data, **options))
    assert against(toy, drawn, toy.exact)(0.01).verdict == "agree"
    assert geweke_check(Gibbs("partial"), toy.priors, ValidationRun(0), 0.01).verdict == "agree"
    model, corpus = large._PROBLEMS["Long documents"](FIXED, np.random.default_rng(0))
    assert (
        large._run("", Gibbs("partial"), model, corpus, ValidationRun(0))(0.01).verdict == "agree"
    )


def test_the_sampler_is_calibrated_under_hyperpriors():
    result = validate(Gibbs(), HYPER)
    checks = result.checks
    assert [check.verdict for check in checks] == ["agree"] * 5
    assert checks[0].name.endswith("enumeration, on a toy with fixed priors")
    assert {"log alpha", "log beta"} <= set(checks[1].table["quantity"])
    assert "priors are learned" in result.notes[0]


def test_a_scale_taken_for_a_rate_fails_geweke():
    def confused(model, corpus, *, draws, chains, random_seed, initvals):
        wrong = wu.LDA(**model._arguments() | {"beta_hyperprior": (2, 1 / 5)})
        options = {"draws": draws, "chains": chains, "random_seed": random_seed}
        return Gibbs()(wrong, corpus, initvals=initvals, **options)

    check = geweke_check(confused, HYPER._priors("abc"), ValidationRun(0), 0.002)
    assert check.verdict == "disagree"


def test_a_hyperprior_left_unsampled_fails_calibration():
    verdicts = validate(Planted(), HYPER).to_frame()["verdict"]  # It stays at the starting values.
    assert "disagree" in set(verdicts[["Calibration", "Coverage of 90% intervals"]])


def test_a_sampler_that_ignores_the_data_recovers_nothing():
    def prior(model, corpus, *, draws, chains, random_seed):
        rng, size = np.random.default_rng(random_seed), (chains, draws)
        theta = rng.dirichlet([model.alpha] * 3, (*size, corpus.n_documents))
        return {"theta": theta, "phi": rng.dirichlet([model.beta] * corpus.n_terms, (*size, 3))}

    assert recovery_check(prior, ValidationRun(0), 0.002).verdict == "disagree"


def test_beating_a_one_sided_bound_is_not_shown_as_a_gap(correct):
    table = pd.DataFrame(
        [["fit", "mean", 9.0, 0.0, -3.0, np.inf, 9.0], ["overlap", "mean", -1, 0, -3, np.inf, -1]],
        columns=COLUMNS,
    )
    check = wu.Check("Recovery", "agree", "", 0.01, kind="recovery", table=table)
    result = dataclasses.replace(correct, checks=(check,))
    assert " 1.0 se" in repr(result)
    assert "| at least -3 |" in result.to_markdown()


def test_a_sampler_that_gives_only_topics_gets_the_checks_that_apply():
    def only_z(bug):
        def sampler(model, corpus, *, draws, chains, random_seed):
            options = {"draws": draws, "chains": chains, "random_seed": random_seed}
            return {"z": Planted(bug)(model, corpus, **options)["z"]}

        return sampler

    result = validate(only_z(None))
    assert result.passed
    assert [check.kind for check in result.checks] == ["draws", "ranks"]
    assert "initvals" in " ".join(result.notes)
    with pytest.raises(AssertionError, match="The sampler against enumeration, on a toy: "):
        testing.assert_sampler_valid(wu.LDA(3), only_z("stale"), max_tokens=1000)


def test_intervals_of_theta_and_phi_cover_the_truth():
    """Topic by topic, as users read them, after matching the fit's topics to the true ones."""
    model, covered = wu.LDA(3, alpha=0.3, beta=0.2), []
    for seed in range(30):
        truth = model.simulate(60, 50, 40, random_seed=seed)
        fit = model.sample(truth.corpus, draws=50, random_seed=seed, cores=1, progressbar=False)
        overlap = np.sqrt(truth.phi.to_numpy()) @ np.sqrt(fit.phi.to_numpy()).T
        order = linear_sum_assignment(overlap, maximize=True)[1]
        posterior = fit.to_datatree()["posterior"].to_dataset().isel(topic=order)
        for name in ("theta", "phi"):
            low, high = np.quantile(posterior[name].to_numpy(), [0.05, 0.95], axis=(0, 1))
            true = getattr(truth, name).to_numpy()
            covered.append(np.mean((low <= true) & (true <= high)))
    shares = np.reshape(covered, (-1, 2))
    print("coverage of theta and phi:", shares.mean(axis=0))
    assert (np.abs(shares.mean(axis=0) - 0.9) < 0.03).all()
    assert (np.abs(shares.mean(axis=0) - 0.9) < 4 * shares.std(axis=0, ddof=1) / np.sqrt(30)).all()


def test_dask_workers_give_the_local_result(dask_client):
    import distributed

    def checks(client):
        case = ToyCase(FIXED, None, ValidationRun(0, client=client), "auto", None)
        return [geweke_check(Gibbs(), case.priors, case.run, 0.01).table.to_dict()]

    def sampler(model, data, *, draws, chains, random_seed):
        drawn = model.update(data).draw(chains * draws, random_seed=random_seed)
        return {"p": drawn.reshape(chains, draws)}

    coin, options = (
        wu.BetaBernoulli(1, 1),
        {"sampler": sampler, "random_seed": 0, "progressbar": False},
    )
    with distributed.get_task_stream(dask_client) as stream:
        remote = checks(dask_client), wu.validate(coin, client=dask_client, **options)
    assert len(stream.data) > 200
    assert remote[0] == checks(None)
    assert remote[1].to_dict()["checks"] == wu.validate(coin, **options).to_dict()["checks"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": "big"}, "'quick', 'thorough'"),
        ({"kernel": "fast"}, "kernel must be one of"),
        ({"sampler": 3}, "must be a function"),
        ({"sampler": lambda model, corpus: None}, "draws, chains and random_seed"),
        ({"sampler": Planted(), "kernel": "lanes"}, "kernel applies to only our own"),
        ({"sampler": lambda *_, **__: [1]}, "must be a DataTree"),
        ({"data": ["some text"]}, "must be a Corpus"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(wu.InputError, match=message):
        wu.validate(wu.LDA(2), progressbar=False, **options)
