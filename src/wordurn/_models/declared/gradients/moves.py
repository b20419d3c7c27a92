"""The moves of the blocks, and the kernel that sweeps between them."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
from pymc.blocking import RaveledVars
from pymc.step_methods.hmc.integration import CpuLeapfrogIntegrator
from pymc.step_methods.hmc.nuts import _Tree
from pymc.step_methods.hmc.quadpotential import QuadPotentialDiag
from scipy import special

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.blas import one_blas_thread
from wordurn._core.errors import InputError, warn
from wordurn._core.seeds import stream
from wordurn._engine.general.chain import Chain, GeneralKernel, Summary, lane
from wordurn._engine.general.hamiltonian import RowDensity, Rows
from wordurn._engine.general.layout import Layout
from wordurn._engine.moves import Move, State, Sweeps
from wordurn._engine.trace import Draws, Settings, Trace
from wordurn._models.declared.gradients.blocks import ParameterBlock
from wordurn._models.declared.gradients.parameters import (
    BlockParameters,
    counts_key,
    position_name,
)

_SETTLING = 30  # Updates before the first sweep, which bring the parameters to the counts.
_MANY_DIVERGENCES = 0.02
_LONGEST_REST = 5  # sweeps
_DEEPEST, _LEAST_DEPTH, _MOST_TREE_WORK = 10, 4, 2**20
_ROW_ACCEPTANCE, _NUTS_ACCEPTANCE, _DIVERGENT = 0.8, 0.9, 1000


def state_names(number: int) -> tuple[str, str, str]:
    """A block's coordinates, their scales, and the step of each row."""
    name = position_name(number)
    return name, f"{name}_scales", f"{name}_steps"


def _rows(block: ParameterBlock) -> Rows:
    return block.rows or Rows(np.zeros(block.size, np.int32), 1)


def first_values(parameters: BlockParameters, rng: np.random.Generator) -> Named:
    values: Named = {}
    for number, block in enumerate(parameters.blocks):
        position, scales, steps = state_names(number)
        count = _rows(block).count
        values[position] = block.joined(parameters.known) + rng.uniform(-0.1, 0.1, block.size)
        values[scales], values[steps] = np.full(block.size + count, 0.3), np.full(count, 0.5)
        if block.rows is None:
            values[scales][-1] = 0  # NUTS has no coordinate that shifts the others.
    return values


def warn_of_divergences(trace: Trace) -> None:
    if (share := np.mean(trace.draws.stats.get("diverging", 0))) >= _MANY_DIVERGENCES:
        warn(
            f"NUTS diverged before {share:.0%} of the draws, which may then miss part of the "
            "posterior. Tune for longer, or write a narrow prior as a scale times a standard one."
        )


def _impossible(block: ParameterBlock) -> InputError:
    return InputError(
        f"The density of {', '.join(block.shapes)} is zero at the start. Check that the data lie "
        "in their distributions' supports, and that the parameters' initval allows them."
    )


class BlockKernel(GeneralKernel):
    """Sweeps under the weights that the blocks give."""

    def __init__(
        self,
        parameters: BlockParameters,
        layout: Layout,
        rng: np.random.Generator,
        tune: int,
        summary: Summary,
    ) -> None:
        super().__init__(layout, rng, tune, summary)
        self.parameters = parameters

    @one_blas_thread()
    def _new_chain(self, z: Array, values: Named) -> Chain:
        chain = super()._new_chain(z, values)
        self.parameters.given.inform(chain, self.parameters.coordinates(values))
        return chain

    @one_blas_thread()
    def record(self, z: Array, values: Named) -> tuple[Draws, Array]:
        draws, packed = super().record(z, values)
        # The part that a block reports does not depend on the counts.
        inputs = self.parameters.coordinates(lane(values))
        for block in self.parameters.blocks:
            density = block.density.compiled(inputs, *block.shapes)
            if not np.isfinite(own := density(*(inputs[key] for key in block.shapes))[0]):
                raise _impossible(block)
            draws.stats["lp"] += own
        draws.stats["diverging"] = values["diverging"][:, None] > 0
        return draws, packed


@dataclass(frozen=True, eq=False)
class UpdateBlocks(Move):
    """It is made before every sweep, and updates the blocks that are due."""

    kernel: BlockKernel
    settings: Settings
    statistics = ("diverging",)

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        settings, sweep, chain = self.settings, sweeps.first, self.kernel.chain(state)
        has_kept = sweep <= settings.tune or (sweep - settings.tune) % settings.thin == 0
        diverged = not has_kept and bool(state.values["diverging"][0])
        parameters, work = self.kernel.parameters, chain.layout.work
        ages = (self._ages(block, sweep, work) for block in parameters.blocks)
        if turns := sorted((age, number) for number, own in enumerate(ages) for age in own):
            rng = stream(settings.random_seed, "blocks", state.chains[0], sweep)
            tunes = sweep < max(settings.tune, 1)
            diverged |= update_blocks(
                parameters, chain, lane(state.values), turns, rng, tunes=tunes
            )
        return {"diverging": np.array([diverged and sweep >= settings.tune], np.int8)}

    def _ages(self, block: ParameterBlock, sweep: int, sweep_work: int) -> range:
        """For each update that is due, how many the block has had. It follows from the model alone.

        A block rests for some sweeps if its update is dear. After a random start, one without rows
        waits for topics to form, since even counts would shrink every scale to nothing.
        """
        settings, cost = self.settings, (120 if block.rows else 320) * (block.work + 5000)
        period = min(math.ceil(cost / max(sweep_work, 1)), settings.thin, _LONGEST_REST)
        is_random = settings.init == "random" and settings.initvals == "none"
        first = settings.tune // 4 if is_random and not block.rows else 0
        done, rests = divmod(sweep - first, period)
        if sweep < first or rests:
            return range(0)
        return range(_SETTLING + done if done else 0, _SETTLING + done + 1)


