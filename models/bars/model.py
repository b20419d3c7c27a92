"""Griffiths and Steyvers's bars: topics that can be seen, as rows and columns of a grid."""

import numpy as np
from numpy.testing import assert_array_less
from scipy.optimize import linear_sum_assignment

import wordurn as wu

SIDE = 5


def main() -> None:
    rows = np.repeat(np.eye(SIDE), SIDE, axis=1)
    columns = np.tile(np.eye(SIDE), SIDE)
    bars = np.vstack([rows, columns]) / SIDE
    rng = np.random.default_rng(1)
    images = rng.multinomial(100, rng.dirichlet(np.ones(len(bars)), 500) @ bars)

    lda = wu.LDA(n_topics=len(bars), alpha=1, beta=0.1)
    corpus = wu.Corpus.from_counts(images)
    fit = lda.sample(corpus, draws=20, tune=300, cores=1, random_seed=1, progressbar=False)

    phi = fit.phi.to_numpy()
    distances = np.abs(bars[:, None] - phi).sum(axis=2) / 2
    matches = linear_sum_assignment(distances)
    for line in phi[matches[1]].reshape(-1, SIDE, SIDE).swapaxes(0, 1):
        print("  ".join("".join("#" if p > 0.1 else "." for p in cells) for cells in line))
    print(f"No topic misplaces more than {distances[matches].max():.1%} of its probability.")

    assert np.array_equal(phi[matches[1]] > 0.1, bars > 0)
    assert_array_less(distances[matches], 0.1)


if __name__ == "__main__":
    main()
