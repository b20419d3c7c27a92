"""What printing says: each conditional is evaluated as written, against enumeration."""

import itertools
import math
import re

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from collapse.oracle import declare, quick
from scipy import special, stats

import wordurn as wu

ALPHA, BETA = np.array([0.6, 1.2]), np.array([[1.5, 0.6, 0.5], [0.5, 0.8, 1.1]])


def factors(model, name):
    """The factors of a conditional as Python, with z′ as z2 and the sum over categories as -1."""
    text = re.search(
        rf"P\({name} = k \| rest\)\n    ∝ (.*?)\n  (?=\S)", repr(wu.collapse(model)), re.S
    )
    lines = re.sub(r"\n {7}", " ", text[1]).replace("·", "-1").replace("′", "2").split("\n    × ")
    return [re.sub(r"^\[(.*)\]$", r"(\1)", line) for line in lines]


def with_sums(table):
    return np.concatenate([table, table.sum(axis=-1, keepdims=True)], axis=-1)


def log_urn(prior, *cells):
    """The log-probability of draws from a Dirichlet's rows, and their counts."""
    counts = np.zeros(prior.shape)
    np.add.at(counts, cells, 1)
    gain = special.gammaln(prior + counts) - special.gammaln(prior)
    sums = prior.sum(axis=-1)
    return gain.sum() - np.sum(special.gammaln(sums + counts.sum(axis=-1)) - special.gammaln(sums))


def counted(name, prior, *cells):
    counts = np.zeros(prior.shape)
    np.add.at(counts, cells, 1)
    return {f"n_{name}": with_sums(counts), f"a_{name}": with_sums(prior)}


def assert_proportional(printed, log_joint):
    np.testing.assert_allclose(np.divide(printed, sum(printed)), special.softmax(log_joint))


def test_the_conditionals_of_a_model_with_a_switch_and_authors():
    document, words = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 2])
    share, alpha, back = np.array([[0.8, 0.2], [0.5, 0.5]]), np.array([ALPHA, [2, 1]]), BETA[0] * 2
    with pm.Model(coords={"document": range(2), "author": range(2)}) as model:
        x = pm.Categorical("x", pm.Data("share", share, dims=("document", "author"))[document])
        z, s = pm.Categorical("z", pm.Dirichlet("theta", alpha)[x]), pm.Bernoulli("s", 0.5, shape=4)
        p = pt.where(s[:, None], pm.Dirichlet("back", back), pm.Dirichlet("phi", BETA)[z])
        pm.Categorical("w", p, observed=words)
    state = {"x": np.array([1, 0, 1, 1]), "z": np.array([0, 1, 1, 0]), "s": np.array([0, 1, 0, 0])}

    def tables(f, x, z, s, here):
        on, off = here & (s == 1), here & (s == 0)
        cells = (x[here], z[here]), (words[on],), (z[off], words[off])
        return [
            f(name, a, *own)
            for name, a, own in zip(
                ("theta", "back", "phi"), (alpha, back, BETA), cells, strict=True
            )
        ]

    for name, site in itertools.product(state, range(4)):
        names = {"share": share, "document": document[site], "w": words[site]}
        names |= {"p_s": np.array([0.5, 0.5])} | {n: values[site] for n, values in state.items()}
        for own in tables(counted, **state, here=np.arange(4) != site):
            names |= own
        logs, lines = [], factors(model, name)
        for k in range(2):
            changed = state | {name: np.where(np.arange(4) == site, k, state[name])}
            urns = tables(lambda _, *both: log_urn(*both), **changed, here=np.ones(4, bool))
            logs.append(sum(urns) + np.log(share[document, changed["x"]]).sum())
        printed = [math.prod(eval(line, names | {"k": k}) for line in lines) for k in range(2)]
        assert_proportional(printed, logs)


def test_the_conditional_of_a_markov_chain():
    words, move = np.array([0, 1, 0, 2, 2]), np.array([[2.0, 0.5], [0.7, 1.0]])
    first, z = np.array([1, 0, 0, 0, 1], bool), np.array([0, 1, 1, 0, 1])
    with pm.Model() as model:
        chain = wu.MarkovChain(
            "z", pm.Dirichlet("start", ALPHA), pm.Dirichlet("move", move), [4, 1]
        )
        pm.Categorical("w", pm.Dirichlet("phi", BETA)[chain], observed=words)
    own, onward, word = factors(model, "z")
    for site in range(5):
        others, last = np.arange(5) != site, np.append(first, True)[site + 1]
        steps = ~first & others & np.roll(others, 1)
        printed, logs = [], []
        for k in range(2):
            names = {"k": k, "first": first[site], "last": last, "w": words[site]}
            names |= {"z_before": z[site - 1], "z_after": z[(site + 1) % 5]}
            names |= counted("start", ALPHA, z[first & others])
            names |= counted("move", move, np.roll(z, 1)[steps], z[steps])
            names |= counted("phi", BETA, z[others], words[others])
            value = eval(own, names) * eval(word, names)
            names["n_move"][z[site - 1], [k, -1]] += not first[site]  # Taken in turn.
            printed.append(value * eval(onward, names))
            new = np.where(others, z, k)
            moves = log_urn(move, np.roll(new, 1)[~first], new[~first])
            logs.append(log_urn(ALPHA, new[first]) + moves + log_urn(BETA, new, words))
        assert_proportional(printed, logs)


