"""Each chain's search: its arithmetic, what it finds, and how it copes with odd problems."""

import numpy as np
import pytest
from gibbs import oracle
from scipy.optimize import linear_sum_assignment

import wordurn as wu
from wordurn._models.lda.search import chain
from wordurn._models.lda.search.bags import by_document, transposed
from wordurn._models.lda.search.solution import Smoothing, Solution, merged, noise, refitted

TRUTH = wu.LDA(12, beta=0.05).simulate(500, 40, 400, random_seed=1)


def searched(model, corpus, **options):
    return oracle.sample(model, corpus, **{"init": "search", "chains": 2, "draws": 1} | options)


def overlaps(fit, truth):
    """[chain, true topic]: the overlap with its match in the chain's last state."""
    rows = []
    for z in oracle.raw_z(fit)[:, -1]:
        tables = np.full((2, fit.model.n_topics, fit.corpus.n_terms), 1e-9)
        np.add.at(tables, ([[0], [1]], [np.asarray(truth.z), z], fit.corpus.terms), 1)
        true, found = np.sqrt(tables / tables.sum(axis=2, keepdims=True))
        table = true @ found.T
        rows.append(table[linear_sum_assignment(-table)])
    return np.array(rows)


@pytest.mark.parametrize("n_topics", [1, 8, 21])
def test_passes_agree_with_dense_arithmetic(n_topics):
    corpus, rng = TRUTH.corpus[:30], np.random.default_rng(0)
    counts, columns = corpus.to_counts().toarray(), np.arange(corpus.n_terms)
    documents = by_document(corpus.terms, corpus.offsets, np.arange(30), columns)
    start = noise(*counts.shape, n_topics, rng)
    by = Smoothing(rng.random((1, n_topics)) + 0.1, rng.random((len(columns), n_topics)), 0.7)
    evidence = list(start)
    factors = [table + prior for table, prior in zip(start, by[:2], strict=True)]
    for momentum in 0, 0.9, 0.9:
        scales = 1 / factors[1].sum(axis=0)
        for side, threshold in enumerate([1e-30, 0.7]):
            weights = factors[0][:, None] * factors[1] * scales
            x = counts[..., None] * weights / weights.sum(axis=2, keepdims=True)
            rest = x.sum(1 - side) - (x**2).sum(1 - side) / (x.sum(1 - side) + 1e-30)
            old, evidence[side] = evidence[side] + by[side], rest**2 / (rest + threshold)
            new = evidence[side] + by[side]
            change = momentum * (new - old) / (new + old)
            factors[side] = new * (1 + change) / (1 - change)
    found = refitted(start, (documents, transposed(documents, len(columns))), by, 3)
    for table, expected in zip(found, evidence, strict=True):
        np.testing.assert_allclose(table, expected, rtol=1e-3, atol=1e-4)


def test_twins_merge_unless_both_are_pinned():
    table = np.array([[9, 9, 0, 0], [0, 0, 9, 5], [0, 0, 0, 4]], np.float32)
    assert merged(Solution(table, table), 3, 0).terms.tolist() == [[18, 0, 0], [0, 9, 5], [0, 0, 4]]
    assert merged(Solution(table, table), 3, 2).terms.tolist() == [[9, 9, 0], [0, 0, 14], [0, 0, 4]]


def test_every_chain_finds_every_topic_where_random_starts_do_not():
    model = wu.LDA(12, beta=0.05)
    assert overlaps(searched(model, TRUTH.corpus, chains=8), TRUTH).min() > 0.9
    at_random = searched(model, TRUTH.corpus, chains=8, init="random", tune=200)
    assert overlaps(at_random, TRUTH).min() < 0.7


def test_short_texts():
    truth = wu.LDA(10).simulate(4000, 5, 500, random_seed=2)
    assert overlaps(searched(wu.LDA(10), truth.corpus), truth).min() > 0.85


def test_a_sample_of_the_documents_in_small_steps(monkeypatch):
    monkeypatch.setattr(chain, "_MOST_CELLS", 6000)
    monkeypatch.setattr(chain, "_STEP_WORK", 2**20)
    fit = searched(wu.LDA(12, beta=0.05), TRUTH.corpus)
    search = fit._fitted.bound.sampler(fit._posterior.trace.settings).search
    assert search._n_documents < 300
    assert len(search._blocks) > 3
    assert overlaps(fit, TRUTH).min() > 0.85


