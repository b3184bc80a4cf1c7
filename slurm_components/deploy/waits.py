"""What `up` waits for after each stage."""

from collections.abc import Iterator
from typing import get_args

from slurm_components.backends import backend_of
from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.backends.common.objects import Stage
from slurm_components.deploy import revoking
from slurm_components.deploy.inspection import Inspection
from slurm_components.deploy.member_writes import MemberWrites
from slurm_components.deploy.reloads import Reloads
from slurm_components.deploy.removal_drains import RemovalDrains
from slurm_components.model.cluster import Wait


def _all(
    live: Inspection,
    progress: Progress,
    writes: MemberWrites | None,
    drains: RemovalDrains | None,
    reloads: Reloads | None,
) -> Iterator[Condition]:
    stage = progress.stage
    yield from writes.first_conditions(stage) if writes else ()
    yield from backend_of(progress.site).conditions(progress)
    yield from writes.last_conditions(stage) if writes else ()
    yield from reloads.conditions(progress) if reloads else ()
    yield from drains.conditions(stage) if drains else ()
    yield from revoking.conditions(live, stage)


def conditions(
    live: Inspection, stage: Stage, writes: MemberWrites | None, drains: RemovalDrains | None, reloads: Reloads | None
) -> Iterator[Condition]:
    written = [item for item in live.objects if item.stage <= stage]
    progress, levels = Progress(live.kube, live.site, live.snapshot, stage, written), get_args(Wait)
    included = levels[: levels.index(live.site.cluster.wait) + 1]
    return (each for each in _all(live, progress, writes, drains, reloads) if each.wait in included)
