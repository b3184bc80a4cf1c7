"""The rehearsal's own script, with real Slurm and without Kubernetes."""

import pytest

from slurm_components.findings import dotted
from tests import mutations
from tests.rules.static_cases import DBD, batch, conf, cpu, with_files
from tests.support import PLAIN, site, stack
from tests.test_docs import cluster_examples


@pytest.mark.parametrize("first", range(0, mutations.COUNT, 20))
def test_the_rehearsal_agrees_with_slurm_and_check_refuses_nothing_that_works(first):
    for seed in range(first, first + 20):
        content = mutations.mutated(seed)
        works, said, check, rehearsal = mutations.judge(content)
        if rehearsal is not None:
            assert works == (rehearsal == []), (seed, content, said[-600:], rehearsal)
            assert not (works and check), (seed, content, check)


@pytest.mark.parametrize("value", ["100.", ".5", "+95", "1e2", "0x10", "unlimited", "95%", "1,5", "1e", "half"])
def test_check_reads_a_fraction_as_slurm_does(value):
    works, said, check, _ = mutations.judge(stack({"cgroup_conf": {"AllowedRAMSpace": value}}))
    assert works == (check == []), (said[-600:], check)


@pytest.mark.parametrize("content", mutations.GOOD)
def test_the_mutations_begin_with_what_works(content):
    works, said, check, rehearsal = mutations.judge(content)
    assert (works, check, rehearsal) == (True, [], []), said


@pytest.mark.parametrize("content", [each for each in cluster_examples() if each.id.endswith("-none")])
def test_each_example_of_the_manual_passes(tmp_path, content):
    # Only a live cluster has the files that these name.
    of_others = ("external_config_files", "external_members", "external_partitions", "secret_files", "slurm_conf_lines")
    own = {key: value for key, value in content["cluster"].items() if key not in of_others}
    assert mutations.rehearsed(site(tmp_path, content | {"cluster": own})) == []


def hooks(**scripts):
    return stack({"hooks": scripts})


def lua(body, **fields):
    script = mutations.LUA.replace("    return slurm.SUCCESS", body, 1)
    return stack({"slurm_conf": {"JobSubmitPlugins": "lua"}, "config_files": {"job_submit.lua": script}, **fields})


FIRST = {"pod": {"initContainers": [{"name": "first", "image": "first"}]}}
PLUGIN = {"config_files": {"plugstack.conf": "required /opt/absent.so\n"}}
LIMITS = {"qos": "normal", "allow_qos": "normal", "tres_billing_weights": {"cpu": 1, "gres/gpu": 8}}


@pytest.mark.parametrize(
    "content",
    [
        batch(PLAIN | DBD, **LIMITS),
        batch(
            DBD
            | {
                "slurm_conf": {
                    "AccountingStoreFlags": "job_script",
                    "PreemptType": "preempt/qos",
                    "PreemptMode": "CANCEL",
                }
            }
        ),
        batch(nodes="cpu-[0-1]"),
        hooks(prolog="#!/usr/bin/env -S LC_ALL=C bash -e\ntrue\n"),
        conf(JobCompType="jobcomp/mysql", JobCompHost="db.invalid", SlurmctldDebug="quiet"),
        conf(JobCompType="jobcomp/filetxt", JobCompLoc="/var/spool/slurmctld/hpc/jobs"),
        hooks(prolog="#!/usr/bin/env bash\nshopt -s extglob\nls !(a)\n", epilog="#!/bin/sh -e\nexit 0\n((( payload"),
    ],
)
def test_what_works_passes_without_a_word(tmp_path, content):
    assert mutations.rehearsed(site(tmp_path, content)) == []


@pytest.mark.parametrize(
    ("content", "severity", "where", "words"),
    [
        (lua("    if true then"), "error", "cluster.config_files.job_submit.lua", "job_submit.lua:10: 'end' expected"),
        (lua("    return slurm.ERROR"), "warning", "cluster.controller", "The test job was refused"),
        (lua("    return job.account:len()"), "warning", "cluster.config_files.job_submit.lua", "job_submit.lua:5:"),
        (stack(PLUGIN), "error", "cluster.config_files.plugstack.conf", "plugstack.conf:1: Failed to load plugin"),
        (cpu(PLUGIN, start_hooks="#!/bin/sh\ntrue\n"), "warning", "cluster.config_files.plugstack.conf", "absent.so"),
        (hooks(epilog="#!/bin/bash\nif true; then\n"), "error", "cluster.hooks.epilog.main", "syntax error"),
        (hooks(controller_prolog="#!/bin/sh\na=(1)\n"), "error", "cluster.hooks.controller_prolog.main", "2: Syntax"),
        (hooks(prolog="#!/usr/bin/env bash -e\ntrue\n"), "error", "cluster.hooks.prolog.main", "first line fails"),
        (hooks(prolog="#!/bin/bash -e -u\ntrue\n"), "error", "cluster.hooks.prolog.main", "first line fails"),
        (lua("    if true then", controller=FIRST), "error", "cluster.config_files.job_submit.lua", "'end' expected"),
        (hooks(once="#!/usr/bin/env ruby\n1\n"), "error", "cluster.hooks.once", "ruby: not found"),
        (cpu(start_hooks={"a": "#!/bin/sh\nfi\n"}), "error", "node_sets.cpu.start_hooks.a", "unexpected"),
        (conf(Licenses="a:b"), "error", "cluster.slurm_conf.Licenses", "fatal: Invalid configured licenses"),
        (stack({"slurm_conf_lines": ["MinJobAge=9", "Bogus=1"]}), "error", "cluster.slurm_conf_lines[1]", "Bogus"),
        (stack({"slurm_conf_lines": ["Include absent.conf"]}), "error", "cluster.slurm_conf_lines[0]", "cannot stat"),
        (batch(DBD, nodes="absent"), "error", "partitions.batch", "Invalid node names in partition batch"),
        (with_files(topology_conf="BlockName=a\nBlockSizes=x\n"), "error", "cluster.config_files.topology.conf", "x"),
        (
            stack({"accounting": {"slurmdbd_conf": {"DebugFlags": "DB_Jobs"}}}),
            "error",
            "cluster.accounting.slurmdbd_conf.DebugFlags",
            "fatal: DebugFlags invalid",
        ),
    ],
)
def test_a_failure_gives_slurms_own_line_and_its_place(tmp_path, content, severity, where, words):
    finding = mutations.rehearsed(site(tmp_path, content))[0]
    assert (finding.severity, dotted(finding.path)) == (severity, where), finding
    assert words in finding.problem
