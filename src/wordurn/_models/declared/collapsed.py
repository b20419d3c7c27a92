"""`collapse`, and the sampler that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pymc as pm
import xarray as xr

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike
from wordurn._core.memory import in_words, require_memory
from wordurn._core.notebook import Verbatim, notebook_html
from wordurn._core.parallel import resolve_cores
from wordurn._core.seeds import RandomSeed
from wordurn._engine.general.start import allowed_values
from wordurn._engine.options import RunOptions
from wordurn._models.closed_form.result import ClosedForm
from wordurn._models.declared.declaration.refusal import Variable, refusing
from wordurn._models.declared.gradients.moves import warn_of_divergences
from wordurn._models.declared.printing.description import describe
from wordurn._models.declared.reading.guard import check_against_graph
from wordurn._models.declared.reading.mapped import MappedNetwork
from wordurn._models.declared.reading.reader import read
from wordurn._models.declared.sampling.plain_lda import as_plain_lda
from wordurn._models.declared.sampling.result import (
    InitialValues,
    KeptVariables,
    Samples,
    to_datatree,
)
from wordurn._models.declared.sampling.sampler import REMEDY, model_of_format_2, run_network

if TYPE_CHECKING:
    from distributed import Client


def collapse(model: pm.Model) -> "CollapsedModel":
    """Derive the collapsed Gibbs sampler of a PyMC model.

    Dirichlet, Beta, Gamma and Normal variables whose children are conjugate are integrated out.
    Categorical, Bernoulli, DiscreteUniform and `MarkovChain` variables are sampled one element at
    a time. Other continuous variables are sampled given the counts: a few by slices, and many, or
    any with a multivariate density, in blocks by their gradient.

    Parameters
    ----------
    model : pymc.Model
        The model, with its data.

    Returns
    -------
    CollapsedModel
        Print it for the full conditionals, or call its `sample`.

    Raises
    ------
    InputError
        The model cannot be collapsed. The message names the variable and gives a rewrite.

    Examples
    --------
    >>> import pymc as pm
    >>> import wordurn as wu
    >>> with pm.Model() as model:
    ...     p = pm.Beta("p", 1, 1, shape=2)
    ...     coin = pm.Bernoulli("coin", 0.5)
    ...     flips = pm.Bernoulli("flips", p[coin], observed=[1, 1, 0, 1])
    >>> tree = wu.collapse(model).sample(draws=100, random_seed=1, progressbar=False)
    >>> tree["posterior"]["p"].shape
    (8, 100, 2)
    """
    return CollapsedModel(model)


class CollapsedModel:
    """A PyMC model with its conjugate priors integrated out.

    Print it to see the full conditionals. Like `pm.sample`, it uses the model as it stands at each
    call, so it follows `pm.set_data`.

    Attributes
    ----------
    model : pymc.Model
        The PyMC model.
    """

    def __init__(self, model: pm.Model) -> None:
        if not isinstance(model, pm.Model):
            raise InputError(f"model must be a pm.Model, not {type(model).__name__}.")
        self.model = model
        if isinstance(found := self._read_or_solve(), MappedNetwork):
            allowed_values(found.layout)

    def _read_or_solve(self, *, as_format_2: bool = False) -> MappedNetwork | ClosedForm:
        """A model with nothing to sample may have a closed form, though it has no tables."""
        try:
            return self._read(as_format_2=as_format_2)
        except InputError:
            if not self.model.discrete_value_vars and (exact := self._closed_form()):
                return exact
            raise

    def _closed_form(self) -> ClosedForm | None:
        try:
            return ClosedForm(self.model)
        except InputError:
            return None

    def _read(
        self, data: Mapping[Variable, Array] | None = None, *, as_format_2: bool = False
    ) -> MappedNetwork:
        named = {variable.name: values for variable, values in (data or {}).items()}
        with refusing():
            mapped = read(self.model, named, as_format_2=as_format_2)
            check_against_graph(mapped, {})
        return mapped

    def __repr__(self) -> str:
        if isinstance(mapped := self._read_or_solve(), ClosedForm):
            return repr(mapped)
        exact = None if mapped.latent else self._closed_form()
        kernel = "LDA's tuned kernel" if as_plain_lda(mapped) else "the general kernel"
        return describe(mapped, kernel, repr(exact) if exact else "")

    def _repr_html_(self) -> str:
        return notebook_html("The collapsed model", Verbatim(repr(self)))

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
        initvals: InitialValues = None,
        checkpoint: PathLike | None = None,
        checkpoint_every: float = 60.0,
        client: "Client | None" = None,
    ) -> xr.DataTree:
        """Sample the posterior. Ctrl-C returns the draws so far.

        Parameters
        ----------
        draws, tune, thin, chains, cores, random_seed, progressbar
            As in `LDA.sample`.
        var_names : sequence of str, optional
            The free variables and Deterministics to keep; all by default.
        initvals : mapping of str to array, or a list of them, optional
            Starting values of discrete variables, for all chains or for each. Those that are left
            out start at random.
        checkpoint, checkpoint_every, client
            As in `LDA.sample`.

        Returns
        -------
        xarray.DataTree
            With the model's names, dimensions and coordinates. Collapsed variables are drawn from
            their conditionals. `sample_stats.lp` is the log-density of the other
            variables and the data. Chains are not relabelled to match one another. A model that
            only `closed_form` covers gets its exact draws, which need no tuning or checkpoint.
        """
        options = RunOptions.of(locals())
        mapped = self._read_or_solve(as_format_2=bool(model_of_format_2(checkpoint)))
        if isinstance(mapped, ClosedForm):
            return mapped.to_datatree(
                draws=draws, chains=chains, var_names=var_names, random_seed=random_seed
            )
        with refusing():
            kept = KeptVariables(mapped, var_names)
        _require_room(kept.bytes_per_draw(), options.chains, options.draws)
        samples = sample_mapped(mapped, kept.free, options)
        warn_of_divergences(samples.trace)
        return to_datatree(self.model, mapped, kept.complete(samples), samples.trace)


def sample_mapped(
    mapped: MappedNetwork, wanted: frozenset[Variable], options: RunOptions
) -> Samples:
    keeps_z = any(variable in wanted for variable in mapped.latent)
    options = replace(options, store_assignments=keeps_z)
    lda = as_plain_lda(mapped)
    run = lda.run(options) if lda else run_network(mapped, options)
    return run.samples(wanted, resolve_cores(options.cores))


def _require_room(sizes: dict[str, int], chains: int, draws: int) -> None:
    remedy = REMEDY
    if sizes:
        largest = max(sizes, key=sizes.__getitem__)
        saved = in_words(chains * draws * sizes[largest])
        remedy += f" Leaving {largest} out of var_names saves {saved}."
    size = chains * draws * (8 + sum(sizes.values()))
    require_memory(size, f"Keeping {chains:,} chains of {draws:,} draws", remedy)
