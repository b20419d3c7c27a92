"""How a model looks in a terminal and in a notebook."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wordurn._core.notebook import notebook_html
from wordurn._core.text import printable

MOST_ROWS = 12
_MOST_ITEMS = 8


def call(name: str, arguments: Mapping[str, object]) -> str:
    return f"{name}({', '.join(f'{key}={_brief(value)}' for key, value in arguments.items())})"


def _brief(value: object) -> str:
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, tuple | np.ndarray | pd.Index | pd.Series):
        items = pd.Series(value)
        shown = [_brief(item) for item in items.iloc[:_MOST_ITEMS].tolist()]
        rest = [f"... {len(items) - _MOST_ITEMS:,} more"] if len(items) > _MOST_ITEMS else []
        return f"[{', '.join(shown + rest)}]"
    return repr(value)


@dataclass(frozen=True)
class View:
    title: str
    table: pd.DataFrame | None = None
    n_elements: int = 0

    def _rows(self, table: pd.DataFrame) -> pd.DataFrame:
        named = table.rename(index=printable, columns={"lower": "5%", "upper": "95%"})
        return named.rename_axis(None).map("{:.4g}".format)

    def _note(self) -> str:
        if self.n_elements <= MOST_ROWS:
            return ""
        return f"The {MOST_ROWS} most probable of {self.n_elements:,} categories; see summary()."

    def text(self) -> str:
        rows = "" if self.table is None else self._rows(self.table).to_string()
        return "\n".join(filter(None, [self.title, rows, self._note()]))

    def html(self) -> str:
        rows = None if self.table is None else self._rows(self.table)
        return notebook_html(self.title, rows, self._note())
