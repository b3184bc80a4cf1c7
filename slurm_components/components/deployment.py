"""Writes a complete cluster, stage by stage."""

import asyncio
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import pulumi

from slurm_components import checks
from slurm_components.checks.facts import Facts
from slurm_components.components import economy, resources
from slurm_components.components.base import Component, report
from slurm_components.components.guard import Guard
from slurm_components.components.target import NotKnownYetError, resolved, target_of
from slurm_components.components.waiting import wait_for
from slurm_components.findings import KeyPath
from slurm_components.live import outputs, readiness
from slurm_components.live.kube import Kube, UnavailableError
from slurm_components.live.survey import ESSENTIAL, survey
from slurm_components.model.site import Site
from slurm_components.operators import plan, usage
from slurm_components.operators.objects import Object, Stage
from slurm_components.operators.slinky.controller import token_secret

_CLUSTER = ("cluster",)
_OUTPUT_WAIT = 60


def _has_other_resources() -> bool:
    """The library imports no provider's SDK, and a program's own resources all come from one."""
    return any(name.startswith(("pulumi_", "pulumiverse_")) for name in sys.modules.copy())


class Deployment:
    def __init__(self, site: Site, components: Mapping[KeyPath, Component], locate: checks.Locate) -> None:
        self.site, self.components, self.locate = site, components, locate
        self.cluster = components[_CLUSTER]
        self.objects = plan(site)
        # Here, so that a secret that is not set stops the run before anything is written.
        self.secrets = {item.role: resources.secret_data(item.secret) for item in self.objects if item.secret}
        self.kube: Kube | None = None
        self.guard: Guard | None = None
        self.waking: asyncio.Task[None] | None = None
        self.context: str | None = None
        self.facts = Facts()

    async def inspect(self, clusters: tuple[str, ...], installs_operator: bool) -> None:
        """Compare the stack with the live cluster. During `up`, a cluster that cannot be read is an error."""
        try:
            if not (target := await target_of(self.cluster)):
                return
            self.context = target.context
            namespace = await resolved(self.site.cluster.namespace)
            self.waking = asyncio.ensure_future(resources.wake_provider(self.cluster))
            kube = await asyncio.to_thread(Kube, target, namespace, self.site.cluster.operator)
            stack = f"{pulumi.get_project()}/{pulumi.get_stack()}"
            self.facts = await asyncio.to_thread(survey, kube, self.site, self.objects, stack)
            if not pulumi.runtime.is_dry_run() and (denied := [k for k in ESSENTIAL if k in self.facts.skipped]):
                raise UnavailableError(self.facts.skipped[denied[0]])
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
        self.facts.is_preview, self.facts.has_other_resources = pulumi.runtime.is_dry_run(), _has_other_resources()
        self.facts.declared_clusters, self.facts.installs_operator = clusters, installs_operator
        self.kube, self.guard = kube, Guard(kube, self.site, self.facts)
        if skipped := self.facts.skipped.keys() - {"jobs"}:
            pulumi.log.warn(f"Skipped checks of {', '.join(sorted(skipped))}: access is denied.")
        report(checks.located(checks.check_live(self.site, self.facts), self.locate))

    def _existing(self, item: Object) -> str | None:
        """An import of what is already in the state does nothing, so this need not know the state."""
        if not self.kube:
            return None
        if item.kind == "Namespace":
            return self.kube.namespace if self.facts.get(item.kind, self.kube.namespace) else None
        # Pulumi refuses to replace what it is told to import, so only kinds that are updated in place.
        in_place = item.lasting or item.kind == "ConfigMap" or item.is_operators
        is_live = in_place and not item.is_extra and self.facts.get(item.kind, item.name)
        return f"{self.kube.namespace}/{item.name}" if is_live else None

    def _register(self, item: Object, after: list[pulumi.Resource]) -> pulumi.Resource:
        owner = self.components[item.owner]
        name = "/".join(filter(None, (owner.pulumi_resource_name, item.role)))
        options = owner._child_options(after, main=item.role in ("", "controller"))
        options.hooks = self.guard.hooks(name, item) if self.guard else None
        resource = resources.register(name, item, self.secrets.get(item.role), options, self._existing(item))
        if not item.role:
            owner._keep(object=resource, object_name=item.name)
        return resource

    async def _read(self, read: Callable[[Kube], str | None], what: str) -> str | None:
        """A value that the operator supplies soon after its object is written."""
        patient = self.site.cluster.wait != "none" and not pulumi.runtime.is_dry_run()
        deadline = time.monotonic() + patient * min(_OUTPUT_WAIT, self.site.cluster.wait_timeout)
        while self.kube:
            with suppress(UnavailableError):
                if value := await asyncio.to_thread(read, self.kube):
                    return value
            if time.monotonic() >= deadline:
                break
            await asyncio.sleep(1)
        if patient and self.kube:
            pulumi.log.warn(f"There is no {what} yet. The next up will fill it in.", self.cluster)
        return None

    async def _publish(self, last: pulumi.Resource) -> None:
        site = self.site
        addresses = {}
        for name, args in site.login_sets.items():
            read = partial(outputs.service_address, name=site.names.login_set(name, args))
            addresses[name] = await self._read(read, f"address for login set {name!r}")
            # On Soperator it has no object of its own.
            self.components["login_sets", name]._keep(
                address=addresses[name], object=last, object_name=site.names.login_set(name, args)
            )
        token: Any = None
        if site.cluster.rest_api.token:
            token = pulumi.Output.secret(
                await self._read(partial(outputs.token, name=token_secret(site)), "REST token")
            )
        self.cluster._keep(
            partitions=list(site.partitions),
            endpoints=usage.endpoints(site),
            logins=addresses,
            log_in=usage.log_in(site, self.context, addresses),
            first_job=usage.first_job(site, self.context),
            state_claim=usage.state_claim(site),
            rest_token=token,
        )

    async def write(self, after: list[pulumi.Resource]) -> None:
        """A stage depends on the one before it, and during `up` also waits until that one runs."""
        namespace = self.site.cluster.namespace
        for stage in Stage:
            objects = [item for item in self.objects if item.stage == stage]
            with economy.registering():
                written = [self._register(item, after) for item in objects]
            after = written or after
            if stage == Stage.NAMESPACE:
                # The name, as a value that makes whatever uses it wait for the namespace.
                self.cluster._keep(
                    namespace=pulumi.Output.all(namespace, *(r.urn for r in after)).apply(lambda v: v[0])
                )
            if self.kube and not pulumi.runtime.is_dry_run():
                for resource in written:
                    await resource.urn.future()
                if stage == Stage.MEMBERS and self.guard:
                    await asyncio.to_thread(self.guard.after_members)
                for condition in readiness.conditions(self.kube, self.site, self.facts, stage, objects):
                    await wait_for(condition, self.site.cluster.wait_timeout, self.cluster)
        await self._publish(after[-1])
        self.cluster._keep(object=after[-1])
