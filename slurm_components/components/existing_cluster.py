"""The ExistingCluster component."""

import secrets
from collections.abc import Sequence

import pulumi

from slurm_components.components.cluster import Cluster
from slurm_components.model.cluster import Wait
from slurm_components.model.inputs import Input
from slurm_components.model.teams import ExistingClusterArgs


class ExistingCluster(Cluster):
    """A running cluster that another stack owns, for NodeSets and partitions to join with `cluster=`.

    That stack must set `external_members`. The members take their Slurm version, mounts, hooks and
    identity from it, and follow its upgrades.

    Args:
        name: The cluster's name in its own stack.
        opts: The usual options. A provider given here serves every member.
        namespace: Where the cluster runs.
        wait: What `up` waits for. Left out: the same as the cluster's own stack.
        wait_timeout: Seconds for each thing that `up` waits for.
        rehearse: Before `up` writes new images or partitions, try them in throwaway pods.
        force_removal: This stack's NodeSets and partitions that may be removed although they have jobs.
        suppress: Rules to silence for this stack's members.
    """

    def __init__(
        self,
        name: str,
        opts: pulumi.ResourceOptions | None = None,
        *,
        namespace: "Input[str]" = "slurm",
        wait: Wait | None = None,
        wait_timeout: int = 600,
        rehearse: bool = True,
        force_removal: Sequence[str] = (),
        suppress: Sequence[str] = (),
    ) -> None:
        existing = ExistingClusterArgs(
            namespace=namespace,
            wait=wait,
            wait_timeout=wait_timeout,
            rehearse=rehearse,
            force_removal=list(force_removal),
            suppress=list(suppress),
        )
        self._existing = existing
        self._begin("ExistingCluster", name, existing.stand_in(), {}, opts)
        # It keeps its first value, by which the cluster tells this stack from another of the same name.
        options = pulumi.ResourceOptions(parent=self, ignore_changes=["input"])
        self._team_id = pulumi.Stash(f"{name}/team", input=secrets.token_hex(6), opts=options).output
