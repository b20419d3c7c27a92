"""MALLET, through one Java process that stays up, since it is slow to start."""

import atexit
import shutil
import subprocess
import threading
from functools import cache
from pathlib import Path
from typing import IO, cast

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus

_LOCK = threading.Lock()


@cache
def _java() -> subprocess.Popen[bytes]:
    command, java = shutil.which("mallet"), shutil.which("java")
    if command is None or java is None:
        raise InputError(
            "This needs mallet and a JDK's java on the PATH. conda-forge's mallet package has both."
        )
    jars, source = Path(command).resolve().parents[1] / "dist" / "*", Path(__file__).parent
    arguments = [java, "-cp", str(jars), str(source / "MalletChains.java")]
    process = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(_stop, process)
    return process


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()


def states(
    corpus: Corpus, alpha: Floats, beta: float, *, count: int, thin: int, threads: int, seed: int
) -> Array:
    """Each token's topic after every `thin` sweeps, as state × token."""
    sizes = [len(alpha), corpus.n_terms, corpus.n_documents, count, thin, threads, seed]
    whole = np.concatenate([sizes, corpus.lengths, corpus.terms]).astype(">i4")
    request = b"\0" + whole.tobytes() + np.append(beta, alpha).astype(">f8").tobytes()
    size = 4 * count * corpus.n_tokens
    with _LOCK:
        process = _java()
        to_java, from_java = cast(tuple[IO[bytes], IO[bytes]], (process.stdin, process.stdout))
        try:
            to_java.write(request)
            to_java.flush()
            if len(answer := from_java.read(size)) < size:
                raise InputError("MALLET stopped. Its message is on standard error.")
        except BaseException:  # Half an answer would spoil the next.
            process.kill()
            _java.cache_clear()
            raise
    return np.frombuffer(answer, ">i4").reshape(count, -1).astype(np.int32)
