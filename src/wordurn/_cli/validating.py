"""What `compare` and `validate` share: naming a model, and reporting a verdict."""

import os
import shlex
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from wordurn._cli.conjugate_input import MODEL_NAMES, Column, Prior, build_model, read_data
from wordurn._cli.model import Model
from wordurn._cli.options import Reading
from wordurn._cli.output import note, say
from wordurn._cli.user_code import load_object
from wordurn._core.errors import InputError

if TYPE_CHECKING:
    from wordurn._validation.validation import Validation

EXIT_STATUS = {"agree": 0, "disagree": 1, "inconclusive": 3}
_IDLE = "random_seed", "out", "export", "data", "json", "progressbar", "scheduler", "cores"


@dataclass(frozen=True)
class ModelChoice(Model):
    """LDA with its priors, a conjugate model with its own, or any model from a file."""

    model: Annotated[
        str,
        Option(
            metavar="NAME",
            help=f"lda, {', '.join(MODEL_NAMES)}; or FILE.py:NAME, which runs that file and takes "
            "any model from it, a PyMC model included.",
        ),
    ] = "lda"
    topics: Annotated[int | None, Option("--topics", "-k", help="LDA's number of topics.")] = None
    prior: Prior = None
    column: Column = None

    @property
    def is_file(self) -> bool:
        return ".py" in self.model

    def build(self) -> Any:
        if self.model.lower() == "lda":
            if self.topics is None:
                raise InputError("Give LDA's number of topics with --topics, or choose a --model.")
            self._refuse(["prior", "column"], "LDA takes --alpha, --beta and documents")
            return self.lda(self.topics)
        for_lda = [field.name for field in fields(Model)] + ["topics"]
        if self.is_file:
            self._refuse([*for_lda, "prior"], "a model from a file has its own priors")
            return load_object(self.model, "--model")
        self._refuse(for_lda, 'it is for LDA, and other models take --prior "alpha=5 beta=5"')
        return build_model(self.model, self.prior)

    def read(self, model: object, path: Path | None, reading: Reading) -> Any:
        """The data in the form that the model takes."""
        from wordurn._models.lda.model import LDA

        if path is None:
            return None
        if isinstance(model, LDA):
            return reading.read(path)
        return read_data(self.model, model, path, self.column, reading)

    def _refuse(self, names: list[str], reason: str) -> None:
        for name in names:
            if getattr(self, name) not in (getattr(ModelChoice(), name), []):
                raise InputError(f"Leave out --{name.replace('_', '-')}: {reason}.")


@dataclass(frozen=True)
class Reporting:
    """Where the verdict goes."""

    out: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Write a report: .html, .md or .json. Repeat for several."),
    ] = None
    export: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Write the figures, and a script that repeats the run."),
    ] = None
    data: Annotated[
        bool, Option(help="Put the observed values in the report, and a script that holds them.")
    ] = True
    json: Annotated[bool, Option("--json", help="Print JSON, for programs.")] = False

    def check(self) -> None:
        """Find a bad destination before the run."""
        from wordurn._validation.validation import report_suffix

        if self.export and self.export.exists() and not self.export.is_dir():
            raise InputError(f"--export takes a folder, but {self.export} is a file.")
        for path in self.out or []:
            report_suffix(path)

    def finish(self, result: "Validation", context: Any) -> None:
        """Print and save the result, and exit with its verdict's status."""
        result = replace(result, command=_command(context, result.random_seed))
        say(result.to_json(data=self.data) if self.json else result)
        for path in self.out or []:
            result.save(path, data=self.data)
            note(f"Wrote {path}.")
        if self.export:
            result.export(self.export, data=self.data)
            note(f"Wrote {self.export}.")
        raise Exit(EXIT_STATUS[result.verdict])


def _command(context: Any, seed: int) -> str:
    """The command line again, with the seed, and without what cannot change the result.

    A report goes to others, so an absolute path is cut to its file's name.
    """
    words = ["wordurn", context.command.name]
    for parameter in context.command.params:
        value = context.params[parameter.name]
        if parameter.name in _IDLE or value in (None, (), [], parameter.default):
            continue
        if parameter.param_type_name == "argument":
            words.append(_without_folders(value))
        elif isinstance(value, bool):
            words.append((parameter.opts if value else parameter.secondary_opts)[0])
        else:
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [parameter.opts[0], _without_folders(item)]
    return shlex.join([*words, "--random-seed", str(seed)])


def _without_folders(value: object) -> str:
    text = str(value)
    return Path(text).name if os.path.isabs(os.path.expanduser(text)) else text
