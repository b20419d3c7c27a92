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
from wordurn._corpus.corpus import Corpus
from wordurn._engine.saved import SavedRun
from wordurn._engine.storage import damaged, holds_start_of, write_run
from wordurn._topics.alignment import Alignment
from wordurn._topics.fitted import Fitted
from wordurn._topics.intervals import token_shares
from wordurn._topics.names import carry_names, rename
from wordurn._topics.posterior import Posterior
from wordurn._topics.protocol import FittableModel

SAVING = "Saving first. Press Ctrl-C again to abandon the run."

_WORTH_KEEPING = 10.0  # Seconds of sampling.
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
        try:
            error.add_note(f"The run is kept in {_keep(fitted)}.")
        except (OSError, InputError):
            error.add_note("The temporary folder could not take the run either.")
        raise


def _keep(fitted: Fitted) -> str:
    # The alignment may be what failed, and `load` can make it again.
    groups = _groups(fitted) if "alignment" in vars(fitted.posterior) else {}
    handle, name = tempfile.mkstemp(".nc", "wordurn-")
    os.close(handle)
    try:
        _write(fitted, name, groups)
    except BaseException:
        os.unlink(name)
        raise
    return name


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


def with_saved_names(fitted: Fitted, path: PathLike, groups: Mapping[str, xr.Dataset]) -> Fitted:
    """A checkpoint that has gone on since its topics were named keeps the alignment of that day."""
    if "names" not in groups:
        return fitted
    saved = json.loads(groups["names"]["names"].to_numpy().tobytes())
    names, trace = {int(topic): name for topic, name in saved.items()}, fitted.posterior.trace
    if np.array_equal(groups["alignment"]["labels"], fitted.posterior.alignment.labels):
        return rename(fitted.with_names({}), names)
    run = SavedRun({}, fitted.corpus, trace.first(_aligned_draws(groups)), groups)
    earlier = replace(fitted, posterior=restore(path, run, fitted.model, fitted.corpus))
    return carry_names(rename(earlier, names), fitted)


def with_names_in(path: PathLike, fitted: Fitted) -> Fitted:
    """Take the names of the file's topics, if it holds the start of the same run."""
    if not holds_start_of(as_path(path), fitted.posterior.trace):
        return fitted
    with xr.open_datatree(as_path(path), engine="h5netcdf") as tree:
        if "names" not in tree.children:
            return fitted
        groups = {name: tree[name].to_dataset().load() for name in ("names", "alignment")}
    return with_saved_names(fitted, path, groups)


def _aligned_draws(groups: Mapping[str, xr.Dataset]) -> int:
    return groups["alignment"].sizes["draw"]


def restore(path: PathLike, saved: SavedRun, model: FittableModel, corpus: Corpus) -> Posterior:
    """Compiled code trusts the labels as indices, so they are checked first."""
    trace, alignment = saved.trace, None
    if trace.settings.kernel != "general":  # A declared model's are checked when it is declared.
        model._sampler(corpus, trace.settings).check_states(trace)
    roles = model._roles(corpus, trace)
    shape = trace.settings.chains, trace.n_draws, roles.beta.n_rows
    if not roles.topic_tokens.shape == roles.alpha.shape == shape:
        raise damaged(path, "its draws do not fit its model")
    if "alignment" in saved.groups and _aligned_draws(saved.groups) >= trace.n_draws:
        arrays = {str(name): a.to_numpy() for name, a in saved.groups["alignment"].items()}
        alignment = Alignment(**{field.name: arrays[field.name] for field in fields(Alignment)})
        labels = alignment.labels
        if labels.shape != shape or (np.sort(labels) != np.arange(shape[2])).any():
            raise damaged(path, "its labels do not fit its model")
    return Posterior(trace, roles, corpus.lengths, None, alignment)
