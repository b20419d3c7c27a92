"""Read a formula in Bambi's language. It may come from a file, so it can only name columns."""

from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

from wordurn._core.errors import InputError

_ELEMENTWISE = {name: getattr(np, name) for name in ("log", "log1p", "sqrt", "exp", "abs")}
# formulae lets no spline interact, since Bambi penalises them. Here they are plain columns, so they
# are called by another name.
_SPLINES, SPLINE_PREFIX = ("bs", "cr", "cc", "tp"), "unpenalised."
_TRANSFORMS = *_SPLINES, "poly", "C", "T", "S", "I", "center", "scale", "standardize"
_FUNCTIONS = *_TRANSFORMS, *_ELEMENTWISE
_LONGEST, _MOST_POWERS, _HIGHEST_POWER = 2000, 4, 9

EXAMPLE = "party + bs(date, df=5) + (1|author)"


def parse(formula: object) -> Any:
    """A new `formulae` model, which has an intercept and no response."""
    from formulae.parser import Parser
    from formulae.resolver import Resolver
    from formulae.scanner import Scanner
    from formulae.terms import Intercept, Model, NegatedIntercept, Variable

    if not isinstance(formula, str) or not 0 < len(formula.strip()) <= _LONGEST:
        raise InputError(
            f"A formula must be text of at most {_LONGEST:,} characters, such as {EXAMPLE!r}, not "
            f"{repr(formula)[:100]}."
        )
    text = formula.strip().removeprefix("~")  # As in R.
    try:
        parser = Parser(_checked(Scanner(text).scan()))
        model = Model() + Resolver(parser.parse()).resolve()
        if not parser.at_end():  # formulae would drop the rest in silence.
            raise ValueError(f"a + or another sign is missing before {parser.peek().lexeme!r}")
    except InputError:
        raise
    except Exception as error:  # formulae has no common class of errors.
        raise InputError(
            f"Cannot read the formula {formula!r}: {str(error).rstrip('.')}. A column whose name "
            "has spaces or signs goes in backquotes."
        ) from None
    # The mean is always modelled. Contrasts and predictions do not depend on how it is coded.
    terms = [t for t in model.common_terms if not isinstance(t, Intercept | NegatedIntercept)]
    model.common_terms = [Intercept(), *terms]
    for term in model.group_terms:
        if not all(isinstance(part, Variable) for part in term.factor.components):
            raise InputError(f"In ({term.name}), only names of columns may follow the bar.")
    return model


def _checked(tokens: list[Any]) -> list[Any]:
    """formulae follows the dots in a function's name, and works out any power."""
    powers = 0
    for token, following in pairwise(tokens):
        if token.kind == "TILDE":
            raise InputError("A formula has no left side here, since the topics are the response.")
        is_call = token.kind == "IDENTIFIER" and following.kind == "LEFT_PAREN"
        if is_call and token.lexeme not in {*_FUNCTIONS, *(f"np.{f}" for f in _ELEMENTWISE)}:
            raise InputError(
                f"A formula cannot call {token.lexeme!r}. It may use {', '.join(_FUNCTIONS)}, of "
                "which bs is a spline. Put anything else in a column of the metadata."
            )
        if is_call and token.lexeme in _SPLINES:
            token.lexeme = SPLINE_PREFIX + token.lexeme
        if token.kind == "STAR_STAR":
            powers += 1
            is_small = following.kind == "NUMBER" and following.literal <= _HIGHEST_POWER
            if not is_small or powers > _MOST_POWERS:
                raise InputError(
                    f"A formula may have {_MOST_POWERS} powers, each a number up to "
                    f"{_HIGHEST_POWER}. For a polynomial, use poly(x, 3)."
                )
    return tokens


def environment() -> Any:
    """All that a formula can see beside its columns and formulae's own transforms."""
    from formulae.environment import Environment
    from formulae.transforms import TRANSFORMS

    splines = SimpleNamespace(**{name: TRANSFORMS[name] for name in _SPLINES})
    return Environment(
        [{**_ELEMENTWISE, "np": SimpleNamespace(**_ELEMENTWISE), SPLINE_PREFIX[:-1]: splines}]
    )


def column_names(terms: list[Any]) -> list[str]:
    """The columns that some terms of a model read."""
    return list(dict.fromkeys(name for term in terms for name in sorted(term.var_names) if name))
