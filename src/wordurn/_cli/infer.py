"""`wordurn infer`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wordurn._cli.options import (
    Cores,
    FileOptions,
    FitPath,
    InputPath,
    Json,
    Prob,
    Progressbar,
    Scheduler,
    connect,
)
from wordurn._cli.output import note, print_json, print_table, say
from wordurn._cli.user_code import blaming, load_topic_model
from wordurn._core.errors import InputError

if TYPE_CHECKING:
    from wordurn._topics.prediction.perplexity import Perplexity

_PRINTED_TOPICS = 3
_PRINTED_COLUMNS = ["proportion", "lower", "upper", "n_tokens", "n_unseen"]


def infer(
    fit_path: FitPath,
    path: InputPath,
    source: FileOptions,
    top: Annotated[
        int | None,
        Option(help="Topics for each document. By default 3, or all with --json or --out."),
    ] = None,
    prob: Prob = 0.9,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the table to a .csv or .parquet file.")
    ] = None,
    perplexity: Annotated[
        str | None,
        Option(metavar="METHOD", help="Score the documents instead: completion or left_to_right."),
    ] = None,
    draws: Annotated[int, Option(help="States of each chain to use.")] = 10,
    sweeps: Annotated[int, Option(help="Sweeps over a document under each state.")] = 6,
    cores: Cores = None,
    random_seed: Annotated[
        int, Option("--random-seed", "--seed", help="Another seed shows the Monte Carlo error.")
    ] = 0,
    progressbar: Progressbar = True,
    scheduler: Scheduler = None,
    json: Json = False,
    model: Annotated[
        str | None,
        Option(metavar="FILE.py:NAME", help="The model of your own that FIT was made with."),
    ] = None,
) -> None:
    """Give the topic proportions of new documents, with credible intervals.

    Texts are treated as the training texts were. Unseen words are skipped and counted.
    """
    from wordurn._core.tables import table_format, write_table
    from wordurn._models.loading import load

    if perplexity is not None and (out is not None or top is not None):
        raise InputError("--perplexity prints one score, so leave out --out and --top.")
    if out is not None:
        table_format(out)
    fit = load(fit_path, declare=None if model is None else load_topic_model(model))
    new = source.read_like(path, fit._fitted.corpus)
    note(
        f"{new.corpus.n_documents:,} documents, with {new.corpus.n_tokens:,} known tokens and "
        f"{new.unseen.sum():,} unseen. {(new.corpus.lengths == 0).sum():,} have no known token."
    )
    with connect(scheduler) as client, blaming(model):
        options: dict[str, Any] = {"draws": draws, "sweeps": sweeps, "random_seed": random_seed}
        options |= {"cores": cores, "progressbar": progressbar, "client": client}
        if perplexity is not None:
            _print_score(fit.perplexity(new, method=perplexity, **options), json)
            return
        if top is None and not (json or out):
            top = _PRINTED_TOPICS
        table = fit.infer(new, top=top, prob=prob, **options)
    if out is not None:
        write_table(table, out)
        note(f"Saved {out}.")
    if json:
        print_json(table)
    elif out is None:
        about = fit._fitted.topic_columns(beside=new.corpus.metadata)
        print_table(table[[*_PRINTED_COLUMNS, *about]])


def _print_score(score: "Perplexity", json: bool) -> None:
    if json:
        names = "standard_error", "method", "log_probability", "n_tokens", "n_unseen"
        print_json({"perplexity": score} | {name: getattr(score, name) for name in names})
    else:
        say(f"Perplexity by {score.method}: {score:,.2f} ± {score.standard_error:,.2f}")
