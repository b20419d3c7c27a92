"""How every picture of a fit names its topics."""

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._report.axes import plain
from wordurn._topics.diagnosis.stability import LEAST_CHAINS
from wordurn._topics.fit import Fit
from wordurn._topics.fitted import Fitted


def checked_fit(fit: Fit) -> Fit:
    if not isinstance(fit, Fit):
        raise InputError(f"This picture needs a Fit, from LDA.sample, not {type(fit).__name__}.")
    return fit


def in_doubt(fitted: Fitted) -> Array:
    """[topic]: there are chains enough to tell, and it is not reliable."""
    return ~fitted.stability.reliable & (fitted.posterior.n_chains >= LEAST_CHAINS)


def stability(fitted: Fitted, topic: int) -> str:
    doubt = ", not reliable" if in_doubt(fitted)[topic] else ""
    return f"{fitted.stability.chains[topic]}/{fitted.posterior.n_chains} chains{doubt}"


def captions(fitted: Fitted, top: int, *, notes: bool = True) -> list[str]:
    names = [fitted.shown_name(k) or " ".join(t) for k, t in enumerate(fitted.label_terms(top))]
    if not notes:
        return [*map(plain, names)]
    return [plain(f"{k}: {name} ({stability(fitted, k)})") for k, name in enumerate(names)]
