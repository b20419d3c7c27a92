import shutil
import warnings
import xml.etree.ElementTree as ET
from itertools import combinations

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

import wordurn as wu
from conjugate.cases import every_pair

needs_dot = pytest.mark.skipif(shutil.which("dot") is None, reason="Graphviz is not installed")


@pytest.fixture(scope="module")
def lda():
    """Tokens 0 and 1 are in the first document, and 2 and 3 in the second."""
    model = wu.LDA(2, alpha=0.1, beta=0.01)
    return wu.BayesianNetwork(model, wu.Corpus.from_tokens([["a", "b"], ["c", "a"]]))


@every_pair
def test_observations_are_independent_only_given_the_parameter(case):
    network = wu.BayesianNetwork(case.prior, case.data)
    assert network.observed == {"w"}
    assert network.parents("w") == network.nodes - {"w"} == network.markov_blanket("w")
    assert network.independent("w[0]", "w[1]", given=network.parents("w"))
    assert not network.independent("w[0]", "w[1]")
    assert not network.independent("w[0]", "w[0]", given=network.parents("w"))


def test_the_structure_of_lda(lda):
    assert lda.parents("w") == {"phi", "z"}
    assert lda.children("theta") == {"z"}
    assert lda.descendants("theta") == {"z", "w"}
    assert lda.markov_blanket("z") == {"theta", "phi", "w"}
    assert lda.markov_blanket("theta") == {"z"}
    assert lda.to_networkx().nodes["theta"]["plates"] == ("document (2)",)
    assert "w ~ Categorical(phi, z) for each of document (2), token (4 in all), obs" in repr(lda)


@pytest.mark.parametrize(
    ("first", "second", "given", "expected"),
    [
        ("theta", "phi", [], True),
        ("theta", "phi", "w", False),
        ("theta", "phi", ["w", "z"], True),
        ("z[0]", "z[1]", [], False),
        ("z[0]", "z[2]", [], True),
        ("z[0]", "z[1]", "theta[0]", True),
        ("z[0]", "z[1]", "theta[1]", False),
        ("z[0]", "z[-1]", "w", False),
        ("z[0]", "z[2]", ["w", "phi"], True),
        ("w[0]", "w[2]", "phi", True),
        ("w[0]", "w[2]", "phi[0]", False),
        ("w[0]", "w[1]", "phi", False),
        ("phi[0]", "phi[1]", [], True),
        ("phi[0]", "phi[1]", "w[3]", False),
        ("theta[0, 0]", "theta[0, 1]", [], False),
    ],
)
def test_independence_in_lda(lda, first, second, given, expected):
    assert lda.independent(first, second, given=given) is expected


def test_a_large_corpus_has_a_network_but_is_not_unrolled():
    corpus = wu.Corpus.from_counts(np.ones((20, 30_000)))
    network = wu.BayesianNetwork(wu.LDA(5), corpus)
    assert network.independent("theta", "phi")
    with pytest.raises(wu.InputError, match="whole variables"):
        network.independent("w[0]", "w[1]")


def test_mixtures_and_groups():
    flat = wu.BetaBernoulli(1, 1)
    mixture = wu.BayesianNetwork(wu.Mixture([flat.at(0.5), flat]), [1, 0])
    assert mixture.markov_blanket("component") == {"w", "p_1"}
    assert mixture.independent("w[0]", "w[1]", given=["component", "p_1"])
    assert not mixture.independent("w[0]", "w[1]", given="component")
    assert wu.BayesianNetwork(flat.at(0.5), [1, 0]).independent("w[0]", "w[1]")
    groups = wu.BayesianNetwork(wu.Hierarchical(wu.BetaBinomial), [(1, 5), (2, 5)])
    assert groups.independent("p[0]", "p[1]", given=["alpha", "beta", "w"])
    assert groups.independent("w[0]", "w[1]", given="p[0]")
    assert not groups.independent("p[0]", "w[1]", given="mean")


def test_members_agree_with_the_partial_correlations_of_a_gaussian_model():
    group = np.array([0, 0, 2, 1])

    def mean_of_y(x, top, xp):
        stacked = xp.concatenate([x.sum(axis=1), xp.stack([x[1, 0] * 0.7, top])])
        return 1.3 * stacked[group] + stacked[::-1][:4] * np.array([0.3, 0.9, 1.7, 2.3])

    with pm.Model() as model:
        top = pm.Normal("top")
        x = pm.Normal("x", pt.stack([top, 0.0])[:, None], shape=(2, 2))
        pm.Normal("y", mean_of_y(x, top, pt), observed=np.zeros(4))

    def values(noise):
        x = np.array([noise[0], 0])[:, None] + noise[1:5].reshape(2, 2)
        return np.concatenate([noise[:1], x.ravel(), mean_of_y(x, noise[0], np) + noise[5:]])

    loadings = np.array([values(noise) for noise in np.eye(9)])
    covariance, network = loadings.T @ loadings, wu.BayesianNetwork(model)
    names = ["top", "x[0,0]", "x[0,1]", "x[1,0]", "x[1,1]", "y[0]", "y[1]", "y[2]", "y[3]"]
    rng, answers = np.random.default_rng(1), []
    for i, j in list(combinations(range(9), 2)) * 2:
        given = [k for k in range(9) if k not in (i, j) and rng.random() < 0.6]
        precision = np.linalg.inv(covariance[np.ix_([i, j, *given], [i, j, *given])])
        answers.append(network.independent(names[i], names[j], given=[names[k] for k in given]))
        assert answers[-1] == (abs(precision[0, 1]) < 1e-9), (i, j, given)
    assert 10 < sum(answers) < 62


