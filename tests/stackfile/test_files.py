"""Stack files as people write and save them."""

import codecs

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from slurm_components.backends import check_folder, stack_of
from slurm_components.findings import dotted
from slurm_components.model.text import UnreadableError
from slurm_components.slurmconf import slurm
from slurm_components.stackfile import document
from slurm_components.stackfile.folder import read_folder
from slurm_components.stackfile.writing import to_yaml
from tests.support import findings, read, stack

TEXT = """\
# Café
x-shape: &shape {cpus: 8, memory: 32Gi, replicas: 1}
cluster:
  name: hpc
  operator_version: 1.2.1
  slurm_version: 26.05
  slurm_conf: {DisableRootJobs: NO, ReturnToService: 0, MaxJobCount: 1000000, MailDomain: 25.10}
  mounts:
  hooks:
    prolog: |
      #!/bin/sh
      true
node_sets:
  cpu:
    <<: *shape
    replicas: 0
    node_selector: {spot: true, rack: 010}
  bare:
partitions:
  batch: {node_sets: [cpu, bare], default: YES, hidden: NO, max_time: 24:00:00, preempt_mode: OFF}
login_sets:
"""


def test_scalars_mean_what_the_writer_meant(tmp_path):
    loaded = read(tmp_path, TEXT)
    assert check_folder(loaded) == []
    lines = slurm.slurm_conf(stack_of(loaded.declared)).splitlines()
    assert {"DisableRootJobs=NO", "ReturnToService=0", "MaxJobCount=1000000", "MailDomain=25.10"} < set(lines)
    assert (
        lines[-1] == "PartitionName=batch Nodes=ns_bare,ns_cpu Default=YES Hidden=NO MaxTime=24:00:00 PreemptMode=OFF"
    )
    cpu = loaded.declared.node_sets["cpu"]
    assert (cpu.replicas, cpu.memory, cpu.node_selector) == (0, "32Gi", {"spot": "true", "rack": "010"})
    assert loaded.declared.cluster.version == "26.05"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_any_encoding_and_line_end_reads_the_same(tmp_path, encoding, ending):
    expected = read(tmp_path, TEXT).declared
    (tmp_path / "stack.yaml").write_bytes(TEXT.replace("\n", ending).encode(encoding))
    for name, content in {
        "empty.yml": b"",
        "notes.yaml": b"---\n# later\n",
        "._stack.yaml": b"\0\5",
        "README": b"{",
    }.items():
        (tmp_path / name).write_bytes(content)
    loaded = read_folder(tmp_path)
    assert (loaded.findings, loaded.declared) == ([], expected)


def test_a_script_is_read_beside_its_stack_file_with_unix_line_ends(tmp_path):
    (tmp_path / "prolog.sh").write_bytes(codecs.BOM_UTF8 + b"#!/bin/sh\r\ntrue\r\n")
    loaded = read(tmp_path, stack({"hooks": {"prolog": {"file": "prolog.sh"}}}))
    assert loaded.declared.cluster.hooks.prolog == {"main": "#!/bin/sh\ntrue\n"}


