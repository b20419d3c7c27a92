"""The options of a run, as a user gave them to any model's `sample`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from wordurn._core import checks
from wordurn._core.files import PathLike
from wordurn._core.parallel import Execution
from wordurn._core.seeds import RandomSeed, resolve_seed
from wordurn._engine.trace import Settings


@dataclass(frozen=True, eq=False)
class RunOptions:
    """`LDA.sample` describes them."""

    draws: int
    chains: int
    tune: int | None = None
    thin: int | None = None
    cores: int | None = None
    random_seed: RandomSeed = None
    progressbar: bool = False
    store_assignments: bool = False
    optimize_priors: bool = False
    kernel: str = "auto"
    init: str = "auto"
    search_effort: int = 1
    initvals: Any = None
    checkpoint: PathLike | None = None
    checkpoint_every: float = 60.0
    client: object = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """From the `locals()` of a public function, which may take only some."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    def __post_init__(self) -> None:
        for name, least in ("draws", 1), ("chains", 1), ("tune", 0), ("thin", 1), ("cores", 1):
            if (value := getattr(self, name)) is not None or name in ("draws", "chains"):
                object.__setattr__(self, name, checks.whole_number(name, value, least=least))
        for name in "progressbar", "store_assignments", "optimize_priors":
            object.__setattr__(self, name, checks.flag(name, getattr(self, name)))

    @property
    def execution(self) -> Execution:
        return Execution(self.cores, self.client, self.progressbar)

    @property
    def left_open(self) -> list[str]:
        """The settings that were left to us. A checkpoint's take the place of ours."""
        automatic = [name for name in ("kernel", "init") if getattr(self, name) == "auto"]
        unset = [name for name in ("random_seed", "tune", "thin") if getattr(self, name) is None]
        return [*automatic, *unset, *(["least_tune"] if self.tune is None else [])]

    def settings(
        self, *, tune: int, thin: int, least_tune: int | None = None, **chosen: Any
    ) -> Settings:
        """The first three are the model's defaults, and `chosen` its other settings."""
        return Settings(
            chains=self.chains,
            tune=tune if self.tune is None else self.tune,
            least_tune=least_tune if self.tune is None else None,
            thin=thin if self.thin is None else self.thin,
            random_seed=resolve_seed(self.random_seed),
            store_assignments=self.store_assignments,
            **chosen,
        )
