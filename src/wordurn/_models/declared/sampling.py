"""Run the general sampler's chains side by side, and draw the tables back."""

from collections.abc import Collection

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.errors import warn
from wordurn._core.interrupts import deferred_interrupt
from wordurn._core.parallel import open_workers
from wordurn._core.progress import progress
from wordurn._core.seeds import stream
from wordurn._engine.general.chain import Batch, Chain
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.network import Network
from wordurn._engine.general.start import allowed_values, random_state
from wordurn._models.declared.reading import Plan
from wordurn._models.declared.refusal import Variable
from wordurn._models.declared.result import Options, Samples


def working_bytes(network: Network, options: Options) -> int:
    """The memory of the chains themselves, apart from the draws that they keep."""
    cells = sum(table.n_rows * table.width for table in network.tables if table.collapsed)
    sites = int(network.first_sites[-1])
    per_chain, per_thread = 4 * cells + 8 * sites, 32 * cells + 48 * sites
    return options.chains * per_chain + min(options.cores, options.chains) * per_thread


class _Recorder:
    """One chain, which writes its draws into its own row of `samples`."""

    def __init__(
        self, plan: Plan, chain: Chain, number: int, options: Options, samples: Samples
    ) -> None:
        self.plan, self.chain, self.number, self.samples = plan, chain, number, samples
        self.batches = chain.run(tune=options.tune, draws=options.draws, thin=options.thin)
        self.streams = {n: stream(options.random_seed, "table", number, n) for n in plan.collapsed}
        self.sweeps = self.draws = 0

    def advance(self, batch: Batch | None = None) -> int:
        batch = next(self.batches) if batch is None else batch
        self.sweeps += batch.sweeps
        if len(batch.lp):
            self._record(batch)
        return batch.sweeps

    def _record(self, batch: Batch) -> None:
        network, values = self.plan.network, self.samples.values
        place = self.number, slice(self.draws, self.draws + len(batch.lp))
        self.samples.lp[place] = batch.lp
        for number, variable in enumerate(self.plan.latent):
            if variable in values:
                states = batch.states[:, network.sites(number)]
                values[variable][place] = states.reshape(len(states), *network.latent[number].shape)
        for number, source in self.plan.collapsed.items():
            if source.variable in values:
                conditional = self.chain.layout.concentration(number, batch.counts)
                rows = draw_dirichlet(self.streams[number], conditional)
                values[source.variable][place] = source.value(rows)
        self.draws += len(batch.lp)


def sample_network(plan: Plan, wanted: Collection[Variable], options: Options) -> Samples:
    layout, masks = Layout(plan.network), allowed_values(plan.network)
    size, shapes = (options.chains, options.draws), plan.shapes
    values: dict[Variable, Array] = {
        v: np.empty((*size, *shapes[v]), np.int32 if v in plan.latent else float) for v in wanted
    }
    samples, recorders = Samples(values, np.empty(size), "general"), []
    for number in range(options.chains):
        rng = stream(options.random_seed, "chain", number)
        chain = Chain(layout, random_state(layout, masks, rng), rng)
        recorders.append(_Recorder(plan, chain, number, options, samples))
    first, sweeps = recorders[0], options.tune + options.draws * options.thin
    first.chain.advance(0)  # Compile here, where Ctrl-C still stops at once.
    with (
        open_workers(options.cores) as workers,
        progress("Sampling", sweeps * options.chains, "sweeps", shown=options.progressbar) as step,
        deferred_interrupt() as interrupted,
    ):
        while first.draws < options.draws and not interrupted.is_set():
            for done in workers.map(_Recorder.advance, ((each,) for each in recorders)):
                step(done)
    if first.draws == options.draws:
        return samples
    if first.draws:
        warn(f"Interrupted. The result holds {first.draws:,} of {options.draws:,} draws a chain.")
    else:
        warn(
            f"Interrupted after {first.sweeps:,} sweeps, before the first draw. The result holds "
            "one draw of each chain, which may not have settled."
        )
        for recorder in recorders:
            recorder.advance(recorder.chain.advance(1, keep=1))
    kept = np.s_[:, : first.draws]
    return Samples({v: array[kept] for v, array in values.items()}, samples.lp[kept], "general")
