"""Read a formula in Bambi's language into checked trees.

Names and quoted texts are first replaced by placeholders, so formulaic and Python's parser see
neither. Both only parse.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import regex

from wordurn._core.errors import InputError
from wordurn._covariates import curves
from wordurn._covariates.curves import MOST_COLUMNS
from wordurn._covariates.expressions import DEEPEST, ELEMENTWISE, ColumnTree, column_names

EXAMPLE = "party + bs(date, df=5) + (1|author)"
LONGEST = 2000
CODINGS = {"C": (), "T": ("ref",), "S": ("omit",)}
_OPTIONS = {**curves.OPTIONS, **CODINGS, "center": (), "scale": ()}
FUNCTIONS = *_OPTIONS, "standardize", "I", *ELEMENTWISE
_MOST_PRODUCTS = 20 * MOST_COLUMNS  # That expanding a formula may form, equal ones included.
_SIGNS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.Eq: "==",
    ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_WORD = regex.compile(
    r"""'(?<text>[^']*)'|"(?<text>[^"]*)"|`(?<quoted>[^`]*)`|[0-9][0-9a-zA-Z.]*"""
    r"|(?<name>[\p{L}_][\w.]*+)(?:(?=\s*(?<call>\())|(?=\s*(?<option>=)(?!=)))?"
    r"|(?<stray>[^-+*/:^|=<>!,.()\[\]{}\s])"
)


class Regressor(NamedTuple):
    """A column, or a function of columns, as one factor of a term."""

    name: str
    tree: ColumnTree


type Term = tuple[Regressor, ...]


class GroupPart(NamedTuple):
    """What stands in (terms|by)."""

    terms: list[Term]
    has_intercept: bool
    by: tuple[str, ...]


class Formula(NamedTuple):
    terms: list[Term]
    groups: list[GroupPart]
    squared: list[Regressor]  # Those that it multiplies by themselves, which changes nothing.

    @property
    def predictors(self) -> list[str]:
        """The columns that are not there only to make groups."""
        terms = [*self.terms, *(term for group in self.groups for term in group.terms)]
        names = (name for term in terms for each in term for name in column_names(each.tree))
        return list(dict.fromkeys(names))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.predictors, *(n for g in self.groups for n in g.by)]))


def parse(formula: object) -> Formula:
    """The mean is always modelled, since no contrast or prediction depends on how it is coded."""
    from formulaic.errors import FormulaicError

    if not isinstance(formula, str) or not 0 < len(formula.strip()) <= LONGEST:
        raise InputError(
            f"A formula must be text of at most {LONGEST:,} characters, such as {EXAMPLE!r}, not "
            f"{repr(formula)[:100]}."
        )
    reader = _FormulaReader()
    try:
        return reader.read(formula.strip().removeprefix("~"))  # As in R.
    except InputError:
        raise
    except (RecursionError, MemoryError):  # Python's parser raises either.
        cause = "it is nested too deeply"
    except SyntaxError as error:
        cause = error.msg
    except (FormulaicError, ValueError, TypeError, StopIteration) as error:
        cause = reader.shown(str(error).partition("\n")[0].rstrip(".")) or "a term is missing"
    raise InputError(
        f"Cannot read the formula {formula!r}: {cause}. A column whose name has spaces or signs "
        "goes in backquotes."
    )


def require_function(name: str) -> str:
    """Its name without any "np."."""
    if name not in (*FUNCTIONS, *(f"np.{each}" for each in ELEMENTWISE)):
        raise InputError(
            f"A formula cannot call {name!r}. It may use {', '.join(FUNCTIONS)}, of which bs is a "
            "spline. Put anything else in a column of the metadata."
        )
    return "scale" if name == "standardize" else name.removeprefix("np.")


