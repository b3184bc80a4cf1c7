"""NodeSets, as StatefulSets and DaemonSets whose pods join and leave Slurm by themselves."""

import json
from collections.abc import Iterator, Mapping, Sequence

from slurm_components.agent import hostlist, protocol, verdicts
from slurm_components.agent.protocol import NODE_SET_LABEL
from slurm_components.backends.shared import agent, claims, mounts, pods
from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.backends.slinky_images import daemons, identity, jobs, keyring, keys, lifecycle, ssh, workloads
from slurm_components.backends.slinky_images.conditions import RETIRED
from slurm_components.kube.manifests import compact, dig
from slurm_components.model.inputs import derive
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.model.values import seconds_in
from slurm_components.slurmconf import nodes, sizes

JOINING = "State=DRAIN Reason=slurm-components:starting"
"""Ends each node's settings. scripts/join.sh opens the node to jobs."""

LIVENESS_PROBE = {"httpGet": {"path": "/livez", "port": "slurmd"}, "failureThreshold": 6, "timeoutSeconds": 45}
"""Slurm 25.11 answers late while its worker is cut off from the network, and a restart would end the jobs."""
_PORT = 6818
_GRACE_SECONDS = 30 * 24 * 3600
_CAPABILITIES = ["BPF", "NET_ADMIN", "SYS_ADMIN", "SYS_NICE"]
_APART = {
    "topologyKey": "kubernetes.io/hostname",
    "labelSelector": {"matchLabels": {"app.kubernetes.io/name": "slurmd"}},
}


def dns_search(stack: Stack, *other_services: str) -> Json:
    """For a pod that looks workers up by their host names."""
    services = (stack.names.of("workers"), *other_services)
    searches = derive(lambda ns: [f"{service}.{ns}.svc.cluster.local" for service in services], stack.cluster.namespace)
    return {"dnsConfig": {"searches": searches}}


def add_leaving(stack: Stack, parts: pods.Parts, waits_for_jobs: bool = True) -> None:
    """For a pod that mounts `workloads.scripts`."""
    parts.add({"env": [{"name": "SLURMCTLD_HOST", "value": jobs.slurmctld_host(stack)}]})
    parts.add(pod={"terminationGracePeriodSeconds": _GRACE_SECONDS} if waits_for_jobs else {})
    lifecycle.add_command(parts, "preStop", f"{workloads.SCRIPTS}/leave.sh{'' if waits_for_jobs else ' --now'}")


def add_canary_gate(stack: Stack, parts: pods.Parts, label: str = protocol.REVISION_LABEL) -> None:
    """What join.sh needs to tell whether the worker may take users' jobs at once."""
    revision = {"fieldRef": {"fieldPath": f"metadata.labels['{label}']"}}
    parts.add({"env": [{"name": "REVISION", "valueFrom": revision}]})
    items = [{"key": verdicts.PROVED, "path": verdicts.PROVED}]
    source = {"configMap": {"name": stack.names.of(agent.STATUS), "items": items, "optional": True}}
    parts.mount("slurm-agent", source, "/etc/slurm-agent", readOnly=True)


def node_name_format(name: str, args: NodeSetArgs) -> str:
    """For `protocol.numbered_node`. Empty where a node is named after its machine."""
    if args.node_names:
        runs = hostlist.runs(hostlist.hosts(args.node_names))
        formats = (f"{run.before}{f'%0{len(run.digits)}d' if run.digits else '%.0s'}{run.after}" for run in runs)
        return " ".join(f"{each}:{int(run.digits or 0)}:{run.length}" for each, run in zip(formats, runs, strict=True))
    return f"{name}-%0{args.ordinal_padding or 1}d" if args.has_numbered_nodes else ""


def annotations(name: str, args: NodeSetArgs) -> Json:
    """What the agent reads on a NodeSet's object."""
    found = claims.size_annotation(args)
    if args.strategy.type == "rolling":
        found[protocol.MAX_UNAVAILABLE] = str(args.strategy.max_unavailable or "25%")
    if args.is_autoscaled and not args.retire:
        found[protocol.AUTOSCALED] = "true"
    if (given := args.autoscale) and not args.retire:
        scaling = protocol.Scaling(given.min, given.max, seconds_in(given.cooldown), node_name_format(name, args))
        found[protocol.AUTOSCALE] = json.dumps(scaling._asdict())
    return found


def _environment(args: NodeSetArgs, name_format: str) -> Iterator[Json]:
    yield {"name": "NODE_NAME_FORMAT", "value": name_format}
    fields = {"POD_INDEX": f"metadata.labels['{protocol.INDEX_LABEL}']", "MACHINE": "spec.nodeName"}
    for name, path in fields.items():
        yield {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}
    # The image reserves the rest of the machine, so that jobs stay within the pod's limits.
    has_cpus = args.cpus or "cpu" in (dig(args.container, "resources", "limits") or {})
    limits = (("POD_CPUS", "cpu", has_cpus, "1"), ("POD_MEMORY", "memory", sizes.has_unknown_limit(args), "1Mi"))
    for name, resource, is_needed, unit in limits:
        if is_needed:
            yield {"name": name, "valueFrom": {"resourceFieldRef": {"resource": f"limits.{resource}", "divisor": unit}}}


