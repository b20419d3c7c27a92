"""LDA with a regression on alpha, against sums over every assignment."""

import itertools

import numpy as np
import pandas as pd
import pytest
from effects.studies import N_TOPICS, QUIET, authors, topic_of, true_difference
from scipy import special, stats

import wordurn as wu

WORDS = np.array([[0, 0], [0, 1], [0, 0], [2, 2], [1, 2], [2, 2]])
X, GROUP = np.array([-2.0, 1, -1, 2, 0, 3]), np.array([0, 0, 1, 1, 2, 2])
SCALED = (X - X.mean()) / (2 * X.std())
ALPHA = np.array([0.4, 1.0])
TOY = wu.Corpus.from_tokens(
    [["abc"[word] for word in row] for row in WORDS], metadata={"x": X, "g": GROUP}
)
CASES = {
    "lanes": ("x + (1|g)", np.full((2, 3), 0.2), np.ones(6)),
    "sparse": ("x + (0 + x|g)", np.array([[2.0, 0.3, 0.1], [0.1, 0.5, 1.0]]), X / (2 * X.std())),
}
LIMIT = 4.8  # Student's t on 15 degrees of freedom passes this once in 4,000.


def log_urns(counts, prior):
    total = prior.sum(axis=-1)
    cells = (special.gammaln(prior + counts) - special.gammaln(prior)).sum(axis=-1)
    return cells + special.gammaln(total) - special.gammaln(total + counts.sum(axis=-1))


def term_counts(z):
    return np.bincount((3 * z + WORDS).ravel(), minlength=6).reshape(2, 3)


def log_alpha(coefficients, slopes):
    fixed = coefficients[..., None, 0, :] + SCALED[:, None] * coefficients[..., None, 1, :]
    return fixed + slopes[:, None] * coefficients[..., 2 + GROUP, :]


def summaries(coefficients, scales):
    slope, groups = coefficients[..., 1, :], coefficients[..., 2:, :]
    parts = [coefficients[..., 0, :], slope, slope**2, scales, np.abs(groups).mean(axis=-2)]
    parts += [groups[..., 0, :] - groups[..., 2, :], slope * slope[..., ::-1]]
    return np.concatenate(parts, axis=-1)


def exact_means(beta, slopes, sd=2.0, size=60_000):
    """Draws of the prior, each weighed by its sum over all 4,096 assignments."""
    rng, by_counts = np.random.default_rng(0), np.zeros((3,) * 6)
    for z in np.reshape(list(itertools.product([0, 1], repeat=12)), (-1, 6, 2)):
        by_counts[tuple(z.sum(axis=1))] += np.exp(log_urns(term_counts(z), beta).sum())
    scales = np.abs(rng.standard_normal((size, 2)))
    fixed = rng.normal([np.log(ALPHA), [0, 0]], sd, (size, 2, 2))
    coefficients = np.hstack([fixed, scales[:, None] * rng.standard_normal((size, 3, 2))])
    alpha = np.exp(log_alpha(coefficients, slopes))[:, :, None]
    chances = np.exp(log_urns(np.array([[2, 0], [1, 1], [0, 2]]), alpha)).transpose(1, 0, 2)
    weights = np.einsum(
        "abcdef,sa,sb,sc,sd,se,sf->s", by_counts, *chances, optimize=("greedy", 1e8)
    )
    weights, values = weights / weights.sum(), summaries(coefficients, scales)
    means = weights @ values
    return means, np.sqrt(weights**2 @ (values - means) ** 2)


@pytest.fixture(scope="module", params=CASES)
def toy(request):
    formula, beta, slopes = CASES[request.param]
    model = wu.LDA(2, alpha=ALPHA, beta=beta, prevalence=formula)
    draws = {"lanes": 200, "sparse": 400}[request.param]  # Random slopes tell less about the prior.
    fit = model.sample(
        TOY, draws=draws, thin=2, tune=40, chains=16, store_assignments=True, **QUIET
    )
    assert fit.kernel == request.param
    return fit.to_datatree(aligned=False), beta, slopes


def largest_gap(tree, means, errors):
    drawn = tree.posterior["coefficients"].values, tree.posterior["group_scales"].values[:, :, 0]
    by_chain = summaries(*drawn).mean(axis=1)
    return np.abs((by_chain.mean(axis=0) - means) / np.hypot(stats.sem(by_chain), errors)).max()


def test_coefficients_follow_the_exact_posterior(toy):
    tree, beta, slopes = toy
    assert largest_gap(tree, *exact_means(beta, slopes)) < LIMIT
    assert largest_gap(tree, *exact_means(beta, slopes, sd=1.5)) > LIMIT


def test_the_log_joint_uses_each_documents_alpha(toy):
    tree, beta, slopes = toy
    for chain, draw in [(0, 0), (5, 17), (15, 199)]:
        state = tree.posterior.isel(chain=chain, draw=draw)
        z, alpha = (
            state["z"].values.reshape(6, 2),
            np.exp(log_alpha(state["coefficients"].values, slopes)),
        )
        counts = np.column_stack([2 - z.sum(axis=1), z.sum(axis=1)])
        expected = log_urns(counts, alpha).sum() + log_urns(term_counts(z), beta).sum()
        assert tree.sample_stats["lp"].values[chain, draw] == pytest.approx(expected)


