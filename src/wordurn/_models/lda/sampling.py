"""Take a model and a corpus through the sampler to a fit."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from wordurn._core import checks
from wordurn._core.errors import InputError, warn
from wordurn._core.parallel import open_workers
from wordurn._core.priors import Priors
from wordurn._corpus.corpus import Corpus
from wordurn._engine.checkpoint import Checkpoint
from wordurn._engine.driver import run
from wordurn._engine.lda.problem import Problem
from wordurn._engine.trace import ChainState, Draws, Settings, Trace, topic_dtype
from wordurn._topics.fit import Fit
from wordurn._topics.posterior import Posterior

if TYPE_CHECKING:
    from wordurn._models.lda.model import LDA


@dataclass(frozen=True)
class Job:
    model: "LDA"
    corpus: Corpus
    priors: Priors
    cores: int | None
    client: object
    progressbar: bool

    def _problem(self, settings: Settings) -> Problem:
        return Problem.arrange(self.corpus.terms, self.corpus.offsets, self.priors, settings)

    def start(self, settings: Settings, initvals: ArrayLike | None) -> Trace:
        """A trace with no sweeps in it."""
        priors = self.priors
        if settings.optimize_priors and (priors.alpha_hyperprior or priors.beta_hyperprior):
            raise InputError("The model samples its priors, so leave out optimize_priors.")
        if settings.optimize_priors and settings.tune == 0:
            raise InputError("optimize_priors works while tuning, so tune must be above 0.")
        states = [] if initvals is None else self._given_states(settings, initvals)
        no_draws = Draws.blank(settings.chains, 0, priors.n_topics)
        return Trace(settings, no_draws, np.empty(0, np.uint8), states, sweeps=0, seconds=0.0)

    def _given_states(self, settings: Settings, initvals: ArrayLike) -> list[ChainState]:
        z, n_topics = checks.counts("initvals", initvals), self.priors.n_topics
        checks.require("initvals", z, z < n_topics, f"topics below {n_topics}")
        shape = settings.chains, self.corpus.n_tokens
        if z.shape not in {shape, shape[1:]}:
            raise InputError(f"initvals must have shape {shape[1:]} or {shape}, not {z.shape}.")
        ordered = self._problem(settings).to_kernel_order(z.astype(topic_dtype(n_topics)))
        return [ChainState(row, self.priors.alpha, 1.0) for row in np.broadcast_to(ordered, shape)]

    def run(self, start: Trace, draws: int, checkpoint: Checkpoint | None = None) -> Fit:
        trace = start
        if start.n_draws < draws:
            trace = self._advance(start, draws, checkpoint)
            if checkpoint is not None:
                checkpoint.save(trace)
        if trace.n_draws == 0:
            warn(
                f"Interrupted after {trace.sweeps:,} of {trace.settings.tune:,} tuning sweeps. The "
                "fit holds one draw of each chain, which may not have settled."
            )
            cut_short = replace(trace.settings, tune=trace.sweeps, thin=1)
            quietly = replace(self, progressbar=False)
            trace = quietly._advance(replace(trace, settings=cut_short), 1, None)
        elif trace.n_draws < draws:
            warn(f"Interrupted. The fit holds {trace.n_draws:,} of the {draws:,} draws a chain.")
        posterior = Posterior(trace, self.priors, self.corpus.lengths, self.cores)
        return Fit(self.model, self.corpus, posterior)

    def _advance(self, start: Trace, draws: int, checkpoint: Checkpoint | None) -> Trace:
        with open_workers(self.cores, self.client) as workers:
            return run(
                self._problem(start.settings),
                start,
                draws,
                workers,
                progressbar=self.progressbar,
                save=None if checkpoint is None else checkpoint.save,
                save_every=0.0 if checkpoint is None else checkpoint.every,
            )
