"""A declared model as the driver sees it."""

import hashlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats, Named, label_dtype
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, as_path
from wordurn._core.parallel import Workers
from wordurn._core.seeds import stream
from wordurn._engine import driver
from wordurn._engine.checkpoint import Checkpoint
from wordurn._engine.general.chain import (
    FREE,
    STEPS,
    Chain,
    GeneralKernel,
    kept_bytes,
)
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.network import Network
from wordurn._engine.general.start import allowed_values, random_parameters, random_state
from wordurn._engine.general.sweeping import Kept
from wordurn._engine.moves import FOR_EVER, Schedule, State
from wordurn._engine.options import RunOptions
from wordurn._engine.packing import most_packed_bytes
from wordurn._engine.sampler import Extent, Room, Sampler
from wordurn._engine.storage import read_run
from wordurn._engine.trace import Trace
from wordurn._models.declared.gradients.formula import GraphFormula, Inputs
from wordurn._models.declared.gradients.moves import (
    BlockKernel,
    UpdateBlocks,
    first_values,
    state_names,
)
from wordurn._models.declared.gradients.parameters import BlockParameters, position_name
from wordurn._models.declared.reading.mapped import MappedNetwork
from wordurn._models.declared.sampling.result import InitialValues
from wordurn._models.declared.sampling.run import Run

REMEDY = "Keep fewer draws and raise thin, or use fewer chains."


@dataclass(frozen=True, eq=False)
class NetworkSampler(Sampler):
    layout: Layout
    gradients: BlockParameters
    stored: Mapping[str, GraphFormula]  # The expressions of parameters that each draw keeps.

    @property
    def network(self) -> Network:
        return self.layout.network

    @cached_property
    def _masks(self) -> dict[int, Array]:
        return allowed_values(self.layout)

    @cached_property
    def _cells(self) -> list[int]:
        return [table.n_rows * table.width for table in self.network.tables if table.collapsed]

    @cached_property
    def _stored_sizes(self) -> list[int]:
        start = self.layout.continuous.declared_start[None]
        return [values.size for values in self._stored_values(start, self.gradients.known).values()]

    def _stored_values(self, free: Floats, inputs: Inputs) -> Named:
        """[draw, ...], given free[draw, coordinate] of the sliced parameters."""
        if not self.stored:
            return {}
        used = {key for formula in self.stored.values() for key in formula.keys}
        slots = {name: own for name, own in self.gradients.sliced.items() if name in used}
        sliced = {name: self.layout.continuous.values_at(free, own) for name, own in slots.items()}
        points = [
            {**inputs, **{name: sliced[name][n] for name in sliced}} for n in range(len(free))
        ]
        return {name: np.array([f(p)[0] for p in points]) for name, f in self.stored.items()}

    @cached_property
    def extent(self) -> Extent:
        widest = max((variable.width for variable in self.network.latent), default=1)
        n_cells = sum(self._cells + self._stored_sizes) + len(self.network.program.reported) + 1
        return Extent(self.network.n_latent, widest, n_cells)

    def room(self, draws: int, cores: int) -> Room:
        cells, sites = sum(self._cells), int(self.network.first_sites[-1])
        per_chain = 4 * cells + 10 * sites + 32 * draws * (len(self._cells) + 2)
        program = self.network.program
        per_chain += 16 * len(program.code) + 32 * draws * len(program.reported)
        chains, per_thread = self.settings.chains, 32 * cells + 48 * sites
        packed = sum(most_packed_bytes(sites, size) for size in self._cells)
        for block in self.gradients.blocks:
            per_chain, per_thread = per_chain + 48 * block.size, per_thread + 200 * block.work
        packed += sum(kept_bytes(size) for size in self._stored_sizes)
        return Room(chains * per_chain + min(cores, chains) * per_thread, packed, REMEDY)

    def _random_start(self, chain: int) -> tuple[Array, np.random.Generator]:
        """The sweeps go on with the stream that the start came from."""
        rng = stream(self.settings.random_seed, "chain", chain)
        return random_state(self.layout, self._masks, rng), rng

    def begin(self, chain: int, known: Named) -> Named:
        if "z" not in known:
            known = {"z": self._random_start(chain)[0]}
        seed, z = self.settings.random_seed, known["z"]
        if FREE not in known and len(self.network.program.free):
            free = random_parameters(self.layout, z, stream(seed, "parameters", chain))
            known = {"z": z, FREE: free, STEPS: np.ones(len(free))}
        if self.gradients.blocks and position_name(0) not in known:
            known = known | first_values(self.gradients, stream(seed, "first blocks", chain))
        return known

    def check_states(self, trace: Trace) -> None:
        super().check_states(trace)
        first = first_values(self.gradients, np.random.default_rng(0))
        for state, name in itertools.product(trace.states if trace.sweeps else (), first):
            if name not in state or state[name].shape != first[name].shape:
                raise InputError("The saved run is damaged: its states do not fit its model.")

    def summarise(self, kept: Kept, state: Named) -> tuple[Named, Named]:
        """The count tables and the values that each draw keeps, besides the kernel's own."""
        free = kept.reported[:, : len(self.network.program.free)]
        return {}, self._stored_values(free, self.gradients.coordinates(state))

    def schedule(self, state: State, workers: Workers | None) -> Schedule:
        rng = self._random_start(state.chains[0])[1]
        parts = self.layout, rng, self.settings.tune, self.summarise
        if not self.gradients.blocks:
            return Schedule(kernel := GeneralKernel(*parts), kernel)
        kernel = BlockKernel(self.gradients, *parts)
        unkept = [name for n in range(len(self.gradients.blocks)) for name in state_names(n)]
        moves = [(UpdateBlocks(kernel, self.settings), range(FOR_EVER))]
        return Schedule(kernel, kernel, moves, unkept)

    def given_starts(self, given: Sequence[Mapping[int, Array]]) -> list[Named]:
        """Each chain's start, in which a variable that is not given begins at random."""
        network, starts = self.network, list[Named]()
        weights = [table.weights for table in network.tables]
        for chain, values in enumerate(given):
            z = self._random_start(chain)[0]
            for number, value in values.items():
                z[network.sites(number)] = value
            for number, variable in enumerate(network.variables):
                own = z[network.sites(number)] if variable.observed is None else variable.observed
                if not network.cells(weights, variable.current_rows(z), own).all():
                    raise InputError(f"initvals give {variable.name} probability zero.")
            if not np.isfinite(Chain(self.layout, z).initial_lp):
                raise InputError("initvals give the data probability zero.")
            starts.append({"z": z.astype(label_dtype(self.extent.n_labels))})
        return starts


