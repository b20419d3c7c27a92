"""`wordurn validate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from wordurn._cli.options import Cores, Progressbar, Reading, Scheduler, Seed, connect
from wordurn._cli.validating import ModelChoice, Reporting, blaming, load_object
from wordurn._core.errors import InputError


def validate(
    context: Context,
    choice: ModelChoice,
    reporting: Reporting,
    reading: Reading,
    path: Annotated[
        Path | None,
        Argument(metavar="[INPUT]", help="Your own data, to check beside simulated data."),
    ] = None,
    size: Annotated[str, Option(metavar="NAME", help="quick or thorough.")] = "quick",
    kernel: Annotated[
        str, Option(metavar="NAME", help="LDA's kernel: auto, lanes, sparse or partial.")
    ] = "auto",
    sampler: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="Test this function in place of ours.")
    ] = None,
    fit: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Instead, check where this saved fit describes its corpus badly. Real text "
            "nearly always disagrees.",
        ),
    ] = None,
    cores: Cores = None,
    scheduler: Scheduler = None,
    random_seed: Seed = None,
    progressbar: Progressbar = True,
) -> None:
    """Put a model's sampler through the validation suite.

    The exit status is 0 if every check agrees, 1 if one disagrees, and else 3: inconclusive.
    """
    from wordurn._models.loading import load
    from wordurn._validation import entry

    reporting.check(path, fit)
    if fit is not None:
        named = choice.topics, choice.prior, path, sampler, scheduler
        if any(named) or (choice.model, size, kernel) != ("lda", "quick", "auto"):
            raise InputError("--fit holds its own model, data and draws: leave those options out.")
        result = entry.check_fit(load(fit), random_seed=random_seed, progressbar=progressbar)
    else:
        model = choice.build()
        with connect(scheduler) as client, blaming(sampler):
            result = entry.validate(
                model,
                choice.read(model, path, reading),
                sampler=None if sampler is None else load_object(sampler, "--sampler"),
                size=size,
                kernel=kernel,
                cores=cores,
                client=client,
                random_seed=random_seed,
                progressbar=progressbar,
            )
    reporting.finish(result, context)
