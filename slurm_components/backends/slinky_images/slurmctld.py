"""What slurmctld's pod has, whoever runs it."""

import json

from slurm_components.agent import relay
from slurm_components.agent.protocol import ACTIVE_LABEL, TAKES_TURNS
from slurm_components.agent.service import IN_SERVICE, PROBE_PORT, Pair
from slurm_components.backends.shared import agent, pod_views, pods
from slurm_components.backends.slinky_images import conventions, daemons, lifecycle, users, workloads
from slurm_components.kube.manifests import compact
from slurm_components.model.inputs import derive
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.stack import Stack

_TURNS, _SCRATCH = "/var/spool/turns", "/var/spool/reconfigure"


def _shared_by_both_containers(stack: Stack) -> pods.Parts:
    parts = pods.Parts()
    parts.mount("agent", {"configMap": {"name": stack.names.of(agent.ROLE)}}, f"{agent.HOME}/agent", readOnly=True)
    parts.mount("turns", {"emptyDir": {}}, _TURNS)
    return parts


def add_reconfigure(stack: Stack, parts: pods.Parts) -> Json:
    """Returns the container beside slurmctld that has it read changed files, and know the users."""
    own = _shared_by_both_containers(stack)
    workloads.mount_scripts(stack, own)
    users.add(stack, "slurmctld", own)
    parts.mount("reconfigure", {"emptyDir": {}}, _SCRATCH, readOnly=True)
    parts.add(pod=own.pod)
    args = stack.cluster.controller
    taken = pod_views.mount_paths(args.container)
    for file in (each for each in ("passwd", "group") if f"/etc/{each}" not in taken):
        parts.add({"volumeMounts": [{"name": "reconfigure", "mountPath": f"/etc/{file}", "subPath": file}]})
    mounts = [
        *daemons.with_profile(stack).container["volumeMounts"],
        *own.container["volumeMounts"],
        {"name": "reconfigure", "mountPath": _SCRATCH},
        {"name": "statesave", "mountPath": conventions.state_directory(stack)},
    ]
    container = {
        "command": [f"{workloads.SCRIPTS}/reconfigure.sh"],
        "env": [{"name": "PYTHONPATH", "value": agent.HOME}, {"name": "TMPDIR", "value": _SCRATCH}],
        "volumeMounts": mounts,
        "lifecycle": lifecycle.hooks(own, {}),
    }
    # It starts a second slurmctld, on a copy of the state.
    return pods.with_room(merge(container, pods.helper(stack, args, "slurmctld", args.image)), args.memory or "2Gi")


def _add_relay(stack: Stack, parts: pods.Parts) -> None:
    """Also without accounting, so that switching that on restarts nothing."""
    service = stack.names.slurmdbd
    host = derive(lambda namespace: f"{service}.{namespace}.svc", stack.cluster.namespace)
    alias = {"ip": relay.ADDRESS, "hostnames": [service]}
    parts.add({"env": [{"name": "SLURMDBD_HOST", "value": host}]}, {"hostAliases": [alias]})


def add_state(stack: Stack, parts: pods.Parts) -> None:
    """What it needs to keep its state, and to be the only one that does."""
    args, names = stack.cluster.controller, stack.names
    pair = json.dumps(Pair(names.controller, list(names.controller_pods))) if args.standby else ""
    turns = ["env", f"PYTHONPATH={agent.HOME}", "python3", "-B", "-m", TAKES_TURNS]
    turns += [conventions.state_directory(stack), _TURNS, "$(POD_UID)", pair]
    _add_relay(stack, parts)
    parts.add(_shared_by_both_containers(stack).container)  # `add_reconfigure` adds their volumes
    parts.add(
        {
            "command": derive(lambda words: [*turns, *words], args.container.get("command", ["entrypoint.sh"])),
            "env": [{"name": "POD_UID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}}],
        },
        {"initContainers": [daemons.state_owner(stack)], "terminationGracePeriodSeconds": 120},
        {} if args.standby else {"labels": {ACTIVE_LABEL: names.controller}},
    )
    if not args.standby and "readinessProbe" not in args.container:
        asked = {"httpGet": {"path": IN_SERVICE, "port": PROBE_PORT}}
        parts.add({"readinessProbe": asked | {"periodSeconds": 1, "timeoutSeconds": 30, "failureThreshold": 1}})
    parts.add(pod=compact({"securityContext": daemons.shared_state_label(stack)}))
