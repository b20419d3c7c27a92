"""The record of a run, and the view of it that the report's templates take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from wordurn._topics.fit import Fit
from wordurn._validation.check import Check, outside
from wordurn._validation.record import explanations
from wordurn._validation.record.script import Repetition
from wordurn._validation.record.subject import Subject


@dataclass(frozen=True, eq=False)
class RunRecord:
    subject: Subject
    repetition: Repetition
    witnesses: Mapping[str, str] = field(default_factory=dict)  # what each source of numbers is

    def plain(self, checks: Sequence[Check], *, data: bool) -> dict[str, Any]:
        """As plain values. Without `data`, it has no observed value, and so no script."""
        statement, witnesses = self.subject.statement, dict(self.witnesses)
        if isinstance(self.subject.model, Fit):
            witnesses["The fit"] = self.subject.model.methods()
        cited = [source for check in checks for source in explanations.sources_of(check)]
        cited += explanations.sources_in(" ".join(witnesses.values()))
        return {
            "model": [line._asdict() for line in statement.lines] if statement else [],
            "data": self.subject.describe_data(values=data),
            "witnesses": witnesses,
            "references": sorted(set(cited)),
            "script": self.repetition.text if data else None,
            "script_reads": list(self.repetition.files),
            "script_lacks": self.repetition.missing,
        }

    def diagram(self) -> str | None:
        """As SVG, if Graphviz is there to draw it."""
        from wordurn._models.graphs.plate_diagram import as_svg

        statement = self.subject.statement
        return as_svg(statement.nodes) if statement else None


def view_of(check: Check) -> dict[str, Any]:
    table = check.table
    rows = zip(table["quantity"], table["statistic"], strict=True)
    units = [explanations.unit_of(check, *row) for row in rows]
    return vars(check) | {
        "table": table.assign(failed=outside(table), unit=units),
        "sources": explanations.sources_of(check),
    }
