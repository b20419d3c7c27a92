"""A Bayesian network as a plate diagram, or as text."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import graphviz
import networkx as nx

from wordurn._core import checks, files
from wordurn._core.errors import InputError
from wordurn._core.notebook import Verbatim, notebook_html
from wordurn._core.text import printable

if TYPE_CHECKING:
    from wordurn._models.graphs.variables import ModelNode

_LOOKS = {
    "latent": {"shape": "ellipse"},
    "observed": {"shape": "ellipse", "style": "filled", "fillcolor": "gray80"},
    "deterministic": {"shape": "box"},
    "data": {"shape": "box", "style": "rounded,filled", "fillcolor": "gray90"},
    "potential": {"shape": "octagon", "style": "filled", "fillcolor": "gray80"},
}
_NO_GRAPHVIZ = (
    "Drawing a plate diagram needs Graphviz's dot program, which is not on the PATH. Install it "
    "with 'apt install graphviz', 'brew install graphviz', 'winget install graphviz' or "
    "'conda install -c conda-forge graphviz'. The network's queries work without it."
)


def _label(*lines: str) -> Any:
    """Graphviz reads backslashes, entities and angle brackets in a label."""
    escaped = (graphviz.escape(printable(line)).replace("&", "&amp;") for line in lines if line)
    return graphviz.nohtml("\\n".join(escaped))


def draw(network: nx.DiGraph) -> graphviz.Digraph:
    font = {"fontname": "Helvetica", "fontsize": "12"}
    diagram = graphviz.Digraph("model", graph_attr={**font, "rankdir": "LR"}, node_attr=font)
    ids = {name: f"n{number}" for number, name in enumerate(network)}

    def fill(box: graphviz.Digraph, names: list[str], depth: int) -> None:
        inner = defaultdict(list)
        for name in names:
            node = network.nodes[name]
            if len(node["plates"]) > depth:
                inner[node["plates"][depth]].append(name)
            else:
                box.node(ids[name], _label(name, node["distribution"]), **_LOOKS[node["kind"]])
        for plate, members in inner.items():
            with box.subgraph(name=f"cluster_{depth}_{ids[members[0]]}") as nested:
                nested.attr(label=_label(plate), labeljust="r", labelloc="b", style="rounded")
                fill(nested, members, depth + 1)

    fill(diagram, list(network), 0)
    diagram.edges((ids[parent], ids[child]) for parent, child in network.edges)
    return diagram


def _render(diagram: graphviz.Digraph, kind: str) -> bytes:
    try:
        return bytes(diagram.pipe(format=kind, quiet=True))
    except graphviz.ExecutableNotFound:
        raise InputError(_NO_GRAPHVIZ) from None


def save(diagram: graphviz.Digraph, path: files.PathLike) -> None:
    kinds = (".svg", ".png", ".pdf", ".dot")
    kind = checks.one_of("The file's extension", Path(path).suffix.lower(), kinds)[1:]
    with files.atomic_path(path) as partial:
        partial.write_bytes(diagram.source.encode() if kind == "dot" else _render(diagram, kind))


def as_text(network: nx.DiGraph) -> str:
    lines = ["BayesianNetwork"]
    for name, node in network.nodes.items():
        relation = f"~ {node['distribution']}" if node["distribution"] else f"= {node['kind']}"
        parents = ", ".join(network.predecessors(name))
        plates = f" for each of {', '.join(node['plates'])}" if node["plates"] else ""
        mark = ", observed" if node["kind"] == "observed" else ""
        lines.append("  " + printable(f"{name} {relation}({parents}){plates}{mark}"))
    return "\n".join(lines)


def _svg(network: nx.DiGraph) -> str:
    svg = _render(draw(network), "svg").decode()
    return svg[svg.index("<svg") :]


def as_html(network: nx.DiGraph) -> str:
    try:
        return _svg(network)
    except InputError as error:
        return notebook_html(str(error), Verbatim(as_text(network)))


def as_svg(nodes: Sequence["ModelNode"]) -> str | None:
    """None where Graphviz is missing."""
    network = nx.DiGraph()
    network.add_nodes_from((node.name, vars(node)) for node in nodes)
    network.add_edges_from((parent, node.name) for node in nodes for parent in node.parents)
    try:
        return _svg(network)
    except InputError:
        return None
