"""A formula gives the columns that it says, or names its fault, and never runs as code."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from effects import fuzzing
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

import wordurn as wu
from wordurn._covariates.design import Design

TABLE = pd.DataFrame(
    {
        "party": list("DDDRRRDR"),
        "house": list("xxxyyyxy"),
        "age": [30, 41, 52, 33, 44, 55, 60, 0],
        "gap": [1, 2, None, 4, 5, 6, 7, 8],
        "blank": ["a", "b", " ", "a", "b", "a", "b", "a"],
        "same": 1,
        "my day": [f"2020-0{month}-01" for month in range(1, 9)],
    },
    index=list("abcdefgh"),
)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Party", "no column 'Party'. Is it 'party'"),
        ("gap", "'gap' is missing for 1 of 8 documents, first for document 'c'"),
        ("blank", "'blank' is missing"),
        ("same", "the same in every document"),
        ("party + house", r"collinear: house\[y\] follows from party\[R\]"),
        ("age + I(2 * age + 1)", "collinear"),
        ("age + (1|party)", "too few clusters"),
        ("log(age)", "-inf at 'h'"),
        ("bs(party, df=4)", "need columns of numbers"),
        ("poly(age, 7)", "more than 8 documents"),
        ("theta ~ party", "no left side"),
        ("my day", "backquotes"),
        ("party age", "Missing operator between `party` and `age`"),
        ("(party) age)", "Cannot read the formula"),
        ("party +", "Cannot read the formula"),
        ("(1[author) + age", "closes no bracket of its kind"),
        ("", "must be text"),
        ("s(age)", "cannot call 's'.*bs is a spline"),
        ("age.to_csv('x')", "cannot call 'age.to_csv'"),
        ("np.save('x', age)", "cannot call 'np.save'"),
        ("bs.__init__.__globals__.get('np')", "cannot call"),
        ("I(open('x', 'w'))", "cannot call 'open'"),
        ("`open`('x', 'w')", "Cannot read the formula"),
        ("(1|eval('1'))", "cannot call 'eval'"),
        ("I(age + 9**9**9**99)", "inf at 'a'"),
        ("age.__class__[a]('x')", "Cannot read the formula"),
        ("I(age.real[a](1))", "is not arithmetic"),
        ("I(party * 99999999999)", "'party' is text"),
        ("age + age**2", r"write I\(age\*\*2\)"),
        ("age * age", r"write I\(age\*\*2\)"),
        ("party * age^2", r"write I\(age\*\*2\)"),
        ("I(age^2)", r"as \*\* and not as \^"),
        ("cc(age, df=3)", "period=12"),
        ("bs(age)", "df=5"),
        ("bs(age, df=20000)", "at most 199"),
        ("bs(age, df=8)", "more than 8 distinct values"),
        ("party:(1|house)", "added on its own"),
        ("2:age", "names no column"),
        ("*".join("abcdefghijklmnop"), "too many terms"),
        (f"({'+'.join('abcdefghijklmnop')})**9", "too many terms"),
        ("I(" * 600 + "age" + ")" * 600, "nested"),
    ],
)
def test_a_bad_formula_names_its_cause(formula, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(wu.InputError, match=message):
        Design.of(formula, TABLE)
    assert not list(tmp_path.iterdir())


rng = np.random.default_rng(0)
WIDE = pd.DataFrame(
    {name: rng.choice(list("pqr")[:n], 600) for name, n in {"f": 2, "g": 3, "h": 2}.items()}
)
WIDE = WIDE.assign(x=rng.normal(size=600), y=rng.uniform(1, 5, 600), n=rng.integers(3, size=600))
WIDE["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=600), "D")


def truncated_powers(x, n_knots):
    knots = np.quantile(x, np.linspace(0, 1, n_knots + 2)[1:-1])
    powers = np.column_stack([x, x**2, x**3, *(np.maximum(x - knot, 0) ** 3 for knot in knots)])
    return powers - powers.mean(axis=0)


def natural(x, df):
    knots = np.quantile(x, np.linspace(0, 1, df + 1))
    basis = CubicSpline(knots, np.eye(df + 1), bc_type="natural")(x)
    return basis - basis.mean(axis=0)


X, Y = WIDE["x"].to_numpy(), WIDE["y"].to_numpy()
COLUMNS = {
    **{name: pd.get_dummies(WIDE[name]).to_numpy(float) for name in "fgh"},
    "C(n)": np.eye(3)[WIDE["n"]],
    "x": X[:, None],
    "log(y)": np.log(Y)[:, None],
    "bs(y, df=4)": truncated_powers(Y, 1),
    "cr(x, df=2)": natural(X, 2),
}


def projection(columns):
    """Least squares of one fixed response."""
    response = np.random.default_rng(1).normal(size=len(columns))
    return columns @ np.linalg.lstsq(columns, response, rcond=1e-9)[0]


def products(term):
    columns = np.ones((len(WIDE), 1))
    for name in term:
        columns = (columns[:, :, None] * COLUMNS[name][:, None]).reshape(len(WIDE), -1)
    return columns


@st.composite
def formulas(draw):
    """The text, and its terms by the rules of R. No two predictors read one column."""
    names = ["f", "g", "h", "C(n)", draw(st.sampled_from(["x", "cr(x, df=2)"]))]
    names.append(draw(st.sampled_from(["log(y)", "bs(y, df=4)"])))
    texts, terms = [], []
    for _ in range(draw(st.integers(1, 3))):
        a, b, c = some = draw(st.permutations(names))[:3]
        every = [term for size in (1, 2, 3) for term in combinations(some, size)]
        text, own = draw(
            st.sampled_from(
                [
                    (a, [[a]]),
                    (f"{a}:{b}:{c}", [some]),
                    (f"{a} * {b} * {c}", every),
                    (f"{a}/{b}", [[a], [a, b]]),
                    (f"{a}/{b}/{c}", [[a], [a, b], some]),
                    (f"{a}:({b} + {c})", [[a, b], [a, c]]),
                    (f"{a}:{b} + {a}", [[a, b], [a]]),
                    (f"({a} + {b} + {c})**2", every[:-1]),
                ]
            )
        )
        texts, terms = [*texts, text], terms + own
    return " + ".join(texts), terms


@given(formulas())
def test_random_formulas_agree_with_least_squares_on_columns_built_by_hand(formula):
    text, terms = formula
    expected = np.hstack([products(()), *map(products, terms)])
    design = Design.of(text, WIDE)
    np.testing.assert_allclose(projection(design.matrix), projection(expected), atol=1e-6)
    restored = Design.restored(json.loads(json.dumps(design.saved())), "", WIDE)
    np.testing.assert_array_equal(restored.matrix, design.matrix)


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("exp(-(y/4)**2)", [np.exp(-((Y / 4) ** 2))]),
        ("I(x*(y+1)) + I(x*y+1)", [X * (Y + 1), X * Y + 1]),
        ("poly(y, 3)", [Y, Y**2, Y**3]),
        (
            "{x + y} + I(f == 'p') + I(date > '2021-01-01')",
            [X + Y, WIDE.f == "p", WIDE.date > "2021-01-01"],
        ),
        ("~ 0 + S(g) + standardize(x)", [WIDE.g == "p", WIDE.g == "q", X]),
    ],
)
def test_arithmetic_is_pythons(formula, columns):
    expected = np.column_stack([np.ones(600), *columns])
    np.testing.assert_allclose(projection(Design.of(formula, WIDE).matrix), projection(expected))


def test_group_terms_are_bambis():
    def names(formula):
        return [term.name for term in Design.of(formula, WIDE).groups]

    assert names("(0 + f|g)") == ["f[p]|g", "f[q]|g"]
    assert names("x + (f|g) + (x|g)") == ["1|g", "f[q]|g", "x|g"]
    assert names("(1|g/n)") == ["1|g", "1|g:n"]
    slopes = Design.of("(0 + f|g)", WIDE).covariates.slopes
    np.testing.assert_array_equal(slopes.T, COLUMNS["f"])


def test_any_name_can_be_a_column():
    table = WIDE.rename(columns={"f": "class", "x": "meta.score", "y": "a `b", "n": "वर्ष"})
    design = Design.of("C(class) + log(meta.score + 9) + वर्ष", table)
    assert design.fixed.labels == ["Intercept", "C(class)[q]", "log(meta.score + 9)", "वर्ष"]


@pytest.mark.parametrize("spline", ["bs(y, df=5)", "cr(y, df=5)", "tp(y, df=5)"])
def test_a_spline_is_smooth_and_level_beyond_its_data(spline):
    design = Design.of(spline, WIDE)
    rows = design.fixed.at(pd.DataFrame({"y": [-9, Y.min(), Y.max(), 99]}))
    np.testing.assert_array_equal(rows[[0, 3]], rows[[1, 2]])
    wave = np.sin(Y)
    assert np.abs(design.matrix @ np.linalg.lstsq(design.matrix, wave)[0] - wave).max() < 0.06


def test_a_cycle_in_dates_is_a_year():
    rows = Design.of("cc(date, df=4)", WIDE).fixed.at(
        pd.DataFrame({"date": [2020.3, 2031.3, 2020.8]})
    )
    np.testing.assert_allclose(rows[0], rows[1], atol=1e-9)
    assert np.abs(rows[0] - rows[2]).max() > 0.1


@pytest.mark.parametrize("size", [1e-200, 1e200])
@pytest.mark.parametrize("formula", ["x", "f * scale(x)", "bs(x, df=4) + (x|g)", "poly(x, 2)"])
def test_the_size_of_a_covariate_changes_nothing(formula, size):
    found = Design.of(formula, WIDE.assign(x=X * size)).covariates
    expected = Design.of(formula, WIDE).covariates
    np.testing.assert_allclose(found.fixed, expected.fixed, atol=1e-9)
    np.testing.assert_allclose(found.slopes, expected.slopes, atol=1e-9)


def test_too_many_columns_are_refused_before_they_are_made():
    many = pd.DataFrame(
        {"z": np.arange(40_000) // 2} | {name: ["p", "q"] * 20_000 for name in "abcdefghijklmnop"}
    )
    for formula in "C(z)", ":".join("abcdefghijklmnop"), "*".join("abcdefghijklmnop"):
        with pytest.raises(wu.InputError, match="limit is 200"):
            Design.of(formula, many)


def test_no_formula_reaches_a_name_outside_the_list():
    outcomes = fuzzing.fuzz_formulas(np.random.default_rng(1), 1200)
    assert min(outcomes["read"], outcomes["refused"]) > 100


def test_no_text_in_a_saved_fit_reaches_a_name_outside_the_list(tmp_path):
    outcomes = fuzzing.fuzz_saved_fits(np.random.default_rng(1), 36, tmp_path)
    assert min(outcomes["read"], outcomes["refused"]) > 5


def test_the_fuzzer_sees_a_planted_evaluation(monkeypatch):
    def evaluating(formula, table):
        return eval("getattr(table, 'shape')")

    monkeypatch.setattr(Design, "of", evaluating)
    with pytest.raises(AssertionError, match="ran code"):
        fuzzing.fuzz_formulas(np.random.default_rng(1), 5)
