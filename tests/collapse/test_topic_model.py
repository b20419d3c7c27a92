"""`TopicModel`: a declared model's fit, against what its own draws imply in NumPy."""

from dataclasses import replace
from functools import partial

import arviz_stats
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
import xarray as xr
from collapse.oracle import declare
from scipy import special

import wordurn as wu

RUN = {"draws": 10, "tune": 100, "thin": 2, "chains": 4, "cores": 1, "random_seed": 1}
RUN |= {"progressbar": False}
ONE_STATE = RUN | {"draws": 1, "chains": 1}
ETA = np.array([-2.0, 0.0, 2.0])


@pytest.fixture(scope="module")
def everything():
    """Three topics with six terms each, in order."""
    truth = wu.LDA(3, alpha=0.3, beta=np.kron(np.eye(3), np.full(6, 5)) + 0.01)
    simulated = truth.simulate(70, 20, random_seed=1)
    corpus, rng = simulated.corpus, np.random.default_rng(1)
    y = ETA[np.reshape(simulated.z, (70, 20))].mean(axis=1) + rng.normal(0, 0.2, 70)
    authors = np.array(["Ada", "Ben", "Cy"])[np.argmax(simulated.theta, axis=1)]
    return replace(corpus, metadata=corpus.metadata.assign(y=y, author=authors, high=y > 0))


@pytest.fixture(scope="module")
def corpus(everything):
    return everything[:60]


@pytest.fixture(scope="module")
def new(everything):
    return everything[60:]


def topics(corpus, n_topics=3, **coords):
    model = pm.Model(coords={"topic": range(n_topics), "term": corpus.vocabulary} | coords)
    with model:
        return model, pm.Dirichlet("phi", np.full(corpus.n_terms, 0.1), dims=("topic", "term"))


def plain(corpus, n_topics=3, alpha=0.3):
    model, phi = topics(corpus, n_topics, document=corpus.ids)
    with model:
        theta = pm.Dirichlet("theta", alpha * np.ones(n_topics), dims=("document", "topic"))
        counts = corpus.to_counts().toarray()
        pm.Multinomial("w", corpus.lengths, theta @ phi, observed=counts)
    return model


def mixture(corpus):
    model, phi = topics(corpus)
    with model:
        share = pm.Dirichlet("share", np.ones(3), dims="topic")
        z = pm.Categorical("z", share, shape=corpus.n_documents)
        pm.Categorical("w", phi[z[corpus.token_documents()]], observed=corpus.terms)
    return model


def by_author(corpus):
    author, names = pd.factorize(corpus.metadata["author"])
    model, phi = topics(corpus, author=names)
    with model:
        theta = pm.Dirichlet("theta", np.full(3, 0.5), dims=("author", "topic"))
        z = pm.Categorical("z", theta[author[corpus.token_documents()]])
        pm.Categorical("w", phi[z], observed=corpus.terms)
    return model


def regression(corpus):
    model, phi = topics(corpus, document=corpus.ids, high=[False, True])
    with model:
        b = pm.Normal("b", dims=("high", "topic"))
        alpha = pt.exp(b)[corpus.metadata["high"].to_numpy(int)]
        theta = pm.Dirichlet("theta", alpha, dims=("document", "topic"))
        pm.Categorical("w", theta[corpus.token_documents()] @ phi, observed=corpus.terms)
    return model


supervised = partial(declare("supervised_lda"), n_topics=3, alpha=0.3, beta=0.1)


@pytest.fixture(scope="module")
def fit(corpus):
    return wu.TopicModel(supervised).sample(corpus, **RUN)


def planted(fit):
    """The true topic behind each of the fit's."""
    return fit.phi.to_numpy().reshape(3, 3, 6).sum(axis=2).argmax(axis=1)


def test_chains_and_their_parameters_are_aligned(fit):
    assert sorted(planted(fit)) == [0, 1, 2]
    assert (fit.phi.to_numpy().reshape(3, 3, 6).sum(axis=2).max(axis=1) > 0.95).all()
    eta = fit.to_datatree().posterior["eta"]
    assert eta.dims == ("chain", "draw", "topic")
    np.testing.assert_allclose(eta.mean("draw"), np.tile(ETA[planted(fit)], (4, 1)), atol=0.25)
    assert fit.to_datatree(aligned=False).posterior["eta"].mean("draw").std("chain").max() > 0.5


