"""What a stack's files seem to say and do not, and what an error must not repeat."""

import json

import pytest
import yaml

from slurm_components.cli import main
from slurm_components.model.stack import SECTIONS
from slurm_components.stackfile.folder import _stand_ins
from tests.rules.static_cases import batch, conf, cpu
from tests.support import findings, stack


def test_a_blank_number_is_reported_with_what_it_means(tmp_path):
    [finding] = findings(tmp_path, cpu(replicas=None, features=None))
    assert (finding.severity, finding.path) == ("warning", ("node_sets", "cpu", "replicas"))
    assert finding.problem == "this has no value, which means one pod"


def test_the_keys_of_earlier_releases_are_read_and_reported(tmp_path):
    content = cpu({"guard_destroy": True}, autoscale={"max": 2, "prometheus": "http://a", "jobs_per_worker": 2})
    found = sorted((each.severity, each.rule, each.path[-1]) for each in findings(tmp_path, content))
    assert found == [("warning", "retired-key", key) for key in ("guard_destroy", "jobs_per_worker", "prometheus")]


@pytest.mark.parametrize(
    ("name", "is_reported"),
    [("teams/gpu.yaml", True), ("a/b/gpu.YML", True), ("gpu.json", True), (".old/gpu.yaml", False), ("gpu.txt", False)],
)
def test_declarations_that_are_not_read_are_reported(tmp_path, name, is_reported):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(json.dumps({"node_sets": {"gpu": {}}}))
    found = [(each.rule, each.place) for each in findings(tmp_path, stack())]
    assert found == [("unread-file", f"{tmp_path / name}:1")] * is_reported


def test_other_yaml_and_other_stacks_in_a_subfolder_are_left_alone(tmp_path):
    files = {"files/topology.yaml": "- topology: a", "team/a.yaml": "existing_cluster: hpc", "team/b.yaml": "qos: {}"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert findings(tmp_path, stack()) == []


def database(**fields):
    return stack({"accounting": {"database": {"host": "db", "password": {"config": "key"}, **fields}}})


@pytest.mark.parametrize(
    "content",
    [
        database(host="slurm:canary@db"),
        database(host="canary!"),
        database(user="slurm/canary"),
        database(port="canary"),
        stack({"images": {"registry": "robot:canary@registry.test/slurm"}}),
        stack({"images": {"registry": "https://robot:ca/canary@registry.test"}}),
        stack({"images": {"registry": "canary@registry.test"}}),
        conf(JobCompLoc="http://slurm:a/b$canary@search.test/jobs"),
        stack({"config_files": {"kafka.conf": "sasl.password=canary\n"}}),
        cpu(image="robot:canary@registry.test/slurmd:26.05"),
        stack({"slurm_conf_lines": ['JobCompUser=a jobcomppass = "x canary"']}),
        conf(JobCompLoc="http://slurm:canary@search.test/jobs"),
        stack({"config_files": {"acct_gather.conf": "ProfileInfluxDBPass=canary\n"}}),
    ],
)
def test_a_password_in_the_wrong_place_is_reported_and_never_printed(tmp_path, capsys, content):
    assert findings(tmp_path, content)
    for command in (["check"], ["check", "--json"], ["render"]):
        main([*command, str(tmp_path)])
    assert "canary" not in "".join(capsys.readouterr())


NUMBERS = [
    cpu(replicas="N", weight="N", cpus="N", gpus="N", slurm_version="26.05.N", image="slurmd:26.05.N"),
    cpu(memory="NGi", cpus="N", extra={"TmpDisk": "N"}),
    cpu(pod={"priority": "N"}, container={"resources": {"limits": {"cpu": "N"}}}),
    batch(max_time="N", def_mem_per_cpu="NG", min_nodes="N", extra={"MaxNodes": "N", "DefMemPerGPU": "N"}),
    conf(MaxNodeCount="N", DefMemPerNode="N"),
    stack(
        {
            "operator_version": "1.2.N",
            "extra_objects": [{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}, "n": "N"}],
        }
    ),
]


@pytest.mark.parametrize("digits", [250, 400, 5000])
@pytest.mark.parametrize("content", NUMBERS)
def test_a_huge_number_gives_no_traceback(tmp_path, content, digits):
    text = yaml.safe_dump(content).replace("N\n", f"{'9' * digits}\n").replace("NG", f"{'9' * digits}G")
    (tmp_path / "stack.yaml").write_text(text)
    assert main(["render", str(tmp_path)]) in ((0, 1) if digits == 250 else (1,))


@pytest.mark.parametrize("section", SECTIONS)
def test_every_kind_of_member_has_a_stand_in_for_what_it_requires(section):
    """Without one, reading a member that lacks the field would never end."""
    model = SECTIONS[section].model
    assert model.model_validate(_stand_ins(model, {}))
