"""Starts, stops and talks to a sandbox."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sandbox import crds, further_machines, images, machine, operators, toolchain
from sandbox.cache import MissingError, conda, debian, run
from sandbox.control_plane import until


def can_run_node() -> bool:
    return sys.platform == "linux" and not os.geteuid()


def node_tools(with_earlier_slurm: bool = False) -> Path:
    """Install what a node needs. Returns the archive of its images."""
    if not can_run_node():
        raise MissingError("The sandbox's node needs Linux and root.")
    debian(
        containerd="containerd",
        runc="runc",
        nftables="nft",
        iproute2="ip",
        openssh_client="ssh",
        containernetworking_plugins="/usr/lib/cni/bridge",
    )
    return images.archive(with_earlier_slurm)


@dataclass(frozen=True)
class Cluster:
    kubeconfig: Path

    def kubectl(self, *arguments: object, stdin: str | None = None) -> str:
        cache = f"--cache-dir={self.kubeconfig.parent / 'cache'}"
        return run(
            toolchain.kubernetes() / "kubectl", f"--kubeconfig={self.kubeconfig}", cache, *arguments, input=stdin
        )

    def apply(self, *objects: Any) -> str:
        items = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        return self.kubectl("apply", "--server-side", "--force-conflicts", "-f-", stdin=items)

    def set_machine(self, number: int, state: further_machines.State) -> None:
        """`number` is 2 or more. Kubernetes is told nothing, and a machine that was dead comes back empty."""
        further_machines.ask(self.kubeconfig.parent, number, state)

    def await_machine(self, number: int) -> None:
        ready = '{.status.conditions[?(@.type=="Ready")].status}{.spec.taints[*].effect}'
        query = ("get", "node", machine.name(number), "--ignore-not-found", f"--output=jsonpath={ready}")
        until(machine.name(number), lambda: self.kubectl(*query) == "True", 300)

    def install_crds(self, release: str) -> None:
        self.apply(*crds.definitions(release))

        def are_served() -> bool:  # kubectl wait fails on one that has no status yet
            items = json.loads(self.kubectl("get", "crds", "--output=json"))["items"]
            conditions = [item["status"].get("conditions") or [] for item in items]
            return all(any((c["type"], c["status"]) == ("Established", "True") for c in each) for each in conditions)

        until("the CRDs", are_served)


def _supervisor(folder: Path) -> int | None:
    """The id of the process that was started for this folder, if it is still that process."""
    with suppress(FileNotFoundError):
        pid, started = (folder / "pid").read_text().split(" ", 1)
        return int(pid) if _start_time(int(pid)) == started else None
    return None


def _start_time(pid: int) -> str:
    state = subprocess.run(
        ["ps", "-o", "state=,lstart=", "-p", str(pid)], capture_output=True, text=True
    ).stdout.strip()
    return "" if state.startswith("Z") else state.partition(" ")[2].strip()


def stop(folder: Path) -> None:
    if pid := _supervisor(folder):
        os.kill(pid, signal.SIGTERM)
        until("the sandbox to stop", lambda: not _supervisor(folder))
    shutil.rmtree(folder, ignore_errors=True)


def running(folder: Path) -> Cluster | None:
    return Cluster(folder / "kubeconfig") if _supervisor(folder) else None


def start(
    folder: Path,
    node: bool = False,
    operator: str | None = None,
    version: str | None = None,
    with_earlier_slurm: bool = False,
) -> Cluster:
    """A control plane with no CRDs, of an older `version` if asked. A `node` runs pods, and an `operator`."""
    arguments = [str(node_tools(with_earlier_slurm))] if node else []
    arguments += [operator, str(operators.supplied(operator))] if operator else []
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent.parent)}
    environment["PATH"] = f"{toolchain.kubernetes()}{os.pathsep}{environment['PATH']}"
    if version:
        servers = conda(f"kubernetes-server-{version}", f"kubernetes-server={version}")
        environment["PATH"] = f"{servers}{os.pathsep}{environment['PATH']}"
    if "OPERATOR_CRDS" in environment:
        environment["OPERATOR_CRDS"] = str(Path(environment["OPERATOR_CRDS"]).resolve())
    stop(folder)
    folder.mkdir(parents=True, mode=0o700)
    with (folder / "supervisor.log").open("w") as log:
        command = [sys.executable, "-m", "sandbox.supervisor", *arguments]
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (folder / "pid").write_text(f"{process.pid} {_start_time(process.pid)}")
    try:
        until("the sandbox", lambda: (folder / "ready").exists() or process.poll() is not None, 300)
        if process.poll() is not None:
            raise MissingError(f"the sandbox stopped; its logs are in {folder}")
    except BaseException:
        process.terminate()
        raise
    return Cluster(folder / "kubeconfig")
