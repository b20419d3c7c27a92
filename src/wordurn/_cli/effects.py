"""`wordurn prevalence`, `wordurn effects` and `wordurn wording`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wordurn._cli.options import Cluster, FitPath, Json, Prob, read_bins
from wordurn._cli.output import print_json, print_table, say
from wordurn._cli.saving import check_plot, save_plot
from wordurn._core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from wordurn._topics.fit import Fit

By = Annotated[str, Option(metavar="COLUMN", help="The column whose values make the groups.")]
BinsText = Annotated[
    str | None,
    Option("--bins", metavar="BINS", help="A count, edges with commas, or a period such as year."),
]
Plot = Annotated[
    Path | None, Option(metavar="FILE", help="Also draw it, as PNG, SVG or PDF by the name.")
]


def prevalence(
    path: FitPath,
    by: By,
    bins: BinsText = None,
    cluster: Cluster = None,
    population: Annotated[
        bool, Option("--population", help="Take the documents as a sample. --cluster does too.")
    ] = False,
    prob: Prob = 0.9,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Print each topic's mean proportion in each group of documents."""
    fit = _load(path, plot)
    options: dict[str, Any] = {
        "bins": read_bins(bins),
        "cluster": cluster,
        "population": population,
    }
    _show(fit.prevalence(by, prob=prob, **options), json)
    if plot:
        from wordurn import plots

        save_plot(plots.prevalence(fit, by, prob=prob, **options), plot)


def effects(
    path: FitPath,
    formula: Annotated[
        str | None,
        Option(help='Such as "party + bs(date, df=5) + (1|author)". By default, the fit\'s own.'),
    ] = None,
    contrast: Annotated[
        tuple[str, str, str] | None,
        Option(metavar="COLUMN LEVEL BASELINE", help="Give the difference between two values."),
    ] = None,
    over: Annotated[
        str | None, Option(metavar="COLUMN", help="Give expected proportions along this column.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="With --over, for each level of this one.")
    ] = None,
    topic: Annotated[str | None, Option(help="Only this topic, by number or name.")] = None,
    prob: Prob = 0.9,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Regress topic proportions on metadata, and print a contrast or a trend."""
    if (contrast is None) == (over is None) or (by and contrast):
        raise InputError("Give either --contrast, or --over with or without --by.")
    if plot and over and topic is None:
        raise InputError("A trend is drawn for one topic, so give --topic.")
    fit = _load(path, plot)
    chosen = None if topic is None else fit._fitted.topic_number(_topic(topic))
    result = fit.effects(formula)
    if contrast:
        table = result.contrast(*contrast, prob=prob)
    else:
        table = result.predict(result._grid(str(over), by), prob=prob).droplevel("row")
    _show(table if chosen is None else table.loc[[chosen]], json, result.notes)
    if plot:
        from wordurn import plots

        if contrast:
            save_plot(plots.contrast(result, *contrast, topics=chosen, prob=prob), plot)
        else:
            save_plot(plots.trend(result, chosen or 0, str(over), by=by, prob=prob), plot)


def wording(
    path: FitPath,
    topic: Annotated[str, Option(help="The topic, by number or name.")],
    by: By,
    bins: BinsText = None,
    cluster: Cluster = None,
    top: Annotated[int, Option(help="Terms to list for each group.")] = 10,
    prob: Prob = 0.9,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Print the terms by which each group words one topic differently."""
    fit = _load(path, plot)
    options: dict[str, Any] = {
        "bins": read_bins(bins),
        "cluster": cluster,
        "top": top,
        "prob": prob,
    }
    caution = "Trust the terms that are clear. Others may lead the list by chance."
    _show(fit.wording(_topic(topic), by, **options), json, (caution,))
    if plot:
        from wordurn import plots

        save_plot(plots.wording(fit, _topic(topic), by, **options), plot)


def _load(path: Path, plot: Path | None) -> "Fit":
    from wordurn._models.loading import load

    check_plot(plot)
    return load(path)


def _topic(text: str) -> int | str:
    return int(text) if text.isascii() and text.isdecimal() else text


def _show(table: "pd.DataFrame", json: bool, notes: tuple[str, ...] = ()) -> None:
    if json:
        print_json({"table": table, "notes": notes})
        return
    print_table(table, digits=4)
    for line in notes:
        say(f"- {line}")
