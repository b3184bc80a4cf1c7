"""The values that a component hands out before it has them, and who waits for whom meanwhile.

A cluster is written after the program's end, so a program can make its resources wait for each other in a circle.
The SDK cannot see such a circle, and would hang.
"""

import asyncio
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, TypeAlias

import pulumi

from slurm_components.components import runtime

Waitable: TypeAlias = "asyncio.Future[Any]"
POLL_SECONDS = 0.5


class Promise(asyncio.Future[Any]):
    """One value of `owner`. Until `keep` is called, it waits for all that `blockers` returns."""

    def __init__(self, owner: pulumi.Resource, blockers: Callable[[], Iterable[Waitable]]) -> None:
        super().__init__()
        self.owner, self.blockers, self.has_value = owner, blockers, False

    def keep(self, value: Any) -> None:
        """A resource is handed out only once it is registered. Until then an error can still break a circle here."""
        self.has_value = True
        if not isinstance(value, pulumi.Resource):
            self.set_result(value)
            return

        def hand_out(registration: Waitable) -> None:
            if not registration.cancelled() and (error := registration.exception()):
                self.fail(error)
            elif not self.done():
                self.set_result(value)

        registration = asyncio.ensure_future(value.urn.future())
        registration.add_done_callback(hand_out)
        self.blockers = lambda: [registration]

    def fail(self, error: BaseException) -> None:
        if not self.done():
            self.set_exception(error)


def _waiter(task: Waitable) -> "Waitable | None":
    return getattr(task, "_fut_waiter", None)


def _set_by_registration(resource: pulumi.Resource) -> Iterator[Waitable]:
    # The other attributes of a program's own component are the outputs of other resources.
    has_own_outputs = isinstance(resource, pulumi.CustomResource) or runtime.is_remote(resource)
    for output in vars(resource).values() if has_own_outputs else [resource.urn]:
        if isinstance(output, pulumi.Output) and (future := runtime.future_of(output)):
            yield _waiter(future) or future


class WaitGraph:
    """What each future waits for at this moment. A wait for a thread or a timer has no edge, so no circle is false."""

    def __init__(self) -> None:
        self._resources = runtime.pending_registrations()
        self._set_by = {
            future: task for task, resource in self._resources.items() for future in _set_by_registration(resource)
        }
        self._set_by |= {future: task for task, future in runtime.pending_invokes().items()}

    def _awaited_by(self, future: Waitable) -> Iterator[Waitable]:
        awaited: Iterable[Waitable | None]
        if isinstance(future, Promise):
            awaited = future.blockers()
        elif isinstance(future, asyncio.Task):
            awaited = [_waiter(future)]
        else:  # one of `asyncio.gather`, or the Output of a resource or an invoke
            awaited = getattr(future, "_children", None) or [self._set_by.get(future)]
        return (each for each in awaited if each is not None and not each.done())

    def waits_for_a_promise(self, start: Waitable, owners: Collection[pulumi.Resource]) -> bool:
        """Whether `start` waits for a promise of one of `owners`, directly or through other futures."""
        seen, queue = {start}, [start]
        for future in queue:
            if isinstance(future, Promise) and future.owner in owners:
                return True
            new = set(self._awaited_by(future)) - seen
            seen |= new
            queue += new
        return False

    def circle_from(self, starts: Iterable[Waitable]) -> list[pulumi.Resource]:
        """The resources of a circle that one of `starts` leads to, each waiting for the next. Empty if none does."""
        finished: set[Waitable] = set()
        path: list[Waitable] = []
        unvisited = [iter(starts)]
        while unvisited:
            future = next(unvisited[-1], None)
            if future is None:
                unvisited.pop()
                finished.update(path[-1:])
                del path[-1:]
            elif future in path:
                return self._resources_on(path[path.index(future) :])
            elif future not in finished:
                path.append(future)
                unvisited.append(self._awaited_by(future))
        return []

    def _resources_on(self, circle: list[Waitable]) -> list[pulumi.Resource]:
        owners = (each.owner if isinstance(each, Promise) else self._resources.get(each) for each in circle)
        return list(dict.fromkeys(owner for owner in owners if owner is not None))


async def finishes_by_itself(work: Waitable, owners: Collection[pulumi.Resource]) -> bool:
    """Wait for `work`, unless it waits for a promise of one of `owners`. Returns whether it is done."""
    while not work.done():
        await asyncio.wait([work], timeout=POLL_SECONDS)
        if not work.done() and WaitGraph().waits_for_a_promise(work, owners):
            return False
    return True


def _title(resource: pulumi.Resource) -> str:
    return f"{resource.pulumi_resource_type.rpartition(':')[2]} {resource.pulumi_resource_name!r}"


def circle_error(place: str, circle: list[pulumi.Resource]) -> pulumi.RunError:
    first, *others = map(_title, circle)
    chain = ", which waits for ".join([*others, first])
    return pulumi.RunError(
        f"{place}: these resources wait for each other in a circle: {first} waits for {chain}. "
        "A cluster is ready only after all of its members, so what a member uses cannot wait for the cluster. "
        "Remove that depends_on or Output. To put a resource into the cluster's namespace, use cluster.namespace."
    )
