"""The Cluster component."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakKeyDictionary

import pulumi

from slurm_components import backends, rules
from slurm_components.components import other_resources, runtime
from slurm_components.components.base import Component, caller, report
from slurm_components.components.deployment import Deployment
from slurm_components.components.operator import Operator
from slurm_components.components.target import provider_of
from slurm_components.findings import KeyPath
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.operators import OPERATORS
from slurm_components.model.site import SECTIONS, Declared
from slurm_components.model.teams import ExistingClusterArgs
from slurm_components.rules.snapshot import Run

if TYPE_CHECKING:
    from slurm_components.components.members import Account, LoginSet, Member, NodeSet, Partition, Qos, Reservation

# The clusters of one program pass or fail their checks together.
_programs: WeakKeyDictionary[pulumi.Resource, list["Cluster"]] = WeakKeyDictionary()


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

    namespace: pulumi.Output[str]
    """The namespace, once it exists."""
    endpoints: pulumi.Output[dict[str, str]]
    """The address of each daemon."""
    first_job: pulumi.Output[str]
    """A command to paste, which runs a job."""
    rest_token: pulumi.Output[str | None]
    """The secret token that `rest_api.token` asks for, as of this `up`."""
    outputs: dict[str, pulumi.Output[Any]]
    """Those, with `partitions`, `logins`, `log_in` and `state_claim`, ready for `pulumi.export`."""

    _operator: Operator | None = None
    _existing: ExistingClusterArgs | None = None
    _team_id: pulumi.Output[str] | None = None

    def __init__(
        self,
        name: str,
        args: ClusterArgs,
        opts: pulumi.ResourceOptions | None = None,
        *,
        operator: Operator | None = None,
    ) -> None:
        self.name, self.args = name, ClusterArgs.model_validate(args)
        opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(depends_on=[operator] if operator else None))
        versions = {"operator_version": self.args.operator_version or None, "slurm_version": self.args.version}
        self._operator = operator
        self._begin("Cluster", versions, opts)

    def _begin(self, kind: str, props: dict[str, Any], opts: pulumi.ResourceOptions) -> None:
        other_resources.watch()
        self._is_program_over = False
        super().__init__(kind, self.name, props, opts)
        self._members: dict[str, dict[str, Member[Any]]] = {section: {} for section in SECTIONS}
        self._in_files: rules.Locate = lambda _: None
        self._sealed = False
        self._inspection: asyncio.Task[None] | None = None
        self._task: asyncio.Task[None] | None = None
        root = pulumi.runtime.get_root_resource()
        self._program = [] if root is None or runtime.is_mocked() else _programs.setdefault(root, [])
        self._program.append(self)

        keys = ("namespace", "partitions", "endpoints", "logins", "log_in", "first_job", "state_claim", "rest_token")
        self.outputs = {key: self._output(key) for key in keys}
        self.namespace, self.endpoints = self.outputs["namespace"], self.outputs["endpoints"]
        self.first_job, self.rest_token = self.outputs["first_job"], self.outputs["rest_token"]
        self._expect_objects()
        # Should the hook below never run, this hangs the program, where ending would delete the cluster.
        self.register_outputs({"namespace": self.namespace})
        runtime.at_program_end(self._end)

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

    def seal(self) -> None:
        """Check the cluster and start writing it now; no member can join afterwards.

        The program's end does this for you. Call it only to await one of the cluster's outputs before then.
        """
        if self._sealed:
            return
        self._sealed = True
        members = {section: {name: m.args for name, m in group.items()} for section, group in self._members.items()}
        site = backends.site_of(Declared(self.name, self.args, **members, existing=self._existing))
        try:
            mismatch = rules.operator_mismatch(self.args, self._operator.version if self._operator else None)
            report(rules.located(backends.check(site) + mismatch, self._locate))
            host = self._namespace_host()
            if host:
                site = replace(site, cluster=self.args.model_copy(update={"create_namespace": False}))
            deployment = Deployment(site, self._components(), self._locate, self._team_id)
        except Exception as error:
            self._abort(error)
            raise
        names = tuple(cluster.name for cluster in self._program)
        # After an early seal, the program may still go on to create anything.
        supplies = other_resources.supplies() if self._is_program_over else {other_resources.ANYTHING}
        stack, is_preview = f"{pulumi.get_project()}/{pulumi.get_stack()}", pulumi.runtime.is_dry_run()
        run = Run(stack, names, self._operator is not None, is_preview, supplies)
        self._inspection = asyncio.ensure_future(deployment.inspect(run))
        self._task = asyncio.ensure_future(self._deploy(deployment, host))
        runtime.outlast(self._task)

    def _namespace_host(self) -> "Cluster | None":
        """An earlier cluster of this program that creates the same namespace."""
        for other in self._program[: self._program.index(self)]:
            if self._existing or other._existing:
                continue
            same = other.args.namespace == self.args.namespace and provider_of(other) is provider_of(self)
            operator = self.args.operator
            if same and other.args.operator == operator and backends.BACKENDS[operator].is_alone_in_namespace:
                raise pulumi.RunError(
                    f"{self._place}: {OPERATORS[operator].title} runs one cluster in a namespace, "
                    f"and {other.name!r} has this one. Choose another namespace."
                )
            if same and other.args.create_namespace:
                return other
        return None

    async def _deploy(self, deployment: Deployment, host: "Cluster | None") -> None:
        try:
            await asyncio.gather(*(cluster._inspection for cluster in self._program if cluster._inspection))
            if host:
                host.seal()
            await deployment.write(list(await host.namespace.resources()) if host else [])
        except Exception as error:
            self._reject_all(error)

    def _end(self, crash: BaseException | None) -> None:
        if crash is not None:
            self._abort(crash)
            return
        self._is_program_over = True
        try:
            self.seal()
        except Exception:  # it has broken every promise with this error, which is how the engine learns of it
            return

    def _components(self) -> dict[KeyPath, Component]:
        members = {(section, name): m for section, group in self._members.items() for name, m in group.items()}
        return {("cluster",): self, **members}  # type: ignore[dict-item]

    def _locate(self, path: KeyPath) -> str:
        member = self._members.get(str(path[0]), {}).get(str(path[1])) if len(path) > 1 else None
        return self._in_files(path) or (member or self)._place

    def _reject_all(self, error: BaseException) -> None:
        for component in self._components().values():
            component._reject(error)

    def _abort(self, error: BaseException) -> None:
        for cluster in self._program:
            cluster._sealed = True
            for task in filter(None, (cluster._inspection, cluster._task)):
                task.cancel()
            cluster._reject_all(error)

    def _admit(self, section: str, name: str) -> None:
        title = f"{caller()}: {SECTIONS[section].title} {name!r}"
        if self._sealed:
            error = pulumi.RunError(
                f"{title} comes too late: cluster {self.name!r} is already complete. "
                "Construct it in the program's own code, not inside an apply, and pass Outputs as its arguments."
            )
            self._abort(error)
            # A detached task would swallow the exception; an Output that fails cannot be missed.
            failed = asyncio.get_event_loop().create_future()
            failed.set_exception(error)
            pulumi.Output.from_input(failed)
            raise error
        if name in self._members[section]:
            raise pulumi.RunError(f"{title} is already declared at {self._locate((section, name))}. Rename one.")
