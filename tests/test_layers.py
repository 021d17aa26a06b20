"""The shape of the source: imports point one way, and each object minds its own state."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import mixfit

ROOT = Path(mixfit.__file__).parent
LAYERS = [
    "kernels",
    "data",
    "drivers",
    "model",
    "distributions",
    "em",
    "search",
    "priors",
    "fitting",
    "inference",
]
BELOW_ALL = {"arguments", "errors", "extras", "numerics", "text"}
TREES = {
    path.relative_to(ROOT).with_suffix("").parts: ast.parse(path.read_text("utf-8"))
    for path in ROOT.rglob("*.py")
}


def imports(module):
    """The modules of the package that one imports anywhere, even inside a function."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import) and any(name.name == "mixfit" for name in node.names):
            yield ("__init__",)
        if isinstance(node, ast.ImportFrom) and node.level:
            base = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
            for name in node.names:
                yield next(
                    m
                    for m in [
                        (*base, name.name),
                        (*base, name.name, "__init__"),
                        base,
                        (*base, "__init__"),
                    ]
                    if m in TREES
                )


def test_no_import_runs_in_a_circle():
    graph = {module: set(imports(module)) for module in TREES}
    assert sum(map(len, graph.values())) > 500
    TopologicalSorter(graph).prepare()  # which raises on a circle


def test_no_layer_imports_a_later_one():
    for module in TREES:
        if module[0] in LAYERS:
            allowed = {*LAYERS[: LAYERS.index(module[0]) + 1], *BELOW_ALL}
            assert {other[0] for other in imports(module)} <= allowed, module


def test_only_the_plot_method_imports_our_own_code_by_name():
    named = [
        (module, node.args[0].value)
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and ast.unparse(node).startswith("importlib.import_module('mixfit")
        and isinstance(node.args[0], ast.Constant)
    ]
    assert named == [(("fitting", "result"), "mixfit.plot")]


def test_nothing_assigns_to_another_objects_attribute():
    # Numba, SciPy, the warnings module and scikit-learn's tags offer no other way in.
    foreign = {
        ("kernels", "jit"),
        ("distributions", "scipy_sources"),
        ("cli", "__init__"),
        ("sklearn", "base"),
    }
    assigned = [
        (module, ast.unparse(node))
        for module in TREES.keys() - foreign
        for node in ast.walk(TREES[module])
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node.value) not in ("self", "cls")
    ]
    assert assigned == []


def test_a_class_name_has_one_meaning():
    names = Counter(
        node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
