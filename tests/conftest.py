import gc
import os
import shutil
import signal
from pathlib import Path

# Tests run one to a core, so a library's own thread pool would only get in the way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")
# PyTensor would read the stack for every variable that it makes. PyMC compiles with Numba, but even
# an interpreted oracle would spend seconds on C++ for a few nodes.
os.environ["PYTENSOR_FLAGS"] = f"traceback__limit=0,cxx=,{os.environ.get('PYTENSOR_FLAGS', '')}"

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# Imports and compilation make millions of lasting objects. At Python's usual pace, searching them
# for garbage takes a tenth of the time.
gc.set_threshold(200_000)

# A run in the background inherits ignored signals, and the tests of interrupts need the usual ones.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

CORPORA = Path(__file__).parents[2] / "shared" / "corpora"


@pytest.fixture(scope="session")
def corpora():
    """The folder of public corpora, which is not part of the project."""
    if not CORPORA.is_dir():
        pytest.skip("the public corpora are not in ../shared/corpora")
    return CORPORA


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, driven by Playwright."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    offline = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        instance = playwright.chromium.launch(executable_path=chromium, args=offline)
        yield instance
        instance.close()


@pytest.fixture(scope="session")
def dask_client():
    """Two worker processes on loopback."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    # The cluster is mostly idle, and at its usual pace it would spend minutes watching itself.
    watching = {
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "5s",
        "distributed.admin.system-monitor.gil.enabled": False,
        "distributed.worker.memory.monitor-interval": "5s",
        "distributed.worker.profile.enabled": False,
    }
    with (
        pytest.importorskip("dask").config.set(watching),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def uncompiled():
    """A declared model's gradients are run by NumPy, which spares half a minute for each model."""
    from collapse.uncompiled import in_numpy

    with in_numpy():
        yield


@pytest.fixture
def before_each_round(monkeypatch):
    """Make rounds one sweep long, and call a function with the sweep that each starts from."""

    from wordurn._engine import driver, placement

    def install(action, chains=placement.LocalChains):
        advance = chains.advance
        monkeypatch.setattr(driver, "_FIRST_ROUND_SITES", 0)
        monkeypatch.setattr(chains, "round_seconds", 0)
        monkeypatch.setattr(
            chains, "advance", lambda self, *sweeps: [action(sweeps[0]), advance(self, *sweeps)][1]
        )

    return install
