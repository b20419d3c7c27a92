"""Describe the public names and the command as plain data."""

import inspect
from functools import cached_property

import typer

import wordurn as wu
from wordurn._cli.app import build_app

REQUIRED = "<required>"
POSITIONAL = "positional-only", "positional or keyword"
# What users get back and never build: their constructors are private.
RESULTS = {
    "Check", "CollapsedModel", "ConjugateModel", "Diagnostics", "Fit", "Perplexity", "PointMass",
    "Selection", "Simulation", "Validation",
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


def parameters(function):
    def default(value):
        if value is inspect.Parameter.empty:
            return REQUIRED
        return value.__name__ if callable(value) else repr(value)

    return {
        name: [parameter.kind.description, default(parameter.default)]
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self"
    }


def library():
    """The parameters of each name, or None for a name that is not called."""
    names = {"__version__": None} if wu.__version__ else {}
    for name, value in public_objects():
        if not inspect.isclass(value):
            names[name] = parameters(value)
            continue
        built_by_users = name not in RESULTS and not issubclass(value, Exception)
        names[name] = parameters(value) if built_by_users else None
        for member, found in public_members(value).items():
            called = is_method(found)
            names[f"{name}.{member}"] = parameters(getattr(value, member)) if called else None
    return names


def base_classes():
    """What `isinstance` and `except` rely on."""
    classes = {name: value for name, value in public_objects() if inspect.isclass(value)}
    return {
        name: [
            base.__name__
            for base in cls.__mro__[1:-1]
            if base in classes.values() or base.__module__ == "builtins"
        ]
        for name, cls in classes.items()
    }


def command():
    """The arguments and flags of each subcommand, in the same form as parameters."""
    root = typer.main.get_command(build_app())
    commands = {"wordurn": root} | {f"wordurn {name}": each for name, each in root.commands.items()}
    return {name: _flags(each) for name, each in commands.items()}


def _flags(command):
    flags = {}
    for item in command.params:
        default = REQUIRED if item.required else repr(item.default)
        if item.param_type_name == "argument":
            number = 1 + sum(name.startswith("argument") for name in flags)
            flags[f"argument {number}"] = ["positional-only", default]
            continue
        kind = "switch" if item.is_flag else "repeated value" if item.multiple else "value"
        flags |= {spelling: [kind, default] for spelling in (*item.opts, *item.secondary_opts)}
    return flags
