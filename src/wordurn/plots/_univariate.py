"""Densities of one element of a parameter."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.base import ConjugateModel
from wordurn._models.conjugate.beta import BetaPair
from wordurn._models.conjugate.dirichlet import DirichletPair
from wordurn._models.conjugate.exact.mixtures import Blend, PointBelief
from wordurn._models.conjugate.likelihood import ObservedData
from wordurn._models.conjugate.pairs.beta_bernoulli import BetaBernoulli
from wordurn._report.axes import BLUE, COLOURS, GREEN, ORANGE, RED, SKY, axes_or_new, plain
from wordurn._validation.conjugate import parameter_draws
from wordurn._validation.draws import Sampled

_SHAPES = ((0.5, 0.5), (1, 1), (2, 2), (10, 10), (2, 6), (4, 1))
_POINTS = 400
_TAIL = 1e-3


def _require_conjugate(model: object) -> None:
    if not isinstance(model, ConjugateModel):
        raise InputError(f"This picture needs a conjugate model, not {type(model).__name__}.")


class _Marginal:
    """One element of a model's parameter: a density, and perhaps some atoms."""

    def __init__(self, model: ConjugateModel, element: object) -> None:
        names = model._pair._elements()
        if element is not None and element not in names:
            raise InputError(f"element must be one of {names[:8].tolist()}..., not {element!r}.")
        self.position = 0 if element is None else int(names.tolist().index(element))
        name = plain(names[self.position])
        self.label = f"p[{name}]" if isinstance(model._pair, DirichletPair) else name
        blend, which = Blend.of([model._belief], np.zeros(1)), np.array([self.position])
        self.densities, self.atoms = [], dict[float, float]()
        for part, weight in zip(blend.parts, np.exp(blend.log_weights), strict=True):
            if isinstance(part, PointBelief):
                place = float(part.value[self.position])
                self.atoms[place] = self.atoms.get(place, 0.0) + weight
            else:
                self.densities.append((weight, part.marginals(which)))

    def span(self, tail: float) -> list[float]:
        """Values that a picture should take in."""
        tails = np.array([[tail], [1 - tail]])
        ends = [part.ppf(tails)[:, 0] for weight, part in self.densities if weight > tail]
        return [value for value in (*np.ravel(ends), *self.atoms) if np.isfinite(value)]

    def density(self, x: Floats) -> Floats:
        each = (weight * np.exp(part.logpdf(x[:, None]))[:, 0] for weight, part in self.densities)
        with np.errstate(over="ignore"):  # Near 0, a vague prior's density passes any float.
            return sum(each, np.zeros_like(x))

    def height(self) -> float:
        """The highest density away from the tails, where it may be infinite."""
        inner = np.linspace(0.15, 0.85, 31)[:, None]
        heights = [self.density(part.ppf(inner)[:, 0]) for _, part in self.densities]
        return float(np.max(heights, initial=0, where=np.isfinite(heights)))

    def plot(self, ax: Axes, x: Floats, label: str, colour: str) -> None:
        if self.densities:
            ax.plot(x, self.density(x), color=colour, label=label, linewidth=2)

    def plot_atoms(self, masses: Axes, label: str, colour: str, width: float = 2) -> None:
        for place, mass in self.atoms.items():
            name = f"{label}: mass {mass:.3g} at {place:.4g}"
            style = {"color": colour, "linewidth": width, "markersize": 9, "markevery": [1]}
            masses.plot([place, place], [0, mass], "-^", label=name, **cast(Any, style))


def _mass_axes(ax: Axes) -> Axes:
    """An atom has no density, so it needs a scale of its own."""
    masses = ax.twinx()
    masses.set(ylabel="probability of a point mass", ylim=(0, 1.05))
    masses.spines["top"].set_visible(False)
    return masses


def _grid(*spans: Sequence[float]) -> Floats:
    """Points over all the spans, and as many again within each, so no narrow peak is missed."""
    ranges = [
        (min(span), max(span)) for span in (*spans, np.concatenate(spans).tolist()) if len(span)
    ]
    return np.unique([np.linspace(low, high, _POINTS)[1:-1] for low, high in ranges])


def _finish(ax: Axes, label: str, height: float, masses: Axes | None = None) -> Axes:
    ax.set(xlabel=label, ylabel="density", ylim=(0, 1.15 * height or 1))
    ax.spines[["top", "right"]].set_visible(False)
    shown = [*ax.get_legend_handles_labels()[0], *(masses.lines if masses else [])]
    corner = (1.14 if masses else 1, 1)
    ax.legend(
        handles=shown, frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=corner
    )
    return ax


