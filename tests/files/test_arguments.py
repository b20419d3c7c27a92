"""Arguments, memory and platforms."""

import copy
import io
import pickle
from types import SimpleNamespace

import numba
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import wordurn as wu
from wordurn._core import jit, memory
from wordurn._core.tables import settled, write_blocks, write_table


def test_neither_a_model_nor_a_fit_can_be_changed(fit):
    for model in wu.LDA(2, seed_words={"a": ["ship"]}), wu.LDA(2):
        for same in model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
            with pytest.raises(TypeError, match="does not change"):
                same.seed_words["b"] = ("wheat",)
            assert same == model
    with pytest.raises(AttributeError, match="rename"):
        fit.names = ["a", "b"]


@pytest.mark.parametrize(
    "call",
    [
        lambda fit, sample: sample(store_assignments="false"),
        lambda fit, sample: sample(progressbar="false"),
        lambda fit, sample: sample(checkpoint=True),
        lambda fit, sample: wu.load(None),
        lambda fit, sample: fit.save(None),
        lambda fit, sample: fit.save("a\0b"),
        lambda fit, sample: fit.export(3),
        lambda fit, sample: fit.report(None),
        lambda fit, sample: fit.prevalence("year", population="false"),
        lambda fit, sample: fit.to_datatree(aligned="false"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(fit, sample, call):
    with pytest.raises(wu.InputError, match=r"must be (True or False|a file's name)"):
        call(fit, sample)


def test_without_the_compiler_a_kernel_says_so(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(wu.InputError, match="Unset NUMBA_DISABLE_JIT"):
        jit.compiled(lambda x: x)(1)


def test_the_transformer_takes_scikit_learns_arguments():
    from wordurn.sklearn import LatentDirichletAllocation

    counts = np.array([[9, 7, 0, 0], [0, 0, 8, 6], [6, 8, 0, 1]])
    lda = LatentDirichletAllocation(2, draws=3, tune=10, random_state=0)
    raw = lda.fit_transform(counts, normalize=False)
    np.testing.assert_allclose(raw.sum(axis=1), counts.sum(axis=1) + 0.2)
    np.testing.assert_allclose(raw / raw.sum(axis=1, keepdims=True), lda.transform(counts))
    np.testing.assert_array_equal(raw, lda.transform(counts, normalize=False))
    assert lda.perplexity(counts, sub_sampling=False) == lda.perplexity(counts)


@pytest.mark.parametrize(
    ("membership", "place", "limit_file", "statistics"),
    [
        ("0::/", "", "memory.max", "anon 300\nfile 650\nfile_mapped 600\nshmem 50"),
        ("0::/job/step", "job", "memory.max", "anon 350\nfile 650"),
        ("4:memory:/docker/1\n1:cpu:/", "memory", "memory.limit_in_bytes", "total_rss 350"),
    ],
)
def test_mapped_pages_are_free_under_a_containers_limit(
    folder, monkeypatch, membership, place, limit_file, statistics
):
    (folder / place).mkdir(exist_ok=True)
    (folder / place / limit_file).write_text("1000\n")
    (folder / place / "memory.stat").write_text(statistics)
    (folder / "membership").write_text(membership)
    monkeypatch.setattr(memory, "_CGROUPS", folder)
    monkeypatch.setattr(memory, "_MEMBERSHIP", folder / "membership")
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**6))
    assert memory.available_bytes() == 650
    (folder / place / limit_file).write_text("max\n")
    assert memory.available_bytes() == 10**6


def test_a_datatree_with_odd_ids_and_columns_is_saved():
    ids = pd.date_range("2024-03-30", periods=3, tz="Europe/Paris")
    metadata = {"": [1, 2, 3], ".": ["a\0b", None, "c"], "when": ids}
    corpus = wu.Corpus.from_tokens([["a", "b\0"], ["a"], ["c"]], ids=ids, metadata=metadata)
    fit = wu.LDA(2).sample(corpus, draws=2, tune=2, chains=1, progressbar=False)
    fit.to_datatree().to_netcdf("tree.nc", engine="h5netcdf")
    with xr.open_datatree("tree.nc", engine="h5netcdf") as tree:
        saved = pd.to_datetime(tree["posterior"]["document"].to_numpy(), utc=True)
        assert saved.tolist() == ids.tolist()
        assert tree["constant_data"]["_"].to_numpy().tolist() == [1, 2, 3]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_table_in_blocks_reads_back_whole(folder, format):
    table = pd.DataFrame(
        {
            "x": [1.0, -0.25, np.nan, 1e22],
            "n": pd.array([1, None, 3, 4], "Int64"),
            "half": np.array([0.5, 1, 2, 3], np.float16),
            "yes": [True, False, True, True],
            "text": [None, None, 'a "b",\nc', "語"],
            "kind": pd.Categorical([1, 2, None, 1]),
            "day": pd.to_datetime(["2024-01-01 00:00"] * 3 + ["2024-01-02 10:30"]),
        }
    ).rename_axis("id")
    write_table(table, whole := folder / f"whole.{format}")
    parts = settled(table, format)
    write_blocks([parts[:2], parts[2:]], folder / "blocks", format)
    if format == "parquet":
        pd.testing.assert_frame_equal(pd.read_parquet("blocks"), pd.read_parquet(whole))
        return
    assert (folder / "blocks").read_bytes() == whole.read_bytes()
    assert whole.read_bytes().startswith('\ufeff"id","x"'.encode())
    expected = pd.read_csv(io.StringIO(table.to_csv()))
    pd.testing.assert_frame_equal(pd.read_csv(whole), expected)
