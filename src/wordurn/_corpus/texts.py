"""Texts as they arrive, checked one by one."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.errors import InputError
from wordurn._corpus import limits
from wordurn._corpus.cleaning import mended
from wordurn._corpus.words import encodable

KEPT_CHARACTERS = 100_000_000  # by default, a larger corpus does not keep its texts


def require_documents(name: str, documents: object) -> None:
    if isinstance(documents, str | bytes):
        raise InputError(
            f"{name} is one string. Put it in a list, or use read_corpus if it names a file."
        )
    if isinstance(documents, pd.DataFrame):
        raise InputError(f"{name} is a whole table. Pass one column, or use read_corpus(table).")
    if isinstance(documents, Mapping):
        raise InputError(f"{name} is a mapping. Pass its values, with its keys as ids.")
    if isinstance(documents, Set) or not isinstance(documents, Iterable):
        raise InputError(f"{name} must be a list of documents, not {type(documents).__name__}.")


def is_missing(value: Any) -> bool:
    return value is None or value is pd.NA or (isinstance(value, float) and np.isnan(value))


class CheckedTexts:
    """Strings within the limits. A missing value or a placeholder is an empty one."""

    def __init__(self, texts: Iterable[Any], placeholders: Set[str], mend: bool) -> None:
        require_documents("texts", texts)
        self._source, self._placeholders, self._mend = texts, placeholders, mend
        self.emptied: dict[str, int] = {}

    def __iter__(self) -> Iterator[str]:
        for position, value in enumerate(self._source):
            if not isinstance(value, str) and not is_missing(value):
                raise InputError(
                    f"Document {position} must be a string, not {type(value).__name__}. "
                    "Use Corpus.from_tokens for lists of tokens."
                )
            text = encodable(value) if isinstance(value, str) else ""
            if len(text) > limits.DOCUMENT_CHARACTERS or position >= limits.DOCUMENTS:
                where = f"Document {position}"
                limits.require_within(len(text), limits.DOCUMENT_CHARACTERS, "characters", where)
                limits.require_within(position + 1, limits.DOCUMENTS, "documents", "The corpus")
            if len(text) < 40 and (bare := text.strip()) in self._placeholders:
                self.emptied[bare] = self.emptied.get(bare, 0) + 1
                text = ""
            yield mended(text) if self._mend else text


class TextKeeper:
    """Keeps the texts that pass, if asked or while they are few."""

    def __init__(self, keep: bool | None) -> None:
        self._keep = keep
        self.kept: list[str] | None = None if keep is False else []

    def watch(self, texts: Iterable[str]) -> Iterator[str]:
        characters = 0
        for text in texts:
            characters += len(text)
            if self._keep is None and characters > KEPT_CHARACTERS:
                self.kept = None
            if self.kept is not None:
                self.kept.append(text)
            yield text
