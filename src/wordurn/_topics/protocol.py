"""All that a fit needs to know of its model."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol

import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.parallel import Execution
from wordurn._core.seeds import RandomSeed
from wordurn._corpus.corpus import Corpus
from wordurn._engine.sampler import Sampler
from wordurn._engine.trace import Settings, Trace
from wordurn._topics.posterior import Posterior, Roles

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
        """The means as documents × topics and, given `prob`, the lower and upper bounds."""

    def log_probabilities(self, corpus: Corpus, method: str) -> list[Array]:
        """Each document's summed log-probability, and how many of its tokens were scored."""


class FittableModel(Protocol):
    """A topic model. Its methods are private, since users never call them."""

    @property
    def n_topics(self) -> int: ...

    def _roles(self, corpus: Corpus, trace: Trace) -> Roles:
        """Which of the trace's tables play theta and phi, and under what priors."""

    def _sampler(self, corpus: Corpus, settings: Settings) -> Sampler:
        """What carries a run on."""

    def _predictor(self, posterior: Posterior, effort: Effort, execution: Execution) -> Predictor:
        """What folds in new documents."""

    def _method(self, settings: Settings) -> str:
        """Sentences in the past tense on the model, its priors and its sampler, for `methods`."""

    def _saved(self) -> Mapping[str, object]:
        """The `model` of a `SavedRun`, from which `load` rebuilds this one."""