def test_larger_topics_start_where_alpha_is_larger():
    model = wu.LDA(4, alpha=[0.1, 0.8, 0.03, 0.3], beta=0.01)
    truth = model.simulate(400, 40, 300, random_seed=3)
    assert (oracle.raw_z(searched(model, truth.corpus)) == np.asarray(truth.z)).mean() > 0.9


def test_seeded_topics_start_at_their_seeds():
    phi, vocabulary = np.asarray(TRUTH.phi), np.array(TRUTH.corpus.vocabulary)
    seeds = {f"t{k}": vocabulary[np.argsort(-phi[k])[:2]].tolist() for k in (7, 2, 9)}
    z = oracle.raw_z(searched(wu.LDA(12, beta=0.05, seed_words=seeds), TRUTH.corpus))[:, -1]
    for place, topic in enumerate((7, 2, 9)):
        assert (z[:, np.asarray(TRUTH.z) == topic] == place).mean(axis=1).min() > 0.6


@pytest.mark.parametrize(
    ("model", "documents"),
    [
        (wu.LDA(1), [[0, 1], [1, 2]]),
        (wu.LDA(3), [[0]]),
        (wu.LDA(300), [[0, 1, 2], [2]]),
        (wu.LDA(2), [[1]] * 200),
        (wu.LDA(2, alpha=1e-100, beta=1e-100), [[0, 1], [1, 2]]),
        (wu.LDA(2, alpha=1e15, beta=1e15), [[0, 1], [1, 2]]),
        (wu.LDA(2, beta=[[1, 0.1, 0.1], [0.1, 5, 0.1]]), [[0, 1], [1, 2]]),
        (wu.LDA(2, beta=[1, 0.1, 3]), [[0, 1], [1, 2]]),
    ],
)
def test_degenerate_problems(model, documents):
    empty = np.empty(0, int)
    fit = searched(model, oracle.corpus_of([empty, *documents, empty], 3))
    assert oracle.raw_z(fit).max() < model.n_topics
    assert np.isfinite(fit._posterior.trace.draws.stats["lp"]).all()


def test_tables_stay_bounded_at_any_size():
    terms = np.random.default_rng(0).integers(100_000, size=3_000_000, dtype=np.int32)
    priors = wu.LDA(500)._priors(range(100_000))
    search = chain.Search(terms, np.arange(0, len(terms) + 1, 10), priors, 0, 1)
    assert search.most_bytes(chains=1, cores=1) < 2**30


def test_a_random_start_is_advised_to_search_and_that_helps():
    model, options = wu.LDA(12, beta=0.05), {"chains": 8, "draws": 40, "tune": 10}
    at_random = searched(model, TRUTH.corpus, init="random", **options).diagnostics()
    assert "sample again with init='search' (--init search)." in " ".join(at_random.findings)
    assert (
        "Nothing more is needed." in searched(model, TRUTH.corpus, **options).diagnostics().findings
    )


def test_intervals_cover_the_truth_after_a_search():
    model, covered = wu.LDA(4, alpha=0.3, beta=0.2), []
    for seed in range(12):
        truth = model.simulate(100, 100, 60, random_seed=seed)
        fit = model.sample(truth.corpus, draws=30, random_seed=seed, cores=1, progressbar=False)
        assert fit._posterior.trace.settings.init == "search"
        overlap = np.sqrt(truth.phi.to_numpy()) @ np.sqrt(fit.phi.to_numpy()).T
        draws = fit.to_datatree()["posterior"].isel(topic=linear_sum_assignment(-overlap)[1])
        for name in ("theta", "phi"):
            low, high = np.quantile(draws[name].to_numpy(), [0.05, 0.95], axis=(0, 1))
            true = getattr(truth, name).to_numpy()
            covered.append(np.mean((low <= true) & (true <= high)))
    shares = np.reshape(covered, (-1, 1, 2))
    print("After a search, the coverage of theta and phi is", shares.mean(axis=(0, 1)).round(3))
    assert (np.abs(shares.mean(axis=0) - 0.9) < 0.03).all()
    assert oracle.errors_in_mcse(shares, 0.9).max() < 4
