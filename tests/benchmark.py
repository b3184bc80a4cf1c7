"""Times the library beside what it is compared with, and prints a Markdown table. Run `make benchmark`.

Commands that are compared take turns, so that a busy machine slows both. Each figure is the fastest run.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from sandbox import cluster, toolchain
from slurm_components.backends import plan, stack_of
from slurm_components.stackfile.folder import read_folder
from tests import benchmark_agent, benchmark_cluster, benchmark_machines
from tests.support import ROOT, Project, control_plane, stack

COMMAND = Path(sys.executable).with_name("slurm-components")
BARE = """
import json

import pulumi

given, parents, stages = json.load(open("objects.json")), {}, {}
for module in given["imports"]:
    __import__(module)
for kind, name in given["components"]:
    under = pulumi.ResourceOptions(parent=parents.get("Cluster/hpc"))
    parents[f"{kind}/{name}"] = pulumi.ComponentResource(f"bare:index:{kind}", name, None, under)
for owner, stage, item in given["objects"]:
    version = item["apiVersion"] if "/" in item["apiVersion"] else "core/v1"
    before = stages.get(max((each for each in stages if each < stage), default=None))
    options = pulumi.ResourceOptions(version="4.25.0", parent=parents.get(owner), depends_on=before)
    made = pulumi.CustomResource(f"kubernetes:{version}:{item['kind']}", item["metadata"]["name"], item, options)
    stages.setdefault(stage, []).append(made)
"""
WITHOUT_THE_LIBRARY = {
    "bare": {},
    "floor": {"has_components": True},
    "ordered": {"has_components": True, "is_ordered": True, "imports": ["pydantic.main", "kubernetes"]},
}


def site(size):
    names = [f"set{number}" for number in range(size)]
    shape = {"replicas": 1, "cpus": 8, "memory": "32Gi", "gpus": {"type": "h100", "count": 8}}
    sets = {name: json.loads(json.dumps(shape)) | {"node_selector": {"pool": name}} for name in names}
    partitions = {name: {"node_sets": [name], "max_time": "24:00:00", "default": name == "set0"} for name in names}
    return stack(node_sets=sets, partitions=partitions)


def values(size):
    """The same cluster for Slinky's chart."""

    def node_set(name):
        limits = {"cpu": 8, "memory": "32Gi", "nvidia.com/gpu": 8}
        pod = {"slurmd": {"resources": {"limits": limits}}, "podSpec": {"nodeSelector": {"pool": name}}}
        return {"replicas": 1, "extraConfMap": {"Gres": "gpu:h100:8"}, **pod}

    names = site(size)["node_sets"]
    partitions = {name: {"enabled": True, "nodesets": [name], "configMap": {"MaxTime": "24:00:00"}} for name in names}
    return {"nodesets": {name: node_set(name) for name in names}, "partitions": partitions}


def measure(command, project=None):
    """Seconds, and the largest process's peak memory in MiB."""
    where = {"cwd": project.folder, "env": project.environment} if project else {}
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **where)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        assert status == 0, output.read().decode()[-2000:]
    return seconds, usage.ru_maxrss / 1024


def compare(work, size, runs, ours, baseline, theirs):
    results = [[measure(*each) for each in (ours, theirs) if each] for _ in range(runs)]
    (seconds, memory), *other = map(min, zip(*results, strict=True))
    versus = f"{baseline} | {other[0][0]:.2f} | {seconds / other[0][0]:.2f}" if other else "not at hand | |"
    print(f"| {work} | {size} | {seconds:.2f} | {memory:.0f} | {versus} |", flush=True)


def offline(folder, size, runs):
    (folder / "stack.yaml").write_text(yaml.safe_dump(site(size)))
    (folder / "values.yaml").write_text(yaml.safe_dump(values(size)))
    helm = None
    if charts := os.environ.get("SLINKY_CHARTS"):
        chart = Path(charts, "1.2.1", "slurm")
        helm = [[toolchain.kubernetes() / "helm", "template", "hpc", chart, "--values", folder / "values.yaml"]]
    for command in ("check", "render"):
        compare(f"`{command}`", size, runs, [[COMMAND, command, folder / "stack.yaml"]], "`helm template`", helm)


