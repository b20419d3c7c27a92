"""What `compare` and `validate` hand to the checks of one kind of model."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from wordurn._validation.check import FALSE_ALARM


class Sampler(Protocol):
    """Returns `draws` posterior draws from each of `chains` chains.

    The result is a DataTree, a Dataset or a mapping from names to (chain, draw, ...) arrays.
    """

    def __call__(
        self, model: Any, data: Any, /, *, draws: int, chains: int, random_seed: int
    ) -> Any: ...


@dataclass(frozen=True)
class Settings:
    """Checked options. `draws` and `tune` are PyMC's, and None leaves them to the model."""

    seed: int
    draws: int | None = None
    tune: int | None = None
    chains: int = 4
    cores: int | None = None
    progressbar: bool = False
    thorough: bool = False
    client: Any = None
    false_alarm: float = FALSE_ALARM
    notes: list[str] = field(default_factory=list)  # a suite adds what it left out, and why
