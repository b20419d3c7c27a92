"""Splines and polynomials. Once fitted, each is a table of polynomial pieces, as plain numbers."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory

type FittedCurve = dict[str, Any]
type Basis = Callable[[Floats], Floats]

MOST_COLUMNS = 200
_HIGHEST_DEGREE, _MOST_SITES = 20, 400

# The options of each function, in the order in which it takes them.
OPTIONS = {
    "bs": ("df", "knots", "degree", "lower_bound", "upper_bound"),
    "cr": ("df", "knots", "lower_bound", "upper_bound"),
    "cc": ("period", "df", "knots", "lower_bound"),
    "tp": ("df",),
    "poly": ("degree", "raw"),
}


def check_options(name: str, options: Mapping[str, Any]) -> None:
    """All that can be refused without the data."""
    for key, value in options.items():
        what = f"In {name}(), {key}"
        if key in ("df", "degree"):
            most = MOST_COLUMNS - 1 if key == "df" else _HIGHEST_DEGREE
            checks.whole_number(what, value, least=1, most=most)
        elif key == "raw":
            checks.flag(what, value)
        elif not np.isfinite(numbers := checks.floats(what, value)).all():
            raise InputError(f"{what} must be finite.")
        elif numbers.ndim != (key == "knots") or numbers.size >= MOST_COLUMNS:
            kind = f"a list of under {MOST_COLUMNS} numbers" if key == "knots" else "one number"
            raise InputError(f"{what} must be {kind}.")
    if name == "bs" and not {"df", "knots"} & set(options):
        raise InputError("bs() needs its number of coefficients, as in bs(date, df=5).")
    if options.get("period", 1) <= 0:
        raise InputError("In cc(), period must be above 0.")


def fit(name: str, x: Floats, options: Mapping[str, Any]) -> FittedCurve:
    """Its columns are uncorrelated over the documents, and span the curve without its mean."""
    low, high = options.get("lower_bound", x.min()), options.get("upper_bound", x.max())
    if name == "cc":
        high = low + options["period"]
    if not (low < high and np.isfinite(high - low)):
        raise InputError(f"{name}() needs values that differ, within bounds that ascend.")
    u = (x - low) / (high - low)
    u = u % 1 if name == "cc" else u
    if u.min() < 0 or u.max() > 1:
        raise InputError(f"{name}() has bounds that leave out some of the documents' values.")
    knots = options.get("knots")
    knots = None if knots is None else (np.sort(knots) - low) / (high - low)
    if name == "poly":
        degree, breaks = options.get("degree", 1), np.array([0.0, 1.0])
        basis = _polynomials(degree, (low, high) if options.get("raw") else None)
    else:
        degree = options.get("degree", 3)
        basis, breaks = _spline(name, u, options.get("df"), knots, degree)
    if not options.get("raw"):
        basis = _uncorrelated(name, basis, u)
    beyond = {"cc": "repeat", "poly": "continue"}.get(name, "hold")
    return through(basis, breaks, degree, (low, high), (x.min(), x.max()), beyond)


def through(
    basis: Basis,
    breaks: Floats,
    degree: int,
    bounds: tuple[float, float],
    span: tuple[float, float],
    beyond: str,
) -> FittedCurve:
    """The curve of a basis that is a polynomial between `breaks`.

    Both take x on a scale where the `bounds` are 0 and 1. The documents' x have this `span`.
    """
    nodes = np.polynomial.chebyshev.chebpts1(degree + 1)
    points = breaks[:-1] + np.outer((nodes + 1) / 2, np.diff(breaks))
    values = basis(points.ravel()).reshape(degree + 1, -1)
    if not np.isfinite(values).all():
        raise InputError("A formula's polynomial is too large for a float. Scale its column.")
    pieces = np.polynomial.chebyshev.chebfit(nodes, values, degree).reshape(*points.shape, -1)
    numbers = {"bounds": bounds, "span": span, "breaks": breaks, "pieces": pieces}
    return {"beyond": beyond} | {key: np.asarray(a, float).tolist() for key, a in numbers.items()}


def evaluate(curve: FittedCurve, x: Floats) -> Floats:
    """[row, column]. A spline is held level beyond the documents' values."""
    (low, high), breaks, pieces = (
        curve["bounds"],
        *map(np.array, (curve["breaks"], curve["pieces"])),
    )
    x = x.clip(*curve["span"]) if curve["beyond"] == "hold" else x
    with np.errstate(all="ignore"):
        u = (x - low) / (high - low)
        u = u % 1 if curve["beyond"] == "repeat" else u
        piece = np.searchsorted(breaks[1:-1], u, side="right")
        within = 2 * (u - breaks[piece]) / np.diff(breaks)[piece] - 1
        values = np.zeros((len(x), pieces.shape[2]))
        powers = np.polynomial.chebyshev.chebvander(within, len(pieces) - 1).T
        for power, coefficients in zip(powers, pieces, strict=True):
            values += power[:, None] * coefficients[piece]
    return values


