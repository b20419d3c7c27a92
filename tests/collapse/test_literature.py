"""`TopicModel` where theta or phi is an expression of parameters, or phi has versions."""

from dataclasses import replace
from functools import cache, partial

import arviz_stats
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from collapse.oracle import declare
from scipy import special, stats

import wordurn as wu
from wordurn._engine.general.layout import Layout
from wordurn._models.declared.gradients import moves
from wordurn._models.declared.reading import densities

pytestmark = pytest.mark.usefixtures("uncompiled")

RUN = {"draws": 12, "tune": 200, "thin": 5, "chains": 3, "cores": 1, "random_seed": 1}
RUN |= {"progressbar": False, "init": "search"}
ONE_STATE = RUN | {"draws": 1, "tune": 20, "chains": 1}
QUIETLY = {"random_seed": 1, "progressbar": False, "cores": 1}

correlated = partial(declare("correlated_topics"), n_topics=4)
sage = partial(declare("sage"), background=0.0, n_topics=4)


@pytest.fixture(scope="module")
def everything():
    """Four topics with ten terms each, in order. It has the shapes of the worked case's corpus."""
    rng, covariance = np.random.default_rng(2), 4 * np.kron(np.eye(2), [[1, 0.8], [0.8, 1]])
    theta = special.softmax(rng.multivariate_normal(np.zeros(4), covariance, 410), axis=1)
    counts = rng.multinomial(30, np.repeat(theta, 10, axis=1) / 10)
    return wu.Corpus.from_counts(counts, metadata={"edition": np.tile(["am", "pm"], 205)})


@pytest.fixture(scope="module")
def corpus(everything):
    return everything[:400]


@pytest.fixture(scope="module")
def new(everything):
    return everything[400:]


@pytest.fixture(scope="module")
def fitted(corpus):
    return cache(lambda model: wu.TopicModel(model).sample(corpus, **RUN))


@pytest.fixture(scope="module")
def fit(fitted):
    return fitted(correlated)


def by_edition(corpus):
    edition = (corpus.metadata["edition"] == "pm").to_numpy(int)[corpus.token_documents()]
    coords = {"edition": ["am", "pm"], "topic": range(4), "term": corpus.vocabulary}
    with pm.Model(coords=coords | {"document": corpus.ids}) as model:
        theta = pm.Dirichlet("theta", np.full(4, 0.3), dims=("document", "topic"))
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, 0.1), dims=list(coords))
        pm.Deterministic("first", phi[..., 0], dims=("edition", "topic"))
        z = pm.Categorical("z", theta[corpus.token_documents()])
        pm.Categorical("w", phi[edition, z], observed=corpus.terms)
    return model


def test_the_coefficients_of_all_logits_but_one_are_not_left_unaligned_in_silence(corpus):
    def with_reference(corpus):
        with pm.Model(coords={"topic": range(4), "free": range(3)}) as model:
            mean, sd = pm.Normal("mean", dims="free"), pm.HalfNormal("sd")
            logits = pm.Normal("logits", mean, sd, shape=(corpus.n_documents, 3))
            padded = pm.math.concatenate([logits, np.zeros((corpus.n_documents, 1))], axis=1)
            theta = pm.Deterministic("theta", pm.math.softmax(padded, axis=1))
            phi = pm.Dirichlet("phi", np.ones(corpus.n_terms), shape=(4, corpus.n_terms))
            z = pm.Categorical("z", theta[corpus.token_documents()])
            pm.Categorical("w", phi[z], observed=corpus.terms)
        return model

    fit = wu.TopicModel(with_reference).sample(corpus, **RUN | {"chains": 2, "tune": 2, "draws": 2})
    with pytest.warns(wu.WordurnWarning, match="^mean and logits cannot follow"):
        assert "sd" in fit.to_datatree().posterior


