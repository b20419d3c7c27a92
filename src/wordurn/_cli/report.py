"""`wordurn report`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wordurn._cli.model import TopicModelChoice
from wordurn._cli.options import Prob, Reading, Sampling
from wordurn._cli.output import note, say
from wordurn._cli.saving import check_room, save_run
from wordurn._cli.user_code import blaming
from wordurn._core.errors import InputError


def report(
    path: Annotated[
        Path,
        Argument(metavar="FIT", help="A saved fit or, with --topics or --model, documents to fit."),
    ],
    reading: Reading,
    choice: TopicModelChoice,
    sampling: Sampling,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The page. By default, FIT's name with .html, in this folder."),
    ] = None,
    title: Annotated[str | None, Option(help="The page's heading. By default, FIT's name.")] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Show prevalence by this column alone. Repeat for more."),
    ] = None,
    effects: Annotated[
        str | None,
        Option(
            metavar="FORMULA",
            help='Show these effects, as "party + (1|author)". By default, the fit\'s own.',
        ),
    ] = None,
    show: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Show this column beside each document. Repeat for more."),
    ] = None,
    ids: Annotated[bool, Option(help="Show the documents' ids, or else their numbers.")] = True,
    max_characters: Annotated[
        int, Option(help="How much of the documents' text to include. 0 includes none.")
    ] = 30_000_000,
    prob: Prob = 0.9,
    topics: Annotated[
        int | None,
        Option(
            metavar="K", help="Fit this many topics first. The options below need this or --model."
        ),
    ] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Also save the new fit.")] = None,
) -> None:
    """Write one self-contained, interactive HTML page about a fit, and print its path."""
    from wordurn._core import checks
    from wordurn._core.files import is_netcdf, refuse_saved_fit
    from wordurn._core.interrupts import finishing, whole_results_only
    from wordurn._corpus.wording import listed
    from wordurn._covariates.design import Design
    from wordurn._models.loading import load
    from wordurn._posterior.saving import SAVING, kept_on_failure
    from wordurn._topics.page.data import PageOptions, write_report
    from wordurn._topics.page.effects import require_predictors

    name = path.resolve().stem or "topics"
    out = out or _default_page(name, save)
    refuse_saved_fit(out)
    options = PageOptions(title or name, by or None, effects, show, ids, max_characters, prob)
    samples = topics is not None or choice.model is not None
    if not samples:
        quiet = Sampling(cores=sampling.cores, progressbar=sampling.progressbar)
        if save or (reading, choice, sampling) != (Reading(), TopicModelChoice(), quiet):
            raise InputError("Options for reading and sampling documents need --topics.")
        if path.expanduser().exists() and not is_netcdf(path):
            raise InputError(f"{path} is not a saved fit. To fit its documents, give --topics.")
        fit = load(path)
    else:
        if is_netcdf(path):
            flag = "--model" if topics is None else "--topics"
            raise InputError(f"{path} is a fit already, so leave out {flag}.")
        model = choice.build(topics)
        options.check(topics or 1)
        corpus = reading.read(path)
        for flag, columns in ("--by", by), ("--show", show):
            for column in columns or []:
                checks.one_of(flag, column, list(corpus.metadata.columns))
        if effects is not None:
            require_predictors(Design.of(effects, corpus.metadata))
        if topics is not None:
            check_room(save, corpus, topics, sampling)
        with whole_results_only(), blaming(choice.model):
            fit = model.sample(corpus, **sampling.keywords())
        if save is not None:
            fit = save_run(fit, save)
    with ExitStack() as guards:
        if samples and save is None:  # The page is all that the run will leave.
            guards.enter_context(finishing(SAVING))
            guards.enter_context(kept_on_failure(fit._fitted.run))
        if samples:
            note(fit.diagnostics())
        page = write_report(fit._fitted, out, options)
        note(page.contents)
        if page.left_out:
            note(
                f"It leaves out {listed(page.left_out)}. --by charts a column, and --show adds it."
            )
        say(page.path)


def _default_page(name: str, save: Path | None) -> Path:
    """The user did not name this file, so it may replace an earlier report and nothing else."""
    from wordurn._core.files import is_our_output, writable

    page = Path(f"{name}.html")
    is_the_fit = save is not None and writable(save) == page.resolve()
    if is_the_fit or (writable(page).exists() and not is_our_output(page)):
        raise InputError(f"{page} is taken, and is not a report. Name the page with --out.")
    return page
