"""The collapsed Gibbs sampler, stated plainly. The tuned kernels are tested against it."""

from collections.abc import Iterator

import numpy as np

from wordurn._core.arrays import Array, Floats


def sweeps(
    documents: Array, terms: Array, alpha: Floats, beta: Floats, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield every token's topic after each sweep. `beta` is topics × terms.

    p(z_i = k | the rest) ∝ (n_dk + alpha_k) (n_kw + beta_kw) / (n_k + Σ_v beta_kv),
    where no count includes token i.
    """
    z = rng.integers(len(alpha), size=len(terms))
    n_dk, n_kw = np.zeros((documents.max() + 1, len(alpha))), np.zeros(beta.shape)
    np.add.at(n_dk, (documents, z), 1)
    np.add.at(n_kw, (z, terms), 1)
    n_k, beta_sums = n_kw.sum(axis=1), beta.sum(axis=1)
    while True:
        for i, (d, w) in enumerate(zip(documents, terms, strict=True)):
            n_dk[d, z[i]] -= 1
            n_kw[z[i], w] -= 1
            n_k[z[i]] -= 1
            running = np.cumsum((n_dk[d] + alpha) * (n_kw[:, w] + beta[:, w]) / (n_k + beta_sums))
            z[i] = np.searchsorted(running, rng.random() * running[-1])
            n_dk[d, z[i]] += 1
            n_kw[z[i], w] += 1
            n_k[z[i]] += 1
        yield z.copy()