def _add_slurmd(stack: Stack, name: str, args: NodeSetArgs, parts: pods.Parts) -> None:
    name_format = node_name_format(name, args)
    settings = nodes.dynamic_node_settings(stack, name, args, ",".join(args.all_features(name)))
    container = {
        # The image hands its arguments to a shell.
        "args": [
            "-Z",
            *nodes.slurmd_options(args),
            "--conf-server",
            jobs.conf_server(stack),
            "--conf",
            f"'{settings} {JOINING}'",
        ],
        "env": list(_environment(args, name_format)),
        "ports": [{"name": "slurmd", "containerPort": _PORT}],
    }
    if args.profile == "privileged":
        container["securityContext"] = {"privileged": True, "capabilities": {"add": _CAPABILITIES}}
    parts.add(container, metadata={"labels": {NODE_SET_LABEL: name}})
    add_canary_gate(stack, parts)
    add_leaving(stack, parts)
    keyring.add(stack, parts)
    if name_format:
        parts.add(metadata={"annotations": {protocol.NODE_NAME_FORMAT: name_format}})
    workloads.mount_files(parts, "/etc/slurm", [keys.secret_file(keys.slurm_key(stack).reference, "slurm.key")])
    has_joined = {"exec": {"command": ["test", "-e", "/run/slurm-components/joined"]}}
    workloads.add_probes(
        args,
        parts,
        startupProbe=has_joined | {"periodSeconds": 1, "failureThreshold": 600},  # start hooks run within this time
        livenessProbe=LIVENESS_PROBE,
    )


def _node_set(stack: Stack, name: str, args: NodeSetArgs, other_services: Sequence[str]) -> Iterator[Object]:
    path, object_name = ("node_sets", name), stack.names.node_set(name, args)
    parts = daemons.with_profile(stack, args.profile)
    _add_slurmd(stack, name, args, parts)
    daemons.add_hardware(stack, args, parts)
    daemons.add_sshd_options(args, parts)
    parts.add(pod=dns_search(stack, *other_services))
    if not stack.shares_machines(args):
        parts.add(pod={"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [_APART]}}})
    if args.retire and args.daemon_set:
        parts.add(pod={"nodeSelector": {RETIRED: "true"}})
    if args.ssh:
        files = {"sshd_config": ssh.sshd_config(args.sshd_config, "AuthenticationMethods publickey password")}
        yield ssh.mount(stack, path, object_name, files, parts)
        ssh.mount_host_key(stack, parts)
    identity.add(stack, "slurmd", parts, mounted_by_operator=False)
    mounts.add(stack, args, {**stack.cluster.mounts, **args.mounts}, parts)
    workloads.start_through(stack, "start-worker.sh", path, args, parts)

    spec = workloads.pod_spec(stack, args, "slurmd", object_name, daemons.worker_image(stack, args), parts)
    spec |= {"updateStrategy": {"type": "OnDelete"}, "minReadySeconds": args.min_ready_seconds or None}
    if args.daemon_set:
        spec["template"]["spec"]["subdomain"] = stack.names.of("workers")
    else:
        templates = [{"metadata": {"name": key}, "spec": claim} for key, claim in args.volume_claims.items()]
        spec |= {"replicas": args.wanted, "serviceName": stack.names.of("workers"), "volumeClaimTemplates": templates}
    body = workloads.workload(stack, "DaemonSet" if args.daemon_set else "StatefulSet", object_name, spec)
    body["metadata"]["labels"][NODE_SET_LABEL] = name
    body["metadata"] |= compact({"annotations": annotations(name, args)})
    yield Object("", body, Stage.MEMBERS, path, ignore=pods.unmanaged_fields(args), takes_over=True)


def _service(stack: Stack) -> Json:
    labels = {"app.kubernetes.io/name": "slurmd", protocol.CLUSTER_LABEL: stack.names.controller}
    # A stopping worker must keep its name for as long as its jobs run.
    spec = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": labels}
    return workloads.labelled(stack, "v1", "Service", stack.names.of("workers"), labels, spec=spec)


def objects(stack: Stack, node_sets: Mapping[str, NodeSetArgs], *other_services: str) -> Iterator[Object]:
    """These NodeSets, and what they need beside `workloads.scripts`. Other workers may be under `other_services`."""
    if not stack.has_plain_workers:
        return
    yield Object("worker-service", _service(stack), Stage.CONFIGURATION, takes_over=True)
    for name, args in node_sets.items():
        yield from _node_set(stack, name, args, other_services)
