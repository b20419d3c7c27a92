"""The script that repeats a validation in a fresh process."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from wordurn._core.text import printable
from wordurn._corpus.corpus import Corpus
from wordurn._models.conjugate.base import ConjugateModel, PointMass
from wordurn._models.conjugate.hierarchical import Hierarchical
from wordurn._models.conjugate.mixture import Mixture
from wordurn._models.lda.model import LDA
from wordurn._topics.fit import Fit
from wordurn._validation.draws import count_divergences
from wordurn._validation.peers.adapters import Adapter
from wordurn._validation.record.python import CannotWrite, Script

_MOST_WORDS = 100  # tokens of a corpus whose words are shown, as its checks show them too


@dataclass(frozen=True)
class Repetition:
    """The script reads `files`, and a reader must supply the `missing` arguments."""

    text: str
    files: Mapping[str, Callable[[Path], object]]
    missing: list[str]


def write_script(
    function: str, model: Any, data: Any, options: Mapping[str, Any], draws: Mapping[str, Any]
) -> Repetition:
    """`draws` are the given posterior's arrays, in the order of the model and its data."""
    script, missing, options = Script(), [], {k: v for k, v in options.items() if v is not None}

    def written(name: str, write: Callable[..., str], *arguments: Any) -> str:
        try:
            with script.attempt():
                return write(script, *arguments)
        except Exception as error:  # No model is so odd that it should cost a finished run.
            cause = printable(error) if isinstance(error, CannotWrite) else "how it is made"
            missing.append(name)
            return script.define(name, f"...  # Supply this. No script can hold {cause}.")

    # The user's function comes first, since it must keep the names that it uses.
    own = {}
    if "sampler" in options:
        own["sampler"] = written("sampler", _sampler, options["sampler"])
    arguments = [written("model", _model, model, data)]
    if data is not None:
        arguments.append(written("data", _data, model, data))
    if "pymc_model" in options:
        own["pymc_model"] = written("pymc_model", _twin, options["pymc_model"], model, data)
    if "posterior" in options:
        own["posterior"] = written("posterior", _posterior, options["posterior"], draws)
    arguments += [f"{name}={own.get(name) or repr(value)}" for name, value in options.items()]
    result = script.define("result", f"wu.{function}({', '.join(arguments)})")
    script.blocks[-1] += f"\nprint({result})"
    return Repetition(script.text(), script.files, missing)


def _sampler(script: Script, sampler: object) -> str:
    return repr(sampler) if isinstance(sampler, Adapter) else script.value(sampler)


def _model(script: Script, model: Any, data: Any) -> str:
    if isinstance(model, Fit):
        path = script.file("fit", ".nc", lambda target: _bare(model).save(target))
        return script.define("fit", f"wu.load({path})")
    if isinstance(model, LDA):
        given = {name: getattr(model, name) for name in inspect.signature(LDA).parameters}
        plain = LDA(model.n_topics, alpha=1, beta=1)
        chosen = {
            name: dict(value) if isinstance(value, Mapping) else value
            for name, value in given.items()
            if name in ("n_topics", "alpha", "beta")
            or not np.array_equal(value, getattr(plain, name))
        }
        return script.define("model", script.call("wu.LDA", **chosen))
    if isinstance(model, Hierarchical):
        bounds = script.value(model.concentration_bounds)
        call = f"wu.Hierarchical(wu.{model.pair.__name__}, concentration_bounds={bounds})"
        return script.define("model", call)
    if isinstance(model, ConjugateModel):
        sized = model if data is None else model._sized(data)
        return script.define("model", _conjugate(script, sized))
    from wordurn._validation.record.pymc_source import declare

    return declare(script, model if hasattr(model, "basic_RVs") else model.model, "model")


def _bare(fit: Fit) -> Fit:
    """Without the texts, ids and columns that no check reads, since a report goes to others."""
    bound, corpus = fit._fitted.bound, fit.corpus
    metadata = corpus.metadata[list(bound.columns)].reset_index(drop=True).rename_axis("document")
    bare = replace(corpus, metadata=metadata, texts=None, notes=())
    return Fit._of(replace(fit._fitted, bound=replace(bound, corpus=bare)))


