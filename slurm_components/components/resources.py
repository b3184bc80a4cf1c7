"""Registers one planned object with Pulumi's Kubernetes provider."""

import base64
import re
from functools import cache, partial
from importlib import metadata
from typing import Any

import pulumi

from slurm_components.agent.protocol import PREFIX, TEAM_LABEL
from slurm_components.backends.shared.objects import Generated, Object, SecretValue
from slurm_components.components import runtime, threads
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.secrets import Secret
from slurm_components.slurmconf import passwords

# The provider would wait for these itself, for ever where no kubelet runs, and without saying why.
_AWAITED = ("Job", "PersistentVolumeClaim", "Service", "StatefulSet")
WORKLOADS = ("DaemonSet", "Deployment", "StatefulSet")
_IMPORTED = ("ConfigMap", "Namespace", "PriorityClass", "ServiceAccount")
# An import takes an object's defaults for inputs, and the provider would replace an object that loses one of these.
_FIXED_DEFAULTS = {
    "PersistentVolume": ("spec.claimRef", "spec.persistentVolumeReclaimPolicy", "spec.volumeMode"),
    "PersistentVolumeClaim": ("spec.storageClassName", "spec.volumeMode", "spec.volumeName"),
    "PriorityClass": ("preemptionPolicy",),
    "Secret": ("type",),
    "Service": ("spec.clusterIP", "spec.clusterIPs"),
}


@cache
def provider_version() -> str:
    return metadata.version("pulumi-kubernetes")


def _token(api_version: str, kind: str) -> str:
    return f"kubernetes:{api_version if '/' in api_version else f'core/{api_version}'}:{kind}"


def secret_data(value: SecretValue) -> pulumi.Output[Json]:
    source, text = value.source, None
    origin = "The Output given as a password"
    if isinstance(source, Generated):
        text = source.make()
    elif isinstance(source, Secret):
        project, _, key = str(source.config).rpartition(":")
        origin, text = f"Configuration value {source.config!r}", pulumi.Config(project or None).get(key)
        if not text:
            raise pulumi.RunError(f"{origin} is not set. Run: pulumi config set --secret {source.config}")

    def encode(plain: str) -> Json:
        if value.one_word and not re.fullmatch(r'[^\s#"\\]+', plain):
            raise pulumi.RunError(
                f"{origin} holds white space, '#', '\"' or a backslash, which slurmdbd.conf cannot carry. "
                "Choose a password without them."
            )
        return {value.key: base64.b64encode(plain.encode()).decode()}

    return pulumi.Output.secret(source).apply(encode) if text is None else pulumi.Output.secret(encode(text))  # type: ignore[arg-type]


def _annotated(body: Json, annotations: dict[str, str]) -> Any:
    return merge(body, {"metadata": {"annotations": annotations}})


def is_imported_if_found(item: Object) -> bool:
    return item.import_if_present or item.kind in _IMPORTED


def register(
    name: str,
    item: Object,
    data: pulumi.Output[Json] | None,
    inherited: pulumi.ResourceOptions,
    existing: str | None,
    mark: dict[str, str],
) -> pulumi.CustomResource:
    """Returns what later objects should depend on. `existing` is the id of a live object to take over."""
    body, ignore = dict(item.manifest), list(item.ignore)
    if item.kind != "Namespace":  # several stacks may share one
        body = _annotated(body, mark)
    if item.owner == ("cluster",):
        body = passwords.hidden(body, pulumi.Output.secret)
    # The provider deletes and recreates a ConfigMap whose data changes, but updates a patch in place.
    patch = body.pop("data") if item.kind == "ConfigMap" and "data" in body and "data" not in ignore else None
    if patch:
        ignore.append("data")
    ignore += [
        path
        for path in _FIXED_DEFAULTS.get(item.kind, ())
        if dig(body, *path.split(".")) is None and "spec" not in ignore
    ]
    if data is not None:
        body["data"] = data
    is_only_ours = item.kind != "Namespace" and not item.is_extra
    if item.takes_over or patch or item.is_key or (is_only_ours and is_imported_if_found(item)):
        # A conflict with Helm, a portal or an earlier stack would leave no way out. Rules report what they changed.
        # A ConfigMap's patch has its labels and annotations too, and would conflict with a change to them.
        body = _annotated(body, {"pulumi.com/patchForce": "true"})
    is_teams = item.is_main and TEAM_LABEL in body["metadata"].get("labels", ())
    if is_teams or item.kind in ("Job", "LoginSet") or (item.takes_over and item.kind in WORKLOADS):
        # Otherwise the name stays taken until the pods are gone: days for workers, and too long for a Job's successor.
        body = _annotated(body, {"pulumi.com/skipAwait": "true", "pulumi.com/deletionPropagationPolicy": "background"})
    if item.kind in _AWAITED:
        body = _annotated(body, {"pulumi.com/skipAwait": "true"})
    shared = pulumi.ResourceOptions.merge(inherited, pulumi.ResourceOptions(version=provider_version()))
    own = pulumi.ResourceOptions(
        retain_on_delete=item.retain or None,
        ignore_changes=ignore,
        aliases=[pulumi.Alias(type_=_token(version, item.kind)) for version in item.other_versions],
        additional_secret_outputs=["data", "stringData"] if item.kind == "Secret" else None,
        import_=existing,
    )
    token = _token(body["apiVersion"], item.kind)
    options = shared.merge(own)
    if patch:  # the hooks are about its data
        options.hooks = None
    resource = pulumi.CustomResource(token, name, body, options)
    if not patch:
        return resource
    body = _annotated({**body, "data": patch}, {"pulumi.com/patchFieldManager": PREFIX})
    return pulumi.CustomResource(
        f"{token}Patch", name, body, shared.merge(pulumi.ResourceOptions(depends_on=[resource]))
    )


def wake_default_provider() -> None:
    """Have it start and connect while the cluster is being checked. If that fails, the first object will say why."""
    threads.begin(partial(runtime.invoke, "kubernetes:yaml:decode", {"text": ""}, provider_version()))
