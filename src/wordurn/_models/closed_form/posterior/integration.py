"""Read Dirichlet, Gamma and Normal distributions off a log-density, given each discrete state."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import sparse, special

from wordurn._core.arrays import Array, Floats
from wordurn._models.closed_form.posterior.gaussians import QuadraticForm, Unsolvable
from wordurn._models.closed_form.refusal import prevented
from wordurn._models.closed_form.symbolic.algebra import Algebra, LinearForms
from wordurn._models.closed_form.symbolic.expression import Entries, Expression, Factor
from wordurn._models.closed_form.unknowns import Unknowns

# PyMC's density holds a concentration less 1, which keeps few digits of a smaller one.
_LEAST_SHAPE = 1e-8


@dataclass(frozen=True, eq=False)
class GivenStates:
    """The posterior given each state. Arrays are state × unknown.

    A simplex is Dirichlet(shapes). For any other positive unknown g, u = g ** power is
    Gamma(shape, rate). The reals are means + root · noise, each over √u if it has a scale g.
    """

    log_joint: Floats  # of the state and the data
    shapes: Floats
    rates: Floats
    powers: Floats
    means: Floats
    scales: Array  # the number of a positive unknown, or -1
    roots: Any  # sparse; each state's square matrix in turn

    @classmethod
    def joined(cls, parts: list["GivenStates"]) -> "GivenStates":
        *arrays, roots = ([getattr(part, each.name) for part in parts] for each in fields(cls))
        return cls(*map(np.concatenate, arrays), sparse.vstack(roots, format="csr"))  # type: ignore[call-arg]

    def root(self, state: int) -> Any:
        size = self.means.shape[1]
        return self.roots[state * size : (state + 1) * size]

    def draw(
        self, unknowns: Unknowns, states: Array, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The real unknowns and the positive ones, given each of these states."""
        # Gamma(a) = Gamma(a + 1) U^(1/a), and in logs this cannot underflow.
        shapes = self.shapes[states]
        logs = np.log(rng.standard_gamma(shapes + 1)) - rng.exponential(1 / shapes)
        logs -= np.log(self.rates[states])
        shares = unknowns.simplex_of >= 0
        if shares.any():
            sizes = unknowns.simplex_spans[1]
            totals = np.logaddexp.reduceat(logs[:, shares], np.cumsum(sizes) - sizes, axis=1)
            logs[:, shares] -= np.repeat(totals, sizes, axis=1)
        noise = rng.standard_normal((len(states), unknowns.n_real))
        if unknowns.n_real:
            order = np.argsort(states, kind="stable")
            for own in np.split(order, np.flatnonzero(np.diff(states[order])) + 1):
                noise[own] = (self.root(states[own[0]]) @ noise[own].T).T
        with np.errstate(over="ignore"):
            padded = np.column_stack([logs, np.zeros(len(logs))])
            noise *= np.exp(-np.take_along_axis(padded, self.scales[states], axis=1) / 2)
            positives = np.maximum(np.exp(logs / self.powers[states]), np.finfo(float).tiny)
        positives[:, shares] = np.minimum(positives[:, shares], np.nextafter(1, 0))
        return self.means[states] + noise, positives


def check_features(algebra: Algebra, name: str, term: Expression) -> None:
    """Refuse a variable's density if it has a feature that no family has."""
    entries, simplex_of = term.entries, np.append(algebra.unknowns.simplex_of, 0)
    if obstacle := algebra.obstacle_in(term):
        raise obstructed(name, obstacle.names, obstacle.deed)
    scaled = entries.where(entries.monomial > 0)
    unknown, _ = algebra.monomials.single(scaled.monomial)
    faults = {
        "has a product of unknowns from {}": (unknown < 0) | (scaled.factor == Factor.LOG),
        "is no product of powers of {}, as a Beta or Dirichlet needs": simplex_of[unknown] >= 0,
    }
    for deed, failed in faults.items():
        if failed.any():
            raise obstructed(name, algebra.names(scaled.where(failed)), deed)
    if not (np.isfinite(entries.weight).all() and np.isfinite(term.constant).all()):
        raise prevented([name], "its density is infinite or undefined.")


def obstructed(name: str, culprits: list[str], deed: str) -> Exception:
    pronoun = "it" if len(set(culprits)) == 1 else "them"
    whose = "its own prior" if set(culprits) == {name} else f"the density of {name}"
    return prevented(culprits or [name], f"{whose} {deed.format(pronoun)}.")


def logarithm_weights(algebra: Algebra, total: Expression) -> Floats:
    """State × positive unknown."""
    logs = total.entries.where(total.entries.factor == Factor.LOG)
    weights = np.zeros((total.constant.size, len(algebra.unknowns.simplex_of)))
    weights[logs.element, logs.number] = logs.weight
    return weights


def quadratic_part(algebra: Algebra, total: Expression) -> tuple[QuadraticForm, Entries]:
    """Each state has real unknowns of its own. Also gives the entry behind each product."""
    size, entries = algebra.unknowns.n_real, total.entries
    products, lone = (entries.where(entries.factor == f) for f in (Factor.PRODUCT, Factor.REAL))
    used = Entries(*map(np.concatenate, zip(products, lone, strict=True)))
    left, right = algebra.sides_of(products.number)
    if count := len(lone.number):  # A lone unknown is its product with 1.
        themselves = LinearForms(sparse.eye_array(size, format="csr")[lone.number], np.zeros(count))
        ones = LinearForms(sparse.csr_array((count, size)), np.ones(count))
        left, right = LinearForms.joined([left, themselves]), LinearForms.joined([right, ones])
    left, right = (side.apart(used.element, total.constant.size) for side in (left, right))
    return QuadraticForm(left, right, used.weight), used


