"""Has Slurm forget the nodes that no worker will have again. scripts/leave.sh keeps all others, hidden."""

from collections.abc import Iterator
from functools import partial

from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.backends.common.objects import Stage
from slurm_components.rules.queue import Node

_STOPPED = "slurm-components: stopped"
_MARK = 'extra={"slurm-components":"removed"}'


def _is_placeless(progress: Progress, node: Node) -> bool:
    snapshot, declared = progress.snapshot, progress.site.node_sets
    name, _, number = node.name.rpartition("-")
    if name not in node.features or not number.isdecimal():  # it is named after its machine
        return node.reason == _STOPPED and all(pod.node_name != node.name for pod in snapshot.pods)
    if planned := next((each for each in snapshot.planned.node_sets if each.name == name), None):
        may_grow = declared[name].is_autoscaled and not declared[name].retire
        return planned.is_on_every_machine or not (
            may_grow or planned.replicas is None or int(number) < planned.replicas
        )
    if outsider := next((each for each in snapshot.outsiders if each.name == name), None):
        return node.reason == _STOPPED and int(number) >= outsider.wanted
    return node.reason == _STOPPED or any(each.name == name for each in snapshot.members)


def _forget(progress: Progress) -> None:
    slurm = progress.slurm

    def placeless() -> list[Node]:
        return [node for node in slurm.nodes(with_hidden=True) if _is_placeless(progress, node)]

    if not (nodes := placeless()):
        return
    # Each command may fail: a worker may have deleted its node meanwhile, or a reservation may hold one.
    slurm.attempt("scontrol", "update", f"nodename={','.join(node.name for node in nodes)}", _MARK)
    named = {name for job in slurm.jobs() for name in job.required_nodes}
    if stopped := [node.name for node in placeless() if node.reason == _STOPPED and node.name not in named]:
        slurm.attempt("scontrol", "delete", f"nodename={','.join(stopped)}")


def conditions(progress: Progress) -> Iterator[Condition]:
    if progress.stage == Stage.FINAL and not progress.site.cluster.controller.external:
        yield Condition("Slurm to forget the nodes that are gone", partial(_forget, progress), optional=True)
