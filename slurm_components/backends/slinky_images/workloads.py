"""The built-in kinds that every daemon is made of."""

from collections.abc import Mapping, Sequence

from slurm_components.agent.protocol import CLUSTER_LABEL
from slurm_components.backends.shared import pods
from slurm_components.backends.shared.objects import Object, config_map, manifest
from slurm_components.backends.slinky_images import daemons, hooks
from slurm_components.findings import KeyPath
from slurm_components.kube.manifests import compact, dig
from slurm_components.model.inputs import derive
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.pod import Pod, Service
from slurm_components.model.stack import Stack
from slurm_components.scripts import FOLDER

SCRIPTS = "/etc/slurm-components"
SLURM_USER = 401

_HANDLERS = ("exec", "grpc", "httpGet", "tcpSocket")


def labels(stack: Stack, daemon: str, instance: str) -> dict[str, str]:
    return daemons.selector(daemon, instance) | {CLUSTER_LABEL: stack.names.controller}


def labelled(stack: Stack, api_version: str, kind: str, name: str, own: Mapping[str, object], **body: Json) -> Json:
    item = manifest(stack, api_version, kind, name, True, **body)
    item["metadata"]["labels"] = dict(own)
    return item


def scripts(stack: Stack) -> Object:
    """Pods mount them, so a release of the library can mend a script without restarting any."""
    files = (file for file in sorted((FOLDER / "mounted").iterdir()) if file.suffix in (".py", ".sh"))
    return config_map(
        stack, "scripts", stack.names.of("scripts"), {file.name: file.read_text("utf-8") for file in files}
    )


def mount_scripts(stack: Stack, parts: pods.Parts) -> None:
    source = {"configMap": {"name": stack.names.of("scripts"), "defaultMode": 0o755}}
    parts.mount("slurm-components", source, SCRIPTS, readOnly=True)


def start_through(
    stack: Stack, script: str, path: KeyPath, args: NodeSetArgs | LoginSetArgs, parts: pods.Parts
) -> None:
    """Run `script`, then the start hooks, and then the image's entry point."""
    mount_scripts(stack, parts)
    hooks.add_start(stack, path, args, parts)
    rest = parts.container.get("command", args.container.get("command", ["entrypoint.sh"]))
    parts.container["command"] = derive(lambda words: [f"{SCRIPTS}/{script}", *words], rest)


def add_probes(args: Pod, parts: pods.Parts, **probes: Json) -> None:
    """A probe has one handler, so the user's takes the place of ours."""
    for name, probe in probes.items():
        has_own = any(dig(args.container, name, handler) for handler in _HANDLERS)
        parts.add({name: {key: value for key, value in probe.items() if not (has_own and key in _HANDLERS)}})


def run_as(user: int) -> Json:
    return {"securityContext": {"runAsNonRoot": True, "runAsUser": user, "runAsGroup": user, "fsGroup": user}}


def mount_files(parts: pods.Parts, path: str, sources: Sequence[Json], mode: int = 0o600) -> None:
    parts.mount("slurm-etc", {"projected": {"defaultMode": mode, "sources": list(sources)}}, path, readOnly=True)


def pod_spec(stack: Stack, args: Pod, daemon: str, instance: str, image: Json, parts: pods.Parts) -> Json:
    """The selector and the template of a workload."""
    parts.add(metadata={"annotations": {"kubectl.kubernetes.io/default-container": daemon}})
    main = {"name": daemon, **image}
    # A held-back worker must not restart when the cluster's version moves.
    container, template = daemons.assemble(stack, args, daemon, main, parts, stamped=daemon != "slurmd")
    own = {"automountServiceAccountToken": False, "enableServiceLinks": False, "containers": [container]}
    metadata = merge(template["metadata"], {"labels": labels(stack, daemon, instance)})
    return {
        "selector": {"matchLabels": daemons.selector(daemon, instance)},
        "template": {"metadata": metadata, "spec": merge(own, template["spec"])},
    }


def workload(stack: Stack, kind: str, name: str, spec: Json) -> Json:
    own = spec["selector"]["matchLabels"] | {CLUSTER_LABEL: stack.names.controller}
    # The default policy would start pods one by one, and wait for ever on one with a bad image.
    policy = {"podManagementPolicy": "Parallel"} if kind == "StatefulSet" else {}
    return labelled(stack, "apps/v1", kind, name, own, spec=compact(spec) | policy)


def service(stack: Stack, name: str, daemon: str, instance: str, port: int, given: Service | None) -> Json:
    given = given or Service()
    ports = [compact({"name": daemon, "port": given.port or port, "targetPort": daemon, "nodePort": given.node_port})]
    spec = compact({"type": given.type, "selector": daemons.selector(daemon, instance), "ports": ports})
    item = labelled(
        stack, "v1", "Service", name, given.labels | labels(stack, daemon, instance), spec=merge(spec, given.spec)
    )
    item["metadata"] |= compact({"annotations": given.annotations})
    return item
