"""What the program's other resources may create, for the rules that miss something in Kubernetes."""

import sys
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import pulumi

from slurm_components.components import runtime

ANYTHING = ("", "")

# Resources of these packages change nothing in Kubernetes, and objects of these kinds bring no others about.
_INERT_PACKAGES = ("null", "pulumi", "random", "slurm", "std", "time", "tls")
_INERT_KINDS = """
    ClusterRole ClusterRoleBinding ConfigMap CustomResourceDefinition Ingress LimitRange Namespace NetworkPolicy
    PersistentVolume PersistentVolumeClaim PodDisruptionBudget PriorityClass ResourceQuota Role RoleBinding Secret
    Service ServiceAccount StorageClass
""".split()  # noqa: SIM905

_programs: WeakKeyDictionary[pulumi.Resource, set[tuple[str, str]]] = WeakKeyDictionary()
_constructed: WeakKeyDictionary[pulumi.Resource, list[pulumi.Resource]] = WeakKeyDictionary()


def _field(value: Any, name: str) -> Any:
    if isinstance(value, pulumi.Output):
        return None
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def _supply(resource: pulumi.Resource, token: str, props: Any = None) -> set[tuple[str, str]]:
    package, kind = token.partition(":")[0], token.rpartition(":")[2].removesuffix("Patch")
    # A component of the program's own creates only its children, which are seen one by one.
    is_own = isinstance(resource, pulumi.ComponentResource) and not type(resource).__module__.startswith("pulumi")
    if package in _INERT_PACKAGES or is_own or type(resource) is pulumi.ComponentResource:
        return {ANYTHING} if token.startswith("pulumi-python:") or runtime.is_remote(resource) else set()
    if package != "kubernetes" or kind not in _INERT_KINDS:
        return {ANYTHING}
    name = _field(_field(props, "metadata"), "name")
    return {(kind, name if isinstance(name, str) else "")}


def watch() -> None:
    """From the first cluster on. Of the resources before it, only the kinds can be told."""
    root = pulumi.runtime.get_root_resource()
    if root is None or root in _programs:
        return
    supplies = _programs[root] = set()
    resources = _constructed[root] = []
    # The search for earlier resources is slow, and there can be none unless a provider's package is loaded.
    if any(name.startswith(("pulumi_", "pulumiverse_", "pulumi.dynamic")) for name in sys.modules.copy()):
        for each in runtime.all_resources():
            supplies |= _supply(each, getattr(each, "pulumi_resource_type", "pulumi"))

    def note(args: pulumi.ResourceTransformationArgs) -> None:
        resources.append(args.resource)
        is_ours = getattr(args.opts.parent, "pulumi_resource_type", "").startswith("slurm:")
        # The library's own children are of the SDK's bare classes.
        if not (is_ours and type(args.resource) in (pulumi.CustomResource, pulumi.ComponentResource)):
            supplies.update(_supply(args.resource, args.type_, args.props))

    pulumi.runtime.register_stack_transformation(note)


def supplies() -> frozenset[tuple[str, str]]:
    """Kinds and names. An empty one stands for any."""
    root = pulumi.runtime.get_root_resource()
    return frozenset(_programs.get(root, ()) if root else ())


def constructed() -> list[pulumi.Resource]:
    """Since the first cluster. No earlier resource can wait for one."""
    root = pulumi.runtime.get_root_resource()
    return _constructed.get(root, []) if root else []
