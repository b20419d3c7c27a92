"""What a table gives beside each estimate."""

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._posterior.variable import Estimates


class Detail:
    def __init__(self, prob: float, mcse: bool = False) -> None:
        self.prob, self.mcse = checks.probability("prob", prob), checks.flag("mcse", mcse)

    def columns(self, name: str, found: Estimates) -> dict[str, Floats]:
        columns = {name: found.mean, "lower": found.lower, "upper": found.upper}
        return columns | {"mcse": found.error} if self.mcse else columns
