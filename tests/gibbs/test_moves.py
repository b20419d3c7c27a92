"""Moves compose, and a fit takes whatever priors its model names."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from gibbs import oracle
from scipy import stats
from scipy.special import gammaln

import wordurn as wu
from wordurn._core.seeds import stream
from wordurn._engine import driver
from wordurn._engine.moves import FOR_EVER, Move
from wordurn._engine.options import RunOptions
from wordurn._engine.trace import Settings
from wordurn._models.lda.sampler import LDASampler
from wordurn._posterior.proportions import DirichletProportions

MODEL = wu.LDA(3, alpha=[0.3, 1.0, 2.0], beta=0.4)
TOY = oracle.corpus_of([[0, 0, 1], [1, 2], [2, 0]], 3)


@dataclass
class ProposeAfresh(Move):
    """Metropolis on the whole of z, scored from the state's own tables."""

    seed: int
    temper: float = 1.0  # Anything else is a bug.
    statistics = ("accepted",)

    def advance(self, state, sweeps):
        accepted = np.zeros(len(state.chains))
        for lane, chain in enumerate(state.chains):
            rng, old = stream(self.seed, "afresh", chain, sweeps.first), state.z[:, lane].copy()
            before = self.score(state, lane)
            state.z[:, lane] = rng.integers(3, size=len(old))
            accepted[lane] = np.log(rng.random()) < self.temper * (self.score(state, lane) - before)
            if not accepted[lane]:
                state.z[:, lane] = old
        state.changed.add("z")
        return {"accepted": accepted}

    def score(self, state, lane):
        documents, terms = state.table("document_topic", lane), state.table("term_topic", lane)
        sizes, alpha = np.bincount(terms.columns, terms.counts, 3), MODEL.alpha[documents.columns]
        cells = (gammaln(documents.counts + alpha) - gammaln(alpha)).sum()
        return (
            cells + (gammaln(terms.counts + 0.4) - gammaln(0.4)).sum() - gammaln(sizes + 1.2).sum()
        )


@dataclass(frozen=True, eq=False)
class WithExtraMove(LDASampler):
    temper: float = 1.0

    def schedule(self, state, workers):
        move = ProposeAfresh(self.settings.random_seed, self.temper)
        return super().schedule(state, workers)._replace(others=[(move, range(FOR_EVER))])


def run(kernel, draws, temper=1.0, cores=1):
    settings = Settings(16, tune=10, thin=1, random_seed=1, kernel=kernel, store_assignments=True)
    sampler = WithExtraMove(settings, TOY.terms, TOY.offsets, MODEL._priors_for(TOY), temper)
    return driver.sample(sampler, RunOptions(draws, 16, cores=cores))


@pytest.mark.parametrize(
    ("kernel", "temper"), [("lanes", 1), ("sparse", 1), ("partial", 1), ("lanes", 0)]
)
def test_another_move_joins_any_kernel_and_reports_its_acceptance(kernel, temper):
    trace = run(kernel, 200, temper)
    z = np.stack([trace.assignments(chain, slice(None)) for chain in range(16)])
    errors = oracle.errors_in_mcse(oracle.features(z), oracle.exact_features(MODEL, TOY))
    assert (errors.max() < 4.5) == (temper == 1)
    assert (0.05 < trace.draws.stats["accepted"].mean() < 0.95) == (temper == 1)


def test_statistics_do_not_depend_on_grouping_or_rounds(before_each_round):
    whole = run("lanes", 10).draws.stats
    before_each_round(lambda sweep: None)
    np.testing.assert_equal(run("lanes", 10, cores=5).draws.stats, whole)


def test_each_document_may_have_its_own_prior():
    corpus = wu.LDA(3).simulate(12, 8, 10, random_seed=1).corpus
    plain = oracle.sample(wu.LDA(3, alpha=0.1, beta=0.01), corpus, draws=50)
    factors = np.random.default_rng(0).uniform(1, 30, (8, 12, 3))  # [chain, document, label]
    posterior = plain._posterior
    given = posterior.theta.table, corpus.lengths, np.full((8, 50, 3), 0.1)
    theta = DirichletProportions(*given, lambda chain, _, rows: 0.1 * factors[chain, rows])
    aligned = replace(posterior, variables=posterior.variables | {"theta": theta})
    fit = wu.Fit(plain._fitted.bound, aligned.unaligned())
    n_dk, n_kw = oracle.counts(corpus, oracle.raw_z(plain), 3)
    shapes = n_dk + 0.1 * factors[:, None]
    means = shapes / shapes.sum(axis=-1, keepdims=True)
    np.testing.assert_allclose(fit.theta, means.mean(axis=(0, 1)))
    drawn = fit.to_datatree()["posterior/theta"].to_numpy()[..., 0]
    ranks = stats.beta.cdf(drawn, shapes[..., 0], shapes[..., 1:].sum(axis=-1))
    assert stats.kstest(ranks.ravel(), "uniform").pvalue > 1e-4
    upper = fit.document_topics()["upper"].to_numpy().reshape(12, 3)
    mass = stats.beta.cdf(upper, shapes, shapes.sum(-1, keepdims=True) - shapes).mean(axis=(0, 1))
    assert np.abs(mass - 0.95).max() < 4 * 0.011
    phi = (n_kw + 0.01) / (n_kw + 0.01).sum(axis=-1, keepdims=True)
    scores = fit.search(["w0"], top=None)["log_likelihood"].sort_index()
    np.testing.assert_allclose(scores, np.log((means @ phi)[..., 0].mean(axis=(0, 1))))
    labels = aligned.alignment.labels[5, 7]
    np.testing.assert_allclose(aligned.theta.expected(5, 7)[:, labels], means[5, 7])
