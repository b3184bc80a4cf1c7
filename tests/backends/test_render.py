"""From declarations to objects."""

import re
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

import slurm_components as slurm
from slurm_components.backends import check, stack_of
from slurm_components.findings import errors
from slurm_components.model.stack import Declared
from slurm_components.slurmconf import nodes, syntax
from slurm_components.slurmconf.slurm import slurm_conf
from tests import strategies
from tests.rules.static_cases import POLICY, cpu
from tests.support import GOLDEN, rendered, stack

EVERYTHING = (GOLDEN / "everything" / "cluster.yaml").read_text()


def worker(folder, content):
    return rendered(folder, content)["NodeSet", "hpc-worker-cpu"]["spec"]


def test_every_setting_that_we_rely_on_is_stated(tmp_path):
    assert rendered(tmp_path, stack())["Controller", "hpc"]["spec"]["extraConf"] == (
        "CommunicationParameters=block_null_hash\nDefMemPerCPU=1024\nEnforcePartLimits=ANY\nGresTypes=gpu\n"
        "InactiveLimit=120\nJobAcctGatherType=jobacct_gather/cgroup\nMaxNodeCount=1024\nMessageTimeout=60\n"
        "ProctrackType=proctrack/cgroup\n"
        "PrologFlags=Contain\nPropagateResourceLimitsExcept=MEMLOCK\nReturnToService=2\n"
        "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nSlurmctldParameters=enable_configless\n"
        "TaskPlugin=task/affinity,task/cgroup\nInclude hooks.conf\n"
        "NodeSet=ns_cpu Feature=cpu\nPartitionName=batch Nodes=ALL Default=YES\n"
    )


def test_a_users_setting_replaces_ours_and_lists_are_merged(tmp_path):
    given = {"returntoservice": 1, "SlurmctldParameters": ["enable_stepmgr"], "AuthInfo": "ttl=60"}
    lines = rendered(tmp_path, stack({"slurm_conf": given}))["Controller", "hpc"]["spec"]["extraConf"].splitlines()
    assert [line for line in lines if re.match("(?i)return|slurmctldp|auth", line)] == [
        "AuthInfo=use_client_ids,ttl=60",
        "ReturnToService=1",
        "SlurmctldParameters=enable_configless,enable_stepmgr",
    ]


EXPLICIT = "NodeName=cpu-[0-1023] AutoDetect=off Name=gpu Type=1g.18gb File=/dev/nvidia-slurm0 Flags=nvidia_gpu_env\n"
MIG = {"profile": "unprivileged", "gpus": {"mig": "1g.18gb"}}


@pytest.mark.parametrize(
    ("content", "limits", "gres", "lines"),
    [
        (cpu(gpus=8), {"nvidia.com/gpu": 8}, "gpu:8", ""),
        (cpu(gpus={"type": "h100", "count": 2}), {"nvidia.com/gpu": 2}, "gpu:h100:2", ""),
        (
            cpu(gpus={"vendor": "amd"}, ordinal_padding=2),
            {"amd.com/gpu": 1},
            "gpu:1",
            "NodeName=cpu-[00-1023] AutoDetect=rsmi\n",
        ),
        (cpu(POLICY, **MIG), {"nvidia.com/mig-1g.18gb": 1}, "gpu:1g.18gb:1", EXPLICIT),
        (cpu(POLICY | {"mig_strategy": "single"}, **MIG), {"nvidia.com/gpu": 1}, "gpu:1g.18gb:1", EXPLICIT),
    ],
)
def test_one_gpu_declaration_yields_limit_gres_and_file(tmp_path, content, limits, gres, lines):
    spec = worker(tmp_path, content)
    assert (spec["slurmd"]["resources"]["limits"], spec["extraConf"].split()[1]) == (limits, f"Gres={gres}")
    assert (
        rendered(tmp_path, content)["ConfigMap", "hpc-config-files"]["data"]["gres.conf"]
        == f"AutoDetect=nvidia\n{lines}"
    )


