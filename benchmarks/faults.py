"""Kill, signal or starve the commands at random moments, and flip bits in a saved fit.

    python benchmarks/faults.py --trials 200

Each trial runs a command in a forked process, over earlier files of the same names. Half of the
signals come at any moment, and half once a file is being written. A full disk is a limit on the
size of files, which is lifted once it has been met, as if another disk had room. It needs Linux.
"""

import argparse
import io
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd

import wordurn as wu
from wordurn._cli import main as command
from wordurn._engine import driver

BRIEF = "--draws 40 --tune 2000 --chains 2 --cores 1 --seed 2 --no-progressbar"
FIT = f"fit texts.csv --topics 3 {BRIEF} --out out.nc"
COMMANDS = {
    "fit": FIT,
    "fit, with a checkpoint": f"{FIT} --checkpoint run.nc --checkpoint-every 0.01",
    "report, of texts": f"report texts.csv --topics 3 {BRIEF} --save out.nc --out out.html",
    "report, of a fit": "report fit.nc --out out.html",
    "rename": "rename fit.nc 0=first",
    "export": "export fit.nc --out tables --by party",
    "infer": "infer fit.nc texts.csv --cores 1 --out out.csv",
    "select": f"select texts.csv --topics 2,3 {BRIEF} --plot out.png",
    "prevalence": "prevalence fit.nc --by party --plot out.png",
    "effects": "effects fit.nc --formula party --contrast party red blue --plot out.png",
    "wording": "wording fit.nc --topic 0 --by party --plot out.png",
    "validate": "validate fit.nc --cores 1 --seed 1 --out out.html",
}
FAULTS = "SIGKILL", "SIGINT", "SIGTERM", "SIGHUP", "full disk"

type Files = dict[Path, bytes]


def prepare() -> Files:
    """The inputs, and earlier results under every name that a command writes."""
    rng = np.random.default_rng(0)
    words = np.array([[a + b + "o" for a in "bcdfghjk"] for b in ("ar", "el", "im")])
    texts = [" ".join(rng.choice(words[rng.choice(3, 2)].ravel(), 20)) for _ in range(60)]
    pd.DataFrame({"party": ["red", "blue"] * 30, "text": texts}).to_csv("texts.csv", index=False)
    corpus, brief = wu.read_corpus("texts.csv"), {"draws": 20, "cores": 1, "progressbar": False}
    wu.LDA(3).sample(corpus, random_seed=0, **brief).save("fit.nc")
    earlier = wu.LDA(2).sample(corpus, random_seed=1, **brief)
    earlier.save("out.nc")
    earlier.export("tables")
    for name in "out.html", "out.csv", "out.png":
        Path(name).write_text("An earlier result.")
    return files()


def files() -> Files:
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def restore(state: Files) -> None:
    for path in files():
        path.unlink()
    for path, content in state.items():
        path.write_bytes(content)


def meaning(path: Path) -> object:
    """What a whole file holds, without the times that differ between runs."""
    if path.suffix == ".nc":
        fit = wu.load(path)
        return fit._posterior.log_joint.tobytes(), fit._fitted.topic_names
    content = path.read_bytes()
    return content.rstrip().endswith(b"</html>") if path.suffix == ".html" else content


def child(line: str, limit: int | None) -> None:
    """Its marks in the parent folder say what it reached."""

    def lift(*_: object) -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        Path("../starved").touch()

    def sample(*arguments: object, **options: object) -> object:
        trace = usual(*arguments, **options)
        if not trace.interrupted:
            Path("../sampled").touch()
        return trace

    usual, driver.sample = driver.sample, sample
    for number in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), number)
    if limit is not None:
        signal.signal(signal.SIGXFSZ, lift)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    status = 70  # A traceback.
    try:
        status = command(line.split())
    finally:
        os._exit(status)