def without_the_library(project, size, has_components=False, is_ordered=False, imports=()):
    """Makes it a program that registers the same objects from ready-made dicts."""
    project.write(site(size))
    project.kubectl("create", "namespace", project.namespace)
    objects = plan(stack_of(read_folder(project.stack_folder).declared))
    for item in (item for item in objects if item.kind in ("Deployment", "PersistentVolumeClaim")):
        item.manifest["metadata"]["annotations"] = {"pulumi.com/skipAwait": "true"}
    members = [(kind, name) for kind in ("NodeSet", "Partition") for name in site(size)["node_sets"]]
    given = {
        "imports": imports,
        "components": [("Cluster", "hpc"), *members] * has_components,
        "objects": [
            (f"NodeSet/{item.owner[1]}" if item.owner[1:] else "Cluster/hpc", item.stage * is_ordered, item.manifest)
            for item in objects
        ],
    }
    (project.folder / "objects.json").write_text(json.dumps(given))
    (project.folder / "__main__.py").write_text(BARE)
    return project


def online(folder, size, runs):
    with control_plane(folder / "api", "1.2.1") as api:
        ours = Project(folder / "ours", api, wait="none")
        ours.write(site(size))
        projects = [
            without_the_library(Project(folder / name, api, create_namespace=False), size, **additions)
            for name, additions in WITHOUT_THE_LIBRARY.items()
        ] + [ours]
        for project in projects:
            # The file backend would write the whole state again for each new resource.
            measure(["env", "PULUMI_SKIP_CHECKPOINTS=true", "pulumi", "up", "--yes", "--skip-preview"], project)
        for work, arguments in (("`preview`", ["preview"]), ("no-op `up`", ["up", "--yes", "--skip-preview"])):
            command = ["pulumi", *arguments, "--expect-no-changes", "--non-interactive"]
            results = [[measure(command, project) for project in projects] for _ in range(runs)]
            (seconds, memory), *others = map(min, zip(*results, strict=True))
            ratios = [f"{each[0] / seconds:.2f} | {each[1] / memory:.2f}" for each in others]
            print(f"| {work} | {size} | {seconds:.2f} | {memory:.0f} | {' | '.join(ratios)} |", flush=True)


def commands(folder, options):
    print("\n| Work | NodeSets | Seconds | MiB | Compared with | Seconds | Ratio |\n|---|--:|--:|--:|---|--:|--:|")
    python = [sys.executable, "-c", "from pydantic import BaseModel; import yaml"]
    compare("`check`", 1, 5 * options.runs, [[COMMAND, "check", ROOT / "stacks" / "dev"]], "bare imports", [python])
    for size in options.sizes:
        offline(folder, size, options.runs)


def previews(folder, options):
    columns = "Bare: seconds | MiB | Floor: time | memory | Ordered: time | memory | Library: time | memory"
    print(f"\n| Work | NodeSets | {columns} |\n|---|{'--:|' * 9}")
    for size in options.sizes:
        online(folder / str(size), size, options.runs)


PARTS = {
    "commands": commands,
    "previews": previews,
    "clusters": lambda folder, options: benchmark_cluster.main(folder, options.runs),
    "machines": lambda folder, options: benchmark_machines.main(folder, options.runs),
    "agent": lambda folder, _: benchmark_agent.main(folder),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10, 100, 1000], help="numbers of NodeSets")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PARTS, help="the last three need the sandbox")
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "slurm_components", quiet=1)  # as pip does when it installs
    for part in options.only or (PARTS if cluster.can_run_node() else ("commands", "previews")):
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](Path(folder), options)


if __name__ == "__main__":
    main()
