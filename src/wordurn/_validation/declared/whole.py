"""Judge a declared model's fit on its whole corpus, by sums that have mean zero in every mode.

The sampler's reading of the model is taken as it is, since `validate` of a toy checks that. The
arithmetic is plain or PyMC's, except for densities that a latent enters, which the tape holds.
"""

from functools import cache, partial

import numpy as np

from wordurn._engine.trace import Trace
from wordurn._models.declared.topics.model import BoundTopicModel
from wordurn._validation.check import PendingCheck
from wordurn._validation.declared.residuals import LatentResiduals
from wordurn._validation.declared.scores import ParameterScores
from wordurn._validation.run import ValidationRun
from wordurn._validation.sums import check_sums, drifts, states_with_assignments


def fit_checks(bound: BoundTopicModel, trace: Trace, run: ValidationRun) -> list[PendingCheck]:
    _, parts = bound.declared("validate")
    mapped, chains = parts.mapped, trace.settings.chains
    is_settling = cache(partial(_is_settling, bound, trace))
    trace, draws = states_with_assignments(bound, trace, run)
    names = [variable.name for variable in mapped.model.free]
    values = partial(bound.variables(trace).free_values, names)
    states = [[partial(values, chain, draw) for draw in draws] for chain in range(chains)]
    identities: list[LatentResiduals | ParameterScores] = [LatentResiduals(mapped, values(0, 0))]
    if mapped.parameters or mapped.by_gradient:
        identities.append(ParameterScores(mapped))
    return [partial(check_sums, identity, states, is_settling, run) for identity in identities]


def _is_settling(bound: BoundTopicModel, trace: Trace) -> bool:
    draws = slice(None, None, trace.n_draws // 24 + 1)
    series = trace.draws.stats["lp"][None, :, draws], *bound.parameter_series(trace, draws).values()
    return drifts(np.concatenate(series))
