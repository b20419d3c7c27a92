"""A declared model of some documents' words alone, with other variables held at given values."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
from pytensor.tensor.random import basic

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.plain import PlainModel, new_variable, plain_model
from wordurn._models.declared.declaration.refusal import refusing
from wordurn._models.declared.declaration.rewrites import rewrite
from wordurn._models.declared.declaration.roles import assign
from wordurn._models.declared.reading.mapped import MappedNetwork
from wordurn._models.declared.reading.reader import read_roles
from wordurn._models.declared.topics.columns import contents
from wordurn._models.declared.topics.parts import Declaration, declared
from wordurn._models.declared.topics.record import ModelRecord, VariableRecord
from wordurn._models.declared.topics.recording import labels_of


def words_alone(model: pm.Model, words: str, *, given_lengths: bool = False) -> PlainModel:
    """Without responses, time stamps and whatever else the words do not depend on.

    Poisson counts also say how long the documents are, unless the lengths are taken as given.
    """
    with refusing():
        plain = plain_model(model)
        rewrite(plain, may_add=True, tokens=True)
    if words not in plain.data:
        raise InputError(
            f"On these documents, declare gives a model that does not observe {words}."
        )
    companions = plain.companions.get(words, [])
    if given_lengths:
        for name in companions:
            plain.potentials.pop(name, None)
        for name, p in list(plain.given_lengths.items()):
            new = new_variable(name, basic.categorical, [p], None)
            plain.substitute({plain.variables[name]: new}, new)
        companions = []
    sources, kept, everything = plain.sources(), set(), plain.variables | plain.potentials
    waiting = list(sources(*(everything[name] for name in (words, *companions))))
    while waiting:
        kept.add(variable := waiting.pop())
        waiting += sources.parents(variable) - kept
    variables = {name: v for name, v in plain.variables.items() if v in kept}
    return replace(
        plain,
        variables=variables,
        data={name: values for name, values in plain.data.items() if name in variables},
        potentials={name: p for name, p in plain.potentials.items() if sources(p) <= kept},
        earlier={name: own for name, own in plain.earlier.items() if name in variables},
    )


def holding(plain: PlainModel, values: Mapping[str, Array]) -> MappedNetwork:
    held = {plain.variables[name]: value for name, value in values.items()}
    with refusing():
        return read_roles(plain, assign(plain, outside=set(held)), held)


def shared_shapes(declare: Declaration, corpus: Corpus, words: str) -> dict[str, tuple[int, ...]]:
    """The free variables that do not grow when a document is repeated, as one document has them."""
    one = corpus[int(np.argmax(corpus.lengths > 0))]
    shapes = []
    for probe in (one, _joined(one, one)):
        plain = words_alone(declared(declare, probe), words)
        shapes.append({v.name: graph.infer_shape(v, plain.known()) for v in plain.free})
    return {name: shape for name, shape in shapes[0].items() if shapes[1].get(name) == shape}


def _joined(one: Corpus, other: Corpus) -> Corpus:
    metadata = pd.concat([one.metadata, other.metadata], join="inner", ignore_index=True)
    sentences = None
    if one._sentences is not None and other._sentences is not None:
        sentences = np.append(one._sentences, one.n_tokens + other._sentences)
    return replace(
        one,
        _sentences=sentences,
        terms=np.append(one.terms, other.terms),
        offsets=np.append(one.offsets, one.n_tokens + other.offsets[1:]),
        metadata=metadata.set_axis(metadata.index.rename(one.ids.name)),
        texts=one.texts and other.texts and one.texts + other.texts,
    )


def require_same_places(
    declare: Declaration,
    training: Corpus,
    corpus: Corpus,
    model: pm.Model,
    record: ModelRecord,
    names: Collection[str],
) -> None:
    """An axis that follows the corpus and has no coords can be matched by position alone.

    That is right if the new documents get the same codes behind the fitted ones, and add none.
    """
    both = declared(declare, _joined(training, corpus))
    alone, behind, plain = contents(model)[1], contents(both)[1], words_alone(both, record.words)
    is_recoded = len(alone) != len(behind) or any(map(_recoded, alone, behind))
    for name in names:
        shape = graph.infer_shape(plain.variables[name], plain.known())
        if is_recoded or list(shape) != record[name].shape:
            raise InputError(
                f"An axis of {name} follows the corpus, and the new documents would number it "
                "otherwise than the fitted ones. Give it dims and coords, so that it can be "
                "matched by name."
            )


def _recoded(alone: Array, behind: Array) -> bool:
    """Of data by document or token. The places of those themselves only shift."""
    if alone.shape[1:] != behind.shape[1:] or alone.size >= behind.size or (alone % 1).any():
        return False
    return bool(np.ptp(behind[-len(alone) :].astype(float) - alone))


def fitted_places(record: ModelRecord, model: pm.Model, dim: str | None) -> pd.Series | None:
    """By a new model's labels, the fit's place of each or -1. None unless the labels differ."""
    old, new = record.coords.get(dim or ""), labels_of(model, dim)
    if old is None or new is None or old == new:
        return None
    labels = pd.Index(np.array(new, object))  # Plain values, which read well in a message.
    return pd.Series(pd.Index(old).get_indexer(pd.Index(new)).tolist(), labels)


class Relabelling:
    """Takes a variable of the training model to the labels that a new model gives its axes."""

    def __init__(
        self, unknown: VariableRecord, record: ModelRecord, model: pm.Model, shape: Collection[int]
    ):
        self._places: dict[int, Array] = {}
        name, n_axes = unknown.name, len(unknown.shape) - (unknown.kind == "Dirichlet")
        for axis, (dim, was, now) in enumerate(
            zip(unknown.dims, unknown.shape, shape, strict=True)
        ):
            if (places := fitted_places(record, model, dim)) is None:
                if was != now:
                    raise InputError(
                        f"Axis {axis} of {name} has length {now:,} for the new documents, and had "
                        f"{was:,}. Give it dims and coords, so that it can be matched by name."
                    )
                continue
            # A table's new row is known all the same, if every row has one prior.
            has_prior = bool(unknown.table) and unknown.has_one_prior and axis < n_axes
            if ((places < 0).any() and not has_prior) or (axis >= n_axes and was != now):
                stranger = places.idxmin()
                raise InputError(
                    f"The new documents change the {dim} of {name}, as with {stranger!r}. Keep "
                    "the coords that the model was fitted with."
                )
            self._places[axis] = places.to_numpy()

    def __call__(self, values: Array, prior_mean: Array | None) -> Array:
        for axis, places in self._places.items():
            values = values.take(places, axis)
            if (places < 0).any():
                np.moveaxis(values, axis, 0)[places < 0] = prior_mean
        return values
