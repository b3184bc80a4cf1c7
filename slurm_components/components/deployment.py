"""Writes a complete cluster, stage by stage."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import pulumi

from slurm_components import backends, rules
from slurm_components.backends.common import sharing, usage
from slurm_components.backends.common.objects import Object, Stage
from slurm_components.backends.common.trials import ASKING_VARIABLE
from slurm_components.components import external_members, pulumi_command, rehearsing, resource_hooks, resources, runtime
from slurm_components.components.base import Component, report
from slurm_components.components.earlier_state import UnreadableStateError
from slurm_components.components.target import NotKnownYetError, resolved, target_of
from slurm_components.components.untracked_objects import UntrackedObjects, provider_id
from slurm_components.components.waiting import wait_for
from slurm_components.deploy import outputs, rehearsal, revoking, survey, waits
from slurm_components.deploy.inspection import Inspection, inspect_joined, inspect_own
from slurm_components.deploy.member_writes import MemberWrites
from slurm_components.deploy.ownership import Ownership
from slurm_components.deploy.reloads import Reloads
from slurm_components.deploy.removal_drains import RemovalDrains
from slurm_components.findings import KeyPath
from slurm_components.kube.client import CLUSTER_SCOPED, Kube
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.target import Target
from slurm_components.model.site import Site
from slurm_components.rules.live import removals
from slurm_components.rules.snapshot import Run

_CLUSTER = ("cluster",)
_OUTPUT_WAIT = 60
_IMPORTED = ("ConfigMap", "Namespace", "PriorityClass", "ServiceAccount")


def _tell_of_denials(live: Inspection) -> None:
    """`report` tells the two messages apart: what lies outside the namespace does not change an edit's effect."""
    denied = live.found.skipped
    outside = sorted(each for each in denied if each in CLUSTER_SCOPED or each.startswith("CRD "))
    # A team is not expected to have these rights.
    if left_out := sorted(denied) if live.site.existing else outside:
        log = pulumi.log.info if live.site.existing else pulumi.log.warn
        log(f"Left out checks of {', '.join(left_out)}: access is denied.")
    if skipped := sorted(denied.keys() - left_out):
        pulumi.log.warn(f"Skipped checks of {', '.join(skipped)}: access is denied ({denied[skipped[0]]}).")


