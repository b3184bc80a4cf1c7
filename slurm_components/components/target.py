"""Finds the Kubernetes cluster that a component's provider points at."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import pulumi

from slurm_components.components import runtime
from slurm_components.kube.target import Target

_SETTINGS = {
    "kubeconfig": "kubeconfig",
    "context": "context",
    "cluster": "cluster",
    "render": "render_yaml_to_directory",
}


class NotKnownYetError(Exception):
    """Only `up` will know: the value comes from a resource that does not exist yet."""


def require_kubernetes_target() -> None:
    """Refuse to run on whatever cluster `kubectl` happens to point at."""
    config = pulumi.Config("kubernetes")
    if not config.get("context") and not config.get("kubeconfig"):
        stack = pulumi.get_stack()
        raise pulumi.RunError(
            f"Stack {stack!r} does not say which Kubernetes cluster it is for. "
            f"Run: pulumi config set --stack {stack} kubernetes:context <name>  (or kubernetes:kubeconfig <path>)"
        )


def provider_of(resource: pulumi.Resource) -> pulumi.ProviderResource | None:
    return resource.get_provider("kubernetes:core/v1:Namespace")


def providers_named_in(opts: pulumi.ResourceOptions) -> list[pulumi.ProviderResource]:
    """The Kubernetes providers among `provider` and `providers`."""
    listed = opts.providers.values() if isinstance(opts.providers, Mapping) else opts.providers or []
    return [each for each in (opts.provider, *listed) if each is not None and each.package == "kubernetes"]


def provider_in(opts: pulumi.ResourceOptions | None) -> pulumi.ProviderResource | None:
    """The Kubernetes provider that a component with these options would get. None for the default one."""
    if opts is None:
        return None
    return next(iter(providers_named_in(opts)), None) or (provider_of(opts.parent) if opts.parent else None)


async def resolved(value: Any) -> Any:
    output = pulumi.Output.from_input(value)
    if not await output.is_known():
        raise NotKnownYetError
    return await output.future()


async def _setting_of(provider: pulumi.ProviderResource, name: str) -> Any:
    """A preview also marks a setting that was never given as not known, so only the value tells the two apart."""
    setting = getattr(provider, name, None)
    value = await setting.future(with_unknowns=True) if isinstance(setting, pulumi.Output) else setting
    if pulumi.contains_unknowns(value):
        raise NotKnownYetError
    return value


async def target_of(resource: pulumi.Resource) -> Target | None:
    """None if no cluster is involved: under mocks, or when the provider only writes files."""
    if runtime.is_mocked():
        return None
    if provider := provider_of(resource):
        values = {key: await _setting_of(provider, name) for key, name in _SETTINGS.items()}
    else:
        config = pulumi.Config("kubernetes")
        values = {key: config.get(key) for key in _SETTINGS} | {"render": config.get("renderYamlToDirectory")}
    if values.pop("render"):
        return None
    # Here and not in the thread that connects. Beside the program's own imports, it could see half-loaded modules.
    import_module("slurm_components.kube.connection")
    return Target(**values)
