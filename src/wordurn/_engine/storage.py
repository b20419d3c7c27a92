"""A run as one versioned, checksummed netCDF file. docs/saving.md describes the format."""

import io
import json
import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np
import xarray as xr
from xarray.backends import H5NetCDFStore

from wordurn._core.arrays import Array, Named
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, as_path, atomic_path
from wordurn._core.memory import require_memory
from wordurn._core.seals import is_intact, seal
from wordurn._core.trees import PROVENANCE, SAMPLE
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.saving import from_datatree, to_datatree
from wordurn._engine.bulk import read_bulk, write_bulk
from wordurn._engine.saved import SavedRun
from wordurn._engine.trace import Draws, Settings, Trace
from wordurn._engine.version_1 import read_version_1

# The name is that of version 1, so that its readers know a newer file and ask for an upgrade.
FORMAT, VERSION = "wordurn LDA fit", 3

_HDF5_ERRORS = OSError, LookupError, ValueError, TypeError, RuntimeError
_CHUNK = 2**20
_GZIP = {"compression": "gzip", "compression_opts": 1}
_DRAW_GROUPS = "spans", "values", "sample_stats"
_OWN_GROUPS = {"run", "corpus", "states", "bulk", *_DRAW_GROUPS}


def write_run(path: PathLike, saved: SavedRun) -> None:
    trace = saved.trace
    done = {"start_steps": trace.start_steps, "sweeps": trace.sweeps, "seconds": trace.seconds}
    made = {"model": saved.model, "settings": trace.settings.as_dict(), "software": trace.software}
    plan = {"planned_draws": trace.planned_draws, "cut_start": trace.cut_start}
    header = json.dumps(made | done | plan)
    datasets = {
        "run": xr.Dataset({"header": ("byte", np.frombuffer(header.encode(), np.uint8))}),
        **dict(zip(_DRAW_GROUPS, map(_draws_dataset, vars(trace.draws).values()), strict=True)),
        **saved.groups,
    }
    encoding = {
        f"/{group}": {name: _GZIP for name, array in dataset.items() if array.size > 1}
        for group, dataset in datasets.items()
    }
    attrs = {"format": FORMAT, "format_version": VERSION, **PROVENANCE, **trace.provenance()}
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **datasets})
    if saved.corpus is not None:
        tree["corpus"] = to_datatree(saved.corpus)
    small = _as_netcdf(tree, encoding)
    with atomic_path(path) as partial:
        partial.write_bytes(small)
        with _DeferredErrors(partial, "r+") as file, h5netcdf.File(file, "a") as netcdf:
            _write_states(netcdf.create_group("states"), trace)
            write_bulk(netcdf.create_group("bulk"), trace, saved.tables, file.check)
        seal(partial)


def _as_netcdf(tree: xr.DataTree, encoding: dict[str, Any]) -> bytes:
    """`to_netcdf` asks any default Dask client for a lock, and a save must not need a cluster."""
    buffer = io.BytesIO()
    with h5netcdf.File(buffer, "w") as netcdf:
        for node in tree.subtree:
            store = H5NetCDFStore(netcdf, group=node.path, mode="w")
            node.to_dataset(inherit=False).dump_to_store(store, encoding=encoding.get(node.path))
    return buffer.getvalue()


def _own_dims(name: str, count: int) -> list[str]:
    return [f"{name}_dim_{axis}" for axis in range(count)]


def _draws_dataset(arrays: Named) -> xr.Dataset:
    dataset = xr.Dataset(
        {name: ([*SAMPLE, *_own_dims(name, a.ndim - 2)], a) for name, a in arrays.items()}
    )
    return dataset.assign_coords({dim: np.arange(dataset.sizes[dim]) for dim in SAMPLE if arrays})


def _write_states(group: h5netcdf.Group, trace: Trace) -> None:
    """A chain at a time, since all of them together may be too large to copy."""
    group.dimensions["chain"] = len(trace.states)
    for name, first in trace.states[0].items():
        dims = _own_dims(name, first.ndim)
        group.dimensions.update(zip(dims, first.shape, strict=True))
        chunks = 1, *(min(size, _CHUNK) for size in first.shape)
        options = {"chunks": chunks, **_GZIP} if first.size > 1 else {}
        variable = group.create_variable(name, ("chain", *dims), first.dtype, **options)
        for chain, state in enumerate(trace.states):
            variable[chain] = state[name]


