"""A fit as one versioned netCDF file. docs/saving.md describes the format."""

import io
import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np
import xarray as xr

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, atomic_path
from wordurn._core.memory import require_memory
from wordurn._corpus import saving
from wordurn._corpus.corpus import Corpus
from wordurn._engine.trace import ChainState, Draws, Settings, Trace, frozen_bytes, topic_dtype
from wordurn._topics.alignment import Alignment
from wordurn._topics.datatree import provenance

FORMAT, VERSION = "wordurn LDA fit", 1

# Packed draws above this size are stored as they are, so that loading can map them from disk.
LARGEST_COMPRESSED = 2**29

_CHUNK = 2**20
_GZIP = {"compression": "gzip", "compression_opts": 1, "fletcher32": True}
_DIMS = {
    "spans": ("chain", "draw", "part", "end"),
    "topic_tokens": ("chain", "draw", "label"),
    "alpha": ("chain", "draw", "label"),
    "beta_scale": ("chain", "draw"),
    "labels": ("chain", "draw", "label"),
    "overlap": ("chain", "topic"),
    "recurs": ("chain", "topic"),
    "pooled": ("chain", "topic"),
    "last_alpha": ("chain", "label"),
    "last_beta_scale": ("chain",),
    "lp": ("chain", "draw"),
    "topic_share": ("chain", "draw", "topic"),
}


@dataclass(frozen=True, eq=False)
class SavedFit:
    model: dict[str, Any]  # The arguments of `LDA`.
    corpus: Corpus
    trace: Trace
    alignment: Alignment | None  # A checkpoint has none.


def write_fit(path: PathLike, saved: SavedFit) -> None:
    trace, draws = saved.trace, saved.trace.draws
    attrs = {"format": FORMAT, "format_version": VERSION, "sweeps": trace.sweeps}
    model = np.frombuffer(json.dumps(saved.model).encode(), np.uint8)
    groups: dict[str, Any] = {
        "/": xr.Dataset(attrs=attrs | provenance(trace)),
        "model": xr.Dataset({"arguments": xr.Variable("byte", model, encoding=_GZIP)}),
        "corpus": saving.to_datatree(saved.corpus),
        "sample_stats": _dataset(lp=draws.log_joint),
        "sampler": _dataset(
            **{name: values for name, values in vars(draws).items() if name != "log_joint"},
            last_alpha=np.array([state.alpha for state in trace.states]),
            last_beta_scale=np.array([state.beta_scale for state in trace.states]),
        ),
    }
    if saved.alignment is not None:
        arrays = dict(vars(saved.alignment))
        reference = arrays.pop("reference")
        groups["alignment"] = _dataset(**arrays).assign_attrs(reference=reference)
        shares = saved.alignment.apply(draws.topic_tokens) / saved.corpus.n_tokens
        groups["posterior"] = _dataset(topic_share=shares)
    small = bytes(xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf"))
    with atomic_path(path) as partial:
        partial.write_bytes(small)
        with _DeferredErrors(partial, "r+") as file, h5netcdf.File(file, "a") as netcdf:
            _write_bulk(netcdf.create_group("bulk"), trace)


def _dataset(**arrays: Array) -> xr.Dataset:
    variables = {
        name: xr.Variable(_DIMS[name], values, encoding=_GZIP if values.size else {})
        for name, values in arrays.items()
    }
    dataset = xr.Dataset(variables)
    labelled = [dim for dim in ("chain", "draw", "topic") if dim in dataset.dims]
    return dataset.assign_coords({dim: np.arange(dataset.sizes[dim]) for dim in labelled})


def _write_bulk(group: Any, trace: Trace) -> None:
    """The two arrays that may be too large to copy."""
    packed, z = trace.packed, trace.states[0].z
    group.dimensions = {"chain": len(trace.states), "token": len(z), "byte": len(packed)}
    chunks = 1, min(len(z), _CHUNK)
    last_z = group.create_variable("last_z", ("chain", "token"), z.dtype, chunks=chunks, **_GZIP)
    for chain, state in enumerate(trace.states):
        last_z[chain] = state.z
    compressed = {"chunks": (min(len(packed), _CHUNK),), **_GZIP}
    options = compressed if 0 < len(packed) <= LARGEST_COMPRESSED else {}
    group.create_variable("packed", ("byte",), np.uint8, **options)[:] = packed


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

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.error is not None:
            raise self.error from None


def read_fit(path: PathLike) -> SavedFit:
    source = Path(path).expanduser()
    if not source.is_file():
        raise InputError(f"Cannot load {path}: there is no such file.")
    if not h5py.is_hdf5(source):
        raise InputError(f"{path} is not a wordurn fit: it is not a netCDF-4 file.")
    try:
        with h5py.File(source) as file:
            _check_version(path, file.attrs)
            packed, last_z = _read_packed(source, file["bulk/packed"]), _read(file["bulk/last_z"])
        with xr.open_datatree(source, engine="h5netcdf") as tree:
            return _assemble(tree, packed, last_z)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} is truncated or damaged: {error}") from error


