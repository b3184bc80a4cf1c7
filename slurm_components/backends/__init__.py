"""Chooses a cluster's back end, and applies its rules and its renderer."""

from dataclasses import replace
from functools import lru_cache

from slurm_components import rules
from slurm_components.backends.base import Backend
from slurm_components.backends.plain.backend import PLAIN
from slurm_components.backends.shared import (
    claims,
    cluster_objects,
    config_map_sizes,
    database,
    sharing,
    sssd,
    start_hooks,
)
from slurm_components.backends.shared.objects import Object
from slurm_components.backends.slinky.backend import SLINKY
from slurm_components.backends.soperator.backend import SOPERATOR
from slurm_components.findings import Finding, errors, in_order_of_place
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import SECTIONS, Declared, Stack
from slurm_components.model.teams import Team
from slurm_components.rules.rule import Problems, Rule, error
from slurm_components.rules.snapshot import Snapshot
from slurm_components.stackfile.folder import StackFolder
from slurm_components.stackfile.ignored_declarations import ignored_declarations

BACKENDS: dict[str, Backend] = {"none": PLAIN, "slinky": SLINKY, "soperator": SOPERATOR}
"""By the value of `cluster.operator`."""


@error
def files_too_large(stack: Stack) -> Problems:
    """A ConfigMap would hold more than 1 MiB, as that of the configuration files and job scripts, or of start hooks."""
    team = (
        [sharing.declaration(stack, Team("own", "", stack.node_sets, stack.partitions), stack)]
        if stack.existing
        else []
    )
    return config_map_sizes.oversized(stack, [*plan(stack), *team])


SHARED_RULES = (*rules.COMMON_RULES, files_too_large)
RULES: dict[str, Rule] = {
    rule.name: rule for group in (*(each.rules for each in BACKENDS.values()), SHARED_RULES) for rule in group
}
"""By name. A back end adds cases to a rule with one of the same name, and then this holds the more general."""

_NEED_THE_CLUSTER = {
    *("unknown-node-set", "unknown-qos", "unknown-account", "untracked-resource", "no-default-partition"),
    *("unused-node-set", "too-many-nodes", "version-skew", "known-operator-bug", "partial-pyxis", "gpu-mismatch"),
    *("groups-unknown-to-controller", "name-too-long", "cannot-autoscale"),
}


def backend_of(declared: Declared) -> Backend:
    return BACKENDS[declared.cluster.operator]


def stack_of(declared: Declared) -> Stack:
    members: Json = {section: declared.members(section) for section in SECTIONS}
    defaults = declared.cluster.partition_defaults
    members["partitions"] = {name: args.under(defaults) for name, args in declared.partitions.items()}
    backend = backend_of(declared)
    stack = Stack(
        declared.name, declared.cluster, **members, existing=declared.existing, conventions=backend.conventions
    )
    return backend.as_implied(claims.with_names(stack))


@lru_cache(maxsize=1)
def plan(stack: Stack) -> list[Object]:
    """Every object of the cluster, in the order of writing. The check and the deployment share them, so change none."""
    backend = backend_of(stack)
    parts = (
        cluster_objects.objects,
        claims.of_mounts,
        database.objects,
        sssd.objects,
        start_hooks.objects,
        sharing.objects,
        backend.objects,
    )
    objects = (item for part in parts for item in part(stack))
    marked = (replace(item, takes_over=True) if item.is_of(backend.custom_kinds) else item for item in objects)
    return sorted(marked, key=lambda item: item.stage)


def _where_written(stack: Stack, finding: Finding) -> Finding:
    """A partition's value may be that of the defaults."""
    path, defaults = finding.path, stack.cluster.partition_defaults
    if path[:1] != ("partitions",) or len(path) < 3 or path[2] not in defaults.model_fields_set:
        return finding
    shared, own = (getattr(each, str(path[2])) for each in (defaults, stack.partitions[str(path[1])]))
    is_shared = shared.get(path[3]) == own.get(path[3]) if path[2] == "extra" and path[3:] else shared == own
    return replace(finding, path=("cluster", "partition_defaults", *path[2:])) if is_shared else finding


def check(stack: Stack, whole: bool = False) -> list[Finding]:
    """Every finding of the rules that need no cluster, less those that the stack suppresses.

    For a team's stack some must wait until the stack is `whole`, with the cluster that it joins.
    """
    chosen = (*rules.COMMON_RULES, *backend_of(stack).rules)
    if stack.existing and not whole:
        chosen = tuple(rule for rule in chosen if rule.name not in _NEED_THE_CLUSTER)
    found = [*rules.malformed_names(stack), *rules.unknown_suppressions(stack, RULES), *rules.run(chosen, stack)]
    found = list(dict.fromkeys(_where_written(stack, finding) for finding in found))
    # Only a valid stack can be rendered. Others' members have been measured by their own stacks.
    return found if errors(found) or whole else found + rules.run([files_too_large], stack)


def check_live(stack: Stack, snapshot: Snapshot) -> list[Finding]:
    """The same for the rules that compare the stack with its Kubernetes cluster."""
    return rules.run((*rules.COMMON_RULES, *backend_of(stack).rules), stack, snapshot)


def check_folder(stack_folder: StackFolder) -> list[Finding]:
    """What is wrong with a stack's files and with the cluster that they declare, in order of place."""
    found = list(stack_folder.findings)
    # With a file unread, whatever it declares would be reported missing.
    if stack_folder.declared and stack_folder.declarations.complete:
        installed = stack_folder.installation.version if stack_folder.installation else None
        ruled = check(stack_of(stack_folder.declared)) + rules.operator_mismatch(
            stack_folder.declared.cluster, installed
        )
        # A member that lost a malformed field may deserve no warning once that is mended.
        ruled = errors(ruled) if found else ruled
        found += rules.located(ruled, stack_folder.declarations.place)
    found += ignored_declarations(stack_folder.declarations)
    return in_order_of_place(found)
