"""`transform` of a Dask DataFrame gives what it gives for the same rows in pandas."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import wordurn as wu

TEXTS = ["ships sail the sea", "corn grows on farms", "sea ships carry corn", None] * 6
TABLE = pd.DataFrame({"text": TEXTS, "place": ["coast", "plain", "coast"] * 8})
BRIEF = {"chains": 2, "draws": 3, "tune": 5, "random_seed": 1, "progressbar": False}


@pytest.mark.parametrize("prevalence", [None, "place"])
def test_partitions_get_the_rows_of_the_whole_table(prevalence, dask_client):
    fit = wu.LDA(2, prevalence=prevalence).sample(wu.read_corpus(TABLE), **BRIEF)
    repeating = TABLE.set_axis(np.arange(24) // 2)
    frame = dd.from_pandas(repeating, npartitions=3)
    lazy = fit.transform(
        frame.map_partitions(lambda part: part[part.index > 3])
    )  # The first partition is left empty.
    assert isinstance(lazy, dd.DataFrame)
    found = lazy.compute(scheduler=dask_client)
    assert found.index.equals(repeating.index[8:])
    np.testing.assert_array_equal(found, fit.transform(TABLE[8:]))


def test_a_series_is_taken_and_other_uses_are_refused_at_once():
    fit = wu.LDA(2).sample(wu.read_corpus(TABLE), **BRIEF)
    frame = dd.from_pandas(TABLE, npartitions=2)
    np.testing.assert_array_equal(fit.transform(frame["text"]).compute(), fit.transform(TABLE))
    with pytest.raises(wu.InputError, match='no column "text"'):
        fit.transform(frame.rename(columns={"text": "body"}))
    with pytest.raises(wu.InputError, match="Only transform takes a Dask DataFrame"):
        fit.perplexity(frame)