def prior_to_posterior(
    prior: ConjugateModel, data: ObservedData, *, element: object = None, ax: Axes | None = None
) -> Axes:
    """The prior, the likelihood and the posterior, with the three estimates marked.

    The likelihood is profiled over any other elements, and scaled to the posterior's height. An
    estimate that does not exist is left out.

    Parameters
    ----------
    prior : ConjugateModel
        The belief before the data.
    data : array_like, mapping, DataFrame or Corpus
        Observations, in a form that its class describes.
    element : optional
        A category, or "mu" or "variance"; by default, the first.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    _require_conjugate(prior)
    prior, observed = prior._prepare(data)
    posterior = prior.update(data)
    before, after = _Marginal(prior, element), _Marginal(posterior, element)
    estimates = {}
    for name, estimator in {"ML": prior.mle, "MAP": prior.map}.items():
        with suppress(InputError):
            estimates[name] = float(np.ravel(estimator(data))[after.position])
    estimates["posterior mean"] = float(np.ravel(posterior.mean())[after.position])
    estimates = {name: value for name, value in estimates.items() if np.isfinite(value)}

    focus = [*after.span(_TAIL), *estimates.values()]
    reach = np.ptp(focus) or abs(focus[0]) or 1
    wide = np.clip(before.span(0.01), min(focus) - 1.5 * reach, max(focus) + 1.5 * reach)
    x = _grid(focus, [0, 1] if isinstance(prior._pair, BetaPair) else wide.tolist())
    height = max(after.height(), min(before.height(), 2 * after.height())) or 1
    ax = axes_or_new(ax, (8, 4))
    before.plot(ax, x, "prior", ORANGE)
    if "ML" in estimates:
        profile = prior._pair._log_profile(observed, after.position, x)
        scaled = (after.height() or 1) * np.exp(profile - profile.max())
        ax.plot(x, scaled, "--", color=GREEN, label="likelihood (scaled)")
    after.plot(ax, x, "posterior", BLUE)
    if masses := _mass_axes(ax) if before.atoms else None:
        before.plot_atoms(masses, "prior", ORANGE, width=4)
        after.plot_atoms(masses, "posterior", BLUE)
    looks = {"ML": (GREEN, ":"), "MAP": (RED, "-."), "posterior mean": (BLUE, "-")}
    for name, value in estimates.items():
        colour, style = looks[name]
        ax.axvline(value, color=colour, linestyle=style, linewidth=1, label=f"{name} {value:.4g}")
    return _finish(ax, after.label, height, masses)


def beta_shapes(shapes: Sequence[tuple[float, float]] = _SHAPES, *, ax: Axes | None = None) -> Axes:
    """Beta densities.

    Parameters
    ----------
    shapes : sequence of (float, float), optional
        Each density's alpha and beta.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    pairs = reading.positive("shapes", shapes)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InputError("shapes must be a list of pairs (alpha, beta).")
    marginals = [_Marginal(BetaBernoulli(*pair), None) for pair in pairs]
    ax = axes_or_new(ax)
    for number, (marginal, (alpha, beta)) in enumerate(zip(marginals, pairs, strict=True)):
        x = _grid([0, 1], marginal.span(_TAIL))
        marginal.plot(ax, x, f"Beta({alpha:g}, {beta:g})", COLOURS[number % len(COLOURS)])
    ax.set_xlim(0, 1)
    return _finish(ax, "p", max(marginal.height() for marginal in marginals))


def against_mcmc(
    posterior: ConjugateModel, trace: Sampled, *, element: object = None, ax: Axes | None = None
) -> Axes:
    """A closed-form density over a histogram of draws.

    Parameters
    ----------
    posterior : ConjugateModel
        Gives the density.
    trace : DataTree, Dataset or mapping
        What `pm.sample` returns for the model's twin, or any `posterior` of `compare`.
    element : optional
        A category, or "mu" or "variance"; by default, the first.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    _require_conjugate(posterior)
    marginal = _Marginal(posterior, element)
    draws = parameter_draws(posterior._pair, trace)[..., marginal.position].ravel()
    draws = reading.finite("The draws", draws)
    x = _grid(marginal.span(_TAIL), np.quantile(draws, [_TAIL, 1 - _TAIL]).tolist())
    ax, height = axes_or_new(ax, (8, 4)), marginal.height()
    spread = draws[~np.isin(draws, list(marginal.atoms))]
    if len(spread) and x[0] < x[-1]:
        counts, edges = np.histogram(spread, 50, (x[0], x[-1]))
        heights = counts / len(draws) / np.diff(edges)
        ax.stairs(heights, edges, fill=True, color=SKY, alpha=0.6, label=f"{len(draws):,} draws")
        height = max(height, heights.max())
    marginal.plot(ax, x, "closed form", BLUE)
    if masses := _mass_axes(ax) if marginal.atoms else None:
        marginal.plot_atoms(masses, "closed form", BLUE)
        for place in marginal.atoms:
            share = np.mean(draws == place)
            label = f"draws: share {share:.3g} at {place:.4g}"
            masses.plot(place, share, "_", color=RED, markersize=20, label=label)
    return _finish(ax, marginal.label, height, masses)
