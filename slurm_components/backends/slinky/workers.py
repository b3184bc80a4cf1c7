"""NodeSets."""

from collections.abc import Iterator

from slurm_components.backends.common import mounts, pods
from slurm_components.backends.common.configless import daemons, hooks, identity, metrics
from slurm_components.backends.common.configless.conditions import RETIRED
from slurm_components.backends.common.objects import Object, Stage
from slurm_components.backends.plain import workers as plain_workers
from slurm_components.backends.plain import workloads as plain_workloads
from slurm_components.backends.slinky import admission, sections
from slurm_components.backends.slinky.reading import NODE_NAME_LABEL
from slurm_components.kube.manifests import compact, dig
from slurm_components.model.nodeset import STRATEGIES, NodeSetArgs, UpdateStrategy
from slurm_components.model.plain_data import Json, merge, replacing
from slurm_components.model.site import Site
from slurm_components.slurmconf import nodes

_NO_MACHINE = {"template": {"spec": {"nodeSelector": {RETIRED: "true"}}}}

# Slurm reads a node's features and GPUs only when it first sees it, and 1.2 keeps the record.
# The deletion is refused while killed jobs are still completing.
_LEAVE = """\
scontrol update nodename=$(hostname) state=down reason='slurm-operator: Pod is terminating'
for attempt in 1 2 3 4 5 6 7 8; do scontrol delete nodename=$(hostname) && break; sleep 1; done
"""
# It is also refused inside the operator's reservation, which cannot be empty, so a node that never runs takes the
# worker's place.
_LEAVE_RESERVATION = """\
scontrol update nodename=$(hostname) state=down reason='slurm-operator: Pod is terminating'
scontrol create nodename={name}-reserved state=future
for attempt in 1 2 3 4 5 6 7 8; do
    scontrol update reservation=SlurmOperatorMaint-{object_name} nodes=+{name}-reserved,-$(hostname)
    scontrol delete nodename=$(hostname) && break
    sleep 1
done
"""
# The operator cannot put the new worker back in: it repeats the start time, which Slurm refuses once that has passed.
_REJOIN_RESERVATION = """\
for attempt in $(seq 600); do
    sleep 1
    scontrol show node $(hostname) || continue
    scontrol update reservation=SlurmOperatorMaint-{object_name} nodes=+$(hostname),-{name}-reserved
    break
done </dev/null >/dev/null 2>&1 &
"""
# The operator's own script ignores SIGTERM while it reads, and would hold a team's pod for its whole grace period.
_RELAY_LOG = """trap 'exit 0' TERM
test -p "$SOCKET" || { rm -f "$SOCKET" && mkfifo -m 777 "$SOCKET"; }
cat 0<>"$SOCKET" &
wait
"""


def _strategy(given: UpdateStrategy) -> Json:
    limit = given.max_unavailable
    schedule = given.start_time and {
        "startTime": given.start_time,
        "duration": given.duration or "30m",
        "flags": given.flags,
    }
    return compact(
        {
            "type": STRATEGIES[given.type],
            "rollingUpdate": limit and {"maxUnavailable": pods.count_or_percent(limit)},
            "scheduledUpdate": schedule and compact(schedule),
        }
    )


def _add_lifecycle(site: Site, name: str, args: NodeSetArgs, parts: pods.Parts) -> None:
    scripts = {"preStop": _LEAVE}
    if args.strategy.type == "scheduled":
        scripts = {"preStop": _LEAVE_RESERVATION, "postStart": _REJOIN_RESERVATION}
    for hook, template in scripts.items():
        if hook in args.container.get("lifecycle", ()):
            continue
        script = template.format(name=name, object_name=site.names.node_set(name, args))
        script = script.replace("$(hostname)", "$NODE_NAME") if args.host_network else script
        # A container has one hook of each kind, and an unprivileged worker's postStart already links its GPUs.
        *_, earlier_script = dig(parts.container, "lifecycle", hook, "exec", "command") or [""]
        handler = {"exec": {"command": ["sh", "-c", script + earlier_script]}}
        parts.container = merge(parts.container, {"lifecycle": {hook: handler}}, replacing)


