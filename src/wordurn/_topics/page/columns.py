"""Which metadata a report may hold. A page goes to others, so it holds only what was asked for."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordurn._core.checks import one_or_many
from wordurn._core.errors import InputError
from wordurn._topics.fitted import Fitted
from wordurn._topics.page.groups import OTHERS, ChartGroups, chart_groups, dates_in

# Unasked, a page charts so many columns, of so many groups, each with so many documents or more.
_MOST_COLUMNS, _FEW_GROUPS, _SMALLEST_GROUP = 8, 25, 3
_YEARS = 1000, 2100
# An e-mail address, an IP address or an international telephone number.
_CONTACT = (
    r"\S@\S+\.\w|(?:^|[^\w.])(?:\d{1,3}\.){3}\d{1,3}\b"
    r"|(?i:\b[0-9a-f]{4}(?::[0-9a-f]{0,4}){3,})|(?:^|\W)\+\d[\d ()-]{7,}\d"
)
_FOLDERS = r"^(?:file:|[A-Za-z]:|~\w*)?[/\\].*[/\\]|^(?:[A-Za-z]:|~)[/\\]"  # Of an absolute path.


class Columns(NamedTuple):
    charted: dict[str, ChartGroups]
    cells: dict[str, "pd.Series[Any]"]  # What stands beside each document.
    ids: "pd.Series[Any] | None"  # None if documents go by their numbers.


def choose_columns(
    fitted: Fitted,
    by: str | Iterable[str] | None,
    show: str | Iterable[str] | None,
    predictors: list[str],
    ids: bool,
    has_texts: bool,
) -> Columns:
    """`predictors` are the columns of the formula whose effects the page has.

    A page without texts charts the columns that it chose itself, and gives no document's value.
    """
    metadata = fitted.corpus.metadata
    drawn = _named(fitted, "by", predictors if by is None else by)
    cells = _named(fitted, "show", show) | drawn | _named(fitted, "effects", predictors)
    charted = {name: chart_groups(values) for name, values in drawn.items()}
    own = metadata.index.to_series()
    if by is None and not predictors:
        for name, groups in _unasked(metadata, own).items():
            charted[name] = groups
            if has_texts and name not in cells:
                cells[name] = groups.cells
    shows_ids = ids and not isinstance(metadata.index, pd.RangeIndex) and not _has_contacts(own)
    return Columns(charted, cells, _without_folders(own) if shows_ids else None)


def _named(
    fitted: Fitted, option: str, names: str | Iterable[str] | None
) -> dict[str, "pd.Series[Any]"]:
    found = {}
    for name in one_or_many([] if names is None else names):
        if not isinstance(name, str):
            raise InputError(f"{option} must name metadata columns, but it holds {name!r}.")
        found[name] = _without_folders(fitted.document_values(option, name))
    return found


def _unasked(metadata: pd.DataFrame, ids: "pd.Series[Any]") -> dict[str, ChartGroups]:
    """Dates, years and columns of a few groups. The parts of a split document count as one."""
    sources = np.arange(len(ids))
    if not _is_number_or_date(ids):
        sources = pd.factorize(ids.str.replace(r"#\d+$", "", regex=True))[0]
    found: dict[str, ChartGroups] = {}
    for name, values in metadata.items():
        shown = values if _tells_time(values) else _in_few_groups(values, sources)
        if shown is not None and shown.nunique() > 1:
            groups = chart_groups(shown)
            if len(groups.labels) > 1:
                found[str(name)] = groups
        if len(found) == _MOST_COLUMNS:
            break
    return found


def _tells_time(values: "pd.Series[Any]") -> bool:
    if values.dtype.kind not in "iuf":
        return dates_in(values) is not None
    known = values.dropna()
    return bool((known.between(*_YEARS) & (known % 1 == 0)).all())


def _in_few_groups(values: "pd.Series[Any]", sources: Any) -> "pd.Series[Any] | None":
    """A value that hardly anyone shares may be a person's own words, so it is not given."""
    codes, groups = pd.factorize(values)
    pairs = pd.DataFrame({"group": codes, "source": sources})[codes >= 0].drop_duplicates()
    sizes = np.bincount(pairs["group"], minlength=len(groups))
    common = sizes >= _SMALLEST_GROUP
    if not 2 <= common.sum() <= _FEW_GROUPS or sizes[common].sum() < 0.8 * sizes.sum():
        return None
    names = pd.Series(groups[common])
    if _has_contacts(names) or not _without_folders(names).equals(names):
        return None
    if common.all():
        return values
    return values.astype("str").mask((codes >= 0) & ~common[codes], OTHERS)


def _is_number_or_date(values: "pd.Series[Any]") -> bool:
    return values.dtype.kind in "biufmM"


def _has_contacts(values: "pd.Series[Any]") -> bool:
    if _is_number_or_date(values):
        return False
    return bool(values.astype("str").str.contains(_CONTACT).any())


def _without_folders(values: "pd.Series[Any]") -> "pd.Series[Any]":
    if _is_number_or_date(values) or not (text := values.astype("str")).str.match(_FOLDERS).any():
        return values
    return text.str.replace(_FOLDERS, "", regex=True)
