"""A container's `postStart` and `preStop` hooks, made of steps. A container can have only one hook of each kind."""

import shlex
from functools import cache
from pathlib import Path

from slurm_components.backends.common.pods import Parts
from slurm_components.model.inputs import derive
from slurm_components.model.plain_data import Json


@cache
def _code(script: str) -> str:
    """Without comments, so that editing one restarts no pod."""
    lines = (Path(__file__).with_name("steps") / script).read_text("utf-8").splitlines()
    return "\n".join(line for line in lines if line and not line.lstrip().startswith("#"))


def add_script(parts: Parts, hook: str, script: str, *arguments: str) -> None:
    """The pod gets the script's text, so it needs no mount, and a team's pod needs nothing of the cluster's stack."""
    add_command(parts, hook, f"({shlex.join(['set', '--', *arguments])}\n{_code(script)}\n)")


def add_command(parts: Parts, hook: str, command: str) -> None:
    parts.steps.setdefault(hook, []).append(command)


def hooks(parts: Parts, given: Json) -> Json:
    """The steps, and then the command that the stack gives for the same hook."""

    def handler(hook: str, theirs: Json) -> Json:
        script = "\n".join([*(f"{step} || exit" for step in parts.steps[hook]), 'exec "$@"'])
        pause = ["sleep", str(theirs["sleep"]["seconds"])] if "sleep" in theirs else []
        return {"exec": {"command": ["sh", "-c", script, hook, *theirs.get("exec", {}).get("command", pause)]}}

    return given | {hook: derive(handler, hook, given.get(hook, {})) for hook in parts.steps}
