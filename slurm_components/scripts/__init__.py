"""The shell scripts that pods run. Those in `mounted` reach their pods in a ConfigMap, and may source each other."""

import shlex
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def _read(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")


def text(name: str, **variables: str) -> str:
    """As a file, with these variables set below its first line."""
    shebang, _, body = _read(name).partition("\n")
    return "\n".join([shebang, *(f"{key}={shlex.quote(value)}" for key, value in variables.items()), body])


def code(name: str) -> str:
    """For `sh -c`. It has no comments, so that editing one restarts no pod."""
    return "\n".join(line for line in _read(name).splitlines() if line and not line.lstrip().startswith("#"))


def command(shell: str, name: str, *arguments: str) -> list[str]:
    """For a container. Kubernetes expands $(NAME) in a command, and turns $$ back into $."""
    return [word.replace("$", "$$") for word in (shell, "-ec", code(name), name, *arguments)]