def _parts(site: Site, name: str, args: NodeSetArgs) -> pods.Parts:
    cluster, parts = site.cluster, daemons.with_profile(site, args.profile)
    has_own_pre_stop = "preStop" in args.container.get("lifecycle", ())
    if site.existing and not has_own_pre_stop:
        # The operator does not drain a NodeSet that is deleted, and a team's `destroy` asks nobody.
        plain_workloads.mount_scripts(site, parts)
        plain_workers.stay_until_jobs_end(site, parts)
    if args.host_network:
        # slurmd would take the machine's host name. The operator deletes a pod whose node has another name than this.
        name_given = {"fieldRef": {"fieldPath": f"metadata.labels['{NODE_NAME_LABEL}']"}}
        parts.add({"env": [{"name": "NODE_NAME", "valueFrom": name_given}], "args": ["-N", "$(NODE_NAME)"]})
    parts.add(compact({"args": nodes.slurmd_options(args)}))
    # Ten minutes, since start hooks run within this time.
    probe = {"httpGet": {"path": "/livez", "port": "slurmd"}, "periodSeconds": 2, "failureThreshold": 300}
    parts.add({"startupProbe": probe}, {"hostname": f"{name}-"})
    daemons.add_hardware(site, args, parts)
    if not site.existing and not has_own_pre_stop:
        _add_lifecycle(site, name, args, parts)
    if args.profile == "unprivileged":
        shares = {admission.SHARES_MACHINE: "true"} if site.shares_machines(args) and cluster.series == "1.1" else {}
        labels = {admission.LABEL: site.names.controller, **shares}
        parts.add({"securityContext": admission.REFUSED_UNLESS_MUTATED}, metadata={"labels": labels})
    identity.add(site, parts, mounted_by_operator=args.ssh)
    mounts.add(site, args, {**cluster.mounts, **args.mounts}, parts)
    hooks.add_start(site, ("node_sets", name), args, parts)
    return parts


def _node_set(site: Site, name: str, args: NodeSetArgs) -> Object:
    container, template = daemons.assemble(site, args, daemons.worker_image(site, args), _parts(site, name, args))
    ssh = {"enabled": True, "sssdConfRef": identity.reference(site), "extraSshdConfig": args.sshd_config}
    spec = {
        "controllerRef": {"name": site.names.controller},
        "scalingMode": "DaemonSet" if args.daemon_set else "StatefulSet",
        "replicas": None if args.daemon_set else args.wanted,
        "slurmd": container,
        "logfile": pods.helper(site, args) | ({"command": ["sh", "-c", _RELAY_LOG]} if site.existing else {}),
        "template": template,
        "extraConf": nodes.dynamic_node_settings(site, name, args, ",".join(sorted(set(args.features)))),
        "partition": {"enabled": False},
        "updateStrategy": args.update_strategy and _strategy(args.update_strategy),
        "ssh": compact(ssh) if args.ssh else None,
        "ordinalPadding": args.ordinal_padding or None,
        "minReadySeconds": args.min_ready_seconds or None,
        "workloadDisruptionProtection": args.protect_jobs,
        "volumeClaimTemplates": [{"metadata": {"name": key}, "spec": spec} for key, spec in args.volume_claims.items()],
    }
    if site.cluster.series != "1.1":
        spec["oversubscribeNode"] = site.shares_machines(args) or None
        spec["pinToNode"] = args.pin_to_node or None
        spec["pruneSlurmNodeRecords"] = "NodeNotFound" if args.daemon_set else None
    if args.retire and args.daemon_set:
        spec = merge(spec, _NO_MACHINE)
    body = sections.resource(site, "NodeSet", site.names.node_set(name, args), spec)
    return Object("", body, Stage.MEMBERS, ("node_sets", name), ignore=pods.autoscalers_fields(args))


def objects(site: Site) -> Iterator[Object]:
    for name, args in admission.operators_node_sets(site).items():
        yield (workers := _node_set(site, name, args))
        yield from metrics.scaled_object(site, workers)
    if site.has_plain_workers or site.cluster.topology:
        yield plain_workloads.scripts(site)
    # The operator's own workers have their DNS records under this Service.
    yield from plain_workers.objects(site, admission.plain_node_sets(site), f"slurm-workers-{site.names.controller}")