@one_blas_thread()
def update_blocks(
    parameters: BlockParameters,
    chain: Chain,
    values: Named,
    turns: Sequence[tuple[int, int]],
    rng: np.random.Generator,
    *,
    tunes: bool,
) -> bool:
    """Each turn is how many updates a block has had, and its number. Returns whether NUTS diverged.

    The `values` change in place, and the chain is given the weights that follow.
    """
    due, network = [parameters.blocks[n] for n in {n for _, n in turns}], chain.layout.network
    inputs, diverged = parameters.coordinates(values), False
    for name, number in parameters.latents.items():
        inputs[name] = chain.latent[network.sites(number)].reshape(network.latent[number].shape)
    for number in parameters.given.tables:
        if any((key := counts_key(number)) in block.density.keys for block in due):
            inputs[key] = np.ascontiguousarray(chain.counts(number)).reshape(inputs[key].shape)
    for age, number in turns:
        x, scales, steps = (values[name] for name in state_names(number))
        rate = 1 / math.sqrt(4 + age) if tunes else 0.0
        diverged |= _update(parameters.blocks[number], inputs, x, scales, steps, rate, rng)
    parameters.given.inform(chain, inputs, {name for block in due for name in block.shapes})
    return diverged


def _update(
    block: ParameterBlock,
    inputs: dict[Hashable, Array],
    x: Floats,
    scales: Floats,
    steps: Floats,
    rate: float,
    rng: np.random.Generator,
) -> bool:
    """Move `x` in place, and tune the others at a `rate`. Returns whether NUTS diverged."""
    for key, formula in block.shifts:
        logits, counts = formula(inputs)
        with np.errstate(divide="ignore"):
            logs = np.log(rng.standard_gamma(counts.sum(axis=-1, keepdims=True)))
        inputs[key] = logs - special.logsumexp(logits, axis=-1, keepdims=True)
    density, rows = _density(block, inputs), _rows(block)
    if rate:
        rows.tune_scales(density, x, scales, rate, rng)
    if block.rows:
        chances, target, diverged = (
            rows.update(density, x, scales, steps, rng),
            _ROW_ACCEPTANCE,
            False,
        )
    else:
        chances, diverged = _nuts(block, density, x, scales[:-1], steps[0], rng)
        target = _NUTS_ACCEPTANCE
    if rate:
        steps *= np.exp(2 * rate * (chances - target))
        np.minimum(steps, 2, out=steps)
    return diverged


def _density(block: ParameterBlock, inputs: dict[Hashable, Array]) -> RowDensity:
    compiled, count = block.density.compiled(inputs, *block.shapes), len(block.shapes)

    def by_row(outputs: Sequence[Array]) -> Floats:
        if block.rows is None:
            return outputs[1]
        logs = np.zeros(block.rows.count + 1)
        for rows, factor in zip(block.rows_of_factors, outputs[1:], strict=False):
            logs += np.bincount(rows, factor.ravel(), len(logs))
        return logs[:-1]

    def density(x: Floats) -> tuple[Callable[[], Floats], Floats]:
        outputs = compiled(*block.split(x).values())
        parts = [part.ravel() for part in outputs[-count:]]
        return partial(by_row, outputs), parts[0] if count == 1 else np.concatenate(parts)

    return density


def _nuts(
    block: ParameterBlock,
    density: RowDensity,
    x: Floats,
    scales: Floats,
    step: float,
    rng: np.random.Generator,
) -> tuple[Floats, bool]:
    """One transition of PyMC's NUTS. Its step method would need a model and a history."""

    def evaluated(x: Floats) -> tuple[Floats, Floats]:
        log, gradient = density(x)
        return log(), gradient

    potential = QuadPotentialDiag(scales**2, "float64", rng)
    function = SimpleNamespace(_pytensor_function=evaluated, _raveled_inputs=True, dtype="float64")
    integrator = CpuLeapfrogIntegrator(potential, function)
    start = integrator.compute_state(RaveledVars(x.copy(), ()), rng.normal(size=len(x)) / scales)
    if not np.isfinite(start.energy):
        raise _impossible(block)
    tree = _Tree(len(x), integrator, start, step, _DIVERGENT, rng)
    depth = min(max(int(math.log2(_MOST_TREE_WORK / block.work)), _LEAST_DEPTH), _DEEPEST)
    with np.errstate(all="ignore"):
        for _ in range(depth):
            divergence, turned = tree.extend(1 if rng.random() < 0.5 else -1)
            if divergence or turned:
                break
    x[:] = tree.proposal.q.data
    return np.array([tree.stats()["mean_tree_accept"]]), bool(divergence)
