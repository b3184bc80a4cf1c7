"""The members that others have added, as resources of the cluster's own stack.

They are components without objects, so that nothing the engine does to them can delete a member.
"""

from collections.abc import Iterable

import pulumi

from slurm_components.model.plain_data import Json
from slurm_components.rules.sharing import OutsideMember


def _shown(member: OutsideMember) -> Json:
    shown: Json = {"added_by": member.added_by}
    if member.kind == "Partition":
        return shown | {"node_sets": sorted(member.needs)}
    if not (view := member.node_set):
        return shown
    # What `up` is about to do. Once it is done it is not stored, so the next preview finds no difference.
    if pulumi.runtime.is_dry_run() and (member.new_image or member.new_settings):
        shown["upgrade"] = {"from_image": view.image, "shared_settings": member.new_settings, "workers": view.wanted}
    return shown | {"image": member.new_image or view.image}


def register(cluster: pulumi.ComponentResource, members: Iterable[OutsideMember]) -> None:
    options = pulumi.ResourceOptions(parent=cluster, protect=False)
    for member in {member.key: member for member in members}.values():
        name = f"{cluster.pulumi_resource_name}/{member.name}"
        resource = pulumi.ComponentResource(f"slurm:index:External{member.kind}", name, _shown(member), options)
        resource.register_outputs({})