def test_all_mistakes_come_at_once_with_their_lines(tmp_path):
    (tmp_path / "team.yml").write_text("node_sets:\n\n  cpu: {}\npartitons: {}\n")
    text = """\
cluster:
  name: hpc
  slurm_key: canary
node_sets:
  cpu:
    replica: 2
    memory: 32GB
    weight: 1
    weight: 2
    pod:
      volumes:
        - name: a
          emptydir: {}
partitions:
  batch:
    node_sets: [cpu, gpu]
    max_time: 1h
    default: maybe
"""
    found = findings(tmp_path, text)
    assert [(f.place.removeprefix(f"{tmp_path}/"), f.rule, dotted(f.path)) for f in found] == [
        ("stack.yaml:1", "missing-key", "cluster.operator_version"),
        ("stack.yaml:3", "literal-secret", "cluster.slurm_key"),
        ("stack.yaml:6", "unknown-key", "node_sets.cpu.replica"),
        ("stack.yaml:7", "invalid-value", "node_sets.cpu.memory"),
        ("stack.yaml:9", "duplicate-key", "node_sets.cpu.weight"),
        ("stack.yaml:13", "unknown-key", "node_sets.cpu.pod.volumes[0].emptydir"),
        ("stack.yaml:16", "unknown-node-set", "partitions.batch.node_sets[1]"),
        ("stack.yaml:17", "invalid-setting", "partitions.batch.max_time"),
        ("stack.yaml:18", "invalid-value", "partitions.batch.default"),
        ("team.yml:3", "duplicate-name", "node_sets.cpu"),
        ("team.yml:4", "unknown-key", "partitons"),
    ]
    shown = "\n".join(map(str, found))
    for words in ("'replicas'?", "'emptyDir'?", "'partitions'?", "'32GB'", "set at {}:8", "declared at {}:5"):
        assert words.format(tmp_path / "stack.yaml") in shown
    assert "canary" not in shown


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (b"cluster:\n\tname: hpc\n", 2, "Indent with spaces"),
        (b"cluster:\n  name: 'canary\n", 3, "not valid YAML"),
        (b"# a\n# caf\xe9\n", 2, "Save it as UTF-8"),
        (b"a: 1\nb: \x01\n", 2, "character 0x1"),
        (b"cluster: {{ name }}\n", 1, "placeholder"),
        (b"cluster: !secret canary\n", 1, "tags are not supported"),
        (b"cluster: &a [*a]\n", 1, "no complete anchor"),
        (b"x-a: " + b"[" * 100 + b"]" * 100, 1, "nested more than 64"),
        (
            b"x-0: &a0 [a]\n" + b"".join(b"x-%d: &a%d [%s]\n" % (n + 1, n + 1, b"*a%d, " % n * 10) for n in range(9)),
            7,
            "aliases",
        ),
        (b"#" * (8 * 2**20 + 1), 1, "larger than 8 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_refused_with_its_cause(tmp_path, content, line, words):
    (tmp_path / "a.yaml").write_bytes(content)
    [finding] = check_folder(read_folder(tmp_path))
    assert finding.place == f"{tmp_path}/a.yaml:{line}"
    assert words in str(finding)
    assert "canary" not in str(finding)


def test_overrides_replace_values_and_must_name_something(tmp_path):
    read(tmp_path, TEXT)
    loaded = read_folder(tmp_path, {"node_sets": {"cpu": {"replicas": 7}, "cpus": {}, "bare": {"weight": -1}}})
    assert (loaded.declared.node_sets["cpu"].replicas, loaded.declared.node_sets["cpu"].memory) == (7, "32Gi")
    assert [(f.place, dotted(f.path)) for f in loaded.findings] == [
        ("overrides", "node_sets.cpus"),
        ("overrides", "node_sets.bare.weight"),
    ]


keys = st.sampled_from(
    [
        "name",
        "node_sets",
        "cpu",
        "gpus",
        "pod",
        "mounts",
        "path",
        "file",
        "claim",
        "extra",
        "hooks",
        "prolog",
        "accounting",
        "database",
        "volumes",
        "type",
    ]
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)


@given(cluster=st.dictionaries(keys, values, max_size=4), member=values)
def test_nothing_that_a_file_holds_raises(tmp_path, cluster, member):
    found = findings(tmp_path, stack(cluster, node_sets={"cpu": member}, partitions={"p": member}, qos=member))
    assert all(finding.place and finding.remedy and str(finding).count("\n") == 1 for finding in found)


@given(st.text(st.sampled_from("ab:-[]{}&*!|>'\"#, \n<"), max_size=30))
def test_the_parser_agrees_with_pyyaml_or_refuses(text):
    try:
        documents, duplicates = document.parse(text)
    except UnreadableError as error:
        assert 1 <= error.line <= text.count("\n") + 2
        return
    if not duplicates and "<<" not in text:
        assert _blank(documents) == list(yaml.load_all(text, yaml.CBaseLoader))


def _blank(value):
    if isinstance(value, dict):
        return {key: _blank(item) for key, item in value.items()}
    return list(map(_blank, value)) if isinstance(value, list) else value or ""


@given(
    st.dictionaries(
        st.text(max_size=4), st.text(max_size=12) | st.sampled_from(["NO", "1e3", "0o7", "24:00:00", "~", "a\n b \n"])
    )
)
def test_written_yaml_reads_back(value):
    assert yaml.safe_load(to_yaml(value)) == value
    assert document.parse(to_yaml(value))[0] == [value]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [("```yaml\ncluster: {}\n```\n", 1, "Markdown fence"), ("cluster:\n  name:\xa0a\n  wait: none\n", 2, "no-break")],
)
def test_what_pasting_leaves_behind_is_named(tmp_path, text, line, words):
    [finding] = findings(tmp_path, text)
    assert (finding.place.rpartition(":")[2], words in finding.remedy) == (str(line), True)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("  install_operator: true", "Move it to the top level"),
        ("node_sets: {a: {replicas:2}}", "space after the colon"),
    ],
)
def test_a_slip_of_layout_is_named(tmp_path, text, remedy):
    [finding] = findings(tmp_path, f"cluster:\n  name: a\n  operator_version: 1.2.1\n{text}\n")
    assert remedy in finding.remedy
