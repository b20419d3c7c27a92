"""`wordurn prevalence`, `wordurn effects` and `wordurn wording`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wordurn._cli.options import (
    Cluster,
    FitPath,
    Json,
    Population,
    Prob,
    Scheduler,
    Shards,
    opened_fit,
    read_bins,
    read_cluster,
)
from wordurn._cli.output import note, print_json, print_table, say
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
Notes = Annotated[bool, Option(help="Say on the plot how its intervals were made.")]


def prevalence(
    path: FitPath,
    by: By,
    bins: BinsText = None,
    cluster: Cluster = None,
    population: Population = True,
    prob: Prob = 0.9,
    plot: Plot = None,
    notes: Notes = True,
    json: Json = False,
    documents: Shards = None,
    scheduler: Scheduler = None,
) -> None:
    """Print each topic's mean proportion in each group of documents."""
    check_plot(plot)
    options: dict[str, Any] = {
        "bins": read_bins(bins),
        "cluster": read_cluster(cluster),
        "population": population,
    }
    with opened_fit(path, documents, scheduler) as fit:
        table = fit.prevalence(by, prob=prob, **options)
        _show(table, json, tuple(table.attrs["notes"]))
        if plot:
            from wordurn import plots

            save_plot(plots.prevalence(fit, by, prob=prob, notes=notes, **options), plot)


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
    topic: Annotated[
        list[str] | None, Option(help="Only this topic, by number or name. Repeat it for more.")
    ] = None,
    cluster: Cluster = None,
    population: Population = True,
    permutations: Annotated[
        int, Option(help="With --contrast, add a test over up to so many arrangements of clusters.")
    ] = 0,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Write the table as .csv or .parquet, or coefficients as .tex."
        ),
    ] = None,
    prob: Prob = 0.9,
    plot: Plot = None,
    notes: Notes = True,
    json: Json = False,
    documents: Shards = None,
    scheduler: Scheduler = None,
) -> None:
    """Regress topic proportions on metadata, and print coefficients, a contrast or a trend."""
    if (contrast and over) or (by and not over) or (permutations and not contrast):
        raise InputError(
            "--by goes with --over, and --permutations with --contrast. Give one pair."
        )
    if plot and not (contrast or (over and topic)):
        raise InputError("--plot needs --contrast, or --over with --topic.")
    is_summary = not (contrast or over or topic)
    if out and not is_summary and out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(
            "--out writes this table as .csv or .parquet. LaTeX is for all coefficients."
        )
    check_plot(plot)
    with opened_fit(path, documents, scheduler) as fit:
        chosen = fit._fitted.topic_numbers([*map(_topic, topic)] if topic else None).tolist()
        result = fit.effects(formula, cluster=read_cluster(cluster), population=population)
    if contrast:
        table = result.contrast(*contrast, prob=prob)
        if permutations:
            test = result.permutation_test(*contrast, permutations=permutations)
            table = table.assign(
                **{name: test[name] for name in ("p", "p_adjusted", "arrangements")}
            )
    elif over:
        table = result.predict(result._grid(over, by), prob=prob).droplevel("row")
    else:
        table = result.summary(prob=prob)
    shown = table.loc[chosen] if topic else table
    _show(shown, json, tuple(table.attrs["notes"]))
    if out:
        from wordurn._core.tables import write_table

        if is_summary:
            result.export(out, prob=prob)
        else:
            write_table(shown, out)
        note(f"Saved {out}.")
    if plot:
        from wordurn import plots

        style: dict[str, Any] = {"prob": prob, "notes": notes}
        if contrast:
            save_plot(plots.contrast(result, *contrast, topics=chosen, **style), plot)
        else:
            save_plot(plots.trend(result, chosen, str(over), by=by, **style)[0], plot)


def wording(
    path: FitPath,
    topic: Annotated[str, Option(help="The topic, by number or name.")],
    by: By,
    bins: BinsText = None,
    cluster: Cluster = None,
    top: Annotated[int, Option(help="Terms to list for each group.")] = 10,
    prob: Prob = 0.9,
    plot: Plot = None,
    notes: Notes = True,
    json: Json = False,
) -> None:
    """Print the terms by which each group words one topic differently."""
    fit = _load(path, plot)
    options: dict[str, Any] = {
        "bins": read_bins(bins),
        "cluster": read_cluster(cluster),
        "top": top,
        "prob": prob,
    }
    caution = "Trust the terms that are clear. Others may lead the list by chance."
    table = fit.wording(_topic(topic), by, **options)
    _show(table, json, (*table.attrs["notes"], caution))
    if plot:
        from wordurn import plots

        save_plot(plots.wording(fit, _topic(topic), by, notes=notes, **options), plot)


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
