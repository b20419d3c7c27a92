"""The model and the data that were checked, in a reader's terms."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.text import counted
from wordurn._corpus.corpus import Corpus
from wordurn._models.conjugate.base import ConjugateModel
from wordurn._models.conjugate.hierarchical import Hierarchical
from wordurn._models.lda.model import LDA
from wordurn._models.lda.priors import Priors
from wordurn._topics.fit import Fit

if TYPE_CHECKING:
    from wordurn._models.graphs.statement import ModelStatement

_MOST_LISTED = 30


@dataclass(frozen=True, eq=False)
class Subject:
    """One of our own models is stated by its twin, which is built only if a report asks.

    A PyMC model can change, so it is `stated` at once.
    """

    model: Any = None
    data: Any = None
    is_simulated: bool = False
    stated: "ModelStatement | None" = None
    priors: Priors | None = None  # of LDA

    @cached_property
    def statement(self) -> "ModelStatement | None":
        from wordurn._models.graphs.statement import state_model
        from wordurn._models.lda.twin import declare_lda

        if isinstance(self.model, ConjugateModel | Hierarchical):
            try:
                return state_model(self.model.to_pymc(self.data))
            except InputError:  # The twin would not fit in memory.
                return None
        if self.priors is None:
            return self.stated
        # The statement has no sizes, so one token of each document serves.
        corpus, lengths = self.corpus, np.minimum(self.corpus.lengths, 1)
        terms, offsets = corpus.terms[corpus.offsets[:-1][lengths > 0]], np.cumsum([0, *lengths])
        thin = Corpus._from_arrays(terms, offsets, corpus.vocabulary, corpus.metadata)
        return state_model(declare_lda(self.priors, thin, marginalize=False), sizes=False)

    @property
    def corpus(self) -> Corpus:
        return self.model.corpus if isinstance(self.model, Fit) else self.data

    def describe_data(self, *, values: bool) -> list[str]:
        if isinstance(self.model, LDA | Fit):
            if self.is_simulated:
                return ["None were given. The checks use a fixed toy, and simulated corpora."]
            return [_describe_corpus(self.corpus)]
        observed = self.data
        if isinstance(self.model, Hierarchical):
            counts = self.model._read(self.data)
            groups, categories = counts.table.shape
            sizes = f"{counted(groups, 'group')} and {categories:,} categories"
            lines = [f"Counts for {sizes}, which add up to {counts.table.sum():,.0f}."]
        else:
            if isinstance(self.model, ConjugateModel):
                sized, read = self.model._prepare(self.data)
                observed = {"w": sized._pair._outcomes(read)}
            lines = [_describe_array(name, x, values) for name, x in observed.items()]
        if self.is_simulated:
            lines.insert(0, "None were given, so these were simulated from the prior.")
        return lines or ["The model has no observed variable."]


def _describe_corpus(corpus: Corpus) -> str:
    digest = hashlib.sha256(np.asarray(corpus.terms, "<i4").data)
    digest.update(np.asarray(corpus.offsets, "<i8").data)
    return (
        f"A corpus of {counted(corpus.n_documents, 'document')}, "
        f"{counted(corpus.n_tokens, 'token')} and {counted(corpus.n_terms, 'term')}. The SHA-256 "
        f"of its arrays terms and offsets begins {digest.hexdigest()[:16]}."
    )


def _describe_array(name: str, array: Array, values: bool) -> str:
    size = counted(array.size, "value") + (f" in the shape {array.shape}" if array.ndim > 1 else "")
    if not values or not array.size:
        return f"{name}: {size}."
    if array.size <= _MOST_LISTED:
        return f"{name}: {size}, which are {', '.join(f'{x:.6g}' for x in array.ravel())}."
    spread = f"mean {array.mean():.4g} and standard deviation {array.std():.4g}"
    return f"{name}: {size} from {array.min():.6g} to {array.max():.6g}, with {spread}."
