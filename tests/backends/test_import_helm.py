from dataclasses import replace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from slurm_components.agent import hostlist
from slurm_components.backends import stack_of
from slurm_components.cli import main
from slurm_components.importers import chart_keys
from slurm_components.importers.values import scalar
from slurm_components.model.partition import PartitionArgs
from slurm_components.model.plain_data import merge, replacing
from slurm_components.slurmconf import files, parsing, slurm
from tests import strategies
from tests.support import read

GPU = "nodesets:\n  gpu:\n    replicas: 2\n    extraConfMap: {Gres: [gpu:h100:8], Features: [ib]}\n"
LIMITS = "nodesets: {gpu: {slurmd: {resources: {limits: {nvidia.com/gpu: 8, cpu: 8}}}}}\n"


@pytest.fixture
def imported(tmp_path, capsys):
    def run(*texts, version="1.2", status=0, options=()):
        files = [tmp_path / f"values{number}.yaml" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
        out = tmp_path / "out"
        code = main(["import-helm", *map(str, files), f"--chart-version={version}", f"--out={out}", *options])
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        return yaml.safe_load((out / "cluster.yaml").read_text()) if out.exists() else None, printed

    return run


def test_files_merge_in_order_and_one_gpu_declaration_comes_of_it(imported):
    stack, _ = imported(GPU, LIMITS, "nodesets: {gpu: {replicas: 0, extraConfMap: {Features: [roce]}}}")
    gpus = {"type": "h100", "count": 8}
    assert stack["node_sets"] == {"gpu": {"replicas": 0, "gpus": gpus, "features": ["roce"], "cpus": 8}}


def test_each_chart_has_its_own_defaults_and_a_null_removes_one(imported, tmp_path):
    stack, _ = imported("", version="1.1")
    assert (list(stack["node_sets"]), list(stack["partitions"])) == (["slinky"], ["all"])
    (tmp_path / "out" / "cluster.yaml").unlink()
    stack, _ = imported("nodesets: {slinky: null}\npartitions: {all: {enabled: false}}", version="1.1")
    assert list(stack) == ["cluster"]


def test_a_1_0_file_keeps_its_keys_and_asks_for_a_newer_operator(imported):
    stack, printed = imported("{}", version="1.0.5")
    assert stack["cluster"]["operator_version"] == "1.1.2"
    assert stack["cluster"]["jwt_key"] == {"secret": "slurm-auth-jwths256", "key": "jwt_hs256.key"}
    assert "Upgrade the CRDs and the operator first" in printed


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ("nodesets: {a: {replica: 2}}", "Did you mean 'replicas'?"),
        ("nodesets: {a: {nodeSelector: {pool: a}}}", "the chart reads nodesets.a.podSpec.nodeSelector"),
        ("nodesets: {a: {slurmd: {replicas: 2}}}", "the chart reads nodesets.a.replicas"),
        ("mariadb: {enabled: true}", "no longer installs MariaDB"),
        ("partitions: {p: {nodesets: [ALL]}}", "It lacks 'enabled: true'"),
        ("controller: {extraConfMap: {ReturnToService: 0}}", "If you meant ReturnToService=0"),
        ("controller: {extraConf: MinJobAge=5, extraConfMap: {KillWait: 5}}", "drops it because extraConf is set"),
        ("imagePullSecrets: [pull]", "the chart needs a list of mappings here"),
        ("prologScripts: echo", "the chart needs a mapping here"),
        ("clusterName: a\nclusterName: b", "line 2 sets this key again"),
    ],
)
def test_a_key_that_does_nothing_is_reported_with_its_line_and_intent(imported, values, words):
    _, printed = imported(values)
    assert words in printed
    assert "values0.yaml:1: warning" in printed


def test_a_placeholder_only_warns_and_a_password_is_not_copied(imported):
    values = """
nodesets: {a: {podSpec: {nodeSelector: {pool: "${POOL}"}}, slurmd: {image: {repository: <registry>/slurmd}}}}
loginsets: {main: {rootSshAuthorizedKeys: <your key>}}
sssd: {conf: "ldap_default_authtok = canary"}
controller: {extraConf: JobCompPass=canary}
"""
    stack, printed = imported(values)
    assert printed.count("[placeholder]") >= 3
    assert "canary" not in printed + str(stack)


def test_partition_lines_become_typed(imported):
    values = """
nodesets: {a: {}, b: {}}
controller:
  extraConf: |
    partitionname=default maxtime=24:00:00 state=up
    PartitionName=one Nodes=a Default=yes  # overruled
    PARTITIONNAME=two NODES="a,b" \\
      Default=YES MaxTime=60 OverSubscribe=NO GraceTime=5
"""
    stack, printed = imported(values)
    assert stack["partitions"] == {
        "one": {"node_sets": ["a"], "max_time": "24:00:00", "state": "UP"},
        "two": {
            "node_sets": ["a", "b"],
            "max_time": "60",
            "state": "UP",
            "default": True,
            "over_subscribe": "NO",
            "extra": {"GraceTime": "5"},
        },
    }
    assert "so was 'two', which came later" in printed


