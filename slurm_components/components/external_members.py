"""The members that others have added, as resources of the cluster's own stack.

They are components without objects, so that nothing the engine does to them can delete a member. A hook on each
upgrades its NodeSet.
"""

from collections.abc import Callable, Iterator

import pulumi

from slurm_components.agent.protocol import PREFIX
from slurm_components.backends.shared.hooks import BEFORE, Hook
from slurm_components.components.base import Component
from slurm_components.components.hooks.binding import BoundHook, binding
from slurm_components.components.hooks.member_upgrades import Upgrades
from slurm_components.findings import masked
from slurm_components.kube.manifests import compact, dig
from slurm_components.model.plain_data import Json
from slurm_components.rules.sharing import OutsideMember
from slurm_components.slurmconf import syntax

_UPGRADED_FROM = f"{PREFIX}/upgraded-from"
"""On the NodeSet's object: its `resourceVersion` before its last upgrade. The resource changes whenever this does."""


def _shown(member: OutsideMember, upgraded_from: str | None) -> Json:
    shown: Json = {"added_by": member.added_by}
    if member.kind == "Partition":
        return shown | {"node_sets": sorted(member.needs)} | compact({"settings": masked(syntax.line(member.settings))})
    if not (view := member.node_set):
        return shown
    # What `up` is about to do. Once it is done it is not stored, so the next preview finds no difference.
    if pulumi.runtime.is_dry_run() and (member.new_image or member.new_settings):
        shown["upgrade"] = {"from_image": view.image, "shared_settings": member.new_settings, "workers": view.wanted}
    return shown | compact({"image": member.new_image or view.image, "upgraded_from": upgraded_from})


def register(cluster: Component, upgrades: Upgrades, bind: Callable[[Hook], BoundHook]) -> Iterator[pulumi.Resource]:
    live = upgrades.live
    for member in {member.key: member for member in live.snapshot.sharing.members}.values():
        metadata = dig(member.node_set and live.found.get(*member.node_set.key), "metadata") or {}
        upgraded_from, hooks = dig(metadata, "annotations", _UPGRADED_FROM), []
        if member.node_set and (member.new_image or member.new_settings):
            upgraded_from = metadata["resourceVersion"]
            hook = upgrades.of(member.node_set.key, BEFORE, {_UPGRADED_FROM: upgraded_from})
            hooks = [] if pulumi.runtime.is_dry_run() else [bind(hook)]
        options = pulumi.ResourceOptions(parent=cluster, protect=False, hooks=binding(hooks))
        name, shown = f"{cluster.pulumi_resource_name}/{member.name}", _shown(member, upgraded_from)
        resource = pulumi.ComponentResource(f"slurm:index:External{member.kind}", name, shown, options)
        resource.register_outputs({})
        yield resource
