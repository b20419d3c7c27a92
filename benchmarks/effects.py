"""How often intervals for an effect are right, and what a joint fit costs.

python benchmarks/effects.py coverage --replicates 100
python benchmarks/effects.py speed
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

import wordurn as wu

N_TOPICS, N_TERMS, N_DOCUMENTS, LENGTH, ALPHA = 5, 300, 540, 20, 0.3


class Scenario(NamedTuple):
    authors: int
    spread: float  # The standard deviation of an author's effect on each log alpha.
    effect: float  # Of party D on the first topic's.

    @property
    def formula(self) -> str:
        return "party + (1|author)" if self.spread else "party"


SCENARIOS = {
    "no effect, 12 authors": Scenario(12, 0.6, 0.0),
    "no effect, 6 authors": Scenario(6, 0.6, 0.0),
    "an effect, like authors": Scenario(12, 0.0, 1.0),
    "an effect, 12 authors": Scenario(12, 0.6, 1.0),
}


def draw_corpus(
    rng: np.random.Generator, alpha: np.ndarray, phi: np.ndarray, length: int, **metadata: object
) -> wu.Corpus:
    counts = [rng.multinomial(length, rng.dirichlet(row) @ phi) for row in alpha]
    terms = [f"w{term}" for term in range(phi.shape[1])]
    return wu.Corpus.from_tokens(
        [np.repeat(terms, row).tolist() for row in counts], metadata=metadata
    )


def true_differences(scenario: Scenario) -> np.ndarray:
    logs = scenario.spread * np.random.default_rng(0).standard_normal((400_000, N_TOPICS))
    raised = logs + scenario.effect * np.eye(N_TOPICS)[0]
    return (special.softmax(raised, axis=1) - special.softmax(logs, axis=1)).mean(axis=0)


type Answer = tuple[pd.DataFrame, np.ndarray]  # phi, and [topic, difference, lower or upper]


def ours(corpus: wu.Corpus, scenario: Scenario, seed: int, *, joint: bool, **priors: Any) -> Answer:
    model = wu.LDA(N_TOPICS, prevalence=scenario.formula if joint else None, **priors)
    fit = model.sample(corpus, chains=2, cores=1, random_seed=seed, progressbar=False)
    table = fit.effects(scenario.formula).contrast("party", "D", "R")
    return fit.phi, table[["difference", "lower", "upper"]].to_numpy()


def stm(corpus: wu.Corpus, scenario: Scenario, seed: int) -> Answer:
    import topica

    x = (corpus.metadata[["party"]] == "D").to_numpy(float)
    model, documents = (
        topica.STM(N_TOPICS, seed=seed),
        topica.Corpus.from_documents(corpus.to_tokens()),
    )
    model.fit(documents, prevalence=x, num_threads=1)
    cluster = corpus.metadata["author"].to_numpy() if scenario.spread else None
    found = topica.estimate_effect(model, x, ci=0.9, cluster=cluster, nsims=25, seed=seed)
    rows = [(one.coef[1], one.ci_low[1], one.ci_high[1]) for one in found]
    return pd.DataFrame(model.topic_word, columns=model.vocabulary), np.array(rows)


def dmr(corpus: wu.Corpus, _: Scenario, seed: int) -> Answer:
    """It has a point estimate of each coefficient, and no interval."""
    import tomotopy

    model = tomotopy.DMRModel(k=N_TOPICS, seed=seed)
    for document, party in zip(corpus.to_tokens(), corpus.metadata["party"], strict=True):
        model.add_doc(document, metadata=party)
    model.train(1000, workers=1)
    shares = [alpha / alpha.sum() for alpha in map(model.get_topic_prior, "DR")]
    phi = [model.get_topic_word_dist(topic) for topic in range(N_TOPICS)]
    rows = np.column_stack([shares[0] - shares[1], np.full((N_TOPICS, 2), np.nan)])
    return pd.DataFrame(phi, columns=list(model.used_vocabs)), rows


ROUTES: dict[str, Callable[[wu.Corpus, Scenario, int], Answer]] = {
    "joint, beta learned": lambda *given: ours(*given, joint=True, beta_hyperprior=(1, 1)),
    "joint": lambda *given: ours(*given, joint=True),
    "afterwards": lambda *given: ours(*given, joint=False),
    "STM": stm,
    "DMR": dmr,
}


def replicate(scenario: Scenario, seed: int, routes: list[str]) -> np.ndarray:
    """[route, true topic, difference, lower or upper]"""
    rng, author = np.random.default_rng(seed), np.arange(N_DOCUMENTS) % scenario.authors
    phi, is_d = rng.dirichlet(np.full(N_TERMS, 0.1), N_TOPICS), author % 2 == 0
    logs = scenario.spread * rng.standard_normal((scenario.authors, N_TOPICS))[author]
    logs[:, 0] += scenario.effect * is_d
    party = np.where(is_d, "D", "R")
    corpus = draw_corpus(rng, ALPHA * np.exp(logs), phi, LENGTH, author=author, party=party)
    found = []
    for route in routes:
        topics, rows = ROUTES[route](corpus, scenario, seed)
        terms = [int(term[1:]) for term in topics.columns]
        overlap = np.sqrt(phi[:, terms]) @ np.sqrt(topics.to_numpy()).T
        found.append(rows[optimize.linear_sum_assignment(overlap, maximize=True)[1]])
    return np.array(found)


def coverage(replicates: int, names: list[str]) -> None:
    print("| corpora | route | bias of the first topic | it is covered | all topics are covered |")
    for name in names:
        scenario, routes = SCENARIOS[name], list(ROUTES)
        routes = routes[:-1] if scenario.spread else routes  # DMR has no effects of authors.
        truth = true_differences(scenario)
        found = np.array([replicate(scenario, seed, routes) for seed in range(replicates)])
        for route, (estimates, lower, upper) in zip(
            routes, found.transpose(1, 3, 0, 2), strict=True
        ):
            covered = np.where(np.isnan(lower), np.nan, (lower <= truth) & (truth <= upper))
            cells = [
                f"{100 * values.mean():.1f} ± {100 * values.std(ddof=1) / np.sqrt(replicates):.1f}"
                for values in (estimates[:, 0] - truth[0], covered[:, 0], covered.mean(axis=1))
            ]
            print(f"| {name}, {100 * truth[0]:.1f} | {route} | {' | '.join(cells)} |", flush=True)


def timed[T](work: Callable[[], T]) -> tuple[float, T]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def speed(length: int) -> None:
    """400,000 tokens at 20 topics, with ten indicators, which are what tomotopy's DMR takes."""
    import tomotopy

    rng = np.random.default_rng(1)
    x, names = rng.integers(2, size=(400_000 // length, 10)), [f"x{i}" for i in range(10)]
    alpha = 0.1 * np.exp((x - 0.5) @ rng.normal(0, 0.5, (10, 20)))
    phi = rng.dirichlet(np.full(8000, 0.02), 20)
    corpus = draw_corpus(rng, alpha, phi, length, **dict(zip(names, x.T, strict=True)))
    formula, options = " + ".join(names), {"cores": 1, "random_seed": 1, "progressbar": False}
    models = wu.LDA(20), wu.LDA(20, prevalence=formula)
    for model in models:  # Compile.
        model.sample(corpus[:600], tune=10, draws=2, **options).effects(formula)
    plain, fit = timed(lambda: _aligned(models[0].sample(corpus, **options)))
    after, _ = timed(lambda: fit.effects(formula).contrast("x0", 1, 0))
    joint, fit = timed(lambda: _aligned(models[1].sample(corpus, **options)))
    reading, _ = timed(lambda: fit.effects().contrast("x0", 1, 0))
    tree = fit.to_datatree()
    sweeps = tree.attrs["tune"] + tree.attrs["thin"] * tree["posterior"].sizes["draw"]
    peer = tomotopy.DMRModel(k=20, seed=1)
    for document, row in zip(corpus.to_tokens(), x, strict=True):
        peer.add_doc(
            document, multi_metadata=[name for name, on in zip(names, row, strict=True) if on]
        )
    theirs, _ = timed(lambda: peer.train(sweeps, workers=1))
    print(
        f"Documents of {length} tokens, in CPU seconds: plain {plain:.1f}, joint {joint:.1f} "
        f"({joint / plain:.2f} times). tomotopy's DMR takes {theirs:.1f} for {sweeps} sweeps, "
        f"{8 * theirs / joint:.1f} times one of our 8 chains with its search. Effects take "
        f"{after / plain:.1%} of the plain fit, and {reading / joint:.1%} of the joint one."
    )


def _aligned(fit: wu.Fit) -> wu.Fit:
    fit.topics()
    return fit


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["coverage", "speed"])
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--length", type=int, default=130, help="of a document, for speed")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.study == "speed":
        speed(given.length)
    else:
        coverage(given.replicates, given.scenarios)
