"""What a file holds, whatever the version of its format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from wordurn._corpus.corpus import Corpus
from wordurn._engine.trace import Trace

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class SavedRun:
    """`model` is JSON: its "kind", and what tells it from other models of that kind.

    An argument that a later release adds is left out of `model` while it has its default, so that
    older checkpoints still match. `groups` holds what is made from the draws, such as an alignment.
    The count `tables` that it names are stored tightly, which is too slow for a checkpoint.
    """

    model: Mapping[str, object]
    corpus: Corpus | None
    trace: Trace
    groups: Mapping[str, "xr.Dataset"] = field(default_factory=dict)
    tables: tuple[str, ...] = ()
    version: int | None = None  # Of the format, once it has been read from a file.
