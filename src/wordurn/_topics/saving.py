"""Save a fit as a run with its alignment, and make its posterior again from one."""

import json
from dataclasses import fields

import numpy as np
import xarray as xr

from wordurn._core.files import PathLike
from wordurn._core.trees import SAMPLE
from wordurn._corpus.corpus import Corpus
from wordurn._engine.saved import SavedRun
from wordurn._engine.storage import damaged, write_run
from wordurn._topics.alignment import Alignment
from wordurn._topics.fitted import Fitted
from wordurn._topics.intervals import token_shares
from wordurn._topics.posterior import Posterior
from wordurn._topics.protocol import FittableModel

_DIMS = {0: (), 1: ("topic",), 2: ("chain", "topic"), 3: (*SAMPLE, "label")}  # By rank.


def save(fitted: Fitted, path: PathLike) -> None:
    posterior = fitted.posterior
    alignment = {name: (_DIMS[a.ndim], a) for name, a in vars(posterior.alignment).items()}
    dims = *SAMPLE, "topic"
    coords = dict(zip(dims, map(np.arange, posterior.shape), strict=True))
    groups = {
        "alignment": xr.Dataset(alignment),
        "posterior": xr.Dataset({"topic_share": (dims, token_shares(posterior))}, coords),
    }
    if fitted.given_names:
        names = np.frombuffer(json.dumps(fitted.given_names).encode(), np.uint8)
        groups["names"] = xr.Dataset({"names": ("byte", names)})
    write_run(path, SavedRun(fitted.model._saved(), fitted.corpus, posterior.trace, groups))


def saved_names(saved: SavedRun) -> dict[int, str]:
    if "names" not in saved.groups:
        return {}
    names = json.loads(saved.groups["names"]["names"].to_numpy().tobytes())
    return {int(topic): name for topic, name in names.items()}


def restore(path: PathLike, saved: SavedRun, model: FittableModel, corpus: Corpus) -> Posterior:
    """Compiled code trusts the labels as indices, so they are checked first."""
    trace, alignment = saved.trace, None
    model._sampler(corpus, trace.settings).check_states(trace)
    roles = model._roles(corpus, trace)
    shape = trace.settings.chains, trace.n_draws, roles.beta.n_rows
    if not roles.topic_tokens.shape == roles.alpha.shape == shape:
        raise damaged(path, "its draws do not fit its model")
    if "alignment" in saved.groups:
        arrays = {str(name): a.to_numpy() for name, a in saved.groups["alignment"].items()}
        alignment = Alignment(**{field.name: arrays[field.name] for field in fields(Alignment)})
        labels = alignment.labels
        if labels.shape != shape or (np.sort(labels) != np.arange(shape[2])).any():
            raise damaged(path, "its labels do not fit its model")
    return Posterior(trace, roles, corpus.lengths, None, alignment)
