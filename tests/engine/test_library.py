"""The components inside someone else's program."""

import subprocess

import pytest

from tests.support import ROOT, Project, install_library, stack

LOAD = "cluster = slurm.load('stacks/test')\n"
LATE = """
late = slurm.NodeSet('late', slurm.NodeSetArgs(), cluster=cluster)
slurm.Partition('late', slurm.PartitionArgs(node_sets=[late, cluster.node_sets['cpu']]), cluster=cluster)
"""
# Runs the event loop in the middle of the program, as any blocking invoke does.
PAUSE = "import asyncio\nfrom pulumi.runtime.sync_await import _sync_await\n_sync_await(asyncio.sleep(1))\n"


def test_late_additions_join_and_a_broken_program_writes_nothing(project):
    project.write(stack())
    project.program(LOAD + PAUSE + LATE)
    project.up()
    assert "PartitionName=late Nodes=ns_cpu,ns_late" in project.slurm_conf()
    before = project.versions()

    project.write(stack({"slurm_conf": {"MaxJobCount": 5}}, node_sets={"cpu": {"replicas": 3}}))
    project.program(LOAD + PAUSE + "raise ValueError('halfway')\n" + LATE)
    assert "halfway" in project.up(fails=True)
    assert project.versions() == before

    add = "def add(_):\n" + "".join(f"    {line}\n" for line in LATE.splitlines())
    project.program(LOAD + add + "pulumi.Output.from_input(1).apply(add)\n")
    assert "NodeSet 'late' comes too late" in project.up(fails=True)
    assert project.versions() == before

    project.write(stack())
    project.write({"node_sets": {"late": None}, "partitions": {"late": {"node_sets": "late, cpu"}}}, "late")
    project.program(LOAD)
    assert project.changes() == []  # from Python to a file


def test_outputs_options_and_an_explicit_provider(project):
    project.pulumi("config", "rm", "kubernetes:kubeconfig")
    project.pulumi("config", "set", "--path", "pulumi:disable-default-providers[0]", "kubernetes")
    project.write(stack(node_sets={"cpu": {"replicas": 1}}))
    project.program(f"""
import pulumi_kubernetes as k8s
provider = k8s.Provider('site', kubeconfig=open({str(project.cluster.kubeconfig)!r}).read())
on_site = pulumi.ResourceOptions(provider=provider)
space = k8s.core.v1.Namespace('space', metadata={{'name': {project.namespace!r}}}, opts=on_site)
def later(value):  # unknown in the first preview, unlike the uid, which a dry run supplies
    return space.id.apply(lambda _: value)
overrides = {{
    'cluster': {{
        'namespace': later({project.namespace!r}), 'create_namespace': False, 'admission': 'policy-beta',
        'images': {{'registry': later('mirror.test/hpc'), 'pull_secrets': [later('pull')]}},
        'controller': {{'state': {{'storage_class': later('fast')}}}},
        'slurm_key': {{'secret': later('site-key'), 'key': 'k'}},
        'jwt_key': later('an output'),
    }},
    'node_sets': {{'cpu': {{'replicas': later(3), 'node_selector': later({{'pool': 'a'}})}}}},
}}
cluster = slurm.load('stacks/test', overrides, on_site)
tools = k8s.core.v1.ConfigMap('tools', metadata={{'namespace': cluster.namespace, 'name': 'tools'}}, opts=on_site)
afterwards = on_site.merge(pulumi.ResourceOptions(depends_on=[cluster]))
k8s.core.v1.ConfigMap('after', metadata={{'namespace': space.metadata.name}}, opts=afterwards)
{PAUSE}
mounts = {{'tools': slurm.Mount(path='/opt/tools', config_map=tools.metadata.name)}}
args = slurm.NodeSetArgs(image=later('own.test/slurmd:26.05'), profile='unprivileged', mounts=mounts)
slurm.NodeSet('own', args, pulumi.ResourceOptions(protect=True, depends_on=[cluster]), cluster=cluster)
""")
    preview = project.pulumi("preview", "--diff", "--show-full-output")
    assert "PartitionName=batch Nodes=ALL Default=YES" in preview
    assert "will run during up" in preview
    project.up()

    controller, sets = project.get("controller/hpc")["spec"], project.get("nodesets")
    assert controller["slurmctld"]["image"] == "mirror.test/hpc/slurmctld:26.05-ubuntu26.04"
    assert controller["persistence"]["storageClassName"] == "fast"
    assert controller["slurmKeyRef"] == {"name": "site-key", "key": "k"}
    assert list(project.get("secrets")) == ["hpc-auth-jwt", "hpc-keyring"]
    cpu = sets["hpc-worker-cpu"]["spec"]
    assert cpu["replicas"] == 3
    assert cpu["template"]["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux", "pool": "a"}
    assert cpu["template"]["spec"]["imagePullSecrets"] == [{"name": "pull"}]
    assert sets["hpc-worker-own"]["spec"]["slurmd"]["image"] == "own.test/slurmd:26.05"
    state = {r["urn"].rpartition("::")[2]: r for r in project.json("stack", "export")["deployment"]["resources"]}
    assert state["hpc/own"]["protect"]
    assert state["hpc/own"]["type"].startswith("kubernetes:")
    assert any(urn.endswith("NodeSet::hpc/cpu") for urn in state["after"]["dependencies"])
    assert project.changes() == []