def test_a_sites_slurm_conf_gives_its_partitions(imported, tmp_path):
    (tmp_path / "slurm.conf").write_text("ClusterName=old\r\nPartitionName=long Nodes=gpu[01-16] MaxTime=7-0\r\n")
    stack, printed = imported(GPU, LIMITS, options=[f"--slurm-conf={tmp_path / 'slurm.conf'}"])
    assert stack["partitions"] == {"long": {"node_sets": ["gpu"], "max_time": "7-0"}}
    assert "its nodes 'gpu[01-16]' became the NodeSets 'gpu'" in printed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_values_saved_on_windows_read_the_same(imported, encoding):
    stack, _ = imported(GPU.replace("\n", "\r\n\r\n").encode(encoding), LIMITS)
    assert stack["node_sets"]["gpu"]["gpus"] == {"type": "h100", "count": 8}


def test_nothing_is_written_for_a_broken_file_or_over_a_stack(imported):
    stack, printed = imported("a: [", status=1)
    assert (stack, "not valid YAML" in printed) == (None, True)
    first, _ = imported(GPU, LIMITS)
    assert imported("{}", status=2)[0] == first


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("NO", False),
        ("y", True),
        ("24:00:00", "24:00:00"),
        ("0644", 420),
        ("1_000", 1000),
        ("1e3", 1000),
        ("08x", "08x"),
    ],
)
def test_scalars_are_read_as_helm_reads_them(text, value):
    assert scalar(text) == value


@given(strategies.stacks())
def test_what_is_written_is_parsed_back_the_same(tmp_path_factory, content):
    site = stack_of(read(tmp_path_factory.mktemp("stack"), content).declared)
    parsed = parsing.parse(slurm.slurm_conf(site), site.node_sets)
    assert {key: value for key, (value, _) in parsed.settings.items()} == slurm.settings(site)
    partitions = {name: PartitionArgs.model_validate(fields) for name, (fields, _) in parsed.partitions.items()}
    assert slurm.slurm_conf(replace(site, partitions=partitions)) == slurm.slurm_conf(site)


def test_host_lists_are_expanded():
    assert hostlist.hosts("gpu-[08-10,3],big,r[1-2]n[1]") == [
        "gpu-08",
        "gpu-09",
        "gpu-10",
        "gpu-3",
        "big",
        "r1n1",
        "r2n1",
    ]


def test_empty_values_keep_their_meaning(imported):
    values = """
nodesetDefaults: {podSpec: {tolerations: [{key: gpu}], nodeSelector: {pool: gpu, role: ""}}}
nodesets:
  cpu:
    podSpec: {tolerations: [], nodeSelector: {pool: null}}
    metadata: {labels: {app.kubernetes.io/team: hpc}}
extraObjects:
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}, spec: {podSelector: {}}}
"""
    stack, _ = imported(values)
    assert stack["node_sets"]["cpu"] == {
        "replicas": 1,
        "node_selector": {"role": ""},
        "labels": {"app.kubernetes.io/team": "hpc"},
    }
    assert stack["cluster"]["extra_objects"][0]["spec"] == {"podSelector": {}}


def paths(shape, path=()):
    for key, inner in (chart_keys._keys(shape) or {}).items() if len(path) < 5 else ():
        yield (*path, key.replace("*", "a"))
        yield from paths(inner, (*path, key.replace("*", "a")))


@settings(max_examples=150)
@given(
    st.sampled_from([path for path in paths(chart_keys.shape("1.2")) if len(path) < 4 or path[0] == "nodesets"]),
    st.sampled_from(["text", 4, 2.5, True, "", ["a"], [{"a": 1}], [], {"a": ["b"]}, {}]),
)
def test_no_value_of_a_wrong_type_crashes(tmp_path_factory, path, value):
    for key in reversed(path):
        value = {key: value}
    base = {
        "accounting": {"enabled": True},
        "nodesets": {"a": {}},
        "loginsets": {"a": {}},
        "partitions": {"a": {"enabled": True}},
    }
    base["controller"] = {"metrics": {"enabled": True, "serviceMonitor": {"enabled": True}}}
    folder = tmp_path_factory.mktemp("values")
    (folder / "values").write_text(yaml.safe_dump(merge(base, value, replacing)))
    assert main(["import-helm", str(folder / "values"), "--chart-version=1.2", f"--out={folder}"]) in (0, 1)


