"""The components that join a cluster."""

from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar, cast

import pulumi

from slurm_components.backends import BACKENDS
from slurm_components.components.base import Component, caller, require_instance
from slurm_components.components.cluster import Cluster
from slurm_components.components.target import provider_of, providers_named_in
from slurm_components.model.base import Model
from slurm_components.model.partition import Reference
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import SECTIONS
from slurm_components.slurmconf import partitions

if TYPE_CHECKING:
    import slurm_components as slurm  # noqa: F401

Args = TypeVar("Args", bound=Model)


def _under(cluster: Cluster, opts: pulumi.ResourceOptions | None) -> pulumi.ResourceOptions:
    opts = opts or pulumi.ResourceOptions()
    has_other_provider = any(provider is not provider_of(cluster) for provider in providers_named_in(opts))
    if opts.parent not in (None, cluster) or has_other_provider:
        raise pulumi.RunError(
            f"{caller()}: a member takes its parent and provider from cluster {cluster.name!r}. Remove them from opts."
        )
    opts = opts.merge(pulumi.ResourceOptions(parent=cluster))
    if isinstance(opts.depends_on, list):
        # It follows the controller anyway, and waiting for the whole cluster would be waiting for itself.
        opts.depends_on = [resource for resource in opts.depends_on if resource is not cluster]
    return opts


class Member(Component, Generic[Args]):
    """Joins `cluster`, from anywhere in the program but an `apply`."""

    name: str
    """The name that was given, which is also the name in Slurm."""
    args: Args
    """The settings that were given."""

    _section: ClassVar[str]

    def __init__(self, name: str, args: Args, opts: pulumi.ResourceOptions | None = None, *, cluster: Cluster) -> None:
        remedy = "Pass what slurm.Cluster, slurm.ExistingCluster or slurm.load has returned."
        require_instance("cluster", cluster, Cluster, remedy)
        section = SECTIONS[self._section]
        self._cluster = cluster
        cluster._admit(self._section, name)
        self.name, self.args = name, cast(Args, section.model.model_validate(args))
        super().__init__(section.title, f"{cluster.name}/{name}", self._shown(cluster), _under(cluster, opts))
        cluster._members[self._section][name] = self
        self._joined(cluster)

    def _shown(self, cluster: Cluster) -> Json:
        """What a preview shows of a member that has no object of its own."""
        return {}

    def _joined(self, cluster: Cluster) -> None:
        pass


class MemberWithPods(Member[Args]):
    """A member with an object of its own."""

    def _joined(self, cluster: Cluster) -> None:
        self._expect_objects()

    @property
    def object_name(self) -> pulumi.Output[str]:
        """The name of its object once that exists, as for an autoscaler. A login set's Service has the same."""
        return (
            self._output("object")
            .apply(lambda item: item and item.id)
            .apply(lambda _: str(self._resolved["object_name"]))
        )


class NodeSet(MemberWithPods["slurm.NodeSetArgs"]):
    """Workers of one shape. `opts.ignore_changes` applies to the NodeSet object."""

    _section = "node_sets"

    reference: Reference

    def _joined(self, cluster: Cluster) -> None:
        self.reference = Reference(self.name)
        self.reference.cluster = cluster.name
        super()._joined(cluster)


class LoginSet(MemberWithPods["slurm.LoginSetArgs"]):
    """Pods that users reach over SSH."""

    _section = "login_sets"

    address: pulumi.Output[str | None]
    """`host:port` for SSH. None while the load balancer has no address."""

    def _joined(self, cluster: Cluster) -> None:
        self.address = self._output("address")
        super()._joined(cluster)


class Partition(Member["slurm.PartitionArgs"]):
    """A queue over any of the cluster's NodeSets. It is one line of the controller's slurm.conf."""

    _section = "partitions"

    def _shown(self, cluster: Cluster) -> Json:
        prefix = BACKENDS[cluster.args.operator].conventions.node_set_prefix
        return {"line": partitions.partition_line(self.name, self.args, prefix)}


class Qos(Member["slurm.QosArgs"]):
    """A quality of service in slurmdbd. Removing the component deletes it, once it has no job."""

    _section = "qos"

    def _shown(self, cluster: Cluster) -> Json:
        return self.args.model_dump(exclude_defaults=True, exclude={"suppress"})


class Account(Member["slurm.AccountArgs"]):
    """An account and its users in slurmdbd. Removing the component deletes them, once they have no job."""

    _section = "accounts"

    def _shown(self, cluster: Cluster) -> Json:
        return self.args.model_dump(exclude_defaults=True, exclude={"suppress"})


class Reservation(Member["slurm.ReservationArgs"]):
    """Nodes that are set aside for a time. Removing the component deletes the reservation."""

    _section = "reservations"


class Group(Member["slurm.GroupArgs"]):
    """A Unix group on slurmctld and on every login pod and worker."""

    _section = "groups"


class User(Member["slurm.UserArgs"]):
    """A person. Removing the component ends their logins and holds their queued jobs. Their files stay."""

    _section = "users"
