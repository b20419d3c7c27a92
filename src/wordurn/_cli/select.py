"""`wordurn select`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wordurn._cli.model import Model
from wordurn._cli.options import InputPath, Json, Reading, Sampling, Scheduler, connect
from wordurn._cli.output import note, print_json, print_table, say
from wordurn._cli.saving import check_plot, save_plot
from wordurn._core.errors import InputError


def select(
    path: InputPath,
    topics: Annotated[str, Option(metavar="K,K,...", help="The numbers of topics to compare.")],
    reading: Reading,
    model: Model,
    sampling: Sampling,
    held_out: Annotated[float, Option(help="The share of the documents to score on.")] = 0.2,
    optimize_priors: Annotated[
        bool, Option("--optimize-priors", help="Learn the priors even if they are given.")
    ] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Save a picture, as .png, .svg or .pdf.")
    ] = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Compare numbers of topics by held-out perplexity, stability and coherence."""
    from wordurn._models.lda.selection import select_topics

    candidates = [model.lda(count) for count in _counts(topics)]
    check_plot(plot)
    with connect(scheduler) as client:
        result = select_topics(
            reading.read(path),
            candidates,
            held_out=held_out,
            **sampling.keywords(),
            optimize_priors=optimize_priors,
            client=client,
        )
    if json:
        facts = {
            "n_topics": result.n_topics,
            "interpretable_n_topics": result.interpretable_n_topics,
            "n_held_out": len(result.held_out),
        }
        print_json(facts | {"random_seed": result.random_seed, "candidates": result.table})
    else:
        print_table(result.table)
        say(f"\n{result._verdict()}")
        note(f"The seed was {result.random_seed}.")
    if plot is not None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7.5, 4.5), layout="constrained")
        save_plot(result.plot(ax=figure.subplots()), plot)


def _counts(value: str) -> list[int]:
    try:
        return [int(part) for part in value.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"--topics takes whole numbers, as 10,20,40, not {value!r}.") from None
