"""Writes a complete cluster, stage by stage."""

import asyncio
import base64
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import pulumi

from slurm_components import backends, rules
from slurm_components.backends.shared import agent, sharing, usage
from slurm_components.backends.shared.conditions import Condition, Progress
from slurm_components.backends.shared.hooks import Hook
from slurm_components.backends.shared.labels import GENERATION_ANNOTATION
from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.backends.shared.trials import ASKING_VARIABLE
from slurm_components.components import declarations, external_members, rehearsing, resources, runtime
from slurm_components.components.base import Component, report
from slurm_components.components.earlier_state import UnreadableStateError
from slurm_components.components.hooks import back_end_move, last_look, ledger_entries
from slurm_components.components.hooks.binding import BoundHook, binding
from slurm_components.components.hooks.member_upgrades import Upgrades
from slurm_components.components.hooks.predecessors import Predecessors
from slurm_components.components.hooks.removal_drains import RemovalDrains
from slurm_components.components.target import NotKnownYetError, resolved, target_of
from slurm_components.components.threads import in_thread
from slurm_components.components.untracked_objects import UntrackedObjects
from slurm_components.components.waiting import wait_for
from slurm_components.findings import KeyPath
from slurm_components.kube.client import CLUSTER_SCOPED, Kube
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import dig
from slurm_components.kube.target import Target
from slurm_components.live import ledger, moves, outputs, waits
from slurm_components.live.inspection import Inspection, inspect_joined, inspect_own
from slurm_components.model.inputs import holds_output
from slurm_components.model.plain_data import merge
from slurm_components.model.stack import Stack
from slurm_components.rehearsal import judging
from slurm_components.rules.live import drift
from slurm_components.rules.snapshot import ForeignObject, Run

_CLUSTER = ("cluster",)
_OUTPUT_WAIT = 60


def _tell_of_denials(live: Inspection) -> None:
    """`report` tells the two messages apart: what lies outside the namespace does not change an edit's effect."""
    denied = live.found.skipped
    outside = sorted(each for each in denied if each in CLUSTER_SCOPED or each.startswith("CRD "))
    # A team is not expected to have these rights.
    if left_out := sorted(denied) if live.stack.existing else outside:
        log = pulumi.log.info if live.stack.existing else pulumi.log.warn
        log(f"Left out checks of {', '.join(left_out)}: access is denied.")
    if skipped := sorted(denied.keys() - left_out):
        pulumi.log.warn(f"Skipped checks of {', '.join(skipped)}: access is denied ({denied[skipped[0]]}).")


def _with_new_key(live: Inspection, item: Object) -> Object:
    """A generated key is left alone, unless the live one is of another generation."""
    if not item.secret or not item.secret.generation or "Secret" in live.found.skipped:
        return item
    generation = dig(live.found.get("Secret", item.name), "metadata", "annotations", GENERATION_ANNOTATION) or "1"
    return item if generation == str(item.secret.generation) else replace(item, ignore=(), import_if_present=False)