def _conjugate(script: Script, model: Any) -> str:
    """Categories are numbered, and not named."""
    if isinstance(model, Mixture):
        parts = ", ".join(_conjugate(script, part) for part in model.components)
        return f"wu.Mixture([{parts}], {script.value(model.weights)})"
    if isinstance(model, PointMass):
        point = model._point if len(model._point) > 1 else model._point[0]
        return f"{_conjugate(script, model.model)}.at({script.value(point)})"
    if not type(model).__module__.startswith("wordurn."):
        raise CannotWrite(f"your own class {type(model).__name__}")
    arguments = {k: v for k, v in model._arguments().items() if k != "categories"}
    return script.call(f"wu.{type(model).__name__}", **arguments)


def _data(script: Script, model: Any, data: Any) -> str:
    if isinstance(model, LDA):
        return _corpus(script, model, data)
    if isinstance(model, Hierarchical):
        counts = model._read(data)
        table = counts.dense().astype(int)
        return script.array(table if counts.pair._coords() else table.cumsum(axis=1), "data")
    sized, observed = model._prepare(data)
    pair = sized._pair
    if not pair._takes_trials and pair._trials_in(observed) is not None:
        return script.value({"counts": observed[:, 0], "exposure": observed[:, 1]})
    return script.array(observed.astype(int) if "counts" in pair._forms else observed, "data")


def _corpus(script: Script, model: LDA, corpus: Corpus) -> str:
    """A large one has numbers for its words, but for the model's seeds."""
    size, seeds = corpus.n_terms, {word for own in model.seed_words.values() for word in own}
    if max(corpus.n_tokens, size) <= _MOST_WORDS:
        script.blocks.append(f"{(words := script.name('words'))} = {list(corpus.vocabulary)!r}")
    elif seeds:
        named = {n: word for n, word in enumerate(corpus.vocabulary) if word in seeds}
        if seeds - set(named.values()):
            raise CannotWrite("seed words that it spells in another way")
        words = script.define("words", f'[{named!r}.get(n, f"term {{n}}") for n in range({size})]')
    else:
        words = script.define("words", f'[f"term {{n}}" for n in range({size})]')
    terms, lengths = script.array(corpus.terms, "terms"), script.array(corpus.lengths, "lengths")
    split = f"np.split(np.array({words})[{terms}], np.cumsum({lengths})[:-1])"
    documents = script.define("documents", f"[{words}, *(each.tolist() for each in {split})]")
    metadata = ""
    # Metadata may name people, so the columns that the model uses go in a file of their own.
    used = [
        name
        for name in corpus.metadata
        if re.search(rf"\b{re.escape(str(name))}\b", _formulas(model))
    ]
    if used:
        table = corpus.metadata[used].iloc[[0, *range(corpus.n_documents)]].reset_index(drop=True)
        metadata = (
            f", metadata=pd.read_parquet({script.file('metadata', '.parquet', table.to_parquet)})"
        )
    ids = f"ids=range(-1, {corpus.n_documents})"
    call = f"wu.Corpus.from_tokens({documents}, {ids}{metadata})[1:]"
    name = script.define("corpus", call)
    script.blocks[-1] = (
        f"# The first document only fixes the order of the terms.\n{script.blocks[-1]}"
    )
    return name


def _formulas(model: LDA) -> str:
    """Every argument that could name a column."""
    arguments = (getattr(model, name) for name in inspect.signature(LDA).parameters)
    return " ".join(str(value) for value in arguments if isinstance(value, str | list | tuple))


def _twin(script: Script, twin: Any, model: Any, data: Any) -> str:
    from wordurn._validation.record.pymc_source import declare

    ours: list[Any] = []
    if isinstance(model, LDA):
        ours = [data.vocabulary, data.ids]
    elif isinstance(model, ConjugateModel):
        ours = [model._sized(data)._pair._elements()]
    for labels in (pd.Index(each) for each in twin.coords.values() if each is not None):
        if any(set(labels) == set(own) and list(labels) != list(own) for own in ours):
            raise CannotWrite("labels in an order of their own")
    return declare(script, twin, "pymc_model")


def _posterior(script: Script, given: object, draws: Mapping[str, Any]) -> str:
    arrays = ", ".join(f"{name!r}: {script.array(x, f'{name}_draws')}" for name, x in draws.items())
    if not (isinstance(given, xr.DataTree) and count_divergences(given)):
        return script.define("posterior", f"{{{arrays}}}")
    script.imports.add("import arviz")
    diverging = script.array(given["sample_stats"]["diverging"], "diverging")
    groups = f"{{'posterior': {{{arrays}}}, 'sample_stats': {{'diverging': {diverging}}}}}"
    return script.define("posterior", f"arviz.from_dict({groups})")
