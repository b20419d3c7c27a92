"""How messages and notes show options and values."""

from collections.abc import Iterable


def option(name: str) -> str:
    """An option as both Python and the command spell it."""
    return f"{name} (--{name.replace('_', '-')})"


def quoted(value: object) -> str:
    text = str(value).strip()
    return repr(text if len(text) <= 40 else text[:40] + "...")


def listed(values: Iterable[object]) -> str:
    items = list(values)
    more = f" and {len(items) - 12:,} more" if len(items) > 12 else ""
    return ", ".join(map(quoted, items[:12])) + more
