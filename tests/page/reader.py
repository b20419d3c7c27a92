"""What a reader does with a report in Chromium."""

import base64
import gzip
import json
import re
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import pandas as pd

DOCUMENT = "a[href^='#document/']"
PAGES = [
    "topics",
    "topics/1",
    "map",
    "correlations",
    "groups",
    "effects",
    "documents",
    "document/0",
    "search/w*",
    "names",
    "diagnostics",
]


def settle(page):
    page.wait_for_function("() => document.querySelector('main').dataset.address === location.hash")


def visit(page, path, address):
    page.goto(f"{path.as_uri()}#{address}")
    settle(page)
    assert not re.search(r"\[object |undefined|NaN|null", page.inner_html("main")), address


def search(page, report, query):
    """Each list's heading, with its documents."""
    visit(page, report, f"search/{quote(query)}")
    lists = page.locator(".results").all()
    titles = [one.locator(f"{DOCUMENT} .about").all_text_contents() for one in lists]
    names = [[title.split()[1] for title in some] for some in titles]
    return dict(zip(texts(page, ".results h2"), names, strict=True))


def follow(page, selector):
    page.click(selector)
    settle(page)


def pick(page, caption, option):
    page.select_option(f"select[data-control='{caption}']", label=option)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def numbers(page, selector):
    """The topics of the chips in a part of the page."""
    return [int(text.rstrip("?†")) for text in texts(page, f"{selector} .chip")]


def type_name(page, topic, name):
    page.get_by_label(f"Name of topic {topic}", exact=True).fill(name)


def figures(text):
    return [float(number) for number in re.findall(r"-?\d+\.\d+", text)]


def saved_words(page, within):
    """All the text of a saved picture."""
    return "".join(ElementTree.parse(save(page, within, "SVG")).getroot().itertext())


def download_of(page, within, kind):
    with page.expect_download() as download:
        page.locator(within).get_by_role("button", name=kind).first.click()
    return download.value


def save(page, within, kind):
    return Path(download_of(page, within, kind).path())


def saved_table(page, within, **options):
    return pd.read_csv(save(page, within, "CSV"), encoding="utf-8-sig", **options)


def data_of(path):
    return json.loads(re.search(r'json">(.*?)</script>', path.read_text(), re.DOTALL)[1])


def documents_of(path):
    packed = re.search(r'id="packed-documents".*?>(.*?)<', path.read_text())[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))
