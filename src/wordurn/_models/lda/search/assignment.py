"""From a search's topics to a topic for each token."""

import numpy as np

from wordurn._core.arrays import Array, label_dtype
from wordurn._core.jit import compiled
from wordurn._models.lda.search.bags import by_document
from wordurn._models.lda.search.solution import Smoothing, folded_in


def assign(
    column_of_term: Array,
    evidence: Array,
    priors: Smoothing,
    terms: Array,
    offsets: Array,
    rng: np.random.Generator,
) -> Array:
    """Draw z for the documents between `offsets`, given the `evidence` of the searched terms."""
    bags = by_document(terms, offsets, np.arange(len(offsets) - 1), column_of_term)
    theta, phi = folded_in(evidence, bags, priors)
    columns = column_of_term[terms[offsets[0] : offsets[-1]]]
    z = np.empty(len(columns), label_dtype(evidence.shape[1]))
    _draw(columns, offsets - offsets[0], theta, phi, rng.random(len(z)), z)
    return z


@compiled
def _draw(
    columns: Array, offsets: Array, theta: Array, phi: Array, uniforms: Array, z: Array
) -> None:
    """A term that the search left out follows its document."""
    n_topics = theta.shape[1]
    sums = np.empty(n_topics, np.float32)
    for document in range(len(theta)):
        for token in range(offsets[document], offsets[document + 1]):
            column, total = columns[token], np.float32(0)
            for topic in range(n_topics):
                weight = theta[document, topic]
                total += weight * phi[column, topic] if column >= 0 else weight
                sums[topic] = total
            target, below = np.float32(uniforms[token]) * total, 0
            for topic in range(n_topics - 1):
                below += sums[topic] < target
            z[token] = below
