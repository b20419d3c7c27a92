"""What users rely on in transform, infer and perplexity, and the faults reported of other tools."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from prediction import known

import wordurn as wu
from wordurn._models.lda.prediction import new_documents

ANSWERS = {
    "transform": lambda fit, new, **options: fit.transform(new, **options),
    "infer": lambda fit, new, **options: fit.infer(new, **options),
    "completion": lambda fit, new, **options: fit.perplexity(new, **options).documents,
    "left_to_right": lambda fit, new, **options: (
        fit.perplexity(new, method="left_to_right", draws=2, **options).documents
    ),
}
each_answer = pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)


def assert_same(one, other):
    assert_frame_equal(one, other, check_exact=True, check_index_type=False)


@each_answer
def test_an_answer_depends_on_the_document_alone(answer, monkeypatch):
    fit, new = known.fit(), known.new(30)
    whole = answer(fit, new, cores=1)
    assert_same(answer(fit, new[::-1], cores=1).sort_index(), whole)
    assert_same(answer(fit, new[7], cores=1), whole.loc[[507]])
    backwards = new.terms.reshape(30, -1)[:, ::-1].ravel()
    assert_same(answer(fit, replace(new, terms=backwards), cores=1), whole)
    monkeypatch.setattr(new_documents, "_SMALLEST_BATCH", 1)
    assert_same(answer(fit, new, cores=3), whole)
    assert not answer(fit, new, cores=1, random_seed=1).equals(whole)


@each_answer
def test_dask_workers_give_the_local_answer(answer, dask_client):
    fit, new = known.fit(), known.new(100)
    local = answer(fit, new, cores=1)
    dask_client.get_task_stream()  # The first call starts the record.
    before = len(dask_client.get_task_stream())
    assert_same(answer(fit, new, client=dask_client), local)
    assert len(dask_client.get_task_stream()) >= before + 2


@each_answer
def test_a_reloaded_fit_answers_the_same(answer, tmp_path):
    fit, new = known.toy(learned=True), [list("abba"), list("dcd")]
    fit.save(tmp_path / "fit.nc")
    assert_same(answer(wu.load(tmp_path / "fit.nc"), new), answer(fit, new))


def test_proportions_sum_to_one_and_are_the_means_of_infer():
    fit, new = known.fit(), known.new(20)
    theta = fit.transform(new)
    assert theta.index.equals(new.ids)
    assert theta.columns.equals(fit.theta.columns)
    np.testing.assert_allclose(theta.sum(axis=1), 1, rtol=1e-14)
    assert_same(fit.infer(new)["proportion"].unstack(), theta)
    largest = fit.infer(new, top=2)["proportion"].to_numpy().reshape(20, 2)
    np.testing.assert_array_equal(largest, np.sort(theta)[:, :-3:-1])


@pytest.mark.parametrize("chains", [1, 3, 11])
def test_training_documents_get_their_own_topic_numbers(chains):
    corpus = known.simulation().corpus[:300]
    fit = known.fit().model.sample(
        corpus, draws=20, tune=150, chains=chains, random_seed=1, **known.QUIET
    )
    assert np.abs(fit.transform(corpus[:50]) - fit.theta[:50]).mean(axis=None) < 0.015


def test_a_topic_is_not_averaged_with_a_different_one():
    # Two topics for four blocks of words: chains that join different blocks cannot agree.
    counts = np.kron(np.repeat(np.eye(4, dtype=int), 20, axis=0), [[6] * 5])
    corpus = wu.Corpus.from_counts(counts)
    block = corpus.terms // 5
    starts = np.array([block // 2] * 5 + [block % 2] * 3)
    fit = wu.LDA(2).sample(corpus, draws=10, tune=10, initvals=starts, random_seed=1, **known.QUIET)
    assert fit._posterior.alignment.pooled.sum(axis=0).tolist() == [5, 5]
    table = fit.infer(counts[::20], top=1)
    assert table.index.get_level_values("topic").tolist() in ([0, 0, 1, 1], [1, 1, 0, 0])
    assert (table["proportion"] > 0.99).all()
    assert (table["lower"] > 0.95).all()


def test_empty_and_unseen_documents_keep_their_rows_and_get_the_prior():
    fit = known.toy()
    new = [list("aa"), [], ["x", "y", "x"], ["d", "z", "d"]]
    theta = fit.transform(new)
    np.testing.assert_allclose(theta.iloc[1:3], np.tile([0.7, 0.3, 0.15], (2, 1)) / 1.15)
    np.testing.assert_array_equal(theta.iloc[[0, 3]], fit.transform([list("aa"), list("dd")]))
    assert theta.attrs["n_unseen"] == 4
    counted = fit.infer(new, top=1)
    assert counted["n_unseen"].tolist() == [0, 0, 3, 1]
    assert counted["n_tokens"].tolist() == [2, 0, 0, 2]
    for method, scored in (("completion", 2), ("left_to_right", 4)):
        score = fit.perplexity(new, method=method)
        assert (score.n_tokens, score.n_unseen) == (scored, 4)
        assert score == fit.perplexity([list("aa"), list("dd")], method=method)
    assert fit.infer([[]])["upper"].between(0.4, 1).all()


def test_an_empty_document_and_an_unused_term_do_not_disturb_a_fit():
    counts = np.array([[9, 8, 0, 0, 0], [0, 0, 0, 0, 0], [0, 0, 0, 7, 9]] * 5)
    fit = wu.LDA(2, alpha=0.1, beta=0.01).sample(
        wu.Corpus.from_counts(counts), draws=10, random_seed=1, **known.QUIET
    )
    for theta in (fit.theta.to_numpy(), fit.transform(counts).to_numpy()):
        np.testing.assert_allclose(theta[1::3], 0.5)
        assert theta[0::3, theta[0].argmax()].min() > 0.95
        assert theta[2::3, theta[0].argmin()].min() > 0.95
    assert fit.phi["2"].between(1e-5, 1e-3).all()
    assert fit.perplexity([[0, 0, 4, 0, 0]]) == pytest.approx(1 / fit.phi["2"].mean(), rel=0.05)


@pytest.mark.parametrize("prior", [1e-4, 1e-100])
def test_tiny_concentrations_give_finite_and_right_answers(prior):
    counts = np.kron(np.repeat(np.eye(2, dtype=int), 5, axis=0), [[4, 4]])
    corpus = wu.Corpus.from_counts(np.column_stack([counts, np.zeros(10, int)]))
    fit = wu.LDA(2, alpha=prior, beta=prior).sample(
        corpus, draws=5, tune=5, initvals=corpus.terms // 2, random_seed=1, **known.QUIET
    )
    new = [[3, 3, 0, 0, 0], [3, 3, 1, 1, 0], [0, 0, 0, 0, 2], [0, 0, 0, 0, 0]]
    assert fit.infer(new)[["proportion", "lower", "upper"]].stack().between(0, 1).all()
    assert fit.transform(new).iloc[0].max() == pytest.approx(1, abs=1e-3)
    for method in ("completion", "left_to_right"):
        assert fit.perplexity(new[:1], method=method) < 2.3
        score = fit.perplexity(new, method=method)
        assert np.isfinite([score, score.standard_error]).all()


def test_a_document_past_65536_tokens_with_over_256_topics():
    corpus = wu.Corpus.from_counts(50 * np.eye(300, dtype=int))
    fit = wu.LDA(300, alpha=0.1, beta=1e-6).sample(
        corpus, draws=1, tune=0, thin=1, chains=1, initvals=corpus.terms, **known.QUIET
    )
    new = np.zeros((1, 300), int)
    new[0, fit.phi.loc[299].argmax()] = 70_000
    theta = fit.transform(new, draws=1, sweeps=1)
    assert theta.loc[0, 299] == pytest.approx(70_000.1 / 70_030, abs=1e-4)


def test_completion_does_not_split_a_bag_of_words_by_term():
    # Split in token order, the first half would be all of one topic and the rest of the other.
    corpus = wu.Corpus.from_counts(np.repeat([[30, 0], [0, 30]], 10, axis=0))
    fit = wu.LDA(2).sample(corpus, draws=5, random_seed=1, **known.QUIET)
    assert fit.perplexity([[200, 200]]) == pytest.approx(2, rel=0.02)


def test_texts_keep_their_ids_and_metadata():
    texts = ["The cat and the dog.", "Stocks and bonds.", "A cat purrs.", "Bonds fell."] * 4
    fit = wu.LDA(2).sample(wu.Corpus.from_texts(texts), draws=5, random_seed=1, **known.QUIET)
    metadata = pd.DataFrame({"year": [1990, 1991], "lower": ["x", "y"]}, index=["p", "q"])
    table = fit.infer(wu.Corpus.from_texts(["CAT, cat, zebra", "the bonds"], metadata=metadata))
    assert table.index.tolist() == [("p", 0), ("p", 1), ("q", 0), ("q", 1)]
    assert table["year"].tolist() == [1990, 1990, 1991, 1991]
    assert table["metadata_lower"].tolist() == list("xxyy")
    assert table["n_unseen"].tolist() == [1, 1, 0, 0]
    np.testing.assert_array_equal(fit.transform("cat cat").loc[0], table.loc["p", "proportion"])


def test_perplexity_behaves_as_a_number():
    score = known.fit().perplexity(known.new(10))
    assert isinstance(score, float)
    assert score == pytest.approx(np.exp(-score.log_probability / 200))
    assert float(str(score)) == float(f"{score}") == json.loads(json.dumps(score)) == score
    assert pickle.loads(pickle.dumps(score)).standard_error == score.standard_error
    assert f"{score:,.2f} ± {score.standard_error:.2f}" in repr(score)
    assert np.isnan(known.fit().perplexity(known.new(1)).standard_error)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.transform([]), "no new documents"),
        (lambda fit: fit.transform(fit.corpus[:0]), "no new documents"),
        (lambda fit: fit.transform([[1, 2]]), "2 columns, but the model has 4"),
        (lambda fit: fit.transform([[0.5, 0, 0, 0]]), "tf-idf"),
        (lambda fit: fit.transform([["a"]], draws=0), "draws must be at least 1"),
        (lambda fit: fit.transform([["a"]], sweeps=10**9), "sweeps must be at most"),
        (lambda fit: fit.infer([["a"]], prob=90), "prob must lie"),
        (lambda fit: fit.infer([["a"]], top=0), "top must be at least 1"),
        (lambda fit: fit.perplexity([["a"]], method="bound"), "'completion', 'left_to_right'"),
        (lambda fit: fit.perplexity([["x", "y"]]), "hold 2 words, and none"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(wu.InputError, match=message):
        call(known.toy())
