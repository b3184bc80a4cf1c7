"""What a second slurmctld pod takes. `agent/turns.py` decides which of the two runs slurmctld."""

from collections.abc import Iterator

from slurm_components.agent.service import PROBE_PORT
from slurm_components.backends.shared import pods, rights
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.backends.slinky_images import daemons
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack

ROLE = "standby"


def _both_pods(stack: Stack) -> Json:
    return {"matchLabels": daemons.selector("slurmctld", stack.names.controller)}


def probe(path: str) -> Json:
    return {"httpGet": {"path": path, "port": PROBE_PORT}}


def add_to_pod(stack: Stack, parts: pods.Parts) -> None:
    apart = [{"topologyKey": "kubernetes.io/hostname", "labelSelector": _both_pods(stack)}]
    parts.add(
        pod={
            # Kubernetes fills in the older key by itself, and would bring the name back from it once the standby goes.
            **dict.fromkeys(("serviceAccountName", "serviceAccount"), stack.names.of(ROLE)),
            "automountServiceAccountToken": True,
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}},
        }
    )


def objects(stack: Stack) -> Iterator[Object]:
    labelling = rights.right("", "pods", "get patch") | {"resourceNames": list(stack.names.controller_pods)}
    yield from rights.service_account(stack, ROLE, [labelling])
    spec = {"maxUnavailable": 1, "selector": _both_pods(stack), "unhealthyPodEvictionPolicy": "AlwaysAllow"}
    budget = manifest(stack, "policy/v1", "PodDisruptionBudget", stack.names.slurmctld, spec=spec)
    yield Object(ROLE, budget, Stage.SLURMCTLD)
