"""The error and the warning that wordurn raises."""

import warnings
from pathlib import Path


class InputError(ValueError):
    """An argument, data set or file cannot be used. The message names the cause and the place."""


class WordurnWarning(UserWarning):
    """The result is usable, but something about it deserves attention."""


def warn(message: str) -> None:
    """Warn at the user's line, however deep the call."""
    package = str(Path(__file__).parents[1] / "_")
    warnings.warn(message, WordurnWarning, skip_file_prefixes=(package,))
