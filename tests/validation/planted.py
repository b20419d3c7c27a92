"""A plain collapsed sampler for LDA that can be given one realistic bug."""

from dataclasses import dataclass

import numba
import numpy as np

BUGS = {
    "token left in": "the current token left in the counts",
    "K for V": "K * beta for V * beta",
    "no denominator": "the denominator dropped",
    "priors swapped": "alpha and beta swapped",
    "alpha off": "alpha 20% too large",
    "beta off": "beta 20% too large",
    "last topic": "the last topic never drawn",
    "recycled": "a pool of 256 random numbers, recycled",
    "smoothed": "smoothed counts passed off as draws",
    "stale": "counts that are stale across two threads",
    "last token": "each document's last token never resampled",
    "no prior in draws": "theta drawn from the counts with a negligible prior",
    "mislabelled": "theta's topics numbered differently from phi's",
}


@numba.njit(nogil=True)
def _chain(rng, pool, documents, terms, z, alpha, beta, shape, flags, tune, thin, out):
    left_in, k_for_v, no_denominator, last_topic, recycled, stale, last_token = flags
    n_documents, n_topics, n_terms = shape
    n_tokens, threads = len(z), 2 if stale else 1
    n_dk = np.zeros((n_documents, n_topics))
    n_wk = np.zeros((threads, n_terms + 1, n_topics))  # the last row holds each topic's total
    running = np.zeros(n_topics)
    beta_sum = beta * (n_topics if k_for_v else n_terms)
    for sweep in range(tune + thin * len(out)):
        if sweep == 0 or stale:
            n_dk[:] = 0.0
            n_wk[:] = 0.0
            for i in range(n_tokens):
                n_dk[documents[i], z[i]] += 1
                for thread in range(threads):
                    n_wk[thread, terms[i], z[i]] += 1
                    n_wk[thread, n_terms, z[i]] += 1
        for i in range(n_tokens):
            d, w, old = documents[i], terms[i], z[i]
            if last_token and (i == n_tokens - 1 or documents[i + 1] != d):
                continue
            thread = d % threads
            n_dk[d, old] -= 1
            n_wk[thread, w, old] -= 1
            n_wk[thread, n_terms, old] -= 1
            total = 0.0
            for k in range(n_topics - last_topic):
                own = left_in and k == old
                weight = (n_dk[d, k] + own + alpha) * (n_wk[thread, w, k] + own + beta)
                if not no_denominator:
                    weight /= n_wk[thread, n_terms, k] + own + beta_sum
                total += weight
                running[k] = total
            uniform = pool[int(rng.random() * len(pool))] if recycled else rng.random()
            new = 0
            while running[new] < uniform * total:
                new += 1
            z[i] = new
            n_dk[d, new] += 1
            n_wk[thread, w, new] += 1
            n_wk[thread, n_terms, new] += 1
        if sweep >= tune:
            for i in range(n_tokens):
                out[(sweep - tune) // thin, i] = z[i]


@dataclass(frozen=True)
class Planted:
    """A user's sampler for symmetric priors. With no bug it is correct."""

    bug: str | None = None

    def __call__(self, model, corpus, *, draws, chains, random_seed, initvals=None):
        bug, rng = self.bug, np.random.default_rng(random_seed)
        alpha = model.alpha * (1.2 if bug == "alpha off" else 1)
        beta = model.beta * (1.2 if bug == "beta off" else 1)
        if bug == "priors swapped":
            alpha, beta = beta, alpha
        in_kernel = (
            "token left in, K for V, no denominator, last topic, recycled, stale, last token"
        )
        flags = tuple(bug == name for name in in_kernel.split(", "))
        n_topics, documents, terms = model.n_topics, corpus.token_documents(), corpus.terms
        shape = corpus.n_documents, n_topics, corpus.n_terms
        tune, thin = (200, 10) if initvals is None else (0, 1)
        z = np.empty((chains, draws, corpus.n_tokens), np.int64)
        pool, terms = rng.random(256), np.array(terms)
        for out in z:
            start = rng.integers(n_topics, size=len(terms)) if initvals is None else initvals
            state = np.array(start, np.int64)
            _chain(rng, pool, documents, terms, state, alpha, beta, shape, flags, tune, thin, out)

        one_hot = 1.0 * (z[..., None] == np.arange(n_topics))
        theta = np.eye(corpus.n_documents)[documents].T @ one_hot
        theta += 1e-3 if bug == "no prior in draws" else alpha
        phi = one_hot.swapaxes(-1, -2) @ np.eye(corpus.n_terms)[terms] + beta
        if bug != "smoothed":
            theta, phi = rng.gamma(theta) + 1e-300, rng.gamma(phi) + 1e-300
        if bug == "mislabelled":
            theta = theta[..., ::-1]
        theta, phi = (table / table.sum(axis=-1, keepdims=True) for table in (theta, phi))
        return {"theta": theta, "phi": phi, "z": z}
