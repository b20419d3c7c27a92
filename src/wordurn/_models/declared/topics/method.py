"""A declared model's part of a fit's methods paragraph."""

from wordurn._core.text import counted, listed
from wordurn._engine.trace import Settings
from wordurn._models.declared.topics.record import (
    DETERMINISTIC,
    LATENT,
    PARAMETER,
    ModelRecord,
    VariableRecord,
)
from wordurn._models.lda.method import on_prior, on_sampler


def method(function: str, record: ModelRecord, settings: Settings) -> str:
    others = PARAMETER, LATENT, DETERMINISTIC
    tables = [_table(own) for own in record.unknowns if own.kind not in others]
    parameters = [own for own in record.unknowns if own.kind == PARAMETER]
    collapsed = f", with {listed(tables)} integrated out" if tables else ""
    sentences = [
        f"We fitted a model of {counted(len(record.classes), 'topic')}, declared in PyMC by the "
        f"function {function}{collapsed}.",
        on_sampler(settings),
    ]
    if settings.init == "search":
        sentences.append("The search was for the topics of plain LDA.")
    if record.parents:
        sentences.append(
            f"We drew {listed(record.parents)} given auxiliary counts of tables (Teh et al. 2006)."
        )
    if sliced := [p.name for p in parameters if not p.stored and p.name not in record.parents]:
        sentences.append(f"We updated {listed(sliced)} by slice sampling (Neal 2003).")
    if in_blocks := [own.name for own in parameters if own.stored]:
        sentences.append(
            f"We updated {listed(in_blocks)} given the counts, by Hamiltonian Monte Carlo (Neal "
            "2011) for independent rows and otherwise by NUTS (Hoffman and Gelman 2014)."
        )
    if record.has_shares:
        sentences.append("A document's proportions were the shares of its tokens in each topic.")
    if record.other_sources:
        sentences.append(
            f"The topics' terms and shares leave out the words from {listed(record.other_sources)}."
        )
    return " ".join(sentences)


def _table(table: VariableRecord) -> str:
    if not table.table:
        return f"{table.name} ({table.kind})"
    if table.is_learned:
        return f"{table.name} ({table.kind}, with a learned concentration)"
    prior = on_prior("concentration", table.numbers[table.numbers > 0], None)
    return f"{table.name} ({table.kind}, {prior})"
