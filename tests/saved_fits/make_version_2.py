"""Save the fits of format version 2, and the interface of its release. Run it under 0eb46a3 only:

git worktree add ../released 0eb46a3
PYTHONPATH=../released/src:tests python -m saved_fits.make_version_2
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from released import cases, interface

import wordurn as wu

HERE = Path(__file__).parent
FORMULA = "party * bs(date, df=4) + tp(age, df=5) + (1|author)"
BRIEF = {"chains": 4, "tune": 60, "draws": 10, "random_seed": 1, "progressbar": False}


def declare(corpus):
    import pymc as pm

    with pm.Model(coords={"topic": range(3), "term": corpus.vocabulary}) as model:
        alpha = pm.Gamma("alpha", 2, 4, dims="topic")
        theta = pm.Dirichlet("theta", alpha, shape=(corpus.n_documents, 3))
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, 0.1), dims=("topic", "term"))
        z = pm.Categorical("z", theta[corpus.token_documents()])
        pm.Categorical("w", phi[z], observed=corpus.terms)
    return model


def corpus():
    """The theme follows the party and the age."""
    number = np.arange(90)
    metadata = {
        "party": np.where(number % 3, "R", "D"),
        "age": 30 + 15 * (number % 3 == 1) + number * 7 % 20,
        "date": pd.date_range("2020-01-01", periods=90, freq="W"),
        "author": number % 9,
    }
    return wu.Corpus.from_tokens(cases.documents(90, 12), metadata=metadata)


def answers(fit):
    found = {"theta": fit.theta, "phi": fit.phi, "alpha": fit.alpha, "share": fit.topics()["share"]}
    found["names"] = fit.topics().get("name", pd.Series())
    return {name: table.to_numpy().tolist() for name, table in found.items()}


if __name__ == "__main__":
    seeded = wu.LDA(3, seed_words={"sea": ["anchor", "sailor"]}, seed_strength=3)
    fits = {
        "joint": wu.LDA(3, prevalence=FORMULA).sample(corpus(), **BRIEF),
        "named": seeded.sample(corpus(), **BRIEF).rename({2: "the rest"}),
        "declared": wu.TopicModel(declare).sample(corpus(), **BRIEF),
    }
    recorded = {name: answers(fit) for name, fit in fits.items()}
    contrast = fits["joint"].effects().contrast("party", "D", "R")
    recorded["contrast"] = contrast[["difference", "lower", "upper"]].to_numpy().tolist()
    (HERE / "version_2.json").write_text(json.dumps(recorded))
    for name, fit in fits.items():
        fit.save(HERE / f"version_2_{name}.nc")
    wu.collapse(declare(corpus())).sample(**BRIEF, checkpoint=HERE / "version_2_collapsed.nc")
    parts = {"calls": interface.library() | interface.command(), "bases": interface.base_classes()}
    for part, names in parts.items():
        lines = ",\n".join(f"{json.dumps(n)}: {json.dumps(names[n])}" for n in sorted(names))
        (HERE.parent / "released" / f"{part}.json").write_text(f"{{\n{lines}\n}}\n")