@pytest.mark.parametrize(
    "spelling", [lambda b, z: b[z[:, None], z[None, :]], lambda b, z: b[z][:, z]]
)
def test_a_block_model_shows_the_other_nodes_label(spelling):
    links = np.array([[1, 1, 0, 1], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 1, 1]])
    prior, z = np.array([[[1.0, 2], [3, 1]], [[0.5, 1], [2, 2]]]), np.array([0, 1, 1, 0])
    with pm.Model() as model:
        group = pm.Categorical("z", pm.Dirichlet("share", ALPHA), shape=4)
        pm.Bernoulli(
            "y", spelling(pm.Beta("B", prior[..., 1], prior[..., 0]), group), observed=links
        )
    own, *sides = factors(model, "z")
    assert "n_B[k, z2, v]" in sides[0]
    assert "n_B[z2, k, v]" in sides[1]
    rest, printed, logs = np.arange(1, 4), [], []
    for k in range(2):
        new = np.array([k, *z[1:]])
        names = {"k": k, "rise": special.poch} | counted("share", ALPHA, z[rest])
        names |= counted("B", prior, z[rest, None], z[rest], links[1:, 1:])
        value = eval(own, names)
        # The link of the node to itself counts once.
        for side, others, values in zip(
            sides, (new, new[1:]), (links[0], links[1:, 0]), strict=True
        ):
            above, below = side.removeprefix("∏_rows ∏_v ").split(" / ")
            for other in range(2):
                m = with_sums(np.bincount(values[others == other], minlength=2))
                names |= {"z2": other, "m_y": m}
                value *= math.prod(eval(above, names | {"v": v}) for v in (0, 1)) / eval(
                    below, names
                )
                names["n_B"][(k, other) if side is sides[0] else (other, k)] += m
        printed.append(value)
        logs.append(log_urn(ALPHA, new) + log_urn(prior, new[:, None], new, links))
    assert_proportional(printed, logs)


def test_indices_keep_their_places_behind_a_slice():
    with pm.Model() as model:
        z = pm.Bernoulli("z", 0.5)
        pm.Categorical("w", pm.Dirichlet("phi", np.ones((1, 2, 3)))[:, z], observed=[2])
    assert factors(model, "z")[1].startswith("(n_phi[i, k, w]")


def test_a_model_without_latents_shows_its_closed_form():
    y = np.array([1e6 + 1, 1e6 + 3])
    with pm.Model() as model:
        pm.Poisson("n", pm.Gamma("rate", 2, 1) * np.array([1, 3]), observed=[4, 5])
        pm.Normal("y", pm.Normal("mu", 1e6, 1), 2, observed=y)
        pm.Binomial("heads", 10**6, pm.Beta("p", 1, 1), observed=300_000)
    *_, rate, mu, p, evidence = repr(wu.collapse(model)).splitlines()
    assert p == "  p | data ~ Beta(300001, 700001)"
    assert rate == "  rate | data ~ Gamma(11, 5)"
    assert mu == "  mu | data ~ Normal(1000000.667, 0.8164965809)"
    exact = stats.nbinom.logpmf(9, 2, 1 / 5) + stats.binom.logpmf(4, 9, 1 / 4) - np.log(10**6 + 1)
    exact += stats.multivariate_normal.logpdf(y, [1e6] * 2, 4 * np.eye(2) + 1)
    assert float(evidence.rpartition("=")[2]) == pytest.approx(exact, abs=1e-6)
    drawn = quick(model, draws=500).posterior
    forms = {"rate": stats.gamma(11, scale=1 / 5), "mu": stats.norm(1e6 + 2 / 3, 0.8165)}
    for name, form in forms.items():
        assert stats.kstest(drawn[name].values.ravel(), form.cdf).pvalue > 0.001


def test_printing_says_what_is_sampled_by_slices_and_why():
    text = repr(wu.collapse(declare("hdp")(wu.Corpus.from_tokens([["a", "b"]]), n_topics=3)))
    assert "not repeat:\n  weights ~ Dirichlet (topic: 3), since weights has the child" in text
    assert "by slices, with the tables integrated out:\n  gamma ~ Gamma\n  alpha" in text


FLIPS, COUNTS = [1, 0, 1, 1], [3, 0, 2]


@pytest.mark.parametrize(
    ("prior", "data", "form"),
    [
        (wu.BetaBernoulli(2, 1), FLIPS, "Beta(5, 2)"),
        (wu.BetaGeometric(2, 1), [1, 3], "Beta(4, 3)"),
        (wu.GammaPoisson(2, 1), COUNTS, "Gamma(7, 4)"),
        (wu.GammaExponential(2, 1), [0.5, 2.0], "Gamma(4, 3.5)"),
        (wu.DirichletMultinomial([1, 1, 2]), [COUNTS], "Dirichlet([4, 1, 4])"),
    ],
)
def test_our_own_conjugate_models_have_their_closed_forms(prior, data, form):
    text = repr(wu.collapse(prior.to_pymc(data)))
    assert f"| data ~ {form}" in text
    assert float(text.rpartition("=")[2]) == pytest.approx(prior.log_evidence(data))


@pytest.mark.parametrize("marginalize", [False, True])
def test_our_own_lda_is_taken(marginalize):
    corpus, lda = wu.Corpus.from_tokens([["a", "b"], ["a"]]), wu.LDA(2, alpha=0.1, beta=0.01)
    drawn = quick(lda.to_pymc(corpus, marginalize=marginalize))
    assert drawn.attrs["kernel"] != "general"
    assert ("z" in drawn.posterior) != marginalize
    learning = wu.LDA(2, alpha_hyperprior=(1, 1), beta_hyperprior=(1, 1))
    assert "alpha" in quick(learning.to_pymc(corpus, marginalize=marginalize)).posterior
