"""How often intervals for an effect are right, and what they cost.

python benchmarks/effects.py coverage --replicates 100
python benchmarks/effects.py levels
python benchmarks/effects.py lengths --corpora DIR
python benchmarks/effects.py shuffles
"""

import argparse
import itertools
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import wordurn as wu
from wordurn._cli.demo import addresses

N_TOPICS, N_TERMS, N_TOKENS, ALPHA = 5, 300, 10_800, 0.3
QUIET = {"cores": 1, "random_seed": 1, "progressbar": False}


class Scenario(NamedTuple):
    authors: int
    spread: float  # The standard deviation of an author's effect on each log alpha.
    effect: float  # Of party D on the first topic's.
    length: int = 20

    @property
    def formula(self) -> str:
        return "party + (1|author)" if self.spread else "party"


SCENARIOS = {
    "no effect, 12 authors": Scenario(12, 0.6, 0.0),
    "no effect, 6 authors": Scenario(6, 0.6, 0.0),
    "an effect, like authors": Scenario(12, 0.0, 1.0),
    "an effect, 12 authors": Scenario(12, 0.6, 1.0),
    "an effect, like authors, 8 tokens": Scenario(12, 0.0, 1.0, 8),
}


def draw_theta(rng: np.random.Generator, alpha: np.ndarray) -> np.ndarray:
    return np.array([rng.dirichlet(row) for row in alpha])


def draw_corpus(
    rng: np.random.Generator, theta: np.ndarray, phi: np.ndarray, length: int, **metadata: object
) -> wu.Corpus:
    counts = [rng.multinomial(length, row @ phi) for row in theta]
    terms = [f"w{term}" for term in range(phi.shape[1])]
    return wu.Corpus.from_tokens(
        [np.repeat(terms, row).tolist() for row in counts], metadata=metadata
    )


def true_differences(scenario: Scenario) -> np.ndarray:
    logs = scenario.spread * np.random.default_rng(0).standard_normal((400_000, N_TOPICS))
    raised = logs + scenario.effect * np.eye(N_TOPICS)[0]
    return (special.softmax(raised, axis=1) - special.softmax(logs, axis=1)).mean(axis=0)


type Answer = tuple[pd.DataFrame, np.ndarray]  # phi, and [topic, difference, lower or upper]


def ours(corpus: wu.Corpus, scenario: Scenario, seed: int, *, joint: bool) -> Answer:
    model = wu.LDA(N_TOPICS, prevalence=scenario.formula if joint else None)
    fit = model.sample(corpus, **QUIET | {"random_seed": seed})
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
    "joint": lambda *given: ours(*given, joint=True),
    "afterwards": lambda *given: ours(*given, joint=False),
    "STM": stm,
    "DMR": dmr,
}


