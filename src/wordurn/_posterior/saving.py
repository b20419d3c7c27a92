"""Save a fit as a run with its alignment, and make its posterior again from one."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import xarray as xr

from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, as_path, is_taken, spare_finished, writable
from wordurn._core.interrupts import finishing
from wordurn._core.trees import SAMPLE
from wordurn._engine.saved import SavedRun
from wordurn._engine.storage import damaged, holds_start_of, write_run
from wordurn._engine.trace import NUMBERS, Trace
from wordurn._posterior.alignment import Alignment
from wordurn._posterior.bound import BoundModel, NamedRun
from wordurn._posterior.posterior import TOPIC_TOKENS, Posterior

SAVING = "Saving first. Press Ctrl-C again to abandon the run."

_WORTH_KEEPING = 10.0  # Seconds of sampling.
_DIMS = {1: ("topic",), 2: ("chain", "topic"), 3: (*SAMPLE, "label")}  # By rank.


def save(run: NamedRun, path: PathLike, *, worth_keeping: bool = False) -> Path:
    """Return where the fit went. If that fails, one that took long is kept somewhere else."""
    trace, target = run.posterior.trace, as_path(path)
    worth_keeping |= trace.seconds >= _WORTH_KEEPING
    with finishing(SAVING), kept_on_failure(run) if worth_keeping else nullcontext():
        if trace.interrupted and is_taken(target) and not holds_start_of(target, trace):
            target = spare_finished(target)
        writable(target)
        _write(run, target, _groups(run))
    return target


@contextmanager
def kept_on_failure(run: NamedRun) -> Iterator[None]:
    """An error inside this gets a note that says where the run was saved instead."""
    try:
        yield
    except Exception as error:
        try:
            error.add_note(f"The run is kept in {_keep(run)}.")
        except (OSError, InputError):
            error.add_note("The temporary folder could not take the run either.")
        raise


def _keep(run: NamedRun) -> str:
    # The alignment may be what failed, and `load` can make it again.
    groups = _groups(run) if "alignment" in vars(run.posterior) else {}
    handle, name = tempfile.mkstemp(".nc", "wordurn-")
    os.close(handle)
    try:
        _write(run, name, groups)
    except BaseException:
        os.unlink(name)
        raise
    return name


def _write(run: NamedRun, path: PathLike, groups: dict[str, xr.Dataset]) -> None:
    bound, trace = run.bound, run.posterior.trace
    tables = tuple(
        name for name in trace.draws.spans if name != "z" and not name.startswith(NUMBERS)
    )
    write_run(path, SavedRun(bound.saved(), bound.corpus, trace, groups, tables))


def _groups(run: NamedRun) -> dict[str, xr.Dataset]:
    posterior = run.posterior
    alignment = {name: (_DIMS[a.ndim], a) for name, a in vars(posterior.alignment).items()}
    dims = *SAMPLE, "topic"
    coords = dict(zip(dims, map(np.arange, posterior.shape), strict=True))
    groups = {
        "alignment": xr.Dataset(alignment),
        "posterior": xr.Dataset({"topic_share": (dims, posterior.shares.values)}, coords),
    }
    if run.names:
        names = np.frombuffer(json.dumps(run.names).encode(), np.uint8)
        groups["names"] = xr.Dataset({"names": ("byte", names)})
    return groups


def saved_names(run: NamedRun, path: PathLike, groups: Mapping[str, xr.Dataset]) -> NamedRun | None:
    """The run as it was when its topics were named. A checkpoint may have gone on since."""
    if "names" not in groups:
        return None
    try:
        saved = json.loads(groups["names"]["names"].to_numpy().tobytes())
        names = {int(topic): name for topic, name in saved.items()}
    except (ValueError, AttributeError, RecursionError):
        raise damaged(path, "its names cannot be read") from None
    posterior = run.posterior
    if not np.array_equal(groups["alignment"]["labels"], posterior.alignment.labels):
        posterior = restore(path, run.bound, posterior.trace.first(_aligned_draws(groups)), groups)
    return NamedRun(run.bound, posterior, names)


def groups_of_names(path: PathLike, posterior: Posterior) -> dict[str, xr.Dataset]:
    """Those of a file that holds the start of the same run."""
    if not holds_start_of(as_path(path), posterior.trace):
        return {}
    with xr.open_datatree(as_path(path), engine="h5netcdf") as tree:
        wanted = ("names", "alignment") if "names" in tree.children else ()
        return {name: tree[name].to_dataset().load() for name in wanted}


def _aligned_draws(groups: Mapping[str, xr.Dataset]) -> int:
    return groups["alignment"].sizes["draw"]


def restore(
    path: PathLike, bound: BoundModel, trace: Trace, groups: Mapping[str, xr.Dataset]
) -> Posterior:
    """Compiled code trusts the labels as indices, so they are checked first."""
    try:
        posterior = bound.posterior(trace)
    except InputError:
        raise
    except (LookupError, ValueError, StopIteration):
        raise damaged(path, "its draws do not fit its model") from None
    if np.shape(trace.draws.values.get(TOPIC_TOKENS, ())) != posterior.shape:
        raise damaged(path, "its draws do not fit its model")
    if "alignment" not in groups or _aligned_draws(groups) < trace.n_draws:
        return posterior
    arrays = {str(name): a.to_numpy() for name, a in groups["alignment"].items()}
    # In version 1, one chain was the reference for all topics.
    arrays["reference"] = np.broadcast_to(arrays["reference"], posterior.n_topics)
    alignment = Alignment(**{field.name: arrays[field.name] for field in fields(Alignment)})
    labels = alignment.labels
    if labels.shape != posterior.shape or (np.sort(labels) != np.arange(posterior.n_topics)).any():
        raise damaged(path, "its labels do not fit its model")
    return replace(posterior, known_alignment=alignment)
