"""Finds objects that exist already, although the stack's state does not have them.

A `destroy` retains some, a killed `up` leaves some, and Helm made others. From release 4.29 the provider refuses to
create such an object, and its preview does not show that. So they are imported, or else made anew.
"""

import asyncio
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import Any

import pulumi

from slurm_components.components import earlier_state
from slurm_components.components.earlier_state import EarlierState, UnreadableStateError
from slurm_components.components.target import NotKnownYetError, resolved, target_of
from slurm_components.components.threads import begin, in_thread
from slurm_components.kube import field_managers
from slurm_components.kube.client import Kube, Listed
from slurm_components.kube.errors import UnavailableError
from slurm_components.model.inputs import holds_output
from slurm_components.model.plain_data import Json


def provider_id(path: str) -> str:
    *_, scope, namespace, _, name = f"/{path}".split("/")
    return f"{namespace}/{name}" if scope == "namespaces" else name


class UntrackedObjects:
    """In the cluster that a component's provider targets. It asks once for each kind."""

    def __init__(self, component: pulumi.Resource) -> None:
        self._component = component
        self._state: Future[EarlierState] | None = None
        self._listings: dict[tuple[str, str, str], asyncio.Future[dict[str, Listed]]] = {}

    async def state(self) -> EarlierState:
        """Only if it is needed, since the engine loads the whole state again."""
        self._state = self._state or begin(earlier_state.read)
        return await asyncio.wrap_future(self._state)

    @cached_property
    def _kube(self) -> asyncio.Future[Kube | None]:
        async def connect() -> Kube | None:
            target = await target_of(self._component)
            return await in_thread(Kube, target, "default") if target else None

        return asyncio.ensure_future(connect())

    def use(self, kube: Kube) -> None:
        """A connection that is already made."""
        self._kube = asyncio.ensure_future(asyncio.sleep(0, kube))

    async def _is_known(self, kind: str, namespace: str, name: str) -> bool:
        return not (await self.state()).objects.isdisjoint({(kind, name), (kind, f"{namespace}/{name}")})

    async def id_of(self, manifest: Json, even_if_tracked: bool = False) -> str | None:
        """As the provider writes it."""
        path = await self.path_of(manifest, even_if_tracked)
        return path and provider_id(path)

    async def _place(self, manifest: Json) -> list[str]:
        metadata = manifest["metadata"]
        where = [manifest["apiVersion"], manifest["kind"], metadata.get("namespace") or "default", metadata.get("name")]
        return list(await resolved(where) if holds_output(where) else where)

    async def live_object(self, manifest: Json) -> Listed | None:
        # If it cannot be told, the provider will say what is wrong.
        with suppress(NotKnownYetError, UnavailableError):
            version, kind, namespace, name = await self._place(manifest)
            if not (kube := await self._kube):
                return None
            if (key := (version, kind, namespace)) not in self._listings:
                self._listings[key] = asyncio.ensure_future(in_thread(kube.listing, *key))
            return (await self._listings[key]).get(name)
        return None

    async def path_of(self, manifest: Json, even_if_tracked: bool = False) -> str | None:
        """None unless the object is live and not in the state."""
        with suppress(UnreadableStateError):
            if (live := await self.live_object(manifest)) and (
                even_if_tracked or not await self._is_known(*(await self._place(manifest))[1:])
            ):
                return live.path
        return None

    async def is_the_librarys(self, kind: str, live: Listed) -> bool:
        """Whether the state has it as a part of a cluster."""
        try:
            return (kind, provider_id(live.path)) in (await self.state()).objects_of_clusters
        except UnreadableStateError:
            return field_managers.is_pulumis(live.item)

    async def id_of_release(self, namespace: Any, name: Any) -> str | None:
        with suppress(NotKnownYetError, UnavailableError, UnreadableStateError):
            namespace, name = await resolved([namespace, name])
            if (kube := await self._kube) and not await self._is_known("Release", namespace, name):
                has_records = await in_thread(kube.has_release, namespace, name)
                return f"{namespace}/{name}" if has_records else None
        return None
