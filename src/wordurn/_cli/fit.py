"""`wordurn fit`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from wordurn._cli.model import TopicModelChoice
from wordurn._cli.options import InputPath, Json, Reading, Sampling, Scheduler, connect
from wordurn._cli.output import print_json
from wordurn._cli.saving import check_room, save_run
from wordurn._cli.topics import print_summary, summary
from wordurn._cli.user_code import blaming
from wordurn._core.errors import InputError


def fit(
    path: InputPath,
    out: Annotated[Path, Option(metavar="FILE", help="Where to save the fit, as netCDF.")],
    reading: Reading,
    choice: TopicModelChoice,
    sampling: Sampling,
    topics: Annotated[
        int | None, Option(metavar="K", help="The number of topics, unless there is a --model.")
    ] = None,
    optimize_priors: Annotated[
        bool, Option("--optimize-priors", help="Learn the priors even if they are given.")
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
    shards: Annotated[
        bool | None,
        Option(
            "--shards/--no-shards",
            help="Let the workers read and hold the documents, as they do by default for a folder "
            "of Parquet, JSONL or CSV parts. --checkpoint is then a folder.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Fit LDA or your own model to documents, save the fit and print its topics.

    Ctrl-C saves the draws so far.
    """
    from wordurn._core.interrupts import finishing

    model = choice.build(topics)
    if shards and scheduler is None:
        raise InputError("--shards needs --scheduler.")
    if shards is None and scheduler and choice.model is None and path.is_dir():
        from wordurn._corpus.shards.reading import part_files

        shards = bool(part_files(path, reading.format))
    if shards and checkpoint and checkpoint.resolve().is_relative_to(path.resolve()):
        raise InputError(f"--checkpoint {checkpoint} lies among the parts. Give another folder.")
    with connect(scheduler) as client, ExitStack() as guards:
        corpus = reading.read(path, client if shards else None)
        if topics is not None:
            check_room(out, corpus.sample if shards else corpus, topics, sampling)
        guards.enter_context(finishing())
        guards.enter_context(blaming(choice.model))
        result = model.sample(
            corpus,
            **sampling.keywords(),
            optimize_priors=optimize_priors,
            store_assignments=store_assignments,
            kernel=kernel,
            checkpoint=checkpoint,
            checkpoint_every=checkpoint_every,
            client=client,
        )
        remark = f" The kernel was {result.kernel} and the seed {result.random_seed}."
        result = save_run(result, out, remark)
    if json:
        print_json(summary(result, result.topics()))
    else:
        print_summary(result, result.topics())
