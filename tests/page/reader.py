"""What a reader does with a report in Chromium."""

import base64
import gzip
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

PAGES = [
    "topics",
    "topics/1",
    "map",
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


def follow(page, selector):
    page.click(selector)
    settle(page)


def pick(page, caption, option):
    page.select_option(f"select[data-control='{caption}']", label=option)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def figures(text):
    return [float(number) for number in re.findall(r"-?\d+\.\d+", text)]


def saved_words(page, within):
    """All the text of a saved picture."""
    return "".join(ElementTree.parse(save(page, within, "SVG")).getroot().itertext())


def save(page, within, kind):
    with page.expect_download() as download:
        page.locator(within).get_by_role("button", name=kind).first.click()
    return Path(download.value.path())


def saved_table(page, within, **options):
    return pd.read_csv(save(page, within, "CSV"), encoding="utf-8-sig", **options)


def data_of(path):
    return json.loads(re.search(r'json">(.*?)</script>', path.read_text(), re.DOTALL)[1])


def documents_of(path):
    packed = re.search(r'id="packed-documents".*?>(.*?)<', path.read_text())[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))
