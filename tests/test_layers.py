"""A folder imports only from those below it."""

import ast
import sys

import pytest

from council_clerk import bundle

LAYERS = [
    ["voting"],
    ["protocol"],
    ["record", "report"],
    ["changes"],
    ["transports"],
    ["planning"],
    ["engine"],
    ["setup"],
    ["commands"],
]
HEIGHT = {folder: height for height, layer in enumerate(LAYERS, 1) for folder in layer}
MODULES = sorted(path.relative_to(bundle.PACKAGE) for path in bundle.PACKAGE.rglob("*.py"))


def imported(module):
    """Each import as a full dotted name, late ones included."""
    package = ["council_clerk", *module.parts[:-1]]
    for node in ast.walk(ast.parse((bundle.PACKAGE / module).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else []
            start += node.module.split(".") if node.module else []
            yield from ([*start, alias.name] for alias in node.names)


def test_every_folder_has_a_layer():
    assert {module.parts[0] for module in MODULES if len(module.parts) > 1} == set(HEIGHT)


@pytest.mark.parametrize("module", MODULES, ids=str)
def test_imports_point_down(module):
    own = module.parts[0]
    for name in imported(module):
        if name[0] == "council_clerk" and name[1] in HEIGHT and name[1] != own:
            assert HEIGHT[name[1]] < HEIGHT.get(own, 0), ".".join(name)


@pytest.mark.skipif(sys.version_info < (3, 10), reason="needs sys.stdlib_module_names")
def test_voting_needs_only_the_standard_library():
    for module in MODULES:
        if module.parts[0] in ("voting", "text.py", "extraction.py"):
            roots = {name[0] for name in imported(module)}
            assert roots <= {"council_clerk", *sys.stdlib_module_names}, module
