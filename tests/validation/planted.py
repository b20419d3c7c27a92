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
# No toy shows these.
BUGS_OF_SIZE = {
    "128 tokens": "only a document's first 128 tokens resampled",
    "8-bit counts": "counts that wrap at 256",
    "8-bit terms": "term numbers kept in a byte",
    "16-bit counts": "counts that wrap at 65,536",
    "16-bit terms": "term numbers kept in 16 bits",
    "16-bit documents": "document numbers kept in 16 bits",
    "8-bit topics": "topic numbers kept in a byte",
    "lookup table": "counts read from a table that stops at 1,023",
    "last block": "the tokens after the last whole block of 1,024 never resampled",
    "one alpha": "an unequal alpha replaced by its mean",
    "one beta": "the first topic's beta used for every topic",
    "8-bit draws": "a right z, but theta drawn from counts kept in a byte",
}


@numba.njit(nogil=True, cache=True)
def _chain(rng, pool, documents, terms, moving, z, alpha, beta, flags, limits, tune, thin, out):
    left_in, k_for_v, no_denominator, last_topic, recycled, stale = flags
    count_mask, most_count, topic_mask = limits
    n_terms, n_topics = beta.shape
    n_tokens, threads = len(z), 2 if stale else 1
    n_dk = np.zeros((documents.max() + 1, n_topics), np.int64)
    n_wk = np.zeros((threads, n_terms + 1, n_topics), np.int64)  # the last row holds the totals
    running = np.zeros(n_topics)
    beta_sums = beta.sum(axis=0) * (n_topics / n_terms if k_for_v else 1)
    for sweep in range(tune + thin * len(out)):
        if sweep == 0 or stale:
            n_dk[:] = 0
            n_wk[:] = 0
            for i in range(n_tokens):
                n_dk[documents[i], z[i]] += 1
                for thread in range(threads):
                    n_wk[thread, terms[i], z[i]] += 1
                    n_wk[thread, n_terms, z[i]] += 1
        for i in moving:
            d, w, old = documents[i], terms[i], z[i]
            thread = d & stale
            n_dk[d, old] -= 1
            n_wk[thread, w, old] -= 1
            n_wk[thread, n_terms, old] -= 1
            total = 0.0
            for k in range(n_topics - last_topic):
                own = left_in and k == old
                weight = min(n_dk[d, k] & count_mask, most_count) + own + alpha[k]
                weight *= min(n_wk[thread, w, k] & count_mask, most_count) + own + beta[w, k]
                if not no_denominator:
                    weight /= n_wk[thread, n_terms, k] + own + beta_sums[k]
                total += weight
                running[k] = total
            uniform = pool[int(rng.random() * len(pool))] if recycled else rng.random()
            new = 0
            while running[new] < uniform * total:
                new += 1
            z[i] = new = new & topic_mask
            n_dk[d, new] += 1
            n_wk[thread, w, new] += 1
            n_wk[thread, n_terms, new] += 1
        if sweep >= tune and (sweep - tune) % thin == thin - 1:
            for i in range(n_tokens):
                out[(sweep - tune) // thin, i] = z[i]


def _counts(rows, n_rows, z, n_topics):
    """Chain × draw × row × topic."""
    states = np.arange(z[..., 0].size).reshape(*z.shape[:2], 1)
    cells = (states * n_rows + rows) * n_topics + z
    flat = np.bincount(cells.ravel(), minlength=states.size * n_rows * n_topics)
    return flat.reshape(*z.shape[:2], n_rows, n_topics)


@dataclass(frozen=True)
class Planted:
    """A user's sampler. With no bug it is correct."""

    bug: str | None = None
    tune: int = 200
    thin: int = 10

    def __call__(self, model, corpus, *, draws, chains, random_seed, initvals=None):
        bug, rng, n_topics = self.bug, np.random.default_rng(random_seed), model.n_topics
        alpha, beta = model.alpha, model.beta
        if bug == "priors swapped":
            alpha, beta = np.mean(beta), np.mean(alpha)
        alpha = np.full(n_topics, 1.2 if bug == "alpha off" else 1.0) * alpha
        beta = (
            np.full((corpus.n_terms, n_topics), 1.2 if bug == "beta off" else 1.0)
            * np.atleast_2d(beta).T
        )
        if bug == "one alpha":
            alpha[:] = alpha.mean()
        if bug == "one beta":
            beta[:] = beta[:, :1]
        in_kernel = "token left in, K for V, no denominator, last topic, recycled, stale"
        flags = tuple(bug == name for name in in_kernel.split(", "))

        def mask(name):
            return {f"8-bit {name}": 255, f"16-bit {name}": 65_535}.get(bug, -1)

        limits = mask("counts"), 1023 if bug == "lookup table" else 2**62, mask("topics")
        documents, terms = corpus.token_documents().astype(int), corpus.terms.astype(int)
        tokens = np.arange(corpus.n_tokens)
        frozen = {
            "last token": tokens + 1 == corpus.offsets[documents + 1],
            "128 tokens": tokens - corpus.offsets[documents] >= 128,
            "last block": (tokens >= len(tokens) // 1024 * 1024) & (len(tokens) > 1024),
        }.get(bug, tokens < 0)
        seen = documents & mask("documents"), terms & mask("terms"), tokens[~frozen]
        schedule = (self.tune, self.thin) if initvals is None else (0, 1)
        z, pool = np.empty((chains, draws, corpus.n_tokens), np.int64), rng.random(256)
        for out in z:
            start = rng.integers(n_topics, size=len(terms)) if initvals is None else initvals
            state = np.array(start, np.int64)
            _chain(rng, pool, *seen, state, alpha, beta, flags, limits, *schedule, out)

        theta = _counts(documents, corpus.n_documents, z, n_topics) & mask("draws")
        theta = theta + (1e-3 if bug == "no prior in draws" else alpha)
        phi = (_counts(terms, corpus.n_terms, z, n_topics) + beta).swapaxes(-1, -2)
        if bug != "smoothed":
            theta, phi = rng.gamma(theta) + 1e-300, rng.gamma(phi) + 1e-300
        if bug == "mislabelled":
            theta = theta[..., ::-1]
        theta, phi = (table / table.sum(axis=-1, keepdims=True) for table in (theta, phi))
        return {"theta": theta, "phi": phi, "z": z}