@pytest.mark.parametrize("centred", [True, False])
def test_every_aligned_draw_is_a_draw_of_the_model(fit, corpus, centred):
    if not centred:
        few = RUN | {"chains": 2, "tune": 60, "thin": 2, "draws": 3}
        fit = wu.TopicModel(partial(correlated, centred=False)).sample(corpus, **few)
    stuck = "cov" if centred else "cov and standard"
    with pytest.warns(wu.WordurnWarning, match=f"^{stuck} cannot follow"):
        aligned = fit.to_datatree().posterior
    own, labels = fit.to_datatree(aligned=False).posterior, fit._posterior.alignment.labels
    assert (labels != np.arange(4)).any()
    for state in (0, 0), (1, 1), (-1, -1):
        factor, order = np.zeros((4, 4)), np.argsort(labels[state])
        factor[np.tril_indices(4)] = own["cov"][state]
        sizes = aligned["cov_stds"][state].to_numpy()
        for name in "correlation", "cov_corr":
            found = aligned[name][state].to_numpy() * np.outer(sizes, sizes)
            np.testing.assert_allclose(found, (factor @ factor.T)[np.ix_(order, order)])
        np.testing.assert_array_equal(aligned["mu"][state], own["mu"][state][order])
        if centred:
            logits = aligned["eta"][state].to_numpy()
        else:
            logits = (own["mu"][state].to_numpy() + own["standard"][state].to_numpy() @ factor.T)[
                :, order
            ]
        np.testing.assert_allclose(aligned["theta"][state], special.softmax(logits, axis=1))
    np.testing.assert_allclose(fit.theta, aligned["theta"].mean(("chain", "draw")))


def test_new_documents_get_the_posterior_that_importance_sampling_gives(corpus):
    fit = wu.TopicModel(correlated).sample(corpus, **ONE_STATE)
    drawn = fit.to_datatree(var_names=["mu", "cov_stds", "cov_corr"]).posterior.isel(
        chain=0, draw=0
    )
    mu, sizes, correlation = (drawn[name].to_numpy() for name in drawn.data_vars)
    prior = np.random.default_rng(0).multivariate_normal(
        mu, correlation * np.outer(sizes, sizes), 10**5
    )
    theta, words = special.softmax(prior, axis=1), [corpus.vocabulary[n] for n in (0, 1, 25)]
    exact = np.average(theta, axis=0, weights=(theta @ fit.phi[words].to_numpy()).prod(axis=1))
    found = fit.transform([words] * 400, draws=1, sweeps=20)
    np.testing.assert_array_less(abs(found.mean() - exact), 4 * stats.sem(found) + 1e-3)


