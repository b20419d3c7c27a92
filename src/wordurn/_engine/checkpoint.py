"""Save a run's progress, and pick it up again. A checkpoint is a saved run, perhaps unfinished."""

import json
import reprlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from wordurn._core import checks
from wordurn._core.errors import InputError, warn
from wordurn._core.files import PathLike, as_path, writable
from wordurn._corpus.corpus import Corpus
from wordurn._engine.options import RunOptions
from wordurn._engine.saved import SavedRun
from wordurn._engine.trace import Trace

if TYPE_CHECKING:
    import xarray as xr


class Checkpoint:
    def __init__(
        self,
        path: PathLike,
        every: float,
        model: Mapping[str, object],
        corpus: Corpus | None,
        columns: Sequence[str] = (),
    ) -> None:
        """`model` and `corpus` are those of a `SavedRun`. The model reads `columns` of metadata."""
        self._columns = list(columns)
        self.path, self._model, self._corpus = writable(as_path(path, "checkpoint")), model, corpus
        self.every = float(checks.positive("checkpoint_every", every))
        # The names of a resumed fit's topics, and the alignment of its draws that they refer to.
        self.groups: dict[str, xr.Dataset] = {}
        self.added_columns: dict[str, Any] = {}  # To a resumed fit's metadata, since it began.

    @classmethod
    def optional(
        cls,
        options: RunOptions,
        describe: Callable[[], Mapping[str, object]],
        corpus: Corpus | None,
        columns: Sequence[str] = (),
    ) -> Self | None:
        """A large model takes time to `describe`, so that is done only for a path."""
        path, every = options.checkpoint, options.checkpoint_every
        return None if path is None else cls(path, every, describe(), corpus, columns)

    def resume(self, start: Trace, draws: int, left_open: Collection[str]) -> Trace:
        """The saved progress of the run that `start` begins, or `start` itself if there is none."""
        from wordurn._engine.storage import read_run

        if not self.path.exists():
            return start
        saved = read_run(self.path)
        if saved.model["kind"] != self._model["kind"]:
            raise self._refusal("is of another kind of model")
        if _fingerprint(saved.corpus) != _fingerprint(self._corpus):
            raise self._refusal("is of another corpus")
        # The design follows from the formula and the columns.
        arguments = {*saved.model, *self._model} - {"design"}
        if differences := _differences(saved.model, self._model, arguments):
            raise self._refusal(f"is of another model, with {differences}")
        for name in self._columns:
            if _column(saved.corpus, name) != _column(self._corpus, name):
                raise self._refusal(f"is of a corpus with other values of {name!r}")
        found = saved.trace.settings.as_dict()
        fixed = [name for name in found if name not in left_open and found[name] is not None]
        if differences := _differences(found, start.settings.as_dict(), fixed):
            raise self._refusal(f"was made with {differences}")
        if saved.trace.n_draws > draws:
            raise self._refusal(f"already holds {saved.trace.n_draws} draws, more than {draws}")
        if "names" in saved.groups:
            self.groups = {name: saved.groups[name] for name in ("names", "alignment")}
        if saved.corpus is not None and self._corpus is not None:
            own, kept = self._corpus.metadata, saved.corpus.metadata
            self.added_columns = {
                name: kept[name].array for name in kept.columns if name not in own
            }
            self._corpus = replace(self._corpus, metadata=own.assign(**self.added_columns))
        return saved.trace

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"The checkpoint {self.path} {cause}. "
            "Repeat the call that made it, or give another path."
        )

    def save(self, trace: Trace) -> bool:
        """A failed save leaves the older file, and is no reason to lose the run."""
        from wordurn._engine.storage import write_run

        try:
            write_run(self.path, SavedRun(self._model, self._corpus, trace, self.groups))
        except OSError as error:
            warn(f"Could not save the checkpoint {self.path}: {error.strerror or error}.")
        except InputError as error:  # Its folder was moved, say.
            warn(f"Could not save the checkpoint. {error}")
        else:
            return True
        return False


def _fingerprint(corpus: Corpus | None) -> str | None:
    return None if corpus is None else corpus._fingerprint()


def _column(corpus: Corpus | None, name: str) -> list[object]:
    return [] if corpus is None else list(corpus.metadata.get(name, []))


def _differences(
    saved: Mapping[str, object], wanted: Mapping[str, object], names: Collection[str]
) -> str:
    """Values are compared as JSON, in which a tuple is a list and the order of keys counts."""
    return "; ".join(
        f"{name}={reprlib.repr(saved.get(name))}, not {reprlib.repr(wanted.get(name))}"
        for name in sorted(names)
        if json.dumps(saved.get(name)) != json.dumps(wanted.get(name))
    )
