"""The checks of LDA with a formula, or with scaled seeds."""

import numpy as np
import pytest
from scipy import stats

import wordurn as wu
from wordurn._validation.lda import regression
from wordurn._validation.lda.case import Gibbs, ToyCase
from wordurn._validation.lda.small import stand_in_metadata
from wordurn._validation.lda.states import WholeState
from wordurn._validation.run import ValidationRun

QUIET = {"random_seed": 0, "cores": 1, "progressbar": False}


@pytest.mark.parametrize(("sd", "group_sd"), [(2, 1), (1.5, 1), (2, 1.3)])
def test_the_scores_have_mean_zero_under_the_stated_priors_alone(sd, group_sd):
    model, rng = wu.LDA(2, alpha=[0.5, 2], prevalence="x + (1|group)"), np.random.default_rng(0)
    corpus = model.simulate(4, 3, 2, metadata=stand_in_metadata(4), random_seed=0).corpus
    priors, sums = model._priors_for(corpus), []
    for _ in range(3000):
        scales = np.abs(rng.normal(0, group_sd, (1, 2)))
        fixed = rng.normal([np.log([0.5, 2]), [0, 0]], sd)
        drawn = {"coefficients": np.vstack([fixed, rng.normal(0, scales, (3, 2))])}
        state = WholeState(corpus, priors, (drawn | {"group_scales": scales}).get, rng)
        first = rng.binomial(3, rng.beta(*state.alpha.T))
        sums.append(regression.scores(priors.covariates, state, np.transpose([first, 3 - first])))
    sums = np.array(sums)[..., 0]
    widest = np.abs(sums.mean(axis=0) / stats.sem(sums)).max()
    assert widest < 4 if (sd, group_sd) == (2, 1) else widest > 8


def test_a_fit_agrees_under_its_own_formula_and_seeds_and_no_other():
    truth, rng = wu.LDA(3, alpha=0.3, beta=0.1, prevalence="party"), np.random.default_rng(0)
    metadata = {"party": rng.choice(["D", "R"], 300), "who": rng.choice(list("abcdef"), 300)}
    corpus = truth.simulate(300, 30, 100, metadata=metadata, random_seed=0).corpus
    seeds = {"seed_words": {"first": ["w0", "w1"]}, "seed_strength": "scaled"}
    model = wu.LDA(3, beta=0.1, prevalence="party + (1|who)", **seeds)
    options = {"draws": 20, "thin": 5, "chains": 2, "init": "random", **QUIET}
    early = wu.validate(model.sample(corpus, tune=20, **options), **QUIET)
    assert early.verdict == "inconclusive"  # Alpha has far to climb.
    assert "still settling" in early.checks[0].reason
    fit = model.sample(corpus, tune=3000, **options)
    result = wu.validate(fit, **QUIET)
    assert result.verdict == "agree"
    assert "scale of group term 0" in set(result.checks[0].table["quantity"])
    assert wu.compare(model, corpus, posterior=fit.to_datatree(), **QUIET).verdict == "agree"
    plain = wu.LDA(3, alpha=0.3, beta=0.1, **seeds)
    assert wu.compare(plain, corpus, posterior=fit, **QUIET).verdict == "disagree"


def test_the_suite_calibrates_the_regression():
    model = wu.LDA(2, prevalence="party", seed_words={"war": ["army"]}, seed_strength="scaled")
    result = wu.validate(model, sampler=Gibbs(), max_tokens=1000, **QUIET)
    assert result.verdict == "agree"
    assert "Calibration of the regression" in result.to_frame().index
    assert "simulated metadata and the formula 'x'" in " ".join(result.notes)


def test_calibration_catches_coefficients_that_ignore_the_data():
    def sampler(model, corpus, *, draws, chains, random_seed):
        rng, size = np.random.default_rng(random_seed), (chains, draws)
        z = rng.integers(2, size=(*size, corpus.n_tokens))
        return {"z": z, "coefficients": rng.normal(0, 0.5, (*size, 2, 2))}

    case = ToyCase(wu.LDA(2, prevalence="party"), None, ValidationRun(0), "auto", None)
    check = case._calibrate_regression(sampler, "x")[0](0.01 / 13)
    assert check.verdict == "disagree"
    assert check.table.set_index("quantity")["z"]["log alpha"].abs().max() > 5
