"""Ctrl-C, extending, checkpoints, kills and clusters."""

import itertools
import multiprocessing
import os
import signal
import time

import numpy as np
import pytest
from gibbs import oracle

import wordurn as wu
from wordurn._core.interrupts import whole_results_only
from wordurn._engine.checkpoint import Checkpoint
from wordurn._engine.placement import RemoteChains

MODEL = wu.LDA(4)
CORPUS = MODEL.simulate(30, 40, 50, random_seed=1).corpus
VARIANTS = {
    "lanes": (MODEL, {}),
    "sparse": (MODEL, {"kernel": "sparse"}),
    "partial": (MODEL, {"kernel": "partial", "chains": 1}),
    "optimized": (MODEL, {"optimize_priors": True}),
    "hyperpriors": (wu.LDA(4, alpha_hyperprior=(2, 4), beta_hyperprior=(2, 40)), {"chains": 2}),
}


def press_ctrl_c_at(when):
    return lambda sweep: sweep == when and signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("variant", VARIANTS)
def test_ctrl_c_returns_the_draws_so_far_and_extend_goes_on(variant, before_each_round, tmp_path):
    model, options = VARIANTS[variant]
    unbroken = oracle.sample(model, CORPUS, thin=3, **options)
    before_each_round(press_ctrl_c_at(22))
    with pytest.warns(wu.WordurnWarning, match="holds 4 of the 10 draws"):
        fit = oracle.sample(model, CORPUS, thin=3, **options)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    fit.save(tmp_path / "fit.nc")
    with pytest.warns(wu.WordurnWarning, match="cut short after 4 of 10 draws"):
        loaded = wu.load(tmp_path / "fit.nc")
    oracle.assert_same_draws(loaded.extend(6, progressbar=False), unbroken)


def test_ctrl_c_while_tuning_keeps_the_state_and_the_checkpoint(before_each_round, tmp_path):
    options = {"optimize_priors": True, "tune": 30, "checkpoint": tmp_path / "run.nc"}
    unbroken = oracle.sample(MODEL, CORPUS, **options | {"checkpoint": None})
    before_each_round(press_ctrl_c_at(12))
    with pytest.warns(wu.WordurnWarning, match="after 13 of 30 tuning sweeps"):
        assert oracle.sample(MODEL, CORPUS, **options).n_draws == 1
    with pytest.raises(wu.InputError, match="no draws yet"):
        wu.load(options["checkpoint"])
    oracle.assert_same_draws(oracle.sample(MODEL, CORPUS, **options, random_seed=None), unbroken)


def test_ctrl_c_raises_where_a_short_run_would_mislead(before_each_round):
    before_each_round(press_ctrl_c_at(12))
    with pytest.raises(KeyboardInterrupt), whole_results_only():
        oracle.sample(MODEL, CORPUS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"corpus": CORPUS[1:]}, "is of another corpus"),
        ({"model": wu.LDA(4, beta=0.02)}, "another model, with beta=0.01, not 0.02"),
        ({"random_seed": 2}, "random_seed=1, not 2"),
        ({"thin": 2, "chains": 4}, "chains=8, not 4; thin=1, not 2"),
        ({"initvals": np.zeros(CORPUS.n_tokens)}, "was made with initvals='none', not"),
        ({"draws": 5}, "already holds 10 draws"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_kept(change, message, tmp_path):
    call = {"model": MODEL, "corpus": CORPUS, "checkpoint": tmp_path / "run.nc"}
    oracle.sample(**call)
    before = call["checkpoint"].read_bytes()
    with pytest.raises(wu.InputError, match=message):
        oracle.sample(**call | change)
    assert call["checkpoint"].read_bytes() == before


def test_a_file_that_is_no_checkpoint_is_never_overwritten(tmp_path):
    (path := tmp_path / "thesis.txt").write_text("Chapter 1")
    with pytest.raises(wu.InputError, match="not a wordurn fit"):
        oracle.sample(MODEL, CORPUS, checkpoint=path)
    assert path.read_text() == "Chapter 1"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks, so that each start is quick")
@pytest.mark.filterwarnings("ignore:This process.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("variant", ["optimized", "sparse"])
def test_twenty_kills_change_no_draw(variant, before_each_round, monkeypatch, tmp_path):
    model, options = VARIANTS[variant]
    options = {**options, "tune": 12, "draws": 300}
    path, context = tmp_path / "run.nc", multiprocessing.get_context("fork")
    unbroken = oracle.sample(model, CORPUS, **options)
    unbroken.save(tmp_path / "warm.nc")
    wu.load(tmp_path / "warm.nc")
    saves, sweeps_resumed = context.RawValue("i", 0), context.RawArray("i", 400)

    def child():
        save, rounds = Checkpoint.save, itertools.count()

        def counted_save(*arguments):
            save(*arguments)
            saves.value += 1

        monkeypatch.setattr(Checkpoint, "save", counted_save)
        before_each_round(lambda sweep: next(rounds) or sweeps_resumed.__setitem__(sweep, 1))
        oracle.sample(model, CORPUS, **options, checkpoint=path, checkpoint_every=1e-9)

    # Saves follow every sweep and take most of the time, so most kills land inside one.
    for delay in np.random.default_rng(0).uniform(0, 0.1, 20):
        saves.value, process = 0, context.Process(target=child)
        process.start()
        while not saves.value and process.is_alive():
            time.sleep(0.005)
        time.sleep(delay)
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    assert sum(sweeps_resumed) == 20, "each run should start where the one before saved"
    oracle.assert_same_draws(oracle.sample(model, CORPUS, **options, checkpoint=path), unbroken)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["run.nc", "warm.nc"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_cluster_gives_the_local_draws(variant, dask_client):
    model, options = VARIANTS[variant]
    local = oracle.sample(model, CORPUS, **options)
    oracle.assert_same_draws(oracle.sample(model, CORPUS, **options, client=dask_client), local)


@pytest.mark.parametrize("variant", ["lanes", "partial"])
def test_losing_a_worker_changes_no_draw(variant, dask_client, before_each_round):
    model, options = VARIANTS[variant]
    local, killed = oracle.sample(model, CORPUS, **options), []

    def kill_a_worker_that_holds_data(sweep):
        if sweep == 13:
            address = max((held := dask_client.has_what()), key=lambda worker: len(held[worker]))
            killed.append(dask_client.run(os.getpid, workers=[address])[address])
            os.kill(killed[0], signal.SIGKILL)

    before_each_round(kill_a_worker_that_holds_data, RemoteChains)
    oracle.assert_same_draws(oracle.sample(model, CORPUS, **options, client=dask_client), local)
    dask_client.wait_for_workers(2)
    assert killed[0] not in dask_client.run(os.getpid).values()