def test_a_fit_gives_the_usual_answers(fit, corpus, tmp_path):
    shares = wu.TopicModel(by_author).sample(corpus, **RUN)
    for each in (fit, shares):
        assert len(each.topics()) == 3
        assert "chains" in str(each.diagnostics())
        table = each.prevalence("author")
        assert (table["lower"] <= table["upper"]).all()
        assert "TopicModel" in each.report(tmp_path / "report.html").read_text(encoding="utf-8")
        assert each.export(tmp_path / type(each.model).__name__ / str(id(each)))
    with pytest.raises(wu.InputError, match="has no alpha"):
        _ = shares.alpha
    assert "shares of tokens" in repr(shares)


@pytest.mark.filterwarnings("ignore::wordurn.WordurnWarning")
def test_a_parameter_that_drifts_is_named(corpus):
    fit = wu.TopicModel(regression).sample(corpus, **RUN | {"draws": 60, "chains": 8})
    assert fit.diagnostics().settled
    trace = fit._posterior.trace
    values = trace.draws.values | {
        "tracked": trace.draws.values["tracked"] + np.linspace(0, 3, 60)[:, None]
    }
    drifting = replace(trace, draws=replace(trace.draws, values=values))
    found = wu.Fit(fit._fitted.bound, replace(fit._posterior, trace=drifting)).diagnostics()
    assert found.settled is False
    assert "The topics have settled, but not the parameter b." in " ".join(found.findings)


def test_effects_wording_and_correlations_take_any_fit(fit, corpus):
    shares = wu.TopicModel(mixture, theta=None).sample(corpus, **RUN)
    high = corpus.metadata["high"].to_numpy()
    ratios = []
    for each in (fit, shares):
        gap = each.theta[high].mean() - each.theta[~high].mean()
        ratios.append(each.effects("high").contrast("high", True, False)["difference"] / gap)
        assert len(each.wording(0, "high"))
    # A prior that knows no groups draws them together. Shares of tokens have no prior.
    assert ratios[0].abs().max() > 1
    np.testing.assert_allclose(ratios[1], 1, atol=1e-4)
    assert shares.effects("high").contrast("high", 1, 0)["difference"].sum() == pytest.approx(0)
    # A document is all of one topic, so the correlation is that of two indicators.
    correlations = shares.correlations()
    np.testing.assert_allclose(correlations["correlation"], correlations["unrelated"], atol=0.02)


def test_plain_lda_runs_as_lda(corpus):
    declared = wu.TopicModel(plain).sample(corpus, **RUN)
    pd.testing.assert_frame_equal(
        declared.phi, wu.LDA(3, alpha=0.3, beta=0.1).sample(corpus, **RUN).phi
    )


def test_perplexity_scores_the_halves_that_lda_scores(corpus, new):
    """With one topic there is nothing to sample, so the scores must be equal."""
    ours = wu.TopicModel(partial(plain, n_topics=1)).sample(corpus, kernel="general", **ONE_STATE)
    lda = wu.LDA(1, beta=0.1).sample(corpus, **ONE_STATE)
    for seed in (0, 1):
        scores = (each.perplexity(new, random_seed=seed).documents for each in (ours, lda))
        pd.testing.assert_frame_equal(*scores)


def test_folding_in_agrees_with_ldas_own(corpus, new):
    ours = wu.TopicModel(plain).sample(corpus, kernel="general", **RUN)
    lda = wu.LDA(3, alpha=0.3, beta=0.1).sample(corpus, **RUN)
    assert ours.kernel == "general"
    scores = ours.perplexity(new), lda.perplexity(new)
    paired = scores[0].difference(scores[1])
    assert paired["difference"] == pytest.approx(0, abs=0.005 * scores[1])
    assert paired["standard_error"] < scores[1].standard_error / 10
    columns = ["proportion", "lower", "upper"]
    tables = (f.infer(new, sweeps=50)[columns].to_numpy().reshape(10, 3, 3) for f in (ours, lda))
    ordered = [t[:, np.argsort(planted(f))] for t, f in zip(tables, (ours, lda), strict=True)]
    np.testing.assert_allclose(*ordered, atol=0.06)
    with pytest.raises(wu.InputError, match="same tokens"):
        scores[0].difference(lda.perplexity(new[:5]))


