"""Workers read the corpus that one machine would."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from shards.inline import InlineClient

import wordurn as wu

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
    with pytest.warns(wu.WordurnWarning, match="different types in different parts.*'code'"):
        found = wu.read_corpus(folder, client=InlineClient(1)).sample.metadata
    assert found.index.tolist() == [0, 1, 2, 3]
    assert found["id"].tolist() == [1, 2, 2, 3]
    assert found["code"].tolist() == ["5", "6", "x", "y"]
    assert found["size"].tolist() == [1, 2, pd.NA, pd.NA]
    with pytest.raises(wu.InputError, match="Ids must be unique"):
        wu.read_corpus(folder, client=InlineClient(1), id_column="id")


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
