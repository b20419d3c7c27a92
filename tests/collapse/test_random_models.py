from functools import cache

import pytest
from collapse.oracle import assert_matches_enumeration
from collapse.random_kinds import random_kind
from collapse.random_models import random_model
from collapse.weighing import assert_matches_weighed_prior

import wordurn as wu
from wordurn._engine.general import kernel
from wordurn._engine.general.layout import Layout

SEEDS = range(28)  # benchmarks/declared_calibration.py goes on to more.


@cache
def collapsed(seed):
    return wu.collapse(random_model(seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_model_matches_enumeration(seed):
    sampler = collapsed(seed)
    assert "Integrated out" in repr(sampler)
    assert_matches_enumeration(sampler.model, sampler=sampler)


@pytest.mark.parametrize("seed", range(12))
def test_a_random_model_of_the_other_kinds_matches_its_oracle(seed):
    assert_matches_weighed_prior(*random_kind(seed))


def test_the_random_models_use_every_update():
    layouts = (Layout(collapsed(seed)._read().network) for seed in SEEDS)
    used = {method for layout in layouts for method in layout.methods[:, 2]}
    assert used == {kernel.GENERAL, kernel.ONE_CHILD, kernel.ONE_RUN, kernel.MANY_RUNS}
