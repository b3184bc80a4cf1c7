"""A resource that holds what the stack declares, so that a preview shows each change in the user's own words."""

import pulumi

from slurm_components.model import fields
from slurm_components.model.stack import Declared


def register(cluster: pulumi.Resource, stack: Declared) -> None:
    """After all objects, so that it still shows a change that has failed halfway."""
    options = pulumi.ResourceOptions(parent=cluster, protect=False)
    shown = {"fields": fields.declared(stack)}
    pulumi.ComponentResource("slurm:index:Declarations", cluster.pulumi_resource_name, shown, options).register_outputs(
        {}
    )