def test_an_authors_words_are_predicted_by_name_and_a_strangers_by_the_prior(corpus):
    fit = wu.TopicModel(by_author).sample(corpus, store_assignments=True, **ONE_STATE)
    z, author = fit.to_datatree().posterior["z"].values.ravel(), corpus.metadata["author"]
    counts = pd.crosstab(author.to_numpy()[corpus.token_documents()], z) + 0.5
    counts.loc["Dee"] = 0.5
    theta, names = counts.div(counts.sum(axis=1), axis=0), ["Dee", "Cy", "Ben", "Ada"]
    new = wu.Corpus.from_tokens([["w7"]] * 4, metadata={"author": names})
    scores = fit.perplexity(new).documents["log_probability"]
    np.testing.assert_allclose(np.exp(scores), theta.loc[names] @ fit.phi["w7"])
    np.testing.assert_allclose(fit.theta, pd.crosstab(corpus.token_documents(), z) / 20, atol=1e-9)
    with pytest.raises(wu.InputError, match="for want of 'author'"):
        fit.transform([["w7"]])


def test_an_axis_without_coords_is_matched_only_where_its_codes_stay(corpus):
    def numbered(code, corpus):
        author, (model, phi) = code(corpus.metadata["author"]), topics(corpus)
        with model:
            theta = pm.Dirichlet("theta", np.full(3, 0.5), shape=(author.max() + 1, 3))
            z = pm.Categorical("z", theta[author[corpus.token_documents()]])
            pm.Categorical("w", phi[z], observed=corpus.terms)
        return model

    def scores(code, names):
        fit = wu.TopicModel(partial(numbered, code)).sample(corpus, **ONE_STATE)
        new = wu.Corpus.from_tokens([["w7"]] * 3, metadata={"author": names})
        return fit.perplexity(new).documents["log_probability"].to_numpy()

    def sorted_codes(names):
        return pd.factorize(names, sort=True)[0]

    names = corpus.metadata["author"].unique().tolist()
    np.testing.assert_allclose(scores(sorted_codes, names), scores(sorted_codes, names[::-1])[::-1])
    with pytest.raises(wu.InputError, match="An axis of theta follows the corpus"):
        scores(sorted_codes, ["Ada", "Ben", "Dee"])
    with pytest.raises(wu.InputError, match="An axis of theta follows the corpus"):
        scores(lambda names: pd.factorize(names)[0], names[::-1])


def test_new_documents_may_list_the_topics_in_another_order_or_lack_some(corpus):
    def labelled(corpus):
        author, names = pd.factorize(corpus.metadata["author"])
        with pm.Model(coords={"topic": names, "term": corpus.vocabulary}) as model:
            phi = pm.Dirichlet("phi", np.full(corpus.n_terms, 0.1), dims=("topic", "term"))
            theta = pm.Dirichlet("theta", np.eye(len(names))[author])
            pm.Categorical("w", theta[corpus.token_documents()] @ phi, observed=corpus.terms)
        return model

    fit = wu.TopicModel(labelled).sample(corpus, **ONE_STATE)
    names = fit.topics()["name"].tolist()

    def proportions(authors):
        new = wu.Corpus.from_tokens([["w7"]] * len(authors), metadata={"author": authors})
        return fit.transform(new, progressbar=False).to_numpy()

    np.testing.assert_allclose(proportions([names[2], names[0]]), np.eye(3)[[2, 0]], atol=1e-9)
    with pytest.raises(wu.InputError, match="the topic 'Dee', which the fit lacks"):
        proportions(["Ada", "Dee"])


def test_a_mixture_gives_a_new_document_its_class_probabilities(corpus):
    fit = wu.TopicModel(mixture, theta="share").sample(corpus, **ONE_STATE)
    share = (fit.theta.sum() + 1) / 63
    exact = share * fit.phi["w0"] * fit.phi["w7"]
    exact /= exact.sum()
    found = fit.transform([["w0", "w7"]] * 50, draws=1, sweeps=80).mean()
    np.testing.assert_array_less(abs(found - exact), 4 * np.sqrt(exact * (1 - exact) / 2000) + 1e-9)
    # The second token is scored given the first.
    exact = (share * fit.phi["w0"] ** 2).sum() / (share * fit.phi["w0"]).sum()
    scores = np.exp(
        fit.perplexity([["w0", "w0"]] * 50, draws=1, sweeps=80).documents["log_probability"]
    )
    assert abs(scores.mean() - exact) < 4 * scores.sem()