def checked_initvals(network: Network, given: InitialValues, chains: int) -> list[dict[int, Array]]:
    """For each chain, flat values by the number of their latent variable."""
    if given is None:
        return []
    each = [given] * chains if isinstance(given, Mapping) else given
    if not isinstance(each, Sequence) or not all(isinstance(one, Mapping) for one in each):
        raise InputError("initvals must map names to values, or list one such mapping a chain.")
    if len(each) != chains:
        raise InputError(f"initvals lists {len(each):,} starts for {chains:,} chains.")
    names, checked = [variable.name for variable in network.latent], list[dict[int, Array]]()
    for start in each:
        checked.append({})
        for name, values in start.items():
            number = names.index(checks.one_of("A discrete variable in initvals", name, names))
            variable, label = network.latent[number], f"initvals[{name!r}]"
            array = checks.counts(label, values)
            checks.require(label, array, array < variable.width, f"below {variable.width:,}")
            if array.shape != variable.shape:
                raise InputError(f"{label} must have shape {variable.shape}, not {array.shape}.")
            checked[-1][number] = array.astype(np.int32).ravel()
    return checked


def run_network(mapped: MappedNetwork, options: RunOptions) -> Run:
    network, settings = mapped.network, options.settings(tune=0, thin=1)
    sampler = NetworkSampler(settings, mapped.layout, mapped.gradients, mapped.stored)
    starts = sampler.given_starts(checked_initvals(network, options.initvals, options.chains))
    checkpoint = Checkpoint.optional(options, lambda: fingerprint(mapped), None)
    return Run(mapped, driver.sample(sampler, options, starts, checkpoint))


def model_of_format_2(checkpoint: PathLike | None) -> Mapping[str, object] | None:
    """That of a checkpoint which release 0.1 began. Its run goes on as that release read it."""
    if checkpoint is None or not as_path(checkpoint, "checkpoint").is_file():
        return None
    saved = read_run(checkpoint)
    is_old = any(name.startswith("wordurn 0.1.") for name in saved.trace.software)
    return saved.model if is_old else None


def fingerprint(mapped: MappedNetwork) -> dict[str, object]:
    """A checkpoint holds no code, so it knows its model by a digest of each table and variable."""
    network, parts = mapped.network, dict[str, object](kind="collapsed")
    for number, table in enumerate(network.tables):
        weights = table.weights > 0 if table.given else table.weights
        parts[f"table {number} ({table.name})"] = _digest(table.n_rows, weights)
    for v in network.variables:
        observed, amounts = (() if a is None else a for a in (v.observed, v.amounts))
        parts[f"variable {v.name}"] = _digest(v.rows, v.pattern, v.parents, observed, amounts)
    terms = (array for term in network.terms for array in (term.rows, term.pattern, term.parents))
    parts["continuous part"] = _digest(*vars(network.program).values(), *terms)
    if mapped.gradients.blocks:
        parts["blocks of parameters"] = mapped.gradients.probed()
    return parts


def _digest(*arrays: ArrayLike) -> str:
    content = b"".join(np.asarray(array, np.float64).tobytes() for array in arrays)
    return hashlib.sha256(content).hexdigest()[:16]
