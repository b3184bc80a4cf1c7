"""What `up` waits for after each stage."""

from collections.abc import Iterator
from typing import get_args

from slurm_components.backends import backend_of
from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.model.cluster import Wait


def conditions(progress: Progress) -> Iterator[Condition]:
    levels = get_args(Wait)
    included = levels[: levels.index(progress.site.cluster.wait) + 1]
    return (each for each in backend_of(progress.site).conditions(progress) if each.wait in included)
