"""Takes a cluster from the program's end through its checks to its deployment, beside the program's other clusters."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import pulumi

from slurm_components import backends, rules
from slurm_components.components import other_resources, runtime, standstill
from slurm_components.components.base import report
from slurm_components.components.deployment import Deployment
from slurm_components.components.target import provider_of
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.inputs import as_given, outputs_in
from slurm_components.model.operators import OPERATORS
from slurm_components.model.stack import Declared, Stack
from slurm_components.rules.snapshot import Run

if TYPE_CHECKING:
    from slurm_components.components.cluster import Cluster

_TARGET_SECONDS = 3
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
            self._early_watch = asyncio.ensure_future(self._watch_for_an_early_await())

    def _with_plain_namespace(self, args: ClusterArgs) -> ClusterArgs:
        """`namespace=first.namespace` is resolved here, so that this cluster is checked before the first is written."""
        for other in () if self.cluster._existing else self._earlier:
            if as_given(args.namespace) is other.cluster.namespace:
                return args.model_copy(update={"namespace": other.args.namespace})
        return args

    def _stand_still(self, message: str) -> None:
        error = pulumi.RunError(f"{self.cluster._place}: {message} If it is only slow, raise wait_timeout.")
        if standstill.is_certain():
            self.abort(error)
        else:
            pulumi.log.warn(str(error))

    async def _watch_for_an_early_await(self) -> None:
        if await standstill.watch(lambda: self.is_sealed, lambda: True, self.args.wait_timeout / 10) is not None:
            self._stand_still(
                "the program stands still before its end, as when it awaits an output of this cluster, which is "
                "written only afterwards. Call cluster.seal() before you await it, or use apply."
            )

    def _end(self, crash: BaseException | None) -> None:
        if crash is not None:
            self.abort(crash)
            return
        self._is_program_over = True
        try:
            self.seal()
        except Exception:  # every promise has failed with this error, which is how the engine learns of it
            return

    def _checked_stack(self) -> Stack:
        cluster = self.cluster
        members = {
            section: {name: member.args for name, member in group.items()}
            for section, group in cluster._members.items()
        }
        stack = backends.stack_of(Declared(cluster.name, self.args, **members, existing=cluster._existing))
        mismatch = rules.operator_mismatch(self.args, cluster._operator.version if cluster._operator else None)
        report(rules.located(backends.check(stack) + mismatch, cluster._locate))
        return stack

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
            stack = self._checked_stack()
            if creator := self._namespace_creator():
                stack = replace(stack, cluster=self.args.model_copy(update={"create_namespace": False}))
            deployment = Deployment(stack, cluster._components(), cluster._locate, cluster._team_id, len(self._earlier))
        except Exception as error:
            self.abort(error)
            raise
        self._deployment = deployment
        self._inspection = asyncio.ensure_future(deployment.inspect(self._run()))
        self._writing = asyncio.ensure_future(self._write(deployment, self._inspection, creator))
        runtime.count_as_request(self._watch_for_circles(self._writing))

    async def _write(self, deployment: Deployment, inspection: "asyncio.Task[None]", creator: "Sealing | None") -> None:
        try:
            await inspection
            for other in self._all:
                await other._pass_inspection()
            if creator:
                creator.seal()
            after = list(await creator.cluster.namespace.resources()) if creator else []
            await deployment.write(after)
        except Exception as error:
            self._reject(error)

    async def _pass_inspection(self) -> None:
        """Unless its provider or its namespace is slow to come. Those may be waiting for another cluster."""
        if self._inspection and self._deployment:
            has_target = asyncio.ensure_future(self._deployment.has_target.wait())
            await asyncio.wait([self._inspection, has_target], timeout=_TARGET_SECONDS, return_when="FIRST_COMPLETED")
            has_target.cancel()
            if self._deployment.has_target.is_set() or self._inspection.done():
                await self._inspection

    def _is_asking_kubernetes(self) -> bool:
        if not self._deployment or not self._inspection:
            return False
        is_inspecting = self._deployment.has_target.is_set() and not self._inspection.done()
        return is_inspecting or self._deployment.is_rehearsing

    async def _watch_for_circles(self, writing: "asyncio.Task[None]") -> None:
        """The SDK waits for this, and so for the whole cluster."""
        sections = (self.cluster._members[section].values() for section in ("node_sets", "login_sets"))
        members = [member for section in sections for member in section]
        outputs = [*outputs_in([self.args, *(member.args for member in members)])]
        outputs += [member.urn for member in members if member._given.depends_on]
        inputs, has_begun = list(map(standstill.has_arrived, outputs)), standstill.has_arrived(self.cluster.urn)

        def is_over() -> bool:
            return writing.done() or bool(self.cluster._error) or runtime.has_failed()

        def is_held_up() -> bool:
            lacks_input = has_begun.done() and not all(each.done() for each in inputs)
            return lacks_input and not any(each._is_asking_kubernetes() for each in self._all)

        watching = asyncio.ensure_future(standstill.watch(is_over, is_held_up, self.args.wait_timeout / 10))
        await asyncio.wait([watching, writing], return_when="FIRST_COMPLETED")
        if watching.done() and (waiting := watching.result()) is not None:
            self._stand_still(
                "the cluster waits for an Output among its arguments, and nothing moves. These may wait for each "
                f"other in a circle: {', '.join([standstill.title(self.cluster), *waiting])}. A cluster is ready "
                "only after all of its members, so what a member uses cannot wait for the cluster. Remove that "
                "depends_on or Output. To put a resource into the cluster's namespace, use cluster.namespace."
            )
        watching.cancel()
        while not is_over():
            await asyncio.wait([writing], timeout=1)

    def _reject(self, error: BaseException) -> None:
        for component in self.cluster._components().values():
            component._reject(error)

    def abort(self, error: BaseException) -> None:
        """Stop every cluster of the program. Cancelling a task would also cancel the Outputs that it awaits."""
        for each in self._all:
            each.is_sealed = True
            each._reject(error)