def test_the_response_of_a_new_document_is_not_used(fit, new):
    other = replace(new, metadata=new.metadata.assign(y=100.0))
    pd.testing.assert_frame_equal(fit.transform(new), fit.transform(other))
    eta = fit.to_datatree().posterior["eta"].mean(("chain", "draw")).to_numpy()
    assert np.corrcoef(fit.transform(new) @ eta, new.metadata["y"])[0, 1] > 0.95


def test_a_documents_prior_may_be_learned_from_its_covariates(corpus):
    fit = wu.TopicModel(regression).sample(corpus, store_assignments=True, **ONE_STATE)
    drawn = fit.to_datatree().posterior.isel(chain=0, draw=0)
    alpha = np.exp(drawn["b"].to_numpy())
    z = drawn["w_component"].to_numpy()
    rows = pd.crosstab(corpus.token_documents(), z) + alpha[corpus.metadata["high"].to_numpy(int)]
    np.testing.assert_allclose(fit.theta, rows.div(rows.sum(axis=1), axis=0))
    new = wu.Corpus.from_tokens([["unseen"], ["w0"]], metadata={"high": [True, False]})
    np.testing.assert_allclose(fit.transform(new).iloc[0], alpha[1] / alpha[1].sum())


def test_the_log_likelihood_is_that_of_the_very_draws(corpus):
    few, document = RUN | {"draws": 3}, corpus.token_documents()
    tree = wu.TopicModel(by_author).sample(corpus, **few).to_datatree(log_likelihood=True)
    assert set(tree.posterior.data_vars) == {"topic_shares", "theta", "phi"}
    theta = tree.posterior["theta"].sel(author=corpus.metadata["author"].to_numpy()).to_numpy()
    words = (theta @ tree.posterior["phi"].to_numpy())[..., document, corpus.terms]
    np.testing.assert_allclose(tree.log_likelihood["w"], np.log(words))

    fit = wu.TopicModel(mixture, theta=None).sample(corpus, **RUN)
    tree = fit.to_datatree(log_likelihood=True)
    logs = np.log(tree.posterior["phi"].to_numpy()) @ corpus.to_counts().toarray().T
    documents = special.logsumexp(logs, axis=2, b=tree.posterior["share"].to_numpy()[..., None])
    np.testing.assert_allclose(tree.log_likelihood["w"], documents)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_arviz_takes_the_log_likelihood(fit):
    assert -3 < arviz_stats.loo(fit.to_datatree(log_likelihood=True)).elpd / 1200 < -2


def test_topics_with_keywords_keep_their_places_and_names(corpus):
    keywords = {"last": ["w12", "w13", "w14"], "first": ["w0", "w1"]}
    model = partial(declare("keyword_topics"), keywords=keywords, n_topics=4, beta=0.1)
    fit = wu.TopicModel(model).sample(corpus, **RUN)
    assert fit.topics()["name"].tolist() == ["last", "first", "", ""]
    for text in (repr(fit), fit.methods()):
        assert "leave out the words from last_keywords and first_keywords" in text
    labels = fit._posterior.alignment.labels
    assert (labels[..., :2] == [0, 1]).all()
    own = fit.to_datatree(var_names="first_keywords").posterior["first_keywords"]
    assert own.shape == (4, 10, 2)
    np.testing.assert_allclose(own.to_numpy().sum(axis=2), 1)
    assert fit.perplexity(corpus[:5], draws=2) < 18
    searched = wu.TopicModel(model).sample(corpus, init="search", **RUN | {"tune": 0, "thin": 1})
    by_chain = searched.to_datatree(aligned=False).posterior["phi"].mean("draw").to_numpy()
    assert (by_chain[:, :2].reshape(4, 2, 3, 6).sum(axis=3).argmax(axis=2) == [2, 0]).all()


