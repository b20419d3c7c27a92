"""A declared model's part of a fit's methods paragraph."""

from wordurn._core.text import counted, listed
from wordurn._engine.trace import Settings
from wordurn._models.declared.topics.facts import Facts, Unknown
from wordurn._models.lda.method import on_prior, on_sampler


def method(function: str, facts: Facts, settings: Settings) -> str:
    tables = [_table(u) for u in facts.unknowns if u.kind not in ("latent", "parameter")]
    parameters = [unknown.name for unknown in facts.unknowns if unknown.kind == "parameter"]
    sentences = [
        f"We fitted a model of {counted(len(facts.classes), 'topic')}, declared in PyMC by the "
        f"function {function}, with {listed(tables)} integrated out.",
        on_sampler(settings),
    ]
    if settings.init == "search":
        sentences.append("The search was for the topics of plain LDA.")
    if parameters:
        sentences.append(f"We updated {listed(parameters)} by slice sampling (Neal 2003).")
    if facts.theta_totals is None:
        sentences.append("A document's proportions were the shares of its tokens in each topic.")
    if facts.other_sources:
        sentences.append(
            f"The topics' terms and shares leave out the words from {listed(facts.other_sources)}."
        )
    return " ".join(sentences)


def _table(table: Unknown) -> str:
    if not table.table:
        return f"{table.name} ({table.kind})"
    if table.numbers.dtype.kind != "f":
        return f"{table.name} ({table.kind}, with a learned concentration)"
    prior = on_prior("concentration", table.numbers[table.numbers > 0], None)
    return f"{table.name} ({table.kind}, {prior})"
