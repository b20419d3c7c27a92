"""A Markov chain as one PyMC variable, for any number of sequences of any lengths."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import _support_point
from pymc.logprob.abstract import _logprob
from pytensor.tensor.random.op import RandomVariable

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._models.declared.declaration.refusal import Variable


class MarkovChainRV(RandomVariable):  # type: ignore[misc]
    """The last parameter is true at the first position of each sequence."""

    name = "markov_chain"
    signature = "(k),(k,k),(n)->(n)"
    dtype = "int64"
    _print_name = ("MarkovChain", "\\operatorname{MarkovChain}")

    @classmethod
    def rng_fn(
        cls,
        rng: np.random.Generator,
        start: Floats,
        transition: Floats,
        first: Array,
        size: tuple[int, ...] | None,
    ) -> Array:
        batch = size or np.broadcast_shapes(
            start.shape[:-1], transition.shape[:-2], first.shape[:-1]
        )
        width, states = start.shape[-1], np.zeros((*batch, first.shape[-1]), np.int64)
        transition = np.broadcast_to(transition, (*batch, width, width))
        places = np.indices(batch, sparse=True)
        for position in range(first.shape[-1]):
            onward = transition[(*places, states[..., position - 1])]
            sums = np.where(first[..., position, None], start, onward).cumsum(axis=-1)
            states[..., position] = (sums[..., :-1] < rng.random((*batch, 1))).sum(axis=-1)
        return states


class MarkovChain(pm.distributions.Discrete):  # type: ignore[misc]
    """The states of Markov chains laid end to end, as a PyMC distribution.

    Each sequence draws its first state from `start`, and every later one from the row of
    `transition` that the state before it picks. `collapse` integrates out both.

    Parameters
    ----------
    name : str
        The variable's name.
    start : tensor_like
        The probability of each first state.
    transition : tensor_like
        States × states. Row `j` holds the probabilities of the state that follows `j`.
    lengths : array_like of int
        The length of each sequence, such as `corpus.lengths`.
    **kwargs
        What any PyMC distribution takes, such as `dims` and `observed`.

    Returns
    -------
    TensorVariable
        A vector with one state for each position of each sequence.

    Examples
    --------
    >>> import numpy as np, pymc as pm, wordurn as wu
    >>> with pm.Model() as model:
    ...     move = pm.Dirichlet("move", np.ones(2), shape=(2, 2))
    ...     phi = pm.Dirichlet("phi", np.ones(3), shape=(2, 3))
    ...     z = wu.MarkovChain("z", [0.5, 0.5], move, lengths=[3, 2])
    ...     w = pm.Categorical("w", phi[z], observed=[0, 0, 1, 2, 2])
    >>> wu.collapse(model).sample(draws=5, progressbar=False).posterior["z"].shape
    (8, 5, 5)
    """

    rv_op = MarkovChainRV()

    def __new__(
        cls, name: str, start: Variable, transition: Variable, lengths: ArrayLike, **kwargs: object
    ) -> Variable:
        return super().__new__(cls, name, start, transition, lengths, **kwargs)

    @classmethod
    def dist(
        cls, start: Variable, transition: Variable, lengths: ArrayLike, **kwargs: object
    ) -> Variable:
        """The distribution outside a model.

        Parameters
        ----------
        start, transition, lengths, **kwargs
            As for the class.

        Returns
        -------
        TensorVariable
            A vector with one state for each position of each sequence.
        """
        start, transition = pt.as_tensor_variable(start), pt.as_tensor_variable(transition)
        if (start.ndim, transition.ndim) != (1, 2):
            raise InputError(
                f"start must be a vector and transition a matrix, but they have {start.ndim} and "
                f"{transition.ndim} axes."
            )
        sizes = checks.counts("lengths", lengths).astype(np.int64).ravel()
        first = np.zeros(sizes.sum(), bool)
        first[(np.cumsum(sizes) - sizes)[sizes > 0]] = True
        return super().dist([start, transition, first], **kwargs)


@_support_point.register(MarkovChainRV)  # type: ignore[untyped-decorator]
def _first_states(op: MarkovChainRV, rv: Variable, *inputs: Variable) -> Variable:
    return pt.zeros_like(rv)


@_logprob.register(MarkovChainRV)  # type: ignore[untyped-decorator]
def _log_probability(
    op: MarkovChainRV, values: list[Variable], *inputs: Variable, **kwargs: object
) -> Variable:
    (value,), (start, transition, first) = values, inputs[-3:]
    states = pt.clip(value, 0, start.shape[-1] - 1)

    def of_one(states: Variable, start: Variable, rows: Variable, first: Variable) -> Variable:
        before = states[pt.maximum(pt.arange(states.shape[0]) - 1, 0)]
        return pt.log(pt.where(first, start[states], rows[before, states])).sum()

    total = pt.vectorize(of_one, "(n),(k),(k,k),(n)->()")(states, start, transition, first)
    return check_parameters(
        pt.where(pt.eq(states, value).all(axis=-1), total, -np.inf),
        pt.isclose(start.sum(axis=-1), 1),
        pt.isclose(transition.sum(axis=-1), 1),
        msg="start and each row of transition sum to 1",
    )
