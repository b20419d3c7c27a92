"""Options that several commands share, declared once as the fields of a dataclass."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

from wordurn._cli.destinations import check_destinations


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter in place of the parameter itself.

    A parameter that the command declares itself overrides the field of the same name.
    """
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: item.annotation for name, item in declared.items() if is_dataclass(item.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    own = {name: item for name, item in declared.items() if name not in groups}
    shared = [item for group in fields.values() for item in group.values() if item.name not in own]
    flat = [item.replace(kind=item.KEYWORD_ONLY) for item in (*own.values(), *shared)]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        check_destinations(command.__name__, values)
        built = {
            name: group(**{field: values[field] for field in fields[name]})
            for name, group in groups.items()
        }
        command(**{name: values[name] for name in own}, **built)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {item.name: item.annotation for item in flat}
    return run
