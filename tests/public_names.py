"""Find what is public. This runs under the released code too."""

import inspect
from functools import cached_property

import wordurn as wu

# What users get back and never build: their constructors are private.
RESULTS = {
    "Check", "ClosedForm",
    "CollapsedModel", "ConjugateModel", "Diagnostics", "Effects", "Fit", "Perplexity",
    "PointMass", "Selection", "ShardedCorpus", "Simulation", "Validation",
}  # fmt: skip
OPERATORS = {"__call__", "__contains__", "__getitem__", "__iter__", "__len__", "__bool__"}


def is_ours(value):
    return getattr(value, "__module__", "").startswith("wordurn")


def public_objects():
    """Every public function and class, by its name below `wordurn`."""
    for name in wu.__all__:
        value = getattr(wu, name)
        if inspect.ismodule(value):
            for inner in getattr(value, "__all__", None) or _defined_in(value):
                yield f"{name}.{inner}", getattr(value, inner)
        elif callable(value):
            yield name, value


def _defined_in(module):
    return [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    ]


def public_members(cls):
    """The methods, properties and fields that wordurn gives a class. A bare field is None."""
    members = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        members |= dict.fromkeys(inspect.get_annotations(base)) | vars(base)
    return {
        name: value if is_method(value) or isinstance(value, property | cached_property) else None
        for name, value in members.items()
        if not name.startswith("_") or name in OPERATORS
    }


def is_method(member):
    return inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)


def is_built_by_users(cls):
    return cls.__name__ not in RESULTS and not issubclass(cls, Exception)
