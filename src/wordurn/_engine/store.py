"""Where packed draws collect: in memory, or in a temporary file when they would not fit."""

import mmap
import shutil
import tempfile

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.memory import available_bytes, in_words, require_memory
from wordurn._engine.lda.lanes import padded
from wordurn._engine.lda.problem import Problem
from wordurn._engine.lda.recording import most_count_bytes
from wordurn._engine.trace import frozen_bytes, topic_dtype

_SHARE_OF_MEMORY = 0.25  # Draws that could take more of what is left go to disk.


def working_bytes(problem: Problem, draws: int, cores: int) -> int:
    """Memory for sampling and for the fit's summaries, less the corpus and the packed draws."""
    priors, chains = problem.priors, problem.settings.chains
    n_topics = priors.n_topics
    tokens = problem.n_tokens * (chains * topic_dtype(n_topics).itemsize + 4 * problem.by_term)
    tables = problem.n_inner * padded(n_topics) * 4 * (chains + min(chains, cores))
    if problem.settings.kernel == "partial":
        tables += priors.n_terms * n_topics * 8 * (1 + cores)
    summaries = n_topics * (priors.n_terms * (4 * min(chains, 8) + 16) + 24 * problem.n_documents)
    per_draw = chains * draws * (64 + 32 * n_topics)
    return tokens + max(tables, summaries) + 2 * per_draw


def packed_bytes(problem: Problem, draws: int) -> int:
    """An upper bound. Real text takes about a tenth of it."""
    settings, itemsize = problem.settings, topic_dtype(problem.priors.n_topics).itemsize
    assignments = problem.n_tokens * itemsize * settings.store_assignments
    return settings.chains * draws * (most_count_bytes(problem) + assignments)


class ByteStore:
    def __init__(self, problem: Problem, draws: int, cores: int) -> None:
        """Refuse, before any sampling, a run that there is no room for."""
        working, packed = working_bytes(problem, draws, cores), packed_bytes(problem, draws)
        remedy = "Ask for fewer chains, draws or topics, or cut the vocabulary."
        require_memory(working, "This fit", remedy)
        self.size = 0
        self._memory = bytearray()
        self._file = None
        if packed > 1e7 and packed > _SHARE_OF_MEMORY * (available_bytes() - working):
            folder = tempfile.gettempdir()
            if packed > (free := shutil.disk_usage(folder).free):
                raise InputError(
                    f"The draws of this fit need up to {in_words(packed)}, which is too much for "
                    f"memory, and {folder} has {in_words(free)} free. {remedy} Or set TMPDIR to a "
                    "larger disk."
                )
            self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def append(self, packed: Array) -> int:
        """Add bytes, and return where they start."""
        if self._file is not None:
            self._file.write(packed.data)
        else:
            try:
                self._memory += packed.data
            except BufferError:  # An earlier view is still alive, so it cannot grow in place.
                self._memory = self._memory + packed.data
        self.size += len(packed)
        return self.size - len(packed)

    def view(self) -> Array:
        if self._file is None or self.size == 0:
            return frozen_bytes(np.frombuffer(self._memory, np.uint8))
        self._file.flush()
        mapped = mmap.mmap(self._file.fileno(), self.size, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, np.uint8)

    def close(self) -> None:
        """Views stay valid: a mapping outlives its file."""
        if self._file is not None:
            self._file.close()
