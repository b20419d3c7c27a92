"""What a kind of model brings to the suite: its witnesses, and its label-free quantities."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from wordurn._core.seeds import child_seed
from wordurn._validation.calibration import Replicate
from wordurn._validation.check import PendingCheck
from wordurn._validation.draws import (
    Exact,
    Quantities,
    Sampled,
    SamplerFunction,
    Witness,
    count_divergences,
)
from wordurn._validation.run import ValidationRun

if TYPE_CHECKING:
    import pymc as pm

_EXACT_WITNESSES = {
    "the closed form": "The posterior as a formula, by conjugacy.",
    "enumeration": "The exact sum over every state of the discrete variables, with the continuous "
    "ones integrated out by conjugacy.",
    "quadrature": "PyMC's density on a grid, which has settled to within 0.002 of probability.",
    "numerical integration": "The density of the shared prior at 32,768 Sobol points, with each "
    "group's chances integrated out by conjugacy.",
}


class Case(ABC):
    """A model with its data. Witnesses are compared on the quantities that both give."""

    model: Any
    data: Any
    run: ValidationRun

    sampler: SamplerFunction | None = None  # ours
    draws, chains = 1000, 4  # to ask of a sampler; four times the draws when thorough
    pymc_draws: Sequence[int] = (1000, 4000)  # of each run, until one is conclusive
    pymc_tune, target_accept = 500, 0.9
    pymc_is_reference = False  # and so not itself on trial

    # How reports name things.
    our_sampler = "Our sampler"
    your_sampler, your_draws, your_model = "Your sampler", "Your draws", "Your PyMC model"
    coverage, where = "Coverage", ""

    @abstractmethod
    def quantities(self, source: str, result: Sampled) -> Quantities:
        """Each label-free quantity that these draws can give, as chain × draw."""

    @abstractmethod
    def arrays(self, result: Sampled) -> Mapping[str, Any]:
        """The variables that the checks read, with their axes in the model's own order."""

    def describe_sampler(self) -> str:
        """Ours, for the report."""
        return ""

    @abstractmethod
    def _exact(self) -> Exact | Witness | None:
        """The exact witness or, with a note that says why not, None."""

    @abstractmethod
    def twins(self) -> dict[str, "pm.Model"]:
        """Declarations of the model in PyMC, by name, to try in turn."""

    @abstractmethod
    def replicates(self, sampler: SamplerFunction | None) -> list[Replicate]:
        """Fits, by `sampler` or by our own means, of data that were simulated from the prior."""

    @abstractmethod
    def sizes(self) -> dict[str, int]:
        """How large the problem is, for the report."""

    def require_simulation(self) -> None:  # noqa: B027
        """Refuse a model that cannot give `replicates` their data, before any slow work."""

    def within_reach(self) -> "Case":
        """The same problem, cut down to what PyMC can sample."""
        return self

    def companions(self) -> list["Case"]:
        """Further small problems on which `validate` compares a sampler with the exact answer."""
        return []

    def twin_checks(self) -> list[PendingCheck]:
        """Checks of our twin that need no sampling."""
        return []

    def further_checks(self, sampler: SamplerFunction | None) -> list[PendingCheck]:
        """What `validate` adds for this kind of model."""
        return []

    @cached_property
    def exact(self) -> Exact | Witness | None:
        if exact := self._exact():
            self.run.witnesses[exact.source] = _EXACT_WITNESSES[exact.source]
        return exact

    def read(self, source: str, result: Sampled) -> Witness:
        self.run.tried(self.sizes())
        return Witness(source, self.quantities(source, result), count_divergences(result))

    def sample(self, sampler: SamplerFunction | None = None) -> Witness | None:
        """The user's sampler or, by default, ours if there is one."""
        source = self.our_sampler if sampler is None else self.your_sampler
        if (sampler := sampler or self.sampler) is None:
            return None
        if source == self.our_sampler:
            self.run.witnesses.setdefault(source, self.describe_sampler())
        seed = child_seed(self.run.seed, f"{source}{self.where}")
        result = sampler(
            self.model, self.data, draws=self._length(), chains=self.chains, random_seed=seed
        )
        return self.read(source, result)

    def _length(self) -> int:
        return self.draws * (4 if self.run.thorough else 1)