def _check_version(path: PathLike, attrs: Any) -> None:
    if not np.array_equal(attrs.get("format", ""), FORMAT):
        raise InputError(f"{path} is not a wordurn fit: it was not written by Fit.save.")
    if (version := np.asarray(attrs["format_version"]).item()) > VERSION:
        raise InputError(
            f"{path} has format version {version}, and this wordurn reads up to version {VERSION}. "
            "Upgrade wordurn."
        )


def _read(dataset: Any) -> Array:
    require_memory(dataset.nbytes, f"Loading {dataset.file.filename}", "Use a larger machine.")
    return np.asarray(dataset[()])


def _read_packed(source: Path, dataset: Any) -> Array:
    offset = dataset.id.get_offset()
    if offset is None:
        return frozen_bytes(_read(dataset))
    return frozen_bytes(np.memmap(source, np.uint8, "r", offset, dataset.shape))


def _assemble(tree: xr.DataTree, packed: Array, last_z: Array) -> SavedFit:
    def arrays(group: str) -> dict[str, Any]:
        return {str(name): values.to_numpy() for name, values in tree[group].data_vars.items()}

    attrs, sampler = tree.attrs, arrays("sampler")
    lasts = zip(last_z, sampler.pop("last_alpha"), sampler.pop("last_beta_scale"), strict=True)
    trace = Trace(
        Settings(**{field.name: field.type(attrs[field.name]) for field in fields(Settings)}),  # type: ignore[operator]
        Draws(**sampler, log_joint=arrays("sample_stats")["lp"]),
        packed,
        [ChainState(z, alpha, float(scale)) for z, alpha, scale in lasts],
        sweeps=int(attrs["sweeps"]),
        seconds=float(attrs["sampling_time"]),
    )
    alignment = None
    if "alignment" in tree.children:
        reference = int(tree["alignment"].attrs["reference"])
        alignment = Alignment(**arrays("alignment"), reference=reference)
    model = json.loads(arrays("model")["arguments"].tobytes())
    saved = SavedFit(model, saving.from_datatree(tree.children["corpus"]), trace, alignment)
    _check_consistency(saved)
    return saved


def _check_consistency(saved: SavedFit) -> None:
    """Compiled code trusts these arrays as indices."""
    trace, n_topics = saved.trace, saved.model["n_topics"]
    chains, spans = trace.settings.chains, trace.draws.spans
    shape = chains, trace.settings.draws_after(trace.sweeps), n_topics
    labels = None if saved.alignment is None else saved.alignment.labels
    sound = {
        "draws": trace.draws.topic_tokens.shape == trace.draws.alpha.shape == shape,
        "spans": spans.shape == (*shape[:2], 3, 2)
        and ((spans >= 0) & (spans <= len(trace.packed))).all(),
        "last states": len(trace.states) == chains
        and all(
            state.z.shape == (saved.corpus.n_tokens,)
            and state.z.dtype == topic_dtype(n_topics)
            and state.z.max() < n_topics
            for state in trace.states
        ),
        "labels": labels is None
        or (labels.shape == shape and (np.sort(labels) == np.arange(n_topics)).all()),
    }
    for part, is_sound in sound.items():
        if not is_sound:
            raise ValueError(f"its {part} do not fit its model and corpus.")
