"""Parameters that move in blocks, by the gradient of their density given the counts."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from collapse import test_kinds as kinds
from collapse.oracle import assert_same_draws, by_gradient, quick
from collapse.uncompiled import in_numpy
from collapse.weighing import Prior, assert_matches_weighed_prior, largest_gap
from hypothesis import given
from hypothesis import strategies as st
from pytensor.compile import Mode
from pytensor.tensor.special import softmax
from scipy import special, stats

import wordurn as wu
from wordurn._core.parallel import run_tasks
from wordurn._engine.general import hamiltonian
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.gradients.dependence import NONE, groups

DOCUMENT, WORDS = kinds.DOCUMENT, kinds.WORDS


def three_moves(words=WORDS, rate=6):
    """Rows in a concentration, a softmax that is taken apart, and NUTS for its logits' scale."""
    with pm.Model() as model:
        alpha = pt.exp(pm.Normal("a", [0, 0.5], 0.7, shape=(2, 2)))
        z = pm.Categorical("z", pm.Dirichlet("theta", alpha)[DOCUMENT])
        b = pm.Normal("b", np.log(kinds.BETA), pm.Gamma("scale", 12, rate))
        pm.Categorical("w", logit_p=b[z], observed=words)
    return model


def three_moves_in_numpy():
    prior = Prior()
    alpha = np.exp(prior.draw("a", "normal", [0, 0.5], 0.7, shape=(2, 2)))
    z = prior.categorical("z", prior.dirichlet("theta", alpha, (2, 2))[:, DOCUMENT], (5,))
    scale = prior.draw("scale", "gamma", 12, 1 / 6)[:, None, None]
    b = prior.draw("b", "normal", np.log(kinds.BETA), scale, shape=(2, 3))
    prior.observe_chances(prior.pick(special.softmax(b, axis=-1), z, WORDS))
    return prior


@pytest.fixture
def forced():
    with by_gradient():
        yield


def test_rows_a_softmax_apart_and_nuts_match_the_oracle(forced):
    sampler = wu.collapse(three_moves())
    found = [(*b.shapes, b.rows and b.rows.count) for b in sampler._read().gradients.blocks]
    assert found == [("a", 2), ("b", 6), ("scale", None)]
    assert_matches_weighed_prior(sampler, three_moves_in_numpy(), draws=100, thin=3)


def test_the_oracle_sees_rows_that_are_always_accepted(forced, monkeypatch):
    monkeypatch.setattr(hamiltonian, "_add_kinetic", lambda *_: None)
    assert largest_gap(three_moves(), three_moves_in_numpy(), draws=30, thin=3) > 5.5


def test_lp_is_the_collapsed_density(forced):
    result = quick(three_moves(), draws=3, chains=1)
    for draw in range(3):
        a, b, scale, z = (result.posterior[n].values[0, draw] for n in ("a", "b", "scale", "z"))
        counts, alpha = np.zeros((2, 2)), np.exp(a)
        np.add.at(counts, (DOCUMENT, z), 1)
        exact = np.log(special.poch(alpha, counts)).sum()
        exact -= np.log(special.poch(alpha.sum(axis=1), counts.sum(axis=1))).sum()
        exact += special.log_softmax(b, axis=1)[z, WORDS].sum()
        exact += stats.norm.logpdf(a, [0, 0.5], 0.7).sum()
        exact += stats.norm.logpdf(b, np.log(kinds.BETA), scale).sum()
        exact += stats.gamma.logpdf(scale, 12, scale=1 / 6) + np.log(scale)
        assert result.sample_stats["lp"].values[0, draw] == pytest.approx(exact)


def test_draws_depend_on_the_seed_alone(forced, before_each_round, dask_client, tmp_path):
    model, run, path = three_moves(), {"draws": 4, "tune": 6, "thin": 2}, tmp_path / "run.nc"
    whole = quick(model, **run)
    assert_same_draws(quick(model, **run, cores=2), whole)
    assert_same_draws(quick(model, **run, client=dask_client), whole)
    quick(model, **run | {"draws": 1}, checkpoint=path)
    before_each_round(lambda sweep: None)
    assert_same_draws(quick(model, **run, checkpoint=path), whole)
    with pytest.raises(wu.InputError, match="another model, with blocks of parameters"):
        quick(three_moves(rate=6.01), **run, checkpoint=path)


@in_numpy()
def test_a_density_that_the_tape_lacks_weighs_the_latents():
    prior, y, cov = Prior(), np.array([[1.0, 0.5], [-0.5, -1.0], [0.8, 1.2]]), [[1, 0.6], [0.6, 1]]
    with pm.Model() as model:
        z, own = kinds.classes(prior, 3)
        pm.MvNormal("y", pm.Normal("mu", [[0.5], [-0.5]], 1, shape=(2, 2))[z], cov, observed=y)
    mu = prior.draw("mu", "normal", [[0.5], [-0.5]], 1, shape=(2, 2))
    prior.observe(stats.multivariate_normal.logpdf(y - prior.pick(mu, own), cov=cov))
    assert_matches_weighed_prior(model, prior, draws=60, thin=3)


