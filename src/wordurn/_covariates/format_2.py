"""The design of a fit of format version 2, which stored only the text of its formula.

Its coefficients belong to the columns that `formulae` made, faults included, so that library makes
them once more. It sees only a formula whose whole syntax tree has been checked.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice, pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._covariates import curves, expressions
from wordurn._covariates.columns import Column, find
from wordurn._covariates.curves import MOST_COLUMNS
from wordurn._covariates.design import Design, frame_of, group_terms
from wordurn._covariates.expressions import DEEPEST, ELEMENTWISE, ColumnTree
from wordurn._covariates.formula import CODINGS, LONGEST, require_function
from wordurn._covariates.terms import Block, Coded, Terms

# formulae lets no spline interact under its own name.
_SPLINES, _PREFIX = ("bs", "cr", "cc", "tp"), "unpenalised."
_MOST_PRODUCTS, _MOST_SIGNS, _MOST_KNOTS = 20 * MOST_COLUMNS, 4096, 4000


def possible_designs(formula: str, metadata: pd.DataFrame) -> Iterator[Design]:
    """The likeliest first. The columns of tp() had signs that depended on the CPU."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            design = _design(formula, metadata)
    except InputError:
        raise
    except Exception as error:  # formulae has no common class of errors.
        raise InputError(f"Cannot read the saved formula {formula[:200]!r}: {error}") from None
    everything = design.fixed, *(term.slopes for term in design.groups)
    coded = (each for terms in everything for block in terms.blocks for each in block)
    widths = {each.name: each.width for each in coded if each.name.startswith("tp(")}
    free = [(name, column) for name, width in widths.items() for column in range(width - 2)]
    choices = (some for count in range(len(free) + 1) for some in combinations(free, count))
    for turned in islice(choices, _MOST_SIGNS):
        groups = [replace(t, slopes=_turned(t.slopes, turned, design.frame)) for t in design.groups]
        yield replace(design, fixed=_turned(design.fixed, turned, design.frame), groups=groups)


def _turned(terms: Terms, columns: tuple[tuple[str, int], ...], frame: pd.DataFrame) -> Terms:
    def turned(each: Coded) -> Coded:
        if not (own := [column for name, column in columns if name == each.name]):
            return each
        head, operand, curve = each.tree
        pieces = np.array(curve["pieces"])
        pieces[..., own] *= -1
        return replace(each, tree=(head, operand, curve | {"pieces": pieces.tolist()}))

    blocks = [tuple(map(turned, block)) for block in terms.blocks]
    return Terms.standardised(blocks, frame, is_centred=True) if columns else terms


def _design(formula: str, metadata: pd.DataFrame) -> Design:
    from formulae.parser import Parser
    from formulae.resolver import Resolver
    from formulae.scanner import Scanner
    from formulae.terms import Intercept, Model, NegatedIntercept

    if len(formula.strip()) > LONGEST:
        raise ValueError("it is too long")
    tokens = Scanner(formula.strip().removeprefix("~")).scan()
    syntax = Parser(tokens).parse()
    _check(syntax, 0)
    for token, following in pairwise(tokens):
        if token.lexeme in _SPLINES and following.kind == "LEFT_PAREN":
            token.lexeme = _PREFIX + token.lexeme
    model = Model() + Resolver(syntax).resolve()
    names = [
        name for term in model.terms for name in sorted(getattr(term, "var_names", ())) if name
    ]
    columns = {name: Column.of(metadata, name, _kind(find(metadata, name))) for name in names}
    frame = frame_of(columns, metadata.index)
    common = [t for t in model.common_terms if not isinstance(t, Intercept | NegatedIntercept)]
    groups = []
    for term in model.group_terms:
        slopes = [] if isinstance(term.expr, Intercept) else [term.expr]
        by = tuple(part.name for part in term.factor.components)
        groups += group_terms(by, _terms(slopes, frame), len(slopes), frame)
    return Design(formula, frame, columns, _terms(common, frame), groups)


def _check(node: Any, depth: int) -> int:
    """Refuse all but names, numbers, signs and known calls. Return a bound on the terms."""
    kind = type(node).__name__
    if depth > DEEPEST:
        raise ValueError("it is nested too deeply")
    if kind in ("Literal", "QuotedName") or (kind == "Variable" and node.level is None):
        return 1
    if kind in ("Grouping", "Unary"):
        return _check(node.right if kind == "Unary" else node.expression, depth + 1)
    if kind == "Call" and type(node.callee).__name__ == "Variable" and node.callee.level is None:
        require_function(node.callee.name.lexeme)
        for argument in node.args:
            _check(argument.value if type(argument).__name__ == "Assign" else argument, depth + 1)
        return 1
    if kind != "Binary" or (sign := node.operator.lexeme) == "~":
        raise ValueError("it is not arithmetic on columns")
    left, right = _check(node.left, depth), _check(node.right, depth + 1)
    count = {"*": left * right + left + right, ":": left * right}.get(sign, left + right)
    if sign == "**":
        if not isinstance(power := getattr(node.right, "value", None), int | float) or power > 9:
            raise ValueError("a power must be a number up to 9")
        count = min(left ** math.ceil(power), 2**left)
    if count > _MOST_PRODUCTS:
        raise ValueError("it has too many terms")
    return int(count)


