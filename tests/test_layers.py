"""Imports point one way."""

import ast
from pathlib import Path

import mixfit

LAYERS = [
    "kernels",
    "data",
    "drivers",
    "model",
    "distributions",
    "em",
    "search",
    "fitting",
    "inference",
]
BELOW_ALL = {"arguments", "errors", "extras", "numerics"}


def test_no_layer_imports_a_later_one():
    root = Path(mixfit.__file__).parent
    for depth, layer in enumerate(LAYERS):
        for path in (root / layer).rglob("*.py"):
            imported = {
                (node.module or node.names[0].name).split(".")[0]
                for node in ast.walk(ast.parse(path.read_text("utf-8")))
                if isinstance(node, ast.ImportFrom)
                and node.level == len(path.relative_to(root).parts)
            }
            assert imported <= {*LAYERS[:depth], *BELOW_ALL}, path
