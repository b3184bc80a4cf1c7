"""Copies of the accounting database and of slurmctld's state."""

import re
from typing import Annotated, Literal

from slurm_components.model.base import Model
from slurm_components.model.inputs import Input
from slurm_components.model.values import CommaList, ObjectName, Positive, Size, matching, parsed_by

BACKUP_NAME = r"latest|\d{8}-\d{6}(-upgrade)?"

_CRON = r"@(hourly|daily|weekly|monthly)|(?!.*/0)[\d*/,-]+( +[\d*/,?-]+){2}( +[\w*/,?-]+){2}"
_A_SCHEDULE = "a cron schedule such as '0 2 * * *'"
_RANGES = (range(60), range(24), range(1, 32), range(1, 13), range(7))
_NAMES = ("", "", "", "jan feb mar apr may jun jul aug sep oct nov dec", "sun mon tue wed thu fri sat")


def _check_ranges(schedule: str) -> None:
    for field, numbers, names in zip(schedule.lower().split() * (schedule[0] != "@"), _RANGES, _NAMES, strict=False):
        for word in re.findall(r"\w+", re.sub(r"/[1-9]\d*", "", field)):
            if word not in names.split() and int(word) not in numbers:
                raise ValueError(word)


class Backup(Model):
    """Each backup is a folder on a claim. That claim is kept on `destroy`, whatever `keep_on_destroy` says."""

    schedule: Annotated[str, matching(_CRON, _A_SCHEDULE), parsed_by(_check_ranges, _A_SCHEDULE)] = "0 2 * * *"
    """As in cron, in UTC."""
    keep: Positive = 14
    """How many scheduled backups stay, and how many of those from before upgrades once they are a week old."""
    before_upgrade: bool = True
    """`up` makes one before it changes the version of Slurm or slurmctld's image, and stops if that fails."""
    size: Size = "20Gi"
    """The size of the claim, which can grow later. Its class and access modes are set at creation."""
    storage_class: Input[ObjectName] | None = None
    """Left out: the default class."""
    access_modes: CommaList[Literal["ReadWriteOnce", "ReadWriteMany"]] = ["ReadWriteOnce"]
    """The claim's access modes."""
    claim: Input[ObjectName] | None = None
    """An existing claim to use instead, which user 401 can write."""
    restore: Annotated[str, matching(BACKUP_NAME, "latest, or such as 20300131-020000")] | None = None
    """`latest`, or a backup's name. A cluster without a state or a database starts from it. Its jobs are held."""
