"""Takes a cluster from the program's end through its checks to its deployment, beside the program's other clusters."""

import asyncio
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import pulumi

from slurm_components import backends, rules
from slurm_components.components import other_resources, promises, runtime
from slurm_components.components.base import report
from slurm_components.components.deployment import Deployment
from slurm_components.components.promises import Waitable, WaitGraph
from slurm_components.components.target import provider_of
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.inputs import as_given, outputs_in
from slurm_components.model.operators import OPERATORS
from slurm_components.model.site import Declared, Site
from slurm_components.rules.snapshot import Run

if TYPE_CHECKING:
    from slurm_components.components.cluster import Cluster

# The clusters of one program pass or fail their checks together.
_programs: WeakKeyDictionary[pulumi.Resource, list["Sealing"]] = WeakKeyDictionary()


class Sealing:
    def __init__(self, cluster: "Cluster") -> None:
        self.cluster = cluster
        self.is_sealed = False
        self._is_program_over = False
        self._deployment: Deployment | None = None
        self._inspection: asyncio.Task[None] | None = None
        self._writing: asyncio.Task[None] | None = None
        program = runtime.current_program()
        self._all = [] if program is None else _programs.setdefault(program, [])
        self._earlier = list(self._all)
        self._all.append(self)
        self.args = self._with_plain_namespace(cluster.args)
        runtime.at_program_end(self._end)
        if program is not None:
            self._refuse_an_early_await()

    def _with_plain_namespace(self, args: ClusterArgs) -> ClusterArgs:
        """`namespace=first.namespace` is resolved here, so that this cluster is checked before the first is written."""
        for other in () if self.cluster._existing else self._earlier:
            if as_given(args.namespace) is other.cluster.namespace:
                return args.model_copy(update={"namespace": other.args.namespace})
        return args

    def _refuse_an_early_await(self) -> None:
        if self.is_sealed:
            return
        wait = runtime.program_wait()
        if wait and WaitGraph().waits_for_a_promise(wait, self.cluster._components().values()):
            message = (
                f"{self.cluster._place}: the program awaits an output of this cluster, which is written only after "
                "the program's end. Call cluster.seal() before you await it, or use apply."
            )
            self.abort(pulumi.RunError(message))
        else:
            asyncio.get_event_loop().call_later(promises.POLL_SECONDS, self._refuse_an_early_await)

    def _end(self, crash: BaseException | None) -> None:
        if crash is not None:
            self.abort(crash)
            return
        self._is_program_over = True
        try:
            self.seal()
        except Exception:  # every promise has failed with this error, which is how the engine learns of it
            return

    def _checked_site(self) -> Site:
        cluster = self.cluster
        members = {
            section: {name: member.args for name, member in group.items()}
            for section, group in cluster._members.items()
        }
        site = backends.site_of(Declared(cluster.name, self.args, **members, existing=cluster._existing))
        mismatch = rules.operator_mismatch(self.args, cluster._operator.version if cluster._operator else None)
        report(rules.located(backends.check(site) + mismatch, cluster._locate))
        return site

    def _namespace_creator(self) -> "Sealing | None":
        """An earlier cluster of this program that creates the same namespace."""
        operator = self.args.operator
        for other in self._earlier:
            is_same_namespace = as_given(other.args.namespace) == as_given(self.args.namespace)
            is_same_kubernetes = provider_of(other.cluster) is provider_of(self.cluster)
            if self.cluster._existing or other.cluster._existing or not (is_same_namespace and is_same_kubernetes):
                continue
            if other.args.operator == operator and backends.BACKENDS[operator].is_alone_in_namespace:
                raise pulumi.RunError(
                    f"{self.cluster._place}: {OPERATORS[operator].title} runs one cluster in a namespace, "
                    f"and {other.cluster.name!r} has this one. Choose another namespace."
                )
            if other.args.create_namespace:
                return other
        return None

    def _run(self) -> Run:
        # After an early seal, the program may still go on to create anything.
        supplies = other_resources.supplies() if self._is_program_over else {other_resources.ANYTHING}
        stack = f"{pulumi.get_project()}/{pulumi.get_stack()}"
        names = tuple(each.cluster.name for each in self._all)
        return Run(stack, names, self.cluster._operator is not None, pulumi.runtime.is_dry_run(), supplies)

    def seal(self) -> None:
        if self.is_sealed:
            return
        self.is_sealed = True
        cluster = self.cluster
        try:
            site = self._checked_site()
            if creator := self._namespace_creator():
                site = replace(site, cluster=self.args.model_copy(update={"create_namespace": False}))
            deployment = Deployment(site, cluster._components(), cluster._locate, cluster._team_id)
        except Exception as error:
            self.abort(error)
            raise
        self._deployment = deployment
        self._inspection = asyncio.ensure_future(deployment.inspect(self._run()))
        self._writing = asyncio.ensure_future(self._write(deployment, self._inspection, creator))
        runtime.count_as_request(self._watch_for_circles(self._writing))

    async def _write(self, deployment: Deployment, inspection: Waitable, creator: "Sealing | None") -> None:
        try:
            await inspection
            components = {component for each in self._all for component in each.cluster._components().values()}
            for other in self._all:
                # One that needs a cluster's outputs can only be inspected afterwards.
                if other._inspection and await promises.finishes_by_itself(other._inspection, components):
                    await other._inspection
            self._abort_at_a_circle()
            if creator:
                creator.seal()
            after = list(await creator.cluster.namespace.resources()) if creator else []
            await deployment.write(after, self._abort_at_a_circle_behind_the_namespace)
        except Exception as error:
            self._reject(error)

    def writing(self) -> list[Waitable]:
        return [self._writing] if self._writing else []

    @cached_property
    def _inputs(self) -> list[Waitable]:
        """The Outputs among the arguments, and the URNs of the components that will have objects."""
        sections = (self.cluster._members[section].values() for section in ("node_sets", "login_sets"))
        members = [member for section in sections for member in section]
        outputs = [*outputs_in([self.args, *(member.args for member in members)]), *(member.urn for member in members)]
        return list(filter(None, map(runtime.future_of, outputs)))

    def all_work(self) -> list[Waitable]:
        """All that the cluster is sure to wait for, also what its deployment has not come to yet."""
        waits_for_objects = self._deployment and self._deployment.waits_for_objects
        return [*self.writing(), *self._inputs] if waits_for_objects else self.writing()

    def _abort_at_a_circle(self) -> None:
        graph = WaitGraph()
        for each in self._all:
            if circle := graph.circle_from(work for work in each.all_work() if not work.done()):
                self.abort(promises.circle_error(each.cluster._place, circle))
                return

    async def _abort_at_a_circle_behind_the_namespace(self) -> None:
        """A resource that uses `cluster.namespace` waits for its other inputs only after the namespace exists."""
        if inputs := [work for work in self.all_work() if work is not self._writing and not work.done()]:
            await self.cluster.namespace.future()
            _, still_pending = await asyncio.wait(inputs, timeout=promises.POLL_SECONDS / 2)
            if still_pending:
                self._abort_at_a_circle()

    async def _watch_for_circles(self, writing: Waitable) -> None:
        while not (writing.done() or self.cluster._error or runtime.has_failed()):
            await asyncio.wait([writing], timeout=2 * promises.POLL_SECONDS)
            if not writing.done():
                self._abort_at_a_circle()

    def _reject(self, error: BaseException) -> None:
        for component in self.cluster._components().values():
            component._reject(error)

    def abort(self, error: BaseException) -> None:
        """Stop every cluster of the program. Cancelling a task would also cancel the Outputs that it awaits."""
        for each in self._all:
            each.is_sealed = True
            each._reject(error)
