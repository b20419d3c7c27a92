"""Find the columns of the metadata that a function reads, by declaring the model without them."""

from dataclasses import replace

import numpy as np
import pymc as pm
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.type import RandomType

from wordurn._core.arrays import Array
from wordurn._corpus.corpus import Corpus
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.topics.parts import Declaration


def columns_read(declare: Declaration, corpus: Corpus, model: pm.Model) -> list[str]:
    """`model` is what it declares with them all. Columns go by halves, since most are unread."""
    needed = list(corpus.metadata.columns)
    trials = [needed] if needed else []
    while trials:
        dropped = trials.pop()
        kept = [name for name in needed if name not in dropped]
        if _declares(declare, replace(corpus, metadata=corpus.metadata[kept]), model):
            needed = kept
        elif middle := len(dropped) // 2:
            trials += [dropped[:middle], dropped[middle:]]
    return needed


def _declares(declare: Declaration, corpus: Corpus, model: pm.Model) -> bool:
    try:
        outline, arrays = contents(declare(corpus))
    except Exception:  # Users' functions miss a column in many ways.
        return False
    own_outline, own_arrays = contents(model)
    return outline == own_outline and all(map(np.array_equal, arrays, own_arrays))


def contents(model: pm.Model) -> tuple[object, list[Array]]:
    """Its operations and coordinates, and its data."""
    observed = [model.rvs_to_values[variable] for variable in model.observed_RVs]
    variables = list(ancestors([*model.named_vars.values(), *observed]))
    steps = [(variable.name, variable.owner and str(variable.owner.op)) for variable in variables]
    data = [v for v in variables if v.owner is None and not isinstance(v.type, RandomType)]
    return (steps, model.coords), [np.asarray(graph.evaluate(variable, {})) for variable in data]
