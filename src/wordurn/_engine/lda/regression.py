"""An exact move on a regression for each document's log alpha, with theta integrated out.

Given the auxiliary variables of `learning`, each topic's coefficients are those of
a Poisson regression: the counts are the tables, and a document's exposure is -log q. They are
updated by Metropolis steps whose proposals follow Newton's method.

A group's effect and its scale are each other's bottleneck, as are the group effects and the columns
that hardly vary within groups. So each pair is also updated in a form that moves both at once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.jit import compiled
from wordurn._core.priors import COEFFICIENT_SD, GROUP_SCALE_SD, Covariates
from wordurn._core.seeds import stream
from wordurn._engine.lda.learning import count_tables, draw_log_shares
from wordurn._engine.lda.problem import Problem
from wordurn._engine.lda.recording import DOCUMENT_TOPIC
from wordurn._engine.moves import Cells, Move, State, Sweeps

_SMALLEST_SHIFTED = 1e-4  # Groups with a smaller scale would make a shift's precision singular.
_HOPELESS = -1e4  # A step that loses so much is refused before its rates can overflow.
_FIRST_SCALE = 0.3
_WIDEST, _BLOCK = 32, 24  # Columns. A step costs the square of its width, so more go in blocks.


def first_values(covariates: Covariates, alpha: Floats, rng: np.random.Generator) -> Named:
    """The groups start apart, since a scale of zero could never grow."""
    coefficients = np.zeros((covariates.n_coefficients, len(alpha)))
    coefficients[0], groups = np.log(alpha), coefficients[covariates.fixed.shape[1] :]
    groups[:] = rng.normal(0, _FIRST_SCALE, groups.shape)
    scales = np.full((len(covariates.spans), len(alpha)), _FIRST_SCALE)
    return {"coefficients": coefficients} | ({"group_scales": scales} if len(scales) else {})


@dataclass(frozen=True, eq=False)
class SampleCoefficients(Move):
    """Its statistic is the share of the topics whose fixed coefficients moved."""

    problem: Problem
    covariates: Covariates
    centre: Floats  # [topic]: the prior mean of the intercept
    seed: int
    climb_until: int  # Before this sweep of tuning, any step uphill is taken.
    statistics = ("coefficients_accepted",)

    @cached_property
    def _terms(self) -> list["_GroupTerm"]:
        rows, row_of = self.covariates.distinct
        directions = [own for own, _ in self._blocks]
        return [
            _GroupTerm(rows, term, np.bincount(row_of), directions)
            for term in range(len(rows.spans))
        ]

    @cached_property
    def _blocks(self) -> list[tuple[Floats, Floats]]:
        return _in_blocks(self.covariates.distinct[0].fixed, _directions(self.covariates.fixed))

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        values, accepted = state.values, np.zeros(len(state.chains))
        climbing, fixed = sweeps.first < self.climb_until, self.covariates.distinct[0].fixed
        for lane, chain in enumerate(state.chains):
            rng = stream(self.seed, "coefficients", chain, sweeps.first)
            coefficients = values["coefficients"][lane]
            poisson = self._augment(rng, state.table(DOCUMENT_TOPIC, lane), coefficients, climbing)
            own = coefficients[: fixed.shape[1]]
            for directions, design in self._blocks:
                slope, precision = _fixed_prior(own, self.centre, directions)
                steps = poisson.block(design, slope, precision)
                own += np.einsum("cb,bk->ck", directions, steps)
                accepted[lane] += steps.any(axis=0).mean() / len(self._blocks)
            for number, term in enumerate(self._terms):
                scales = values["group_scales"][lane, number]
                term.update(poisson, own, coefficients[term.span], scales, self.centre)
            values["alpha"][lane] = np.exp(coefficients[0])
        state.changed.add("alpha")
        return {"coefficients_accepted": accepted}

    def _augment(
        self, rng: np.random.Generator, cells: Cells, coefficients: Floats, climbing: bool
    ) -> "_Poisson":
        rows, row_of = self.covariates.distinct
        alpha, lengths = rows.alpha(coefficients), np.diff(self.problem.offsets)
        labels = row_of[cells.rows].astype(np.int64) * alpha.shape[1] + cells.columns
        tables = count_tables(rng, labels, np.array(cells.counts), alpha.ravel(), 0)
        used = row_of[lengths > 0]
        log_q = draw_log_shares(rng, alpha.sum(axis=1)[used], lengths[lengths > 0])
        alpha *= np.bincount(used, -log_q, len(alpha))[:, None]
        return _Poisson(rng, tables.reshape(alpha.shape).astype(float), alpha, climbing)


def _directions(fixed: Floats) -> list[Floats]:
    """[column, direction] for each block of steps.

    Besides its own columns, a block has the intercept, and all the other indicators at once.
    Without that, a factor's first level could move only when each of the others did.
    """
    width = fixed.shape[1]
    if width <= _WIDEST:
        return [np.eye(width)]
    is_indicator, blocks = np.isclose(np.ptp(fixed, axis=0), 1), []
    for own in np.array_split(np.arange(1, width), -(-width // _BLOCK)):
        others = is_indicator & ~np.isin(np.arange(width), own)
        block = np.eye(width)[:, [0, *own]]
        blocks.append(np.column_stack([block, others]) if others.any() else block)
    return blocks


def _in_blocks(design: Floats, directions: list[Floats]) -> list[tuple[Floats, Floats]]:
    return [(own, np.ascontiguousarray(design @ sparse.csr_array(own))) for own in directions]


def _fixed_prior(coefficients: Floats, centre: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """The log prior's gradient[direction, topic], and its precision[direction, direction]."""
    offsets = coefficients.copy()
    offsets[0] -= centre
    slope = np.einsum("cb,ck->bk", directions, offsets)
    return -slope / COEFFICIENT_SD**2, directions.T @ directions / COEFFICIENT_SD**2