@dataclass
class _FormulaReader:
    leaves: list[ColumnTree] = field(default_factory=list)
    squared: list[Regressor] = field(default_factory=list)

    def read(self, text: str) -> Formula:
        fixed, groups = [], list[GroupPart]()
        code = _WORD.sub(self._placeholder, text).replace("||", "|")
        _require_paired_brackets(code)
        for sign, piece in _summands(code):
            if "|" not in piece:
                fixed.append(sign + piece)
            elif sign == "-":
                raise ValueError("a group term cannot be taken away")
            else:
                groups += self._groups(piece.strip())
        return Formula(self._terms("".join(fixed))[0], groups, self.squared)

    def _placeholder(self, word: regex.Match[str]) -> str:
        if word["stray"] == "~":
            raise InputError("A formula has no left side here, since the topics are the response.")
        if word["stray"]:
            raise ValueError(f"{word[0]!r} has no meaning in it")
        if word["call"]:
            return require_function(word[0])
        if word["option"] or word[0] in ("True", "False", "None") or word.lastgroup is None:
            return str(word[0])
        is_text = word["text"] is not None
        leaf = ("value", word["text"]) if is_text else ("column", word["name"] or word["quoted"])
        if leaf not in self.leaves:
            self.leaves.append(leaf)
        return f" _{self.leaves.index(leaf)}_ "

    def shown(self, code: str) -> str:
        def spelled(placeholder: regex.Match[str]) -> str:
            kind, name = self.leaves[int(placeholder[1])]
            return repr(name) if kind == "value" else str(name)

        return str(regex.sub(r"\b_([0-9]+)_\b(?!=)", spelled, code))

    def _groups(self, piece: str) -> Iterator[GroupPart]:
        depths = _depths(piece)
        if piece[0] == "(" and min(depths[:-1]) > 0:
            piece, depths = piece[1:-1], _depths(piece[1:-1])
        left, _, right = piece.partition("|")
        if "|" in right or depths[len(left)]:
            raise ValueError("each group term is added on its own, as in + (1|author)")
        terms, has_intercept = self._terms(left)
        groupings = self._terms(right)[0]
        if not groupings or any(each.tree[0] != "column" for by in groupings for each in by):
            raise InputError("In a group term, only names of columns may follow the bar.")
        if not terms and not has_intercept:
            raise ValueError("a group term has nothing before its bar")
        for by in groupings:
            yield GroupPart(terms, has_intercept, tuple(each.tree[1] for each in by))

    def _terms(self, text: str) -> tuple[list[Term], bool]:
        """Simple ones first, and whether the intercept is among them."""
        from formulaic.parser import DefaultFormulaParser

        parser: Any = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
        self._count_products(parser.get_ast(text))
        found = [[f.expr for f in term.factors] for term in parser.get_terms(text).root]
        terms = [tuple(self._predictor(c) for c in term if c != "1") for term in found]
        distinct = {frozenset(each.name for each in term): term for term in reversed(terms) if term}
        if len(distinct) > MOST_COLUMNS:
            raise _too_many_terms()
        return sorted((t for t in terms if t in distinct.values()), key=len), () in terms

    def _count_products(self, node: Any) -> int:
        """A bound on the terms, from the syntax alone. It also notes what is `squared`."""
        if not hasattr(node, "operator"):
            return 1
        sign, counts = node.operator.symbol, [self._count_products(each) for each in node.args]
        count = sum(counts)
        if sign in ("*", ":"):
            count = counts[0] * counts[1] + (count if sign == "*" else 0)
        elif sign in ("**", "^"):
            power = str(node.args[1])
            if not power.isdecimal() or not 0 < int(power) < 10:
                raise ValueError("a power of terms must be a number from 1 to 9")
            count = counts[0] ** int(power)
        if count > _MOST_PRODUCTS:
            raise _too_many_terms()
        sides = [_codes(each) for each in node.args]
        if sign in ("*", ":", "/"):
            self.squared += map(self._predictor, sorted(sides[0] & sides[1]))
        elif sign in ("**", "^") and counts[0] == 1:
            self.squared += map(self._predictor, sorted(sides[0]))
        return count

    def _predictor(self, code: str) -> Regressor:
        tree = self._tree(ast.parse(code.strip(), mode="eval").body, 0)
        if not list(column_names(tree)):
            raise ValueError(f"the term {code} names no column")
        return Regressor(self.shown(code), tree)

    def _tree(self, node: ast.expr, depth: int) -> ColumnTree:
        if depth > DEEPEST:
            raise RecursionError
        match node:
            case ast.Name(name) if regex.fullmatch("_[0-9]+_", name):
                return self.leaves[int(name.strip("_"))]
            case ast.Constant(int() | float() as number) if number < 1e308:
                return "value", number
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._tree(operand, depth + 1)
            case ast.UnaryOp(ast.USub(), operand):
                return "negative", self._tree(operand, depth + 1)
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                if type(sign) in _SIGNS:
                    operands = (self._tree(each, depth + 1) for each in (left, right))
                    return _SIGNS[type(sign)], *operands
                if isinstance(sign, ast.BitXor):
                    raise ValueError("inside a function, write a power as ** and not as ^")
            case ast.Call(ast.Name(name), [operand, *given], keywords) if name in FUNCTIONS:
                if name in CODINGS and depth:
                    raise ValueError(f"{name}() makes a factor, which no function can take")
                options = self._options(name, given, keywords)
                inner = self._tree(operand, depth + 1)
                if name == "I":
                    return inner
                return (name, inner) if name in ELEMENTWISE else (name, inner, options)
        raise ValueError(f"{ast.unparse(node)} is not arithmetic on columns")

    def _options(
        self, name: str, given: list[ast.expr], keywords: list[ast.keyword]
    ) -> dict[str, Any]:
        known = _OPTIONS.get(name, ())
        nodes = [*zip(known, given, strict=False), *((each.arg, each.value) for each in keywords)]
        if len(given) > len(known) or not {key for key, _ in nodes} <= set(known):
            takes = f"a column and then {', '.join(known)}" if known else "one column"
            raise InputError(f"In a formula, {name}() takes {takes}.")
        options = {str(key): self._literal(node) for key, node in nodes}
        options = {key: value for key, value in options.items() if value is not None}
        if name in curves.OPTIONS:
            curves.check_options(name, options)
        return options

    def _literal(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(None):
                return None
            case ast.List(items):
                return [self._literal(item) for item in items]
        match self._tree(node, 1):
            case "value", value:
                return value
            case "negative", ("value", int() | float() as number):
                return -number
        raise ValueError(f"an option must be a number or quoted text, not {ast.unparse(node)}")


def _too_many_terms() -> InputError:
    return InputError(
        f"The formula has too many terms: the limit is {MOST_COLUMNS} columns. Each * doubles them."
    )


def _codes(node: Any) -> set[str]:
    if hasattr(node, "operator"):
        return set[str]().union(*map(_codes, node.args))
    return {node.token} if "_" in node.token else set()


def _require_paired_brackets(code: str) -> None:
    closers, awaited = {"(": ")", "[": "]", "{": "}"}, []
    for sign in code:
        if sign in closers:
            awaited.append(closers[sign])
        elif sign in closers.values() and (not awaited or awaited.pop() != sign):
            raise ValueError(f"a {sign!r} closes no bracket of its kind")
    if awaited:
        raise ValueError(f"a {awaited[-1]!r} is missing")


def _depths(text: str) -> list[int]:
    """How many brackets are open after each character."""
    return list(accumulate((sign in "([{") - (sign in ")]}") for sign in text))


def _summands(text: str) -> Iterator[tuple[str, str]]:
    """Each with its sign. As in Bambi, a bar outside any bracket takes in the whole formula."""
    outside = [place for place, depth in enumerate(_depths(text)) if depth == 0]
    if any(text[place] == "|" for place in outside):
        yield "+", text
        return
    cuts = [place + 1 for place in outside if text[place] in "+-"]
    text = f"+{text}"
    for start, stop in pairwise([0, *cuts, len(text)]):
        yield text[start], text[start + 1 : stop]
