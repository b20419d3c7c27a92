"""The exact witness of a declared model: its closed form, or else a grid."""

import numpy as np

from wordurn._core.seeds import stream
from wordurn._models.closed_form.posterior.marginals import MixedMarginals
from wordurn._models.closed_form.posterior.queries import Variables
from wordurn._models.closed_form.refusal import NoClosedForm
from wordurn._models.closed_form.solution import SolvedModel
from wordurn._validation.declared.quadrature import quadrature
from wordurn._validation.declared.quantities import FLOOR, Comparables, some_elements
from wordurn._validation.draws import QUANTILES, Exact, ExactSummary, Quantities, Witness
from wordurn._validation.run import ValidationRun


def exact_witness(label_free: Comparables, run: ValidationRun) -> Exact | Witness | None:
    declared = label_free.declared
    count, rng = 64_000 if run.thorough else 16_000, stream(run.seed, "exact")

    def witness(source: str, values: Quantities) -> Witness:
        drawn = {name: x[None] for name, x in label_free(values).items()}
        return Witness(source, drawn, independent=True)

    try:
        solution = SolvedModel(declared.density)
    except NoClosedForm as refusal:
        if grid := quadrature(declared):
            return witness("quadrature", grid.draw(count, rng))
        run.notes.append(f"There is no exact answer, and no grid reaches the model. {refusal}")
        return None
    drawn = witness(
        "enumeration" if declared.latent else "the closed form", solution.draw(count, rng)
    )
    variables, known = Variables(solution), {}
    for name in declared.unknown:
        if name not in label_free.switching:
            laws = variables.laws(name)
            laws = laws.reshape(len(laws), -1, laws.shape[-1])
            for element, label in some_elements(name, declared.shapes[name]).items():
                marginal = MixedMarginals.of(laws[:, element], solution.log_probabilities)
                known[label] = _summary(marginal, drawn.values[label], name in declared.latent)
    if known:
        run.notes.append(
            "The expected means, variances and quantiles of the variables are analytic. Those of "
            f"probabilities and log-probabilities come from {count:,} exact draws."
        )
    return Exact(drawn.source, known, drawn)


def _summary(marginal: MixedMarginals, draws: np.ndarray, is_discrete: bool) -> ExactSummary:
    """The kurtosis only sizes the error of a variance, so an estimate will do."""
    mean, sd = float(marginal.mean()), float(marginal.std())
    kurtosis = np.inf
    if marginal.has_fourth_moment() and sd > 0:
        kurtosis = max(np.mean(((draws - mean) / sd) ** 4), 1)
    if is_discrete:
        return ExactSummary(mean, sd, kurtosis)
    quantiles = marginal.ppf(np.array(QUANTILES))
    quantiles[np.abs(quantiles) < 10 * FLOOR] = np.nan
    return ExactSummary(mean, sd, kurtosis, quantiles)
