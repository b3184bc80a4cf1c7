"""The agent's pod, its rights, and the ConfigMaps through which the stack and the agent talk."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from slurm_components.agent import protocol
from slurm_components.agent.duties import records as records_duty
from slurm_components.agent.duties import users as users_duty
from slurm_components.agent.protocol import PREFIX, Declared, Settings
from slurm_components.backends.shared import config_map_sizes, pods, rights, usage
from slurm_components.backends.shared.labels import TASK_LABEL
from slurm_components.backends.shared.objects import Object, Stage, config_map, manifest
from slurm_components.kube.manifests import compact
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.stack import Stack
from slurm_components.model.values import seconds_in
from slurm_components.slurmconf import files, parsing, records, reservations, scripts
from slurm_components.slurmconf.parts import parts_by_partition

ROLE, STATUS = "agent", "agent-status"
RECORD_NAMES = f"{PREFIX}/names"
"""On the ConfigMap of the records, so that a preview asks slurmdbd only if one may have been removed."""
GUARD_SECONDS = 20
"""How long a `destroy` waits for the agent to let the cluster go."""

HOME = "/opt/slurm-components"
# Kubernetes would wait five minutes, and the agent is what brings the other pods of that machine back.
_LEAVES_A_LOST_MACHINE = [
    {"key": f"node.kubernetes.io/{taint}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}
    for taint in ("not-ready", "unreachable")
]
_FILES_OF_EVERY_JOB = "acct_gather.conf job_container.conf mpi.conf namespace.yaml oci.conf plugstack.conf"
_SETTINGS_OF_EVERY_JOB = """
    jobacctgathertype jobcontainertype launchparameters mpidefault namespacetype proctracktype prologflags srunepilog
    srunprolog switchtype taskplugin taskpluginparam usepam