def test_one_version_and_one_registry_choose_every_image(tmp_path):
    digest = "sha256:" + "a" * 64
    images = {"registry": "mirror.test/x", "digests": {"slurmd:26.05.3-ubuntu26.04": digest}}
    sets = {"cpu": {}, "old": {"slurm_version": "25.11"}, "own": {"image": "own.test/w:26.05"}}
    objects = rendered(
        tmp_path, stack({"slurm_version": "26.05.3", "images": images, "accounting": True}, node_sets=sets)
    )
    assert set(re.findall(r"'image': '([^']*)'", str(objects))) == {
        "mirror.test/x/login:26.05.3-ubuntu26.04",
        "own.test/w:26.05",
        *(f"mirror.test/x/{image}" for image in ("alpine:3.22", "mariadb:11.8", "slurmd:25.11-ubuntu24.04")),
        *(f"mirror.test/x/{name}:26.05.3-ubuntu26.04" for name in ("slurmctld", "slurmdbd", "slurmrestd")),
        f"mirror.test/x/slurmd:26.05.3-ubuntu26.04@{digest}",
    }


@pytest.mark.parametrize(("fields", "replicas"), [({}, 1), ({"replicas": 0}, 0), ({"daemon_set": True}, None)])
def test_zero_unset_and_daemon_set_are_told_apart(tmp_path, fields, replicas):
    assert worker(tmp_path, cpu(**fields)).get("replicas") == replicas


def test_an_override_gets_kubernetes_types_and_adds_to_our_lists(tmp_path):
    spec = rendered(tmp_path, EVERYTHING)["NodeSet", "hpc-worker-gpu"]["spec"]
    assert spec["template"]["spec"]["shareProcessNamespace"] is True
    first, *_, last = spec["slurmd"]["env"]
    assert (first["name"], last) == ("NODE_NAME", {"name": "NCCL_DEBUG", "value": "1"})
    paths = [mount["mountPath"] for mount in spec["slurmd"]["volumeMounts"]]
    assert (paths[0], paths[-1]) == ("/etc/slurm-profile", "/scratch")
    assert " Gres=gpu:h100:8,nic:1 Weight=0 TmpDisk=1000 " in spec["extraConf"]


def test_nothing_empty_is_sent(tmp_path):
    without_files = [item | {"data": "left out"} for item in rendered(tmp_path, EVERYTHING).values()]
    assert not re.search(r": (\[\]|\{\}|None|'')", str(without_files).replace("'emptyDir': {}", ""))


def test_one_identity_reaches_every_worker_and_login_pod(tmp_path):
    objects = rendered(tmp_path, EVERYTHING)
    reference = {"name": "directory", "key": "conf"}
    assert objects["LoginSet", "hpc-login-main"]["spec"]["sssdConfRef"] == reference
    for name in ("gpu", "mig"):
        volumes = objects["NodeSet", f"hpc-worker-{name}"]["spec"]["template"]["spec"]["volumes"]
        assert [each["secret"]["secretName"] for each in volumes if each["name"] == "site-sssd"] == ["directory"]


def test_pyxis_is_one_switch(tmp_path):
    objects = rendered(tmp_path, EVERYTHING)
    login = objects["LoginSet", "hpc-login-main"]["spec"]["login"]
    assert (login["image"], login["securityContext"]) == (
        "mirror.test/hpc/login-pyxis:26.05-rockylinux9",
        {"privileged": True},
    )
    assert "/slurmd-pyxis:" in objects["NodeSet", "hpc-worker-gpu"]["spec"]["slurmd"]["image"]
    assert objects["ConfigMap", "hpc-config-files"]["data"]["plugstack.conf"] == "include /usr/share/pyxis/*\n"


def test_the_dcgm_scripts_map_gpus_to_jobs_beside_the_sites_prolog(tmp_path):
    mapping = tmp_path / "job's $HOME"
    mapping.mkdir()
    objects = rendered(tmp_path, stack({"dcgm": {"directory": str(mapping)}, "hooks": {"prolog": "#!/bin/sh\ntrue"}}))
    lines = objects["ConfigMap", "hpc-hooks"]["data"]["hooks.conf"].splitlines()
    assert lines[1:] == ["Prolog=hook-prolog-main", "Prolog=hook-dcgm-prolog", "Epilog=hook-dcgm-epilog"]
    scripts = objects["ConfigMap", "hpc-config-files"]["data"]
    for hook, job, gpus in (("prolog", "7", "0,1"), ("prolog", "17", "1"), ("epilog", "7", "0,1")):
        subprocess.run(
            ["sh", "-c", scripts[f"dcgm-{hook}"]], env={"SLURM_JOB_ID": job, "SLURM_JOB_GPUS": gpus}, check=True
        )
    assert {file.name: file.read_text() for file in mapping.iterdir()} == {"0": "", "1": "17\n"}


