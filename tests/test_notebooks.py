"""The tutorial notebook runs, and results show in a notebook with users' text as text."""

import ast
import json
from pathlib import Path

import pandas as pd
import pytest

import wordurn as wu

NOTEBOOK = Path(__file__).parents[1] / "docs" / "coin-to-lda.ipynb"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NUTS overflows on rejected paths.
def test_the_tutorial_runs():
    namespace, shown = {}, []
    for cell in json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            code = ast.parse("".join(cell["source"]))
            last = code.body.pop().value if isinstance(code.body[-1], ast.Expr) else ast.Constant(0)
            exec(compile(code, cell["id"], "exec"), namespace)
            shown.append(eval(ast.unparse(last), namespace))
    tables = [each for each in shown if isinstance(each, pd.DataFrame) and "pymc_mean" in each]
    assert len(tables) == 2
    for table in tables:  # Four standard errors, for 400 effective draws.
        assert ((table["mean"] - table["pymc_mean"]).abs() < table["sd"] / 5).all()
    assert r"\mathrm{Beta}(17, 13)" in shown[1]._repr_latex_()
    assert "<table" in shown[-2]._repr_html_()


def test_a_fit_and_its_answers_show_text_as_text():
    hostile, column = "<img src=x>$a$", "<img y>"
    metadata = pd.DataFrame({column: [hostile, "b"] * 6})
    corpus = wu.Corpus.from_tokens([[hostile] * 5, ["cod"] * 5] * 6, metadata=metadata)
    model = wu.LDA(2, alpha=0.1, beta=0.1, seed_words={hostile: [hostile]})
    fit = model.sample(corpus, draws=20, tune=20, cores=1, random_seed=1, progressbar=False)
    for result in fit, fit.diagnostics(), fit.effects(f"`{column}`"):
        page = result._repr_html_()
        assert "<img" not in page
        assert "&lt;img" in page
        assert page.startswith('<div class="tex2jax_ignore mathjax_ignore">')
