"""The library's dependencies and its program's end, on the engine."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.components.dependencies import CIRCLES, WORKING, all_dependencies, program
from tests.support import stack

pytestmark = pytest.mark.long


@pytest.mark.parametrize(("text", "order"), WORKING.values(), ids=WORKING)
def test_a_dependency_is_honoured(project, text, order):
    project.program(program(text, project.namespace))
    project.pulumi("up", "--yes")
    resources = project.json("stack", "export")["deployment"]["resources"]
    pairs = ((each["urn"].rpartition("::")[2], urn) for each in resources for urn in each.get("dependencies", []))
    assert order[1] in all_dependencies(pairs, order[0])


@pytest.mark.parametrize(("text", "names"), CIRCLES.values(), ids=CIRCLES)
def test_a_circle_is_named_in_the_preview(project, text, names):
    project.program(program(text, project.namespace))
    output = project.pulumi("up", "--yes", fails=True)
    assert [name for name in [*names, "in a circle"] if name not in output] == [], output
    assert project.versions() == {}


def test_pulumi_itself_refuses_a_circle_of_depends_on_alone(project):
    project.program(program("node_set('a', after(config_map('tools', after(hpc))))", project.namespace))
    assert re.search(
        r"circular dependency .* named tools|in a circle.*'tools'", project.pulumi("up", "--yes", fails=True)
    )
    assert project.versions() == {}


@pytest.mark.parametrize(
    "settings",
    ["kubeconfig=later(made.output)", "kubeconfig=made.output, context=later(CONTEXT)"],
    ids=["kubeconfig", "context"],
)
def test_a_providers_setting_may_be_an_output_that_only_up_knows(project, settings):
    project.pulumi("config", "rm", "kubernetes:kubeconfig")
    project.write(stack())
    project.program(f"""
import pulumi_kubernetes as k8s
made = pulumi.Stash('kubernetes', input=pulumi.Output.secret(open({str(project.cluster.kubeconfig)!r}).read()))
CONTEXT = {project.kubectl("config", "current-context").strip()!r}
def later(value):
    return made.id.apply(lambda _: value)
provider = k8s.Provider('site', {settings})
slurm.load('stacks/test', opts=pulumi.ResourceOptions(provider=provider))
""")
    assert "will run during up" in project.pulumi("preview")
    project.up()
    assert list(project.get("nodesets")) == ["hpc-worker-cpu"]
    project.add_line("PartitionName=portal Nodes=ALL")
    assert "PartitionName=portal" in project.pulumi("preview", fails=True)


INLINE = """
import json, sys
import pulumi
from pulumi import automation
import slurm_components as slurm

kubeconfig, namespace = sys.argv[1:]

def deploy(name, sets):
    def program():
        args = slurm.ClusterArgs(operator_version='1.2.1', namespace=namespace, wait='none')
        cluster = slurm.Cluster(name, args)
        for each in sets:
            slurm.NodeSet(each, slurm.NodeSetArgs(), cluster=cluster)
        slurm.Partition('batch', slurm.PartitionArgs(node_sets=['a'], default=True), cluster=cluster)
        pulumi.export('partitions', cluster.outputs['partitions'])

    stack = automation.create_or_select_stack(name, project_name='inline', program=program)
    stack.set_config('kubernetes:kubeconfig', automation.ConfigValue(kubeconfig))
    try:
        return stack.up().outputs['partitions'].value
    except automation.CommandError as error:
        return 'unknown-node-set' in str(error) or str(error)

print(json.dumps([deploy('east', 'a'), deploy('west', 'b'), deploy('west', 'a'), deploy('east', 'ab')]))
"""


def test_inline_programs_run_one_after_another_in_one_process(project):
    command = [sys.executable, "-c", INLINE, project.cluster.kubeconfig, project.namespace]
    environment = project.environment | {"TMPDIR": os.fspath(project.folder)}
    done = subprocess.run(command, env=environment, cwd=project.folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == [["batch"], True, ["batch"], ["batch"]]
    assert sorted(project.get("nodesets")) == ["east-worker-a", "east-worker-b", "west-worker-a"]


READS_WHILE_WRITING = """
import asyncio
from slurm_components.components import earlier_state

last = None
for number in range(150):
    last = pulumi.Stash(f'stash{number}', input=number, opts=pulumi.ResourceOptions(depends_on=last and [last]))

async def read_until_all_is_written():
    written, reads = asyncio.ensure_future(last.urn.future()), 0
    while not written.done():
        await asyncio.to_thread(earlier_state.read)
        reads += 1
    return reads

pulumi.export('reads', read_until_all_is_written())
"""


def test_the_state_is_read_while_the_engine_writes_it(project):
    project.program(READS_WHILE_WRITING)
    project.up()
    assert project.json("stack", "output", "--json")["reads"] > 20


READS_A_SECRET_NAME = """
import pulumi_kubernetes as k8s
from slurm_components.components import earlier_state

pulumi.export('objects', sorted(map(list, earlier_state.read().objects)))
metadata = pulumi.Output.secret({{'name': '{0}', 'namespace': 'default'}})
k8s.core.v1.ConfigMap('whole', metadata=metadata)
k8s.core.v1.Secret('in-part', metadata={{'name': pulumi.Output.secret('{0}'), 'namespace': 'default'}})
"""


def test_the_state_gives_the_objects_whose_names_are_secrets(project):
    project.program(READS_A_SECRET_NAME.format(project.namespace))
    project.up()
    project.up()
    name = f"default/{project.namespace}"
    assert project.outputs()["objects"] == [["ConfigMap", name], ["Secret", name]]
