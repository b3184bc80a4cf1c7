"""NodeSets."""

from collections.abc import Iterator

from slurm_components.backends.common import mounts, pods
from slurm_components.backends.common.configless import daemons, hooks, identity, lifecycle, metrics
from slurm_components.backends.common.configless.conditions import RETIRED
from slurm_components.backends.common.objects import Object, Stage
from slurm_components.backends.plain import workers as plain_workers
from slurm_components.backends.plain import workloads as plain_workloads
from slurm_components.backends.slinky import admission, sections
from slurm_components.backends.slinky.reading import NODE_NAME_LABEL
from slurm_components.kube.manifests import compact
from slurm_components.model.nodeset import STRATEGIES, NodeSetArgs, UpdateStrategy
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.site import Site
from slurm_components.slurmconf import nodes, sizes

_NO_MACHINE = {"template": {"spec": {"nodeSelector": {RETIRED: "true"}}}}

# The operator deletes a ready pod whose node Slurm does not know, as it does not while join.sh registers it anew.
_JOIN = """(rm -rf /run/slurm-components && mkdir /run/slurm-components || exit
export NODE_NAME={node_name} && echo "$NODE_NAME" >/run/slurm-components/node-name
{scripts}/join.sh </dev/null >/proc/1/fd/1 2>&1 &
timeout 30 sh -c 'until [ -e /run/slurm-components/joined ]; do sleep 0.2; done'
exit 0
)"""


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


def _add_joining_and_leaving(site: Site, name: str, args: NodeSetArgs, parts: pods.Parts) -> None:
    """As a plain worker does. Left to the operator, a node would keep its earlier features, memory and GPUs."""
    plain_workloads.mount_scripts(site, parts)
    variables = {"NODE_NAME_FORMAT": plain_workers.node_name_format(name, args)}
    if not sizes.has_unknown_limit(args):
        variables["POD_MEMORY"] = "0"  # the node states its memory, so the image need not reserve any
    parts.add({"env": [{"name": key, "value": value} for key, value in variables.items() if value]})
    node_name = "$NODE_NAME" if args.host_network else "$(hostname)"
    lifecycle.add_command(parts, "postStart", _JOIN.format(node_name=node_name, scripts=plain_workloads.SCRIPTS))
    # The operator does not drain a NodeSet that is deleted, and a team's `destroy` asks nobody.
    plain_workers.add_leaving(site, parts, waits_for_jobs=bool(site.existing))


def _parts(site: Site, name: str, args: NodeSetArgs) -> pods.Parts:
    cluster, parts = site.cluster, daemons.with_profile(site, args.profile)
    if args.host_network:
        # slurmd would take the machine's host name. The operator deletes a pod whose node has another name than this.
        name_given = {"fieldRef": {"fieldPath": f"metadata.labels['{NODE_NAME_LABEL}']"}}
        parts.add({"env": [{"name": "NODE_NAME", "valueFrom": name_given}], "args": ["-N", "$(NODE_NAME)"]})
    parts.add(compact({"args": nodes.slurmd_options(args)}))
    # Ten minutes, since start hooks run within this time.
    probe = {"httpGet": {"path": "/livez", "port": "slurmd"}, "periodSeconds": 2, "failureThreshold": 300}
    parts.add({"startupProbe": probe}, {"hostname": f"{name}-"})
    daemons.add_hardware(site, args, parts)
    daemons.add_sshd_options(args, parts)
    identity.add(site, parts, mounted_by_operator=args.ssh)
    _add_joining_and_leaving(site, name, args, parts)
    if args.profile == "unprivileged":
        parts.add({"args": ["-d", f"{plain_workloads.SCRIPTS}/slurmstepd.sh"]})
        shares = {admission.SHARES_MACHINE: "true"} if site.shares_machines(args) and cluster.series == "1.1" else {}
        labels = {admission.LABEL: site.names.controller, **shares}
        parts.add({"securityContext": admission.REFUSED_UNLESS_MUTATED}, metadata={"labels": labels})
    mounts.add(site, args, {**cluster.mounts, **args.mounts}, parts)
    hooks.add_start(site, ("node_sets", name), args, parts)
    return parts


def _node_set(site: Site, name: str, args: NodeSetArgs) -> Object:
    image = daemons.worker_image(site, args)
    container, template = daemons.assemble(site, args, "slurmd", image, _parts(site, name, args))
    settings = nodes.dynamic_node_settings(site, name, args, ",".join(sorted(set(args.features))))
    ssh = {"enabled": True, "sssdConfRef": identity.reference(site), "extraSshdConfig": args.sshd_config}
    spec = {
        "controllerRef": {"name": site.names.controller},
        "scalingMode": "DaemonSet" if args.daemon_set else "StatefulSet",
        "replicas": None if args.daemon_set else args.wanted,
        "slurmd": container,
        "logfile": sections.logfile(site, args),
        "template": template,
        "extraConf": f"{settings} {plain_workers.JOINING}".strip(),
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
    yield plain_workloads.scripts(site)
    # The operator's own workers have their DNS records under this Service.
    yield from plain_workers.objects(site, admission.plain_node_sets(site), f"slurm-workers-{site.names.controller}")