@pytest.mark.parametrize(("recursive", "flags"), [(False, []), (True, ["-hR"])])
def test_ownership_is_recursive_only_if_asked_and_paths_stay_text(tmp_path, recursive, flags):
    mount = {"path": "/d", "claim": "c", "directory": "a b'$(id)", "owner": 7, "recursive": recursive}
    [prepare] = worker(tmp_path, cpu(mounts={"d": mount}))["template"]["spec"]["initContainers"]
    script = prepare["command"][-1].replace("$$", "$")  # as the kubelet does
    assert shlex.split(script.splitlines()[-1]) == ["chown", *flags, "7", "/mnt/d/a b'$(id)"]


def test_kyverno_gets_one_policy_for_this_clusters_workers(tmp_path):
    objects = rendered(tmp_path, cpu({"admission": "kyverno", "namespace": "a"}, profile="unprivileged"))
    [policy] = [manifest for (kind, _), manifest in objects.items() if "Policy" in kind]
    assert policy["metadata"] == {"name": "hpc-unprivileged.a"}
    labels = objects["NodeSet", "hpc-worker-cpu"]["spec"]["template"]["metadata"]["labels"]
    matched = [rule["match"]["any"][0]["resources"] for rule in policy["spec"]["rules"]]
    assert [(match["namespaces"], match["selector"]["matchLabels"]) for match in matched] == [(["a"], labels)] * 2


@given(strategies.stacks(), st.randoms())
def test_the_order_of_declaration_changes_nothing(tmp_path, content, random):
    shuffled = {key: dict(random.sample(sorted(section.items()), len(section))) for key, section in content.items()}
    assert list(rendered(tmp_path, shuffled).items()) == list(rendered(tmp_path, content).items())


HOSTILE = st.text(st.sampled_from("a1= \n\r\t\"'#\\;$`,\u2028\x00"), min_size=1, max_size=8).map(
    lambda tail: f"x{tail}"
)
PAIR = re.compile(r'\s*(\w+)=("[^"]*"|\S+)(?=\s|$)')  # as Slurm splits a line


@given(HOSTILE, st.sampled_from(["name", "member", "key", "value", "global", "feature", "type", "node", "group"]))
def test_no_text_adds_a_line_or_a_key(text, place):
    def build(text):
        at = lambda here: text if place == here else "x"  # noqa: E731
        cluster = slurm.ClusterArgs(operator_version="1.2.1", slurm_conf={"MailDomain": at("global")})
        node_set = slurm.NodeSetArgs(features=[at("feature")], gpus={"type": at("type")}, extra={"Reason": at("node")})
        partition = slurm.PartitionArgs(
            node_sets=[at("member")], allow_groups=[at("group")], extra={at("key"): at("value")}
        )
        site = stack_of(Declared("hpc", cluster, {"x": node_set}, {at("name"): partition}))
        if any(finding.rule == "invalid-name" for finding in errors(check(site))):
            return None
        lines = [
            *slurm_conf(site).splitlines(),
            nodes.node_settings(node_set, {"Features": ",".join(node_set.features)}),
        ]
        assert not any(re.search(r"(?<!\\)(\\\\)*(#|\\$)", line) for line in lines)  # no comment, no continuation
        assert not re.search("""['"$`;\\\\]|  """, lines[-1])  # a shell reads this one
        return [len(PAIR.findall(line)) for line in lines]

    try:
        assert build(text) in (None, build("x"))
    except ValidationError as refusal:
        assert refusal.errors()[0]["type"] == "invalid-value"


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("90", 90),
        ("1:30", 2),
        ("24:00:00", 1440),
        ("2-1", 2940),
        ("2-0:30", 2910),
        ("1h", None),
        ("99999-0", None),
        ("\u0661", None),
    ],
)
def test_times_are_read_as_slurm_reads_them(text, minutes):
    assert syntax.minutes(text) == minutes