def test_data_potentials_products_and_operations_that_are_not_understood():
    with pm.Model() as model:
        a, b = pm.Flat("a", shape=(2, 3)), pm.Normal("b", shape=3)
        rows = pm.Data("rows", np.array([1, 1, 0]))
        pm.Normal("by_row", (a @ b)[rows], observed=pm.Data("seen", np.zeros(3)))
        pm.Normal("ordered", pt.sort(b))
        pm.MvNormal("joint", np.zeros(2), np.eye(2) + 1, shape=(3, 2))
        pm.Potential("tie", -((a[0, 0] - a[0, 1]) ** 2))
    network = wu.BayesianNetwork(model)
    assert network.parents("by_row") == {"a", "b", "rows"}
    assert network.markov_blanket("a") == {"b", "by_row", "tie"}
    assert network.independent("by_row[0]", "by_row[2]", given="b")
    assert not network.independent("by_row[0]", "by_row[1]", given="b")
    assert not network.independent("ordered[0]", "b[2]")
    assert network.independent("joint[0]", "joint[1]")
    assert not network.independent("joint[0, 0]", "joint[0, 1]")
    assert not network.independent("a[0, 0]", "a[0, 1]")
    assert network.independent("a[1, 0]", "a[1, 1]")
    assert network.independent("rows[0]", "by_row")


def test_ties_that_no_arrow_shows():
    def walk(size):
        return pm.Normal.dist(size=size).cumsum()

    with pm.Model() as model, warnings.catch_warnings(action="ignore"):  # of the imputation
        pm.CustomDist("walk", dist=walk, shape=3)
        pm.MvNormal("y", np.zeros(2), np.eye(2) + 1, observed=[0.5, np.nan])
        means = pm.Normal("means", shape=2)
        pm.Normal("sorted", means, transform=pm.distributions.transforms.ordered)
        noise = pm.Normal.dist(shape=2)
        pm.Deterministic("one", noise + 1)
        pm.Deterministic("other", 2 * noise)
        low, high = pm.Uniform("low", -1, 0), pm.HalfNormal("high")
        pm.Uniform("between", low, high, shape=2)
    network = wu.BayesianNetwork(model)
    for pair in [
        ("walk[0]", "walk[1]"),
        ("y_observed", "y_unobserved"),
        ("y_observed[0]", "y_unobserved[0]"),
        ("means[0]", "means[1]"),
        ("one", "other"),
        ("one[0]", "other[0]"),
    ]:
        assert not network.independent(*pair), pair
    assert not network.independent("sorted[0]", "sorted[1]", given="means")
    assert network.markov_blanket("y_unobserved") == {"y_observed"}
    assert network.independent("one[0]", "other[1]")
    assert network.independent(["walk", "sorted", "low"], ["one", "y", "high"])
    assert network.independent("between[0]", "between[1]", given=["low", "high"])


def test_named_dimensions_and_wrapped_distributions():
    with warnings.catch_warnings(action="ignore"):  # PyMC calls this module experimental.
        import pymc.dims as pmd

    with pm.Model(coords={"group": range(3)}) as model:
        top = pmd.Normal("top")
        mean = pmd.Normal("mean", top, 1, dims="group")
        pmd.Normal("y", 2 * mean, 1, dims="group")
        pm.Censored("clipped", pm.Normal.dist(top.values), 0, None, shape=2)
    network = wu.BayesianNetwork(model)
    assert network.independent("y[0]", "y[1]", given="mean[0]")
    assert not network.independent("y[0]", "y[1]", given="mean[2]")
    assert network.independent("clipped[0]", "clipped[1]", given="top")
    assert not network.independent("clipped[0]", "y[1]")


@needs_dot
def test_the_diagram_nests_plates_shades_data_and_keeps_names_as_text(tmp_path):
    name = r'<b>"a:b"&amp;\N</b>'.replace("/", "")
    with pm.Model(coords={"<school>": range(2), "pupil": range(3)}) as model:
        mean = pm.Normal(name, dims="<school>")
        pm.Normal("y", mean[:, None], observed=np.zeros((2, 3)), dims=("<school>", "pupil"))
    network = wu.BayesianNetwork(model)
    network.save(tmp_path / "plates.svg")
    svg = ET.parse(tmp_path / "plates.svg")
    texts = {element.text for element in svg.findall(".//{*}text")}
    assert texts == {name, "y", "Normal", "<school> (2)", "pupil (3)"}
    assert [shape.get("fill") for shape in svg.findall(".//{*}ellipse")] == ["none", "#cccccc"]
    assert "\t\tsubgraph cluster_1" in network.to_graphviz().source
    assert network._repr_html_().startswith("<svg")


def test_without_graphviz_only_the_picture_is_missing(lda, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(wu.InputError, match="apt install graphviz"):
        lda.save(tmp_path / "lda.svg")
    assert not list(tmp_path.iterdir())
    lda.save(tmp_path / "lda.dot")
    assert "apt install graphviz" in lda._repr_html_()
    assert lda.independent("z[0]", "z[1]", given="theta")


def test_mistakes_name_their_cause(lda):
    for mistake, message in [
        (lambda: lda.parents("zeta"), "'theta'.*not 'zeta'"),
        (lambda: lda.independent("w[4]", "z"), r"shape \(4,\)"),
        (lambda: lda.independent([], "z"), "at least one"),
        (lambda: lda.save("lda.gif"), "extension"),
        (lambda: wu.BayesianNetwork(wu.LDA(2)), "needs data"),
        (lambda: wu.BayesianNetwork("lda"), "not str"),
    ]:
        with pytest.raises(wu.InputError, match=message):
            mistake()