def run(line: str, fault: str, delay: float | None, limit: int | None) -> int | None:
    """The exit status, or None if the fault came too late. With no `delay`, wait for a write."""
    for mark in "../sampled", "../starved":
        Path(mark).unlink(missing_ok=True)
    with warnings.catch_warnings(action="ignore"):  # The parent's other threads are idle.
        process = os.fork()
    if not process:
        child(line, limit)

    def is_running() -> bool:
        return os.waitid(os.P_PID, process, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None

    struck = False
    if fault.startswith("SIG"):
        while delay is None and is_running() and not any(Path().rglob("*.partial")):
            time.sleep(0.001)
        time.sleep(delay or 0)
        if struck := is_running():
            os.kill(process, signal.Signals[fault])
    status = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
    return status if struck or not fault or Path("../starved").exists() else None


def harms(line: str, fault: str, status: int, before: Files, new: dict) -> Iterator[str]:
    after = files()
    if status not in (0, 2, 130) and not (fault in FAULTS[:4] and status < 0):
        yield f"the status is {status}"
    replaced = {path for path in before if after.get(path) != before[path]}
    for path in replaced:
        if path not in after:  # A kill can come while the old tables stand aside.
            if before[path] not in after.values():
                yield f"{path} is gone"
        elif meaning(path) != new.get(path):
            yield f"{path} is neither the earlier file nor the whole new one"
    if len({path in replaced for path in before if path.parent.name and path in after}) > 1:
        yield "the tables are of two fits"
    if fault != "SIGKILL" and any(path.name.startswith(".") for path in {*after} - {*new}):
        yield "a hidden file is left"
    if "--checkpoint" in line:
        run(line, "", None, None)
        if meaning(Path("out.nc")) != new[Path("out.nc")]:
            yield "the resumed run has other draws"
    elif "out.nc" in line and fault != "SIGKILL" and Path("../sampled").exists():
        kept = (path for path in after if path.suffix == ".nc")
        if new[Path("out.nc")] not in map(meaning, kept):
            yield "finished sampling is lost"


def fault_trials(count: int, rng: np.random.Generator) -> int:
    Path("spare").mkdir()
    tempfile.tempdir = str(Path("spare").resolve())
    before, clean = prepare(), {}
    for name, line in COMMANDS.items():
        with redirect_stdout(io.StringIO()), redirect_stderr(said := io.StringIO()):
            assert command(line.split()) == 0, said.getvalue()  # Forks inherit what this loads.
        restore(before)
        began = time.monotonic()
        assert run(line, "", None, None) == 0, line
        seconds, after = time.monotonic() - began, files()
        size = max(len(content) for path, content in after.items() if content != before.get(path))
        clean[name] = seconds, size, {path: meaning(path) for path in after}
        restore(before)
    done, harmed = Counter(), 0
    while done.total() < count:
        name, fault = list(COMMANDS)[done.total() % len(COMMANDS)], str(rng.choice(FAULTS))
        seconds, size, new = clean[name]
        delay = rng.uniform(0, seconds) if rng.random() < 0.5 else None
        limit = int(rng.integers(size)) if fault == "full disk" else None
        if (status := run(COMMANDS[name], fault, delay, limit)) is not None:
            done[fault] += 1
            for harm in harms(COMMANDS[name], fault, status, before, new):
                harmed += 1
                print(f"{name}, {fault}, after {delay} s or {limit} bytes: {harm}", flush=True)
        restore(before)
    print(f"{dict(done)} on {len(COMMANDS)} commands did {harmed} harms.", flush=True)
    return harmed


def flipped_bits(count: int, rng: np.random.Generator) -> int:
    """Every bit of the file's first and last 18 bytes, and some anywhere."""
    whole, loaded = Path("fit.nc").read_bytes(), 0
    bits = [*range(-144, 144), *rng.integers(8 * len(whole), size=count)]
    for bit in bits:
        content = bytearray(whole)
        content[bit // 8] ^= 1 << bit % 8
        Path("flipped.nc").write_bytes(content)
        try:
            wu.load("flipped.nc")
        except wu.InputError:
            continue
        loaded += 1
    print(f"Of {len(bits):,} fits with one flipped bit, {loaded} loaded.", flush=True)
    return loaded


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--bits", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng, folder = np.random.default_rng(options.seed), Path(tempfile.mkdtemp())
    try:
        (folder / "work").mkdir()
        os.chdir(folder / "work")
        return int(fault_trials(options.trials, rng) + flipped_bits(options.bits, rng) > 0)
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    sys.exit(main())
