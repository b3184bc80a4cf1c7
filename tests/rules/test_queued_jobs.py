"""Which queued jobs a change leaves with no way to start."""

from dataclasses import replace

import pytest

from slurm_components.agent.slurm import Job, Node
from slurm_components.backends import check_live
from slurm_components.rules.queue import Offer
from tests.rules.test_live import Case, snapshot
from tests.support import PLAIN, stack

CPU = {"replicas": 2, "cpus": 4, "memory": "4Gi", "features": ["fast"]}
NODES = [Node(f"cpu-{n}", features=["cpu", "fast"], partitions=["batch"], cpus=4, megabytes=3776) for n in range(2)]
JOB = Job("7", ["batch"], [], user="ada", time_limit="1:00:00", tres="cpu=4,mem=2G,node=1")
OF_LAB = {"account": "lab", "qos": "small"}


def with_cpu(**fields):
    return {"node_sets": {"cpu": CPU | fields}}


def with_batch(**fields):
    return {"partitions": {"batch": {"node_sets": "cpu", "default": True, **fields}}}


def with_qos(**fields):
    return {"qos": {"small": fields, "other": {}}, "accounts": {"lab": {"users": "ada"}}}


def said(folder, sections, **fields):
    old = stack(PLAIN | {"accounting": True}, **with_cpu())
    asked = {"offer": Offer(NODES, {"batch": {"maxtime": "UNLIMITED"}}, associations=[("root", "root")])}
    case = Case("", "", old | sections, old, jobs=[replace(JOB, **fields)], asked=asked)
    return "".join(each.problem for each in check_live(*snapshot(folder, case)) if each.rule == "jobs-cannot-start")


@pytest.mark.parametrize(
    ("sections", "stuck", "free", "words"),
    [
        (with_cpu(features=[]), {"constraint": "fast"}, {"constraint": "fast|cpu"}, "have the features fast"),
        (
            with_cpu(replicas=1),
            {"required_nodes": ["cpu-1"]},
            {"required_nodes": ["cpu-0", "cpu-1"]},
            "has no node cpu-1",
        ),
        (with_cpu(replicas=1), {"node_count": 2}, {}, "has 1 nodes"),
        (with_cpu(cpus=2), {"cpus": 3}, {"cpus": 2}, "have 3 CPUs"),
        (with_cpu(memory="1Gi"), {"megabytes": 1024}, {"megabytes": 768}, "have 1024M of memory"),
        (with_batch(max_time=30), {}, {"time_limit": "UNLIMITED"}, "allows only 30"),
        (with_batch(max_nodes=1), {"node_count": 2}, {}, "allows only 1 nodes"),
        (with_batch(deny_accounts="lab"), OF_LAB, {"account": "other"}, "does not admit the account 'lab'"),
        ({"accounts": {"lab": {"users": "bob"}}}, {}, {"user": "bob"}, "its user has no account"),
        (with_qos(max_wall=10), OF_LAB, OF_LAB | {"qos": "other"}, "QOS 'small' allows only 10"),
        (with_qos(max_tres_per_job={"mem": "1G"}), OF_LAB, OF_LAB | {"tres": "mem=900M"}, "allows only mem=1G"),
        (
            with_qos() | {"accounts": {"lab": {"users": "ada", "qos": "other"}}},
            *(OF_LAB, OF_LAB | {"qos": "other"}, "may not use the QOS 'small'"),
        ),
    ],
)
def test_a_job_is_named_with_its_obstacle_and_its_like_that_can_start_is_not(tmp_path, sections, stuck, free, words):
    assert words in said(tmp_path, sections, **stuck)
    assert said(tmp_path, sections, **free) == ""


def test_a_job_that_runs_or_could_not_start_before_is_not_this_changes(tmp_path):
    assert said(tmp_path, with_batch(max_time=30), nodes=["cpu-0"]) == ""
    assert said(tmp_path, with_batch(max_time=30), constraint="absent") == ""
