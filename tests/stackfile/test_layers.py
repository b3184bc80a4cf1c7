"""`extends`."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from slurm_components.backends import check_folder
from slurm_components.cli import main
from slurm_components.stackfile.folder import read_folder
from tests.support import stack

BASE = """\
cluster:
  name: hpc
  operator_version: 1.2.1
  slurm_conf: {MinJobAge: 100, MaxJobCount: 500}
  hooks:
    prolog: {first: {file: check.sh}}
node_sets:
  cpu:
    replicas: 4
    features: [a, b]
    memory: 4Gi
  h100: {gpus: 8}
partitions:
  batch: {node_sets: [ALL], default: true}
"""


@pytest.fixture
def layered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(own, **files):
        given = {"base/a.yaml": BASE, "base/check.sh": "#!/bin/sh\nbase\n", "dev/a.yaml": own}
        for name, text in (given | {name.replace("_", "/") + ".yaml": text for name, text in files.items()}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return read_folder((tmp_path / "dev").relative_to(tmp_path))

    return read


def test_mappings_merge_lists_replace_and_null_removes(layered):
    stack = layered(
        "extends: ../base\nnode_sets: {cpu: {replicas: 1, features: [c], memory: null}, h100: null}\npartitions:\n"
    )
    assert check_folder(stack) == []
    [(name, args)] = stack.declared.node_sets.items()
    assert (name, args.replicas, args.features, args.memory) == ("cpu", 1, ["c"], None)
    assert list(stack.declared.partitions) == ["batch"]


def test_a_key_with_nothing_after_it_removes_nothing(layered):
    stack = layered(
        "extends: ../base\ncluster:\n  hooks:\nnode_sets:\n  h100:\n    # replicas: 2\n  cpu:\n    memory:\n"
    )
    assert stack.declared == layered("extends: ../base").declared


def test_short_forms_and_secrets_merge_as_they_are_meant(layered):
    more = """
cluster:
  hooks: {epilog: {file: ../base/check.sh}, health_check: {file: ../base/check.sh}}
  backup: {claim: kept}
  slurm_key: {secret: a, key: b}
"""
    own = """
extends: [../base, ../more]
cluster:
  hooks: {epilog: {second: "#!/bin/sh\\ntrue"}, health_check: {interval: 1m}}
  backup: true
  slurm_key: {config: c}
