"""`wordurn rename`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wordurn._cli.options import FitPath
from wordurn._cli.output import note, print_table
from wordurn._core.errors import InputError

_PATIENCE = 60  # Seconds to wait for another command that is renaming the same fit.


def rename(
    path: FitPath,
    pairs: Annotated[
        list[str] | None,
        Argument(metavar="[TOPIC=NAME]...", help="Such as 3=energy. 3= takes a name away."),
    ] = None,
    names: Annotated[
        Path | None, Option(metavar="FILE", help="The names that a report's page saved.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to save the fit. By default, over FIT.")
    ] = None,
) -> None:
    """Name a saved fit's topics, for every later table, export and report."""
    from wordurn._core.files import sole_writer, writable
    from wordurn._models.loading import load

    if not pairs and names is None:
        raise InputError("Give names, as in 3=energy, or a file of them with --names.")
    given: dict[int | str, str | None] = {}
    for pair in pairs or []:
        topic, equals, name = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"Write each name as TOPIC=NAME, as in 3=energy, not {pair!r}.")
        if (key := int(topic) if topic.isdecimal() else topic) in given:
            raise InputError(f"Topic {topic} is named twice.")
        given[key] = name
    out = out or path
    with sole_writer(writable(out), _PATIENCE):
        fit = load(path)
        fit = (fit if names is None else fit.rename(names)).rename(given)
        fit.save(out)
    note(f"Saved {out}.")
    print_table(fit.topics().drop(columns=["share", "lower", "upper", "overlap"]))
