"""What the Makefile's targets do."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from sandbox import cluster, crds, toolchain
from sandbox.cache import MissingError

LOCAL = Path(".local").resolve()
STACK_CONFIG = Path("stacks/Pulumi.local.yaml")

_ELSEWHERE = """\
the embedded cluster needs Linux and root. The same stack runs on kind, or on any other cluster.
With Pulumi installed (https://www.pulumi.com/docs/install/):
    kind create cluster
    pulumi login --local && pulumi stack init local
    pulumi config set kubernetes:context kind-kind     # or the context of your own cluster
    pulumi up
    eval "$(pulumi stack output first_job)"\
"""
_NEXT = """
To work with it:  . .local/env   (then kubectl, or pulumi up after editing stacks/local/)
To remove it:     make down
"""
_NODE_SETS = {"cpu": "privileged", "light": "unprivileged"}


def tools() -> None:
    """Get all that the tests need, so that the wait is announced and not hidden in a test."""
    toolchain.kubernetes()
    with tempfile.TemporaryDirectory() as home:
        toolchain.pulumi_environment(Path(home))
    if cluster.can_run_node():
        cluster.node_tools()
        toolchain.prometheus()


def _run_jobs(sandbox: cluster.Cluster) -> None:
    def slurm(*command: str) -> None:
        output = sandbox.kubectl("-n", "slurm", "exec", "local-controller-0", "-c", "slurmctld", "--", *command)
        print(f"\n$ {shlex.join(command)}\n{output}", end="")

    slurm("sinfo")
    for node_set, profile in _NODE_SETS.items():
        slurm("srun", f"--job-name={profile}", f"--constraint={node_set}", "printenv", "SLURMD_NODENAME")
    slurm("squeue", "--states=all", "--sort=i", "--format=%6i %14j %10N %T")


def up() -> None:
    if not cluster.can_run_node():
        raise MissingError(_ELSEWHERE)
    if not (sandbox := cluster.running(LOCAL / "node")):
        down()  # the state of an earlier cluster would describe objects that are gone
    environment = toolchain.pulumi_environment(LOCAL / "pulumi")
    sandbox = sandbox or cluster.start(LOCAL / "node", node=True)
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
    _run_jobs(sandbox)
    print(_NEXT, end="")


def down() -> None:
    cluster.stop(LOCAL / "node")
    shutil.rmtree(LOCAL, ignore_errors=True)
    STACK_CONFIG.unlink(missing_ok=True)


if __name__ == "__main__":
    try:
        {"tools": tools, "up": up, "down": down, "crds": crds.download}[sys.argv[1]]()
    except (MissingError, OSError) as error:
        sys.exit(f"sandbox: {error}")