def restored(saved: FittedCurve) -> FittedCurve:
    numbers = {key: np.array(saved[key], float) for key in ("bounds", "span", "breaks", "pieces")}
    n_powers, n_pieces, n_columns = numbers["pieces"].shape
    if (
        [a.shape for a in numbers.values()][:3] != [(2,), (2,), (n_pieces + 1,)]
        or not (0 < n_powers <= _HIGHEST_DEGREE + 1 and n_pieces and 0 < n_columns <= MOST_COLUMNS)
        or saved["beyond"] not in ("hold", "repeat", "continue")
    ):
        raise ValueError("its design holds a broken spline")
    return {"beyond": saved["beyond"]} | {key: a.tolist() for key, a in numbers.items()}


def _polynomials(degree: int, raw_bounds: tuple[float, float] | None) -> Basis:
    if raw_bounds is None:
        return lambda u: np.asarray(np.polynomial.chebyshev.chebvander(2 * u - 1, degree), float)
    low, high = raw_bounds

    def powers(u: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray((low + u[:, None] * (high - low)) ** np.arange(1, degree + 1))

    return powers


def _spline(
    name: str, u: Floats, df: int | None, knots: Floats | None, degree: int
) -> tuple[Basis, Floats]:
    """A basis that includes the constant, and where its pieces meet."""
    from scipy.interpolate import BSpline, CubicSpline

    without_knots = {"bs": degree, "cr": 1, "cc": 0, "tp": 1}[name]
    if df is None:
        df = 10 if knots is None else len(knots) + without_knots
    if df < (least := max(without_knots, 2 if name == "tp" else 1)):
        raise InputError(f"{name}() needs df={least} or more.")
    distinct = np.unique(u)
    if len(distinct) <= df:
        raise InputError(
            f"{name}() with df={df} needs more than {df} distinct values, and the documents have "
            f"{len(distinct)}. Lower df, or write C(column)."
        )
    if name == "tp":
        return _thin_plate(distinct, df)
    if knots is None:
        levels = np.linspace(0, 1, df - without_knots + 2)[1:-1]
        knots = np.quantile(u if name == "bs" else distinct, levels)
        if (np.diff([0, *knots, 1]) <= 0).any():  # Many documents share one value.
            knots = np.quantile(distinct, levels)
    breaks = np.array([0, *knots, 1])
    if (np.diff(breaks) <= 0).any() or len(knots) != df - without_knots:
        raise InputError(
            f"{name}() with df={df} needs {df - without_knots} distinct knots, between the "
            "smallest value and the largest."
        )
    if name == "bs":
        return BSpline(np.pad(breaks, degree, "edge"), np.eye(df + 1), degree), breaks
    if name == "cr":
        return CubicSpline(breaks, np.eye(df + 1), bc_type="natural"), breaks
    return CubicSpline(breaks, np.eye(df + 1)[[*range(df + 1), 0]], bc_type="periodic"), breaks


def _thin_plate(distinct: Floats, df: int) -> tuple[Basis, Floats]:
    """Wood's (2003) basis: a line, and the widest directions of the kernel that a line leaves."""
    sites = np.quantile(distinct, np.linspace(0, 1, min(len(distinct), _MOST_SITES)))
    values, vectors = np.linalg.eigh(np.abs(sites[:, None] - sites) ** 3)
    kept = vectors[:, np.argsort(-np.abs(values))[: df + 1]]
    kept *= np.where(kept[0] < 0, -1, 1)  # The sign of an eigenvector depends on the CPU.
    weights = kept @ np.linalg.qr(kept.T @ np.vander(sites, 2), mode="complete").Q[:, 2:]

    def basis(u: Floats) -> Floats:
        parts = np.array_split(u, len(u) // 4096 + 1)
        radial = np.vstack([np.abs(part[:, None] - sites) ** 3 @ weights for part in parts])
        return np.column_stack([np.ones(len(u)), u, radial])

    return basis, sites


def _uncorrelated(name: str, basis: Basis, u: Floats) -> Basis:
    """The first column goes, since the constant and the others make it."""

    def with_constant(points: Floats) -> Floats:
        return np.column_stack([np.ones(len(points)), basis(points)[:, 1:]])

    width = with_constant(u[:1]).shape[1]
    require_memory(32 * width * len(u), "This formula", "Lower df.")
    own = with_constant(u)
    triangle = np.linalg.qr(own, mode="r")
    sizes = np.abs(np.diag(triangle))
    if len(u) < width or (sizes <= 1e-9 * np.linalg.norm(own, axis=0)).any():
        raise InputError(
            f"The documents have too few distinct values for {name}() with {width - 1} "
            "coefficients, or none between two of its knots."
        )
    turn = np.linalg.inv(triangle) * np.sign(np.diag(triangle)) * np.sqrt(len(u))
    return lambda points: with_constant(points) @ turn[:, 1:]
