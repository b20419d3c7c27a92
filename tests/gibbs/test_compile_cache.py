"""The cache of compiled code, which several processes fill at once."""

import subprocess
import sys

# Both processes read the cache before either has written to it, and then write in turn.
RACE = """
import sys, numpy as np
from numba.core.caching import IndexDataCacheFile
from wordurn._engine.lda.problem import _count

if sys.argv[1] == "race":
    IndexDataCacheFile._load_index = lambda self: {}
for kind in sys.argv[2:]:
    assert _count(np.array([0, 2, 2], kind), 3).tolist() == [1, 0, 2]
print(sum(_count.stats.cache_hits.values()))
"""


def test_processes_that_compile_at_once_each_keep_their_own_code(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))

    def hits(*arguments):
        return int(subprocess.check_output([sys.executable, "-c", RACE, *arguments]))

    assert hits("race", "int32") == hits("race", "uint8") == 0
    assert hits("read", "int32", "uint8") == 2
