"""A container's `postStart` and `preStop` hooks, made of steps. A container can have only one hook of each kind."""

import shlex

from slurm_components import scripts
from slurm_components.backends.shared.pods import Parts
from slurm_components.model.inputs import derive
from slurm_components.model.plain_data import Json


def add_script(parts: Parts, hook: str, script: str, *arguments: str) -> None:
    """The pod gets the script's text, so it needs no mount, and a team's pod needs nothing of the cluster's stack."""
    add_command(parts, hook, f"({shlex.join(['set', '--', *arguments])}\n{scripts.code(script)}\n)")


def add_command(parts: Parts, hook: str, command: str) -> None:
    parts.steps.setdefault(hook, []).append(command)


def hooks(parts: Parts, given: Json) -> Json:
    """The steps, and then the command that the stack gives for the same hook."""

    def handler(hook: str, theirs: Json) -> Json:
        script = "\n".join([*(f"{step} || exit" for step in parts.steps[hook]), 'exec "$@"'])
        pause = ["sleep", str(theirs["sleep"]["seconds"])] if "sleep" in theirs else []
        return {"exec": {"command": ["sh", "-c", script, hook, *theirs.get("exec", {}).get("command", pause)]}}

    return given | {hook: derive(handler, hook, given.get(hook, {})) for hook in parts.steps}