def _kind(values: "pd.Series[Any]") -> str:
    if values.dtype.kind in "iufb":
        return "number"
    days = (
        pd.Index(values.unique()).astype("str").str.fullmatch(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d\S*)?")
    )
    is_date = values.dtype.kind == "M" or isinstance(values.dtype, pd.PeriodDtype) or days.all()
    return "date" if is_date else "factor"


def _terms(terms: list[Any], frame: pd.DataFrame) -> Terms:
    from formulae.environment import Environment
    from formulae.matrices import DesignMatrices
    from formulae.terms import Intercept, Model
    from formulae.transforms import TRANSFORMS

    for term in terms:
        if math.prod(_most_columns(part, frame) for part in term.components) > 4 * MOST_COLUMNS:
            raise ValueError("it makes too many columns")
    splines = SimpleNamespace(**{name: TRANSFORMS[name] for name in _SPLINES})
    known = {**ELEMENTWISE, "np": SimpleNamespace(**ELEMENTWISE), _PREFIX[:-1]: splines}
    matrix = DesignMatrices(Model(Intercept(), *terms), frame, Environment([known])).common
    blocks: list[Block] = [
        tuple(_coded(part, frame) for part in term.components)
        for term in list(matrix.terms.values())[1:]
    ]
    return Terms.standardised(blocks, frame, is_centred=True)


def _most_columns(part: Any, frame: pd.DataFrame) -> int:
    """It also refuses the arithmetic on text or on whole numbers, which has no bound in Python."""

    def walk(node: Any, is_operand: bool) -> int:
        if hasattr(node, "value"):
            if is_operand:
                node.value = np.float64(node.value)
            return 1
        if not hasattr(node, "args"):
            if is_operand and frame[node.name].dtype.kind != "f":
                raise ValueError(f"{node.name!r} is text")
            return 1
        if not hasattr(node, "callee"):
            is_arithmetic = node.symbol not in expressions.COMPARISONS
            return max(walk(each, is_arithmetic) for each in node.args)
        first, *others = node.args
        options = [each.value for key, each in node.kwargs.items() if key in ("df", "degree")]
        if node.kwargs.get("max_knots") and node.kwargs["max_knots"].value > _MOST_KNOTS:
            raise ValueError("it has too many knots")
        for each in node.kwargs.values():
            walk(each, False)
        width = walk(first, False)
        if node.callee in CODINGS:
            return len(np.unique(expressions.evaluate(_tree(first, frame), frame)))
        options += [each.value for each in others[node.callee.endswith("cc") :]]
        return int(max([width, *(value for value in options if value)]))

    if hasattr(part, "call"):
        return walk(part.call, False)
    return 1 if frame[part.name].dtype.kind == "f" else frame[part.name].nunique()


def _coded(part: Any, frame: pd.DataFrame) -> Coded:
    name, call = part.name.replace(_PREFIX, ""), getattr(part, "call", None)
    coding = getattr(call, "callee", "")
    tree = _tree(call.args[0] if coding in CODINGS else call, frame) if call else ("column", name)
    if part.kind == "numeric":
        return Coded(name, tree, len(part.labels))
    levels, table = tuple(part.levels), part.contrast_matrix.matrix
    reference = int(table[:, -(len(levels) - 1) :].sum(axis=1).argmin())
    reduced = table.shape[1] < len(levels)
    return Coded(name, tree, len(levels), levels, reference, coding == "S", reduced)


def _tree(node: Any, frame: pd.DataFrame) -> ColumnTree:
    if not hasattr(node, "args"):
        return ("value", node.value) if hasattr(node, "value") else ("column", node.name)
    if not hasattr(node, "callee"):
        operands = [_tree(each, frame) for each in node.args]
        if len(operands) == 1:
            return ("negative", operands[0]) if node.symbol == "-" else operands[0]
        return node.symbol, *operands
    name, operand = require_function(node.callee.removeprefix(_PREFIX)), _tree(node.args[0], frame)
    if name == "I":
        return operand
    if name in ELEMENTWISE:
        return name, operand
    if name in ("center", "scale"):
        return expressions.fitted((name, operand, {}), frame)
    return "curve", operand, _curve(name, node, expressions.one_column(operand, frame))


def _curve(name: str, call: Any, x: Floats) -> curves.FittedCurve:
    spline, span = call.stateful_transform, (x.min(), x.max())
    if name == "poly":
        breaks, degree = np.array(span), spline.degree
    elif name == "tp":
        breaks, degree = spline._sites * spline._scale + spline._shift, 3
    else:
        breaks, degree = np.unique(spline._knots), getattr(spline, "_degree", 3)
    if name != "cc":
        margin = 1e-9 * np.ptp(span)  # The first and last knot may differ from these by rounding.
        breaks = np.union1d(breaks[(breaks > span[0] + margin) & (breaks < span[1] - margin)], span)
    low, high = breaks[0], breaks[-1]
    beyond = {"cc": "repeat", "poly": "continue"}.get(name, "hold")

    def basis(u: Floats) -> Floats:
        return np.asarray(spline.eval(low + u * (high - low)))

    return curves.through(basis, (breaks - low) / (high - low), degree, (low, high), span, beyond)