def test_chains_that_give_a_name_different_subjects_are_not_pooled(corpus):
    model = partial(declare("keyword_topics"), keywords={"x": ["w0"]}, n_topics=3, beta=0.1)
    subjects = corpus.terms // 6
    starts = [
        {"z": (subjects + turn) % 3, "s": np.zeros_like(subjects)} for turn in (0, 0, 1, 1, 2, 0)
    ]
    fit = wu.TopicModel(model).sample(corpus, initvals=starts, **RUN | {"chains": 6, "tune": 5})
    assert (fit.topics().loc[0, "chains"], fit.topics().loc[0, "reliable"]) == (3, False)
    assert "different subjects under the name" in str(fit.diagnostics())
    own = fit.to_datatree(var_names="theta", aligned=False).posterior["theta"][[0, 1, 5], ..., 0]
    np.testing.assert_allclose(fit.theta[0], own.mean(("chain", "draw")), atol=0.1)
    assert fit.phi.iloc[0, :6].sum() > 0.95


def test_a_markov_chain_has_a_fit_and_a_perplexity(corpus, new):
    fit = wu.TopicModel(partial(declare("hidden_markov"), n_topics=3), theta="move").sample(
        corpus, **RUN
    )
    move = fit.to_datatree().posterior["move"].mean(("chain", "draw"))
    assert move.dims == ("topic", "next")
    assert (np.diag(move) > 0.5).all()
    assert fit.perplexity(new, draws=3) < 18
    tree = fit.to_datatree(log_likelihood="document").isel(chain=1, draw=2)
    start, move, phi = (tree.posterior[name].to_numpy() for name in ("start", "move", "phi"))
    for words, found in zip(corpus.terms.reshape(60, 20), tree.log_likelihood["w"], strict=True):
        chances = start * phi[:, words[0]]
        for word in words[1:]:
            chances = chances @ move * phi[:, word]
        assert float(found) == pytest.approx(np.log(chances.sum()))


def test_a_saved_fit_opens_without_its_function(fit, corpus, new, tmp_path):
    fit.save(path := tmp_path / "fit.nc")
    bare, whole = wu.load(path), wu.load(path, declare=supervised)
    pd.testing.assert_frame_equal(bare.topics(), fit.topics())
    xr.testing.assert_equal(
        bare.to_datatree(log_likelihood=True), fit.to_datatree(log_likelihood=True)
    )
    for call in (lambda: bare.transform(new), lambda: bare.perplexity(new), lambda: bare.extend(1)):
        with pytest.raises(wu.InputError, match=r"holds no code.*wu\.load\(path, declare="):
            call()
    pd.testing.assert_frame_equal(whole.transform(new), fit.transform(new))
    with pytest.raises(wu.InputError, match="another model than the one that was sampled"):
        wu.load(path, declare=partial(supervised, sigma=1.0)).transform(new)

    longer = wu.TopicModel(supervised).sample(corpus, **RUN | {"draws": 13})
    extended = whole.extend(3, progressbar=False)
    xr.testing.assert_equal(*(f.to_datatree(aligned=False).posterior for f in (extended, longer)))


def test_a_checkpoint_resumes_to_the_same_draws(fit, corpus, tmp_path):
    model, path = wu.TopicModel(supervised), tmp_path / "run.nc"
    model.sample(corpus, checkpoint=path, **RUN | {"draws": 4})
    assert wu.load(path).n_draws == 4
    resumed = model.sample(corpus, checkpoint=path, **RUN | {"cores": 2})
    xr.testing.assert_equal(resumed.to_datatree().posterior, fit.to_datatree().posterior)
    with pytest.raises(wu.InputError, match="another model"):
        wu.TopicModel(partial(supervised, alpha=1.0)).sample(corpus, checkpoint=path, **RUN)


def test_dask_gives_the_same_draws(fit, corpus, dask_client):
    remote = wu.TopicModel(supervised).sample(corpus, client=dask_client, **RUN)
    pd.testing.assert_frame_equal(remote.theta, fit.theta)


