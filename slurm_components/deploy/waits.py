"""What `up` waits for after each stage."""

from collections.abc import Iterator
from itertools import chain
from typing import get_args

from slurm_components.backends import backend_of
from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.deploy.member_writes import MemberWrites
from slurm_components.model.cluster import Wait


def conditions(progress: Progress, writes: MemberWrites | None) -> Iterator[Condition]:
    levels = get_args(Wait)
    included = levels[: levels.index(progress.site.cluster.wait) + 1]
    found = backend_of(progress.site).conditions(progress)
    if writes:
        found = chain(writes.first_conditions(progress.stage), found, writes.last_conditions(progress.stage))
    return (each for each in found if each.wait in included)
