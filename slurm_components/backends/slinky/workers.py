"""NodeSets."""

from collections.abc import Iterator

from slurm_components.agent.protocol import OPERATORS_REVISION_LABEL
from slurm_components.backends.shared import mounts, pods
from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.backends.slinky import admission, sections
from slurm_components.backends.slinky.reading import NODE_NAME_LABEL
from slurm_components.backends.slinky_images import daemons, identity, keyring, lifecycle, ssh
from slurm_components.backends.slinky_images import workers as plain_workers
from slurm_components.backends.slinky_images import workloads as plain_workloads
from slurm_components.backends.slinky_images.conditions import RETIRED
from slurm_components.kube.manifests import compact
from slurm_components.model.nodeset import STRATEGIES, NodeSetArgs, UpdateStrategy
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import nodes, sizes

_NO_MACHINE = {"template": {"spec": {"nodeSelector": {RETIRED: "true"}}}}


def _strategy(given: UpdateStrategy) -> Json:
    """The agent does the rolling, since the operator would try no job on the first new worker."""
    if given.type != "scheduled":
        return {"type": STRATEGIES["on-delete"]}
    schedule = {"startTime": given.start_time, "duration": given.duration or "30m", "flags": given.flags}
    return {"type": STRATEGIES[given.type], "scheduledUpdate": compact(schedule)}


def _add_joining_and_leaving(stack: Stack, name: str, args: NodeSetArgs, parts: pods.Parts) -> None:
    """As a plain worker does. Left to the operator, a node would keep its earlier features, memory and GPUs."""
    variables = {"NODE_NAME_FORMAT": plain_workers.node_name_format(name, args)}
    if not sizes.has_unknown_limit(args):
        variables["POD_MEMORY"] = "0"  # the node states its memory, so the image need not reserve any
    parts.add({"env": [{"name": key, "value": value} for key, value in variables.items() if value]})
    plain_workers.add_canary_gate(stack, parts, OPERATORS_REVISION_LABEL)
    lifecycle.add_script(parts, "postStart", "join-under-slinky.sh")
    # The operator does not drain a NodeSet that is deleted, and a team's `destroy` asks nobody.
    plain_workers.add_leaving(stack, parts, waits_for_jobs=bool(stack.existing))


def _parts(stack: Stack, name: str, args: NodeSetArgs) -> pods.Parts:
    cluster, parts = stack.cluster, daemons.with_profile(stack, args.profile)
    if args.host_network:
        # slurmd would take the machine's host name. The operator deletes a pod whose node has another name than this.
        name_given = {"fieldRef": {"fieldPath": f"metadata.labels['{NODE_NAME_LABEL}']"}}
        parts.add({"env": [{"name": "NODE_NAME", "valueFrom": name_given}], "args": ["-N", "$(NODE_NAME)"]})
    parts.add(compact({"args": nodes.slurmd_options(args)}))
    # Ten minutes, since start hooks run within this time.
    probe = {"httpGet": {"path": "/livez", "port": "slurmd"}, "periodSeconds": 2, "failureThreshold": 300}
    parts.add({"startupProbe": probe, "livenessProbe": plain_workers.LIVENESS_PROBE}, {"hostname": f"{name}-"})
    daemons.add_hardware(stack, args, parts)
    daemons.add_sshd_options(args, parts)
    identity.add(stack, "slurmd", parts, mounted_by_operator=args.ssh)
    if args.ssh:
        ssh.mount_host_key(stack, parts)
    keyring.add(stack, parts)
    _add_joining_and_leaving(stack, name, args, parts)
    if args.profile == "unprivileged":
        parts.add({"args": ["-d", f"{plain_workloads.SCRIPTS}/slurmstepd.sh"]})
        shares = {admission.SHARES_MACHINE: "true"} if stack.shares_machines(args) and cluster.series == "1.1" else {}
        labels = {admission.LABEL: stack.names.controller, **shares}
        parts.add({"securityContext": admission.REFUSED_UNLESS_MUTATED}, metadata={"labels": labels})
    mounts.add(stack, args, {**cluster.mounts, **args.mounts}, parts)
    plain_workloads.start_through(stack, "start-under-slinky.sh", ("node_sets", name), args, parts)
    return parts


def _node_set(stack: Stack, name: str, args: NodeSetArgs) -> Object:
    image = daemons.worker_image(stack, args)
    container, template = daemons.assemble(stack, args, "slurmd", image, _parts(stack, name, args))
    settings = nodes.dynamic_node_settings(stack, name, args, ",".join(sorted(set(args.features))))
    sshd_config = "\n".join(ssh.further_lines(args.sshd_config, ssh.HOST_KEY_LINE))
    sshd = {"enabled": True, "sssdConfRef": identity.reference(stack, is_worker=True), "extraSshdConfig": sshd_config}
    spec = {
        "controllerRef": {"name": stack.names.controller},
        "scalingMode": "DaemonSet" if args.daemon_set else "StatefulSet",
        "replicas": None if args.daemon_set else args.wanted,
        "slurmd": container,
        "logfile": sections.logfile(stack, args),
        "template": template,
        "extraConf": f"{settings} {plain_workers.JOINING}".strip(),
        "partition": {"enabled": False},
        "updateStrategy": _strategy(args.strategy),
        "ssh": sshd if args.ssh else None,
        "ordinalPadding": args.ordinal_padding or None,
        "minReadySeconds": args.min_ready_seconds or None,
        "workloadDisruptionProtection": args.protect_jobs,
        "volumeClaimTemplates": [{"metadata": {"name": key}, "spec": spec} for key, spec in args.volume_claims.items()],
    }
    if stack.cluster.series != "1.1":
        spec["oversubscribeNode"] = stack.shares_machines(args) or None
        spec["pinToNode"] = args.pin_to_node or None
        spec["pruneSlurmNodeRecords"] = "NodeNotFound" if args.daemon_set else None
    if args.retire and args.daemon_set:
        spec = merge(spec, _NO_MACHINE)
    body = sections.resource(stack, "NodeSet", stack.names.node_set(name, args), spec)
    body["metadata"] |= compact({"annotations": plain_workers.annotations(name, args)})
    return Object("", body, Stage.MEMBERS, ("node_sets", name), ignore=pods.unmanaged_fields(args))


def objects(stack: Stack) -> Iterator[Object]:
    for name, args in admission.operators_node_sets(stack).items():
        yield _node_set(stack, name, args)
    yield plain_workloads.scripts(stack)
    # The operator's own workers have their DNS records under this Service.
    yield from plain_workers.objects(stack, admission.plain_node_sets(stack), f"slurm-workers-{stack.names.controller}")
