"""Scripts that run around jobs, containers and the cluster's creation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from slurm_components.model.base import Model
from slurm_components.model.inputs import Input
from slurm_components.model.text import Text
from slurm_components.model.values import CommaList, FileName, ObjectName

JobHook = Literal["prolog", "epilog", "controller_prolog", "controller_epilog"]


def _named(value: Any) -> Any:
    is_file = isinstance(value, Mapping) and set(value) == {"file"}
    return {"main": value} if is_file or isinstance(value, str | Path) else value


Scripts = Annotated[
    dict[FileName, Text],
    BeforeValidator(_named, json_schema_input_type=str | dict[str, str | dict[str, str]]),
]


class Hooks(Model):
    """Each script is its text, or `{file: path}` (a `Path` in Python), and begins with `#!`.

    Where there may be several, give one script, or a mapping of names to scripts.
    """

    prolog: Scripts = {}
    """Run as root on each worker before a job. A failure drains the node."""
    epilog: Scripts = {}
    """Run as root on each worker after a job. A failure drains the node."""
    controller_prolog: Scripts = {}
    """Run by slurmctld before a job."""
    controller_epilog: Scripts = {}
    """Run by slurmctld after a job."""
    config_maps: dict[JobHook, CommaList[Input[ObjectName]]] = {}
    """Existing ConfigMaps with further scripts, for any of the four above."""
    start: Scripts = {}
    """Run as root in each worker and login container, before its daemon, in order of name."""
    once: Text | None = None
    """Run as root, one time, once slurmctld answers, with Slurm's commands and the cluster's mounts."""
