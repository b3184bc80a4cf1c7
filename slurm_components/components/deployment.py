"""Writes a complete cluster, stage by stage."""

import asyncio
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import pulumi

from slurm_components import backends, rules
from slurm_components.backends.common import usage
from slurm_components.backends.common.conditions import Progress
from slurm_components.backends.common.objects import Object, Stage
from slurm_components.components import guard, resources, sdk_shortcuts
from slurm_components.components.base import Component, report
from slurm_components.components.target import NotKnownYetError, resolved, target_of
from slurm_components.components.waiting import wait_for
from slurm_components.deploy import outputs, survey, waits
from slurm_components.deploy.ownership import Ownership
from slurm_components.findings import KeyPath
from slurm_components.kube.client import Kube, Target
from slurm_components.kube.errors import UnavailableError
from slurm_components.model.site import Site
from slurm_components.rules.snapshot import Run

_CLUSTER = ("cluster",)
_OUTPUT_WAIT = 60


def _has_other_resources() -> bool:
    """The library imports no provider's SDK, and a program's own resources all come from one."""
    return any(name.startswith(("pulumi_", "pulumiverse_")) for name in sys.modules.copy())


class Deployment:
    def __init__(self, site: Site, components: Mapping[KeyPath, Component], locate: rules.Locate) -> None:
        self.site, self.components, self.locate = site, components, locate
        self.cluster = components[_CLUSTER]
        self.objects = backends.plan(site)
        # Here, so that a secret that is not set stops the run before anything is written.
        self.secrets = {item.role: resources.secret_data(item.secret) for item in self.objects if item.secret}
        self.live: Ownership | None = None
        """None where the cluster cannot be read, or is not involved."""
        self.waking: asyncio.Task[None] | None = None
        self.context: str | None = None

    def _read_cluster(self, target: Target, namespace: str, run: Run) -> Ownership:
        kube = survey.connect(target, namespace, self.site)
        found = survey.survey(kube, self.site, self.objects)
        if not run.is_preview:
            survey.require_essentials(self.site, found)
        return Ownership(kube, self.site, found, survey.take_snapshot(kube, self.site, self.objects, found, run))

    async def inspect(self, clusters: tuple[str, ...], installs_operator: bool) -> None:
        """Compare the stack with the live cluster. During `up`, a cluster that cannot be read is an error."""
        stack, is_preview = f"{pulumi.get_project()}/{pulumi.get_stack()}", pulumi.runtime.is_dry_run()
        run = Run(stack, clusters, installs_operator, is_preview, _has_other_resources())
        try:
            if not (target := await target_of(self.cluster)):
                return
            self.context = target.context
            namespace = await resolved(self.site.cluster.namespace)
            self.waking = asyncio.ensure_future(resources.wake_provider(self.cluster))
            self.live = await asyncio.to_thread(self._read_cluster, target, namespace, run)
        except NotKnownYetError:
            note = (
                "Skipped checks against the live cluster, which will run during up: its provider or namespace is new."
            )
            pulumi.log.info(note)
            return
        except UnavailableError as error:
            if not pulumi.runtime.is_dry_run():
                raise pulumi.RunError(f"Nothing was changed, since the cluster cannot be read: {error}") from None
            pulumi.log.warn(f"Skipped all checks against the live cluster: {error}")
            return
        if skipped := self.live.found.skipped:
            pulumi.log.warn(f"Skipped checks of {', '.join(sorted(skipped))}: access is denied.")
        report(rules.located(backends.check_live(self.site, self.live.snapshot), self.locate))

    def _existing(self, item: Object) -> str | None:
        """An import of what is already in the state does nothing, so this need not know the state."""
        if not self.live:
            return None
        found = self.live.found
        if item.kind == "Namespace":
            return found.namespace if found.get(item.kind, found.namespace) else None
        # Pulumi refuses to replace what it is told to import, so only kinds that are updated in place.
        in_place = item.import_if_present or item.kind == "ConfigMap" or item.takes_over
        is_live = in_place and not item.is_extra and found.get(item.kind, item.name)
        return f"{found.namespace}/{item.name}" if is_live else None

    def _register(self, item: Object, after: list[pulumi.Resource]) -> pulumi.Resource:
        owner = self.components[item.owner]
        name = "/".join(filter(None, (owner.pulumi_resource_name, item.role)))
        options = owner._child_options(after, main=item.is_main)
        options.hooks = guard.hooks(self.live, name, item) if self.live else None
        resource = resources.register(name, item, self.secrets.get(item.role), options, self._existing(item))
        if not item.role:
            owner._resolve(object=resource, object_name=item.name)
        return resource

    async def _read(self, read: Callable[[Kube], str | None], what: str) -> str | None:
        """A value that the cluster supplies soon after its object is written."""
        patient = self.site.cluster.wait != "none" and not pulumi.runtime.is_dry_run()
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

    async def _publish(self, last: pulumi.Resource) -> None:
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

    async def _await_stage(self, live: Ownership, stage: Stage) -> None:
        if stage == Stage.MEMBERS:
            await asyncio.to_thread(live.after_members)
        written = [item for item in self.objects if item.stage <= stage]
        for condition in waits.conditions(Progress(live.kube, self.site, live.snapshot, stage, written)):
            await wait_for(condition, self.site.cluster.wait_timeout, self.cluster)

    async def write(self, after: list[pulumi.Resource]) -> None:
        """A stage depends on the one before it, and during `up` also waits until that one runs."""
        namespace = self.site.cluster.namespace
        for stage in Stage:
            objects = [item for item in self.objects if item.stage == stage]
            with sdk_shortcuts.registering():
                written = [self._register(item, after) for item in objects]
            after = written or after
            if stage == Stage.NAMESPACE:
                # The name, as a value that makes whatever uses it wait for the namespace.
                self.cluster._resolve(
                    namespace=pulumi.Output.all(namespace, *(r.urn for r in after)).apply(lambda v: v[0])
                )
            if self.live and not pulumi.runtime.is_dry_run():
                for resource in written:
                    await resource.urn.future()
                await self._await_stage(self.live, stage)
        await self._publish(after[-1])
        self.cluster._resolve(object=after[-1])
