"""A Dirichlet over three categories, on a triangle."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.special import logsumexp

from wordurn._core.errors import InputError
from wordurn._core.seeds import RandomSeed
from wordurn._models.conjugate.base import ConjugateModel
from wordurn._models.conjugate.dirichlet import DirichletPair
from wordurn._models.conjugate.exact.beliefs import DirichletBelief
from wordurn._models.conjugate.exact.mixtures import Blend
from wordurn._report.axes import BLUE, RED, axes_or_new, plain

_CORNERS = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
_STEPS = 150


def _triangle(model: ConjugateModel, ax: Axes | None) -> Axes:
    pair = model._pair if isinstance(model, ConjugateModel) else None
    if not isinstance(pair, DirichletPair) or len(pair._elements()) != 3:
        raise InputError(f"The triangle shows a Dirichlet over 3 categories, not {model!r}.")
    ax = axes_or_new(ax, (5.5, 4.5))
    ax.fill(*_CORNERS.T, fill=False, edgecolor="0.2", zorder=3)
    for name, corner, rise in zip(pair._elements(), _CORNERS, (-14, -14, 6), strict=True):
        label = f"p[{name}]" if pair.categories is None else plain(name)
        ax.annotate(label, tuple(corner), (0, rise), textcoords="offset points", ha="center")
    ax.set(aspect="equal", xlim=(-0.08, 1.08), ylim=(-0.08, 0.95))
    ax.set_axis_off()
    return ax


def dirichlet_density(model: ConjugateModel, *, ax: Axes | None = None) -> Axes:
    """A density over three categories, on a triangle. A point mass is a dot.

    Where the density grows without bound towards an edge, the colour scale is cut short.

    Parameters
    ----------
    model : ConjugateModel
        A Dirichlet pair, point mass or mixture over three categories.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    ax = _triangle(model, ax)
    blend = Blend.of([model._belief], np.zeros(1))
    first, second = np.nonzero(np.add.outer(*[np.arange(_STEPS + 1)] * 2) <= _STEPS)
    lattice = np.column_stack([first, second, _STEPS - first - second]) + 0.2  # off the edges
    points = lattice / lattice.sum(axis=1, keepdims=True)
    logs, bounded = [], True
    for part, log_weight in zip(blend.parts, blend.log_weights, strict=True):
        if isinstance(part, DirichletBelief):
            logs.append((part, log_weight))
            bounded &= bool(part.alpha.min() >= 1)
            # A peak narrower than the lattice is traced by its own draws.
            extra = part.draw(2000, np.random.default_rng(0))
            points = np.vstack([points, extra[extra.min(axis=1) > points.min()]])
        else:
            place = part.mean() @ _CORNERS
            ax.plot(*place, "o", color=RED, zorder=4)
            mass = f"mass {np.exp(log_weight):.3g}"
            ax.annotate(mass, tuple(place), (6, 4), textcoords="offset points", color=RED)
    if logs:
        density = np.exp(logsumexp([w + part.scipy().logpdf(points.T) for part, w in logs], axis=0))
        top = density.max() if bounded else np.quantile(density, 0.9)
        x, y = (points @ _CORNERS).T
        filled = ax.tricontourf(
            x,
            y,
            density,
            levels=MaxNLocator(24).tick_values(0, 1.001 * top),
            cmap="Blues",
            extend="neither" if bounded else "max",
        )
        ax.figure.colorbar(filled, ax=ax, shrink=0.7, label="density")
    return ax


def dirichlet_draws(
    model: ConjugateModel,
    *,
    draws: int = 1000,
    random_seed: RandomSeed = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws over three categories, on a triangle.

    Parameters
    ----------
    model : ConjugateModel
        A Dirichlet pair, point mass or mixture over three categories.
    draws : int, default 1000
        How many.
    random_seed : int or numpy.random.Generator, optional
        Fixes the result.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    ax = _triangle(model, ax)
    places = model.draw(draws, random_seed=random_seed) @ _CORNERS
    ax.scatter(places[:, 0], places[:, 1], s=8, color=BLUE, alpha=0.4, linewidths=0)
    return ax
