"""A program that runs, and so must pass every type checker."""

from pathlib import Path
from typing import assert_type

import pulumi

import slurm_components as slurm
from slurm_components import testing

selector: dict[str, str] = {"pool": "gpu"}
pull_secrets: list[str] = ["registry"]
limits: dict[str, int] = {"cpu": 64}
later: pulumi.Output[str] = pulumi.Output.from_input("fast")
later_selector: pulumi.Output[dict[str, str]] = pulumi.Output.from_input(selector)
script = "#!/bin/sh\ntrue\n"
scripts: dict[str, str] = {"first": script}

operator = slurm.SlinkyOperator("slinky", slurm.SlinkyOperatorArgs(version="1.2.1", cert_manager=True))
slurm.SoperatorArgs(version="4.1.7", kruise=False)
cluster = slurm.Cluster(
    "hpc",
    slurm.ClusterArgs(
        operator_version=operator.version,
        namespace=pulumi.Config().get("namespace"),
        images=slurm.Images(pull_secrets=pull_secrets),
        controller={"state": {"storage_class": later, "access_modes": "ReadWriteOnce"}, "service": "nodeport"},
        accounting=True,
        metrics=slurm.Metrics(service_monitor=True, alerts=False),
        dcgm=False,
        priority_class="high",
        external_partitions="portal",
        external_members={"may_use": "cpu, gpu"},
        slurm_conf={"MaxJobCount": 10000, "DebugFlags": ["Gres"], "DisableRootJobs": False},
        slurm_key=later,
        jwt_key={"secret": "keys", "key": "jwt"},
        hooks=slurm.Hooks(prolog=script, epilog=scripts, health_check=script),
        config_files={"types.txt": Path(__file__), "same.txt": {"file": __file__}},
    ),
    operator=operator,
)
cpu = slurm.NodeSet(
    "cpu",
    slurm.NodeSetArgs(cpus=2.5, node_selector=later_selector, labels={"tier": later}, update_strategy="on-delete"),
    cluster=cluster,
)
gpu = slurm.NodeSet(
    "gpu",
    slurm.NodeSetArgs(
        gpus=8,
        cpus="8",
        replicas=pulumi.Output.from_input(2),
        node_selector=selector,
        features=("nvlink",),
        tolerations=[slurm.Toleration(key="gpu"), {"key": "spot", "tolerationSeconds": 60}],
        mounts={"shm": slurm.Mount(path="/dev/shm", memory="1Gi")},
        update_strategy=slurm.UpdateStrategy(max_unavailable=2),
    ),
    cluster=cluster,
)
both: list[slurm.NodeSet] = [cpu, gpu]
slurm.Partition("batch", slurm.PartitionArgs(node_sets=both, default=True, max_time=60), cluster=cluster)
slurm.Partition("gpu", slurm.PartitionArgs(node_sets=[gpu, "cpu"], def_mem_per_cpu="4Gi"), cluster=cluster)
login = slurm.LoginSet("main", slurm.LoginSetArgs(service="ClusterIP"), cluster=cluster)
slurm.Qos("short", slurm.QosArgs(grp_tres=limits, max_tres_per_job="cpu=8"), cluster=cluster)
slurm.Group("vision", slurm.GroupArgs(gid=3001), cluster=cluster)
slurm.User("ci", slurm.UserArgs(uid=2001, groups="vision", suppress="homes-not-kept"), cluster=cluster)
slurm.Account("vision", slurm.AccountArgs(users="ci", qos=["short"]), cluster=cluster)

assert_type(gpu.args, slurm.NodeSetArgs)
assert_type(gpu.args.gpus, slurm.Gpus | None)
assert_type(cluster.args.images, slurm.Images)
assert_type(cluster.node_sets["cpu"], slurm.NodeSet)
assert_type(cluster.first_job, pulumi.Output[str])
assert_type(cluster.outputs["partitions"], pulumi.Output[list[str]])
assert_type(cluster.outputs["logins"], pulumi.Output[dict[str, str | None]])
assert_type(login.address, pulumi.Output[str | None])
slurm.NodeSetArgs(gpus=gpu.args.gpus, mounts=gpu.args.mounts, features=gpu.args.features)
for name, value in cluster.outputs.items():
    pulumi.export(name, value)


def errors_of_this_program() -> list[str]:
    return [finding.rule for finding in testing.run(__file__).errors]