"""
    cluster = layered(own, more_a=more).declared.cluster
    assert (list(cluster.hooks.epilog), cluster.hooks.health_check.interval) == (["main", "second"], "1m")
    assert (cluster.backup.claim, cluster.slurm_key.config) == ("kept", "c")


def test_a_later_base_wins_and_a_shared_one_counts_once(layered):
    small = "extends: ../base\nnode_sets: {cpu: {replicas: 2, weight: 1}, h100: null}\nslurm_conf_lines: Licenses=a"
    heavy = "extends: ../base\nnode_sets: {cpu: {weight: 9}}\nslurm_conf_lines: DownNodes=a"
    declared = layered("extends: [../small, ../heavy/a.yaml]", small_a=small, heavy_a=heavy).declared
    assert [(name, args.replicas, args.weight) for name, args in declared.node_sets.items()] == [("cpu", 2, 9)]
    assert declared.cluster.slurm_conf_lines == ["Licenses=a", "DownNodes=a"]


@pytest.mark.parametrize(
    "own", ["slurm_conf: {MinJobAge: 5, MaxJobCount: null}", "cluster: {slurm_conf: {MinJobAge: 5, MaxJobCount: null}}"]
)
@pytest.mark.parametrize("is_own_section", [False, True])
def test_a_setting_is_overridden_wherever_each_layer_has_it(layered, own, is_own_section):
    line = "  slurm_conf: {MinJobAge: 100, MaxJobCount: 500}\n"
    stack = layered(
        f"extends: ../base\n{own}", base_a=BASE.replace(line, "") + line.lstrip() if is_own_section else BASE
    )
    assert (stack.findings, stack.declared.cluster.slurm_conf) == ([], {"MinJobAge": "5"})


def test_a_script_is_relative_to_the_file_that_names_it(layered, tmp_path):
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev" / "check.sh").write_text("#!/bin/sh\ndev\n")
    hooks = layered("extends: ../base\ncluster: {hooks: {prolog: {second: {file: check.sh}}}}").declared.cluster.hooks
    assert {name: text.split()[-1] for name, text in hooks.prolog.items()} == {"first": "base", "second": "dev"}
    hooks = layered("extends: ../base\ncluster: {hooks: {prolog: {file: check.sh}}}").declared.cluster.hooks
    assert {name: text.split()[-1] for name, text in hooks.prolog.items()} == {"main": "dev"}


def test_a_finding_points_at_the_line_that_won(layered, capsys):
    base = BASE.replace("4Gi", "lots").replace("replicas: 4", "replicas: many").replace("[a, b]", "[a, b c]")
    stack = layered("extends: ../base\nnode_sets:\n  cpu: {replicas: few}\n", base_a=base)
    assert sorted(finding.place for finding in stack.findings) == ["base/a.yaml:10", "base/a.yaml:11", "dev/a.yaml:3"]
    assert main(["check", "base", "dev"]) == 1
    assert capsys.readouterr().out.count("'lots'") == 1


@pytest.mark.parametrize(
    ("own", "files", "place", "words"),
    [
        ("\nextends: ../bse", {}, "dev/a.yaml:2", "Did you mean '../base'?"),
        ("extends: ../other", {"other_a": "extends: ../dev"}, "other/a.yaml:1", "dev extends other extends ../dev"),
        ("extends: .", {}, "dev/a.yaml:1", "this is a loop"),
        (
            "extends: b.yaml",
            {"dev_b": "cluster: {name: hpc, operator_version: 1.2.1}"},
            "dev/a.yaml:1",
            "a folder of its own",
        ),
        ("extends: ..", {}, "dev/a.yaml:1", "has no .yaml file"),
        ("extends: {a: b}", {}, "dev/a.yaml:1", "not a path"),
        (f"extends: {'x' * 5000}", {}, "dev/a.yaml:1", "there is no file or folder"),
        ("extends: ../base", {"dev_b": "extends: ../other"}, "dev/b.yaml:1", "dev/a.yaml:1 names other bases"),
        ("extends: ../base\nnode_sets: {h10: null}", {}, "dev/a.yaml:2", "Did you mean 'h100'?"),
    ],
    ids=range(9),
)
def test_a_wrong_base_is_one_clear_error(layered, own, files, place, words):
    [finding] = check_folder(layered(own, **files))
    assert (finding.place, finding.severity) == (place, "error")
    assert words in str(finding)


def test_a_base_in_a_subfolder_is_not_called_unread(layered):
    stack = layered("extends: [../base, more]", dev_more_a="node_sets: {cpu: {weight: 1}}")
    assert (check_folder(stack), stack.declared.node_sets["cpu"].weight) == ([], 1)


LABELS = st.dictionaries(st.sampled_from("abcd"), st.sampled_from("xyz"))


@given(LABELS, LABELS, st.sets(st.sampled_from("abcd")))
def test_layers_read_as_one_file_with_the_merged_values(tmp_path_factory, base, own, removed):
    folder, removed = tmp_path_factory.mktemp("layers"), removed & base.keys()
    (folder / "base.yaml").write_text(
        yaml.safe_dump({"cluster": {"name": "a", "operator_version": "1.2.1"}, "node_sets": {"a": {"labels": base}}})
    )
    (folder / "own.yaml").write_text(
        yaml.safe_dump({"extends": "base.yaml", "node_sets": {"a": {"labels": own | dict.fromkeys(removed)}}})
    )
    merged = {key: value for key, value in (base | own).items() if key not in removed}
    assert read_folder(folder / "own.yaml").declared.node_sets["a"].labels == merged


@pytest.mark.parametrize(("depth", "rules"), [(16, []), (17, ["invalid-base"]), (2000, ["invalid-base"])])
def test_a_chain_of_bases_has_a_limit(tmp_path, depth, rules):
    for level in range(depth + 1):
        (tmp_path / str(level)).mkdir()
        content = f"extends: ../{level + 1}\n" if level < depth else yaml.safe_dump(stack())
        (tmp_path / str(level) / "cluster.yaml").write_text(content)
    assert [finding.rule for finding in check_folder(read_folder(tmp_path / "0"))] == rules
