import ast
from pathlib import Path

import baypass_core

LAYERS = [
    *("cli", "baypass_compat", "phylo", "run", "report", "findings", "first_pass", "pvalues", "inputs"),
    *("config", "inference", "kernels", "stores", "model", "files", "sources", "names", "threads", "errors"),
]
PACKAGE = Path(baypass_core.__file__).parent


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("baypass_core"):
            names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
            yield from set(names) & set(LAYERS)


def test_imports_point_one_way():
    upward = [
        (str(path.relative_to(PACKAGE)), layer)
        for path in PACKAGE.rglob("*.py")
        if path != PACKAGE / "__init__.py"
        for layer in imported_layers(path)
        if LAYERS.index(layer) < LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert upward == []
