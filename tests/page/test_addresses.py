"""All of a view's state is in its address, and what is saved is named for what it shows."""

import pytest
from page.reader import PAGES, download_of, follow, pick, settle, visit

STATE = """() => [document.title, document.querySelector("main").textContent,
    [...document.querySelectorAll("main :is(select, input)")].map((one) => [one.value, one.checked]),
    document.querySelectorAll("mark.dim").length]"""  # noqa: E501


def choose(caption, place=1):
    return lambda page: page.select_option(f"[data-control='{caption}']", index=place)


VIEWS = {
    "topics/1": [
        choose("Order by", 3),
        lambda page: page.fill("#terms [type=range]", "2"),
        lambda page: page.check("#terms [type=checkbox]"),
        choose("Effect of", 2),
        choose("Curves for"),
        choose("By"),
        choose("Intervals of"),
    ],
    "groups": [
        choose("Group", 5),
        choose("Intervals of"),
        lambda page: page.click("th button:has-text('dro')"),
        lambda page: page.click("th button:has-text('dro')"),
        choose("By", 2),
    ],
    "effects": [choose("Compare", 3), choose("Topic", 4), choose("Effect of")],
    "correlations": [choose("First"), choose("Topic", 3)],
    "map": [choose("Lines for shared")],
}


@pytest.fixture(scope="module")
def colleague(browser):
    """Another browser, which shares no storage and no history."""
    page = browser.new_page(offline=True, viewport={"width": 1200, "height": 700})
    yield page
    page.close()


def seen_by(colleague, url):
    colleague.goto(url)
    settle(colleague)
    return colleague.evaluate(STATE)


@pytest.mark.parametrize("view", VIEWS)
def test_an_address_opens_the_same_view_and_back_undoes_each_choice(view, report, page, colleague):
    visit(page, report, view)
    states = [page.evaluate(STATE)]
    for step in VIEWS[view]:
        step(page)
        settle(page)
        assert page.evaluate(STATE) not in states
        states.append(page.evaluate(STATE))
        assert seen_by(colleague, page.url) == states[-1]
    for state in reversed(states[:-1]):
        page.go_back()
        settle(page)
        assert page.evaluate(STATE) == state


def test_choices_follow_links_and_outlast_a_reload(report, page, colleague):
    visit(page, report, "topics/1")
    pick(page, "By", "edition")
    page.fill("#terms [type=range]", "2")
    follow(page, ".list .row >> nth=4")
    assert page.input_value("#terms [type=range]") == "2"
    follow(page, "nav a:has-text('Documents')")
    follow(page, "a[href^='#document/']")
    page.click("mark")
    state = page.evaluate(STATE)
    assert state[-1] > 0
    assert seen_by(colleague, page.url) == state
    page.reload()
    settle(page)
    assert page.evaluate(STATE) == state
    follow(page, "nav a:has-text('Groups')")
    assert page.url.endswith("#groups?by=edition&ranking=0.4")


def test_views_and_their_files_are_named_for_what_they_show(report, page):
    titles = set()
    for address in [*PAGES, "topics/2", "document/1", "documents/1", "search/art"]:
        visit(page, report, address)
        assert page.title() not in titles
        titles.add(page.title())
    for address, section, name in [
        ("groups?group=be", "#group-chart", "topics-where-desk-is-be-"),
        ("groups?by=year", "#group-chart", "topics-by-year-intervals-of-their-population"),
        (
            "effects?effect=edition&contrast=morning+less+evening",
            "#contrast",
            "morning-less-evening",
        ),
        ("topics/3?ranking=0.4", "#terms", "by-relevance-0.4.svg"),
        ("topics/3?ranking=frex", "#terms", "topics-terms-of-topic-3-"),
        ("map", ".map", "topic-map-linked-by-shared-terms.svg"),
    ]:
        visit(page, report, address)
        assert name in download_of(page, section, "SVG").suggested_filename
