"""What the real agent costs at rest. Its workers are pods that no machine runs, and nodes without slurmd."""

import json
import re
import time

from sandbox import cluster
from tests.cluster.slurm import SHARED, SlurmProject
from tests.support import PLAIN, eventually, stack

SECONDS = 90
_OWN_NUMBERS = "cd /proc/$(pgrep -of '^python3') && cat stat status && getconf CLK_TCK"


def count_requests(site):
    """The API server counts the requests of each FlowSchema."""
    agent = {"kind": "ServiceAccount", "serviceAccount": {"name": "hpc-agent", "namespace": site.namespace}}
    everything = {key: ["*"] for key in ("verbs", "apiGroups", "resources", "namespaces")} | {"clusterScope": True}
    spec = {
        "matchingPrecedence": 500,
        "priorityLevelConfiguration": {"name": "workload-low"},
        "rules": [{"subjects": [agent], "resourceRules": [everything]}],
    }
    kind = {"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "kind": "FlowSchema"}
    site.cluster.apply(kind | {"metadata": {"name": "agent"}, "spec": spec})


def usage(site):
    """CPU seconds with those of Slurm's commands, requests, and the peak of its memory in MiB."""
    lines = site.kubectl("exec", "deployment/hpc-agent", "--", "sh", "-c", _OWN_NUMBERS).splitlines()
    metrics = site.cluster.kubectl("get", "--raw=/metrics")
    requests = re.findall(r'dispatched_requests_total{flow_schema="agent".* (\d+)', metrics)
    [peak] = [int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")]
    ticks = next(line for line in lines if "(python3)" in line).split()[13:17]
    return sum(map(int, ticks)) / int(lines[-1]), sum(map(int, requests)), peak


def simulate(site, workers):
    site.admin("scontrol", "create", f"nodename=many-[{workers.start}-{workers.stop - 1}]", "state=external")
    site.kubectl("scale", "statefulset/hpc-worker-many", f"--replicas={workers.stop}")
    eventually(lambda: site.get("statefulset/hpc-worker-many")["status"]["replicas"] == workers.stop, 600, pause=5)
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": "2000-01-01T00:00:00Z"}
    status = {"phase": "Running", "conditions": [ready]}
    names = (f"pod/hpc-worker-many-{number}" for number in workers)
    patch = ("--subresource=status", "--type=merge", f"--patch={json.dumps({'status': status})}")
    site.kubectl("patch", *names, *patch)

    def are_marked():  # the agent's last step for a new worker
        return (
            site.kubectl("get", "pods", "--output=jsonpath={..annotations}").count('safe-to-evict":"true')
            > workers.stop
        )

    eventually(are_marked, 600, pause=10)


def main(folder):
    print("\n| Workers | Share of a core | Peak MiB | Requests a minute |\n|--:|--:|--:|--:|")
    try:
        site = SlurmProject(folder / "project", cluster.start(folder / "node", node=True), PLAIN, wait="workers")
        site.settle(stack({"canary": False, "slurm_conf": {"MaxNodeCount": 2048}}, node_sets={"cpu": SHARED}))
        count_requests(site)
        nowhere = {"replicas": 0, "pod": {"schedulerName": "none"}}
        site.content["node_sets"]["many"] = SHARED | nowhere
        site.change()
        for workers in (range(100), range(100, 1000)):
            simulate(site, workers)
            start, before = time.monotonic(), usage(site)
            time.sleep(SECONDS)
            (cpu, requests, peak), seconds = usage(site), time.monotonic() - start
            share, rate = (cpu - before[0]) / seconds, 60 * (requests - before[1]) / seconds
            print(f"| {workers.stop} | {share:.3f} | {peak:.0f} | {rate:.0f} |", flush=True)
    finally:
        cluster.stop(folder / "node")
