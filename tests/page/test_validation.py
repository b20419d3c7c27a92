"""A validation that disagrees, as its reader sees it."""

import re

import numpy as np
import pytest

import wordurn as wu
from wordurn._core.files import is_our_output


@pytest.fixture(scope="module")
def result():
    """Draws of a coin's bias that ignore the prior."""
    draws = np.random.default_rng(0).beta(7, 3, (4, 500))
    options = {"posterior": {"p": draws}, "random_seed": 1, "progressbar": False}
    return wu.compare(wu.BetaBernoulli(20, 20), [1] * 7 + [0] * 3, **options)


@pytest.mark.parametrize(("media", "width"), [("screen", 1200), ("screen", 360), ("print", 700)])
def test_the_verdict_comes_first_and_the_failed_check_is_named(result, page, tmp_path, media, width):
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
    for mean in 27 / 50, 7 / 10:  # The right one, and that of the draws.
        assert min(abs(number - mean) for number in shown) < 0.01
    assert page.evaluate("document.documentElement.scrollWidth") <= width
