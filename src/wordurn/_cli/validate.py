"""`wordurn validate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from wordurn._cli.options import Cores, Progressbar, Reading, Scheduler, Seed, connect
from wordurn._cli.user_code import blaming, load_object
from wordurn._cli.validating import ModelChoice, Reporting
from wordurn._core.errors import InputError
from wordurn._core.files import is_netcdf


def validate(
    context: Context,
    choice: ModelChoice,
    reporting: Reporting,
    reading: Reading,
    path: Annotated[
        Path | None,
        Argument(
            metavar="[INPUT]",
            help="A saved fit, whose draws are checked on its whole corpus. Or your own data, to "
            "check beside simulated data.",
        ),
    ] = None,
    size: Annotated[str, Option(metavar="NAME", help="quick or thorough.")] = "quick",
    kernel: Annotated[
        str, Option(metavar="NAME", help="LDA's kernel: auto, lanes, sparse or partial.")
    ] = "auto",
    sampler: Annotated[
        str | None,
        Option(
            metavar="FILE.py:NAME",
            help="Test this function in place of ours. Or name a package: tomotopy, mallet, lda, "
            "topica, gensim or scikit-learn.",
        ),
    ] = None,
    max_tokens: Annotated[
        int | None, Option(help="Leave out the suite's corpora of more tokens than this.")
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
    """Check a saved fit's draws, or put a model's sampler through the validation suite.

    The exit status is 0 if every check agrees, 1 if one disagrees, and else 3: inconclusive.
    """
    from wordurn._models.loading import load
    from wordurn._validation import entry
    from wordurn._validation.peers.adapters import PACKAGES

    reporting.check()
    names_model = choice != ModelChoice()
    for_suite = any((sampler, scheduler, max_tokens)) or kernel != "auto"
    if fit is not None:
        named = choice.topics, choice.prior, path, for_suite
        if any(named) or (choice.model, size) != ("lda", "quick"):
            raise InputError("--fit holds its own model, data and draws: leave those options out.")
        result = entry.check_fit(load(fit), random_seed=random_seed, progressbar=progressbar)
    elif path is not None and is_netcdf(path):
        if names_model or for_suite:
            raise InputError(f"{path} holds its own model and draws: leave those options out.")
        result = entry.validate(
            load(path), size=size, cores=cores, random_seed=random_seed, progressbar=progressbar
        )
    else:
        model = choice.build()
        is_file = sampler is not None and sampler not in PACKAGES
        with connect(scheduler) as client, blaming(sampler):
            result = entry.validate(
                model,
                choice.read(model, path, reading),
                sampler=load_object(sampler, "--sampler") if sampler and is_file else sampler,
                size=size,
                kernel=kernel,
                max_tokens=max_tokens,
                cores=cores,
                client=client,
                random_seed=random_seed,
                progressbar=progressbar,
            )
    reporting.finish(result, context)
