"""Names that a reader types."""

import json

import pytest
from page.reader import save, settle, texts, type_name, visit


def boxes(page):
    return [box.input_value() for box in page.locator("[data-name]").all()]


def saved_names(page):
    return json.loads(save(page, "main", "Save the names").read_text())["names"]


@pytest.mark.parametrize("width", [360, 1200])
def test_the_click_that_leaves_the_box_is_not_lost(width, desks_report, page):
    page.set_viewport_size({"width": width, "height": 1400})
    visit(page, desks_report, "topics/0")
    type_name(page, 0, name := "A name so long that the heading needs more lines, " * 2)
    button = page.locator("#terms").get_by_role("button", name="CSV").bounding_box()
    with page.expect_download(timeout=5_000) as download:
        page.mouse.click(button["x"] + 5, button["y"] + 5, delay=30)
    assert name.strip() in download.value.path().read_text()


def test_names_outlast_a_reload_and_stay_unique_across_tabs(desks_report, page):
    with page.context.new_page() as other:
        for tab in page, other:
            visit(tab, desks_report, "names")
        type_name(page, 0, "war")
        other.wait_for_function("() => document.querySelector('[data-name]').value === 'war'")
        type_name(other, 1, "")
        other.keyboard.type("war")
        assert "Topic 0 is named “war” already" in "".join(texts(other, "[role=alert]"))
        assert saved_names(other) == {"0": "war"}
        type_name(other, 1, "war debts")
        other.reload()
        settle(other)
        assert boxes(other) == ["war", "war debts", ""]
    assert saved_names(page) == {"0": "war", "1": "war debts"}


def test_a_typed_name_gives_way_to_the_same_name_in_the_fit(desks, page, tmp_path):
    visit(page, desks.report(tmp_path / "a.html"), "names")
    type_name(page, 0, "war")
    type_name(page, 1, "peace")
    desks.rename({2: "war"}).report(tmp_path / "a.html")
    page.reload()
    settle(page)
    assert boxes(page) == ["", "peace", "war"]
