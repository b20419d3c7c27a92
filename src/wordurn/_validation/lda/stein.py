"""Stein's identity ties draws of theta and phi to the gradient of the PyMC twin.

Write a row p of either table as the softmax of free coordinates, and let u be the gradient of the
log posterior in them. Integration by parts gives E[h(p_k) u_k + h'(p_k) p_k (1 - p_k)] = 0 for any
smooth h that grows slowly, in every mode. No sampling by PyMC is needed.
"""

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.priors import Priors
from wordurn._validation.lda.breakdown import Line, by_frequency, by_length
from wordurn._validation.lda.states import WholeState

_FLOOR = 1e-150  # The product of two is still a normal float, and h cannot tell it from 0.


class Stein:
    unit = "Stein residual a document"

    def __init__(self, corpus: Corpus, priors: Priors) -> None:
        from wordurn._models.lda.twin import TwinGradient

        self.corpus, self.gradient = corpus, TwinGradient(corpus)
        frequencies = np.bincount(corpus.terms, minlength=corpus.n_terms)
        self.lines: list[Line] = []
        self.members = [
            self._add_lines("theta", "all documents", *by_length(corpus.lengths), priors.n_topics),
            self._add_lines("phi", "all terms", *by_frequency(frequencies), priors.n_topics),
        ]

    def _add_lines(
        self, name: str, whole: str, groups: Array, names: list[str], topics: int
    ) -> Floats:
        """Returns which rows, of documents or of terms, each group holds."""
        members = {whole: np.ones(len(groups))}
        members |= {names[group]: 1.0 * (groups == group) for group in np.unique(groups)}
        for kind in ("small", "large"):
            statistic = f"{kind} values of {name}"
            self.lines += [
                Line(group, statistic, int(rows.sum())) for group, rows in members.items()
            ]
            self.lines += [Line(f"topic {k}", statistic, len(groups)) for k in range(topics)]
        return np.array(list(members.values()))

    def __call__(self, state: WholeState) -> Floats:
        theta, phi = (np.maximum(table, _FLOOR) for table in (state.theta, state.phi))
        theta, phi = (table / table.sum(axis=1, keepdims=True) for table in (theta, phi))
        alpha, beta = (
            np.broadcast_to(state.alpha, theta.shape),
            np.broadcast_to(state.beta, phi.shape),
        )
        by_theta, by_phi = self.gradient(theta, phi, alpha, beta)
        # A row's scale turns its values into counts. It must not depend on the row itself.
        lengths = self.corpus.lengths
        of_theta = _terms(theta, by_theta, lengths + alpha.sum(axis=1))
        of_phi = _terms(phi, by_phi, lengths @ theta + beta.sum(axis=1)).swapaxes(-1, -2)
        sums = []
        for terms, members in zip((of_theta, of_phi), self.members, strict=True):
            by_group, by_topic = terms.sum(axis=-1) @ members.T, terms.sum(axis=-2)
            sums.append(np.concatenate([by_group, by_topic], axis=-1).reshape(2, -1))
        return np.hstack(sums)


def _terms(p: Floats, gradient: Floats, scale: Floats) -> Floats:
    """(Term, its rough variance) × (h for small values, h for large ones) × the shape of `p`."""
    pull = p * gradient + 1  # The 1 is from the Jacobian of the softmax.
    u = pull - p * pull.sum(axis=1, keepdims=True)
    count = p * scale[:, None]
    small, large = 1 / (1 + count), np.log1p(count)
    slope = count * small * (1 - p)
    terms = [small * (u - slope), large * u + slope]
    return np.array([terms, [small**2 * pull / 2, large**2 * pull / 2]])