"""


def settings(stack: Stack) -> Settings:
    names, conventions = stack.names, stack.conventions
    return Settings(
        cluster=stack.name,
        prefix=names.prefix,
        slurm_cluster_name=names.cluster_name,
        controller=names.controller,
        controller_pod="" if stack.cluster.controller.external else names.controller_pod,
        config_files=names.config,
        worker_labels=dict(conventions.worker_labels),
        worker_kinds=list(conventions.worker_kinds),
    )


def pod_labels(stack: Stack) -> dict[str, str]:
    return {TASK_LABEL: stack.names.of(ROLE)}


def command(stack: Stack) -> list[str]:
    return ["python3", "-B", "-m", "agent", json.dumps(settings(stack)._asdict())]


def declaring(stack: Stack, item: Object) -> Object:
    """A ConfigMap whose changes `up` expects the agent to have seen."""
    return replace(item, manifest=merge(item.manifest, {"metadata": {"labels": {protocol.DECLARES_LABEL: stack.name}}}))


@cache
def _code() -> dict[str, str]:
    """By the path of each file."""
    folder = Path(protocol.__file__).parent
    found = (file for file in sorted(folder.rglob("*")) if file.suffix in (".py", ".sh"))
    return {file.relative_to(folder).as_posix(): file.read_text("utf-8") for file in found}


@cache
def _code_version() -> str:
    return protocol.checksum(_code())


def top_modules() -> dict[str, str]:
    return {path: text for path, text in _code().items() if "/" not in path and path != "__main__.py"}


def _rights(stack: Stack, renews_token: bool) -> Iterator[Json]:
    names, kinds = stack.names, stack.conventions.worker_kinds
    purposes = (STATUS, "guard", "hooks", "topology", records_duty.PURPOSE, users_duty.KNOWN)
    written = [*map(names.of, purposes), f"{stack.name}-members"]
    yield rights.right("", "configmaps", "get list watch create")
    yield rights.right("", "configmaps", "patch") | {"resourceNames": written}
    yield rights.right("", "persistentvolumeclaims", "get list patch")
    yield rights.right("", "events", "get create patch")
    yield rights.right("", "pods", "get list watch" + " patch delete" * bool(kinds))
    yield rights.right("apps", "deployments", "get") | {"resourceNames": [names.of(ROLE)]}
    if kinds:
        yield rights.right("apps", "daemonsets statefulsets", "list watch")
        yield rights.right("apps", "controllerrevisions", "list")
        yield rights.right("apps", "statefulsets/scale", "patch")
    if "NodeSet" in kinds:
        yield rights.right("slinky.slurm.net", "nodesets", "list watch")
        yield rights.right("slinky.slurm.net", "nodesets/scale", "patch")
    if renews_token:
        yield rights.right("", "secrets", "get patch") | {"resourceNames": [usage.token_secret(stack)]}


def _deployment(stack: Stack, container: Json, parts: pods.Parts) -> Json:
    name, labels = stack.names.of(ROLE), pod_labels(stack)
    items = [{"key": path.replace("/", "."), "path": path} for path in _code()]
    parts.mount("agent", {"configMap": {"name": name, "items": items}}, f"{HOME}/agent", readOnly=True)
    # slurmctld's `helpers` may mount a volume that only its own pod has.
    container = {key: value for key, value in container.items() if key != "volumeMounts"}
    # Kubernetes refuses a request above the limit.
    requests = {} if "resources" in container else {"resources": {"requests": {"cpu": "20m", "memory": "96Mi"}}}
    container = pods.with_room(container, "256Mi") | {"name": ROLE, "workingDir": HOME, **requests}
    pod = {
        **pods.placement(stack, stack.cluster.controller),
        "serviceAccountName": name,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 10,
        "containers": [merge(container, parts.container)],
        **parts.pod,
    }
    pod = merge({"tolerations": _LEAVES_A_LOST_MACHINE}, pod)
    metadata = {"labels": labels, "annotations": {f"{PREFIX}/code": _code_version()}}
    metadata = merge(pods.daemon_metadata(stack, ROLE), metadata)
    spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": {"metadata": metadata, "spec": pod}}
    return manifest(stack, "apps/v1", "Deployment", name, spec=spec)


def _declaration(stack: Stack, role: str, stage: Stage, content: Json) -> Object:
    """With one value on each line, so that a preview shows just those that change."""
    text = json.dumps({"format": protocol.FORMAT, **content}, indent=1) + "\n"
    item = config_map(stack, role, stack.names.of(role), {protocol.DECLARATIONS: text})
    return replace(declaring(stack, item), stage=stage)


def forced(stack: Stack) -> list[str]:
    return ["*"] if "still-has-jobs" in stack.cluster.suppress else list(stack.cluster.force_removal)


def _declared(stack: Stack, renews_token: bool) -> Declared:
    cluster, token, portal = stack.cluster, stack.cluster.rest_api.token, stack.cluster.external_partitions
    given = {key.lower(): value for key, value in parsing.given_settings(cluster).items()}
    of_every_job = [
        compact({name: cluster.config_files.get(name) for name in _FILES_OF_EVERY_JOB.split()}),
        compact({key: given.get(key) for key in _SETTINGS_OF_EVERY_JOB.split()}),
        cluster.cgroup_conf,
        cluster.pyxis and stack.conventions.is_configless,
    ]
    return Declared(
        canary=cluster.canary,
        guards_jobs={"*", stack.name}.isdisjoint(forced(stack)),
        hooks=scripts.staged(stack),
        files=protocol.checksum(of_every_job),
        reservations={name: reservations.for_the_agent(args)._asdict() for name, args in stack.reservations.items()},
        topology=cluster.topology.model_dump() if cluster.topology else None,
        token={"secret": usage.token_secret(stack), "user": token.user, "seconds": seconds_in(token.lifetime)}
        if token and renews_token
        else None,
        portal_file=[portal.config_map, portal.key] if portal else None,
        claim_sizes={each.name: each.settings.size for each in stack.own_claims},
        parts=parts_by_partition(stack),
    )


def _records(stack: Stack) -> Iterator[Object]:
    parts, size = [""], 0
    for line in (json.dumps(entry, separators=(",", ":")) + "\n" for entry in records.entries(stack)):
        if size and size + len(line) > config_map_sizes.LIMIT // 2:
            parts, size = [*parts, ""], 0
        parts[-1] += line
        size += len(line)
    role = records_duty.PURPOSE
    for number, text in enumerate(filter(None, parts), 1):
        yield config_map(stack, f"{role}/{number}", stack.names.of(f"{role}-{number}"), {records_duty.ENTRIES: text})
    content = {"parts": [protocol.checksum(text) for text in parts if text], "forced": forced(stack)}
    # The agent goes by this one, so it comes once slurmdbd runs.
    listing = _declaration(stack, role, Stage.RECORDS, content)
    listing.manifest["metadata"]["annotations"] = {RECORD_NAMES: records.names_version(stack)}
    yield listing


def _written_by_the_agent(stack: Stack, role: str, data: dict[str, str]) -> Object:
    """`data` is only what it starts with."""
    return replace(config_map(stack, role, stack.names.of(role), data), ignore=("data",))


def objects(stack: Stack, container: Json, parts: pods.Parts, renews_token: bool = False) -> Iterator[Object]:
    """`container` runs `command`, where Slurm's commands work."""
    cluster = stack.cluster
    yield from rights.service_account(stack, ROLE, list(_rights(stack, renews_token)))
    yield config_map(
        stack, ROLE, stack.names.of(ROLE), {path.replace("/", "."): text for path, text in _code().items()}
    )
    yield _written_by_the_agent(stack, STATUS, {})
    if hook_files := files.hook_files(stack):
        yield _written_by_the_agent(stack, "hooks", hook_files)
    if cluster.topology:
        yield _written_by_the_agent(stack, "topology", {})
    if cluster.topology and cluster.topology.labels:
        yield from rights.across_the_cluster(stack, ROLE, [rights.right("", "nodes", "list")])
    yield Object(ROLE, _deployment(stack, container, parts), Stage.DATABASE, takes_over=True)
    yield from _records(stack) if cluster.accounting else ()
    # Once slurmctld has the files that go with it.
    yield _declaration(stack, "declared", Stage.SLURMRESTD, _declared(stack, renews_token)._asdict())
    guard = manifest(stack, "v1", "ConfigMap", stack.names.of("guard"))
    guard["metadata"]["annotations"] = {"pulumi.com/timeoutSeconds": str(GUARD_SECONDS)}
    yield Object("guard", guard, Stage.GUARD)
