"""Random formulas, and saved fits whose text was changed, must run no code.

Python reports each piece of code that it runs from text. The names in the inputs lead to a trap.
"""

import builtins
import json
import sys
import warnings
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

import wordurn as wu
from wordurn._covariates.design import Design
from wordurn._covariates.format_2 import possible_designs
from wordurn._engine.storage import read_run, write_run

SAVED = Path(__file__).parents[1] / "saved_fits"
TERMS = [
    "party", "age", "date", "`age`", "C(author)", "bs(age, df=4)", "tp(age, 4)", "poly(age, 2)",
    "(1|author)", "(age|author)", "log(age)", "I(age ** 2)", "I(party == 'D')", "cc(date, df=3)",
]  # fmt: skip
HOSTILE = [
    "trap", "trap()", "np.trap()", "I(trap)", "I(trap())", "C(party, trap)", "bs(age, df=trap())",
    "bs.__init__.__globals__[a]('trap')", "np.trap[a](1)", "age.trap", "age.trap()", "`trap`()",
    "{trap()}", "I([trap() for _ in age])", "I(lambda: trap())", "I((x := trap()))", "ｔｒａｐ()",
    "I(f'{trap()}')", "__import__('os')", "I(age @ trap)", "I(**trap)", "I(age)(trap)", "(trap)()",
    "unpenalised.bs[a](trap)", "log[a](trap)", "I('a' * 9 ** 9 ** 9)", "I(age, trap=1)",
]  # fmt: skip
SIGNS = [*"+*:/-|()[]{},.'`=~#\\ \n", "**", "0", "1", "1e999", " if ", "None"]

_watched = []


def _audit(event, arguments):
    if _watched and event == "exec" and arguments[0].co_filename.startswith("<"):
        if not arguments[0].co_names:  # Such as the literal True.
            return
        caller = sys._getframe(1).f_globals["__name__"]
        if caller not in ("dataclasses", "collections", "typing") and "importlib" not in caller:
            _watched.append(f"{caller} ran code")


@cache
def _start_auditing():
    """Not on import, since a hook slows its process for good."""
    sys.addaudithook(_audit)


class Trap:
    def __call__(self, *_, **__):
        _watched.append("the trap ran code")

    __getattr__ = __getitem__ = __call__


@contextmanager
def watched(outcomes, about):
    _start_auditing()
    _watched.append(about)
    try:
        with (
            mock.patch.object(builtins, "trap", Trap(), create=True),
            mock.patch.object(np, "trap", Trap(), create=True),
            warnings.catch_warnings(action="ignore", category=wu.WordurnWarning),
        ):
            yield
        outcomes["read"] += 1
    except wu.InputError:
        outcomes["refused"] += 1
    except Exception as error:
        error.add_note(repr(about))
        raise
    finally:
        seen = _watched[:]
        _watched.clear()
    assert len(seen) == 1, seen


def formula(rng):
    parts = [
        rng.choice(HOSTILE if rng.random() < 0.2 else TERMS) for _ in range(rng.integers(1, 4))
    ]
    text = "".join(f"{part} {rng.choice([*'+++*:/'])} " for part in parts)[:-3]
    for _ in range(rng.poisson(0.7)):
        place = rng.integers(len(text) + 1)
        text = text[:place] + rng.choice(SIGNS + HOSTILE[:2]) + text[place + rng.integers(2) :]
    return text


def fuzz_formulas(rng, count):
    """As typed, and as a file of format version 2 would hold them."""
    outcomes, table = Counter(), read_run(SAVED / "version_2_joint.nc").corpus.metadata
    routes = [lambda text: Design.of(text, table), lambda text: next(possible_designs(text, table))]
    for route in routes:
        route("party + bs(age, df=4) + cr(date, df=3)")  # Imports may run code.
    for number in range(count):
        with watched(outcomes, text := formula(rng)):
            routes[number % 2](text)
    return outcomes


def _texts(value, path=()):
    if isinstance(value, str):
        yield path
    elif isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _texts(value[key], (*path, key))


def _use(path):
    fit = wu.load(path)
    repr(fit), fit.topics(), fit.methods()
    if getattr(fit.model, "prevalence", None):
        fit.effects().predict({"party": ["D"]})


def fuzz_saved_fits(rng, count, folder):
    """One text of the model or the corpus is replaced, and the file gets a valid checksum."""
    outcomes, runs = Counter(), []
    for name in "joint", "named", "declared":
        newest = wu.load(SAVED / f"version_2_{name}.nc").save(folder / f"{name}.nc")
        _use(newest)
        runs += [read_run(newest)] * (3 if name == "joint" else 1)
    runs.append(read_run(SAVED / "version_2_joint.nc"))
    for _ in range(count):
        run, text = runs[rng.integers(len(runs))], formula(rng)
        if rng.random() < 0.5:
            text = str(rng.choice([*HOSTILE, "eval", "column", "curve", "+", "add.reduce"]))
        model, corpus = json.loads(json.dumps(run.model)), run.corpus
        places = list(_texts(model))
        *path, last = place = places[rng.integers(len(places))]
        if rng.random() < 0.15:
            place, metadata = "metadata", corpus.metadata.assign(party=[text, "D", "R"] * 30)
            corpus = replace(corpus, metadata=metadata, notes=(text,))
        else:
            holder = model
            for key in path:
                holder = holder[key]
            holder[last] = text
        write_run(folder / "changed.nc", replace(run, model=model, corpus=corpus))
        with watched(outcomes, (place, text)):
            _use(folder / "changed.nc")
    return outcomes