def replicate(scenario: Scenario, seed: int, routes: list[str]) -> np.ndarray:
    """[route, true topic, error, lower or upper]

    The error is the estimate less the same difference of the true proportions. That has the
    population's as its mean, and takes most of the noise out of a bias.
    """
    rng, author = (
        np.random.default_rng(seed),
        np.arange(N_TOKENS // scenario.length) % scenario.authors,
    )
    phi, is_d = rng.dirichlet(np.full(N_TERMS, 0.1), N_TOPICS), author % 2 == 0
    logs = scenario.spread * rng.standard_normal((scenario.authors, N_TOPICS))[author]
    logs[:, 0] += scenario.effect * is_d
    party = np.where(is_d, "D", "R")
    theta = draw_theta(rng, ALPHA * np.exp(logs))
    corpus = draw_corpus(rng, theta, phi, scenario.length, author=author, party=party)
    found = []
    for route in routes:
        topics, rows = ROUTES[route](corpus, scenario, seed)
        terms = [int(term[1:]) for term in topics.columns]
        overlap = np.sqrt(phi[:, terms]) @ np.sqrt(topics.to_numpy()).T
        found.append(rows[optimize.linear_sum_assignment(overlap, maximize=True)[1]])
    answers = np.array(found)
    answers[..., 0] -= theta[is_d].mean(axis=0) - theta[~is_d].mean(axis=0)
    return answers


def coverage(replicates: int, names: list[str], wanted: list[str]) -> None:
    print("| corpora | route | bias of the first topic | it is covered | all topics are covered |")
    for name in names:
        scenario = SCENARIOS[name]  # DMR has no effects of authors.
        routes = [route for route in wanted if route != "DMR" or not scenario.spread]
        truth = true_differences(scenario)
        found = np.array([replicate(scenario, seed, routes) for seed in range(replicates)])
        for route, (errors, lower, upper) in zip(routes, found.transpose(1, 3, 0, 2), strict=True):
            covered = np.where(np.isnan(lower), np.nan, (lower <= truth) & (truth <= upper))
            cells = [
                f"{100 * values.mean():.1f} ± {100 * values.std(ddof=1) / np.sqrt(replicates):.1f}"
                for values in (errors[:, 0], covered[:, 0], covered.mean(axis=1))
            ]
            print(f"| {name}, {100 * truth[0]:.1f} | {route} | {' | '.join(cells)} |", flush=True)


def timed[T](work: Callable[[], T]) -> tuple[float, T]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def levels() -> None:
    rng = np.random.default_rng(1)
    phi = rng.dirichlet(np.full(N_TERMS, 0.1), N_TOPICS)
    for count in 3, 19, 95, 190:  # The first compiles.
        level = np.arange(1900) % count
        alpha = ALPHA * np.exp(rng.normal(0, 0.5, (count, N_TOPICS)))[level]
        corpus = draw_corpus(rng, draw_theta(rng, alpha), phi, 20, level=level.astype(str))
        sample = partial(wu.LDA(N_TOPICS, prevalence="level").sample, tune=100, draws=50, chains=2)
        print(f"{count} levels: {timed(partial(sample, corpus, **QUIET))[0]:.2f} s")


def with_samples(corpus: wu.Corpus, group: np.ndarray, most: int) -> wu.Corpus:
    """Documents of 30 tokens or more, and then four samples of ten tokens from each."""
    rng = np.random.default_rng(0)
    chosen = rng.permutation(np.flatnonzero(corpus.lengths >= 30))[:most]
    whole = corpus[chosen].to_tokens()
    short = [rng.choice(tokens, 10, replace=False).tolist() for tokens in whole * 4]
    metadata = {
        "group": np.tile(group[chosen], 5),
        "short": np.arange(5 * len(whole)) >= len(whole),
    }
    return wu.Corpus.from_tokens(whole + short, metadata=metadata)


def lengths(corpora: Path) -> None:
    """The slope, across topics, of the effects found on those counted in the whole documents."""
    news, union = wu.read_corpus(corpora / "ap/ap.dat"), addresses()
    has_percent = news.to_counts()[:, [news.vocabulary.index("percent")]].toarray().ravel() > 0
    studies = {
        "AP, says 'percent'": with_samples(news, has_percent, 2000),
        "Union, after 1900": with_samples(union, (union.metadata["year"] > 1900).to_numpy(), 4000),
    }
    for (name, corpus), formula in itertools.product(studies.items(), [None, "group * short"]):
        fit = wu.LDA(20, prevalence=formula).sample(corpus, store_assignments=True, **QUIET)
        tree, documents = fit.to_datatree(var_names=["z"]), corpus.token_documents()
        group, short = (corpus.metadata[column].to_numpy() for column in ("group", "short"))
        sides = [side & ~short for side in (group, ~group)]
        weights = (sides[0] / sides[0].sum() - sides[1] / sides[1].sum()) / corpus.lengths
        z = tree["posterior/z"].isel(draw=slice(None, None, 20)).to_numpy()
        by_chain = np.mean(
            [[np.bincount(one, weights[documents], 20) for one in own] for own in z], 1
        )
        counted = np.average(by_chain, axis=0, weights=tree["stability/pooled"])
        effects = fit.effects("group * short", cluster=False)
        found = [effects.contrast("group", True, False, at={"short": at}) for at in (False, True)]
        slopes = [table["difference"] @ counted / (counted @ counted) for table in found]
        print(f"{name}, prevalence={formula}: whole {slopes[0]:.3f}, short {slopes[1]:.3f}")


def shuffles(replicates: int) -> None:
    """Presidents of the State of the Union get a party at random. Clusters are left to be found."""
    corpus, rng = addresses(), np.random.default_rng(0)
    seconds, fit = timed(lambda: _aligned(wu.LDA(20).sample(corpus, **QUIET)))
    took, _ = timed(lambda: fit.effects("party + bs(year, df=5)").summary())
    print(f"Effects take {took / seconds:.1%} of the fit's time.")
    codes, presidents = pd.factorize(corpus.metadata["president"])
    for cluster in None, False:
        false = []
        for _ in range(replicates):
            labelled = fit.with_metadata({"side": rng.permutation(len(presidents))[codes] % 2})
            table = labelled.effects("side", cluster=cluster).contrast("side", 1, 0)
            false.append(((table["lower"] > 0) | (table["upper"] < 0)).mean())
        print(f"cluster={cluster}: {np.mean(false):.1%} ± {stats.sem(false):.1%} false effects")


def _aligned(fit: wu.Fit) -> wu.Fit:
    fit.topics()
    return fit


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["coverage", "levels", "lengths", "shuffles"])
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--routes", nargs="+", choices=ROUTES, default=list(ROUTES))
    parser.add_argument("--corpora", type=Path)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    studies = {
        "coverage": lambda: coverage(given.replicates, given.scenarios, given.routes),
        "levels": levels,
        "lengths": lambda: lengths(given.corpora),
        "shuffles": lambda: shuffles(given.replicates),
    }
    studies[given.study]()
