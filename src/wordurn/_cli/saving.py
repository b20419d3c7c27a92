"""Where a command's files go, and how a run that it sampled is kept whatever goes wrong."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from wordurn._cli.output import note, note_error
from wordurn._core.errors import InputError

if TYPE_CHECKING:
    from wordurn._cli.options import Sampling
    from wordurn._corpus.corpus import Corpus
    from wordurn._topics.fit import Fit


def check_destinations(destinations: dict[str, Path | None], *inputs: Path | None) -> None:
    """Refuse, before any work, a file that cannot be written or that holds something needed."""
    from wordurn._core.files import writable

    taken = {
        Path(os.path.realpath(os.path.expanduser(p))): "the input" for p in inputs if p is not None
    }
    for flag, path in destinations.items():
        if path is None:
            continue
        target = writable(path)
        for other, what in taken.items():
            is_document = target.exists() and other in target.parents and target.suffix != ".nc"
            if target == other or is_document:
                raise InputError(f"{flag} {path} would overwrite {what}. Give another name.")
        taken[target] = f"the file of {flag}"


def check_room(path: Path | None, corpus: "Corpus", n_topics: int, sampling: "Sampling") -> None:
    from wordurn._core.files import writable
    from wordurn._core.memory import require_disk
    from wordurn._engine.packing import most_packed_bytes

    if path is not None:
        rows = corpus.n_documents, corpus.n_terms
        one_draw = sum(most_packed_bytes(corpus.n_tokens, n * n_topics) for n in rows)
        require_disk(writable(path), sampling.chains * sampling.draws * one_draw)


def save_run(fit: "Fit", path: Path, remark: str = "") -> None:
    """If no disk will take the run, a user at a terminal is asked for another place."""
    from wordurn._core.interrupts import finishing
    from wordurn._topics.saving import NOT_KEPT, SAVING, save

    while True:
        try:
            with finishing(SAVING):
                note(f"Saved {save(fit._fitted, path, worth_keeping=True)}.{remark}")
            return
        except (OSError, InputError) as error:
            if NOT_KEPT not in getattr(error, "__notes__", ()) or not sys.stdin.isatty():
                raise
            note_error(error)
            path = Path(typer.prompt("Make room, or give another file", str(path), err=True))
