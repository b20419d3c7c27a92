"""The error for a model whose posterior has no closed form."""

from collections.abc import Iterable

from wordurn._core.errors import InputError
from wordurn._core.text import listed, printable


class NoClosedForm(InputError):
    pass


def prevented(names: Iterable[str], reason: str) -> NoClosedForm:
    culprits = listed([printable(name) for name in dict.fromkeys(names)])
    return NoClosedForm(f"No closed form was found, because of {culprits}: {printable(reason)}")
