"""The Cluster component."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict, cast

import pulumi

import slurm_components as slurm  # Pulumi evaluates the annotations of a resource's class
from slurm_components import rules
from slurm_components.components import other_resources, resources, runtime
from slurm_components.components.base import Component, caller, require_instance
from slurm_components.components.operator import Operator
from slurm_components.components.sealing import Sealing
from slurm_components.components.target import provider_of
from slurm_components.findings import KeyPath
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import SECTIONS
from slurm_components.model.teams import ExistingClusterArgs

if TYPE_CHECKING:
    from slurm_components.components.members import (
        Account,
        Group,
        LoginSet,
        Member,
        NodeSet,
        Partition,
        Qos,
        Reservation,
        User,
    )


class ClusterOutputs(TypedDict):
    """A cluster's outputs by name, ready for `pulumi.export`."""

    namespace: pulumi.Output[str]
    partitions: pulumi.Output[list[str]]
    endpoints: pulumi.Output[dict[str, str]]
    logins: pulumi.Output[dict[str, str | None]]
    log_in: pulumi.Output[str]
    known_hosts: pulumi.Output[str]
    first_job: pulumi.Output[str]
    state_claim: pulumi.Output[str | None]
    rest_token: pulumi.Output[str | None]


class Cluster(Component):
    """A Slurm cluster: slurmctld, slurmrestd, their keys and files, and whatever joins with `cluster=`.

    Nothing is written until the program has ended and the whole cluster has passed its checks.
    `depends_on=[cluster]` waits for all that `wait` names.

    Args:
        name: Begins the names of its objects, and is Slurm's `ClusterName`.
        args: Its settings.
        opts: The usual options. A provider given here serves every member.
        operator: The installation to wait for, if the same program makes it.
    """

    name: str
    """The name that was given."""
    args: "slurm.ClusterArgs"
    """The settings that were given."""
    namespace: pulumi.Output[str]
    """The namespace, once it exists. It is the only output that a resource which a member uses may wait for."""
    endpoints: pulumi.Output[dict[str, str]]
    """The address of each daemon."""
    first_job: pulumi.Output[str]
    """A command to paste, which runs a job."""
    rest_token: pulumi.Output[str | None]
    """The secret token that `rest_api.token` asks for, as of this `up`."""
    outputs: ClusterOutputs
    """Those four, with `partitions`, `logins`, `log_in`, `known_hosts` and `state_claim`."""

    _operator: Operator | None = None
    _existing: ExistingClusterArgs | None = None
    _team_id: pulumi.Output[str] | None = None

    def __init__(
        self,
        name: str,
        args: "slurm.ClusterArgs",
        opts: pulumi.ResourceOptions | None = None,
        *,
        operator: Operator | None = None,
    ) -> None:
        if operator is not None:
            remedy = "Pass the component that installs the operator. To choose the back end, set ClusterArgs.operator."
            require_instance("operator", operator, Operator, remedy)
            opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(depends_on=[operator]))
        self._operator = operator
        checked = ClusterArgs.model_validate(args)
        versions = {"operator_version": checked.operator_version or None, "slurm_version": checked.version}
        self._begin("Cluster", name, checked, versions, opts)

    def _begin(self, kind: str, name: str, args: ClusterArgs, props: Json, opts: pulumi.ResourceOptions | None) -> None:
        runtime.require_sdk_support()
        other_resources.watch()
        self.name, self.args = name, cast("slurm.ClusterArgs", args)
        super().__init__(kind, name, props, pulumi.ResourceOptions.merge(opts, None))
        if not runtime.is_mocked() and provider_of(self) is None:
            resources.wake_default_provider()
        self._members: dict[str, dict[str, Member[Any]]] = {section: {} for section in SECTIONS}
        self._in_files: rules.Locate = lambda _: None
        self.outputs = cast(ClusterOutputs, {key: self._output(key) for key in ClusterOutputs.__annotations__})
        self.namespace = self.outputs["namespace"]
        self.endpoints = self.outputs["endpoints"]
        self.first_job = self.outputs["first_job"]
        self.rest_token = self.outputs["rest_token"]
        self._expect_objects()
        # Pulumi waits for this, so the program cannot end without the cluster, which would delete it.
        self.register_outputs({"namespace": self.namespace})
        self._sealing = Sealing(self)

    @property
    def node_sets(self) -> Mapping[str, "NodeSet"]:
        """The NodeSets declared so far, by name."""
        return cast(Mapping[str, "NodeSet"], self._members["node_sets"])

    @property
    def partitions(self) -> Mapping[str, "Partition"]:
        """The partitions declared so far, by name."""
        return cast(Mapping[str, "Partition"], self._members["partitions"])

    @property
    def login_sets(self) -> Mapping[str, "LoginSet"]:
        """The login sets declared so far, by name."""
        return cast(Mapping[str, "LoginSet"], self._members["login_sets"])

    @property
    def qos(self) -> Mapping[str, "Qos"]:
        """The QOS declared so far, by name."""
        return cast(Mapping[str, "Qos"], self._members["qos"])

    @property
    def accounts(self) -> Mapping[str, "Account"]:
        """The accounts declared so far, by name."""
        return cast(Mapping[str, "Account"], self._members["accounts"])

    @property
    def reservations(self) -> Mapping[str, "Reservation"]:
        """The reservations declared so far, by name."""
        return cast(Mapping[str, "Reservation"], self._members["reservations"])

    @property
    def groups(self) -> Mapping[str, "Group"]:
        """The groups declared so far, by name."""
        return cast(Mapping[str, "Group"], self._members["groups"])

    @property
    def users(self) -> Mapping[str, "User"]:
        """The users declared so far, by name."""
        return cast(Mapping[str, "User"], self._members["users"])

    def seal(self) -> None:
        """Check the cluster and start writing it now; no member can join afterwards.

        The program's end does this for you. Call it only to await one of the cluster's outputs before then.
        """
        self._sealing.seal()

    def _components(self) -> dict[KeyPath, Component]:
        components: dict[KeyPath, Component] = {("cluster",): self}
        for section, group in self._members.items():
            components |= {(section, name): member for name, member in group.items()}
        return components

    def _locate(self, path: KeyPath) -> str:
        member = self._members.get(str(path[0]), {}).get(str(path[1])) if len(path) > 1 else None
        return self._in_files(path) or (member or self)._place

    def _admit(self, section: str, name: str) -> None:
        title = f"{caller()}: {SECTIONS[section].title} {name!r}"
        if self._sealing.is_sealed:
            error = pulumi.RunError(
                f"{title} comes too late: cluster {self.name!r} is already complete. "
                "Construct it in the program's own code, not inside an apply, and pass Outputs as its arguments."
                + (" In a test, run the program with slurm_components.testing.run." if runtime.is_mocked() else "")
            )
            self._sealing.abort(error)
            # A detached task would swallow the exception; an Output that fails cannot be missed.
            failed = asyncio.get_event_loop().create_future()
            failed.set_exception(error)
            pulumi.Output.from_input(failed)
            raise error
        if name in self._members[section]:
            raise pulumi.RunError(f"{title} is already declared at {self._locate((section, name))}. Rename one.")