def test_the_twin_has_the_density_of_the_generative_process():
    formula, beta, slopes = CASES["sparse"]
    twin = wu.LDA(2, alpha=ALPHA, beta=beta, prevalence=formula).to_pymc(TOY)
    rng = np.random.default_rng(3)
    fixed, groups, scales = rng.normal(size=(2, 2)), rng.normal(size=(3, 2)), np.array([0.4, 1.3])
    alpha = (
        twin["theta"]
        .owner.inputs[-1]
        .eval(
            {twin["fixed"]: fixed, twin["groups_0"]: groups, twin["group_scales"]: scales[None]},
            mode="FAST_COMPILE",
        )
    )
    assert np.log(alpha) == pytest.approx(log_alpha(np.vstack([fixed, groups * scales]), slopes))
    centre, sd = (value.eval(mode="FAST_COMPILE") for value in twin["fixed"].owner.inputs[-2:])
    assert centre == pytest.approx(np.array([np.log(ALPHA), [0, 0]]))
    assert sd == 2


def test_simulated_alpha_has_the_priors_spread():
    model = wu.LDA(400, alpha=0.3, prevalence="x + (1|g)")
    drawn = model.simulate(6, 1, 3, metadata={"x": X, "g": GROUP}, random_seed=1)
    assert drawn.corpus.metadata["x"].tolist() == X.tolist()
    squares = np.log(drawn.alpha / 0.3) ** 2
    assert np.all(
        np.abs(squares.mean(axis=1) - (5 + 4 * SCALED**2)) < 4 * stats.sem(squares, axis=1)
    )


def test_a_real_effect_is_found_at_its_size(joint):
    effects = joint.effects()
    row = effects.contrast("party", "D", "R").loc[topic_of(joint, 0)]
    assert effects.joint
    assert abs(row["difference"] - true_difference(1.0)) < row["upper"] - row["lower"] < 0.25
    shares = effects.predict({"party": ["D", "R"]})["proportion"].unstack()
    assert shares.sum(axis=1).to_numpy() == pytest.approx(1)
    assert -shares[topic_of(joint, 0)].diff().iloc[1] == pytest.approx(row["difference"])
    assert "Dirichlet" in joint.methods()
    assert "(1|author)" in joint.methods()


def test_a_run_gives_the_same_draws_however_it_is_cut(tmp_path):
    model = wu.LDA(N_TOPICS, prevalence="party + bs(year, df=3) + (1|author)")
    corpus, options = authors(3, each=5), {"tune": 20, "chains": 4, **QUIET}
    whole = model.sample(corpus, draws=6, **options)
    model.sample(corpus, draws=2, **options | {"cores": 2}).save(tmp_path / "fit.nc")
    again = wu.load(tmp_path / "fit.nc").extend(4, progressbar=False)
    assert again.model == model != wu.LDA(N_TOPICS)
    first, second = (fit.to_datatree().posterior["coefficients"] for fit in (whole, again))
    assert first.equals(second)
    assert {"Intercept", "party[R]", "1|author[a0]"} < set(first["coefficient"].values)


def test_a_checkpoint_is_refused_for_other_metadata(tmp_path):
    model, options = wu.LDA(2, prevalence="x"), {"draws": 2, "tune": 2, "chains": 1, **QUIET}
    model.sample(TOY, checkpoint=tmp_path / "run.nc", **options)
    model.sample(TOY, checkpoint=tmp_path / "run.nc", **options | {"draws": 3})
    other = wu.Corpus.from_tokens(
        [["abc"[w] for w in row] for row in WORDS], metadata={"x": -X, "g": GROUP}
    )
    with pytest.raises(wu.InputError, match="other values of 'x'"):
        model.sample(other, checkpoint=tmp_path / "run.nc", **options)


def test_new_documents_bring_their_covariates(joint):
    metadata = pd.DataFrame(
        {"party": ["D", "R", "D"], "date": "2010-01-01", "author": ["a0", "a1", "new"]}
    )
    new = wu.Corpus.from_tokens([[], [], ["t1_1"]], metadata=metadata)
    found = joint.transform(new, draws=40)
    # An empty document gets its own prior's mean, which the draws of the coefficients give.
    drawn, own = joint.to_datatree().posterior["coefficients"], joint.corpus.metadata
    days = (own["date"] - pd.Timestamp("2010-01-01")).dt.days
    for row, (party, author) in enumerate([(-0.5, "a0"), (0.5, "a1")]):
        weights = {"Intercept": 1, "party[R]": party, f"1|author[{author}]": 1}
        weights["date"] = -days.mean() / (2 * days.std(ddof=0))
        logs = sum(weight * drawn.sel(coefficient=name).values for name, weight in weights.items())
        assert found.iloc[row].to_numpy() == pytest.approx(special.softmax(logs, 2).mean((0, 1)))
    table = joint.infer(new)
    assert ((table["lower"] <= table["proportion"]) & (table["proportion"] <= table["upper"])).all()
    with pytest.raises(wu.InputError, match="metadata has no column 'party'"):
        joint.transform([["t0_1"]])


@pytest.mark.parametrize("method", ["completion", "left_to_right"])
def test_a_word_is_likelier_from_the_party_that_favours_it(joint, method):
    metadata = {"party": ["D", "R"], "date": ["2010-01-01"] * 2}
    new = wu.Corpus.from_tokens([["t0_1"]] * 2, metadata=metadata)
    chances = np.exp(joint.perplexity(new, method=method).documents["log_probability"].to_numpy())
    shares = joint.effects().predict(metadata).xs(topic_of(joint, 0), level="topic")["proportion"]
    assert chances == pytest.approx(shares * joint.phi["t0_1"].max(), rel=0.1)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ({"alpha_hyperprior": (1, 1)}, {}, "leave out alpha_hyperprior"),
        ({}, {"kernel": "partial"}, "cannot take prevalence"),
        ({"seed_words": {"first": ["a"]}}, {"kernel": "lanes"}, "prevalence with seed words"),
    ],
)
def test_what_cannot_be_combined_is_refused(model, options, message):
    with pytest.raises(wu.InputError, match=message):
        wu.LDA(2, prevalence="x", **model).sample(TOY, **options)
