"""A searched run is chosen, repeated, stopped and resumed like any other."""

import signal

import numpy as np
import pytest
from gibbs import oracle

import wordurn as wu
from wordurn._models.lda.search import chain
from wordurn.sklearn import LatentDirichletAllocation

MODEL = wu.LDA(4)
SMALL = MODEL.simulate(30, 40, 50, random_seed=1).corpus
LARGE = MODEL.simulate(100, 100, 200, random_seed=1).corpus


def settings_of(fit):
    settings = fit._posterior.trace.settings
    return settings.init, settings.search_effort, settings.tune, settings.thin


@pytest.mark.parametrize(
    ("corpus", "options", "expected"),
    [
        (SMALL, {}, ("random", 1, 2000, 5)),
        (SMALL, {"init": "search"}, ("search", 1, 2000, 2)),
        (SMALL, {"search_effort": 3}, ("search", 3, 2000, 2)),
        (LARGE, {}, ("search", 1, 2000, 2)),
        (LARGE, {"tune": 7}, ("search", 1, 7, 2)),
        (LARGE, {"optimize_priors": True}, ("search", 1, 2000, 2)),
        (LARGE, {"init": "random"}, ("random", 1, 2000, 5)),
        (LARGE, {"init": "search", "initvals": np.zeros(10_000)}, ("random", 1, 2000, 5)),
    ],
)
def test_the_start_and_the_tuning_that_are_chosen(corpus, options, expected):
    defaults = {"tune": None, "thin": None, "chains": 1, "draws": 1}
    fit = oracle.sample(MODEL, corpus, **defaults | options)
    assert settings_of(fit) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": "spectral"}, "init must be"),
        ({"search_effort": 0}, "search_effort must be"),
        ({"search_effort": 1.5}, "search_effort must be"),
        ({"init": "random", "search_effort": 2}, "makes no search"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(wu.InputError, match=message):
        oracle.sample(MODEL, SMALL, **options)


def test_the_transformer_and_selection_pass_the_options_on():
    lda = LatentDirichletAllocation(4, draws=1, chains=1, search_effort=2, random_state=0)
    assert settings_of(lda.fit(SMALL.to_counts()).fit_) == ("search", 2, 2000, 2)
    with pytest.raises(wu.InputError, match="makes no search"):
        wu.select_topics(SMALL, [2, 3], init="random", search_effort=2, progressbar=False)


@pytest.mark.parametrize("kernel", ["lanes", "sparse", "partial"])
def test_a_chain_depends_on_its_seed_alone(kernel):
    z = oracle.raw_z(oracle.sample(MODEL, LARGE, chains=3, kernel=kernel))
    fewer = oracle.sample(MODEL, LARGE, chains=2, cores=2, kernel=kernel)
    np.testing.assert_array_equal(oracle.raw_z(fewer), z[:2])
    assert (z[0] != z[1]).any()


def test_dask_gives_the_same_draws(dask_client):
    fits = (oracle.sample(MODEL, LARGE, chains=2, client=client) for client in (None, dask_client))
    oracle.assert_same_draws(*fits)


@pytest.fixture
def ctrl_c_at(monkeypatch):
    """Cut the search into small steps, press Ctrl-C once, and list the steps that chain 0 takes."""
    monkeypatch.setattr(chain, "_STEP_WORK", 2**19)
    step, taken = chain.Search.step, []

    def install(when):
        def watched(self, which, number, known):
            if which == 0:
                taken.append(number)
                if number == when % self.n_steps:
                    signal.raise_signal(signal.SIGINT)
            return step(self, which, number, known)

        monkeypatch.setattr(chain.Search, "step", watched)
        return taken

    return install


@pytest.mark.parametrize("when", [0, 4, -2, -1])
def test_ctrl_c_and_checkpoints_cover_the_search(when, ctrl_c_at, tmp_path):
    unbroken = oracle.sample(MODEL, LARGE, chains=2)
    taken, options = ctrl_c_at(when), {"chains": 2, "checkpoint": tmp_path / "run.nc"}
    with pytest.warns(wu.WordurnWarning, match="during the search"):
        assert oracle.sample(MODEL, LARGE, **options).n_draws == 1
    oracle.assert_same_draws(oracle.sample(MODEL, LARGE, **options), unbroken)
    assert taken == list(range(unbroken._posterior.trace.start_steps))


def test_a_saved_search_of_another_shape_is_refused(ctrl_c_at, monkeypatch, tmp_path):
    ctrl_c_at(0)
    with pytest.warns(wu.WordurnWarning, match="during the search"):
        oracle.sample(MODEL, LARGE, checkpoint=tmp_path / "run.nc")
    monkeypatch.setattr(chain, "_MOST_CELLS", 500)
    with pytest.raises(wu.InputError, match="search is that of another release"):
        oracle.sample(MODEL, LARGE, checkpoint=tmp_path / "run.nc")


def test_a_checkpoint_resumes_as_it_began(tmp_path):
    options = {"chains": 1, "thin": None, "checkpoint": tmp_path / "run.nc"}
    oracle.sample(MODEL, LARGE, **options, init="random", tune=None, draws=1)
    resumed = oracle.sample(MODEL, LARGE, **options, tune=None)
    unbroken = oracle.sample(MODEL, LARGE, chains=1, init="random", tune=None, thin=5)
    oracle.assert_same_draws(resumed, unbroken)
    with pytest.raises(wu.InputError, match="init='random', not 'search'"):
        oracle.sample(MODEL, LARGE, **options, tune=None, init="search")
