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
from tests import benchmark_cluster, benchmark_machines
from tests.support import ROOT, Project, control_plane, stack

COMMAND = Path(sys.executable).with_name("slurm-components")
BARE = """
import json
import pulumi

for item in json.load(open("objects.json")):
    version = item["apiVersion"] if "/" in item["apiVersion"] else "core/v1"
    options = pulumi.ResourceOptions(version="4.25.0")
    pulumi.CustomResource(f"kubernetes:{version}:{item['kind']}", item["metadata"]["name"], item, options)
"""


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


def online(folder, size, runs):
    with control_plane(folder / "api", "1.2.1") as api:
        ours, bare = Project(folder / "ours", api, wait="none"), Project(folder / "bare", api, create_namespace=False)
        projects = (ours, bare)
        for project in projects:
            project.write(site(size))
        bare.kubectl("create", "namespace", bare.namespace)
        objects = [item.manifest for item in plan(stack_of(read_folder(bare.stack_folder).declared))]
        for item in objects:
            if item["kind"] == "PersistentVolumeClaim":
                item["metadata"]["annotations"] = {"pulumi.com/skipAwait": "true"}
        (bare.folder / "objects.json").write_text(json.dumps(objects))
        (bare.folder / "__main__.py").write_text(BARE)
        for project in projects:
            # The file backend would write the whole state again for each new resource.
            measure(["env", "PULUMI_SKIP_CHECKPOINTS=true", "pulumi", "up", "--yes", "--skip-preview"], project)
        for work, arguments in (("`preview`", ["preview"]), ("no-op `up`", ["up", "--yes", "--skip-preview"])):
            command = ["pulumi", *arguments, "--expect-no-changes", "--non-interactive"]
            compare(work, size, runs, [command, ours], "bare program", [command, bare])


def programs(options):
    print("| Work | NodeSets | Seconds | MiB | Compared with | Seconds | Ratio |\n|---|--:|--:|--:|---|--:|--:|")
    python = [sys.executable, "-c", "from pydantic import BaseModel; import yaml"]
    compare("`check`", 1, 5 * options.runs, [[COMMAND, "check", ROOT / "stacks" / "dev"]], "bare imports", [python])
    for part in (offline,) if options.offline else (offline, online):
        for size in options.sizes:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder), size, options.runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10, 100, 200, 1000], help="numbers of NodeSets")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--offline", action="store_true", help="leave out Pulumi")
    parser.add_argument("--clusters", action="store_true", help="time only the real clusters")
    parser.add_argument("--machines", action="store_true", help="time only the cluster on three machines")
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "slurm_components", quiet=1)  # as pip does when it installs
    if not options.clusters and not options.machines:
        programs(options)
    if not options.offline and cluster.can_run_node():
        for part in (benchmark_machines,) if options.machines else (benchmark_cluster, benchmark_machines):
            with tempfile.TemporaryDirectory() as folder:
                part.main(Path(folder), options.runs)


if __name__ == "__main__":
    main()
