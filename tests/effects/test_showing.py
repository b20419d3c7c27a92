"""Effects as pictures, and from the command."""

import json

import numpy as np
import pandas as pd
import pytest
from effects.studies import topic_of
from matplotlib import pyplot

import wordurn as wu
from wordurn._cli import main

FORMULA = "party * bs(date, df=3) + (1|author)"


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def run(partisan, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    partisan.rename({topic_of(partisan, 0): "tax"}).save("fit.nc")

    def run(command, *options):
        assert main([command, "fit.nc", *options, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_pictures_show_the_tables(partisan):
    fit = partisan.rename({topic_of(partisan, 0): "$tax$"})
    effects = fit.effects(FORMULA)
    ax = wu.plots.contrast(effects, "party", "D", "R")
    table = effects.contrast("party", "D", "R").sort_values("difference", ascending=False)
    assert np.array(ax.collections[0].get_segments())[..., 0] == pytest.approx(
        table[["lower", "upper"]].to_numpy()
    )
    assert sum(len(points.get_offsets()) for points in ax.collections[-2:]) == 12 * 3
    assert r"\$tax\$" in ax.get_yticklabels()[0].get_text()
    assert "intervals across author" in ax.get_xlabel()

    ax = wu.plots.trend(effects, "$tax$", "date", by="party")
    dates, shares = ax.lines[1].get_data()
    expected = effects.predict(pd.DataFrame({"date": dates, "party": "R"}))
    assert shares == pytest.approx(expected.loc[expected["name"] == "$tax$", "proportion"])
    assert [text.get_text() for text in ax.get_legend().texts] == ["D", "R"]

    ax = wu.plots.wording(fit, "$tax$", "party", cluster="author", top=3)
    assert ax.get_yticklabels()[0].get_text() == "t0_0 (6 of 6)"
    panels = wu.plots.trend(effects, [0, 1, 2], "date", notes=False)
    assert panels[2].lines[0].get_ydata() == pytest.approx(
        wu.plots.trend(effects, 2, "date").lines[0].get_ydata()
    )
    assert panels[0].figure.get_supxlabel() == "date"
    with pytest.raises(wu.InputError, match="needs numbers or dates"):
        wu.plots.trend(effects, 0, "party")


def test_the_command_prints_what_python_gives(run, partisan, tmp_path):
    printed = run(
        "effects", "--formula", FORMULA, "--contrast", "party", "D", "R", "--plot", "a.svg"
    )
    expected = partisan.effects(FORMULA).contrast("party", "D", "R")
    assert [row["upper"] for row in printed["table"]] == pytest.approx(expected["upper"])
    assert printed["notes"] == expected.attrs["notes"]
    assert "<svg" in (tmp_path / "a.svg").read_text()
    run("effects", "--formula", FORMULA, "--contrast", "party", "D", "R", "--out", "a.csv")
    assert pd.read_csv("a.csv")["upper"].to_numpy() == pytest.approx(expected["upper"])

    printed = run(
        "effects", "--formula", FORMULA, "--over", "date", "--by", "party", "--topic", "tax"
    )
    assert {(row["name"], row["party"]) for row in printed["table"]} == {("tax", "D"), ("tax", "R")}
    printed = run("wording", "--topic", "tax", "--by", "party", "--cluster", "author")
    assert printed["table"][0]["term"] == "t0_0"
    printed = run("prevalence", "--by", "date", "--bins", "decade", "--cluster", "author")
    assert {row["clusters"] for row in printed["table"]} == {12}
    assert len(run("topics", "--correlations")) == 3


def test_the_command_fits_a_formula(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    texts = ["ship sail ship anchor", "corn farm corn barn"] * 10
    pd.DataFrame({"text": texts, "coast": [1, 0] * 10}).to_csv("texts.csv", index=False)
    options = "--topics 2 --draws 10 --tune 40 --chains 2 --seed 1 --no-progressbar --out fit.nc"
    seeds = "--seed-words", "sea=ship", "--seed-strength", "scaled"
    assert main(["fit", "texts.csv", "--prevalence", "coast", *seeds, *options.split()]) == 0
    capsys.readouterr()
    assert main(["effects", "fit.nc", "--contrast", "coast", "1", "0", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["table"][0]["lower"] > 0.4
    assert main(["effects", "fit.nc", "--out", "effects.tex"]) == 0
    assert "p_adjusted" in capsys.readouterr().out
    assert "longtable" in (tmp_path / "effects.tex").read_text()


def test_a_trend_over_a_factor_keeps_to_its_levels(partisan):
    week = np.arange(partisan.corpus.n_documents) % 50 * 7
    effects = partisan.with_metadata({"day": week}).effects("C(day)")
    days = wu.plots.trend(effects, 0, "day").lines[0].get_xdata()
    assert list(days) == sorted(set(week))
