"""One public call, from its arguments to the `Validation` that records them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from wordurn._models.lda.model import LDA
from wordurn._topics.fit import Fit
from wordurn._validation.check import PendingCheck, decide
from wordurn._validation.record.explanations import question
from wordurn._validation.record.record import RunRecord
from wordurn._validation.record.script import write_script
from wordurn._validation.record.subject import Subject
from wordurn._validation.run import ValidationRun
from wordurn._validation.validation import Validation


@dataclass(frozen=True)
class Call:
    function: str
    model: Any
    data: Any
    options: dict[str, Any]  # those that can change the result
    run: ValidationRun
    start: float = field(default_factory=time.perf_counter)

    def finish(
        self,
        title: str,
        pending: Sequence[PendingCheck],
        subject: Subject,
        given_draws: Mapping[str, Any] | None = None,
    ) -> Validation:
        checks = tuple(replace(c, question=c.question or question(c)) for c in decide(pending))
        run, seconds = self.run, time.perf_counter() - self.start
        options = self.options | {"random_seed": run.seed}
        script = write_script(self.function, self.model, self.data, options, given_draws or {})
        if run.largest:
            listed = ", ".join(f"{name} {size:,}" for name, size in run.largest.items())
            run.notes.append(f"The largest sizes tried: {listed}.")
        return Validation(
            title,
            checks,
            tuple(run.notes),
            run.seed,
            self._command(options),
            seconds,
            RunRecord(subject, script, run.witnesses),
            largest=run.largest,
        )

    def _command(self, options: dict[str, Any]) -> str:
        """The call in one line. What cannot be spelled out goes by its argument's name."""
        spelled = isinstance(self.model, LDA) and "<array" not in repr(self.model)
        name = "fit" if isinstance(self.model, Fit) else "model"
        arguments = [f"wu.{self.model!r}" if spelled else name]
        if self.data is not None:
            arguments.append("data")
        arguments += [
            f"{name}={repr(value) if isinstance(value, str | int) else name}"
            for name, value in options.items()
            if value is not None
        ]
        return f"wu.{self.function}({', '.join(arguments)})"
