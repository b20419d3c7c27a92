"""Seeds, chains, large counts and refusals."""

import subprocess
import sys

import numpy as np
import pytest
from gibbs import oracle

import wordurn as wu
from wordurn._core import memory
from wordurn._engine import store
from wordurn._engine.lda import partial

MODEL = wu.LDA(4)
CORPUS = MODEL.simulate(20, 30, 40, random_seed=1).corpus


@pytest.mark.parametrize("kernel", ["lanes", "sparse", "partial"])
def test_a_chain_is_the_same_whatever_runs_beside_it(kernel, monkeypatch):
    monkeypatch.setattr(partial, "_SMALLEST_RANGE", 10)
    monkeypatch.setattr(partial, "_CELLS_PER_STREAM", 50)
    all_chains = oracle.raw_z(oracle.sample(MODEL, CORPUS, chains=11, kernel=kernel))
    assert len(np.unique(all_chains, axis=0)) == 11
    for chains, cores in (1, 1), (3, 2), (8, 2), (11, 5):
        some = oracle.sample(MODEL, CORPUS, chains=chains, cores=cores, kernel=kernel)
        np.testing.assert_array_equal(oracle.raw_z(some), all_chains[:chains])


def test_sparse_chains_that_share_long_lists_are_those_that_run_alone():
    """Their lists differ in length, and their learned priors differ beside the seeds."""
    model = wu.LDA(200, seed_words={"first": CORPUS.vocabulary[:2]})
    options = {"chains": 7, "tune": 20, "draws": 3, "kernel": "sparse"}
    together, alone = (oracle.sample(model, CORPUS, cores=cores, **options) for cores in (1, 7))
    oracle.assert_same_draws(together, alone)


@pytest.mark.parametrize("kernel", ["lanes", "sparse", "partial"])
def test_thinning_keeps_every_nth_sweep(kernel):
    model = wu.LDA(4, alpha=0.1, beta=0.01)  # On a small corpus, learned priors follow `thin`.
    every = oracle.raw_z(oracle.sample(model, CORPUS, draws=12, kernel=kernel))
    thinned = oracle.raw_z(oracle.sample(model, CORPUS, draws=4, thin=3, kernel=kernel))
    np.testing.assert_array_equal(thinned, every[:, 2::3])


def test_an_unseeded_fit_records_the_seed_that_repeats_it():
    fit = oracle.sample(MODEL, CORPUS, random_seed=None)
    oracle.assert_same_draws(fit, oracle.sample(MODEL, CORPUS, random_seed=fit.random_seed))
    assert (oracle.raw_z(fit) != oracle.raw_z(oracle.sample(MODEL, CORPUS, random_seed=None))).any()


def test_chains_start_from_initvals():
    corpus = oracle.corpus_of([[1, 0] * 20, [2, 3] * 20], 4)
    start = np.array([[0] * 40 + [1] * 40, [1] * 40 + [0] * 40])
    fit = oracle.sample(wu.LDA(2, alpha=1e-3), corpus, chains=2, tune=0, draws=1, initvals=start)
    np.testing.assert_array_equal(oracle.raw_z(fit)[:, 0], start)


