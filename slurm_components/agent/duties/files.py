"""Has changed files reach their pods at once, and sees to it that Slurm reads them.

A kubelet renews a pod's ConfigMaps once a minute, and also whenever the pod changes. So the agent annotates the pod.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..actions import Action, Delete, NotYetError, Plan, Run, Step, annotate
from ..daemons import daemon_of, has_state_claim
from ..observation import Observation
from ..protocol import PREFIX, Json, checksum
from ..workers import ready_since, seconds
from . import users

_FILES = f"{PREFIX}/files"
"""On slurmctld's pod: a checksum of its files. Just after a change, also when it had read them, and the time."""
_MOUNTED = f"{PREFIX}/mounted-files"
_FOLLOW_UP_SECONDS = 15
"""Within this time, whatever watches slurmctld's files has seen a change and reconfigured."""
_JOINING_SECONDS = 90
"""Within this time of a change, a worker that was starting has joined."""


def _noted(pod: Json) -> list[str]:
    return str(pod["metadata"].get("annotations", {}).get(_FILES, "")).split()


def _config_maps(pod: Json) -> list[str]:
    sources = (each for volume in pod["spec"]["volumes"] for each in volume.get("projected", {}).get("sources", []))
    return [each["configMap"]["name"] for each in sources if "configMap" in each]


def _version(seen: Observation, pod: Json) -> str:
    return checksum([seen.data(name) for name in _config_maps(pod)])


def _last_change(seen: Observation, names: Iterable[str]) -> str:
    """Of these ConfigMaps, as Kubernetes writes a time. Empty if none exists."""
    writes = (each for name in names for each in seen.config_map_metadata.get(name, {}).get("managedFields", []))
    return max((each["time"] for each in writes if "time" in each), default="")


def _has_joined_with_earlier_files(seen: Observation, pod: Json) -> bool:
    """slurmd fetches its files as it starts, and slurmctld sends new ones only to the nodes that have joined."""
    last = _last_change(seen, _config_maps(pod))
    if not last or seen.now > seconds(last) + _JOINING_SECONDS or ready_since(pod) is None or seen.trials:
        return False
    loaded, workers = seen.configuration.loaded, (worker for each in seen.node_sets for worker in each.workers)
    return loaded > seconds(last) and any(w.is_ready and w.created <= loaded <= (w.ready_since or 0) for w in workers)


def _follow_up(seen: Observation, pod: Json, loaded_before: int) -> list[Action]:
    if ready_since(pod) is None:
        # It has died of the earlier files. supervisord has given up, and the kubelet would take ten minutes to notice.
        is_stuck = has_state_claim(pod) and pod["status"].get("phase") == "Running"
        return [Delete("Pod", pod["metadata"]["name"], pod["metadata"]["uid"])] if is_stuck else []
    loaded = seen.configuration.loaded
    nodes = (worker.node for each in seen.node_sets for worker in each.workers if worker.is_ready)
    has_missed = any(node and node.works and node.started < loaded - 1 for node in nodes)
    # Unless slurmctld has read the files, the container beside it may be holding them back.
    return [Run(["scontrol", "reconfigure"])] if has_missed and loaded_before not in (0, loaded) else []


def _of_slurmctld(seen: Observation, pod: Json) -> list[Action]:
    name, noted, version = pod["metadata"]["name"], _noted(pod), _version(seen, pod)
    if not noted:
        return [annotate("Pod", name, {_FILES: version})]
    if noted[0] != version:
        loaded = 0
        with suppress(NotYetError):
            loaded = seen.configuration.loaded
        return [annotate("Pod", name, {_FILES: f"{version} {loaded} {seen.now:.0f}"})]
    if len(noted) == 3 and seen.now > int(noted[2]) + _FOLLOW_UP_SECONDS:
        return [annotate("Pod", name, {_FILES: version}), *_follow_up(seen, pod, int(noted[1]))]
    with suppress(NotYetError):
        return [Run(["scontrol", "reconfigure"])] if _has_joined_with_earlier_files(seen, pod) else []
    return []


def _of_mounted(seen: Observation) -> Iterator[Action]:
    """A new user should be known at once, and a worker that is about to be replaced should leave by today's script."""
    changed = _last_change(seen, map(seen.settings.name_of, ("scripts", users.DECLARED)))
    if changed and seen.now < seconds(changed) + 120:
        daemons = (pod for pod in seen.daemon_pods if daemon_of(pod) in ("login", "slurmctld"))
        for metadata in (pod["metadata"] for pod in (*daemons, *seen.worker_pods)):
            if metadata["creationTimestamp"] <= changed and metadata.get("annotations", {}).get(_MOUNTED) != changed:
                yield annotate("Pod", metadata["name"], {_MOUNTED: changed})


def _of_standby(seen: Observation) -> Iterator[Action]:
    """It reads its files as it takes over, and with earlier ones would drop the jobs of a new partition."""
    for pod in seen.daemon_pods:
        is_controller = daemon_of(pod) == "slurmctld"
        if is_controller and pod != seen.controller_pod and _noted(pod) != [version := _version(seen, pod)]:
            yield annotate("Pod", pod["metadata"]["name"], {_FILES: version})


def plan(seen: Observation) -> Plan:
    pod = seen.controller_pod
    actions = _of_slurmctld(seen, pod) if pod and "deletionTimestamp" not in pod["metadata"] else []
    others = (Step([action]) for action in (*_of_standby(seen), *_of_mounted(seen)))
    return Plan([*others, *[Step(actions)] * bool(actions)])