def integrate(algebra: Algebra, total: Expression) -> GivenStates:
    """`total` is the log-density in each state, and has passed `check_features`."""
    unknowns, count = algebra.unknowns, total.constant.size
    exponents, log_joint = logarithm_weights(algebra, total), total.constant + unknowns.log_volume
    decays = total.entries.where(total.entries.factor == Factor.ONE)
    form, used = quadratic_part(algebra, total)
    scales = _scales(algebra, form, used).reshape(count, -1)
    means, roots = np.zeros(scales.size), sparse.csr_array((0, 0))
    if unknowns.n_real:
        try:
            roots, logs = form.whitening()
        except Unsolvable as error:
            names = unknowns.real_names(error.unknowns % unknowns.n_real)
            raise prevented(names, error.reason) from None
        for _ in range(3):  # The later steps mend the rounding of the first.
            means += roots @ (roots.T @ form.gradient(means))
        log_joint = log_joint + (logs + np.log(2 * np.pi) / 2).reshape(count, -1).sum(axis=1)
        cells = roots.data, roots.indices % unknowns.n_real, roots.indptr
        roots = sparse.csr_array(cells, shape=(scales.size, unknowns.n_real))
    # What is left of each product at the peak is a constant, or a multiple of its scale.
    left_over = used._replace(weight=form.heights(means))
    plain = left_over.where(left_over.monomial == 0)
    log_joint = log_joint + np.bincount(plain.element, plain.weight, count)
    scaled = left_over.where(left_over.monomial > 0)
    powers, rates = _decay(
        algebra, Entries(*map(np.concatenate, zip(decays, scaled, strict=True))), count
    )
    scale_of = algebra.monomials.single(scales)[0].reshape(scales.shape)
    state, real = np.nonzero(scale_of >= 0)
    n_scaled = np.zeros_like(exponents)
    np.add.at(n_scaled, (state, scale_of[state, real]), 1)
    shapes = (exponents + 1) / powers - n_scaled / 2
    _require_proper(unknowns, shapes, rates)

    shares = unknowns.simplex_of >= 0
    logs = special.gammaln(shapes) - shapes * np.log(rates) - np.log(np.abs(powers))
    log_joint = log_joint + logs.sum(axis=1)
    if shares.any():
        sizes = unknowns.simplex_spans[1]
        totals = np.add.reduceat(shapes[:, shares], np.cumsum(sizes) - sizes, axis=1)
        log_joint -= special.gammaln(totals).sum(axis=1)
    means = means.reshape(scales.shape)
    return GivenStates(log_joint, shapes, rates, powers, means, scale_of, roots)


def _scales(algebra: Algebra, form: QuadraticForm, used: Entries) -> Array:
    """The one monomial that multiplies all the products in which each real unknown is."""
    scales = np.zeros(form.left.slopes.shape[1], np.int64)
    if not used.monomial.any():
        return scales
    touched = sparse.csr_array(abs(form.left.slopes) + abs(form.right.slopes))
    monomials = np.repeat(used.monomial, np.diff(touched.indptr))
    np.maximum.at(scales, touched.indices, monomials)
    if len(differing := np.flatnonzero(scales[touched.indices] != monomials)):
        columns, unknowns = touched.indices[differing], algebra.unknowns
        reals = " and ".join(unknowns.real_names(columns % unknowns.n_real))
        raise prevented(
            algebra.monomials.names(np.append(scales[columns], monomials[differing])),
            f"only some of the Normal densities that hold {reals} have this scale. An unknown "
            "scale must multiply the standard deviation in all of them, priors included.",
        )
    return scales


def _decay(algebra: Algebra, entries: Entries, count: int) -> tuple[Floats, Floats]:
    """The power and the rate in exp(-rate × unknown ** power). Both are 1 for a share."""
    unknowns = algebra.unknowns
    unknown, power = algebra.monomials.single(entries.monomial)
    powers = np.ones((count, len(unknowns.simplex_of)))
    rates = powers * (unknowns.simplex_of >= 0)
    powers[entries.element, unknown] = power
    if len(differing := np.flatnonzero(powers[entries.element, unknown] != power)):
        first = differing[0]
        one, other = power[first], powers[entries.element[first], unknown[first]]
        raise prevented(
            unknowns.positive_names(unknown[[first]]),
            f"the densities decay with its powers {one:.12g} and {other:.12g}, and a conjugate "
            "prior has its likelihood's. A precision or a rate takes a Gamma, and a variance an "
            "InverseGamma.",
        )
    np.add.at(rates, (entries.element, unknown), -entries.weight)
    return powers, rates


def _require_proper(unknowns: Unknowns, shapes: Floats, rates: Floats) -> None:
    reasons = {
        "its posterior is improper. Give it a proper prior.": (shapes < 0) | ~(rates > 0),
        f"its posterior is improper, or has a concentration under {_LEAST_SHAPE:g}, which PyMC's "
        "density does not resolve.": shapes < _LEAST_SHAPE * 0.99,
    }
    for reason, failed in reasons.items():
        if failed.any():
            raise prevented(unknowns.positive_names(np.flatnonzero(failed.any(axis=0))), reason)
