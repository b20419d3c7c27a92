"""Two families of distributions, as SciPy's, that it lacks or has wrong."""

from typing import Any

import numpy as np
from scipy import special, stats

from wordurn._core.arrays import Array, Floats

_NODES = np.linspace(-8, 8, 321)  # of a standard Normal
_WEIGHTS = special.softmax(-(_NODES**2) / 2)
_WIDE = 20


class _GeneralizedGamma(type(stats.gengamma)):  # type: ignore[misc]
    """SciPy's gives numbers, even negative ones, for moments that do not exist."""

    def _munp(self, n: int, a: Floats, c: Floats) -> Floats:
        return np.where(a + n / c > 0, special.poch(a, n / c), np.inf)


class _NormalPlusRoot(stats.rv_continuous):  # type: ignore[misc]
    """A standard Normal, plus d times the root of a Gamma(a): a mean in units of an unknown sd."""

    def _argcheck(self, a: Floats, d: Floats) -> Array:
        return (a > 0) & np.isfinite(d)

    def _average(self, x: Floats, a: Floats, d: Floats, *, is_density: bool) -> Any:
        """Over the narrower of the two terms, of the other's distribution."""
        x, a, d = (np.asarray(each)[..., None] for each in (x, a, d))
        rest = x - d * np.sqrt(special.gammainccinv(a, special.ndtr(_NODES)))
        with np.errstate(all="ignore"):
            root = np.maximum((x - _NODES) / d, 0)
            if is_density:
                narrow = np.exp(-(rest**2) / 2) / np.sqrt(2 * np.pi)
                logs = special.xlogy(2 * a - 1, root) - root**2 - special.gammaln(a)
                wide = np.where(root > 0, 2 * np.exp(logs) / np.abs(d), 0)
            else:
                narrow, below = special.ndtr(rest), special.gammainc(a, root**2)
                wide = np.where(d > 0, below, 1 - below)
        return np.where(np.abs(d) > _WIDE, wide, narrow) @ _WEIGHTS

    def _cdf(self, x: Floats, a: Floats, d: Floats) -> Any:
        return self._average(x, a, d, is_density=False)

    def _pdf(self, x: Floats, a: Floats, d: Floats) -> Any:
        return self._average(x, a, d, is_density=True)

    def _stats(self, a: Floats, d: Floats) -> tuple[Floats, Floats, None, None]:
        root = special.poch(a, 0.5)
        return d * root, 1 + d**2 * (a - root**2), None, None


generalized_gamma = _GeneralizedGamma(a=0.0, name="gengamma")
normal_plus_root = _NormalPlusRoot(name="normal_plus_root")
