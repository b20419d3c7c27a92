"""`wordurn methods`."""

from wordurn._cli.options import FitPath
from wordurn._cli.output import say


def methods(path: FitPath) -> None:
    """Print a paragraph that says how a saved fit was made, with versions and seeds."""
    from wordurn._models.loading import load

    say(load(path).methods())
