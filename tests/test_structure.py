"""Rules of the source that import-linter does not check."""

import ast
from collections import defaultdict
from pathlib import Path

import grimp
import networkx as nx

import wordurn as wu

SOURCE = Path(wu.__file__).parent


def test_no_module_imports_itself_by_any_path():
    """Imports inside functions and under `TYPE_CHECKING` count."""
    found = grimp.build_graph("wordurn", exclude_type_checking_imports=False, cache_dir=None)
    graph = nx.DiGraph(
        {each: found.find_modules_directly_imported_by(each) for each in found.modules}
    )
    assert graph.has_edge("wordurn.__main__", "wordurn._cli")
    knots = [modules for modules in nx.strongly_connected_components(graph) if len(modules) > 1]
    cycles = [
        " -> ".join(edge[0] for edge in nx.find_cycle(graph.subgraph(each))) for each in knots
    ]
    assert not cycles, "\n".join(cycles)


def test_a_type_name_means_one_thing():
    places = defaultdict(list)
    for path in sorted(SOURCE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef | ast.TypeAlias):
                name = node.name if isinstance(node, ast.ClassDef) else node.name.id
                places[name].append(path.relative_to(SOURCE).as_posix())
    assert len(places["Corpus"]) == 1
    repeated = [f"{name}: {', '.join(paths)}" for name, paths in places.items() if len(paths) > 1]
    assert not repeated, "\n".join(repeated)
