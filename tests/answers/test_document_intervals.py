"""Documents' means and intervals, against SciPy's Beta distribution in every state."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from answers.samples import sample
from scipy import special

import wordurn as wu
from wordurn._engine import rows
from wordurn._engine.packing import cursors_for, pack_tables
from wordurn._engine.trace import Draws
from wordurn._posterior import intervals
from wordurn._posterior.beta_mixtures import mixture_bounds, new_memo
from wordurn._posterior.proportions import DirichletProportions, TokenShares

STATES = 60


def bounds_of(counts, priors, prob):
    """From counts[state, document, topic] and priors[document, state, topic]."""
    spans, packed = pack_tables(counts)
    packed.flags.writeable = False
    n_states, n_documents, n_topics = counts.shape
    labels = np.tile(np.arange(n_topics, dtype=np.int32), (n_states, 1))
    table = packed, cursors_for(spans), np.arange(n_documents), labels, counts[0].sum(axis=1)
    everywhere = np.ones(labels.shape, bool), np.ones(counts.shape[1:], bool)
    return mixture_bounds(*table, np.ascontiguousarray(priors), *everywhere, prob, new_memo(20))


def mass_below(counts, priors, bounds):
    a = counts + priors.swapaxes(0, 1)
    rest = a @ (1 - np.eye(a.shape[2]))
    return special.betainc(a, rest, bounds).mean(axis=0)


def assert_tails(counts, priors, prob, tolerance):
    """Where no double is the quantile, the bound is as near as one can be."""
    for bound, mass in zip(bounds_of(counts, priors, prob), (1 - prob, 1 + prob), strict=True):
        above = np.where(bound > 1 - 1e-15, 1, np.minimum(bound * (1 + 1e-15), 1))
        below = np.where(bound < 1e-300, 0, bound * (1 - 1e-15))
        assert (mass_below(counts, priors, above) > mass / 2 - tolerance).all()
        assert (mass_below(counts, priors, below) < mass / 2 + tolerance).all()


def random_counts(rng, n_topics):
    """Documents of many lengths. A third of the states are in another mode."""
    modes = rng.dirichlet(np.full(n_topics, 0.3), (2, 18))
    lengths = np.tile([0, 1, 3, 12, 200, 30_000], 3)
    return rng.multinomial(lengths, modes[(np.arange(STATES) % 3 == 0) * 1])


@pytest.mark.parametrize("n_topics", [2, 7])
@pytest.mark.parametrize("alpha", [1e-100, 1e-3, 0.1, 1.0, 50.0, 1e6])
@pytest.mark.parametrize("prob", [0.2, 0.9, 0.9999])
def test_under_one_prior_the_tails_are_exact(n_topics, alpha, prob):
    counts = random_counts(np.random.default_rng(1), n_topics)
    assert_tails(counts, np.full((1, STATES, n_topics), alpha), prob, 1e-6)


@pytest.mark.parametrize("alpha", [0.02, 1.0, 50.0])
@pytest.mark.parametrize("spread", [0.03, 0.1, 1.0])
@pytest.mark.parametrize("n_priors", [1, 18])
def test_priors_that_vary_move_a_tail_by_less_than_a_thousandth(alpha, spread, n_priors):
    rng = np.random.default_rng(2)
    priors = alpha * rng.lognormal(0, spread, (n_priors, STATES, 4))
    assert_tails(random_counts(rng, 4), priors, 0.9, 1e-3)


def test_a_single_topic_is_the_whole():
    assert (bounds_of(np.full((3, 2, 1), 5), np.full((1, 3, 1), 0.1), 0.9) == 1).all()


@pytest.fixture(scope="module")
def many():
    lengths = np.arange(2 * rows.STRIDE + 40) % 7
    lengths[rows.STRIDE - 3 : 2 * rows.STRIDE + 1] = 0
    corpus = wu.LDA(4).simulate(len(lengths), lengths, 300, random_seed=1).corpus
    return sample(4, corpus, draws=6, tune=10, chains=3)


@pytest.fixture
def plain_quantiles(monkeypatch):
    monkeypatch.setattr(intervals, "with_error_between_chains", lambda bounds, *_: bounds)


def afresh(fit, **changes):
    bound, posterior = fit._fitted.bound, fit._posterior
    variables = changes.pop("variables", {})
    posterior = bound.posterior(changes.pop("trace", posterior.trace))
    return wu.Fit(bound, replace(posterior, variables=posterior.variables | variables, **changes))


def test_any_rows_have_the_figures_of_the_whole_table(many):
    whole, documents = afresh(many).document_topics(), [551, 3, 513, 255, 256, 512, 3]
    trace = many._posterior.trace
    values = {name: a for name, a in trace.draws.values.items() if "marks" not in name}
    assert len(values) == len(trace.draws.values) - 2
    unmarked = replace(trace, draws=Draws(trace.draws.spans, values, trace.draws.stats))
    for fit in afresh(many), afresh(many, trace=unmarked):
        some = fit.document_topics(documents, top=2)
        pd.testing.assert_frame_equal(some, whole.loc[some.index], check_exact=True)
    pd.testing.assert_series_equal(whole["proportion"], many.theta.stack(), check_names=False)


@pytest.mark.parametrize("own_priors", [False, True])
def test_a_fits_table_against_its_states(many, own_priors, plain_quantiles):
    def own(chain, draw, documents):
        return 0.1 + (documents[:, None] + np.arange(4) * (chain + draw)) % 5 * 0.1

    given = many._posterior.theta.table, many.corpus.lengths, np.full((3, 6, 4), 0.1)
    theta = DirichletProportions(*given, own if own_priors else None)
    everywhere = np.ones((3, 4), bool)
    alignment = replace(many._posterior.alignment, pooled=everywhere, recurs=everywhere)
    fit = afresh(many, variables={"theta": theta}, known_alignment=alignment)
    posterior, states = fit._posterior, list(np.ndindex(3, 6))
    counts = np.zeros((len(states), *fit.theta.shape))
    for table, state in zip(counts, states, strict=True):
        documents, labels, values = theta.table.cells(*state)
        table[documents, alignment.labels[state][labels]] = values
    priors = np.stack([posterior.theta.prior(*state) for state in states], axis=1)
    table = fit.document_topics()
    means = np.mean([posterior.theta.expected(*state) for state in states], axis=0)
    np.testing.assert_allclose(table["proportion"], means.ravel())
    upper = table["upper"].to_numpy().reshape(means.shape)
    np.testing.assert_allclose(mass_below(counts, priors, upper), 0.95, atol=1e-6)


def test_one_documents_answer_reads_only_its_stretch(many):
    expected, trace = many.document_topics(550), many._posterior.trace
    starts = trace.draws.spans["document_topic"][..., 0].ravel()
    skipped = trace.draws.values["document_topic_marks"][..., -1, 0].ravel()
    garbled = trace.packed.copy()
    for start, size in zip(starts, skipped, strict=True):
        garbled[start : start + size] = 126
    garbled.flags.writeable = False
    fit = afresh(many, trace=replace(trace, packed=garbled))
    pd.testing.assert_frame_equal(fit.document_topics(550), expected)
    assert not fit.document_topics(5).equals(many.document_topics(5))


def test_shares_of_tokens_vary_only_between_states(many, plain_quantiles):
    everywhere = np.ones((3, 4), bool)
    alignment = replace(many._posterior.alignment, pooled=everywhere, recurs=everywhere)
    theta = TokenShares(many._posterior.theta.table, many.corpus.lengths)
    fit = afresh(many, variables={"theta": theta}, known_alignment=alignment)
    shares = [fit._posterior.theta.expected(*state)[6] for state in np.ndindex(3, 6)]
    table = fit.document_topics(6, prob=0.999)
    np.testing.assert_allclose(table[["lower", "upper"]].T, np.quantile(shares, [0, 1], axis=0))
