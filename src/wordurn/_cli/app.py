"""The list of commands."""

from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from wordurn._cli.groups import with_groups

COMMANDS = ("demo", "fit", "topics", "infer", "select", "report", "export", "compare", "validate")


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Bayesian text models that prove their answers.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_before_any_command)
    for name in COMMANDS:
        if find_spec(f"wordurn._cli.{name}"):
            command = getattr(import_module(f"wordurn._cli.{name}"), name)
            app.command(name)(with_groups(command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from wordurn._core.version import __version__

        print(f"wordurn {__version__}")
        raise typer.Exit


def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Typer acts on `--version` while it parses, which leaves nothing to do here."""
