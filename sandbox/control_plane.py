"""etcd, kube-apiserver and kube-controller-manager, with their files in the current folder."""

import json
import secrets
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sandbox.cache import MissingError, run
from sandbox.toolchain import KUBERNETES

SERVICES = "10.251.0.0/24"


def start(log: str, *command: object, **options: Any) -> "subprocess.Popen[bytes]":
    with Path(f"{log}.log").open("w") as file:
        return subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options)


def until(what: str, done: Callable[[], object], seconds: int = 120) -> None:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            raise MissingError(f"gave up waiting for {what}")
        time.sleep(0.25)


def write_credentials(port: int, *addresses: str) -> None:
    """One certificate serves as the servers' own, as the kubelet's client and as their authority."""
    names = ",".join(f"IP:{address}" for address in ("127.0.0.1", *addresses))
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=sandbox", "-days", "365"]
    run("openssl", *request, "-addext", f"subjectAltName={names}", "-keyout", "tls.key", "-out", "tls.crt")
    token = secrets.token_hex(16)
    Path("tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(Path("tls.crt").resolve())}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "sandbox",
        "clusters": [{"name": "sandbox", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "admin"}}],
    }
    Path("kubeconfig").write_text(json.dumps(config, indent=2))


def answers(*request: str) -> bool:
    return (
        subprocess.run(
            ["kubectl", "--kubeconfig=kubeconfig", "--cache-dir=cache", *request], capture_output=True
        ).returncode
        == 0
    )


def create(*items: object) -> None:
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    run("kubectl", "--cache-dir=cache", "create", "-f-", input=listed)


def start_all(port: int, *api_flags: str) -> "list[subprocess.Popen[bytes]]":
    client, peer = "unix://etcd:1", "unix://etcd:2"  # sockets in this folder, so no port is open
    etcd = [f"--listen-client-urls={client}", f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}"]
    processes = [start("etcd", "etcd", "--data-dir=data", "--unsafe-no-fsync", *etcd)]
    api = f"""
        --etcd-servers={client} --secure-port={port} --tls-cert-file=tls.crt --tls-private-key-file=tls.key
        --service-account-key-file=tls.key --service-account-signing-key-file=tls.key
        --service-account-issuer=https://sandbox --token-auth-file=tokens.csv --authorization-mode=RBAC
        --service-cluster-ip-range={SERVICES} --allow-privileged --client-ca-file=tls.crt
    """
    if f"v{KUBERNETES}" in run("kube-apiserver", "--version"):
        api += "--feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true"
    processes.append(start("kube-apiserver", "kube-apiserver", *api.split(), *api_flags))
    manager = """
        --kubeconfig=kubeconfig --leader-elect=false --secure-port=0
        --service-account-private-key-file=tls.key --root-ca-file=tls.crt
    """
    try:
        until("the API server", lambda: answers("get", "--raw=/readyz"))
    except BaseException:
        for process in processes:
            process.kill()
        raise
    return [*processes, start("kube-controller-manager", "kube-controller-manager", *manager.split())]
