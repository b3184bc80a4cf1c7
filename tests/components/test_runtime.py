"""Programs run through the SDK's own entry point, under mocks. A canary for components/runtime.py."""

import asyncio
import contextvars
import sys

import pulumi
import pytest
from pulumi.runtime import mocks, settings
from pydantic import ValidationError

import slurm_components as slurm
from tests.support import GOLDEN, ROOT


class Recorder(mocks.MockMonitor, pulumi.runtime.Mocks):
    def __init__(self):
        super().__init__(self)
        self.requests = []

    def RegisterResource(self, request):
        self.requests.append(request)
        return super().RegisterResource(request)

    def new_resource(self, args):
        return args.name, args.inputs

    def call(self, args):
        return {}, None

    @property
    def objects(self):
        return {request.name: request for request in self.requests if request.custom}


def run(program, recorder=None):
    recorder = recorder or Recorder()

    async def main():
        settings.configure(settings.Settings("project", "stack", monitor=recorder, engine=mocks.MockEngine(None)))
        settings.set_root_resource(None)
        async with asyncio.timeout(20):
            await pulumi.runtime.run_in_stack(program)

    contextvars.Context().run(asyncio.run, main())
    return recorder


def cluster(**fields):
    return slurm.Cluster("hpc", slurm.ClusterArgs(operator_version="1.2.1", **fields))


@pytest.mark.parametrize("variant", ["", "-soperator"])
def test_the_urns_and_object_names_are_frozen(variant):
    requests = run(lambda: slurm.load(GOLDEN / f"everything{variant}") and None).requests
    lines = []
    for request in requests[1:]:
        parent = request.parent.rpartition("::")[2].replace("project-stack", "-")
        name = request.object["metadata"]["name"] if request.custom else "-"
        lines.append(f"{request.type} {request.name} {parent} {name}")
    assert sorted(lines) == (ROOT / "tests" / "components" / f"urns{variant}.txt").read_text().splitlines()


def test_a_member_joins_after_an_await():
    async def program():
        hpc = cluster()
        await asyncio.sleep(0.05)
        slurm.Partition("late", slurm.PartitionArgs(node_sets=["ALL"]), cluster=hpc)

    assert "PartitionName=late" in run(program).objects["hpc/controller"].object["spec"]["extraConf"]


def test_a_crash_keeps_its_exception_and_registers_no_object():
    recorder = Recorder()
    with pytest.raises(ZeroDivisionError):
        run(lambda: (cluster(), 1 / 0), recorder)
    assert recorder.objects == {}


def test_a_clean_exit_does_not_delete_the_cluster():
    recorder = Recorder()
    with pytest.raises(SystemExit):
        run(lambda: (cluster(), sys.exit(0)), recorder)
    assert "hpc/controller" in recorder.objects


def test_sealing_lets_a_program_await_outputs_and_refuses_latecomers():
    async def program():
        hpc = cluster()
        hpc.seal()
        assert await hpc.namespace.future() == "slurm"
        slurm.NodeSet("late", slurm.NodeSetArgs(), cluster=hpc)

    with pytest.raises(pulumi.RunError, match=r"test_runtime\.py:\d+: NodeSet 'late' comes too late"):
        run(program)


def two_of_a_name():
    hpc = cluster()
    for _ in range(2):
        slurm.NodeSet("cpu", slurm.NodeSetArgs(), cluster=hpc)


def another_clusters_set():
    other = slurm.Cluster("other", slurm.ClusterArgs(operator_version="1.2.1"))
    theirs = slurm.NodeSet("cpu", slurm.NodeSetArgs(), cluster=other)
    slurm.Partition("batch", slurm.PartitionArgs(node_sets=[theirs]), cluster=cluster())


def another_parent():
    slurm.NodeSet(
        "cpu",
        slurm.NodeSetArgs(),
        pulumi.ResourceOptions(parent=pulumi.ComponentResource("a:b:C", "c")),
        cluster=cluster(),
    )


def bad_output():
    slurm.NodeSet("cpu", slurm.NodeSetArgs(replicas=pulumi.Output.secret(-1)), cluster=cluster())


@pytest.mark.parametrize(
    ("program", "words"),
    [
        (two_of_a_name, r"NodeSet 'cpu' is already declared at .*test_runtime\.py:\d+"),
        (another_clusters_set, "NodeSet 'cpu' belongs to cluster 'other'"),
        (another_parent, "takes its parent and provider from cluster 'hpc'"),
        (bad_output, "Output given for 'replicas' .* Write a number of at least 0"),
    ],
)
def test_misuse_is_a_clear_error(program, words):
    with pytest.raises(pulumi.RunError, match=words):
        run(program)


def test_arguments_are_frozen_strict_and_keep_outputs_out_of_slurms_text():
    def program():
        with pytest.raises(ValidationError, match="max_time"):
            slurm.PartitionArgs(node_sets=[], max_time=pulumi.Output.from_input("60"))

    run(program)
    with pytest.raises(ValidationError, match="Did you mean 'replicas'"):
        slurm.NodeSetArgs(replica=1)
    with pytest.raises(ValidationError, match="frozen"):
        slurm.NodeSetArgs().replicas = 2
    with pytest.raises(ValidationError) as refused:
        slurm.Database(host="db", password="canary")
    assert "canary" not in str(refused.value)


@pytest.mark.parametrize("name", slurm.__all__)
def test_a_public_name_can_be_imported(name):
    assert getattr(slurm, name).__name__ == name
