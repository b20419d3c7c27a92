"""The result of sampling LDA."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from wordurn._core import checks
from wordurn._core.errors import InputError, WordurnWarning
from wordurn._core.files import PathLike
from wordurn._topics.fit_answers import Answers
from wordurn._topics.fit_prediction import Prediction
from wordurn._topics.posterior import Posterior

if TYPE_CHECKING:
    import xarray as xr


class Fit(Answers, Prediction):
    """Posterior draws of an LDA model, chains aligned. `LDA.sample` and `load` make one."""

    def __repr__(self) -> str:
        corpus = self.corpus
        return (
            f"<Fit of {self.model} to {corpus.n_documents:,} documents and {corpus.n_tokens:,} "
            f"tokens: {self.n_chains} chains × {self.n_draws:,} draws>"
        )

    def to_datatree(
        self,
        *,
        var_names: Sequence[str] | None = None,
        log_likelihood: bool = False,
        aligned: bool = True,
    ) -> "xr.DataTree":
        """The draws, for ArviZ. Large variables are drawn when, and as far as, they are read.

        Args:
            var_names: Any of "theta", "phi", "z", "alpha" and "beta". By default, theta and phi,
                z if it was stored, and a prior if it was sampled.
            log_likelihood: Add each token's log-probability given theta and phi.
            aligned: False keeps the labels that the sampler used.
        """
        from wordurn._topics.datatree import to_datatree

        posterior = self._posterior if aligned else self._posterior.unaligned()
        return to_datatree(posterior, self.corpus, var_names, log_likelihood=log_likelihood)

    def extend(
        self,
        draws: int,
        *,
        cores: int | None = None,
        progressbar: bool = True,
        client: object = None,
    ) -> "Fit":
        """A new fit with `draws` more draws of each chain, as if the run had never stopped.

        The chains are aligned afresh, so topic numbers may change.
        """
        from wordurn._models.lda.sampling import Job

        total = self.n_draws + checks.whole_number("draws", draws, least=1)
        job = Job(self.model, self.corpus, self._posterior.priors, cores, client, progressbar)
        return job.run(self._posterior.trace, total)

    def save(self, path: PathLike) -> None:
        """Write the fit and its corpus to one netCDF file, atomically."""
        from wordurn._engine.storage import SavedFit, write_fit

        trace, alignment = self._posterior.trace, self._posterior.alignment
        write_fit(path, SavedFit(self.model._arguments(), self.corpus, trace, alignment))


def load(path: PathLike) -> Fit:
    """Read a saved fit, or a checkpoint that holds draws."""
    from wordurn._engine.storage import read_fit
    from wordurn._models.lda.model import LDA

    saved = read_fit(path)
    if saved.trace.n_draws == 0:
        raise InputError(
            f"{path} is a checkpoint with no draws yet. Repeat the call that made it to go on."
        )
    model, corpus = LDA(**saved.model), saved.corpus
    with warnings.catch_warnings(action="ignore", category=WordurnWarning):  # Given when sampling.
        priors = model._priors(corpus.vocabulary)
    return Fit(model, corpus, Posterior(saved.trace, priors, corpus.lengths, None, saved.alignment))