SCALE = np.array([[2, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 1]])
NEIGHBOURS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
BEYOND_THE_TAPE = {
    "MvNormal": lambda s: pm.MvNormal("x", np.ones(3), s * SCALE, shape=(2, 3)),
    "MvStudentT": lambda s: pm.MvStudentT("x", nu=4, mu=np.ones(3), scale=s * SCALE),
    "MatrixNormal": lambda s: pm.MatrixNormal("x", np.eye(3), rowcov=s * SCALE, colcov=SCALE),
    "LKJCholeskyCov": lambda s: pm.LKJCholeskyCov("x", 2, 3, pm.HalfNormal.dist(s)),
    "LKJCorr": lambda s: pm.LKJCorr("x", n=3, eta=2),
    "Wishart": lambda s: pm.Wishart("x", nu=5, V=SCALE),
    "ZeroSumNormal": lambda s: pm.ZeroSumNormal("x", s, shape=(2, 3)),
    "ICAR": lambda s: pm.ICAR("x", NEIGHBOURS, sigma=s),
    "CAR": lambda s: pm.CAR("x", np.zeros(3), NEIGHBOURS, alpha=0.5, tau=s),
    "GaussianRandomWalk": lambda s: pm.GaussianRandomWalk(
        "x", 0, s, init_dist=pm.Normal.dist(), shape=(2, 3)
    ),
    "AR": lambda s: pm.AR("x", [0.5], sigma=s, init_dist=pm.Normal.dist(), shape=4),
    "EulerMaruyama": lambda s: pm.EulerMaruyama(
        "x", 0.1, lambda x, a: (-a * x, 1.0), (s,), init_dist=pm.Normal.dist(), shape=4
    ),
    "VonMises": lambda s: pm.VonMises("x", 0.3, s),
    "Rice": lambda s: pm.Rice("x", nu=1, sigma=s),
    "Interpolated": lambda s: pm.Interpolated("x", np.arange(3.0), np.array([1, 2, 1.0])),
    "Truncated": lambda s: pm.Truncated("x", pm.Gamma.dist(s, 1), upper=3),
    "ordered": lambda s: pm.Normal(
        "x", 0, s, transform=pm.distributions.transforms.ordered, initval=[-1, 0, 1.0], shape=3
    ),
    "Gaussian process": lambda s: pm.Poisson(
        "y",
        pt.exp(pm.gp.Latent(cov_func=pm.gp.cov.ExpQuad(1, s)).prior("x", np.arange(3.0)[:, None])),
        observed=[1, 0, 2],
    ),
}


@pytest.mark.parametrize("name", BEYOND_THE_TAPE)
@in_numpy()
def test_the_blocks_density_is_pymcs(name, forced):
    with pm.Model() as model:
        BEYOND_THE_TAPE[name](pm.LogNormal("s"))
    theirs = model.compile_logp(mode=Mode("py", "stabilize"))
    names = {v.name: model.rvs_to_values[v].name for v in model.free_RVs}
    with model:
        pm.Bernoulli("z", 0.5)
    blocks, rng = wu.collapse(model)._read().gradients, np.random.default_rng(0)
    point = {key: value + rng.normal(0, 0.5, value.shape) for key, value in blocks.known.items()}
    ours = sum(block.density(point)[0] for block in blocks.blocks)
    assert ours == pytest.approx(float(theirs({names[key]: point[key] for key in names})))


def test_threads_evaluate_one_graph_without_mixing_their_values():
    x = pt.matrix()
    solved, inputs = (
        pt.linalg.solve(SCALE, x, b_ndim=1),
        np.random.default_rng(0).random((8, 2000, 3)),
    )
    found = run_tasks(lambda own: graph.evaluate(solved, {x: own}), inputs, cores=4)
    np.testing.assert_allclose(found, inputs @ np.linalg.inv(SCALE))


STEPS = [
    pt.exp,
    pt.transpose,
    lambda x: x[::-1] * x,
    lambda x: x[[0, 0, 2]],
    lambda x: x[:, 1:].reshape((2, 3))[[0, 1, 1]],
    lambda x: x - x.sum(axis=0),
    lambda x: softmax(x, axis=-1),
    lambda x: pt.cumsum(x, axis=1),
    lambda x: pt.concatenate([x[:, :1], x[:, 1:] - x[:, :-1]], axis=1),
    lambda x: pt.concatenate(pt.split(x, [1, 2], n_splits=2)[::-1]),
    lambda x: x @ SCALE,
    lambda x: SCALE @ x,
    lambda x: x[0].set(x[1]),
    lambda x: pt.ones((3, 3))[[0, 0, 1]].inc(x),
    lambda x: pt.linalg.solve(SCALE, x, b_ndim=1),
    lambda x: pt.sort(x, axis=1),
    lambda x: pt.stack([x[0, 0], x[1, 1], x[2, 2]]) * pt.ones((3, 1)),
]


def grouped(steps):
    x, start = pt.matrix(shape=(3, 3)), np.random.default_rng(0).uniform(0.1, 0.3, (3, 3))
    y, sources = x, graph.Sources([x])
    for step in steps:
        y = step(y)
    (own,), (theirs,) = groups([x], [y], sources, {x: start})
    return own, theirs, lambda change: graph.evaluate(y, {x: start + change})


@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=3))
def test_an_element_changes_only_with_its_own_group(steps):
    own, theirs, value = grouped(steps)
    for group in np.unique(own):
        changed = ~np.isclose(value((own == group) * np.arange(1, 10).reshape(3, 3) / 20), value(0))
        assert (theirs[changed] == group).all()


@pytest.mark.parametrize(
    ("step", "count"), [(0, 9), (1, 9), (2, 6), (5, 3), (6, 3), (8, 3), (9, 9), (10, 3), (14, 3)]
)
def test_groups_are_no_larger_than_they_must_be(step, count):
    own, theirs, _ = grouped([STEPS[step]])
    assert len(np.unique(own)) == count
    assert NONE not in theirs
