"""A run that was cut short says so wherever it is read, and claims nothing."""

import json
import signal

import pytest

import wordurn as wu
from wordurn._cli import main
from wordurn._models.lda.sampler import LDASampler


def test_ctrl_c_during_the_search(sample, monkeypatch, capsys):
    options = {"init": "search", "chains": 4, "draws": 1}
    whole = sample(**options)
    assert whole.diagnostics().reliable == [0, 1]
    assert "its own search" in whole.methods()
    step = LDASampler.start_step

    def interrupted_step(sampler, chain, number, known):
        if (chain, number) == (0, 0):
            signal.raise_signal(signal.SIGINT)
        return step(sampler, chain, number, known)

    monkeypatch.setattr(LDASampler, "start_step", interrupted_step)
    with pytest.warns(wu.WordurnWarning, match="Interrupted during the search"):
        sample(**options).save("fit.nc")
    with pytest.warns(wu.WordurnWarning, match="fit.nc: The run was cut short during the search"):
        loaded = wu.load("fit.nc")
    for fit in loaded, loaded.extend(50, progressbar=False):
        found = fit.diagnostics()
        assert (found.cut_short, found.reliable) == (True, [])
        assert found.settled is found.agree is None
        assert not fit.topics()["reliable"].any()
        assert fit.topics()["cut_short"].all()
        assert "cut short" in fit.effects("year").summary().attrs["notes"][0]
        assert "its own search" not in fit.methods()
        for words in repr(fit), found.findings[0], fit.methods():
            assert "cut short during the search" in words
    assert loaded.to_datatree()["posterior"].attrs["cut_short"] == "during the search"

    assert main(["topics", "fit.nc", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["diagnostics"]["cut_short"] is True
    for command in "prevalence --by=year", "export --out=tables", "report", "methods":
        assert main([*command.split(), "fit.nc"]) == 0
        assert "Warning: fit.nc: The run was cut short" in capsys.readouterr().err


def test_a_run_that_lacks_draws_claims_nothing_until_it_is_finished(sample, before_each_round):
    whole = sample(chains=4, thin=1)
    before_each_round(lambda sweep: sweep == 31 and signal.raise_signal(signal.SIGINT))
    with pytest.warns(wu.WordurnWarning, match="holds 2 of the 5"):
        short = sample(chains=4, thin=1, checkpoint="run.nc")
    with pytest.warns(wu.WordurnWarning, match=r"after 2 of 5 draws.*fit\.extend\(3\)"):
        assert wu.load("run.nc").diagnostics().reliable == short.diagnostics().reliable == []
    resumed = sample(chains=4, thin=1, checkpoint="run.nc")
    for finished in short.extend(3, progressbar=False), resumed, wu.load("run.nc"):
        assert finished.diagnostics().reliable == [0, 1]
        assert finished.methods() == whole.methods()