INNER = {"nodesets": {"gpu": {"replicas": 3, "replica": 1}}, "controller": {"extraConf": "MinJobAge=5"}}
OTHER_CHART = {"controller": {"replicaCount": 2, "service": {"type": "NodePort"}}}


def application(**helm):
    return {"kind": "Application", "metadata": {"name": "slurm"}, "spec": {"source": {"chart": "slurm", "helm": helm}}}


@pytest.mark.parametrize(
    "documents",
    [
        [{"global": {}, "nameOverride": "umbrella", "slurm": INNER, "ingress-nginx": OTHER_CHART}],
        [application(values=yaml.safe_dump(INNER))],
        [application(valuesObject=INNER)],
        [{"kind": "Application", "spec": {"sources": [{"helm": {"valuesObject": v}} for v in (OTHER_CHART, INNER)]}}],
        [{"kind": "HelmRepository", "spec": {"type": "oci"}}, {"kind": "HelmRelease", "spec": {"values": INNER}}],
        [{"kind": "HelmChart", "spec": {"valuesContent": yaml.safe_dump(INNER)}}],
    ],
)
def test_nested_values_are_unwrapped(imported, documents):
    stack, printed = imported(yaml.safe_dump_all(documents))
    assert (stack["cluster"]["name"], stack["node_sets"]) == ("slurm", {"gpu": {"replicas": 3}})
    assert "only these values of the file are read" in printed


def test_a_key_in_values_that_are_text_has_its_line_in_the_file(imported):
    _, printed = imported("spec:\n  values: |\n    nodesets:\n      gpu:\n        replica: 1\n")
    assert "values0.yaml:5: warning" in printed


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({"compute": {"nodesets": [{"name": "debug"}]}, "controller": {"replicas": 1}}, "a 0.x release"),
        ({"slurm": {"extraSlurmConf": {"MinJobAge": 5}, "configFiles": {}}}, "a 0.x release"),
        ({"slurm": {"compute": {"nodesets": [{"name": "debug"}]}}}, "a 0.x release"),
        (application(valuesObject={"compute": {"nodesets": []}}), "a 0.x release"),
        ({"clusterName": "one", "slurmNodes": {"worker": {"size": 2}}}, "Soperator's values"),
        ({"nodesets": [{"name": "worker", "replicas": 2}]}, "Soperator's values"),
        ({"operator": {"replicas": 1}, "webhook": {"enabled": True}}, "almost nothing"),
        ({"nameOverride": "web", **{f"key{number}": 1 for number in range(9)}}, "almost nothing"),
        (application(valueFiles=["values.yaml"]), "almost nothing"),
        ({"dev": {"slurm": INNER}, "prod": {"slurm": INNER}}, "at dev.slurm and prod.slurm"),
    ],
)
def test_other_files_are_refused_by_name(imported, content, words):
    stack, printed = imported(yaml.safe_dump(content), status=1)
    assert (stack, words in printed) == (None, True), printed


@pytest.mark.parametrize(("values", "is_said"), [("shared: &a {b: c}", True), ("shared: {b: c}", False)])
def test_an_anchor_is_mentioned_only_where_there_is_one(imported, values, is_said):
    assert ("YAML anchor" in imported(f"{values}\n{GPU}")[1]) == is_said


@pytest.mark.parametrize(
    ("tag", "version"),
    [
        ("slurmctld-pmix-25.11.6-ubuntu24.04", "25.11.6"),
        ("slurmctld-pmix-25.11-ubuntu24.04", "25.11"),
        ("slurmctld-pytorch-25.05", "26.05"),
    ],
)
def test_the_version_is_read_from_a_custom_tag(imported, tag, version):
    stack, _ = imported(f"controller: {{slurmctld: {{image: {{repository: own.test/hpc, tag: {tag}}}}}}}")
    assert stack["cluster"]["slurm_version"] == version


def test_explicit_gres_lines_do_not_switch_detection_on(imported, tmp_path):
    line = "NodeName=gpu-[0-1] Name=gpu Type=h100 File=/dev/nvidia[0-7]"
    stack, _ = imported(GPU, LIMITS, f"configFiles: {{gres.conf: '{line}'}}")
    assert files.config_files(stack_of(read(tmp_path, stack).declared))["gres.conf"].split() == [
        "AutoDetect=off",
        *line.split(),
    ]


def test_the_a3mega_preset_gives_its_gpus_and_names_the_rest(imported):
    stack, printed = imported("nodesets: {a3: {}}\nvendor: {google: {a3mega: [{targetNodeSet: a3, nodePool: mega}]}}")
    assert stack["node_sets"]["a3"]["gpus"] == {"type": "nvidia_h100_80gb_hbm3", "count": 8}
    assert stack["node_sets"]["a3"]["node_selector"] == {"cloud.google.com/gke-nodepool": "mega"}
    assert "tcpxo-daemon" in printed
