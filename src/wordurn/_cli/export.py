"""`wordurn export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wordurn._cli.options import (
    Cluster,
    FitPath,
    Mcse,
    Population,
    Prob,
    Scheduler,
    Shards,
    opened_fit,
    read_bins,
    read_cluster,
)
from wordurn._cli.output import say
from wordurn._core.errors import InputError


def export(
    fit: FitPath,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the tables.")],
    table: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Write only topics, topic_terms, documents or document_topics. Repeat for more.",
        ),
    ] = None,
    format: Annotated[str, Option(metavar="NAME", help="csv or parquet.")] = "csv",
    top: Annotated[int, Option(help="Terms to write for each topic.")] = 50,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Also write prevalence by this column.")
    ] = None,
    bins: Annotated[
        str | None,
        Option(
            metavar="WHICH",
            help="Group --by: a number of bins, edges between commas, or day, week, month, "
            "quarter, year or decade.",
        ),
    ] = None,
    population: Population = True,
    cluster: Cluster = None,
    prob: Prob = 0.9,
    mcse: Mcse = False,
    documents: Shards = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a fit's topics, terms and documents as tidy tables, and print their paths."""
    from wordurn._topics import exports
    from wordurn._topics.summaries.detail import Detail

    if by is None and (bins is not None or not population or cluster is not None):
        raise InputError("--bins, --no-population and --cluster need --by, the column to group by.")
    names = exports.checked_tables(table or exports.TABLES, format, top, prob)
    grouping: dict[str, Any] = {
        "bins": read_bins(bins),
        "population": population,
        "mcse": mcse,
        "cluster": read_cluster(cluster),
    }
    with opened_fit(fit, documents, scheduler) as loaded:
        more = (
            {}
            if by is None
            else {"prevalence": lambda: loaded.prevalence(by, prob=prob, **grouping)}
        )
        for flag, column in ("--by", by), ("--cluster", grouping["cluster"]):
            if column:
                loaded._fitted.document_values(flag, column)
        paths = loaded._export(out, names, format, top, Detail(prob, mcse), more)
    say("\n".join(map(str, paths)))
