"""Conjugate models on the command line: their priors, and their data as people save them."""

import json

import numpy as np
import pandas as pd
import pytest

import wordurn as wu
from conjugate.cases import every_pair
from wordurn._cli import main
from wordurn._cli.conjugate_input import MODEL_NAMES, build_model, read_data
from wordurn._cli.options import Reading

COIN, BINOMIAL = wu.BetaBernoulli(1, 1), wu.BetaBinomial(1, 1)
DIE = wu.DirichletMultinomial(1)
COLOURS = wu.DirichletCategorical(1, categories=["red", "blue"])


@pytest.fixture
def read(tmp_path):
    def read(model, text, *columns, **options):
        (tmp_path / "data.csv").write_text(text, encoding="utf-8")
        return read_data("", model, tmp_path / "data.csv", list(columns), Reading(**options))

    return read


@every_pair
def test_every_pair_can_be_compared(case, tmp_path, capsys):
    [name] = [n for n in MODEL_NAMES if n.replace("-", "") == type(case.prior).__name__.lower()]
    arguments = case.prior._arguments().items()
    prior = " ".join(f"{key}={','.join(map(str, np.ravel(value)))}" for key, value in arguments)
    pd.DataFrame(case.data).to_csv(tmp_path / "data.csv", header=False, index=False)
    command = ["compare", str(tmp_path / "data.csv"), "--model", name, "--prior", prior]
    command += ["--posterior", str(tmp_path / "draws.nc"), "--json", "--seed", "1"]
    for model, status in ((case.prior.update(case.data), 0), (case.prior, 1)):
        model.to_datatree(random_seed=1).to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
        assert main(command) == status
        assert json.loads(capsys.readouterr().out)["verdict"] == ("agree", "disagree")[status]


def test_priors():
    for spelling in (["alpha=5 beta=1e+1"], ["alpha=5,beta=10"], ["Alpha = 5", "beta=10"]):
        assert build_model("beta-bernoulli", spelling) == wu.BetaBernoulli(5, 10)
    mixture = build_model("beta-bernoulli", ["weight=0.9 at=0.5 + weight=0.1 alpha=1 beta=1"])
    assert mixture == wu.Mixture([COIN.at(0.5), COIN], [0.9, 0.1])
    assert build_model("dirichlet-categorical", ["alpha=1 categories=red,blue"]) == COLOURS
    null = build_model("normal-known-variance", ["at=-1 noise-sigma=2"])
    assert null == wu.NormalKnownVariance(0, 1, noise_sigma=2).at(-1)
    groups = build_model("hierarchical-beta-binomial", ["concentration_bounds=1,50"])
    assert groups == wu.Hierarchical(wu.BetaBinomial, concentration_bounds=(1, 50))


@pytest.mark.parametrize(
    ("name", "prior", "message"),
    [
        ("coin", "", "beta-bernoulli"),
        ("beta-bernoulli", "alpha=5", "needs beta"),
        ("beta-bernoulli", "5,5", "such as alpha=5"),
        ("beta-bernoulli", "alpha=5 beta=x", "not 'x'"),
        ("beta-bernoulli", "alpha=0,5 beta=1", "alpha"),
        ("beta-bernoulli", "alpha=5 beta=5 mu=1", "but not mu"),
        ("beta-bernoulli", "alpha=5 beta=5 alpha=1", "twice"),
        ("beta-bernoulli", "at=0.5 alpha=1", "but not alpha"),
        ("beta-bernoulli", "at=0.5 weight=1 + at=0.2", "every component"),
        ("hierarchical-beta-binomial", "alpha=1", "but not alpha"),
    ],
)
def test_bad_priors(name, prior, message):
    with pytest.raises(wu.InputError, match=message):
        build_model(name, [prior])


@pytest.mark.parametrize(
    "text",
    [
        "1\n0\n1\n",
        "1,0,1",
        "\ufeffflip\r\n1\r\n\r\n0\r\n1.0\r\n",
        "My coin, 2024\n\nflip\nTRUE\nFALSE\nTRUE\n",
        ",flip\n0,1\n1,0\n2,1\n",
        "Flips of 3 March\nwho;flip\nAnn;1\nBo;0\nCy;1\nTotal;2\n",
    ],
)
def test_flips_as_people_save_them(read, text):
    assert read(COIN, text).tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("y,n\n1,10\n2,20\n", []),
        ("Trials\tSuccesses\n10\t1\n20\t2\n", []),
        ("coin,heads,tails\na,1,9\nb,2,18\n", []),
        ("1,10\n2,20\n", []),
        ("year,visits,sales\n2020,10,1\n2021,20,2\n", ["Sales", "visits"]),
    ],
)
def test_successes_and_trials(read, text, columns):
    assert read(BINOMIAL, text, *columns).to_numpy().tolist() == [[1, 10], [2, 20]]


def test_counts_wide_or_long(read):
    expected = DIE.update({"1": 5, "2": 0, "3": 7})
    assert DIE.update(read(DIE, "face,count\n1,5\n2,0\n3,7\n")) == expected
    assert DIE.update(read(DIE, "1,2,3\n4,0,3\n1,0,4\n", header_row=1)) == expected
    table = read(DIE, "group,a,b,Total\nx,1,2,3\ny,3,4,7\n")
    assert table.to_dict() == {"a": {"x": 1, "y": 3}, "b": {"x": 2, "y": 4}}


def test_labels_and_workbooks(read, tmp_path):
    assert read(COLOURS, "colour\nred\n blue\n") == read(COLOURS, "red\nblue\n") == ["red", "blue"]
    pd.DataFrame({"flip": [1, 0, 1]}).to_excel(tmp_path / "flips.xlsx")
    assert read_data("", COIN, tmp_path / "flips.xlsx", None, Reading()).tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("model", "text", "message"),
    [
        (COIN, "flip\n", "a header but no rows"),
        (COIN, "NA\n1\n", "row 1.*'NA'"),
        (COIN, "flip\n1\nheads\n", "row 3.*'heads'"),
        (COIN, "who,flip\nAnn,\nBo,1\nCy,0\n", "row 2.*is empty"),
        (COIN, "flip\n#DIV/0!\n1\n", "row 2.*is empty"),
        (COIN, "who,flip\nAnn,about 1\nBo,1\n", "row 2.*not a number"),
        (COIN, "who,flip\nAnn,1\nBo,0\nTotal,5\n", "row 4.*does not sum"),
        (DIE, "a,b,c\n4,,3\n", "'b' is empty"),
        (COIN, "a,b\n1,0\n", "--column"),
        (COIN, "time\n1,5\n2,5\n", "row 2: this could be the header"),
        (BINOMIAL, "won,lost\n1,9\n", "--column twice"),
        (BINOMIAL, "y,n\n1,\n2,20\n3,30\n", "row 2.*is empty"),
        (DIE, "1,2,3\n4,0,3\n", "--header-row"),
        (COLOURS, "Red\nblue\n", "row 1.*'Red'"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*errors such as")
def test_doubtful_tables_are_refused(read, model, text, message):
    with pytest.raises(wu.InputError, match=message):
        read(model, text)
