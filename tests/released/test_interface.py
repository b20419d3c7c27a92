"""A program written against the release keeps working."""

import json
from pathlib import Path

import pytest
from released import interface
from released.interface import POSITIONAL, REQUIRED

CALLS = json.loads(Path(__file__).with_name("calls.json").read_text())
BASES = json.loads(Path(__file__).with_name("bases.json").read_text())


def breaks(old, new):
    """The ways in which a call that fitted the `old` parameters could go wrong with the `new`."""
    if old is None or new is None:
        if old is not None:
            yield "it is no longer called"
        elif new is not None:
            yield "it now has to be called"
        return
    for name, (kind, default) in old.items():
        if name not in new:
            yield f"{name} is gone"
        elif new[name][0] not in (kind, f"repeated {kind}"):
            yield f"{name} was {kind}, and is {new[name][0]}"
        elif new[name][1] == REQUIRED != default:
            yield f"{name} has lost its default"
    for name, (kind, default) in new.items():
        if name not in old and default == REQUIRED and not kind.startswith("variadic"):
            yield f"{name} is new and has no default"
    before, now = ([name for name in each if each[name][0] in POSITIONAL] for each in (old, new))
    if now[: len(before)] != before:
        yield f"the order was {before}, and is {now}"


def test_every_released_name_and_flag_is_called_as_before():
    now = interface.library() | interface.command()
    assert [name for name in CALLS if name not in now] == []
    assert [f"{name}: {why}" for name in CALLS for why in breaks(CALLS[name], now[name])] == []


def test_every_released_class_keeps_its_bases():
    now = interface.base_classes()
    assert [(name, base) for name in BASES for base in BASES[name] if base not in now[name]] == []


def sample(corpus, model, *, tune=5, chains=8): ...


@pytest.mark.parametrize(
    ("changed", "is_break"),
    [
        (lambda corpus, model, *, tune=9, init="auto", chains=8: None, False),
        (lambda model, corpus, *, tune=5, chains=8: None, True),
        (lambda corpus, *, model, tune=5, chains=8: None, True),
        (lambda corpus, model, *, tune=5, chains=4: None, False),
        (lambda corpus, model, *, tune, chains=8: None, True),
        (lambda corpus, model, *, tune=5: None, True),
        (lambda corpus, model, *, tune=5, chains=8, init: None, True),
    ],
)
def test_a_planted_break_is_found(changed, is_break):
    assert any(breaks(interface.parameters(sample), interface.parameters(changed))) == is_break
