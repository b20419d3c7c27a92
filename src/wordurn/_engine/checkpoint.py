"""Save a run's progress, and pick it up again. A checkpoint is a saved fit, perhaps unfinished."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from wordurn._core import checks
from wordurn._core.errors import InputError, warn
from wordurn._core.files import PathLike, remove_partial_files, writable
from wordurn._corpus.corpus import Corpus
from wordurn._engine.trace import Trace

if TYPE_CHECKING:
    from wordurn._models.lda.model import LDA


class Checkpoint:
    def __init__(self, path: PathLike, every: float, model: "LDA", corpus: Corpus) -> None:
        self.path, self._model, self._corpus = writable(path), model, corpus
        self.every = float(checks.positive("checkpoint_every", every))

    def resume(self, start: Trace, draws: int, left_open: list[str]) -> Trace:
        """The saved progress of the run that `start` begins, or `start` itself if there is none.

        Settings that the caller `left_open` take their saved values.
        """
        from wordurn._engine.storage import read_fit

        remove_partial_files(self.path)
        if not self.path.exists():
            return start
        saved = read_fit(self.path)
        wanted, found = start.settings, saved.trace.settings
        differences = [
            f"{name}={value!r}, not {getattr(wanted, name)!r}"
            for name, value in asdict(found).items()
            if name not in left_open and value != getattr(wanted, name)
        ]
        if saved.corpus._fingerprint() != self._corpus._fingerprint():
            raise self._refusal("is of another corpus")
        if (model := type(self._model)(**saved.model)) != self._model:
            raise self._refusal(f"is of another model, {model}")
        if differences:
            raise self._refusal(f"was made with {'; '.join(differences)}")
        if saved.trace.n_draws > draws:
            raise self._refusal(f"already holds {saved.trace.n_draws} draws, more than {draws}")
        return saved.trace

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"The checkpoint {self.path} {cause}. "
            "Repeat the call that made it, or give another path."
        )

    def save(self, trace: Trace) -> None:
        """A failed save leaves the older file, and is no reason to lose the run."""
        from wordurn._engine.storage import SavedFit, write_fit

        try:
            write_fit(self.path, SavedFit(self._model._arguments(), self._corpus, trace, None))
        except OSError as error:
            warn(f"Could not save the checkpoint {self.path}: {error.strerror or error}.")