@pytest.mark.parametrize(
    ("kernel", "n_documents"), [("lanes", 1), ("lanes", 4), ("sparse", 1), ("partial", 1)]
)
def test_counts_pass_two_to_the_sixteenth(kernel, n_documents):
    """A term seen over a million times, in documents of over 65,535 tokens."""
    corpus = wu.Corpus.from_counts(np.tile([2**20 // n_documents + 9, 3], (n_documents, 1)))
    model = wu.LDA(2, alpha=1, beta=1)
    start = np.arange(corpus.n_tokens) % 16 == 0  # A count that wrapped would upset these shares.
    fit = oracle.sample(model, corpus, chains=1, tune=1, draws=1, kernel=kernel, initvals=start)
    z = oracle.raw_z(fit)
    assert abs(z.mean() - 1 / 16) < 5 * (4 / 16 / corpus.n_tokens) ** 0.5
    expected = oracle.log_joint(corpus, z, *oracle.spelled_out(model, corpus))
    np.testing.assert_allclose(fit.to_datatree()["sample_stats/lp"], expected, rtol=1e-9)


@pytest.mark.parametrize("kernel", ["lanes", "sparse"])
def test_counts_pass_two_to_the_twenty_fourth(kernel):
    n_tokens = 2**24 + 2**22 + 1
    corpus = wu.Corpus._from_arrays(np.zeros(n_tokens, np.int32), [0, n_tokens], ["a"])
    start = np.arange(n_tokens, dtype=np.int32) % 10 == 0
    options = {"chains": 1, "tune": 0, "draws": 1, "store_assignments": False, "initvals": start}
    fit = oracle.sample(wu.LDA(2), corpus, kernel=kernel, **options)
    share = start.mean()
    assert fit._posterior.topic_tokens.values.sum() == n_tokens
    assert abs(fit.theta.iloc[0, 1] - share) < 5 * (2 * share / n_tokens) ** 0.5


def test_a_corpus_past_two_to_the_thirty_first_is_refused():
    terms = np.broadcast_to(np.int32(0), 2**31)
    with pytest.raises(wu.InputError, match="at most 2,147,483,647"):
        MODEL.sample(wu.Corpus._from_arrays(terms, [0, 2**31], ["a"]))


@pytest.mark.parametrize("kernel", ["auto", "partial"])
@pytest.mark.parametrize("prior", [1e-100, 1e-4, 1e15])
def test_extreme_priors_give_finite_answers(prior, kernel):
    corpus = oracle.corpus_of([[0, 0, 1], [], [2]], 4)
    fit = oracle.sample(wu.LDA(5, alpha=prior, beta=prior), corpus, chains=2, kernel=kernel)
    tree = fit.to_datatree(log_likelihood=True)
    for name in "posterior/theta", "posterior/phi":
        np.testing.assert_allclose(tree[name].to_numpy().sum(axis=-1), 1)
    assert np.isfinite(tree["sample_stats/lp"]).all()
    assert np.isfinite(tree["log_likelihood/w"]).all()
    np.testing.assert_allclose(fit.theta.sum(axis=1), 1)


def test_log_joint_keeps_its_digits_under_huge_priors():
    fit = oracle.sample(wu.LDA(4, alpha=1e15, beta=1e15), CORPUS)
    expected = -CORPUS.n_tokens * np.log(4 * CORPUS.n_terms)
    np.testing.assert_allclose(fit.to_datatree()["sample_stats/lp"], expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("model", "chains", "kernel"),
    [
        (wu.LDA(1), 8, "lanes"),
        (wu.LDA(200), 8, "lanes"),
        (wu.LDA(200), 1, "sparse"),
        (wu.LDA(1000), 3, "sparse"),
        (wu.LDA(4, alpha=1e-4, beta=1e-4), 8, "sparse"),
    ],
)
def test_the_kernel_follows_the_shape_and_is_recorded(model, chains, kernel):
    fit = oracle.sample(model, CORPUS, chains=chains, draws=1)
    assert fit.kernel == fit.to_datatree().attrs["kernel"] == kernel


@pytest.mark.parametrize("why", ["memory is short", "they have grown large"])
def test_draws_that_would_crowd_memory_go_to_disk(why, monkeypatch):
    in_memory = oracle.sample(MODEL, CORPUS)
    if why == "memory is short":
        monkeypatch.setattr(store, "packed_bytes", lambda *_: 2 * 10**7)
        monkeypatch.setattr(store, "available_bytes", lambda: 10**7)
    else:
        monkeypatch.setattr(store, "_MOST_IN_MEMORY", len(in_memory._posterior.trace.packed) // 2)
    on_disk = oracle.sample(MODEL, CORPUS)
    assert "mmap" in repr(on_disk._posterior.trace.packed.base.obj)
    memory.release_mapped(on_disk._posterior.trace.packed)
    oracle.assert_same_draws(in_memory, on_disk)


def test_progress_shows_the_rate_on_standard_error(capsys):
    oracle.sample(MODEL, CORPUS, progressbar=True)
    output = capsys.readouterr()
    assert output.out == ""
    assert "20/20" in output.err
    assert "sweeps/s" in output.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": 10**12}, r"needs about [\d,.]+ GB of memory"),
        ({"chains": 10**12}, r"needs about [\d,.]+ GB of memory"),
        ({"draws": 0}, "draws must be at least 1, not 0"),
        ({"thin": 1.5}, "thin must be a whole number, not 1.5"),
        ({"cores": 0}, "cores must be at least 1"),
        ({"random_seed": -1}, "random_seed must be at least 0"),
        ({"kernel": "fast"}, "'auto', 'lanes', 'sparse', 'partial', not 'fast'"),
        ({"initvals": [0, 1]}, r"initvals must have shape \(600,\)"),
        ({"initvals": [0] * 599 + [4]}, r"initvals\[599\] is 4"),
        ({"client": "localhost:8786"}, "must be a dask.distributed.Client"),
        ({"checkpoint": "no/such/folder/run.nc"}, "does not exist"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(wu.InputError, match=message):
        oracle.sample(MODEL, CORPUS, **options)


def test_a_fit_loads_neither_pymc_nor_matplotlib():
    program = """
import sys, wordurn as wu
fit = wu.LDA(2).sample(wu.Corpus.from_tokens([["a", "b"], ["b", "c"]]), progressbar=False)
fit.topics(), fit.diagnostics(), fit.to_datatree()
print(sorted({"pymc", "pytensor", "matplotlib"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
