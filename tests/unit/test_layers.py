"""Imports point only against the flow of data."""

import ast

import pytest

from tests.support import ROOT

FLOW = ["findings", "model", "files", "conf", "checks", "operators", "migration", "report", "live", "components", "cli"]
PACKAGE = ROOT / "slurm_components"
MODULES = [path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"]


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", FLOW)
def test_a_layer_imports_only_what_comes_before_it(layer):
    for path in MODULES:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        assert own in FLOW
        if own == layer:
            tree = ast.parse(path.read_text())
            used = {name.split(".")[1] for name in imported(ast.walk(tree)) if name.startswith("slurm_components.")}
            assert used <= set(FLOW[: FLOW.index(layer) + 1]), path
            assert layer == "components" or not any(name.startswith("pulumi") for name in imported(tree.body)), path
