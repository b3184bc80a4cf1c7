"""Scripts that run around jobs, containers and the cluster's creation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, field_validator

from slurm_components.model.base import AlsoAccepts, Model, expected
from slurm_components.model.inputs import Input
from slurm_components.model.text import Text
from slurm_components.model.values import CommaList, Duration, FileName, ObjectName, seconds_in

JobHook = Literal["prolog", "epilog", "controller_prolog", "controller_epilog"]


def _is_script(value: Any) -> bool:
    return isinstance(value, str | Path) or (isinstance(value, Mapping) and set(value) == {"file"})


def _named(value: Any) -> Any:
    return {"main": value} if _is_script(value) else value


Scripts = Annotated[
    dict[FileName, Text],
    BeforeValidator(_named, json_schema_input_type=str | dict[str, str | dict[str, str]]),
    AlsoAccepts("str | Path"),
]


class HealthCheck(Model):
    """A script that runs as root on every worker. A script alone is short for `{script: ...}`."""

    script: Text
    """If it fails or takes over 45 seconds, the node is drained with its last line of output, until it passes."""
    interval: Duration = "5m"
    """How often, up to `18h`. It also runs whenever slurmd starts or rereads its files."""

    short_form = "script"

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"script": value} if _is_script(value) else value

    @field_validator("interval")
    @classmethod
    def _fits_slurm(cls, value: str) -> str:
        if not 0 < seconds_in(value) <= 18 * 3600:
            raise expected("a duration from 1s to 18h")
        return value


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
    health_check: HealthCheck | None = None
    """Runs on every worker at an interval, and drains one on which it fails."""
