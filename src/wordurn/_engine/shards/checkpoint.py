"""A sharded run's checkpoint: a folder that the client and all the workers reach.

`run.nc` is an ordinary checkpoint, whose states name a subfolder `shards-<number>`. There, each
file `<chain>-<first token>-<stop>.npz` holds z for those tokens. The older subfolder is removed
only once `run.nc` names the newer.
"""

import os
import re
import secrets
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from wordurn._core.arrays import Array, label_dtype
from wordurn._core.errors import InputError, warn
from wordurn._core.files import PathLike, as_path
from wordurn._corpus.corpus import Corpus
from wordurn._engine.checkpoint import Checkpoint
from wordurn._engine.lda.partial import TokenRange
from wordurn._engine.shards.moves import ShardedChain
from wordurn._engine.trace import Trace

SAVED_AS = "saved_as"  # The value of a state that numbers its subfolder, or 0.

_SUBFOLDER = re.compile("shards-[0-9a-f]{16}")


def subfolder(folder: Path, number: int) -> Path:
    return folder / f"shards-{number:016x}"


def shared_folder(path: PathLike, client: object) -> Path:
    folder = as_path(path, "checkpoint").absolute()
    try:
        folder.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".") as probe:
            seen = client.run(os.path.exists, probe.name)  # type: ignore[attr-defined]
    except OSError as error:
        raise InputError(
            f"The checkpoint of a sharded corpus is a folder, and {path} cannot be one: "
            f"{error.strerror}."
        ) from None
    if blind := [worker for worker, found in seen.items() if not found]:
        raise InputError(
            f"The worker {blind[0]} cannot see {folder}. Give a folder that all share."
        )
    return folder


class ShardCheckpoint(Checkpoint):
    def __init__(
        self,
        folder: Path,
        every: float,
        model: Mapping[str, object],
        sample: Corpus,
        chains: Mapping[int, ShardedChain],
    ) -> None:
        """The sampler fills `chains` as they begin."""
        super().__init__(folder / "run.nc", every, model, sample)
        self._folder, self._chains = folder, chains

    def save(self, trace: Trace) -> bool:
        number = secrets.randbits(62) + 1
        place, chains = subfolder(self._folder, number), self._chains
        states = [{**state, SAVED_AS: np.array(number)} for state in trace.states]
        try:
            place.mkdir()
            jobs = [chain.spread.each(write, place, n, z=chain.z) for n, chain in chains.items()]
            chains[0].spread.cluster.client.gather(jobs)
        except OSError as error:
            warn(f"Could not save the checkpoint {self._folder}: {error.strerror or error}.")
        else:
            if super().save(replace(trace, states=states)):
                for n, chain in chains.items():  # This cuts each graph off from its past.
                    chain.hold(chain.spread.each(read, place, n, chain.spread.shape[0]))
                for older in self._folder.iterdir():
                    if _SUBFOLDER.fullmatch(older.name) and older != place:
                        shutil.rmtree(older, ignore_errors=True)
                return True
        shutil.rmtree(place, ignore_errors=True)
        return False


def write(tokens: TokenRange, z: Array, place: Path, chain: int) -> None:
    """A worker that is lost halfway leaves a file that its successor replaces."""
    name = f"{chain}-{tokens.first_token}-{tokens.first_token + len(z)}.npz"
    with (place / name).open("wb") as file:
        np.savez(file, z=z)
        file.flush()
        os.fsync(file.fileno())


def read(tokens: TokenRange, place: Path, chain: int, n_topics: int) -> Array:
    """The files may have been cut for other workers. Compiled code trusts z as an index."""
    start, stop = tokens.first_token, tokens.first_token + len(tokens.terms)
    z, filled = np.zeros(stop - start, label_dtype(n_topics)), 0
    try:
        for path in place.glob(f"{chain}-*.npz"):
            first, last = map(int, path.stem.split("-")[1:])
            if (low := max(first, start)) < (high := min(last, stop)):
                with path.open("rb") as file, np.load(file) as saved:
                    z[low - start : high - start] = saved["z"][low - first : high - first]
                filled += high - low
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile):
        filled = -1
    if filled != len(z) or z.max(initial=0) >= n_topics:
        raise InputError(f"The checkpoint's assignments in {place} are missing or damaged.")
    return z
