"""A validation that disagrees, as its reader sees it."""

import re

import numpy as np
import pytest
from scipy import stats

import wordurn as wu
from wordurn._core.files import is_our_output

DRAWS = np.random.default_rng(0).beta(7, 3, (4, 500))  # Of a coin's bias, without its prior.


@pytest.fixture(scope="module")
def result():
    options = {"posterior": {"p": DRAWS}, "random_seed": 1, "progressbar": False}
    return wu.compare(wu.BetaBernoulli(20, 20), [1] * 7 + [0] * 3, **options)


@pytest.mark.parametrize(("media", "width"), [("screen", 1200), ("screen", 360), ("print", 700)])
def test_the_verdict_comes_first_and_the_failed_check_is_named(
    result, page, tmp_path, media, width
):
    result.save(path := tmp_path / "validation.html")
    assert is_our_output(path)
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 740})
    page.goto(path.as_uri())
    seen = page.inner_text("body")
    assert seen.lower().startswith("disagree")
    assert "disagree" in page.title().lower()
    failed = [check for check in result.checks if check.verdict == "disagree"]
    assert failed
    assert all(check.name in seen for check in failed)
    shown = [float(number) for number in re.findall(r"\b0\.\d+", seen)]
    below = (stats.beta(27, 23).ppf(0.95) > DRAWS).mean()  # Where 0.95 should lie.
    assert min(abs(number - below) for number in shown) < 0.005
    assert page.evaluate("document.documentElement.scrollWidth") <= width
