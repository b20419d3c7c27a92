"""RunOptions of the form FILE.py:NAME, which run a file of the user's."""

import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordurn._core.errors import InputError

if TYPE_CHECKING:
    from wordurn._models.declared.topics.model import TopicModel


def load_object(reference: str, flag: str) -> Any:
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(f"{flag} takes FILE.py:NAME, not {reference!r}.")
    if not Path(file).is_file():
        raise InputError(f"{flag}: there is no file {file}.")
    with blaming(reference):
        namespace = runpy.run_path(file)
    if name not in namespace:
        raise InputError(f"{flag}: {file} defines no {name!r}.")
    return namespace[name]


@contextmanager
def blaming(reference: str | None) -> Iterator[None]:
    """Report an error in the user's file as a mistake. A traceback's status reads as "disagree"."""
    try:
        yield
    except Exception as error:
        file = (reference or "").rpartition(":")[0]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == file]
        if isinstance(error, SyntaxError) and error.filename == file:
            lines.append(error.lineno)
        if not lines:
            raise
        raise InputError(f"{file}, line {lines[-1]}: {type(error).__name__}: {error}") from None


def load_topic_model(reference: str) -> "TopicModel":
    """A `TopicModel`, or a function whose variables are named theta and phi."""
    found = load_object(reference, "--model")
    from wordurn._models.declared.topics.model import TopicModel

    if isinstance(found, TopicModel):
        return found
    if not callable(found):
        raise InputError(
            "--model takes a wu.TopicModel, or a function from a corpus to a pm.Model, but "
            f"{reference} is of type {type(found).__name__}."
        )
    return TopicModel(found)
