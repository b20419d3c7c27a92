"""`wordurn fit`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from wordurn._cli.model import Model
from wordurn._cli.options import InputPath, Json, Reading, Sampling, Scheduler, connect
from wordurn._cli.output import note, print_json
from wordurn._cli.topics import print_summary, summary
from wordurn._core.errors import InputError

INTERRUPTED = 130


def fit(
    path: InputPath,
    topics: Annotated[int, Option(metavar="K", help="The number of topics.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where to save the fit, as netCDF.")],
    reading: Reading,
    model: Model,
    sampling: Sampling,
    optimize_priors: Annotated[
        bool, Option("--optimize-priors", help="Learn an asymmetric alpha, and beta, while tuning.")
    ] = False,
    store_assignments: Annotated[
        bool, Option("--store-assignments", help="Keep each token's topic in every draw.")
    ] = False,
    kernel: Annotated[str, Option(metavar="NAME", help="auto, lanes, sparse or partial.")] = "auto",
    checkpoint: Annotated[
        Path | None, Option(metavar="FILE", help="Save progress here. The same command resumes.")
    ] = None,
    checkpoint_every: Annotated[float, Option(metavar="SECONDS", help="Time between saves.")] = 60,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Fit LDA to documents, save the fit and print its topics.

    Ctrl-C saves the draws so far.
    """
    lda = model.lda(topics)
    check_destinations({"--out": out, "--checkpoint": checkpoint}, path, *reading.files)
    with connect(scheduler) as client:
        result = lda.sample(
            reading.read(path),
            **sampling.keywords(),
            optimize_priors=optimize_priors,
            store_assignments=store_assignments,
            kernel=kernel,
            checkpoint=checkpoint,
            checkpoint_every=checkpoint_every,
            client=client,
        )
    result.save(out)
    note(f"Saved {out}. The kernel was {result.kernel} and the seed {result.random_seed}.")
    if result._posterior.trace.interrupted:
        raise typer.Exit(INTERRUPTED)
    if json:
        print_json(summary(result, result.topics()))
    else:
        print_summary(result, result.topics())


def check_destinations(destinations: dict[str, Path | None], *inputs: Path | None) -> None:
    """Refuse, before any work, a file that cannot be written or that holds something needed."""
    from wordurn._core.files import writable

    taken = {
        Path(os.path.realpath(os.path.expanduser(p))): "the input" for p in inputs if p is not None
    }
    for flag, path in destinations.items():
        if path is None:
            continue
        target = writable(path)
        for other, what in taken.items():
            is_document = target.exists() and other in target.parents and target.suffix != ".nc"
            if target == other or is_document:
                raise InputError(f"{flag} {path} would overwrite {what}. Give another name.")
        taken[target] = f"the file of {flag}"
