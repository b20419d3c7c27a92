"""A chain decides for itself how long to tune."""

import signal

import numpy as np
import pytest
from gibbs import oracle

import wordurn as wu
from wordurn._engine.tuning import LOOK_EVERY, has_stopped_climbing
from wordurn._models.lda import bound

CORPUS = wu.LDA(8, alpha=0.5, beta=0.1).simulate(150, 60, 300, random_seed=1).corpus
OWN = {"tune": None, "draws": 3}


@pytest.fixture(autouse=True)
def _brief(monkeypatch):
    monkeypatch.setitem(bound._LEAST_TUNE, "random", 100)
    monkeypatch.setattr(bound, "_MOST_TUNE", 240)


def test_the_rule_tells_a_climb_from_noise():
    noise = np.random.default_rng(1).normal(size=(400, 12))
    assert np.mean([has_stopped_climbing(one) for one in noise]) > 0.95
    climbing = noise + 0.1 * LOOK_EVERY * np.arange(12)
    assert np.mean([has_stopped_climbing(one) for one in climbing]) < 0.05


@pytest.mark.parametrize("kernel", ["lanes", "sparse"])
def test_a_chain_is_the_same_whichever_run_beside_it(kernel):
    many, few = (oracle.sample(wu.LDA(8), CORPUS, chains=n, kernel=kernel, **OWN) for n in (8, 3))
    tuned = many.diagnostics().chains["tuning"]
    assert 100 <= tuned.min() < tuned.max() <= 240
    assert f"discarded {tuned.min()} to {tuned.max()} sweeps (until" in many.methods()
    np.testing.assert_array_equal(oracle.raw_z(many)[:3], oracle.raw_z(few))


def test_a_run_resumes_while_some_chains_wait(tmp_path, before_each_round):
    whole = oracle.sample(wu.LDA(8), CORPUS, **OWN)
    when = int(whole.diagnostics().chains["tuning"].min()) + 7
    options = {"checkpoint": tmp_path / "run.nc", "checkpoint_every": 1e6, **OWN}

    def interrupt(sweep):
        if sweep == when:
            signal.raise_signal(signal.SIGINT)

    before_each_round(interrupt)
    with pytest.warns(wu.WordurnWarning, match="of up to 240 tuning sweeps"):
        oracle.sample(wu.LDA(8), CORPUS, **options)
    oracle.assert_same_draws(oracle.sample(wu.LDA(8), CORPUS, **options), whole)


def test_workers_tune_alike(dask_client):
    fits = (
        oracle.sample(wu.LDA(8), CORPUS, client=client, **OWN) for client in (None, dask_client)
    )
    oracle.assert_same_draws(*fits)
