"""A run of a topic model, as named variables whose topics have the same numbers in every draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._corpus.wording import listed
from wordurn._engine.trace import Trace
from wordurn._posterior.alignment import Alignment, align
from wordurn._posterior.tables import CountTable
from wordurn._posterior.topics import TermCounts
from wordurn._posterior.variable import TOPIC, CellIndex, NamedVariable, Stored

type At = (
    Mapping[str, object] | None
)  # A label for some of the axes that phi has before the topics.

TOPIC_TOKENS = "topic_tokens"  # Every topic model's trace has this value, as [chain, draw, label].


class VersionCells(NamedTuple):
    """Some cells of phi, in each label's version."""

    draws: Floats  # [chain, draw, label, cell]
    means: Floats  # The same, given each state.
    tokens: Floats  # [chain, draw, label, topic]


class ColumnVersions(NamedTuple):
    labels: pd.Index
    starts: Floats | None  # [label]: where it lies in time, if it is a period
    codes: Array  # [document] -> label, or -1
    cells: Callable[[CellIndex, Sequence[int]], VersionCells]  # At these draws of each chain.


@dataclass(frozen=True, eq=False)
class Posterior:
    """The fields are in the sampler's own labels, and all else is aligned.

    Topics are matched by the tokens that they hold, since a prior can paint a topic.
    """

    trace: Trace
    variables: Mapping[str, NamedVariable]
    term_table: CountTable  # Terms × labels.
    classes: Array  # [label]: only topics of one class may swap places
    theta_name: str = "theta"  # The variable with the axes (document, topic).
    phi_name: str = "phi"  # The one whose axes end in (topic, term).
    version_tokens: NamedVariable | None = (
        None  # If phi has more axes: its tokens, over all but terms.
    )
    names: tuple[str, ...] = ()  # Of the first topics, each of which is a class of its own.
    seeds: tuple[Array, ...] = ()  # The terms that each of the first topics was seeded with.
    # By "token" or by "document", if the tokens are not independent draws from theta @ phi.
    log_likelihood: Callable[[str], NamedVariable] | None = None
    unavailable: Mapping[str, str] = field(default_factory=dict)  # Other variables, and why not.
    cores: int | None = None
    known_alignment: Alignment | None = None

    @cached_property
    def alignment(self) -> Alignment:
        if self.known_alignment is not None:
            return self.known_alignment
        tokens = self.trace.draws.values[TOPIC_TOKENS]
        return align(self.term_table, tokens, self.classes, len(self.names), self.cores)

    def unaligned(self) -> Self:
        """The same states under the sampler's own labels."""
        return replace(self, known_alignment=Alignment.identity(*self.shape))

    @cached_property
    def _aligned(self) -> dict[object, NamedVariable]:
        return {}

    def __getitem__(self, name: str) -> NamedVariable:
        if name not in self._aligned:
            self._aligned[name] = self.variables[name].aligned(self.alignment)
            self._aligned[name].cores = self.cores
        return self._aligned[name]

    @property
    def theta(self) -> NamedVariable:
        return self[self.theta_name]

    @property
    def phi(self) -> NamedVariable:
        """(topic, term). A topic that has versions is their mean, weighted by their tokens."""
        return self.phi_at(None)

    @property
    def versions(self) -> dict[str, pd.Index]:
        """The axes of phi before the topics, with their labels."""
        phi = self.variables[self.phi_name]
        axes = zip(phi.dims[:-2], phi.shape[:-2], strict=True)
        return {dim: pd.Index(list(phi.coords.get(dim, range(size)))) for dim, size in axes}

    def phi_at(self, at: At) -> NamedVariable:
        """(topic, term), at some labels of phi's other axes and averaged over the rest."""
        axes, at = self.versions, {} if at is None else at
        if not isinstance(at, Mapping) or not set(at) <= set(axes):
            has = f"They vary by {listed(axes)}" if axes else "They have no versions"
            raise InputError(f"at must map axes of the topics to labels, not {at!r}. {has}.")
        key = tuple(
            _place(dim, axes[dim], self._label(dim, at[dim])) if dim in at else None for dim in axes
        )
        if key not in self._aligned:
            self._aligned[key] = self._at_places(key)
        return self._aligned[key]

    def _label(self, dim: str, value: object) -> object:
        """That of the version which holds this value of an axis."""
        return value

    def _at_places(self, places: tuple[int | None, ...]) -> NamedVariable:
        if self.version_tokens is None:
            return self[self.phi_name]
        chosen = [slice(None) if place is None else place for place in places]
        return self[self.phi_name].averaged(chosen, self.version_tokens)

    @property
    def by_column(self) -> Mapping[str, ColumnVersions]:
        """The columns of the metadata whose every label has a version of each topic."""
        return {}

    @cached_property
    def shares(self) -> Stored:
        """Each topic's share of the corpus's tokens."""
        tokens = self.trace.draws.values[TOPIC_TOKENS]
        shares = tokens / np.maximum(tokens.sum(axis=2, keepdims=True), 1)
        return Stored((TOPIC,), shares).aligned(self.alignment)

    @cached_property
    def topic_tokens(self) -> Stored:
        return Stored((TOPIC,), self.trace.draws.values[TOPIC_TOKENS]).aligned(self.alignment)

    @cached_property
    def term_tokens(self) -> NamedVariable:
        """(topic, term): the tokens that each topic holds."""
        return TermCounts(self.term_table).aligned(self.alignment)

    def concentration(self, of: NamedVariable, name: str) -> Floats:
        """The mean of the Dirichlet prior of theta or phi, which users know by this name."""
        if of.concentration is None:
            raise InputError(f"This model has no {name}: it has no Dirichlet prior to give it one.")
        return of.concentration.aligned(self.alignment).mean

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.n_chains, self.n_draws, self.n_topics

    @property
    def n_chains(self) -> int:
        return self.trace.settings.chains

    @property
    def n_draws(self) -> int:
        return self.trace.n_draws

    @property
    def n_topics(self) -> int:
        return len(self.classes)

    @property
    def n_terms(self) -> int:
        return self.term_table.n_rows

    @property
    def seed(self) -> int:
        return self.trace.settings.random_seed

    @property
    def log_joint(self) -> Floats:
        return self.trace.draws.stats["lp"]

    def spaced_draws(self, most: int) -> list[int]:
        """Evenly spaced, and about so many over all the chains."""
        count = min(max(most // self.n_chains, 2), self.n_draws)
        return [int((place + 0.5) * self.n_draws / count) for place in range(count)]

    def spaced_states(self, most: int) -> list[tuple[int, int]]:
        """Chains and draws, chain after chain: equally many of each."""
        draws = self.spaced_draws(most)
        return [(chain, draw) for chain in range(self.n_chains) for draw in draws]


def _place(dim: str, labels: pd.Index, label: object) -> int:
    """A label may also be given as the text that shows it, as a command must."""
    for known, wanted in (labels, label), (labels.astype("str"), str(label)):
        if (
            pd.api.types.is_hashable(wanted)
            and (place := known.get_indexer(pd.Index([wanted]))[0]) >= 0
        ):
            return int(place)
    raise InputError(f"The topics have no version for the {dim} {label!r}, only {listed(labels)}.")
