"""A Metropolis move that exchanges two topics throughout one document.

Under a small alpha, a short document sits in one topic, and moving a token at a time seldom takes
it to another that fits as well.
"""

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import borrowing
from wordurn._engine.generator import uniform

# A longer document would hardly ever accept an exchange.
LONGEST = 64
UNIFORMS = 3  # For each lane.


@borrowing
def swap_topics(
    alpha: Floats,
    table: Floats,
    tokens: Array,
    z: Array,
    span: tuple[int, int],
    key: np.uint64,
    counter: int,
) -> bool:
    """In each lane, try to exchange a random token's topic with one drawn by its term's phi.

    Returns whether z changed.
    """
    start, stop = span
    changed = False
    for lane in range(z.shape[1]):
        first = counter + UNIFORMS * lane
        chosen = start + int(uniform(key, first) * (stop - start))
        term, one, total = tokens[chosen], int(z[chosen, lane]), 0.0
        for topic in range(len(alpha)):
            total += table[term, topic, lane]
        other, left = 0, uniform(key, first + 1) * total - table[term, 0, lane]
        while left >= 0 and other < len(alpha) - 1:
            other += 1
            left -= table[term, other, lane]
        if other == one:
            continue

        # The ratio is exp(logs) * product. It starts as that of the two proposals.
        logs, product = 0.0, table[term, one, lane] / table[term, other, lane]
        seen_one, seen_other = 0, 0
        for token in range(start, stop):
            if z[token, lane] == one:
                old, new, seen = one, other, seen_one
                seen_one += 1
            elif z[token, lane] == other:
                old, new, seen = other, one, seen_other
                seen_other += 1
            else:
                continue
            if not 1e-30 < product < 1e30:
                logs, product = logs + np.log(product), 1.0
            gained = table[tokens[token], new, lane] * (alpha[new, lane] + seen)
            product *= gained / (table[tokens[token], old, lane] * (alpha[old, lane] + seen))
        if uniform(key, first + 2) < np.exp(logs + np.log(product)):
            changed = True
            for token in range(start, stop):
                if z[token, lane] == one or z[token, lane] == other:
                    z[token, lane] = one + other - z[token, lane]
    return changed
