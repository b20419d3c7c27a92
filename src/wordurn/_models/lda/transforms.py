"""Coordinates in which NUTS can cross a sparse Dirichlet."""

from typing import Any

import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

_LOG_FLOOR = -340.0  # the product of two floored probabilities is still a normal float


class SinhStickBreaking(Transform):  # type: ignore[misc]
    """Stick-breaking, with each stick's logit as the sinh of a free coordinate.

    Under a concentration `a`, a logit has a tail of length 1/a beside a core of length 1, and no
    one step size suits both. The sinh shortens the tail to log(1/a). For Dirichlet variables only.
    """

    name = "sinhsticks"  # PyMC splits value names at underscores
    ndim_supp = 1

    def __init__(self, scale: float = 4.0) -> None:
        self.scale = scale

    def forward(self, value: Any, *inputs: Any) -> Any:
        value = pt.maximum(value, pt.exp(_LOG_FLOOR))
        rest = pt.cumsum(value[..., :0:-1], axis=-1)[..., ::-1]
        logit = pt.log(value[..., :-1]) - pt.log(rest)
        return self.scale * pt.arcsinh((logit - _even_logits(logit)) / self.scale)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return pt.exp(pt.maximum(self._log_shares(value), _LOG_FLOOR))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        log_shares = self._log_shares(value)
        # The Dirichlet's density sees the floored shares. This puts back what the floor took, so
        # the density of the free coordinates is exact even where a share underflows.
        lost = (inputs[-1] - 1) * (log_shares - pt.maximum(log_shares, _LOG_FLOOR))
        stretch = pt.log(pt.cosh(value / self.scale))
        return pt.sum(log_shares + lost, axis=-1) + pt.sum(stretch, axis=-1)

    def _log_shares(self, value: Any) -> Any:
        logit = _even_logits(value) + self.scale * pt.sinh(value / self.scale)
        edge = pt.zeros((*tuple(value.shape)[:-1], 1))
        taken = pt.concatenate([-pt.softplus(-logit), edge], axis=-1)
        left = pt.concatenate([edge, pt.cumsum(-pt.softplus(logit), axis=-1)], axis=-1)
        return taken + left


def _even_logits(sticks: Any) -> Any:
    """The logits that give every share the same size."""
    return -pt.log(pt.arange(sticks.shape[-1], 0, -1, dtype="float64"))
