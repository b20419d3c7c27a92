"""What a fit knows of a declared model without its function: numbers and names, as JSON."""

import base64
import io
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.seeds import stream
from wordurn._engine.general.chain import SUMS
from wordurn._engine.trace import Trace
from wordurn._models.declared.declaration.scalars import ScalarTable

# Each draw keeps the values of the sliced parameters and their concentrations under this name.
TRACKED = "tracked"
PARAMETER, LATENT, DETERMINISTIC = "parameter", "latent", "deterministic"


@dataclass(frozen=True, eq=False)
class VariableRecord:
    """A variable of the model. Its `topic_axes` run over the topics, in the sampler's labels.

    `numbers` holds a table's concentrations as rows × categories, or, where they are learned, their
    places in `TRACKED`. For a parameter it holds its places there, for a Gamma or Normal table
    those among the sums, and for a latent its first and last site. Where the values or the
    concentrations are `stored` under a name of their own, it holds their shape.
    """

    name: str
    kind: str  # "Dirichlet", "Beta", "Gamma", "Normal", PARAMETER, LATENT or DETERMINISTIC
    shape: list[int]
    dims: list[str | None]
    numbers: Array
    topic_axes: list[int]
    table: str = ""  # The name of its counts in the trace.
    centre: float = 0.0  # Of a Normal table.
    declared: Array | None = None  # The cells that were declared, if only some categories were.
    stored: str = ""
    follows_labels: bool = True
    needs: list[str] = field(default_factory=list)  # What a Deterministic is computed from.

    @property
    def is_learned(self) -> bool:
        """Whether a table's concentration differs from draw to draw."""
        return self.numbers.dtype.kind != "f"

    @property
    def has_one_prior(self) -> bool:
        """Whether a table's rows all have the same."""
        return bool((self.numbers[0] if self.stored else len(self.numbers)) == 1)

    def given(self, trace: Trace, chain: int, draw: int) -> Floats:
        """A parameter's values in one state, or a table's prior as rows × categories."""
        if self.stored:
            return trace.numbers(self.stored, chain, draw, tuple(self.numbers))
        if not self.is_learned:
            return self.numbers
        return np.asarray(trace.draws.values[TRACKED][chain, draw, self.numbers])

    def in_state(
        self, trace: Trace, chain: int, draw: int, *, drawn: bool, by_term: bool = False
    ) -> Array:
        """In the sampler's labels. A table is `drawn`, or else its conditional mean.

        The counts of plain topics are stored `by_term`.
        """
        if self.kind in (PARAMETER, DETERMINISTIC):
            return self.given(trace, chain, draw)
        if self.kind == LATENT:
            sites = trace.assignments(chain, slice(draw, draw + 1))[0, slice(*self.numbers)]
            return sites.astype(np.int32).reshape(self.shape)
        rng = stream(trace.settings.random_seed, f"draws of {self.name}", chain, draw)
        if not self.table:
            table = ScalarTable(self.kind == "Normal", self.numbers, self.centre)
            return table.draw(rng, trace.draws.values[SUMS][chain, draw])
        prior, is_beta = self.given(trace, chain, draw), self.kind == "Beta"
        n_rows = math.prod(self.shape) // (1 if is_beta else prior.shape[1])
        stored = (prior.shape[1], n_rows) if by_term else (n_rows, prior.shape[1])
        counts = trace.tables(self.table, chain, slice(draw, draw + 1), stored)[0]
        rows = (counts.T if by_term else counts) + prior
        rows = draw_dirichlet(rng, rows) * (rows > 0) if drawn else rows / rows.sum(1)[:, None]
        return np.asarray(rows[:, 1] if is_beta else rows).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class ModelRecord:
    """A field's default says how release 0.1 behaved, whose files lack it."""

    unknowns: list[VariableRecord]
    coords: dict[str, list[str | int | float]]
    classes: Array
    chooser: str | None
    words: str
    other_sources: list[str]  # The tables that words come from, besides the topics.
    theta_totals: Array | None  # The draws from each row of theta, if that is a table by document.
    sums_to_words: bool  # Whether a token's probability is theta @ phi, apart from the others.
    digest: str
    computes_theta: bool = False  # Whether theta is a Deterministic of parameters.
    topics: str = ""  # The variable that holds phi's numbers, if it has another name.
    has_plain_topics: bool = True  # One Dirichlet of topics × terms, learned up to a factor.
    columns: list[str] | None = None  # Those of the metadata that the function reads, if not any.
    parents: list[str] = field(default_factory=list)  # Parameters that are drawn given tables.

    def __getitem__(self, name: str) -> VariableRecord:
        return next(unknown for unknown in self.unknowns if unknown.name == name)

    @property
    def has_shares(self) -> bool:
        """Whether a document's proportions are the shares of its tokens."""
        return self.theta_totals is None and not self.computes_theta

    def as_json(self) -> dict[str, object]:
        own = _encoded(self)
        return own | {"unknowns": list(map(_encoded, self.unknowns))}

    @classmethod
    def from_json(cls, saved: Mapping[str, object]) -> Self:
        own = _decoded(saved)
        return cls(**own | {"unknowns": [VariableRecord(**_decoded(u)) for u in own["unknowns"]]})  # type: ignore[arg-type, attr-defined]


def _encoded(record: VariableRecord | ModelRecord) -> dict[str, object]:
    encoded: dict[str, object] = {}
    for each in fields(record):
        encoded[each.name] = value = getattr(record, each.name)
        if isinstance(value, np.ndarray):
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            text = base64.b64encode(zlib.compress(buffer.getvalue())).decode()
            encoded[each.name] = {"npy": text}
    return encoded


def _decoded(record: Mapping[str, object]) -> dict[str, object]:
    decoded = dict(record)
    for name, value in record.items():
        if isinstance(value, dict) and isinstance(value.get("npy"), str):
            content = zlib.decompress(base64.b64decode(value["npy"]))
            decoded[name] = np.load(io.BytesIO(content), allow_pickle=False)
    return decoded
