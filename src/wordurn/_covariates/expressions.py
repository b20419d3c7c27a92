"""Arithmetic on columns, as trees of plain values that this module alone works out.

A tree is `("column", name)`, `("value", literal)`, an operation with its operands, or a function
with its operand and a mapping of options. No tree can reach anything but `OPERATIONS` and a curve.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._covariates import curves
from wordurn._covariates.columns import in_years

type ColumnTree = tuple[Any, ...]

ELEMENTWISE: dict[str, np.ufunc] = {
    name: getattr(np, name) for name in ("log", "log1p", "sqrt", "exp", "abs")
}
COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
OPERATIONS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "negative": np.negative,
    **COMPARISONS,
    **ELEMENTWISE,
}
DEEPEST = 40


def column_names(tree: ColumnTree) -> Iterator[str]:
    if tree[0] == "column":
        yield tree[1]
    for operand in tree[1:]:
        if isinstance(operand, tuple):
            yield from column_names(operand)


def fitted(tree: ColumnTree, frame: pd.DataFrame) -> ColumnTree:
    """The tree with numbers in the place of all that depends on the documents, such as knots."""
    head, *rest = (fitted(part, frame) if isinstance(part, tuple) else part for part in tree)
    if head not in ("center", "scale", *curves.OPTIONS):
        return head, *rest
    operand, options = rest[0], tree[2]
    x = one_column(operand, frame)
    if head in curves.OPTIONS:
        return "curve", operand, curves.fit(head, x, options)
    (mean,), (spread,) = mean_and_spread(x[:, None])
    centred = "-", operand, ("value", mean)
    return centred if head == "center" else ("/", centred, ("value", spread))


def mean_and_spread(columns: Floats) -> tuple[Floats, Floats]:
    """Squares of numbers near 1e200 or 1e-200 would leave the range of a float."""
    size = np.abs(columns).max(axis=0)
    size[size == 0] = 1
    return size * (columns / size).mean(axis=0), size * (columns / size).std(axis=0)


def evaluate(tree: ColumnTree, frame: pd.DataFrame) -> Array:
    """[row, column], of floats or of text. The tree must be `fitted`."""
    head, *operands = tree
    if head == "column":
        return frame[operands[0]].to_numpy()[:, None]
    if head == "value":
        kind = object if isinstance(operands[0], str) else float
        return np.full((len(frame), 1), operands[0], kind)
    if head == "curve":
        return curves.evaluate(operands[1], one_column(operands[0], frame))
    values = [evaluate(operand, frame) for operand in operands]
    if head not in COMPARISONS or not all(each.dtype == object for each in values):
        pairs = zip(operands, values, strict=True)
        values = [_numbers(*pair, is_compared=head in COMPARISONS) for pair in pairs]
    if len({each.shape[1] for each in values} - {1}) > 1:
        raise InputError("A formula cannot combine splines of different sizes by arithmetic.")
    with np.errstate(all="ignore"):  # `require_finite` names the place.
        return np.asarray(OPERATIONS[head](*values), float)


def one_column(tree: ColumnTree, frame: pd.DataFrame) -> Floats:
    values = _numbers(tree, evaluate(tree, frame))
    if values.shape[1] > 1:
        raise InputError("A formula cannot apply a spline, center or scale to a spline.")
    require_finite(values, [f"function of {', '.join(column_names(tree))}"], frame.index)
    return values[:, 0]


def _numbers(tree: ColumnTree, values: Array, *, is_compared: bool = False) -> Floats:
    if values.dtype != object:
        return values
    if tree[0] == "value" and is_compared:
        try:
            return np.full(values.shape, in_years(pd.Series([tree[1]])).iloc[0])
        except InputError:
            raise InputError(f"A formula compares numbers with the text {tree[1]!r}.") from None
    raise InputError(
        f"{tree[1]!r} is text. Splines and arithmetic need columns of numbers, or of dates such "
        "as 2020-12-31."
    )


def require_finite(values: Floats, labels: list[str], index: pd.Index) -> None:
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise InputError(
            f"The formula's {labels[column]} is {values[row, column]} at "
            f"{index[[row]].tolist()[0]!r}, where it must be a finite number."
        )


def restored(saved: Any, columns: set[str], depth: int = 0) -> ColumnTree:
    """A fitted tree from JSON. It raises ValueError for anything else."""
    match saved:
        case _ if depth > 3 * DEEPEST:
            pass
        case ["column", str(name)] if name in columns:
            return "column", name
        case ["value", str() | int() | float() as value]:
            return "value", value
        case ["curve", operand, dict(curve)]:
            return "curve", restored(operand, columns, depth + 1), curves.restored(curve)
        case [str(head), *operands] if head in OPERATIONS and OPERATIONS[head].nin == len(operands):
            return head, *(restored(operand, columns, depth + 1) for operand in operands)
    raise ValueError("its design holds an unknown expression")
