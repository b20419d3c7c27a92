"""A topic model bound to its corpus: all that a fit needs to know of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import pandas as pd

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.parallel import Execution
from wordurn._core.seeds import RandomSeed
from wordurn._corpus.corpus import Corpus
from wordurn._covariates.design import Design
from wordurn._engine import driver
from wordurn._engine.checkpoint import Checkpoint
from wordurn._engine.options import RunOptions
from wordurn._engine.sampler import Sampler
from wordurn._engine.trace import Settings, Trace
from wordurn._posterior.posterior import Posterior

if TYPE_CHECKING:
    from scipy.sparse import sparray, spmatrix

type NewDocuments = Corpus | Iterable[object] | pd.DataFrame | Array | sparray | spmatrix

DRAWS, SWEEPS = 10, 6


class Effort(NamedTuple):
    """How many states of each chain answer for a new document, and how many sweeps each makes."""

    draws: int
    sweeps: int
    random_seed: RandomSeed


class Predictor(Protocol):
    """Answers for new documents, whose terms are already the fit's."""

    def proportions(self, corpus: Corpus, prob: float | None) -> list[Floats]:
        """The means as documents × topics and, given `prob`, the bounds and the means' errors."""

    def log_probabilities(self, corpus: Corpus, method: str) -> list[Array]:
        """Each document's summed log-probability, and how many of its tokens were scored."""


class AnyTopicModel(Protocol):
    """What users see of a fit's model."""

    @property
    def n_topics(self) -> int: ...


@dataclass(frozen=True, eq=False)
class BoundModel(ABC):
    """The corpus is a snapshot, which later edits of the user's own do not reach."""

    model: AnyTopicModel
    corpus: Corpus

    def __post_init__(self) -> None:
        object.__setattr__(self, "corpus", self.corpus._snapshot())

    @property
    def design(self) -> Design | None:
        """That of a regression on the metadata which is part of the model."""
        return None

    @property
    def columns(self) -> Sequence[str]:
        """The columns of the metadata that the draws depend on."""
        return ()

    @abstractmethod
    def settings(self, options: RunOptions) -> Settings:
        """Those of a new run. It refuses the options that this model does not take."""

    @abstractmethod
    def sampler(self, settings: Settings) -> Sampler:
        """What begins a run, or carries it on."""

    def starts(self, sampler: Any, initvals: Any) -> Sequence[Named]:
        """Each chain's start, from a user's `initvals`."""
        return () if initvals is None else sampler.given_starts(initvals)

    @abstractmethod
    def posterior(self, trace: Trace) -> Posterior:
        """The variables that a trace stands for."""

    @abstractmethod
    def predictor(self, posterior: Posterior, effort: Effort, execution: Execution) -> Predictor:
        """What answers for new documents."""

    @abstractmethod
    def method(self, posterior: Posterior, settings: Settings) -> str:
        """Sentences in the past tense on the model, its priors and its sampler, for `methods`."""

    def parameter_series(self, trace: Trace, draws: slice) -> Mapping[str, Floats]:
        """By name, [figure, chain, draw] that need no alignment and show a parameter's drift."""
        return {}

    def check_states(self, trace: Trace) -> None:
        """Refuse a saved run whose states compiled code cannot trust."""
        self.sampler(trace.settings).check_states(trace)

    @abstractmethod
    def saved(self) -> Mapping[str, object]:
        """The `model` of a `SavedRun`, from which `load` rebuilds this one."""

    def run(self, options: RunOptions) -> tuple[Trace, Checkpoint | None]:
        """Begin a run, or resume it from its checkpoint."""
        sampler = self.sampler(self.settings(options))
        checkpoint = Checkpoint.optional(options, self.saved, self.corpus, self.columns)
        starts = self.starts(sampler, options.initvals)
        return driver.sample(sampler, options, starts, checkpoint), checkpoint

    def extend(self, posterior: Posterior, draws: int, execution: Execution) -> Posterior:
        trace = posterior.trace
        trace = driver.extend(self.sampler(trace.settings), trace, trace.n_draws + draws, execution)
        return replace(self.posterior(trace), cores=execution.cores)


class NamedRun(NamedTuple):
    """All that a saved fit holds."""

    bound: BoundModel
    posterior: Posterior
    names: Mapping[int, str]
