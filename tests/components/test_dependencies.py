"""A program either ends, or fails and says who waits for whom."""

import pulumi
import pytest

import slurm_components as slurm
from slurm_components.components.recording import Recorder
from tests.components.dependencies import CIRCLES, WORKING, all_dependencies, program
from tests.components.test_runtime import cluster, objects, run
from tests.support import read, stack


def dependencies(recorder, name):
    pairs = ((each.name, urn) for each in recorder.requests if each.custom for urn in each.dependencies)
    return all_dependencies(pairs, name)


def run_text(text):
    return run(lambda: exec(program(text, "slurm"), {"pulumi": pulumi, "slurm": slurm}))


@pytest.mark.parametrize(("text", "order"), WORKING.values(), ids=WORKING)
def test_a_dependency_is_honoured(text, order):
    recorder = run_text(text)
    requests = objects(recorder)
    assert order[1] in dependencies(recorder, order[0])
    namespaces = [each.object["metadata"]["name"] for each in requests.values() if each.type.endswith(":Namespace")]
    assert len(namespaces) == len(set(namespaces))


@pytest.mark.parametrize(("text", "names"), CIRCLES.values(), ids=CIRCLES)
def test_a_circle_is_named(text, names):
    with pytest.raises(pulumi.RunError, match="wait for each other in a circle") as failure:
        run_text(text)
    assert [name for name in names if name not in str(failure.value)] == []


def test_awaiting_an_output_before_the_seal_is_an_error():
    async def awaits():
        await cluster().namespace.future()

    def blocks():
        pulumi.runtime.invoke("example:index:getQuota", {"namespace": cluster().namespace})

    for waiting in (awaits, blocks):
        with pytest.raises(pulumi.RunError, match=r"Call cluster\.seal\(\) before"):
            run(waiting)


def test_a_login_set_that_is_part_of_the_controllers_object_gets_its_hooks_first():
    def soperator():
        hpc = slurm.Cluster("hpc", slurm.ClusterArgs(operator="soperator", operator_version="4.1.7"))
        cpu = slurm.NodeSet("cpu", slurm.NodeSetArgs(), cluster=hpc)
        slurm.Partition("batch", slurm.PartitionArgs(node_sets=[cpu]), cluster=hpc)
        options = pulumi.ResourceOptions(depends_on=[pulumi.CustomResource("example:index:Disk", "disk")])
        slurm.LoginSet("main", slurm.LoginSetArgs(start_hooks="#!/bin/sh\ntrue"), options, cluster=hpc)

    assert "hpc/main/start-hooks" in dependencies(run(soperator), "hpc/controller")


def load_two(tmp_path, providers=(None, None), settings=(True, True)):
    for name, provider, given in zip(("east", "west"), providers, settings, strict=True):
        (tmp_path / name).mkdir()
        read(tmp_path / name, stack({"name": name}, install_operator=given))
        provider = provider and pulumi.ProviderResource("kubernetes", provider)
        slurm.load(tmp_path / name, opts=pulumi.ResourceOptions(provider=provider))


@pytest.mark.parametrize(("providers", "names"), [((None, None), ["slinky"]), (("a", "b"), ["slinky", "slinky-b"])])
def test_loads_share_an_operator_where_they_share_a_provider(tmp_path, providers, names):
    requests = run(lambda: load_two(tmp_path, providers), Recorder()).requests
    assert sorted(each.name for each in requests if each.type == "slurm:index:SlinkyOperator") == names


def test_loads_that_ask_for_different_installations_are_refused(tmp_path):
    with pytest.raises(pulumi.RunError, match="install_operator differs in namespace"):
        run(lambda: load_two(tmp_path, settings=(True, {"namespace": "elsewhere"})))


@pytest.mark.parametrize(("kinds", "names"), [("AA", ["slinky", "slinky-west"]), ("AB", ["slinky", "slinky"])])
def test_an_operator_is_renamed_only_if_its_urn_is_taken(tmp_path, kinds, names):
    def sites():
        for kind, name in zip(kinds, ("east", "west"), strict=True):
            top = pulumi.ResourceOptions(parent=pulumi.ComponentResource(f"example:index:{kind}", name))
            site = pulumi.ComponentResource("example:index:Site", name, None, top)
            read(tmp_path, stack({"name": name}, install_operator=True))
            options = pulumi.ResourceOptions(parent=site, provider=pulumi.ProviderResource("kubernetes", name))
            slurm.load(tmp_path, opts=options)

    assert sorted(each.name for each in run(sites).requests if each.type == "slurm:index:SlinkyOperator") == names
