"""The files through which Slurm runs prologs, epilogs and the health check.

slurm.conf includes hooks.conf, which only the agent changes. While new hooks are unproved, a dispatcher stands for each
kind that differs: it runs the new ones for a canary job, and those in force for every other job.
"""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .protocol import Json, checksum
from .slurm import CANARY_PREFIX

FILE = "hooks.conf"
NEW_HOOKS_PREFIX = f"{CANARY_PREFIX}hooks-"
"""Begins the partition of a job that gets the new hooks."""
OF_WORKERS = ("Prolog", "Epilog", "TaskProlog", "TaskEpilog")
OF_SLURMCTLD = ("PrologSlurmctld", "EpilogSlurmctld")
HEALTH_CHECK = "HealthCheckProgram"

_IN_FORCE = "hooks.json"
_SCRIPTS = {file.name: file.read_text("utf-8") for file in Path(__file__).parent.glob("*.sh")}


class Hook(NamedTuple):
    """One line of slurm.conf."""

    key: str
    value: str
    """The name of its script if it has one, and else the value as it is written, such as a path."""
    script: str = ""


def declared(entries: Sequence[Json], config_files: Mapping[str, str]) -> list[Hook]:
    """Raises KeyError while `config_files` lacks one of the scripts."""
    return [
        Hook(each["key"], each["value"], config_files[each["value"]] if each["is_file"] else "") for each in entries
    ]


def in_force(files: Mapping[str, str]) -> list[Hook]:
    return [Hook(*fields) for fields in json.loads(files.get(_IN_FORCE, "[]"))]


def _script(name: str, **variables: str | Sequence[str]) -> str:
    shebang, _, body = _SCRIPTS[name].partition("\n")
    values = {key: shlex.quote(v) if isinstance(v, str) else f"({shlex.join(v)})" for key, v in variables.items()}
    return "\n".join([shebang, *(f"{key}={value}" for key, value in values.items()), body])


def _file(hook: Hook) -> str:
    """The stack's own copy lies beside it, under the bare name."""
    return f"hook-{hook.value}"


def _lines(hook: Hook) -> list[str]:
    if not hook.script:
        return ['{}="{}"'.format(hook.key, hook.value.replace("\\", "\\\\").replace("#", "\\#"))]
    if hook.key == HEALTH_CHECK:  # slurmctld sends workers no such program, unless it is a prolog too
        return [f"Prolog={_file(hook)}", f"{hook.key}=/var/spool/slurmd/conf-cache/{_file(hook)}"]
    # slurmctld sends the workers a script whose name has no directory.
    return [f"{hook.key}={_file(hook)}" if hook.key in OF_WORKERS else f"{hook.key}=/etc/slurm/{_file(hook)}"]


def _dispatcher(key: str, old: Sequence[Hook], new: Sequence[Hook]) -> Hook:
    def words(hooks: Iterable[Hook], file_prefix: str) -> list[str]:
        if key in OF_SLURMCTLD:  # it has every file at hand, and may have nowhere to write one
            hooks = [Hook(key, f"/etc/slurm/{file_prefix}{each.value}") if each.script else each for each in hooks]
        return [word for each in hooks for word in (each.value, each.script)]

    script = _script(
        "dispatch.sh", key=key, canary=NEW_HOOKS_PREFIX, in_force=words(old, "hook-"), unproved=words(new, "")
    )
    return Hook(key, f"dispatch-{key.lower()}", script)


def marker(old: Sequence[Hook], new: Sequence[Hook]) -> str:
    """The name of a prolog, by which one can tell whether slurmctld and a worker have read these files."""
    return f"hook-version-{checksum([old, new])}"


def files(old: Sequence[Hook], new: Sequence[Hook]) -> dict[str, str]:
    """`old` is in force. Where `new` differs from it, canary jobs get that."""
    name = marker(old, new)
    hooks, unlisted = [Hook("Prolog", name.removeprefix("hook-"), _script("marker.sh", marker=name))], []
    for key in dict.fromkeys(hook.key for hook in (*old, *new)):
        before, after = ([hook for hook in side if hook.key == key] for side in (old, new))
        is_dispatched = before != after and key in (*OF_WORKERS, *OF_SLURMCTLD)
        hooks += [_dispatcher(key, before, after)] if is_dispatched else before
        unlisted += before * (is_dispatched and key in OF_SLURMCTLD)
    return {
        FILE: "".join(f"{line}\n" for hook in hooks for line in _lines(hook)),
        _IN_FORCE: json.dumps(old),
        **{_file(hook): hook.script for hook in (*hooks, *unlisted) if hook.script},
    }


def canary_script(hooks: Sequence[Hook], expected_marker: str) -> str:
    """The job that tries these hooks."""
    health_check = next((hook.script for hook in hooks if hook.key == HEALTH_CHECK), "")
    return _script("canary.sh", marker=expected_marker, health_check=health_check)