class _DeferredErrors(io.FileIO):
    """HDF5 crashes the process after a failed write, so it must not hear of a full disk."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data).cast("B")
        size = len(left)
        try:
            while left and self.error is None:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0

    def check(self) -> None:
        if self.error is not None:
            raise self.error from None

    def __exit__(self, *_: object) -> None:
        self.close()
        self.check()


def read_run(path: PathLike) -> SavedRun:
    """The file is opened several times, so a run that replaces it meanwhile means a new start."""
    source = as_path(path)
    while True:
        before = _identity(source)
        try:
            saved = _read_run(path, source)
        except InputError:
            if _identity(source) == before:
                raise
        else:
            if _identity(source) == before:
                return saved


def _identity(source: Path) -> tuple[int, int] | None:
    return (source.stat().st_ino, source.stat().st_size) if os.path.isfile(source) else None


def holds_start_of(path: Path, trace: Trace) -> bool:
    """Whether the file's draws are the first of this run's, so that replacing it loses none."""
    try:
        with h5py.File(path) as file:
            saved = file["sample_stats/lp"][()]
        return np.array_equal(saved, trace.draws.stats["lp"][:, : saved.shape[1]])
    except _HDF5_ERRORS:
        return False


def _refuse_locked(path: PathLike, source: Path) -> None:
    """A program that has a file open to write changes its bytes, but that is no damage."""
    try:
        h5py.File(source).close()
    except _HDF5_ERRORS as error:
        if "unable to lock" in str(error).lower():
            raise InputError(
                f"Cannot load {path}: it is locked, as another program has it open for writing. "
                "Close it there."
            ) from None


def _read_run(path: PathLike, source: Path) -> SavedRun:
    if not os.path.isfile(source):
        raise InputError(f"Cannot load {path}: there is no such file.")
    _refuse_locked(path, source)
    if (intact := is_intact(source)) is False:
        raise damaged(path, "its checksum does not match")
    if not h5py.is_hdf5(source):
        raise InputError(f"{path} is not a wordurn fit: it is not a netCDF-4 file.")
    try:
        with h5py.File(source) as file:
            version = _version(path, file.attrs)
            if version != 1 and not intact:
                raise damaged(path, "its checksum is missing")
            packed = read_bulk(source, file)
        with xr.open_datatree(source, engine="h5netcdf") as tree:
            rest = tree.nbytes - tree.children["bulk"].nbytes
            require_memory(rest, f"Loading {path}", "Use a larger machine.")
            corpus = from_datatree(tree.children["corpus"]) if "corpus" in tree.children else None
            saved = (read_version_1 if version == 1 else _read_tree)(tree, corpus, packed)
        _check_draws(saved.trace)
    except InputError:
        raise
    except _HDF5_ERRORS as error:
        raise damaged(path, error) from error
    return replace(saved, version=version)


def damaged(path: PathLike, cause: object) -> InputError:
    return InputError(f"{path} is truncated or damaged: {cause}.")


def _version(path: PathLike, attrs: h5py.AttributeManager) -> int:
    if not np.array_equal(attrs.get("format", ""), FORMAT):
        raise InputError(f"{path} is not a wordurn fit: it was not written by Fit.save.")
    if (version := int(np.asarray(attrs["format_version"]).item())) > VERSION:
        raise InputError(
            f"{path} has format version {version}, and this wordurn reads up to version {VERSION}. "
            "Upgrade wordurn."
        )
    return version


def _read_tree(tree: xr.DataTree, corpus: Corpus | None, packed: Array) -> SavedRun:
    """Versions 2 and 3 differ only in what their models hold."""

    def arrays(group: str) -> Named:
        return {str(name): values.to_numpy() for name, values in tree[group].data_vars.items()}

    header, stacked = json.loads(arrays("run")["header"].tobytes()), arrays("states")
    given, names = header["settings"], [field.name for field in fields(Settings)]
    known = {name: given.pop(name) for name in names if name in given}
    settings = Settings(**known, unknown=given)
    states = [{n: a[chain, ...] for n, a in stacked.items()} for chain in range(settings.chains)]
    done = header["start_steps"], header["sweeps"], header["seconds"]
    software = tuple(map(str, header.get("software", ())))
    plan = int(header.get("planned_draws", 0)), str(header.get("cut_start", ""))
    draws = Draws(*map(arrays, _DRAW_GROUPS))
    trace = Trace(settings, states, draws, packed, *done, software, *plan)
    others = {name: node for name, node in tree.children.items() if name not in _OWN_GROUPS}
    groups = {name: node.to_dataset().load() for name, node in others.items()}
    return SavedRun(header["model"], corpus, trace, groups)


def _check_draws(trace: Trace) -> None:
    """Compiled code trusts the spans as indices."""
    sample = trace.settings.chains, trace.n_draws
    arrays = [array for named in vars(trace.draws).values() for array in named.values()]
    if (
        len(trace.states) != sample[0]
        or any(array.shape[:2] != sample for array in arrays)
        or any(
            spans.shape[2:] != (2,) or ((spans < 0) | (spans > len(trace.packed))).any()
            for spans in trace.draws.spans.values()
        )
    ):
        raise ValueError("its draws do not fit its model")
