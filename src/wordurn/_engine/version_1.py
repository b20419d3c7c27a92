"""Read format version 1, which held LDA alone.

The root's attributes hold `format`, `format_version`, the settings and the sweeps done. `model` has
the arguments of `LDA`, as UTF-8 JSON. `sampler` has version 2's `values`, each chain's last priors,
and `spans[chain, draw, part]` of the two count tables and `z`. `bulk` has `packed` and `last_z`.
`corpus`, `sample_stats`, `alignment` and `posterior` are as in version 2. The draws have checksums,
but the corpus has none.
"""

import json

import xarray as xr

from wordurn._core.arrays import Array
from wordurn._corpus.corpus import Corpus
from wordurn._engine.saved import SavedRun
from wordurn._engine.trace import Draws, Settings, Trace


def read_version_1(tree: xr.DataTree, corpus: Corpus | None, packed: Array) -> SavedRun:
    attrs = tree.attrs
    sampler = {name: values.to_numpy() for name, values in tree["sampler"].data_vars.items()}
    settings = Settings(
        chains=int(attrs["chains"]),
        tune=int(attrs["tune"]),
        thin=int(attrs["thin"]),
        random_seed=int(attrs["random_seed"]),
        kernel=str(attrs["kernel"]),
        optimize_priors=bool(attrs["optimize_priors"]),
        store_assignments=bool(attrs["store_assignments"]),
    )
    parts = ["document_topic", "term_topic", *["z"] * settings.store_assignments]
    draws = Draws(
        spans={name: sampler["spans"][:, :, part].copy() for part, name in enumerate(parts)},
        values={name: sampler[name] for name in ("topic_tokens", "alpha", "beta_scale")},
        stats={"lp": tree["sample_stats"]["lp"].to_numpy()},
    )
    last_z = tree["bulk"]["last_z"].to_numpy()
    lasts = zip(last_z, sampler["last_alpha"], sampler["last_beta_scale"], strict=True)
    states = [{"z": z, "alpha": alpha, "beta_scale": scale} for z, alpha, scale in lasts]
    sweeps, seconds = int(attrs["sweeps"]), float(attrs["sampling_time"])
    software = (f"wordurn {attrs['inference_library_version']}",)
    trace = Trace(settings, states, draws, packed, 0, sweeps, seconds, software)
    groups = {}
    if "alignment" in tree.children:
        alignment = tree.children["alignment"].to_dataset().load()
        groups["alignment"] = alignment.assign(reference=alignment.attrs["reference"])
    arguments = json.loads(tree["model"]["arguments"].to_numpy().tobytes())
    return SavedRun({"kind": "LDA", **arguments}, corpus, trace, groups)
