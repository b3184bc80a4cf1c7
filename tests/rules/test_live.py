"""Each live rule, on a snapshot of a cluster to which an earlier stack was deployed."""

import copy
from dataclasses import dataclass, field, replace

import pytest

from slurm_components.agent.slurm import Job, Node
from slurm_components.backends import RULES, backend_of, check_live, plan
from slurm_components.live import ledger
from slurm_components.live.snapshot import LiveObjects, snapshot_of
from slurm_components.rules.queue import Offer
from slurm_components.rules.snapshot import ForeignObject, Ledger, Run, fingerprints
from tests.rules import test_members
from tests.rules.static_cases import LIGHT, POLICY, batch, conf, cpu, mounts, people
from tests.support import PLAIN, SOPERATOR, site, stack

RUN = Run("project/test")
PULUMIS = [{"manager": "pulumi-kubernetes-1", "fieldsV1": {}}]
LISTED = ("ConfigMap", "Secret", "PriorityClass", "PersistentVolumeClaim", "PersistentVolume", "Pod")
NODE_SET_CRD = "nodesets.slinky.slurm.net"


def thing(kind, name, labels=None, annotations=None, **body):
    return {"kind": kind, "metadata": {"name": name, "labels": labels or {}, "annotations": annotations or {}}, **body}


def machine(name):
    return thing("Node", name, status={"allocatable": {"cpu": "8", "memory": "32Gi"}})


def pod(daemon, owner, labels=None):
    labels = {"app.kubernetes.io/name": daemon, "app.kubernetes.io/instance": owner, **(labels or {})}
    name = f"{owner}-controller-0" if daemon == "slurmctld" else f"{owner}-0"
    return thing("Pod", name, labels, spec={"containers": [{"name": daemon}]})


def their_node_set(**spec):
    return thing("NodeSet", "theirs", spec={"controllerRef": {"name": "hpc"}, **spec})


