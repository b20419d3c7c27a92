"""`wordurn topics`, and the summary that `fit` and `demo` print too."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wordurn._cli.options import FitPath, Json, Mcse, Prob
from wordurn._cli.output import print_json, print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from wordurn._topics.fit import Fit


def _relevance(value: str | float) -> str | float:
    """A word is left for the fit to judge."""
    try:
        return float(value)
    except ValueError:
        return value


def topics(
    path: FitPath,
    top: Annotated[int, Option(help="Terms to list for each topic.")] = 10,
    relevance: Annotated[
        float | None,
        Option(
            parser=_relevance,
            metavar="NUMBER|frex",
            help="1 ranks terms by probability alone. By default they must also set a topic apart.",
        ),
    ] = None,
    correlations: Annotated[
        bool, Option("--correlations", help="List the pairs of topics, most correlated first.")
    ] = False,
    prob: Prob = 0.9,
    mcse: Mcse = False,
    json: Json = False,
) -> None:
    """Print a saved fit's topics and diagnostics."""
    from wordurn._models.loading import load

    fit = load(path)
    if correlations:
        pairs = fit.correlations(prob=prob, mcse=mcse).sort_values("correlation", ascending=False)
        (print_json if json else print_table)(pairs)
        return
    table = fit.topics(top=top, relevance=relevance, prob=prob, mcse=mcse)
    if json:
        print_json(summary(fit, table))
    else:
        print_summary(fit, table)


def summary(fit: "Fit", table: "pd.DataFrame") -> dict[str, Any]:
    corpus = fit.corpus
    return {
        "n_documents": corpus.n_documents,
        "n_terms": corpus.n_terms,
        "n_tokens": corpus.n_tokens,
        "n_topics": fit.model.n_topics,
        "n_chains": fit.n_chains,
        "n_draws": fit.n_draws,
        "kernel": fit.kernel,
        "random_seed": fit.random_seed,
        "topics": table,
        "diagnostics": fit.diagnostics().to_dict(),
    }


def print_summary(fit: "Fit", table: "pd.DataFrame") -> None:
    chains = [f"{count}/{fit.n_chains}" for count in table["chains"]]
    reliable = table["reliable"].map({True: "yes", False: ""})
    print_table(table.assign(chains=chains, reliable=reliable))
    say()
    say(fit.diagnostics())
