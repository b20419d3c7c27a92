"""A die that favours six: the Dirichlet posterior, and the evidence that it is loaded."""

from fractions import Fraction
from math import comb, factorial, log, prod

from numpy.testing import assert_allclose

import wordurn as wu

ROLLS = {1: 6, 2: 8, 3: 7, 4: 9, 5: 6, 6: 24}


def main() -> None:
    prior = wu.DirichletMultinomial(alpha=1, categories=range(1, 7))
    posterior = prior.update(ROLLS)
    print(posterior)
    assert_allclose(posterior.mean(), [(count + 1) / 66 for count in ROLLS.values()])
    assert_allclose(prior.map(ROLLS)[6], 24 / 60)

    # A flat prior makes all the ways to share 60 rolls among 6 faces equally likely.
    counts = Fraction(1, comb(65, 5))
    sequence = counts * prod(map(factorial, ROLLS.values())) / factorial(60)
    assert_allclose(prior.log_evidence(ROLLS, of="counts"), log(counts))
    assert_allclose(prior.log_evidence(ROLLS, of="sequence"), log(sequence))

    factor = wu.bayes_factor(prior, prior.at([1 / 6] * 6), ROLLS)
    print(f"The rolls are {factor:.1f} times as probable if the die is loaded as if it is fair.")
    assert_allclose(factor, float(sequence * 6**60))


if __name__ == "__main__":
    main()
