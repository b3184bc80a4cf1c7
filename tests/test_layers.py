"""Imports point only against the flow of data, and only `backends/` knows one back end from another."""

import ast
import re

import pytest

from tests.support import ROOT

FLOW = [
    "agent",
    "scripts",
    "findings",
    "model",
    "stackfile",
    "slurmconf",
    "kube",
    "rules",
    "backends",
    "importers",
    "live",
    "rehearsal",
    "report",
    "components",
    "cli",
    "public",
    "testing",
]
PACKAGE = ROOT / "slurm_components"
MODULES = {path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
del MODULES["__init__.py"]

BACK_END = re.compile(r"(?i)slinky(?!_images)|soperator|nebius|backends\.plain")
CHOOSING = {"model/operators.py"}
PUBLIC_COMPONENTS = {"public.py", "model/installation.py", "model/soperator.py", "components/operator.py"}
PUBLIC_NAMES = {
    "model/cluster.py": {"soperator", "SoperatorSettings", "slurm_components.model.soperator.SoperatorSettings"},
    "cli/__init__.py": {"Turn values files of Slinky's slurm chart into a stack folder."},
}


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def words(tree):
    """Every name and text in the code. Docstrings may tell users of any back end."""
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    yield from imported(ast.walk(tree))
    for node in ast.walk(tree):
        if node not in docstrings:
            found = (getattr(node, field, None) for field in ("id", "attr", "name", "arg", "value"))
            yield from (each for each in found if isinstance(each, str))


def is_operator(node):
    return getattr(node, "attr", getattr(node, "id", None)) == "operator"


@pytest.mark.parametrize("layer", FLOW)
def test_a_layer_imports_only_what_comes_before_it(layer):
    for name, tree in MODULES.items():
        own = name.split("/")[0].removesuffix(".py")
        assert own in FLOW
        if own == layer:
            used = {each.split(".")[1] for each in imported(ast.walk(tree)) if each.startswith("slurm_components.")}
            assert used <= set(FLOW[: FLOW.index(layer) + 1]), name
            assert layer in ("components", "testing") or not any(
                each.startswith("pulumi") for each in imported(tree.body)
            ), name


def test_no_back_end_is_named_outside_the_back_ends():
    found = {
        (name, word)
        for name, tree in MODULES.items()
        if not name.startswith(("agent/", "backends/", "importers/")) and name not in CHOOSING | PUBLIC_COMPONENTS
        for word in words(tree)
        if BACK_END.search(word) and word not in PUBLIC_NAMES.get(name, ())
    }
    assert found == set()


def test_nothing_outside_the_back_ends_compares_the_operator_with_a_text():
    """That would also catch `none`, which as a word is everywhere."""
    found = [
        f"{name}:{node.lineno}"
        for name, tree in MODULES.items()
        if not name.startswith(("backends/", "importers/"))
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare) and is_operator(node.left)
        if any(isinstance(each, ast.Constant | ast.Tuple) and getattr(each, "value", 1) for each in node.comparators)
    ]
    assert found == []


def test_what_the_back_ends_share_imports_none_of_them():
    for name, tree in MODULES.items():
        if name.startswith(("backends/shared/", "backends/slinky_images/")) or name == "backends/base.py":
            assert not [
                each for each in imported(ast.walk(tree)) if re.search(r"backends\.(plain|slinky|soperator)\b", each)
            ]


def test_one_file_uses_the_inside_of_the_sdk():
    inside = {
        "_childResources",
        "_data",
        "_fut_waiter",
        "cr_frame",
        "f_locals",
        "_get_rpc_manager",
        "_outputs_registered",
        "_remote",
        "get_monitor",
        "run_in_stack",
    }
    assert {name for name, tree in MODULES.items() if inside & set(words(tree))} == {"components/runtime.py"}
