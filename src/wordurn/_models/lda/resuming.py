"""The priors and the design that a saved run of LDA was fitted with."""

from dataclasses import replace

import numpy as np
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, as_path
from wordurn._covariates.design import Design
from wordurn._covariates.format_2 import possible_designs
from wordurn._engine.lda.recording import DOCUMENT_TOPIC, TERM_TOPIC
from wordurn._engine.packing import unpack_cells
from wordurn._engine.saved import SavedRun
from wordurn._models.lda.arguments import SCALED
from wordurn._models.lda.definition import LDAArguments

_SEED_STRENGTH = 100.0  # The default in format versions 1 and 2.


def resumed(checkpoint: PathLike | None) -> SavedRun | None:
    from wordurn._engine.storage import read_run

    if checkpoint is None or not as_path(checkpoint, "checkpoint").is_file():
        return None
    return read_run(checkpoint)


def with_defaults_of[Model: LDAArguments](saved: SavedRun, model: Model) -> Model:
    """The same call meant fixed priors when a file of format version 1 or 2 was made."""
    fixed = [name for name in ("alpha", "beta") if not saved.model.get(f"{name}_hyperprior")]
    if model.seed_strength == SCALED and saved.model.get("seed_strength") == _SEED_STRENGTH:
        model = replace(model, seed_strength=_SEED_STRENGTH)
    return model._with_fixed_defaults(fixed)


def saved_design(saved: SavedRun, model: LDAArguments) -> Design:
    """A file of format version 2 has none. Its log joint tells which possible one it had."""
    formula, trace = saved.model["prevalence"], saved.trace
    if not isinstance(formula, str) or saved.corpus is None:
        raise InputError("The saved run is damaged: its formula is not text.")
    if "design" in saved.model:
        return Design.restored(saved.model["design"], formula, saved.corpus.metadata)
    designs = possible_designs(formula, saved.corpus.metadata)
    first, beta = next(designs), model._priors_in(saved.corpus, None).term_prior
    coefficients = trace.draws.values.get("coefficients", np.empty(0))
    if "tp" not in formula or coefficients.shape[2:] != (
        first.covariates.n_coefficients,
        beta.n_rows,
    ):
        return first
    shape = saved.corpus.n_documents, beta.n_rows
    by_document = unpack_cells(trace.packed_table(DOCUMENT_TOPIC, 0, -1), *shape)
    terms, topics, counts = unpack_cells(trace.packed_table(TERM_TOPIC, 0, -1), *beta.full.T.shape)
    of_terms = _log_evidence(
        beta.at(trace.draws.values["beta_scale"][0, -1]).full, topics, terms, counts
    )

    def fits(design: Design) -> bool:
        found = of_terms + _log_evidence(design.covariates.alpha(coefficients[0, -1]), *by_document)
        return bool(np.isclose(found, trace.draws.stats["lp"][0, -1], rtol=1e-9, atol=1e-6))

    return first if fits(first) else next(filter(fits, designs), first)


def _log_evidence(prior: Floats, rows: Array, columns: Array, counts: Array) -> float:
    own, totals = prior[rows, columns], prior.sum(axis=1)
    sizes = np.bincount(rows, counts, len(prior))
    cells = special.gammaln(own + counts) - special.gammaln(own)
    return float(cells.sum() - (special.gammaln(totals + sizes) - special.gammaln(totals)).sum())
