"""`collapse`, and the sampler that it returns."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import pymc as pm
import xarray as xr

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.memory import in_words, require_memory
from wordurn._core.parallel import resolve_cores
from wordurn._core.seeds import RandomSeed, resolve_seed
from wordurn._engine.general.start import allowed_values
from wordurn._models.declared.families import whole_model
from wordurn._models.declared.formulas import describe
from wordurn._models.declared.guard import check_against_graph
from wordurn._models.declared.plain_lda import as_plain_lda
from wordurn._models.declared.reading import Plan, read
from wordurn._models.declared.refusal import Refusal, Variable
from wordurn._models.declared.result import Options, Samples, Selection, to_datatree
from wordurn._models.declared.sampling import sample_network, working_bytes


def collapse(model: pm.Model) -> "CollapsedModel":
    """Derive the collapsed Gibbs sampler of a PyMC model.

    Every free variable must be a Dirichlet or Beta, which is integrated out, or a Categorical,
    Bernoulli or DiscreteUniform, which is sampled. The rows of the former must reach Categorical
    and Bernoulli children unchanged, chosen by data or by the discrete variables.

    Raises:
        InputError: The model is outside that class. The message names the variable and the reason.
    """
    return CollapsedModel(model)


class CollapsedModel:
    """A PyMC model with its Dirichlet and Beta variables integrated out.

    Print it to see the full conditionals. Like `pm.sample`, it uses the model as it stands at each
    call, so it follows `pm.set_data`.

    Attributes:
        model: The PyMC model.
    """

    def __init__(self, model: pm.Model) -> None:
        if not isinstance(model, pm.Model):
            raise InputError(f"model must be a pm.Model, not {type(model).__name__}.")
        self.model = model
        allowed_values(self._plan().network)

    def _plan(self, data: Mapping[Variable, Array] | None = None) -> Plan:
        with _refusing():
            plan = read(self.model, whole_model(self.model), data)
            check_against_graph(plan, {})
        return plan

    def __repr__(self) -> str:
        plan = self._plan()
        kernel = "LDA's tuned kernel" if as_plain_lda(plan) else "the general kernel"
        return describe(self.model, plan, kernel)

    def sample(
        self,
        *,
        draws: int = 1000,
        tune: int = 500,
        thin: int = 1,
        chains: int = 8,
        cores: int | None = None,
        random_seed: RandomSeed = None,
        progressbar: bool = True,
        var_names: Sequence[str] | None = None,
    ) -> xr.DataTree:
        """Sample the posterior. Ctrl-C returns the draws so far.

        The result has the model's names, dimensions and coordinates. Collapsed variables are drawn
        from their conditionals. `sample_stats.lp` is the log-probability of the discrete variables
        and the data. Chains are not relabelled to match one another.

        Args:
            draws: States to keep from each chain.
            tune: Sweeps to discard first.
            thin: Sweeps from one kept state to the next.
            chains: Independent chains.
            cores: Threads; all the machine's by default. The draws do not depend on it.
            random_seed: Fixes every draw. The result records it, given or not.
            progressbar: Show progress on standard error.
            var_names: The free variables and Deterministics to keep; all by default.
        """
        options = Options(
            draws=checks.whole_number("draws", draws, least=1),
            tune=checks.whole_number("tune", tune),
            thin=checks.whole_number("thin", thin, least=1),
            chains=checks.whole_number("chains", chains, least=1),
            random_seed=resolve_seed(random_seed),
            cores=resolve_cores(cores),
            progressbar=bool(progressbar),
        )
        plan = self._plan()
        with _refusing():
            selection = Selection(self.model, plan, var_names)
        _require_room(plan, selection.bytes_per_draw(), options)
        started = time.perf_counter()
        samples = sample_plan(plan, selection.free, options)
        attrs = {
            "sampling_time": time.perf_counter() - started,
            "tuning_steps": options.tune,
            "thin": options.thin,
            "random_seed": options.random_seed,
            "kernel": samples.kernel,
        }
        return to_datatree(self.model, plan, selection.complete(samples), samples.lp, attrs)


def sample_plan(plan: Plan, wanted: frozenset[Variable], options: Options) -> Samples:
    lda = as_plain_lda(plan)
    return lda.sample(wanted, options) if lda else sample_network(plan, wanted, options)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise refusal.as_input_error() from refusal.__cause__


def _require_room(plan: Plan, sizes: dict[str, int], options: Options) -> None:
    count = options.chains * options.draws
    remedy = "Keep fewer draws and raise thin, or use fewer chains."
    if sizes:
        largest = max(sizes, key=sizes.__getitem__)
        remedy += f" Leaving {largest} out of var_names saves {in_words(count * sizes[largest])}."
    size = count * (8 + sum(sizes.values())) + working_bytes(plan.network, options)
    require_memory(size, f"Keeping {options.chains:,} chains of {options.draws:,} draws", remedy)
