"""Starts, checkpoints, kills and clusters, for a collapsed PyMC model."""

import multiprocessing
import os
import signal

import numpy as np
import pymc as pm
import pytest
from collapse.oracle import assert_same_draws, declare, quick

import wordurn as wu

DATA = [0, 0, 1, 2], [0, 1, 0, 2]


@pytest.fixture(scope="module", params=["general", "lanes"])
def model(request):
    if request.param == "general":
        return declare("author_topic")(*DATA, [[1, 1], [1, 0], [0, 1]], 2, 3)
    with pm.Model() as plain:
        theta = pm.Dirichlet("theta", np.ones(2), shape=(3, 2))
        phi = pm.Dirichlet("phi", np.ones(3), shape=(2, 3))
        z = pm.Categorical("z", theta[DATA[0][::-1]])
        pm.Categorical("w", phi[z], observed=DATA[1])
    assert quick(plain, draws=1).attrs["kernel"] == "lanes"
    return plain


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks, so that each start is quick")
@pytest.mark.filterwarnings("ignore:This process.*multi-threaded:DeprecationWarning")
def test_a_run_that_is_killed_and_resumed_gives_the_unbroken_draws(
    model, before_each_round, tmp_path
):
    options = {"tune": 3, "draws": 4, "thin": 2, "chains": 2}
    unbroken, path = quick(model, **options), tmp_path / "run.nc"
    quick(model, **options, checkpoint=tmp_path / "warm.nc")

    def die_at(last):
        before_each_round(lambda sweep: sweep == last and os.kill(os.getpid(), signal.SIGKILL))
        quick(model, **options, checkpoint=path, checkpoint_every=1e-9)

    for last in 2, 6:
        process = multiprocessing.get_context("fork").Process(target=die_at, args=(last,))
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    sweeps = []
    before_each_round(sweeps.append)
    assert_same_draws(quick(model, **options, checkpoint=path, random_seed=None), unbroken)
    assert sweeps[0] == 6


def test_a_cluster_gives_the_local_draws(model, dask_client):
    assert_same_draws(quick(model, chains=3, client=dask_client), quick(model, chains=3))


def test_a_checkpoint_of_other_data_is_refused_and_load_says_what_it_is(tmp_path):
    first, second = (declare("background_words")([0, 0], w, 2, 2) for w in ([0, 1], [1, 1]))
    quick(first, checkpoint=tmp_path / "run.nc")
    with pytest.raises(wu.InputError, match="another model, with variable w="):
        quick(second, checkpoint=tmp_path / "run.nc")
    with pytest.raises(wu.InputError, match="checkpoint of a collapsed PyMC model"):
        wu.load(tmp_path / "run.nc")


@pytest.mark.parametrize("plain", [True, False])
def test_each_chain_starts_from_its_initvals(plain):
    """Under tiny priors no token leaves its start."""
    documents = np.array([1, 0, 1, 0])
    with pm.Model() as model:
        theta = pm.Dirichlet("theta", np.full(3, 1e-9), shape=(2, 3))
        phi = pm.Dirichlet("phi", np.full(2, 1e-9), shape=(3, 2))
        z = pm.Categorical("z", theta[documents])
        pm.Categorical("w", phi[z], observed=documents)
        if not plain:
            pm.Bernoulli("spare", 0.5)
    starts = [[0, 2, 0, 2], [1, 0, 1, 0]]
    drawn = quick(model, chains=2, tune=0, initvals=[{"z": z} for z in starts]).posterior["z"]
    np.testing.assert_array_equal(drawn[:, -1], starts)


@pytest.mark.parametrize(
    ("initvals", "message"),
    [
        ([0, 1], "must map names to values"),
        ([{}], "lists 1 starts for 2 chains"),
        ({"theta": 0.5}, "must be one of 'x', 'z', not 'theta'"),
        ({"z": [0, 1]}, r"must have shape \(4,\)"),
        ({"z": [0, 1, 2, 0]}, r"below 2, but initvals\['z'\]\[2\] is 2"),
        ({"x": [0, 0, 1, 1]}, "give x probability zero"),
    ],
)
def test_bad_initvals_are_named(initvals, message):
    model = declare("author_topic")(*DATA, [[1, 1], [1, 0], [0, 1]], 2, 3)
    with pytest.raises(wu.InputError, match=message):
        quick(model, chains=2, initvals=initvals)
