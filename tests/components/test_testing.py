"""`slurm_components.testing`, as a user's test suite calls it."""

import asyncio
from pathlib import Path

import pulumi
import pytest

import slurm_components as slurm
from slurm_components import testing
from tests.components.test_runtime import cluster
from tests.support import ROOT, rendered, stack


class Zones(pulumi.runtime.Mocks):
    def new_resource(self, args):
        return args.name, args.inputs

    def call(self, args):
        return {"names": ["a", "b"]}


def test_members_join_after_a_blocking_invoke_that_the_users_mocks_answer():
    def program():
        hpc = cluster()
        for zone in pulumi.runtime.invoke("example:index:getZones", {}).value["names"]:
            slurm.NodeSet(zone, slurm.NodeSetArgs(replicas=pulumi.Config().require_int("size")), cluster=hpc)
        pulumi.export("namespace", hpc.namespace)

    result = testing.run(program, mocks=Zones(), config={"size": "3"})
    assert [repr(result.get("NodeSet", f"hpc-worker-{zone}")["spec"]["replicas"]) for zone in "ab"] == ["3", "3"]
    assert result.outputs == {"namespace": "slurm"}
    assert result.errors == []
    with pytest.raises(LookupError, match="Did you mean 'hpc-worker-"):
        result.get("NodeSet", "hpc-workers-a")


def test_the_objects_are_those_that_render_prints_and_no_secret_is_among_them(tmp_path):
    expected = rendered(tmp_path, stack({"sssd": {"conf": {"config": "sssd"}}, "hooks": {"prolog": "#!/bin/sh\ntrue"}}))
    result = testing.run(lambda: slurm.load(tmp_path), config={"sssd": "canary"})
    assert {(item["kind"], item["metadata"]["name"]) for item in result.objects} == set(expected)
    assert result.get("ConfigMap", "hpc-config-files")["data"] == expected["ConfigMap", "hpc-config-files"]["data"]
    assert {item.get("data") for item in result.objects if item["kind"] == "Secret"} == {testing.SECRET, None}


def test_errors_and_warnings_are_findings_and_one_clusters_error_stops_all():
    def program():
        slurm.Cluster("other", slurm.ClusterArgs(operator_version="1.2.1"))
        hpc = cluster()
        slurm.NodeSet("cpu", slurm.NodeSetArgs(cpus=1), cluster=hpc)
        slurm.Partition("batch", slurm.PartitionArgs(node_sets=["cpuu"]), cluster=hpc)

    result = testing.run(program)
    assert [(each.rule, "test_testing.py" in each.place) for each in result.errors] == [("unknown-node-set", True)]
    assert "too-few-cpus" in [each.rule for each in result.findings]
    assert result.objects == []


def test_a_crash_is_raised_and_the_next_run_is_clean():
    with pytest.raises(ZeroDivisionError):
        testing.run(lambda: (cluster(), 1 / 0))
    assert testing.run(cluster).get("Controller", "hpc")


def test_a_project_folder_runs_also_from_inside_an_event_loop(monkeypatch, tmp_path):
    async def in_an_async_test():
        return testing.run(ROOT, stack="dev")

    monkeypatch.chdir(tmp_path)
    assert asyncio.run(in_an_async_test()).outputs["partitions"] == ["debug"]
    assert Path.cwd() == tmp_path


def test_the_program_that_type_checkers_pass_has_no_error():
    result = testing.run(ROOT / "tests" / "types" / "correct.py")
    assert result.errors == []
    assert result.outputs.keys() == slurm.ClusterOutputs.__annotations__.keys() - {"rest_token"}  # it is None


def test_a_programs_own_modules_are_imported_anew_for_each_run(tmp_path):
    for name in ("east", "west"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__main__.py").write_text("import infrastructure")
        text = f"import slurm_components as s\ns.Cluster({name!r}, s.ClusterArgs(operator_version='1.2.1'))"
        (tmp_path / name / "infrastructure.py").write_text(text)
    for name in ("east", "east", "west"):
        assert testing.run(tmp_path / name).get("Controller", name)