class Deployment:
    def __init__(
        self,
        site: Site,
        components: Mapping[KeyPath, Component],
        locate: rules.Locate,
        team_id: pulumi.Output[str] | None,
    ) -> None:
        """`team_id` is for a stack that joins an existing cluster, whose objects depend on what it finds there."""
        self.site, self.components, self.locate = site, components, locate
        self.cluster = components[_CLUSTER]
        self.team_id = team_id
        self.objects = [] if site.existing else backends.plan(site)
        # Here, so that a secret that is not set stops the run before anything is written.
        self.secrets = {item.role: resources.secret_data(item.secret) for item in self.objects if item.secret}
        self.live: Inspection | None = None
        """None where the cluster cannot be read, or is not involved."""
        self.ownership: Ownership | None = None
        self.member_writes: MemberWrites | None = None
        self.waits_for_objects = False
        """Whether the cluster's outputs come after all of its objects. Not so if the provider only writes files."""
        self.waking: asyncio.Task[None] | None = None
        self.context: str | None = None
        self.operation = pulumi_command.current()
        self.drains: RemovalDrains | None = None
        self.reloads: Reloads | None = None
        self.untracked_objects = UntrackedObjects(self.cluster)

    @property
    def _is_writing(self) -> bool:
        return self.operation == "up" and not pulumi.runtime.is_dry_run()

    async def _read_cluster(self, target: Target, namespace: str, run: Run) -> Inspection:
        site = self.site
        if self.team_id is not None:
            return await asyncio.to_thread(inspect_joined, target, namespace, site, run, await resolved(self.team_id))
        try:
            published = await resolved(sharing.published(site)) if site.conventions.is_configless else None
        except NotKnownYetError:
            if site.cluster.external_members:
                raise
            published = None
        live = await asyncio.to_thread(inspect_own, target, namespace, site, self.objects, run, published)
        return await asyncio.to_thread(revoking.with_revoked, live) if self.operation == "up" else live

    async def inspect(self, run: Run) -> None:
        """Compare the stack with the live cluster. During `up`, a cluster that cannot be read is an error."""
        try:
            target = await target_of(self.cluster)
            self.waits_for_objects = target is not None or runtime.is_mocked()
            if not target:
                return
            self.context = target.context
            namespace = await resolved(self.site.cluster.namespace)
            self.waking = asyncio.ensure_future(resources.wake_provider(self.cluster))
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
            is_needed = self.operation == "up" or (self.operation == "destroy" and not self.site.existing)
            if is_needed and (not run.is_preview or self.site.cluster.external_members):
                raise pulumi.RunError(f"Nothing was changed, since the cluster cannot be read: {error}") from None
            pulumi.log.warn(f"Skipped all checks against the live cluster: {error}")
            return
        live = self.live
        self.untracked_objects.use(live.kube)
        if self.operation == "up" and not self.site.existing and not live.snapshot.ledger.stack:
            run = replace(run, earlier_namespaces=await self._earlier_namespaces())
            self.live = live = replace(live, snapshot=replace(live.snapshot, run=run))
        if self.operation == "destroy" and not self.site.existing:  # a team's workers stay until their jobs end
            snapshot = await asyncio.to_thread(survey.with_jobs, live.kube, live.site, live.snapshot)
            report(rules.located(removals.destroyed(live.site, snapshot), self.locate))
        self._go_on_with(live)

    async def _earlier_namespaces(self) -> dict[str, str]:
        if "cluster-removed" in self.site.cluster.suppress:
            return {}
        try:
            return (await self.untracked_objects.state).namespaces
        except UnreadableStateError as error:
            raise pulumi.RunError(
                f"Nothing was changed. {error}, so a cluster in another namespace might be deleted. "
                "If this one is new, add 'cluster-removed' to cluster.suppress for one up."
            ) from None

    def _go_on_with(self, live: Inspection) -> None:
        """Go on with what the live cluster adds to the stack, unless a rule objects."""
        known = backends.check(self.site) if self.site.existing else []
        self.site, self.objects = live.site, live.objects
        self.ownership = Ownership(live.kube, live.site, live.found, live.snapshot)
        self.member_writes = MemberWrites(live, live.cluster) if live.cluster else None
        if self.operation != "up":
            return
        self.drains = RemovalDrains(live)
        _tell_of_denials(live)
        report(rules.located([each for each in live.findings() if each not in known], self.locate))

    def _is_importable(self, item: Object) -> bool:
        """Pulumi refuses to import what it would then replace, as it would most kinds over their defaults."""
        is_operators = item.is_of(backends.backend_of(self.site).custom_kinds)
        return item.import_if_present or item.is_extra or is_operators or item.kind in _IMPORTED

    def _existing(self, item: Object) -> str | None:
        """An import of what is already in the state does nothing, so this need not know the state."""
        if not self.live:
            return None
        found = self.live.found
        if item.kind == "Namespace":
            return found.namespace if found.get(item.kind, found.namespace) else None
        if item.kind in CLUSTER_SCOPED:
            return None
        is_live = self._is_importable(item) and not item.is_extra and found.get(item.kind, item.name)
        return f"{found.namespace}/{item.name}" if is_live else None

    async def _untracked_path(self, item: Object) -> str | None:
        """The path of a live object that the state lacks. To be quick, a later preview asks only of the likely ones."""
        if not self.live or self.operation != "up" or self._existing(item):
            return None
        is_first = not self.site.existing and not self.live.snapshot.ledger.stack
        if self._is_writing or is_first or item.is_extra or item.kind == "PriorityClass":
            return await self.untracked_objects.path_of(item.manifest, is_shared=item.kind == "Namespace")
        return None

    def _register(self, item: Object, after: list[pulumi.Resource], untracked: str | None) -> pulumi.Resource:
        owner = self.components[item.owner]
        name = "/".join(filter(None, (owner.pulumi_resource_name, item.role)))
        options = owner._child_options(after, main=item.is_main)
        options.hooks = resource_hooks.hooks(self.ownership, name, item) if self.ownership else None
        if untracked and self.live and not self._is_importable(item):
            options.hooks, untracked = resource_hooks.making_room(self.live.kube, name, item.kind, untracked), None
        elif self.live and self._is_writing and item.kind == "Job" and not item.is_extra:
            # A Job that is replaced may linger: state of the first format has it deleted in the foreground.
            path = self.live.kube.path("Job", item.name)
            options.hooks = resource_hooks.making_room(self.live.kube, name, item.kind, path)
        existing = self._existing(item) or (untracked and provider_id(untracked))
        resource = resources.register(name, item, self.secrets.get(item.role), options, existing)
        if not item.role:
            owner._resolve(object=resource, object_name=item.name)
        return resource

    async def _read(self, read: Callable[[Kube], str | None], what: str) -> str | None:
        """A value that the cluster supplies soon after its object is written."""
        patient = self.site.cluster.wait != "none" and self._is_writing
        deadline = time.monotonic() + patient * min(_OUTPUT_WAIT, self.site.cluster.wait_timeout)
        while self.live:
            with suppress(UnavailableError):
                if value := await asyncio.to_thread(read, self.live.kube):
                    return value
            if time.monotonic() >= deadline:
                break
            await asyncio.sleep(1)
        if patient and self.live:
            pulumi.log.warn(f"There is no {what} yet. The next up will fill it in.", self.cluster)
        return None

    async def _publish(self, last: pulumi.Resource | None) -> None:
        site, backend = self.site, backends.backend_of(self.site)
        addresses = {}
        for name, args in site.login_sets.items():
            read = partial(outputs.service_address, name=site.names.login_set(name, args))
            addresses[name] = await self._read(read, f"address for login set {name!r}")
            # On some back ends it has no object of its own.
            self.components["login_sets", name]._resolve(
                address=addresses[name], object=last, object_name=site.names.login_set(name, args)
            )
        token: Any = None
        if site.cluster.rest_api.token:
            token = pulumi.Output.secret(
                await self._read(partial(outputs.token, name=usage.token_secret(site)), "REST token")
            )
        self.cluster._resolve(
            partitions=list(site.partitions),
            endpoints=usage.endpoints(site),
            logins=addresses,
            log_in=usage.log_in(site, self.context, backend.shell(site), addresses),
            first_job=usage.to_paste(site, self.context, *backend.first_job(site)),
            state_claim=usage.state_claim(site),
            rest_token=token,
        )

    async def _await_stage(self, live: Inspection, stage: Stage) -> None:
        if stage == Stage.MEMBERS and self.ownership and not self.site.existing:
            await asyncio.to_thread(self.ownership.after_members)
        for condition in waits.conditions(live, stage, self.member_writes, self.drains, self.reloads):
            await wait_for(condition, self.site.cluster.wait_timeout, self.cluster)

    async def _rehearse(self, live: Inspection) -> set[str]:
        """Returns the fingerprints of all that the stack deploys."""
        trials, deployed = await rehearsing.trials_of(live, self.components.values()) or {}, live.note(rehearsal.NOTE)
        new = [trial for key, trial in trials.items() if key not in deployed]
        self.reloads = Reloads() if any(map(rehearsal.reads_slurm_conf, new)) else None
        if new and (self.site.cluster.rehearse or not self._is_writing):
            await rehearsing.rehearse(live, new, self.cluster, self.locate)
        return set(trials)

    async def write(self, after: list[pulumi.Resource], once_namespace_exists: Callable[[], Awaitable[None]]) -> None:
        self.cluster._stop_if_aborted()
        if self.drains and self._is_writing:
            await asyncio.to_thread(self.drains.reopen)
        try:
            after = await self._write_namespace(after)
            await once_namespace_exists()
            await self._write_other_stages(after)
        except Exception:
            if self.drains and self.drains.has_closed:
                await asyncio.to_thread(self.drains.reopen)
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
        untracked = await asyncio.gather(*map(self._untracked_path, objects))
        self.cluster._stop_if_aborted()
        held_back: dict[KeyPath, list[pulumi.Resource]] = defaultdict(list)
        written = []
        for item, path in zip(objects, untracked, strict=True):
            written.append(self._register(item, [*after, *held_back[item.owner]], path))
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
        name_and_urns = pulumi.Output.all(self.site.cluster.namespace, *(resource.urn for resource in after))
        self.cluster._resolve(namespace=name_and_urns.apply(lambda values: values[0]))
        return after

    async def _write_other_stages(self, after: list[pulumi.Resource]) -> None:
        """A stage depends on the one before it, and during `up` also waits until that one runs."""
        self.cluster._stop_if_aborted()
        is_asked_to_rehearse = self.operation == "up" and bool(os.environ.get(ASKING_VARIABLE))
        rehearsed = set[str]()
        if self.live and (self._is_writing or is_asked_to_rehearse):
            rehearsed = await self._rehearse(self.live)
        for stage in Stage:
            if stage != Stage.NAMESPACE:
                after = await self._write_stage(stage, after)
            if self.live and self._is_writing:
                await self._await_stage(self.live, stage)
        self.cluster._stop_if_aborted()
        if self.live and self._is_writing and rehearsed != self.live.note(rehearsal.NOTE):
            await asyncio.to_thread(self.live.write_note, rehearsal.NOTE, rehearsed)
        if self.live and self.site.cluster.external_members and not self.site.existing:
            external_members.register(self.cluster, self.live.snapshot.sharing.members)
        for resource in after if self.waits_for_objects else ():
            await resource.urn.future()
        last = after[-1] if after else None  # a team's stack has no object where it cannot read the cluster
        await self._publish(last)
        self._resolve_rest(last)

    def _resolve_rest(self, last: pulumi.Resource | None) -> None:
        for component in self.components.values():
            component._resolve(object=last, object_name=None)