def test_a_cluster_answers_for_new_documents_as_threads_do(fitted, new, dask_client):
    fit = fitted(by_edition)
    before = sum(dask_client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    pd.testing.assert_frame_equal(fit.transform(new, client=dask_client), fit.transform(new))
    after = sum(dask_client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert after >= before + fit.n_chains


@pytest.mark.parametrize("model", [by_edition, sage, correlated])
def test_a_saved_fit_gives_every_answer_without_its_function(model, fitted, new, tmp_path):
    fit = fitted(model)
    assert sorted(fit.phi.to_numpy().reshape(4, 4, 10).sum(axis=2).argmax(axis=1)) == [0, 1, 2, 3]
    fit.save(path := tmp_path / "fit.nc")
    bare, whole = wu.load(path), wu.load(path, declare=model)
    pd.testing.assert_frame_equal(bare.topics(), fit.topics())
    pd.testing.assert_frame_equal(bare.theta, fit.theta)
    assert (bare.topics()["chains"] == 3).all()
    assert "TopicModel" in bare.report(tmp_path / "report.html").read_text(encoding="utf-8")
    longer = wu.TopicModel(model).sample(fit.corpus, **RUN | {"draws": 14, "chains": 1})
    extended = whole.extend(2, progressbar=False)
    names = {"var_names": ["theta", "phi"], "aligned": False}
    trees = (each.to_datatree(**names).posterior.isel(chain=0) for each in (extended, longer))
    xr.testing.assert_equal(*trees)
    assert "3 chains" in str(bare.diagnostics())
    assert whole.perplexity(new, draws=1) < new.n_terms


def test_versions_of_topics_are_weighed_by_their_tokens_and_score_their_own_words(corpus, tmp_path):
    fit = wu.TopicModel(by_edition).sample(corpus, store_assignments=True, **ONE_STATE)
    tree = fit.to_datatree(log_likelihood="document").isel(chain=0, draw=0)
    z, theta, phi = (tree.posterior[name].to_numpy() for name in ("z", "theta", "phi"))
    document, counts = corpus.token_documents(), np.zeros((2, 4, 40))
    np.add.at(counts, (document % 2, z, corpus.terms), 1)
    means, tokens = (
        (counts + 0.1) / (counts + 0.1).sum(2, keepdims=True),
        counts.sum(2, keepdims=True),
    )
    np.testing.assert_allclose(fit.phi, (means * tokens).sum(axis=0) / tokens.sum(axis=0))
    best = fit.topic_terms(2, at={"edition": "pm"})["probability"].iloc[0]
    assert best == pytest.approx(means[1, 2].max())
    chances = (theta[document] * phi[document % 2, :, corpus.terms]).sum(axis=1)
    np.testing.assert_allclose(tree.log_likelihood["w"], np.bincount(document, np.log(chances)))
    np.testing.assert_array_equal(tree.posterior["first"], phi[..., 0])
    fit.save(tmp_path / "fit.nc")
    with pytest.raises(wu.InputError, match="first is computed by the model's function"):
        wu.load(tmp_path / "fit.nc").to_datatree(var_names="first")


def test_poisson_factors_score_words_given_the_documents_lengths(corpus, new):
    model = partial(
        declare("gamma_poisson"), n_topics=4, theta_prior=(0.3, 2), beta_prior=(0.1, 0.1)
    )
    fit = wu.TopicModel(model).sample(corpus, **RUN | {"draws": 2, "tune": 20})
    tree = fit.to_datatree(log_likelihood="document")
    rates = tree.posterior["theta"].to_numpy() @ tree.posterior["beta"].to_numpy()
    logs = np.log(rates / rates.sum(axis=-1, keepdims=True)) * corpus.to_counts().toarray()
    np.testing.assert_allclose(tree.log_likelihood["w"], logs.sum(axis=-1))
    assert fit.perplexity(new, draws=2) < corpus.n_terms


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_arviz_compares_models_by_their_documents(fit, corpus):
    one = wu.TopicModel(partial(sage, n_topics=1)).sample(corpus, **RUN | {"init": "random"})
    fits = {"correlated": fit, "one": one}
    trees = {
        name: f.to_datatree(var_names="phi", log_likelihood="document") for name, f in fits.items()
    }
    assert trees["one"].log_likelihood["w"].dims == ("chain", "draw", "document")
    assert arviz_stats.compare(trees).index[0] == "correlated"


def test_a_background_from_the_new_documents_is_refused(corpus, new):
    def own_background(corpus):
        return sage(corpus, background=np.log1p(np.bincount(corpus.terms, minlength=40)))

    fit = wu.TopicModel(own_background).sample(corpus, **ONE_STATE)
    with pytest.raises(wu.InputError, match="another phi for the same parameters"):
        fit.transform(new)


def test_a_search_gives_each_label_its_own_topic(corpus):
    counts = corpus.to_counts().toarray().reshape(400, 4, 10).sum(axis=2)
    has = pd.DataFrame(counts[:, ::-1] > 0, columns=list("dcba"))
    model = wu.TopicModel(partial(declare("labelled_lda"), labels=list("dcba")))
    fit = model.sample(replace(corpus, metadata=has), **RUN | {"tune": 0, "draws": 1, "thin": 1})
    assert fit.topics()["name"].tolist() == list("dcba")
    assert (np.diag(fit.phi.to_numpy().reshape(4, 4, 10).sum(axis=2)[::-1]) > 0.9).all()
    assert (fit.theta.to_numpy()[~has.to_numpy()] == 0).all()


def supervised(corpus):
    y = corpus.to_counts()[:, :10].sum(axis=1) / 10 + np.sin(np.arange(corpus.n_documents))
    corpus = replace(corpus, metadata=corpus.metadata.assign(y=np.ravel(y)))
    return declare("supervised_lda")(corpus, n_topics=4, alpha=0.3, beta=0.1)


@pytest.mark.parametrize("model", [correlated, sage, supervised])
def test_a_fit_passes_the_checks_of_its_whole_corpus(model, fit, corpus):
    if model is not correlated:
        fit = wu.TopicModel(model).sample(corpus, **RUN | {"tune": 1000})
    result = wu.validate(fit, **QUIETLY)
    assert [check.verdict for check in result.checks] == ["agree", "agree"], result
    assert "PyMC's density" in result.to_markdown()


def test_a_fit_that_is_still_settling_is_inconclusive(corpus):
    """Slices take long to find the common level of a softmax's logits."""
    early = RUN | {"tune": 10, "thin": 2}
    result = wu.validate(wu.TopicModel(sage).sample(corpus, **early), **QUIETLY)
    assert result.checks[1].verdict == "inconclusive"
    assert "still settling" in result.checks[1].reason


def test_those_checks_see_a_tempered_block_and_a_wrong_prior(corpus, monkeypatch):
    density, set_weights = moves._density, Layout._set_weights

    def tempered(block, inputs):
        own = density(block, inputs)

        def flatter(x):
            logs, gradient = own(x)
            return lambda: 0.9 * logs(), 0.9 * gradient

        return flatter

    def raised(layout):
        set_weights(layout)
        number = [table.name for table in layout.network.tables].index("theta")
        layout.weights_in(number, layout.priors)[:] *= 1.2

    def logistic(corpus):
        with pm.Model() as model:
            eta = pm.Normal("eta", 0, 2, shape=(corpus.n_documents, 4))
            theta = pm.Deterministic("theta", pm.math.softmax(eta, axis=-1))
            phi = pm.Dirichlet("phi", np.full(corpus.n_terms, 0.1), shape=(4, corpus.n_terms))
            pm.Categorical("w", theta[corpus.token_documents()] @ phi, observed=corpus.terms)
        return model

    with monkeypatch.context() as patch:
        patch.setattr(densities, "MOST_SLICED", 0)
        patch.setattr(moves, "_density", tempered)
        fit = wu.TopicModel(logistic).sample(corpus, **RUN)
        result = wu.validate(fit, **QUIETLY)
    assert result.checks[1].verdict == "disagree"
    monkeypatch.setattr(Layout, "_set_weights", raised)
    fit = wu.TopicModel(by_edition).sample(corpus, **RUN | {"tune": 500, "thin": 20})
    monkeypatch.undo()
    assert wu.validate(fit, **QUIETLY).verdict == "disagree"


def test_on_real_news_each_name_starts_on_its_keywords_subject(corpora):
    news = wu.read_corpus(corpora / "ap/ap.dat", vocabulary=corpora / "ap/vocab.txt")[:800]
    keywords = {
        "markets": ["stock", "market", "dollar"],
        "courts": ["court", "judge", "trial"],
        "elections": ["campaign", "vote", "candidate"],
    }
    model = wu.TopicModel(partial(declare("keyword_topics"), keywords=keywords, n_topics=10))
    fit = model.sample(news, draws=2, tune=8, thin=1, chains=4, **QUIETLY)
    theta = fit.to_datatree(var_names="theta", aligned=False).posterior["theta"].mean("draw")
    counts = pd.DataFrame(news.to_counts().toarray(), columns=news.vocabulary)
    for number, words in enumerate(keywords.values()):
        # In every chain, no topic's documents use the keywords more than the named one's.
        rates = (
            counts[words].sum(axis=1).to_numpy()
            @ theta.to_numpy()
            / (news.lengths @ theta.to_numpy())
        )
        assert (rates.argmax(axis=1) == number).all()
