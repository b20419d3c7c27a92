"""The sharded sampler is exact, and its draws depend on the seed alone."""

import itertools
import os
import signal

import numpy as np
import pandas as pd
import pytest
from gibbs import oracle
from scipy import stats
from shards.inline import InlineClient

import wordurn as wu
from wordurn._engine.shards.checkpoint import ShardCheckpoint
from wordurn._models.lda.sharded import sampler

LIMIT = 5  # Student's t on 15 degrees of freedom passes this once in 6,000.
MODEL = wu.LDA(3, seed_words={"sea": ["seaa"]})
BRIEF = {"chains": 2, "tune": 8, "draws": 3, "thin": 2, "random_seed": 1, "progressbar": False}


def tiny(documents, folder):
    for number, tokens in enumerate(documents):
        pd.DataFrame({"tokens": [[*tokens]]}).to_parquet(folder / f"{number}.parquet")
    return wu.read_corpus(folder, client=InlineClient(2))


def assert_same_run(one, other):
    traces = one._posterior.trace, other._posterior.trace
    for kind in "stats", "values":
        np.testing.assert_equal(*(getattr(trace.draws, kind) for trace in traces))
    pd.testing.assert_frame_equal(one.phi, other.phi, check_exact=True)


def test_assignments_match_enumeration(tmp_path):
    corpus = tiny(["aab", "bcc", "da"], tmp_path)
    model = wu.LDA(3, alpha=[0.2, 1, 3], beta=[0.3, 1, 0.4, 2])
    fit = oracle.sample(model, corpus, chains=16, draws=120)
    z, exact = oracle.raw_z(fit), oracle.exact_features(model, corpus.sample)
    assert oracle.errors_in_mcse(oracle.features(z), exact).max() < LIMIT
    wrong = oracle.exact_features(wu.LDA(3, alpha=[0.2, 1, 1.5], beta=model.beta), corpus.sample)
    assert oracle.errors_in_mcse(oracle.features(z), wrong).max() > LIMIT
    expected = oracle.log_joint(corpus.sample, z, *oracle.spelled_out(model, corpus))
    np.testing.assert_allclose(fit.to_datatree()["sample_stats/lp"], expected, rtol=1e-12)


def test_learned_priors_match_quadrature(tmp_path):
    corpus, gammas = tiny(["aaaa", "bbbb"], tmp_path), ((2, 3), (1.5, 2))
    nodes = [stats.gamma.ppf((np.arange(12) + 0.5) / 12, a, scale=1 / b) for a, b in gammas]
    grid = np.array(list(itertools.product(nodes[0], nodes[0], nodes[1])))
    local = corpus.sample
    z = oracle.every_assignment(local, 2)
    logs = [oracle.log_joint(local, z, row[:2], np.full((2, 2), row[2])) for row in grid]
    weights = np.exp(logs).sum(axis=1)
    medians = [stats.gamma.median(a, scale=1 / b) for a, b in gammas]
    model = wu.LDA(2, alpha_hyperprior=gammas[0], beta_hyperprior=gammas[1])
    drawn = oracle.sample(model, corpus, chains=16, tune=20, draws=80).to_datatree(aligned=False)
    below = np.stack([drawn["posterior/alpha"][..., 1], drawn["posterior/beta"]], axis=-1) < medians
    assert (
        oracle.errors_in_mcse(below, weights @ (grid[:, 1:] < medians) / weights.sum()).max()
        < LIMIT
    )
    assert oracle.errors_in_mcse(below, 0.5).max() > LIMIT, "the data should move the prior"


def test_a_run_passes_the_check_on_the_whole_corpus(parts):
    corpus = wu.read_corpus(parts, client=InlineClient(3))
    fit = oracle.sample(wu.LDA(3), corpus, chains=2, tune=100, draws=20, thin=5)
    assert wu.validate(fit, random_seed=1, progressbar=False).verdict == "agree"


@pytest.fixture(scope="module")
def unbroken(parts, read):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampler, "SEARCHED_TOKENS", 5000)
        yield MODEL.sample(read(parts, InlineClient(1)), init="search", **BRIEF)


def test_a_lost_worker_and_a_lost_client_change_no_draw(
    unbroken, corpus, parts, read, dask_client, tmp_path, before_each_round
):
    """Two processes begin the run, and five other workers end it."""
    options, killed = {"checkpoint": tmp_path / "run", "init": "search", **BRIEF}, []

    def trouble(sweep):
        if sweep == 5 and not killed:
            killed.append(min(dask_client.run(os.getpid).values()))
            os.kill(killed[0], signal.SIGKILL)
        elif sweep == 11 and len(killed) == 1:
            killed.append("the client")
            raise ConnectionError

    before_each_round(trouble)
    with pytest.raises(ConnectionError):
        MODEL.sample(corpus, checkpoint_every=1e-9, **options)
    dask_client.wait_for_workers(2)
    assert killed[0] not in dask_client.run(os.getpid).values()
    assert_same_run(MODEL.sample(read(parts, InlineClient(5)), **options), unbroken)
    assert len(list((tmp_path / "run").iterdir())) == 2


def test_a_checkpoint_is_checked_and_outlasts_a_failed_save(
    unbroken, parts, read, tmp_path, monkeypatch
):
    corpus = read(parts, InlineClient(2))
    options = {"checkpoint": tmp_path, "init": "search", **BRIEF}
    MODEL.sample(corpus, **options | {"draws": 1})
    with monkeypatch.context() as patch:
        patch.setattr(ShardCheckpoint.__base__, "save", lambda *_: False)
        MODEL.sample(corpus, **options | {"draws": 2})
    assert_same_run(MODEL.sample(corpus, **options), unbroken)
    with pytest.raises(wu.InputError, match="another corpus"):
        MODEL.sample(read(parts, InlineClient(2), max_terms=29), **options)
    damaged = next(tmp_path.glob("shards-*/1-*"))
    damaged.write_bytes(damaged.read_bytes()[:-99])
    with pytest.raises(wu.InputError, match="missing or damaged"):
        MODEL.sample(corpus, **options | {"draws": 4})


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ({"prevalence": "place"}, {}),
        ({"bursty": True}, {}),
        ({"content": "place"}, {}),
        ({}, {"kernel": "lanes"}),
        ({}, {"store_assignments": True}),
        ({}, {"initvals": [0]}),
    ],
)
def test_what_shards_cannot_do_is_refused_by_name(corpus, model, options):
    with pytest.raises(wu.InputError, match=f"cannot take {next(iter(model | options))}"):
        wu.LDA(3, **model).sample(corpus, **options)
