"""Workers read the corpus that one machine would."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from shards.inline import InlineClient

import wordurn as wu
from wordurn._corpus.shards import types

WRITERS = {
    "parquet": lambda table, path: table.to_parquet(path, index=False),
    "csv": lambda table, path: table.to_csv(path, index=False),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
}


def written(folder, tables, format="csv"):
    for number, table in enumerate(tables):
        WRITERS[format](pd.DataFrame(table), folder / f"{number}.{format}")
    return folder


def test_a_cluster_holds_the_local_corpus_and_the_client_a_sample(corpus, table):
    local, shards = wu.read_corpus(table), [each.result() for each in corpus._shards.futures]
    assert corpus.vocabulary == local.vocabulary
    assert (corpus.n_documents, corpus.n_tokens) == (local.n_documents, local.n_tokens)
    np.testing.assert_array_equal(np.concatenate([each.terms for each in shards]), local.terms)
    pd.testing.assert_frame_equal(pd.concat([each.metadata for each in shards]), local.metadata)
    same = local[local.ids.get_indexer(corpus.sample.ids)]
    assert (corpus.sample.to_tokens(), corpus.sample.texts) == (same.to_tokens(), same.texts)
    assert corpus.sample.n_documents == 200
    assert {note for note in local.notes if note.startswith("Dropped")} < set(corpus.notes)


@pytest.mark.parametrize("format", [*WRITERS, "dask"])
def test_every_source_is_filtered_by_the_counts_of_all_parts(format, table, tmp_path):
    options = {
        "max_df": 0.4,
        "max_terms": 14,
        "phrases": ["seaa seab"],
        "extra_stop_words": ["farma"],
    }
    source = dd.from_pandas(table, npartitions=7)
    if format != "dask":
        source = written(
            tmp_path, [table[:0], *(table[n : n + 90] for n in range(0, 600, 90))], format
        )
    found = wu.read_corpus(source, client=InlineClient(2), **options).sample
    local = wu.read_corpus(table, **options)
    assert (found.vocabulary, found.to_tokens()) == (local.vocabulary, local.to_tokens())
    pd.testing.assert_frame_equal(found.metadata[local.metadata.columns], local.metadata)


def test_parts_agree_on_ids_and_types(tmp_path):
    texts = ["ships sail the wide sea", "corn grows on the farm"]
    first = {"id": [1, 2], "size": [1, 2], "code": [5, 6], "text": texts}
    folder = written(tmp_path, [first, {"id": [2, 3], "code": ["x", "y"], "text": texts}])
    found = wu.read_corpus(folder, client=InlineClient(1)).sample.metadata
    assert found.index.tolist() == [0, 1, 2, 3]
    assert found["id"].tolist() == [1, 2, 2, 3]
    assert found["code"].tolist() == ["5", "6", "x", "y"]
    assert found["size"].tolist() == [1, 2, pd.NA, pd.NA]
    with pytest.raises(wu.InputError, match="Ids must be unique"):
        wu.read_corpus(folder, client=InlineClient(1), id_column="id")


# Each column's values in three parts. The second part lacks a column that has None there.
COLUMNS = {
    "id": (["1", "2"], ["3", "4"], ["5", "x"]),
    "day_first": (["03/04/2001", "02/03/1972"], ["03/04/2001", "25/04/2001"], ["01/01/1990"] * 2),
    "clash": (["03/04/2001", "25/04/2001"], ["03/04/2001", "04/25/2001"], ["03/04/2001"] * 2),
    "late_clash": (["2001-04-03", "2001-04-04"], ["25/04/2001"] * 2, ["04/25/2001"] * 2),
    "no_day": (["2001-02-01", "2001-02-02"], ["2001-02-03"] * 2, ["2001-02-04", "2001-02-31"]),
    "zones": (["2001-04-03 23:00+01:00"] * 2, ["2001-04-03 23:00+02:00"] * 2, [None, None]),
    "year": ([1900, 1901], ["1900", "1902"], [1900.0, 1901.0]),
    "label": ([1900, 1901], ["1900", "unknown"], [1900.0, None]),
    "postcode": (["100", "200"], ["300", "007"], ["1.50", "100"]),
    "amount": (["1,250", "2,500"], ["1,250", "2,5"], ["3", "4"]),
    "thousands": (["1.250", "2.500"], ["1.250", "3"], ["3", "4"]),
    "country": (["NA", "NA"], ["DE", "FR"], ["NA", "US"]),
    "score": ([1, 2], [2.5, 3.0], [4, 5]),
    "gaps": ([1, 2], None, [3, 4]),
    "flag": ([True, False], [None, None], [True, True]),
    "party": ([np.nan, np.nan], ["left", "right"], ["left", None]),
    "when": (pd.to_datetime(["2001-04-03"] * 2), ["2001-04-03"] * 2, [None, None]),
}


@pytest.mark.parametrize("format", WRITERS)
def test_parts_have_the_metadata_of_a_local_read(format, tmp_path, monkeypatch):
    monkeypatch.setattr(types, "EXAMPLES", 1)  # As if the columns were long.
    texts = {"text": ["ships sail the wide sea", "corn grows on the farm"]}
    tables = [
        pd.DataFrame({name: own[n] for name, own in COLUMNS.items() if own[n] is not None} | texts)
        for n in range(3)
    ]
    if format == "jsonl":
        tables[0]["when"] = "2001-04-03"
    written(tmp_path, [tables[0], tables[0][:0], *tables[1:]], format)
    with warnings.catch_warnings(record=True, action="always") as caught:
        local = wu.read_corpus(tmp_path, format=format).metadata
        n_local = len(caught)
        found = wu.read_corpus(tmp_path, client=InlineClient(2)).sample.metadata
    pd.testing.assert_frame_equal(found, local)
    assert found["year"].tolist() == [1900, 1901, 1900, 1902, 1900, 1901]
    if format == "parquet":
        assert set(found["label"].dropna()) == {"1900", "1901", "unknown"}
        doubt = "'label' has different types"
    else:
        assert found["day_first"].dt.month.tolist() == [4, 3, 4, 4, 1, 1]
        assert found["clash"].tolist() == [value for own in COLUMNS["clash"] for value in own]
        doubt = "'clash' stays text"
    for said in caught[:n_local], caught[n_local:]:
        assert sum(doubt in str(each.message) for each in said) == 1


def test_a_folder_reads_numbers_as_its_files_do(tmp_path):
    for number in range(2):
        (tmp_path / f"{number}.csv").write_text("n;text\n1.250;ships sail\n2.500;corn grows\n")
    for options in {"format": "csv"}, {"client": InlineClient(1)}:
        with pytest.warns(wu.WordurnWarning, match="'n' stays text.*decimals or thousands"):
            wu.read_corpus(tmp_path, **options)


def test_subfolders_of_parquet_files_are_columns(table, tmp_path):
    table.to_parquet(tmp_path, partition_cols=["year"], index=False)
    found = wu.read_corpus(tmp_path, client=InlineClient(1)).sample.metadata
    assert found["year"].to_dict() == table.set_index("id")["year"].to_dict()


def test_what_cannot_be_read_is_refused_by_name(tmp_path, parts):
    client, texts = InlineClient(1), ["ships sail the wide sea"] * 2
    for options in {"drop_duplicates": True}, {"phrases": "auto"}, {"base_forms": "stems"}:
        with pytest.raises(wu.InputError, match=f"cannot take {next(iter(options))}"):
            wu.read_corpus(parts, client=client, **options)
    written(tmp_path, [{"n": 1, "text": texts}, {"n": 1, "body": texts}])
    with pytest.raises(wu.InputError, match="The parts disagree"):
        wu.read_corpus(tmp_path, client=client)
    with pytest.raises(wu.InputError, match=r"1\.csv: there is no column 'text'"):
        wu.read_corpus(tmp_path, client=client, text_column="text")
    (tmp_path / "notes.txt").write_text("Not a part.")
    with pytest.raises(wu.InputError, match="only Parquet, only JSONL or only CSV"):
        wu.read_corpus(tmp_path, client=client)


def test_only_a_marker_is_no_part(tmp_path):
    for name in "_a.csv", "b.csv":
        (tmp_path / name).write_text("text\nships sail the wide sea\n")
    (tmp_path / "_SUCCESS").touch()
    assert wu.read_corpus(tmp_path, client=InlineClient(1)).n_documents == 2
