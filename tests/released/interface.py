"""Describe the public names and the command as plain data."""

import inspect

import typer
from public_names import is_built_by_users, is_method, public_members, public_objects

import wordurn as wu
from wordurn._cli.app import build_app

REQUIRED = "<required>"
POSITIONAL = "positional-only", "positional or keyword"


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
        names[name] = parameters(value) if is_built_by_users(value) else None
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