@dataclass(eq=False)
class _Poisson:
    """Counts and their present rates, as [row, topic]. Each step keeps the rates up to date.

    A proposal goes a random fraction of Newton's step, with noise that would leave a Normal target
    unchanged. The whole step is best near the mode, and only a shorter one is accepted far from it.
    """

    rng: np.random.Generator
    counts: Floats
    rates: Floats
    climbing: bool

    def _fractions(self, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
        """How far to go, and the variance of the noise."""
        fractions = np.minimum(10 ** self.rng.uniform(-1.5, 3, shape), 1)
        return fractions, fractions * (2 - fractions)

    def _accept(self, gains: Floats, log_proposal_ratios: Floats) -> Array:
        accepted = gains + log_proposal_ratios > -self.rng.standard_exponential(gains.shape)
        return np.asarray((accepted | (self.climbing & (gains > 0))) & (gains > _HOPELESS))

    def block(
        self, design: Floats, slope: Floats, precision: Floats, allowed: Array | bool = True
    ) -> Floats:
        """Steps[column, topic] of coefficients on design[row, column], under a Normal prior.

        That has the gradient `slope` here, and precision[topic or all, column, column].
        """
        fractions, variances = self._fractions((self.counts.shape[1], 1))

        def proposal(rates: Floats, slope: Floats) -> tuple[Floats, Floats, Floats]:
            gradient, curvature = _derivatives(design, self.counts, rates)
            root = np.linalg.cholesky(curvature.T + precision)
            pull = np.linalg.solve(root, (gradient.T + slope)[..., None])[..., 0]
            return root, fractions * pull, np.log(root.diagonal(0, 1, 2)).sum(axis=1)

        root, mean, log_root = proposal(self.rates, slope.T)
        noise = self.rng.standard_normal(mean.shape)
        steps = np.linalg.solve(root.mT, (mean + np.sqrt(variances) * noise)[..., None])[..., 0]
        bend = (precision * steps[:, None]).sum(axis=2)
        changes = np.einsum("rc,ck->rk", design, steps.T.copy())
        rates, gains = self._after(changes)
        gains = gains.sum(axis=0) + ((slope.T - bend / 2) * steps).sum(axis=1)
        gains = np.where(allowed, gains, -np.inf)
        _keep(rates, self.rates, ~(gains > _HOPELESS))
        root, mean, log_root_back = proposal(rates, slope.T - bend)
        back = (-(root * steps[..., None]).sum(axis=1) - mean) / np.sqrt(variances)
        accepted = self._accept(gains, log_root_back - log_root + (noise**2 - back**2).sum(1) / 2)
        _keep(self.rates, rates, accepted)
        return np.asarray(steps.T * accepted)

    def scalars(
        self, members: sparse.csr_array, codes: Array, design: Floats, now: Floats, sd: Floats
    ) -> Floats:
        """Steps[group, topic] of coefficients on design[row, topic or all], each Normal(0, sd)."""
        fractions, variances = self._fractions(now.shape)

        def proposal(rates: Floats, values: Floats) -> tuple[Floats, Floats]:
            root = np.sqrt(members @ (design**2 * rates) + sd**-2)
            gradient = members @ (design * (self.counts - rates)) - values / sd**2
            return root, fractions * gradient / root

        root, mean = proposal(self.rates, now)
        noise = self.rng.standard_normal(now.shape)
        steps = (mean + np.sqrt(variances) * noise) / root
        rates, gains = self._after(design * steps[codes])
        gains = members @ gains - (now + steps / 2) * steps / sd**2
        root_back, mean = proposal(rates, now + steps)
        back = (-root_back * steps - mean) / np.sqrt(variances)
        accepted = self._accept(gains, np.log(root_back / root) + (noise**2 - back**2) / 2)
        _keep(self.rates, rates, accepted[codes])
        return np.asarray(steps * accepted)

    def _after(self, changes: Floats) -> tuple[Floats, Floats]:
        """The rates after a change in their logarithms, and each cell's gain in log-likelihood."""
        rates = self.rates * np.exp(np.minimum(changes, 100))
        return rates, self.counts * changes - (rates - self.rates)


def _keep(target: Floats, source: Floats, chosen: Array) -> None:
    if chosen.any():
        np.copyto(target, source, where=chosen)


@compiled
def _derivatives(design: Floats, counts: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """The gradient[column, topic], and the upper triangle of minus the Hessian[.., .., topic]."""
    width, n_topics = design.shape[1], counts.shape[1]
    gradient, curvature = np.zeros((width, n_topics)), np.zeros((width, width, n_topics))
    for row in range(len(design)):
        for one in range(width):
            for topic in range(n_topics):
                gradient[one, topic] += design[row, one] * (counts[row, topic] - rates[row, topic])
            for other in range(one, width):
                product = design[row, one] * design[row, other]
                for topic in range(n_topics):
                    curvature[one, other, topic] += product * rates[row, topic]
    return gradient, curvature


class _GroupTerm:
    def __init__(
        self, rows: Covariates, term: int, documents_in_row: Array, directions: list[Floats]
    ) -> None:
        codes, places = rows.codes[term], np.arange(len(rows.fixed))
        self.span, self._codes, self._slopes = rows.spans[term], codes, rows.slopes[term, :, None]
        self._members = sparse.csr_array((np.ones(len(codes)), (codes, places)))
        self._everyone = sparse.csr_array(np.ones((1, len(codes))))
        # The part of each fixed column that the groups' effects can take over, and the rest.
        weights = documents_in_row[:, None] * self._slopes
        sizes = np.maximum(self._members @ (weights * self._slopes), 1e-12)
        self._shared = self._members @ (weights * rows.fixed) / sizes
        self._blocks = _in_blocks(rows.fixed - self._slopes * self._shared[codes], directions)

    def update(
        self, poisson: _Poisson, fixed: Floats, effects: Floats, scales: Floats, centre: Floats
    ) -> None:
        """Change the fixed coefficients, the groups' effects and their scales in place."""
        effects += poisson.scalars(self._members, self._codes, self._slopes, effects, scales)

        # The fixed coefficients, with the effects making up for them.
        variances = np.maximum(scales, _SMALLEST_SHIFTED) ** 2
        for directions, within in self._blocks:
            slope, precision = _fixed_prior(fixed, centre, directions)
            shared = np.einsum("gc,cb->gb", self._shared, directions)
            slope += np.einsum("gb,gk->bk", shared, effects) / variances
            precision = (
                precision + np.einsum("gi,gj->ij", shared, shared) / variances[:, None, None]
            )
            steps = poisson.block(within, slope, precision, scales > _SMALLEST_SHIFTED)
            fixed += np.einsum("cb,bk->ck", directions, steps)
            effects -= np.einsum("gb,bk->gk", shared, steps)

        # The scales given the effects. The proposal is their conditional under a flat prior.
        rng = poisson.rng
        proposed = (effects**2).sum(axis=0) / rng.chisquare(len(effects) - 1, len(scales))
        losses = (proposed - scales**2) / (2 * GROUP_SCALE_SD**2)
        _keep(scales, np.sqrt(proposed), losses < rng.standard_exponential(len(scales)))

        # The scales with the effects in proportion. Given a sign, a scale is a Normal coefficient.
        standard, everyone = effects / scales, (self._everyone, np.zeros_like(self._codes))
        design, sd = self._slopes * standard[self._codes], np.array(GROUP_SCALE_SD)
        signed = scales + poisson.scalars(*everyone, design, scales[None], sd)[0]
        effects[:], scales[:] = standard * signed, np.abs(signed)