class Deployment:
    def __init__(
        self,
        stack: Stack,
        components: Mapping[KeyPath, Component],
        locate: rules.Locate,
        team_id: pulumi.Output[str] | None,
        position: int,
    ) -> None:
        """`team_id` is for a stack that joins an existing cluster. `position` is among the program's clusters."""
        self.stack, self.components, self.locate = stack, components, locate
        self.declared = stack
        """`stack` will also hold what the live cluster adds."""
        self.cluster = components[_CLUSTER]
        self.team_id = team_id
        self.objects = [] if stack.existing else backends.plan(stack)
        # Here, so that a secret that is not set stops the run before anything is written.
        self.secrets = {item.role: resources.secret_data(item.secret) for item in self.objects if item.secret}
        self.live: Inspection | None = None
        """None where the cluster cannot be read, or is not involved."""
        self.waits_for_objects = False
        """Whether the cluster's outputs come after all of its objects. Not so if the provider only writes files."""
        self.has_target = asyncio.Event()
        """Set once the provider and the namespace are known, after which no Output can hold the inspection up."""
        self.is_rehearsing = False
        self.context: str | None = None
        self.stack_name = f"{pulumi.get_project()}/{pulumi.get_stack()}"
        self.mark = ledger.mark(self.stack_name, stack.name)
        self.drains: RemovalDrains | None = None
        self.upgrades: Upgrades | None = None
        self.hook_scope = f"slurm/{position}"
        """The same in each run, since the engine writes its whole state anew for each resource whose hooks change."""
        self.hooks: list[BoundHook] = []
        self.predecessors: Predecessors | None = None
        self.untracked_objects = UntrackedObjects(self.cluster)

    @property
    def _is_writing(self) -> bool:
        return not pulumi.runtime.is_dry_run()

    async def _read_cluster(self, target: Target, namespace: str, run: Run) -> Inspection:
        stack = self.stack
        if self.team_id is not None:
            return await in_thread(inspect_joined, target, namespace, stack, run, await resolved(self.team_id))
        try:
            published = await resolved(sharing.published(stack)) if stack.conventions.is_configless else None
        except NotKnownYetError:
            if stack.cluster.external_members:
                raise
            published = None
        return await in_thread(inspect_own, target, namespace, stack, self.objects, run, published)

    async def inspect(self, run: Run) -> None:
        """Compare the stack with the live cluster. During `up`, a cluster that cannot be read is an error."""
        try:
            target = await target_of(self.cluster)
            self.waits_for_objects = target is not None or runtime.is_mocked()
            if not target:
                return
            self.context = target.context
            namespace = await resolved(self.stack.cluster.namespace)
            self.has_target.set()
            self.live = await self._read_cluster(target, namespace, run)
        except NotKnownYetError:
            self.waits_for_objects = True
            note = (
                "Skipped checks against the live cluster, which will run during up: its provider or namespace is new."
            )
            pulumi.log.info(note)
            return
        except UnavailableError as error:
            # Without the others' members, a preview would show them as gone.
            if not run.is_preview or self.stack.cluster.external_members:
                raise pulumi.RunError(f"Nothing was changed, since the cluster cannot be read: {error}") from None
            pulumi.log.warn(f"Skipped all checks against the live cluster: {error}")
            return
        live = self.live
        self.untracked_objects.use(live.kube)
        if not self.stack.existing and not live.snapshot.ledger.stack:
            run = replace(run, earlier_namespaces=await self._earlier_namespaces())
        # A name that is an Output may wait for this very cluster, so that is checked just before its object is written.
        plain = [item for item in live.objects if not holds_output(item.name) and not self._has_other_home(item)]
        foreign = [*live.snapshot.foreign_objects, *await self._foreign_among(live, plain)]
        self.live = replace(live, snapshot=replace(live.snapshot, run=run, foreign_objects=foreign))
        self._go_on_with(self.live)

    def _has_other_home(self, item: Object) -> bool:
        """Whether its namespace is an Output, and not the cluster's."""
        home = item.manifest["metadata"].get("namespace")
        return item.is_extra and holds_output(home) and home is not self.stack.cluster.namespace

    async def _foreign_among(self, live: Inspection, objects: list[Object]) -> list[ForeignObject]:
        objects = [item for item in objects if item.kind != "Namespace"]
        listed = await asyncio.gather(*(self.untracked_objects.live_object(item.manifest) for item in objects))
        return [
            ForeignObject(item.owner, item.kind, found.item["metadata"]["name"])
            for item, found in zip(objects, listed, strict=True)
            if found and not ledger.is_ours(found.item, item, self.mark, live.snapshot.ledger, self.stack_name)
            if not moves.is_the_earlier_operators(live.snapshot.move, found.item)
            if not await self.untracked_objects.is_the_librarys(item.kind, found)
        ]

    async def _earlier_namespaces(self) -> dict[str, str]:
        if "cluster-removed" in self.stack.cluster.suppress:
            return {}
        try:
            return (await self.untracked_objects.state()).namespaces
        except UnreadableStateError as error:
            raise pulumi.RunError(
                f"Nothing was changed. {error}, so a cluster in another namespace might be deleted. "
                "If this one is new, add 'cluster-removed' to cluster.suppress for one up."
            ) from None

    def _go_on_with(self, live: Inspection) -> None:
        """Go on with what the live cluster adds to the stack, unless a rule objects."""
        known = backends.check(self.stack) if self.stack.existing else []
        self.stack, self.objects = (
            live.stack,
            [self._in_order_of_upgrade(live, _with_new_key(live, item)) for item in live.objects],
        )
        self.drains, self.upgrades = RemovalDrains(live), Upgrades(live) if live.cluster else None
        _tell_of_denials(live)
        report(rules.located([each for each in live.findings() if each not in known], self.locate))
        if self._is_writing:
            of_back_end = backends.backend_of(live.stack).hooks(self._progress(live, Stage.NAMESPACE))
            of_members = self.upgrades.hooks() if self.upgrades else ()
            hooks = (
                *back_end_move.hooks(live),
                *of_members,
                *self.drains.hooks(),
                *of_back_end,
                *ledger_entries.hooks(live),
            )
            self.hooks = list(map(self._bind, hooks))
            self.predecessors = Predecessors(self.hook_scope, live.kube, self.untracked_objects, self._await)

    def _bind(self, hook: Hook) -> BoundHook:
        return BoundHook(hook, self.stack, self.cluster, self.hook_scope)

    @staticmethod
    def _in_order_of_upgrade(live: Inspection, item: Object) -> Object:
        """Slurm's commands talk to a newer slurmctld, but not to an older one. So a running agent follows it."""
        old, new = (each.controller and each.controller.image for each in (live.snapshot.live, live.snapshot.planned))
        is_agent = (item.role, item.kind) == (agent.ROLE, "Deployment")
        has_run = live.found.get("ConfigMap", live.stack.names.of("declared"))
        return replace(item, stage=Stage.SLURMRESTD) if is_agent and has_run and old != new else item

    def _progress(self, live: Inspection, stage: Stage) -> Progress:
        written = [item for item in self.objects if item.stage <= stage]
        return Progress(
            live.kube, live.stack, live.snapshot, stage, written, self.upgrades.changed if self.upgrades else ()
        )

    def _is_importable(self, item: Object) -> bool:
        """Pulumi refuses to import what it would then replace, as it would most kinds over their defaults."""
        is_operators = item.is_of(backends.backend_of(self.stack).custom_kinds)
        return resources.is_imported_if_found(item) or item.is_extra or is_operators

    async def _id_to_import(self, item: Object) -> str | None:
        """An import of what the resource has already does nothing, so this seldom needs to know the state."""
        if not self.live or not self._is_importable(item):
            return None
        found = self.live.found
        if item.kind == "Namespace" and not item.is_extra and found.get(item.kind, found.namespace):
            return found.namespace
        is_ours_and_namespaced = not item.is_extra and item.kind not in CLUSTER_SCOPED
        if is_ours_and_namespaced and found.get(item.kind, item.name):
            return f"{found.namespace}/{item.name}"
        # To be quick, a later preview asks only about the likely ones.
        is_first = not self.stack.existing and not self.live.snapshot.ledger.stack
        if self._is_writing or is_first or item.is_extra or item.kind == "PriorityClass":
            even_if_tracked = is_ours_and_namespaced or item.kind == "Namespace"  # which other resources may share
            return await self.untracked_objects.id_of(item.manifest, even_if_tracked)
        return None

    def _name_of(self, item: Object) -> str:
        """Users' state holds it, so it must never change."""
        return "/".join(filter(None, (self.components[item.owner].pulumi_resource_name, item.role)))

    def _register(self, item: Object, after: list[pulumi.Resource], existing: str | None) -> pulumi.Resource:
        owner = self.components[item.owner]
        options = owner._child_options(after, main=item.is_main)
        own_hooks = ledger_entries.releasing(self.live, item) if self.live and self._is_writing else ()
        hooks = [each for each in self.hooks if each.hook.concerns(item)]
        hooks += map(self._bind, own_hooks)
        name, predecessors = self._name_of(item), None if self._is_importable(item) else self.predecessors
        options.hooks = binding(hooks, *[predecessors.hook_for(name, item)] if predecessors else [])
        if (
            (live := self.live)
            and not self._is_writing
            and moves.replaces_a_workload(live.snapshot.move, item, live.found.objects)
        ):
            # With a value that is not known, the provider does not try it on the object that `up` will have deleted.
            item = replace(
                item, manifest=merge(item.manifest, {"metadata": {"annotations": {moves.MOVED: pulumi.UNKNOWN}}})
            )
        resource = resources.register(name, item, self.secrets.get(item.role), options, existing, self.mark)
        if not item.role:
            owner._resolve(object=resource, object_name=item.name)
        return resource

    async def _read(self, read: Callable[[Kube], str | None], what: str) -> str | None:
        """A value that the cluster supplies soon after its object is written."""
        patient = self.stack.cluster.wait != "none" and self._is_writing
        deadline = time.monotonic() + patient * min(_OUTPUT_WAIT, self.stack.cluster.wait_timeout)
        while self.live:
            with suppress(UnavailableError):
                if value := await in_thread(read, self.live.kube):
                    return value
            if time.monotonic() >= deadline:
                break
            await asyncio.sleep(1)
        if patient and self.live:
            pulumi.log.warn(f"There is no {what} yet. The next up will fill it in.", self.cluster)
        return None

    async def _publish(self, last: pulumi.Resource | None) -> None:
        stack, backend = self.stack, backends.backend_of(self.stack)
        addresses = {}
        for name, args in stack.login_sets.items():
            read = partial(outputs.service_address, name=stack.names.login_set(name, args))
            addresses[name] = await self._read(read, f"address for login set {name!r}")
            # On some back ends it has no object of its own.
            self.components["login_sets", name]._resolve(
                address=addresses[name], object=last, object_name=stack.names.login_set(name, args)
            )
        token: Any = None
        if stack.cluster.rest_api.token:
            token = pulumi.Output.secret(
                await self._read(partial(outputs.token, name=usage.token_secret(stack)), "REST token")
            )
        host_keys = list(backend.host_keys(stack)) if not stack.existing else []
        read = partial(outputs.known_hosts, keys=host_keys, addresses=addresses)
        self.cluster._resolve(
            known_hosts=(await self._read(read, "SSH host key") if host_keys else None) or "",
            partitions=list(stack.partitions),
            endpoints=usage.endpoints(stack),
            logins=addresses,
            log_in=usage.log_in(stack, self.context, backend.shell(stack), addresses),
            first_job=usage.to_paste(stack, self.context, *backend.first_job(stack)),
            state_claim=usage.state_claim(stack),
            rest_token=token,
        )

    async def _await(self, conditions: Iterable[Condition]) -> None:
        for condition in waits.included(self.stack, conditions):
            await wait_for(condition, self.stack.cluster.wait_timeout, self.cluster)

    async def _rehearse(self, live: Inspection) -> tuple[set[str], bool]:
        """Returns the fingerprints of all that the stack deploys, and whether Slurm's files change."""
        trials, deployed = await rehearsing.trials_of(live, self.components.values()) or {}, live.note(judging.NOTE)
        new = [trial for key, trial in trials.items() if key not in deployed]
        restarts = live.snapshot.restarts_slurmctld
        of_slurmctld = judging.of_slurmctld(trials.values() if restarts else new)
        if (new or of_slurmctld) and (self.stack.cluster.rehearse or not self._is_writing):
            self.is_rehearsing = True
            judged = await rehearsing.rehearse(live, new, of_slurmctld, self.cluster, self.locate)
            self.is_rehearsing = False
            if of_slurmctld and restarts and self._is_writing:
                self.hooks.append(self._bind(last_look.before_a_restart(live, of_slurmctld, judged)))
        return set(trials), any(map(judging.reads_slurm_conf, new))

    def _start_times(self, live: Inspection) -> dict[str, int]:
        """When each worker last read its files."""
        with suppress(UnavailableError):
            if live.snapshot.pods_of("slurmd") and self.stack.cluster.wait != "none":
                return {node.name: node.started for node in self._progress(live, Stage.NAMESPACE).slurm.nodes()}
        return {}

    async def write(self, after: list[pulumi.Resource]) -> None:
        self.cluster._stop_if_aborted()
        if self.drains and self._is_writing:
            await in_thread(self.drains.reopen, is_written=False)
        try:
            await self._write_other_stages(await self._write_namespace(after))
        except Exception:
            if self.drains and self.drains.has_closed:
                await in_thread(self.drains.reopen, is_written=False)
            raise

    def _is_held_back(self, item: Object) -> bool:
        """A member's `depends_on` may name another member, so no earlier stage may wait for any of its objects."""
        return item.stage < Stage.MEMBERS and item.owner in self._members_with_dependencies

    @cached_property
    def _members_with_dependencies(self) -> set[KeyPath]:
        """A member without an object of its own is left out: its pods come with an earlier stage."""
        members = (item.owner for item in self.objects if item.is_main and item.owner != _CLUSTER)
        return {member for member in members if self.components[member]._given.depends_on}

    async def _register_stage(self, stage: Stage, after: list[pulumi.Resource]) -> list[pulumi.Resource]:
        objects = [
            item for item in self.objects if stage == (Stage.MEMBERS if self._is_held_back(item) else item.stage)
        ]
        if self.live and (late := [item for item in objects if holds_output(item.name) or self._has_other_home(item)]):
            snapshot = replace(self.live.snapshot, foreign_objects=await self._foreign_among(self.live, late))
            report(rules.located(rules.run([drift.not_adopted], self.stack, snapshot), self.locate))
        ids = await asyncio.gather(*map(self._id_to_import, objects))
        self.cluster._stop_if_aborted()
        held_back: dict[KeyPath, list[pulumi.Resource]] = defaultdict(list)
        written = []
        for item, existing in zip(objects, ids, strict=True):
            written.append(self._register(item, [*after, *held_back[item.owner]], existing))
            if self._is_held_back(item):
                held_back[item.owner].append(written[-1])
        return written

    async def _write_stage(self, stage: Stage, after: list[pulumi.Resource]) -> list[pulumi.Resource]:
        """Returns what the next stage depends on."""
        written = await self._register_stage(stage, after)
        for resource in written if self.live and self._is_writing else ():
            await resource.urn.future()
        self.cluster._stop_if_aborted()
        return written or after

    async def _write_namespace(self, after: list[pulumi.Resource]) -> list[pulumi.Resource]:
        if self.live and self._is_writing:
            await self.cluster.urn.future()  # what it depends on may create the namespace
        after = await self._write_stage(Stage.NAMESPACE, after)
        # The name, as a value that makes whatever uses it wait for the namespace.
        name_and_urns = pulumi.Output.all(self.stack.cluster.namespace, *(resource.urn for resource in after))
        self.cluster._resolve(namespace=name_and_urns.apply(lambda values: values[0]))
        return after

    async def _new_keys(self) -> dict[str, bytes]:
        """Those that this run writes, by the role of each one's Secret."""
        written = (item for item in self.objects if item.is_key and not item.ignore)
        data = {item.role: await resolved(self.secrets[item.role]) for item in written}
        return {role: base64.b64decode(text) for role, entries in data.items() for text in entries.values()}

    async def _write_other_stages(self, after: list[pulumi.Resource]) -> None:
        """A stage depends on the one before it, and during `up` also waits until that one runs."""
        self.cluster._stop_if_aborted()
        live, rehearsed, start_times = self.live, set[str](), {}
        if live and self._is_writing and not self.stack.existing:
            progress = self._progress(live, Stage.NAMESPACE)
            await self._await(backends.backend_of(self.stack).before_writing(progress, await self._new_keys()))
        if live and (self._is_writing or os.environ.get(ASKING_VARIABLE)):
            rehearsed, has_new_files = await self._rehearse(live)
            start_times = await in_thread(self._start_times, live) if has_new_files else {}
        await self._leave_to_the_operator()
        for stage in list(Stage)[1:]:
            after = await self._write_stage(stage, after)
            if stage == Stage.MEMBERS:
                await self._register_outside_members()
            if live and self._is_writing:
                await self._after_stage(live, stage, start_times)
        self.cluster._stop_if_aborted()
        if live and self._is_writing:
            await self._await(
                [Condition("the ledger to be written", partial(self._remember, live, rehearsed), wait="none")]
            )
        declarations.register(self.cluster, self.declared)
        for resource in after if self.waits_for_objects else ():
            await resource.urn.future()
        last = after[-1] if after else None  # a team's stack has no object where it cannot read the cluster
        await self._publish(last)
        self._resolve_rest(last)

    async def _after_stage(self, live: Inspection, stage: Stage, start_times: dict[str, int]) -> None:
        await self._await(waits.after_stage(live, self._progress(live, stage)))
        if stage == Stage.MEMBERS:
            await self._await([waits.reloads(self._progress(live, stage), start_times)] if start_times else [])
            if self.drains and self.drains.has_closed:
                await in_thread(self.drains.reopen, is_written=True)

    async def _leave_to_the_operator(self) -> None:
        if (live := self.live) and (move := live.snapshot.move):
            for item in moves.left_to_the_operator(self.stack, move, self.objects, live.found.objects, self.mark):
                # Under another name, so that a move back finds the state without them.
                options, name = self.components[item.owner]._child_options([], main=False), self._name_of(item)
                options.aliases = [pulumi.Alias(name=name)]
                await resources.register(f"{name}/left", item, None, options, None, self.mark).urn.future()

    async def _register_outside_members(self) -> None:
        if self.upgrades and self.stack.cluster.external_members and not self.stack.existing:
            for resource in list(external_members.register(self.cluster, self.upgrades, self._bind)):
                if self._is_writing:
                    await resource.urn.future()

    def _remember(self, live: Inspection, rehearsed: set[str]) -> None:
        if rehearsed != live.note(judging.NOTE):
            ledger_entries.write_note(live, judging.NOTE, rehearsed)
        if live.snapshot.move:
            ledger_entries.write_note(live, moves.NOTE, ())
        if self.upgrades:
            self.upgrades.remember()

    def _resolve_rest(self, last: pulumi.Resource | None) -> None:
        for component in self.components.values():
            component._resolve(object=last, object_name=None)
