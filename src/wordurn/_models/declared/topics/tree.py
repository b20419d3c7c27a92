"""A declared topic model's posterior as a DataTree, with all of its variables aligned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError, warn
from wordurn._core.trees import SAMPLE, Recipe, build_tree
from wordurn._corpus.corpus import Corpus
from wordurn._engine.general.chain import Chain
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.summing import children, log_marginals
from wordurn._models.declared.topics.facts import TOPIC, Facts, Unknown
from wordurn._models.declared.topics.holding import holding, words_alone
from wordurn._models.declared.topics.structure import Declaration, declared
from wordurn._models.declared.topics.unknowns import in_state, relabelled
from wordurn._topics.datatree import to_datatree
from wordurn._topics.fitted import Fitted
from wordurn._topics.posterior import Posterior

SHARES = "topic_shares"
_MOST_SUMMED = 8


@dataclass(frozen=True, eq=False)
class TreeBuilder:
    """`function` gives the model's function, or says which call needs it."""

    facts: Facts
    theta: str | None
    phi: str
    function: Callable[[str], Declaration]

    @cached_property
    def _standard(self) -> dict[str, str]:
        """The names of the two variables that every fit has, and what a fit calls them."""
        by_document = self.facts.theta_totals is not None
        return {str(self.theta) if by_document else SHARES: "theta", self.phi: "phi"}

    def __call__(
        self,
        fitted: Fitted,
        var_names: Sequence[str] | None,
        *,
        log_likelihood: bool,
        aligned: bool,
    ) -> xr.DataTree:
        posterior, corpus = fitted.posterior, fitted.corpus
        names = self._names(posterior, var_names)
        is_plain = self.facts.sums_to_words
        tree = to_datatree(
            fitted, ["theta", "phi"], log_likelihood=log_likelihood and is_plain, aligned=aligned
        )
        posterior = posterior if aligned else posterior.unaligned()
        standard = tree["posterior"].to_dataset()
        coords = {dim: standard[dim].to_numpy() for dim in map(str, standard.dims)}
        own = [self.facts[name] for name in names if name not in self._standard]
        recipes = {unknown.name: self._recipe(unknown, posterior, coords) for unknown in own}
        groups = {"posterior": recipes}
        if log_likelihood and not is_plain:
            groups["log_likelihood"] = {"w": self._likelihood(posterior, corpus, standard, coords)}
        more = build_tree(groups, coords, posterior.trace.provenance())
        variables = {name: standard[old] for name, old in self._standard.items() if name in names}
        variables |= {name: more["posterior"].to_dataset()[name] for name in recipes}
        tree["posterior"] = xr.Dataset(variables, attrs=standard.attrs)
        if "log_likelihood" in groups:
            tree["log_likelihood"] = more["log_likelihood"].to_dataset()
        return tree

    def _names(self, posterior: Posterior, var_names: Sequence[str] | None) -> list[str]:
        kept = posterior.trace.settings.store_assignments
        known = dict.fromkeys(self._standard, True)
        known |= {unknown.name: kept or unknown.kind != "latent" for unknown in self.facts.unknowns}
        if var_names is None:
            return [name for name, available in known.items() if available]
        names = [var_names] if isinstance(var_names, str) else list(var_names)
        for name in names:
            if not known[checks.one_of("Each of var_names", name, known)]:
                raise InputError(
                    f"This fit did not keep {name}. Sample with store_assignments=True."
                )
        return names

    def _recipe(self, unknown: Unknown, posterior: Posterior, coords: dict[str, Array]) -> Recipe:
        """Adds the variable's dimensions to `coords`."""
        name, dims, labels = unknown.name, list[str](), posterior.alignment.labels
        shape = unknown.shape if unknown.declared is None else unknown.declared.shape
        for axis, (dim, size) in enumerate(zip(unknown.dims, shape, strict=True)):
            is_topic = axis in unknown.topic_axes
            doubtful = size == posterior.n_topics and unknown.kind != "latent" and not is_topic
            if doubtful and not dim and (labels != np.arange(size)).any():
                warn(
                    f"Axis {axis} of {name} has no name, so it was not aligned. If it runs over "
                    f"the topics, declare it with the dimension that {self.phi} has first."
                )
            dim = TOPIC if is_topic and TOPIC not in dims else dim or f"{name}_dim_{axis}"
            if dim in coords and (len(coords[dim]) != size or (dim == TOPIC and not is_topic)):
                dim = f"{name}_{dim}"
            given = None if is_topic else self.facts.coords.get(dim)
            coords.setdefault(dim, np.arange(size) if given is None else np.array(given))
            dims.append(dim)
        dtype = np.int32 if unknown.kind == "latent" else np.float64
        return Recipe((*SAMPLE, *dims), dtype, partial(self._draws, unknown, posterior, dtype))

    def _aligned(self, unknown: Unknown, posterior: Posterior, chain: int, draw: int) -> Array:
        values = in_state(unknown, posterior.trace, chain, draw, drawn=True)
        labels = posterior.alignment.labels[chain, draw]
        return relabelled(unknown, values, labels, self.facts.chooser)

    def _draws(
        self, unknown: Unknown, posterior: Posterior, dtype: type, *positions: Array
    ) -> Array:
        out: Array = np.empty([len(places) for places in positions], dtype)
        for row, column in np.ndindex(out.shape[:2]):
            chain, draw = int(positions[0][row]), int(positions[1][column])
            values = self._aligned(unknown, posterior, chain, draw)
            values = values if unknown.declared is None else values.take(unknown.declared)
            out[row, column] = values[np.ix_(*positions[2:])]
        return out

    def _likelihood(
        self, posterior: Posterior, corpus: Corpus, standard: xr.Dataset, coords: dict[str, Array]
    ) -> Recipe:
        """Words that share a latent value are not independent, so they are scored together."""
        model = declared(self.function("log_likelihood"), corpus)
        plain, trace = words_alone(model, self.facts.words), posterior.trace
        held = [u for u in self.facts.unknowns if u.kind != "latent" and u.name in plain.variables]

        def values(chain: int, draw: int, fixed: xr.Dataset) -> dict[str, Array]:
            """The very draws of the posterior group, back under the sampler's labels."""
            labels = posterior.alignment.labels[chain, draw]
            here = fixed.sel(draw=draw).isel(topic=labels)
            return {
                u.name: here[self._standard[u.name]].to_numpy()
                if u.name in self._standard
                else in_state(u, trace, chain, draw, drawn=True)
                for u in held
            }

        needed = standard[[old for name, old in self._standard.items() if name != SHARES]]
        plan = holding(plain, values(0, 0, needed.isel(chain=0, draw=[0])))
        summed, scored = _independent_units(plan.layout, self.facts.words)
        by_token = scored.shape[0] == corpus.n_tokens and self.facts.words not in plain.origins
        coords[dim := "token" if by_token else "unit"] = np.arange(scored.shape[0])

        def compute(chains: Array, draws: Array, units: Array) -> Floats:
            out = np.empty((len(chains), len(draws), len(units)))
            chain, some = Chain(plan.layout, np.zeros(summed.shape[1], int)), summed[units]
            for row, number in enumerate(chains.tolist()):
                fixed = needed.isel(chain=number, draw=draws).load()
                for column, draw in enumerate(draws.tolist()):
                    own = values(number, draw, fixed)
                    plan.set_inputs(chain, {plain.variables[name]: v for name, v in own.items()})
                    out[row, column] = log_marginals(chain.arrays, some, scored[units])
            return out

        return Recipe((*SAMPLE, dim), float, compute)


def _independent_units(layout: Layout, words: str) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The latent sites and the words of each group that shares no latent value with another."""
    network, below = layout.network, children(layout)
    below.resize((below.shape[1],) * 2)
    groups = connected_components(below, directed=False)[1]
    sites = network.sites([variable.name for variable in network.variables].index(words))
    found, firsts = np.unique(groups[sites], return_index=True)
    marks = np.ones(len(groups), bool), (groups, np.arange(len(groups)))
    members = sparse.csr_array(marks)[found[np.argsort(firsts)]]
    summed = members[:, : network.n_latent]
    if network.terms or np.diff(summed.indptr).max(initial=0) > _MOST_SUMMED:
        raise InputError(
            f"The log-likelihood of {words} is out of reach: too many latent values depend on one "
            "another to be summed out. Compare models by their perplexity."
        )
    is_word = np.zeros(len(groups), bool)
    is_word[sites] = True
    scored = sparse.csr_array(members.multiply(is_word))
    scored.eliminate_zeros()
    return summed, scored
