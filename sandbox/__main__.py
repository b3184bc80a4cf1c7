"""What the Makefile's targets do."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from sandbox import cluster, crds, images, toolchain
from sandbox.cache import MissingError, say
from sandbox.control_plane import until

LOCAL = Path(".local").resolve()
STACK_CONFIG = Path("stacks/Pulumi.local.yaml")

_NEXT = """
To work with it:  . .local/env   (then kubectl, or pulumi preview after editing stacks/local/)
To remove it:     make down
For a real cluster that runs Slinky's operator, install Pulumi, and from a shell without .local/env:
    cp -r stacks/local stacks/mine     # and remove its 'wait: none'
    pulumi stack init mine && pulumi config set kubernetes:context <your context> && pulumi up
"""


def tools() -> None:
    """Build all that the tests need, so that the wait is announced and not hidden in a test."""
    toolchain.kubernetes()
    with tempfile.TemporaryDirectory() as home:
        toolchain.pulumi_environment(Path(home))
    if sys.platform == "linux" and not os.geteuid():
        images.root_file_system()


def _first_job(sandbox: cluster.Cluster) -> None:
    def slurm(*command: str) -> str:
        return sandbox.kubectl("-n", "slurm", "exec", "local-controller-0", "-c", "slurmctld", "--", *command)

    def is_idle() -> bool:
        try:
            return slurm("sinfo", "--noheader", "--Node", "--format=%T").split() == ["idle", "idle"]
        except MissingError:
            return False

    say("waiting for the workers")
    until("the workers", is_idle, 300)
    for command in (["sinfo"], ["srun", "--nodes=2", "hostname"]):
        print(f"\n$ {shlex.join(command)}\n{slurm(*command)}", end="")


def up() -> None:
    left_out = cluster.why_no_node()
    folder = LOCAL / ("control-plane" if left_out else "node")
    if not (sandbox := cluster.running(folder)):
        down()  # the state of an earlier cluster would describe objects that are gone
    environment = toolchain.pulumi_environment(LOCAL / "pulumi")
    sandbox = sandbox or cluster.start(folder, node=not left_out)
    if left_out:
        sandbox.install_crds("1.2.1")
    environment["PATH"] = (
        f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}{os.pathsep}{toolchain.kubernetes()}"
    )
    environment["KUBECONFIG"] = str(sandbox.kubeconfig)
    (LOCAL / "env").write_text("".join(f"export {key}={shlex.quote(value)}\n" for key, value in environment.items()))
    for command in (
        ["stack", "select", "--create", "local"],
        ["config", "set", "kubernetes:kubeconfig", str(sandbox.kubeconfig)],
        ["up", "--yes", "--skip-preview"],
    ):
        if subprocess.run(["pulumi", *command], env=os.environ | environment).returncode:
            raise MissingError(f"pulumi {command[0]} failed")
    print("\nThe stack 'local' now has these objects in namespace slurm:")
    print(sandbox.kubectl("-n", "slurm", "get", "controllers,restapis,nodesets,configmaps,secrets", "-o", "name"))
    if left_out:
        print(f"No operator and no worker runs on this control plane, so no job can: {left_out}.")
        if not crds.real("1.2.1"):
            print("Slinky's kinds have open schemas here. For the real ones, run make crds and then make up.")
    print(_NEXT, end="")
    if not left_out:
        _first_job(sandbox)


def down() -> None:
    for name in ("control-plane", "node"):
        cluster.stop(LOCAL / name)
    shutil.rmtree(LOCAL, ignore_errors=True)
    STACK_CONFIG.unlink(missing_ok=True)


if __name__ == "__main__":
    try:
        {"tools": tools, "up": up, "down": down, "crds": crds.download}[sys.argv[1]]()
    except (MissingError, OSError) as error:
        sys.exit(f"sandbox: {error}")
