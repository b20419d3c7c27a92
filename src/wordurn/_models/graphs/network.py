"""The Bayesian network of a model, and what it says about independence."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike
from wordurn._corpus.corpus import Corpus
from wordurn._models.graphs import plate_diagram
from wordurn._models.lda.model import LDA

if TYPE_CHECKING:
    import graphviz
    import pymc as pm

    from wordurn._models.conjugate.base import ConjugateModel
    from wordurn._models.conjugate.hierarchical import Hierarchical
    from wordurn._models.conjugate.likelihood import ObservedData

type Names = str | Iterable[str]

_MEMBER = re.compile(r"(.+)\[\s*(-?\d+(?:\s*,\s*-?\d+)*)\s*\]", re.DOTALL)


class BayesianNetwork:
    """The graph of a model's variables, with an arrow from each to those drawn from it.

    A notebook shows it as a plate diagram. Only the diagram needs Graphviz.

    Parameters
    ----------
    model : LDA, ConjugateModel, Hierarchical or pymc.Model
        The model.
    data : Corpus or array_like, optional
        The data, which size the plates. A PyMC model holds its own.

    References
    ----------
    Geiger, Verma and Pearl (1990), Identifying independence in Bayesian networks, Networks 20.

    Examples
    --------
    >>> import wordurn as wu
    >>> coin = wu.BayesianNetwork(wu.BetaBernoulli(1, 1), [1, 0, 1])
    >>> coin.parents("w")
    {'p'}
    >>> coin.independent("w[0]", "w[1]"), coin.independent("w[0]", "w[1]", given="p")
    (False, True)
    """

    def __init__(
        self,
        model: "LDA | ConjugateModel | Hierarchical | pm.Model",
        data: "ObservedData | None" = None,
    ) -> None:
        from wordurn._models.graphs.variables import generators, may_be_constrained, read_nodes

        self._model = _as_pymc(model, data)
        self._nodes = {node.name: node for node in read_nodes(self._model)}
        if isinstance(model, LDA) and isinstance(data, Corpus) and model.n_topics > 1:
            # PyMC keeps the tokens in one flat array, but each belongs to a document.
            for node in (self._nodes["z"], self._nodes["w"]):
                plates = (*self._nodes["theta"].plates, f"token ({data.n_tokens:,} in all)")
                self._nodes[node.name] = replace(node, plates=plates)
        self._graph = nx.DiGraph()
        for node in self._nodes.values():
            self._graph.add_node(node.name, random=node.kind not in ("deterministic", "data"))
            self._graph.add_edges_from((parent, node.name) for parent in node.parents)
        # Questions of independence must also see what has no name. Variables may share a source
        # of noise, and a constraint ties a variable's members and parents as a potential does.
        self._whole, named = self._graph.copy(), set(self._model.named_vars.values())
        self._constrained = [
            v.name for v in self._model.free_RVs if may_be_constrained(self._model, v)
        ]
        for name in self._nodes:
            for noise in generators(self._model[name], named):
                self._whole.add_node(noise, random=True)
                self._whole.add_edge(noise, name)

    @property
    def nodes(self) -> set[str]:
        """The names of all variables."""
        return set(self._nodes)

    @property
    def observed(self) -> set[str]:
        """The names of the observed variables."""
        return self._of_kind("observed")

    def parents(self, name: str) -> set[str]:
        """The variables with an arrow to one.

        Parameters
        ----------
        name : str
            A variable.

        Returns
        -------
        set of str
            Their names.
        """
        return set(self._graph.predecessors(self._known(name)))

    def children(self, name: str) -> set[str]:
        """The variables with an arrow from one.

        Parameters
        ----------
        name : str
            A variable.

        Returns
        -------
        set of str
            Their names.
        """
        return set(self._graph.successors(self._known(name)))

    def descendants(self, name: str) -> set[str]:
        """The variables that a path of arrows reaches from one.

        Parameters
        ----------
        name : str
            A variable.

        Returns
        -------
        set of str
            Their names.
        """
        return set(nx.descendants(self._graph, self._known(name)))

    def markov_blanket(self, name: str) -> set[str]:
        """The random variables that shield one from all others.

        They are its parents, its children and their other parents, looking through deterministic
        variables and noise that has no name. A potential counts as an observed child.

        Parameters
        ----------
        name : str
            A variable.

        Returns
        -------
        set of str
            Their names.
        """
        found, frontier = {self._known(name)}, [name]
        while frontier:
            node = frontier.pop()
            children = self._nearest_random(node, self._whole.succ)
            families = (self._nearest_random(each, self._whole.pred) for each in (node, *children))
            new = children.union(*families) - found
            found |= new
            frontier += new - self.nodes  # Noise cannot be known, so it shields nothing.
        return (found & self.nodes) - {name}

    def independent(self, first: Names, second: Names, *, given: Names = ()) -> bool:
        """Whether the graph guarantees that two sets of variables are independent given a third.

        Parameters
        ----------
        first, second : str or iterable of str
            Names. `"w[0]"` or `"theta[2, 1]"` picks members of a plate by position.
        given : str or iterable of str, optional
            What is known. An observed variable counts only if it is here; a potential always does.

        Returns
        -------
        bool
            False means only that the graph gives no guarantee.
        """
        groups = [self._places(names) for names in (first, second, given)]
        if not groups[0] or not groups[1]:
            raise InputError("first and second must each name at least one variable.")
        groups[2] += [(name, ()) for name in sorted(self._of_kind("potential"))]
        if not any(index for group in groups for _, index in group):
            one, other, known = ({name for name, _ in group} for group in groups)
            return _separated(
                self._whole, one, other, known, [[name] for name in self._constrained]
            )

        from wordurn._models.graphs.unrolling import Unrolled

        unrolled = Unrolled(self._model)
        members: list[set[Any]] = [
            {int(m) for name, index in group for m in np.ravel(unrolled.members(name)[index])}
            for group in groups
        ]
        tied = [unrolled.members(name).ravel().tolist() for name in self._constrained]
        one, other, known = (nodes & set(unrolled.graph) for nodes in members)
        return _separated(unrolled.graph, one, other, known, tied)

    def to_networkx(self) -> nx.DiGraph:
        """The graph, for NetworkX.

        Returns
        -------
        networkx.DiGraph
            Each node has its `kind`, `distribution`, `shape` and `plates`.
        """
        graph = nx.DiGraph()
        for n in self._nodes.values():
            graph.add_node(
                n.name, kind=n.kind, distribution=n.distribution, shape=n.shape, plates=n.plates
            )
        graph.add_edges_from(self._graph.edges)
        return graph

    def to_graphviz(self) -> "graphviz.Digraph":
        """The plate diagram.

        Returns
        -------
        graphviz.Digraph
            Observed variables are shaded.
        """
        return plate_diagram.draw(self.to_networkx())

    def save(self, path: PathLike) -> None:
        """Write the plate diagram.

        Parameters
        ----------
        path : str or path-like
            A name that ends in .svg, .png, .pdf or, without Graphviz, .dot.
        """
        plate_diagram.save(self.to_graphviz(), path)

    def __repr__(self) -> str:
        return plate_diagram.as_text(self.to_networkx())

    def _repr_html_(self) -> str:
        return plate_diagram.as_html(self.to_networkx())

    def _of_kind(self, kind: str) -> set[str]:
        return {name for name, node in self._nodes.items() if node.kind == kind}

    def _known(self, name: object) -> str:
        return checks.one_of("The variable", name, self._nodes)

    def _nearest_random(self, name: str, neighbours: Any) -> set[str]:
        found, passed, frontier = set(), set(), list(neighbours[name])
        while frontier:
            other = frontier.pop()
            if self._whole.nodes[other]["random"]:
                found.add(other)
            elif other not in passed:
                passed.add(other)
                frontier += neighbours[other]
        return found

    def _places(self, names: Names) -> list[tuple[str, tuple[int, ...]]]:
        is_list = isinstance(names, Iterable) and not isinstance(names, str)
        return [self._place(name) for name in (names if is_list else [names])]

    def _place(self, text: object) -> tuple[str, tuple[int, ...]]:
        match = isinstance(text, str) and text not in self._nodes and _MEMBER.fullmatch(text)
        if not match:
            return self._known(text), ()
        name, index = self._known(match[1]), tuple(map(int, match[2].split(",")))
        shape = self._nodes[name].shape
        inside = all(-n <= i < n for i, n in zip(index, shape, strict=False))
        if len(index) > len(shape) or not inside:
            raise InputError(f"There is no {text}: {name} has the shape {shape}.")
        return name, index


def _as_pymc(model: Any, data: Any) -> Any:
    import pymc as pm

    if isinstance(model, pm.Model):
        if data is not None:
            raise InputError("A PyMC model holds its own data, so leave data out.")
        return model
    if isinstance(model, type) or not hasattr(model, "to_pymc"):
        raise InputError(f"model must be a wordurn or PyMC model, not {type(model).__name__}.")
    if data is None:
        raise InputError(f"The network of a {type(model).__name__} needs data to size its plates.")
    if isinstance(model, LDA):
        from wordurn._models.lda.twin import declare_lda

        # Nothing is evaluated, so a corpus too large to sample with explicit topics will do.
        return declare_lda(model._priors_for(data), data, marginalize=False)
    return model.to_pymc(data)


def _separated(
    graph: nx.DiGraph, first: set[Any], second: set[Any], given: set[Any], tied: list[list[Any]]
) -> bool:
    """d-separation, in which a function of known values is known too.

    Each list in `tied` is known to meet a constraint.
    """
    graph, known = graph.copy() if tied else graph, set(given)
    for number, members in enumerate(tied):
        known.add(constraint := ("constraint", number))
        graph.add_node(constraint, random=True)
        graph.add_edges_from((member, constraint) for member in members)
    for node in nx.topological_sort(graph):
        if not graph.nodes[node]["random"] and known.issuperset(graph.predecessors(node)):
            known.add(node)
    first, second = first - known, second - known
    if not first or not second:
        return True
    return not first & second and bool(nx.is_d_separator(graph, first, second, known))