@pytest.mark.parametrize("model", [by_author, mixture])
def test_a_search_starts_chains_at_the_planted_topics(corpus, model):
    """One sweep follows the start, which from a random one finds nothing."""
    model, run = wu.TopicModel(model, theta=None), RUN | {"draws": 1, "tune": 0, "thin": 1}
    searched, plain = (model.sample(corpus, init=init, **run) for init in ("search", "random"))
    purity = [f.phi.to_numpy().reshape(3, 3, 6).sum(axis=2).max(axis=1) for f in (searched, plain)]
    assert purity[0].mean() > purity[1].mean() + 0.05
    # Where one topic made three quarters of a document, the start must give it that topic.
    true = pd.crosstab(corpus.token_documents(), corpus.terms // 6).to_numpy()
    clear = true.max(axis=1) >= 15
    found = planted(searched)[searched.theta.to_numpy().argmax(axis=1)]
    np.testing.assert_array_equal(found[clear], true.argmax(axis=1)[clear])
    assert "topics of plain LDA" in searched.methods()
    assert "search" not in plain.methods()


def test_a_fit_takes_names_and_says_how_it_was_made(fit, tmp_path):
    fit.rename({1: "tax"}).save(tmp_path / "fit.nc")
    named = wu.load(tmp_path / "fit.nc")
    assert named.topics()["name"].tolist() == ["", "tax", ""]
    assert named.to_datatree().constant_data["topic_name"].values.tolist() == ["", "tax", ""]
    assert "phi (Dirichlet, concentration = 0.1)" in named.methods()
    assert "eta and sigma by slice sampling" in named.methods()


def by_position(corpus):
    """Without its last column it still runs, and gives another model."""
    return plain(corpus, alpha=0.3 + float(corpus.metadata.to_numpy()[0, -1] in (True, False)))


@pytest.mark.parametrize(
    ("model", "read"), [(plain, []), (by_author, ["author"]), (by_position, ["high"])]
)
def test_a_fit_depends_on_the_columns_that_its_function_reads(model, read, corpus, tmp_path):
    run = ONE_STATE | {"tune": 0, "kernel": "general"}
    wu.TopicModel(model).sample(corpus, **run).save(tmp_path / "fit.nc")
    assert wu.load(tmp_path / "fit.nc")._fitted.bound.columns == read


def test_initvals_start_the_topics(corpus):
    start = {"tune": 0, "thin": 1, "store_assignments": True, "initvals": corpus.terms // 6}
    fit = wu.TopicModel(by_author).sample(corpus, **ONE_STATE | start)
    z = fit.to_datatree(aligned=False).posterior["z"].to_numpy().ravel()
    assert np.mean(z == corpus.terms // 6) > 0.98


def test_an_axis_that_may_be_topics_is_not_left_unaligned_in_silence(corpus):
    def unnamed(corpus):
        with by_author(corpus) as model:
            pm.Normal("t", pm.Normal("mu", shape=3)[model["z"]], observed=np.zeros(corpus.n_tokens))
        return model

    fit = wu.TopicModel(unnamed).sample(corpus, **RUN | {"tune": 10, "draws": 2})
    with pytest.warns(wu.WordurnWarning, match="mu cannot follow the topics"):
        fit.to_datatree()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (wu.TopicModel(mixture), {}, "theta must be one of 'phi', 'share', 'z', not 'theta'"),
        (wu.TopicModel(by_author, phi="z"), {}, "z must end in topics × terms"),
        (wu.TopicModel(by_author, phi="theta"), {}, "theta must end in topics × terms, with 18"),
        (wu.TopicModel(lambda corpus: None), {}, "must return a pm.Model, not NoneType"),
        (wu.TopicModel(lambda corpus: by_author(corpus[::-1])), {}, "observes the corpus"),
        (wu.TopicModel(by_author), {"optimize_priors": True}, "give it a prior in the model"),
        (wu.TopicModel(by_author), {"kernel": "lanes"}, "not plain LDA, kernel must be"),
        (wu.TopicModel(by_author), {"initvals": [0, 1]}, r"must have shape \(1200,\)"),
    ],
)
def test_mistakes_are_named(corpus, model, options, message):
    with pytest.raises(wu.InputError, match=message):
        model.sample(corpus, **RUN | options)


def test_a_declared_model_is_not_a_function():
    with pytest.raises(wu.InputError, match=r"use wu\.collapse"):
        wu.TopicModel(pm.Model())
