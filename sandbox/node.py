"""The first process of a cluster, and of its first machine, inside namespaces of its own.

Arguments: a socket that listens on the host's loopback, which it joins to the API server, the image
archive, and optionally an operator's name and folder.
"""

import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from sandbox import control_plane, further_machines, machine, operators
from sandbox.cache import run
from sandbox.control_plane import start, until

ADDRESS = machine.address(machine.FIRST)

_SHARED = f"""
mkdir volumes && mount -t tmpfs sandbox volumes
ip link add node address 02:00:00:00:00:01 type bridge && ip address add {ADDRESS}/24 dev node && ip link set node up
ip route add default dev node
"""
_COREFILE = f""".:53 {{
    bind {ADDRESS}
    kubernetes cluster.local in-addr.arpa {{
        kubeconfig kubeconfig sandbox
        pods insecure
        ttl 1
    }}
}}
"""


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with source, suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def _forward(listener: socket.socket) -> None:
    while True:
        outer = listener.accept()[0]
        inner = socket.create_connection(listener.getsockname())
        for pair in ((outer, inner), (inner, outer)):
            pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_pump, args=pair, daemon=True).start()


def _volumes() -> list[object]:
    """A default class with a pool of directories that anyone may write, as some provisioners give."""
    default = {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    items: list[object] = [
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": default,
            "provisioner": "kubernetes.io/no-provisioner",
        }
    ]
    for number in range(80):
        run("install", "-d", "-m", "777", path := f"{machine.VOLUMES}/{number}")
        spec = {
            "storageClassName": "standard",
            "capacity": {"storage": "100Gi"},
            "accessModes": ["ReadWriteOnce", *["ReadWriteMany"] * (number >= 56)],
            "hostPath": {"path": path},
        }
        items.append(
            {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": f"volume-{number}"}, "spec": spec}
        )
    return items


def main(descriptor: str, archive: str, *operator: str) -> None:
    listener = socket.socket(fileno=int(descriptor))
    port = listener.getsockname()[1]
    run("sh", "-ec", _SHARED)
    machine.isolate(machine.FIRST, Path("volumes").resolve())
    importing = machine.start_runtime(machine.FIRST, archive)
    control_plane.write_credentials(port, ADDRESS, "10.251.0.1")
    kubelet_access = (
        "--kubelet-client-certificate=tls.crt",
        "--kubelet-client-key=tls.key",
        "--kubelet-preferred-address-types=InternalIP",
    )
    control_plane.start_all(port, f"--advertise-address={ADDRESS}", *kubelet_access)
    os.environ["KUBECONFIG"] = str(Path("kubeconfig").resolve())
    control_plane.create(*_volumes())
    start("kube-scheduler", "kube-scheduler", "--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0")
    Path("Corefile").write_text(_COREFILE)
    start("coredns", "coredns")
    if operator:
        operators.run_on_node(*operator)
    importing.wait()
    machine.join(machine.FIRST)
    until("the node", lambda: control_plane.answers("wait", "--for=condition=Ready", "node/sandbox", "--timeout=5s"))
    threading.Thread(target=_forward, args=(listener,), daemon=True).start()
    Path("ready").touch()
    further_machines.serve(archive)


if __name__ == "__main__":
    main(*sys.argv[1:])
