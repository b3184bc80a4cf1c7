"""The built-in kinds that every daemon is made of."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from slurm_components.backends.common import pods
from slurm_components.backends.common.configless import daemons, hooks
from slurm_components.backends.common.objects import Object, config_map, manifest
from slurm_components.findings import KeyPath
from slurm_components.kube.manifests import PREFIX, compact, dig
from slurm_components.model.inputs import derive
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.pod import Pod, Service
from slurm_components.model.site import Site

CLUSTER_LABEL = f"{PREFIX}/cluster"
"""On every object and pod of this back end, with the controller's name."""
SCRIPTS = "/etc/slurm-components"
SLURM_USER = 401

_HANDLERS = ("exec", "grpc", "httpGet", "tcpSocket")


def labels(site: Site, daemon: str, instance: str) -> dict[str, str]:
    return daemons.selector(daemon, instance) | {CLUSTER_LABEL: site.names.controller}


def labelled(site: Site, api_version: str, kind: str, name: str, own: Mapping[str, object], **body: Json) -> Json:
    item = manifest(site, api_version, kind, name, True, **body)
    item["metadata"]["labels"] = dict(own)
    return item


def scripts(site: Site) -> Object:
    """Pods mount them, so a release of the library can mend a script without restarting any."""
    files = (file for file in sorted(Path(__file__).with_name("scripts").iterdir()) if file.suffix in (".py", ".sh"))
    return config_map(site, "scripts", site.names.of("scripts"), {file.name: file.read_text("utf-8") for file in files})


def mount_scripts(site: Site, parts: pods.Parts) -> None:
    source = {"configMap": {"name": site.names.of("scripts"), "defaultMode": 0o755}}
    parts.mount("slurm-components", source, SCRIPTS, readOnly=True)


def start_through(site: Site, script: str, path: KeyPath, args: NodeSetArgs | LoginSetArgs, parts: pods.Parts) -> None:
    """Run `script`, then the start hooks, and then the image's entry point."""
    mount_scripts(site, parts)
    hooks.add_start(site, path, args, parts)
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


def pod_spec(site: Site, args: Pod, daemon: str, instance: str, image: Json, parts: pods.Parts) -> Json:
    """The selector and the template of a workload."""
    parts.add(metadata={"annotations": {"kubectl.kubernetes.io/default-container": daemon}})
    main = {"name": daemon, **image}
    # A held-back worker must not restart when the cluster's version moves.
    container, template = daemons.assemble(site, args, daemon, main, parts, stamped=daemon != "slurmd")
    own = {"automountServiceAccountToken": False, "enableServiceLinks": False, "containers": [container]}
    metadata = merge(template["metadata"], {"labels": labels(site, daemon, instance)})
    return {
        "selector": {"matchLabels": daemons.selector(daemon, instance)},
        "template": {"metadata": metadata, "spec": merge(own, template["spec"])},
    }


def workload(site: Site, kind: str, name: str, spec: Json) -> Json:
    own = spec["selector"]["matchLabels"] | {CLUSTER_LABEL: site.names.controller}
    # The default policy would start pods one by one, and wait for ever on one with a bad image.
    policy = {"podManagementPolicy": "Parallel"} if kind == "StatefulSet" else {}
    return labelled(site, "apps/v1", kind, name, own, spec=compact(spec) | policy)


def service(site: Site, name: str, daemon: str, instance: str, port: int, given: Service | None) -> Json:
    given = given or Service()
    ports = [compact({"name": daemon, "port": given.port or port, "targetPort": daemon, "nodePort": given.node_port})]
    spec = compact({"type": given.type, "selector": daemons.selector(daemon, instance), "ports": ports})
    item = labelled(
        site, "v1", "Service", name, given.labels | labels(site, daemon, instance), spec=merge(spec, given.spec)
    )
    item["metadata"] |= compact({"annotations": given.annotations})
    return item
