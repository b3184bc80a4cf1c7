"""The stack that Pulumi has selected."""

import shutil
import subprocess
from pathlib import Path


def selected_stack() -> str | None:
    if not Path("Pulumi.yaml").exists() or not shutil.which("pulumi"):
        return None
    done = subprocess.run(["pulumi", "--non-interactive", "stack", "--show-name"], capture_output=True, text=True)
    return None if done.returncode else done.stdout.strip()
