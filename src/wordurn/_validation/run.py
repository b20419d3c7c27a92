"""One call of `compare` or `validate`: its options, and what it has to remark."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from wordurn._core.parallel import run_tasks
from wordurn._core.progress import progress
from wordurn._core.seeds import child_seed


@dataclass(frozen=True)
class ValidationRun:
    """`draws`, `tune` and `chains` are PyMC's, and None leaves them to the model."""

    seed: int
    draws: int | None = None
    tune: int | None = None
    chains: int = 4
    cores: int | None = None
    progressbar: bool = False
    thorough: bool = False
    client: object = None
    max_tokens: int | None = None
    notes: list[str] = field(default_factory=list)  # what was left out, and why
    largest: dict[str, int] = field(default_factory=dict)  # of each size that was tried
    witnesses: dict[str, str] = field(default_factory=dict)  # what each source of numbers is

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"client": None}  # which cannot travel to its own workers

    def tried(self, sizes: Mapping[str, int]) -> None:
        for name, size in sizes.items():
            self.largest[name] = max(int(size), self.largest.get(name, 0))

    def repeat[R](self, label: str, replicate: Callable[[int], R], count: int) -> list[R]:
        """Call `replicate` with `count` seeds."""
        return self.each(label, replicate, [child_seed(self.seed, label, n) for n in range(count)])

    def each[T, R](self, label: str, fit: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Call `fit` on each item, here or on Dask workers, with the same results."""
        # Toy fits spend their time in Python, where threads would only queue for the GIL.
        with progress(label, len(items), "fits", shown=self.progressbar) as advance:
            return run_tasks(fit, items, cores=1, client=self.client, advance=advance)
