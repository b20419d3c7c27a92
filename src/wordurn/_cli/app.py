"""The list of commands."""

from typing import Annotated

import typer

from wordurn._cli.compare import compare
from wordurn._cli.demo import demo
from wordurn._cli.effects import effects, prevalence, wording
from wordurn._cli.export import export
from wordurn._cli.fit import fit
from wordurn._cli.groups import with_groups
from wordurn._cli.infer import infer
from wordurn._cli.methods import methods
from wordurn._cli.rename import rename
from wordurn._cli.report import report
from wordurn._cli.select import select
from wordurn._cli.topics import topics
from wordurn._cli.validate import validate

COMMANDS = (
    demo,
    fit,
    topics,
    rename,
    prevalence,
    effects,
    wording,
    infer,
    select,
    report,
    methods,
    export,
    compare,
    validate,
)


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
    for command in COMMANDS:
        app.command()(with_groups(command))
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
