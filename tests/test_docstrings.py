"""Every public name is documented in numpydoc's form and typed."""

import inspect
import re
from functools import cached_property

import griffe
from numpy.typing import ArrayLike, DTypeLike
from public_names import is_built_by_users, is_method, public_members, public_objects

import wordurn as wu


def public_definitions():
    """Each function, class, method and property once, under its own qualified name."""
    found = {}
    for _, value in public_objects():
        found[value.__qualname__] = value
        for name, member in public_members(value).items() if inspect.isclass(value) else ():
            if isinstance(member, property | cached_property):
                found[getter(member).__qualname__] = member
            elif is_method(member) and not name.startswith("_"):
                found[getattr(value, name).__qualname__] = getattr(value, name)
    return found


def getter(attribute):
    return attribute.fget if isinstance(attribute, property) else attribute.func


def signature_of(value):
    if isinstance(value, property | cached_property):
        return inspect.signature(getter(value))
    # A corpus comes from a reader or a `from_` method, and its constructor takes private fields.
    if inspect.isclass(value) and (value is wu.Corpus or not is_built_by_users(value)):
        return inspect.Signature()
    return inspect.signature(value)


def faults(value):
    signature, text = signature_of(value), inspect.getdoc(value) or ""
    parameters = {name: item for name, item in signature.parameters.items() if name != "self"}
    # A dataclass without a docstring is given its signature as one.
    if not text or text.startswith(f"{getattr(value, '__name__', '')}("):
        yield "it has no docstring"
    sections = griffe.parse_numpy(griffe.Docstring(text), warnings=False)
    described = {
        item.name.lstrip("*")
        for section in sections
        if section.kind.value in {"parameters", "other parameters"}
        for item in section.value
        if item.description
    }
    if missing := [name for name in parameters if name not in described]:
        yield f"Parameters lacks {missing}"
    if parameters and (unknown := described - set(parameters)):
        yield f"Parameters has {sorted(unknown)}, which it does not take"
    returns = inspect.isroutine(value) and not isinstance(value, cached_property)
    returns = returns and signature.return_annotation not in (None, "None")
    if returns and not any(section.kind.value in {"returns", "yields"} for section in sections):
        yield "it has no Returns"
    types = {name: item.annotation for name, item in parameters.items()}
    if inspect.isclass(value):
        types |= {k: v for k, v in inspect.get_annotations(value).items() if k[0] != "_"}
    else:
        types["what it returns"] = signature.return_annotation
    if vague := [name for name, annotation in types.items() if is_vague(annotation)]:
        yield f"the type of {vague} is missing or has Any"


def is_vague(annotation):
    """NumPy's aliases spell out to Any, so they count as the names they are."""
    if annotation is inspect.Signature.empty:
        return True
    text = str(annotation)
    for alias in (ArrayLike, DTypeLike):
        text = text.replace(str(alias), "")
    return bool(re.search(r"\bAny\b", text))


def test_every_public_name_is_documented_and_typed():
    found = [
        f"{name}: {why}" for name, each in public_definitions().items() for why in faults(each)
    ]
    assert not found, "\n".join(found)


def test_planted_faults_are_found():
    def documented(first: int, *, second: "list[Any]") -> int:  # noqa: F821
        """Summary.

        Parameters
        ----------
        first, third : int
            Described.
        """

    assert list(faults(documented)) == [
        "Parameters lacks ['second']",
        "Parameters has ['third'], which it does not take",
        "it has no Returns",
        "the type of ['second'] is missing or has Any",
    ]