def claim(name, mode):
    return thing(
        "PersistentVolumeClaim", name, spec={"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
    )


def crd(**properties):
    schema = {"openAPIV3Schema": {"properties": {"spec": {"properties": properties}}}}
    return {"spec": {"versions": [{"name": "v1beta1", "served": True, "schema": schema}]}}


STANDARD = thing(
    "StorageClass",
    "standard",
    annotations={"storageclass.kubernetes.io/is-default-class": "true"},
    provisioner="files.test",
)
WORKER = pod("slurmd", "hpc-worker-cpu", {"nodeset.slinky.slurm.net/pod-hostname": "cpu-0"})

PLAIN_WORKER = pod("slurmd", "hpc-worker-cpu", {"slurm-components/cluster": "hpc", "apps.kubernetes.io/pod-index": "0"})
PLAIN_WORKER["metadata"]["annotations"] = {"slurm-components/node-name": "cpu-%01d"}


@dataclass
class Case:
    rule: str
    words: str
    new: dict = field(default_factory=stack)
    old: dict | None = None
    """What was deployed before."""
    others: list = field(default_factory=list)
    """Live objects that the stack did not write."""
    edit: object = None
    """Changes the live objects."""
    found: dict = field(default_factory=dict)
    jobs: list = field(default_factory=list)
    nodes: list = field(default_factory=list)
    foreign: list = field(default_factory=list)
    run: Run = RUN
    asked: dict = field(default_factory=dict)
    """What else Slurm has said."""


def snapshot(folder, case):
    objects = {kind: {} for kind in LISTED}
    written = []
    if case.old:
        old = site(folder, case.old)
        written = [copy.deepcopy(item.manifest) for item in plan(old)]
        planned = snapshot_of(old, plan(old), LiveObjects("slurm"), RUN)
        notes = Ledger(RUN.stack, lines=fingerprints(planned.planned.conf), node_sets=frozenset(planned.planned_sets))
        for item in written:
            item["metadata"]["managedFields"] = copy.deepcopy(PULUMIS)
            if item["metadata"]["name"] == old.names.ledger:
                item["metadata"]["annotations"] = ledger.encode(old, notes)
    for item in (machine("a"), machine("b"), STANDARD, *written, *case.others):
        objects.setdefault(item["kind"], {})[item["metadata"]["name"]] = item
    if case.edit:
        case.edit(objects)
    new, found = (
        site(folder, case.new),
        LiveObjects(**{"namespace": "slurm", "version": "1.34", "objects": objects, **case.found}),
    )
    taken = replace(
        snapshot_of(new, plan(new), found, case.run),
        jobs=case.jobs,
        nodes=case.nodes,
        foreign_objects=case.foreign,
        **case.asked,
    )
    return new, replace(taken, interruptions=list(backend_of(new).interruptions(new, taken)))


def remember_a_user(objects):
    objects["ConfigMap"]["hpc-known-users"]["data"] = {"known-users": "a:2001:2001:0\n"}


def add_line(objects):
    objects["Controller"]["hpc"]["spec"]["extraConf"] += "MinJobAge=7\n"


def damage_ledger(text):
    def edit(objects):
        objects["ConfigMap"]["hpc-profile-privileged"]["metadata"]["annotations"]["slurm-components/ledger"] = text

    return edit


def add_plain_line(objects):
    objects["ConfigMap"]["hpc-config"]["data"]["slurm.conf"] += "MinJobAge=7\n"


def scale(kind):
    def edit(objects):
        item = objects[kind]["hpc-worker-cpu"]
        item["spec"]["replicas"] = 5
        item["metadata"]["managedFields"].append({"manager": "keda", "subresource": "scale"})

    return edit


def on_plain(**fields):
    return stack(PLAIN | fields)


def with_standby(standby=True):
    return on_plain(controller={"standby": standby, "state": {"access_modes": "ReadWriteMany"}})


CASES = [
    Case(
        "part-of-the-gpus",
        "the first 2 of its machine's 8 GPUs",
        cpu(gpus=2),
        others=[thing("Node", "big", status={"allocatable": {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": "8"}})],
    ),
    Case("downgrade", "from 26.05 back to 25.11", stack({"slurm_version": "25.11"}), stack()),
    Case("downgrade", "from 26.05 back to 25.11", on_plain(slurm_version="25.11"), on_plain()),
    Case("upgrade-too-far", "Upgrade to 25.11 first", old=stack({"slurm_version": "24.05"})),
    Case("immutable-field", "cannot become 'other'", stack({"cluster_name": "other"}), stack()),
    Case("immutable-field", "cannot become 'other'", on_plain(cluster_name="other"), on_plain()),
    Case("immutable-field", "put the new key into the Secret", stack({"names": {"slurm_key": "other"}}), stack()),
    Case("immutable-field", "cannot become None", on_plain(controller={"state": {"persistent": False}}), on_plain()),
    Case("cannot-resize", "cannot shrink to 1Gi", on_plain(controller={"state": {"size": "1Gi"}}), on_plain()),
    Case("cannot-resize", "cannot grow it", on_plain(backup={"size": "1Ti"}), on_plain(backup=True)),
    *(
        Case("changed-uid", words, people(PLAIN, **users), people(PLAIN), edit=remember_a_user)
        for words, users in (
            ("have uid 2001, not 2002", {"a": {"uid": 2002}}),
            ("files of 'a'", {"b": {"uid": 2001}}),
            ("would count as removed", {"a": {"from_directory": True}}),
        )
    ),
    Case(
        "immutable-field", "claims cannot change", cpu(PLAIN, volume_claims={"a": {"volumeMode": "Block"}}), on_plain()
    ),
    Case(
        "node-name-in-use",
        "hpc-worker-cpu-0 still has it",
        cpu(PLAIN, node_names="a,cpu-0"),
        on_plain(),
        [PLAIN_WORKER],
    ),
    Case("immutable-field", "still have this set's node names", cpu(PLAIN, object_name="b"), on_plain(), [WORKER]),
    *(
        Case("stops-operators-worker", "at least 1 replicas", cpu(PLAIN, **few), stack(), [WORKER])
        for few in ({"replicas": 0}, {"autoscale": {"min": 0, "max": 4}}, {"retire": True})
    ),
    Case("cannot-move", "NodeSet 'theirs' is not this stack's", on_plain(), stack(), [their_node_set()]),
    Case("immutable-field", "the running cluster is not", on_plain(), others=[pod("slurmctld", "hpc")]),
    Case(
        "profile-change",
        "running workers are not unprivileged",
        cpu(**LIGHT),
        stack(),
        [
            WORKER
            | {"spec": {"containers": [{"name": "slurmd", "volumeMounts": [{"mountPath": "/etc/slurm-profile"}]}]}}
        ],
    ),
    Case("profile-change", "'theirs' lack /etc/slurm-profile", cpu(**LIGHT), stack(), [their_node_set()]),
    Case(
        "still-has-jobs",
        "NodeSet 'cpu' would be removed while it has jobs: 7",
        stack(node_sets={"b": {}}),
        stack(),
        [WORKER],
        jobs=[Job("7", ["batch"], ["cpu-0"])],
    ),
    Case(
        "still-has-jobs",
        "partition 'batch' would be removed",
        stack(PLAIN, partitions={}),
        on_plain(),
        jobs=[Job("7", ["batch"], [])],
    ),
    Case(
        "still-has-jobs",
        "cannot say if it has jobs (silent)",
        stack(partitions={}),
        stack(),
        found={"skipped": {"jobs": "silent"}},
    ),
    Case(
        "cluster-removed",
        "cluster 'hpc' would be deleted",
        stack({"name": "other"}),
        stack(),
        [pod("slurmctld", "hpc")],
    ),
    Case("cluster-removed", "cluster 'hpc' would be deleted", stack({"name": "other"}), stack(), [WORKER]),
    Case("cluster-removed", "replaced by one with other names", stack({"names": {"prefix": "x"}}), stack()),
    Case(
        "cluster-removed",
        "replaced by one with other names",
        stack({"names": {"controller": "x"}}),
        stack(),
        edit=lambda objects: objects["NodeSet"].clear(),
    ),
    Case("cluster-removed", "in namespace 'old' would be", run=replace(RUN, earlier_namespaces={"hpc": "old"})),
    Case(
        "still-has-jobs",
        "NodeSet 'cpu' would be removed while it has jobs: 7",
        stack(node_sets={"b": {}}),
        stack(),
        found={"skipped": {"Pod": "denied"}},
        jobs=[Job("7", ["batch"], ["cpu-0"])],
        nodes=[Node("cpu-0", features=["cpu"])],
    ),
    Case(
        "still-has-jobs",
        "no other can run these queued jobs: 7, 8, 9, 10 [",
        stack(node_sets={"b": {"memory": "1Gi", "features": "fast"}}),
        stack(),
        jobs=[
            Job("6", ["batch"], [], constraint="cpu|fast", megabytes=1024),
            Job("7", ["batch"], [], constraint="cpu"),
            Job("8", ["batch"], [], gres="gres/gpu:h100:2"),
            Job("9", ["batch"], [], required_nodes=["cpu-0"]),
            Job("10", ["batch"], [], megabytes=2048),
            Job("11", ["batch"], [], gres="gres/gpu:a100"),
        ],
        nodes=[Node("cpu-0", features=["cpu"], gres="gpu:h100:8(S:0-1)", partitions=["batch"])],
    ),
    Case(
        "change-loses-jobs",
        "SwitchType goes from 'switch/none' to 'switch/nvidia_imex'",
        conf(SwitchType="switch/nvidia_imex"),
        stack(),
        jobs=[Job("7", ["batch"], ["cpu-0"])],
    ),
    Case(
        "change-loses-jobs",
        "StateSaveLocation goes from '/tmp'",
        on_plain(),
        on_plain(slurm_conf_lines=["StateSaveLocation=/tmp"]),
        found={"skipped": {"jobs": "silent"}},
    ),
    Case("state-not-saved", "No space left", asked={"saving_trouble": "No space left on device"}),
    Case(
        "jobs-cannot-start",
        "job 7 of ada could no longer start, since partition 'batch' allows only 10",
        batch(max_time=10),
        stack(),
        jobs=[Job("7", ["batch"], [], user="ada", time_limit="1:00:00")],
        asked={"offer": Offer([Node("cpu-0", features=["cpu"], partitions=["batch"])], {"batch": {}})},
    ),
    Case("ignored-change", "Service will not change", stack({"controller": {"service": "NodePort"}}), stack()),
    Case("no-machines", "no node to run on", edit=lambda objects: objects["Node"].clear()),
    Case("unschedulable", "each pod needs 9 cpu", cpu(cpus=9)),
    Case("too-few-machines", "only 2 of 3 workers fit", cpu(PLAIN, replicas=3)),
    Case("outside-lines", "never wrote: MinJobAge=7", old=stack(), edit=add_line),
    Case("outside-lines", "never wrote: MinJobAge=7", on_plain(), on_plain(), edit=add_plain_line),
    Case("not-adopted", "NodeSet 'theirs' exists", foreign=[ForeignObject(("node_sets", "cpu"), "NodeSet", "theirs")]),
    Case("not-adopted", "Role 'hpc-agent' exists", foreign=[ForeignObject(("cluster",), "Role", "hpc-agent")]),
    Case("left-behind", "stays on slurmd:25.11", others=[their_node_set(slurmd={"image": "slurmd:25.11"})]),
    Case("drifted", "keda has scaled it to 5", old=stack(), edit=scale("NodeSet")),
    Case("drifted", "keda has scaled it to 5", on_plain(), on_plain(), edit=scale("StatefulSet")),
    Case(
        "partition-taken",
        "'theirs' already gives",
        stack(partitions={"theirs": {"node_sets": "cpu"}}),
        others=[their_node_set(partition={"enabled": True})],
    ),
    Case(
        "external-partitions",
        "'1h' is not a value",
        batch({"external_partitions": "portal"}),
        found={"external_partitions": {"partitions.conf": "PartitionName=a Nodes=cpu MaxTime=1h"}},
    ),
    Case(
        "admission-unavailable",
        "'none', which needs nothing.",
        cpu(POLICY, **LIGHT),
        found={"served": {"kyverno.io/v1": []}},
    ),
    Case("kubernetes-too-old", "needs Kubernetes 1.29, and this is 1.28", on_plain(), found={"version": "1.28"}),
    Case("missing-crd", f"does not serve {NODE_SET_CRD}", found={"crds": {NODE_SET_CRD: None}}),
    Case(
        "crd-lacks-field",
        "the installed NodeSet has no spec.controllerRef",
        found={"crds": {NODE_SET_CRD: crd(replicas={})}},
    ),
    Case(
        "pod-security",
        "these workers are privileged",
        on_plain(),
        others=[thing("Namespace", "slurm", {"pod-security.kubernetes.io/enforce": "baseline"})],
    ),
    Case("namespace-taken", "holds SlurmCluster 'other'", stack(SOPERATOR), others=[thing("SlurmCluster", "other")]),
    *(
        Case(
            "interrupts-jobs",
            f"{words}, and interrupts these jobs: 7",
            new,
            stack(SOPERATOR),
            jobs=[Job("7", ["batch"], ["cpu-0"])],
        )
        for words, new in (
            ("restarts its 1 workers", cpu(SOPERATOR, cpus=2)),
            ("1 workers stop", cpu(SOPERATOR, replicas=0)),
            ("stops every worker", stack(SOPERATOR | {"soperator": {"maintenance": "downscale"}})),
        )
    ),
    *(
        Case("damaged-ledger", "cannot be read", stack(), stack(), edit=damage_ledger(text))
        for text in ("", '{"stack": "a"', "[]", '{"stack": "a", "lines": 1}')
    ),
    Case("no-place-for-standby", "two machines cannot share it", with_standby(), on_plain()),
    Case("no-place-for-standby", "only a fits", with_standby(), edit=lambda objects: objects["Node"].pop("b")),
    Case(
        "no-place-for-standby",
        "does not take turns yet",
        with_standby(),
        with_standby(standby=False),
        others=[pod("slurmctld", "hpc", {"slurm-components/cluster": "hpc"})],
    ),
    Case("missing-object", "no PersistentVolumeClaim 'data'", mounts(data={"path": "/data"})),
    Case("unbindable-volume", "no storage class 'absent'", on_plain(controller={"state": {"storage_class": "absent"}})),
    Case(
        "claim-not-shared",
        "2 pods mount it",
        cpu({"mounts": {"d": {"path": "/d", "claim": "d"}}}, replicas=2),
        others=[claim("d", "ReadWriteOnce")],
    ),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.rule}:{case.words}")
def test_a_rule_fires_alone_and_can_be_suppressed(tmp_path, case):
    found = check_live(*snapshot(tmp_path, case))
    assert {finding.rule for finding in found} == {case.rule}
    assert case.words in "\n".join(map(str, found))
    silenced = case.new | {"cluster": case.new["cluster"] | {"suppress": [case.rule]}}
    assert check_live(*snapshot(tmp_path, replace(case, new=silenced))) == []


def test_every_live_rule_has_a_case():
    assert {case.rule for case in (*CASES, *test_members.CASES)} == {
        name for name, rule in RULES.items() if rule.live_test
    }


@pytest.mark.parametrize("cluster", [{}, POLICY, PLAIN, SOPERATOR], ids=str)
@pytest.mark.parametrize("is_deployed", [False, True])
def test_a_healthy_cluster_has_no_finding(tmp_path, cluster, is_deployed):
    content = cpu(cluster | {"accounting": True}, **({} if cluster is SOPERATOR else LIGHT))
    assert check_live(*snapshot(tmp_path, Case("", "", content, content if is_deployed else None))) == []
