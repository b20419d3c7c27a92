"""Results as the plain values that strict JSON holds."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import pandas as pd


def with_index(table: pd.DataFrame) -> pd.DataFrame:
    """A named index becomes the first columns."""
    named = [name for name in table.index.names if name is not None and name not in table.columns]
    return table.reset_index(named) if named else table


def to_plain(value: Any) -> Any:
    """A table becomes a list of rows, and a missing or infinite number becomes None."""
    if value is None or isinstance(value, str | bool):
        return value
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, pd.DataFrame):
        return to_plain(with_index(value).to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return to_plain(value.tolist())
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
