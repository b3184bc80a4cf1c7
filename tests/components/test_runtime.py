"""Programs run through the SDK's own entry point, under mocks. A canary for components/runtime.py."""

import asyncio
import contextvars
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pulumi
import pytest
from pydantic import ValidationError

import slurm_components as slurm
from slurm_components.components import runtime
from slurm_components.components.recording import Recorder
from tests.support import GOLDEN, ROOT


def run(program, recorder=None):
    """As `testing.run`, but with every request, and with the checks' errors raised."""
    recorder = recorder or Recorder()
    running = runtime.run_mocked(program, recorder, {}, project="project", stack="stack")
    contextvars.Context().run(asyncio.run, asyncio.wait_for(running, 20))
    return recorder


def objects(recorder):
    return {request.name: request for request in recorder.requests if request.custom}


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

    assert "PartitionName=late" in objects(run(program))["hpc/controller"].object["spec"]["extraConf"]


def test_a_crash_keeps_its_exception_and_registers_no_object():
    recorder = Recorder()
    with pytest.raises(ZeroDivisionError):
        run(lambda: (cluster(), 1 / 0), recorder)
    assert objects(recorder) == {}


def test_a_clean_exit_does_not_delete_the_cluster():
    recorder = Recorder()
    with pytest.raises(SystemExit):
        run(lambda: (cluster(), sys.exit(0)), recorder)
    assert "hpc/controller" in objects(recorder)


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


@pytest.mark.parametrize("wrong", ["hpc", None, slurm.ClusterArgs(operator_version="1.2.1")])
def test_a_wrong_cluster_is_named_with_its_place(wrong):
    with pytest.raises(pulumi.RunError, match=r"test_runtime\.py:\d+: cluster= is .*Pass what slurm\.Cluster"):
        run(lambda: slurm.NodeSet("cpu", slurm.NodeSetArgs(), cluster=wrong))


def test_an_operators_name_in_place_of_its_component_is_explained():
    with pytest.raises(pulumi.RunError, match=r"operator= is the text 'slinky'.*set ClusterArgs\.operator"):
        run(lambda: slurm.Cluster("hpc", slurm.ClusterArgs(operator_version="1.2.1"), operator="slinky"))


def test_an_sdk_that_lacks_a_part_is_refused_before_anything_is_registered():
    def program():
        root = pulumi.runtime.get_root_resource()
        del root._outputs_registered
        try:
            cluster()
        finally:
            root._outputs_registered = False

    recorder = Recorder()
    with pytest.raises(pulumi.RunError, match=r"has no _outputs_registered.*pip install 'pulumi==3"):
        run(program, recorder)
    assert [request.type for request in recorder.requests] == ["pulumi:pulumi:Stack"]


def test_an_sdk_that_never_calls_the_hook_fails_and_does_not_hang():
    def program():
        cluster()
        del pulumi.runtime.get_root_resource().register_outputs

    with pytest.raises(pulumi.RunError, match="ends a program in another way"):
        run(program)


def test_the_sdk_that_the_error_recommends_is_the_one_that_is_tested():
    assert f"pulumi=={runtime.TESTED_SDK}" in (ROOT / "requirements-dev.txt").read_text().splitlines()


def test_a_run_changes_nothing_in_the_sdk():
    program = """
import sys, pulumi, pulumi.runtime.mocks
def names():
    modules = [module for name, module in sys.modules.items() if name.split(".")[0] == "pulumi"]
    holders = [*modules, *(value for module in modules for value in vars(module).values() if isinstance(value, type))]
    return {(id(holder), name): value for holder in holders for name, value in vars(holder).items() if callable(value)}
before = names()
from slurm_components import testing
assert testing.run(".", stack="dev").objects
after = names()
assert len(before) > 1000 and [key for key, value in before.items() if after[key] is not value] == []
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def test_under_set_mocks_a_member_joins_after_a_blocking_invoke():
    def test_module():
        asyncio.set_event_loop(asyncio.new_event_loop())
        pulumi.runtime.set_mocks(Recorder().mocks, monitor=recorder)
        hpc = cluster()
        pulumi.runtime.invoke("example:index:getZones", {})
        slurm.NodeSet("cpu", slurm.NodeSetArgs(), cluster=hpc)
        pulumi.runtime.test(lambda: hpc.first_job)()

    recorder = Recorder()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(contextvars.Context().run, test_module).result(20)
    assert "hpc/cpu" in objects(recorder)