def test_two_clusters_may_each_have_a_cpu_and_fail_together(project):
    program = f"""
for name, time in (('east', '60'), ('west', LIMIT)):
    args = slurm.ClusterArgs(operator_version='1.2.1', namespace={project.namespace!r}, wait='none')
    cluster = slurm.Cluster(name, args)
    cpu = slurm.NodeSet('cpu', slurm.NodeSetArgs(), cluster=cluster)
    slurm.Partition('batch', slurm.PartitionArgs(node_sets=[cpu], default=True, max_time=time), cluster=cluster)
"""
    project.program(program.replace("LIMIT", "'1h'"))
    assert "(Partition west/batch): error: partitions.batch.max_time: '1h'" in project.up(fails=True)
    assert project.versions() == {}
    project.program(program.replace("LIMIT", "'90'"))
    project.up()
    owners = {name: item["spec"]["controllerRef"]["name"] for name, item in project.get("nodesets").items()}
    assert owners == {"east-worker-cpu": "east", "west-worker-cpu": "west"}


def test_warnings_are_shown_though_an_error_ends_the_program(project):
    project.write(stack(node_sets={"cpu": {"cpus": 1}}))
    # The cluster has no URN until what it depends on exists, which is long after its checks have failed.
    project.program("""
import asyncio
slow = pulumi.Output.from_input(asyncio.sleep(5, []))
cluster = slurm.load('stacks/test', opts=pulumi.ResourceOptions(depends_on=slow))
slurm.Partition('late', slurm.PartitionArgs(node_sets=['cpu'], max_time='1h'), cluster=cluster)
""")
    output = project.pulumi("preview", fails=True)
    assert "'1h' is not a value for MaxTime" in output
    assert "[too-few-cpus]" in output


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_another_program(tmp_path, api, source):
    python = install_library(tmp_path, source)
    [installed] = tmp_path.glob("env/lib/*/site-packages/slurm_components")
    assert (installed / "py.typed").exists()
    assert not (installed.parent / "sandbox").exists()
    check = (python.with_name("slurm-components"), "check", ROOT / "stacks" / "dev")
    assert "no findings" in subprocess.check_output(check, cwd=tmp_path, text=True)

    project = Project(tmp_path / "platform", api, python=python)
    project.program(f"""
import os
assert os.path.realpath(slurm.__file__).startswith({str(installed.resolve())!r}), slurm.__file__
args = slurm.ClusterArgs(operator_version='1.2.1', namespace={project.namespace!r}, wait='none')
cluster = slurm.Cluster('hpc', args)
cpu = slurm.NodeSet('cpu', slurm.NodeSetArgs(replicas=4, cpus=8, memory='32Gi'), cluster=cluster)
slurm.Partition('batch', slurm.PartitionArgs(node_sets=[cpu], default=True), cluster=cluster)
""")
    project.up()
    assert "PartitionName=batch Nodes=ns_cpu Default=YES DefMemPerCPU=4000" in project.slurm_conf()
