"""A corpus inside a netCDF file."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from wordurn import Corpus, InputError
from wordurn._corpus import saving
from wordurn._corpus.matching import match


def reloaded(corpus, folder):
    path = folder / "corpus.nc"
    xr.DataTree.from_dict({"corpus": saving.to_datatree(corpus)}).to_netcdf(path, engine="h5netcdf")
    with xr.open_datatree(path, engine="h5netcdf") as tree:
        return saving.from_datatree(tree["corpus"])


METADATA = {
    "float": [1.5, np.nan, -np.inf],
    "big": pd.array([2**60 + 1, None, 0], "Int64"),
    "small": np.array([1, 2, 3], np.uint8),
    "flag": [True, None, False],
    "document": ["", None, "a\0b 中"],
    "0": pd.Categorical([3, None, 1], [3, 2, 1], ordered=True),
    "when": pd.to_datetime(["2020-01-01", None, "1790-01-08"]).tz_localize("UTC"),
    "day": [datetime.date(2020, 1, 31)] * 3,
    "month": pd.period_range("2020", periods=3, freq="M"),
    "wait": pd.to_timedelta([1, None, 3], unit="s"),
    "band": pd.cut([1, 2, 3], 2),
    "a/b": [["x"], {"y": 1}, 3],
    7: [None, None, None],
}


@pytest.mark.parametrize(
    "ids", [None, [5, 3, 2**40], ["007", "7", "é"], pd.date_range("2020", periods=3)]
)
def test_everything_comes_back(ids, tmp_path):
    texts = ["New York \0 cafés " * 400, "", "研究方法"]
    corpus = Corpus.from_texts(texts, ids=ids, metadata=METADATA, phrases=["new york"])
    loaded = reloaded(corpus, tmp_path)
    pd.testing.assert_frame_equal(loaded.metadata, corpus.metadata, check_freq=False)
    assert loaded.metadata.big.iloc[0] == 2**60 + 1
    assert loaded.to_tokens() == corpus.to_tokens()
    assert (loaded.texts, loaded.notes) == (tuple(texts), corpus.notes)
    assert loaded._preprocessing == corpus._preprocessing
    assert loaded._fingerprint() == corpus._fingerprint()


def test_odd_terms_and_no_tokens_come_back(tmp_path):
    corpus = Corpus.from_tokens([["", "nan", "a\0", " "], []])
    assert reloaded(corpus, tmp_path).to_tokens() == corpus.to_tokens()
    assert reloaded(corpus[1], tmp_path).to_tokens() == [[]]


def test_a_loaded_corpus_asks_for_the_tokens_of_a_users_function(tmp_path):
    def at_bars(text):
        return text.split("|")

    corpus = Corpus.from_texts(["red ant|Bee"], tokenizer=at_bars)
    assert match(corpus, ["Bee|red ant"]).corpus.to_tokens() == [["Bee", "red ant"]]
    loaded = reloaded(corpus, tmp_path)
    with pytest.raises(InputError, match=r"function at_bars.*lists of tokens"):
        match(loaded, ["Bee"])
    for new in ([["Bee"]], Corpus.from_texts(["Bee"], tokenizer=at_bars, min_length=2)):
        assert match(loaded, new).corpus.to_tokens() == [["Bee"]]


def test_the_saved_stop_words_rule_and_not_the_installed_ones():
    node = saving.to_datatree(Corpus.from_texts(["the cat"]))
    settings = json.loads(node["settings"].to_numpy().tobytes())
    settings["preprocessing"]["stop_words"] = ["zebra"]
    data = node.to_dataset().drop_vars("settings")
    data["settings"] = "bytes", np.frombuffer(json.dumps(settings).encode(), np.uint8)
    loaded = saving.from_datatree(xr.DataTree(data))
    assert match(loaded, ["zebra cat", "the the"]).unseen.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("terms", np.array([0, 2], np.int32)),
        ("terms", np.array([0.0, 1.0])),
        ("offsets", np.array([0, 3, 2])),
        ("offsets", np.array([0, 2])),
        ("documents", np.zeros(9, np.uint8)),
        ("settings", np.frombuffer(b"{}", np.uint8)),
    ],
)
def test_damage_is_refused_before_a_kernel_sees_it(name, values):
    data = saving.to_datatree(Corpus.from_tokens([["a"], ["b"]])).to_dataset().drop_vars(name)
    data[name] = "other", values
    with pytest.raises(InputError, match="damaged"):
        saving.from_datatree(xr.DataTree(data))


def test_a_newer_format_is_refused():
    node = saving.to_datatree(Corpus.from_tokens([["a"]]))
    node.attrs["corpus_format"] = 2
    with pytest.raises(InputError, match="Upgrade"):
        saving.from_datatree(node)
