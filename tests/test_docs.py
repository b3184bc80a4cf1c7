"""The examples in the documentation run, and the generated pages are current."""

import re
import runpy
import shlex

import pulumi
import pytest
import yaml

from slurm_components import cli
from slurm_components.model.plain_data import merge, replacing
from tests.components.test_runtime import objects, run
from tests.support import PLAIN, ROOT, findings, rendered, stack

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(language):
    found = ((page, re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())) for page in PAGES)
    return [pytest.param(text, id=f"{page.stem}-{n}") for page, texts in found for n, text in enumerate(texts)]


def cluster_examples():
    """Each as a whole stack. One that names no operator is shown for plain Kubernetes and for Slinky."""
    for block in blocks("yaml"):
        example = yaml.load(block.values[0], yaml.BaseLoader)
        named = example.get("cluster", {}).get("operator")
        for operator in [named] if named else ["none", "slinky"]:
            if example.keys().isdisjoint(("extends", "existing_cluster")):
                base = stack(PLAIN if operator == "none" else {})
                yield pytest.param(merge(base, example, replacing), id=f"{block.id}-{operator}")


@pytest.mark.parametrize("content", list(cluster_examples()))
def test_a_clusters_example_renders(tmp_path, content):
    assert rendered(tmp_path, content)


@pytest.mark.parametrize("text", [each for each in blocks("yaml") if "existing_cluster:" in each.values[0]])
def test_a_teams_example_has_no_finding(tmp_path, text):
    assert findings(tmp_path, text) == []


@pytest.mark.parametrize("text", [each for each in blocks("yaml") if "extends:" in each.values[0]])
def test_an_example_with_a_base_renders(tmp_path, text):
    (tmp_path / "base").symlink_to(ROOT / "stacks" / "base")
    (tmp_path / "own").mkdir()
    assert rendered(tmp_path / "own", text)


@pytest.mark.parametrize("text", blocks("python"))
def test_a_program_runs(monkeypatch, tmp_path, text):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["init", "."]) == 0
    if "def test_" in text:
        exec(text, names := {})
        [test] = [value for name, value in names.items() if name.startswith("test_")]
        test()
        return
    if "k8s.Provider(" not in text:
        with pytest.raises(pulumi.RunError, match="does not say which Kubernetes cluster"):
            run(lambda: exec(text, {}))
        monkeypatch.setenv("PULUMI_CONFIG", '{"kubernetes:context": "my-cluster"}')
    assert [name for name in objects(run(lambda: exec(text, {}))) if name.endswith("/controller")]


@pytest.mark.parametrize(
    "text", [each for each in blocks("sh") if "getting" not in each.id and "slurm-components " in each.values[0]]
)
def test_a_command_runs_or_at_least_parses(monkeypatch, text):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(cli, "_existing", cli.Path)
    for line in re.findall("(?m)^slurm-components (.*)", text):
        arguments = shlex.split(line, comments=True)
        is_offline = cli._parser().parse_args(arguments).command in ("check", "render", "schema")
        assert not is_offline or cli.main(arguments) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / (target or page.name)
        assert file.exists()
        if anchor:
            titles = re.findall("(?m)^#+ (.*)", file.read_text())
            assert anchor in [re.sub("[`,'.]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_generated_pages_are_current():
    for name, page in runpy.run_path(str(ROOT / "docs" / "generate.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text() == "\n".join(page()) + "\n", "run make docs"
    types = runpy.run_path(str(ROOT / "docs" / "generate_types.py"))
    assert types["STUB"].read_text() == types["stub"](), "run make docs"


def test_the_promise_names_tests_that_exist():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs" / "promise.md").read_text()))
    sources = "".join(file.read_text() for file in ROOT.glob("tests/cluster/test_*.py"))
    assert named
    assert named <= set(re.findall(r"(?m)^def (test_\w+)", sources))
