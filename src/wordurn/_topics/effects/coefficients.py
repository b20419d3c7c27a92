"""The table that a referee asks for: each topic's coefficients, with their tests."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pandas as pd

from wordurn._core.arrays import Floats
from wordurn._core.text import listed
from wordurn._covariates.terms import Terms
from wordurn._topics.effects.regression import Regression

ADJUSTMENTS = "holm", "fdr"
COLUMNS = (
    "estimate",
    "se",
    "df",
    "lower",
    "upper",
    "statistic",
    "terms_df",
    "p",
    "p_adjusted",
    "mcse",
)
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {"*": "{*}", "\n": " ", "\r": " ", **{sign: f"\\{sign}" for sign in "&%$#_{}"}}


def coefficient_table(
    regression: Regression, parts: list[tuple[Terms, list[int]]], prob: float, adjust: str
) -> pd.DataFrame:
    """`parts` are the terms, each with those of its columns that the regression has, in order."""
    rows = dict(_rows(regression, parts, prob))
    found = np.array(list(rows.values()))  # [term, column, topic]
    found[:, COLUMNS.index("p_adjusted")] = [adjusted(p, adjust) for p in found[:, -3]]
    index = pd.MultiIndex.from_product([range(found.shape[2]), rows], names=["topic", "term"])
    return pd.DataFrame(found.transpose(2, 0, 1).reshape(len(index), -1), index, COLUMNS)


def _rows(
    regression: Regression, parts: list[tuple[Terms, list[int]]], prob: float
) -> Iterator[tuple[str, Floats]]:
    columns = [(terms, column) for terms, own in parts for column in own]
    names = [":".join(each.name for each in terms.block_of_column[c]) for terms, c in columns]
    labels = {id(terms): terms.labels for terms, _ in parts}
    weights = np.diag([1 / terms.scale[column] for terms, column in columns])
    # Of columns that repeat each other, as where levels never meet, the last are left out.
    weights = regression.basis.with_aliases_dropped(weights)
    for name, group in groupby(range(len(columns)), key=names.__getitem__):
        places = [place for place in group if weights[place].any()]
        if not places:
            continue
        terms, first = columns[places[0]]
        block = terms.block_of_column[first]
        if all(each.levels or each.width == 1 for each in block):
            found = regression.estimate(weights[places])
            ratios, ones = found.value / found.error, np.ones(found.value.shape)
            figures = *found[:3], *found.bounds(prob), ratios, ones, found.p_value, ones
            table = np.stack([*figures, found.monte_carlo], axis=1)
            if not name:  # That a mean share is zero is no hypothesis.
                table[:, [5, 7]] = np.nan
            for place, row in zip(places, table, strict=True):
                yield labels[id(terms)][columns[place][1]] if name else "(mean)", row
        if len(places) > 1 or any(not each.levels and each.width > 1 for each in block):
            row = np.full((len(COLUMNS), regression.coefficients.shape[1]), np.nan)
            row[[5, 6, 2, 7]] = regression.joint_test(weights[places])
            yield name, row


def on_reading(terms: Terms) -> list[str]:
    """What a reader needs to know of the coefficients of these terms."""
    factors = {each.name: each for block in terms.blocks for each in block if each.reduced}
    baselines = [
        f"{name} = {'the mean level' if each.sums else each.levels[each.reference]}"
        for name, each in factors.items()
    ]
    found = [f"Levels are set against {listed(baselines)}."] if baselines else []
    if any(len(block) > 1 for block in terms.blocks):
        found.append(
            "A term that is also in an interaction is measured where the interaction's other "
            "numbers are zero and its other factors at their baselines."
        )
    return found


def adjusted(p_values: Floats, method: str) -> Floats:
    """Holm's, or Benjamini and Hochberg's. Those that are NaN do not count."""
    found, order = p_values.copy(), np.argsort(p_values)[: np.isfinite(p_values).sum()]
    ranks = np.arange(1, len(order) + 1)
    if method == "holm":
        found[order] = np.maximum.accumulate(p_values[order] * ranks[::-1])
    else:
        found[order] = np.minimum.accumulate((p_values[order] * len(order) / ranks)[::-1])[::-1]
    return np.minimum(found, 1)


def as_latex(table: pd.DataFrame, captions: list[str], prob: float, method: str) -> str:
    """A longtable with booktabs' rules. Shares are in percentage points."""

    def number(value: float, form: str) -> str:
        return "" if np.isnan(value) else f"${value:{form}}$"

    def p(value: float) -> str:
        return "$<0.001$" if value < 0.001 else number(value, ".3f")

    lines = [
        r"\begin{longtable}{llrrrrrrr}",
        rf"\caption{{{_escaped(method)} Estimates are in percentage points.}} \\ \toprule",
        rf"Topic & Term & Estimate & SE & df & {100 * prob:g}\% interval & $t$ or $F$ & $p$ & "
        r"Adjusted $p$ \\ \midrule \endhead",
    ]
    for topic, rows in table.groupby(level="topic"):
        for place, (term, row) in enumerate(rows.droplevel("topic").iterrows()):
            ends = [number(100 * row[end], ".2f") for end in ("lower", "upper")]
            freedom = r"$\infty$" if row["df"] >= 1e6 else number(row["df"], ".1f")
            if np.isnan(row["estimate"]) and freedom:
                freedom = f"{number(row['terms_df'], '.3g')}, {freedom}"
            cells = [
                "" if place else _escaped(captions[int(str(topic))]),
                _escaped(str(term)),
                *(number(100 * row[name], ".2f") for name in ("estimate", "se")),
                freedom,
                f"({', '.join(ends)})" if all(ends) else "",
                number(row["statistic"], ".2f"),
                p(row["p"]),
                p(row["p_adjusted"]),
            ]
            lines.append(" & ".join(cells) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{longtable}", ""])


def _escaped(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in text)
