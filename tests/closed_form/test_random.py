"""`benchmarks/closed_forms.py` runs the same on many more seeds, and against NUTS."""

import pytest

import wordurn as wu
from closed_form.random_models import conjugate, linear_gaussian

every_kind = pytest.mark.parametrize("build", [conjugate, linear_gaussian])


@every_kind
def test_the_evidence_is_scipys(build):
    for seed in range(20):
        model, evidence = build(seed)
        assert wu.closed_form(model).log_evidence == pytest.approx(evidence, abs=1e-8), seed


@every_kind
def test_near_misses_are_refused(build):
    for seed in range(20):
        with pytest.raises(wu.InputError, match="No closed form was found, because of"):
            wu.closed_form(build(seed, miss=True)[0])
