"""Save the run that a command sampled, or the figure that it drew."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordurn._cli.output import note
from wordurn._core.errors import InputError

if TYPE_CHECKING:
    from wordurn._cli.options import Sampling
    from wordurn._corpus.corpus import Corpus
    from wordurn._topics.fit import Fit


def check_room(path: Path | None, corpus: "Corpus", n_topics: int, sampling: "Sampling") -> None:
    from wordurn._core.files import writable
    from wordurn._core.memory import require_disk
    from wordurn._engine.packing import most_packed_bytes

    if path is not None:
        rows = corpus.n_documents, corpus.n_terms
        one_draw = sum(most_packed_bytes(corpus.n_tokens, n * n_topics) for n in rows)
        require_disk(writable(path), sampling.chains * sampling.draws * one_draw)


def save_run(fit: "Fit", path: Path, remark: str = "") -> "Fit":
    """A fit that replaces an earlier part of its own run takes over that one's names."""
    from wordurn._core.interrupts import finishing
    from wordurn._posterior.saving import groups_of_names, kept_on_failure, save
    from wordurn._topics.names import with_saved_names

    with finishing():
        with kept_on_failure(fit._fitted.run):
            fit = fit._of(
                with_saved_names(fit._fitted, path, groups_of_names(path, fit._posterior))
            )
        note(f"Saved {save(fit._fitted.run, path, worth_keeping=True)}.{remark}")
    return fit


def check_plot(path: Path | None) -> None:
    if path is not None and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot must end in .png, .svg or .pdf, not {path.name!r}.")


def save_plot(ax: Any, path: Path) -> None:
    """A PDF names its maker, so that it is never read as a document."""
    from wordurn._core.files import atomic_path

    format = path.suffix.lower().removeprefix(".")
    with atomic_path(path) as partial:
        ax.figure.savefig(partial, format=format, dpi=200, metadata={"Creator": "wordurn"})
    note(f"Saved {path}.")
