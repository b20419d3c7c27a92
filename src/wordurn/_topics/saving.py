"""Save a fit as a run with its alignment, and make its posterior again from one."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import fields
from pathlib import Path

import numpy as np
import xarray as xr

from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, as_path, is_taken, spare_finished, writable
from wordurn._core.interrupts import finishing
from wordurn._core.trees import SAMPLE
from wordurn._corpus.corpus import Corpus
from wordurn._engine.saved import SavedRun
from wordurn._engine.storage import damaged, holds_start_of, write_run
from wordurn._topics.alignment import Alignment
from wordurn._topics.fitted import Fitted
from wordurn._topics.intervals import token_shares
from wordurn._topics.posterior import Posterior
from wordurn._topics.protocol import FittableModel

SAVING = "Saving first. Press Ctrl-C again to abandon the run."
NOT_KEPT = "No other disk could take the run."

_WORTH_KEEPING = 10.0  # Seconds of sampling.
_SPARE_FOLDERS = None, "~", "/dev/shm"  # The temporary folder first, and Linux's in memory last.
_DIMS = {0: (), 1: ("topic",), 2: ("chain", "topic"), 3: (*SAMPLE, "label")}  # By rank.


def save(fitted: Fitted, path: PathLike, *, worth_keeping: bool = False) -> Path:
    """Return where the fit went. If that fails, one that took long is kept somewhere else."""
    trace, target = fitted.posterior.trace, as_path(path)
    worth_keeping |= trace.seconds >= _WORTH_KEEPING
    with finishing(SAVING), kept_on_failure(fitted) if worth_keeping else nullcontext():
        if trace.interrupted and is_taken(target) and not holds_start_of(target, trace):
            target = spare_finished(target)
        writable(target)
        _write(fitted, target, _groups(fitted))
    return target


@contextmanager
def kept_on_failure(fitted: Fitted) -> Iterator[None]:
    """An error inside this gets a note that says where the run was saved instead."""
    try:
        yield
    except Exception as error:
        place = _keep(fitted)
        error.add_note(NOT_KEPT if place is None else f"The run is kept in {place}.")
        raise


def _keep(fitted: Fitted) -> str | None:
    # The alignment may be what failed, and `load` can make it again.
    groups = _groups(fitted) if "alignment" in vars(fitted.posterior) else {}
    for folder in _SPARE_FOLDERS:
        with suppress(OSError, InputError):
            handle, name = tempfile.mkstemp(".nc", "wordurn-", folder and as_path(folder))
            os.close(handle)
            try:
                _write(fitted, name, groups)
            except BaseException:
                os.unlink(name)
                raise
            return name
    return None


def _write(fitted: Fitted, path: PathLike, groups: dict[str, xr.Dataset]) -> None:
    trace, roles = fitted.posterior.trace, fitted.posterior.roles
    tables = roles.theta, roles.phi
    write_run(path, SavedRun(fitted.model._saved(), fitted.corpus, trace, groups, tables))


def _groups(fitted: Fitted) -> dict[str, xr.Dataset]:
    posterior = fitted.posterior
    alignment = {name: (_DIMS[a.ndim], a) for name, a in vars(posterior.alignment).items()}
    dims = *SAMPLE, "topic"
    coords = dict(zip(dims, map(np.arange, posterior.shape), strict=True))
    groups = {
        "alignment": xr.Dataset(alignment),
        "posterior": xr.Dataset({"topic_share": (dims, token_shares(posterior))}, coords),
    }
    if fitted.given_names:
        names = np.frombuffer(json.dumps(fitted.given_names).encode(), np.uint8)
        groups["names"] = xr.Dataset({"names": ("byte", names)})
    return groups


def saved_names(saved: SavedRun) -> dict[int, str]:
    if "names" not in saved.groups:
        return {}
    names = json.loads(saved.groups["names"]["names"].to_numpy().tobytes())
    return {int(topic): name for topic, name in names.items()}


def restore(path: PathLike, saved: SavedRun, model: FittableModel, corpus: Corpus) -> Posterior:
    """Compiled code trusts the labels as indices, so they are checked first."""
    trace, alignment = saved.trace, None
    if trace.settings.kernel != "general":  # A declared model's are checked when it is declared.
        model._sampler(corpus, trace.settings).check_states(trace)
    roles = model._roles(corpus, trace)
    shape = trace.settings.chains, trace.n_draws, roles.beta.n_rows
    if not roles.topic_tokens.shape == roles.alpha.shape == shape:
        raise damaged(path, "its draws do not fit its model")
    if "alignment" in saved.groups:
        arrays = {str(name): a.to_numpy() for name, a in saved.groups["alignment"].items()}
        alignment = Alignment(**{field.name: arrays[field.name] for field in fields(Alignment)})
        labels = alignment.labels
        if labels.shape != shape or (np.sort(labels) != np.arange(shape[2])).any():
            raise damaged(path, "its labels do not fit its model")
    return Posterior(trace, roles, corpus.lengths, None, alignment)
