"""The operators, whose programs no package holds. Whoever runs the tests supplies a folder for each."""

import base64
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sandbox import crds
from sandbox.cache import MissingError, run
from sandbox.control_plane import answers, create, start, until


def _slinky_webhooks() -> object:
    authority = base64.b64encode(Path("tls.crt").read_bytes()).decode()
    hooks = [
        {
            "name": f"{kind}.{crds.SLINKY.group}",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {
                "url": f"https://127.0.0.1:9443/validate-slinky-slurm-net-v1beta1-{kind}",
                "caBundle": authority,
            },
            "rules": [
                {
                    "apiGroups": [crds.SLINKY.group],
                    "apiVersions": ["v1beta1"],
                    "operations": ["CREATE", "UPDATE"],
                    "resources": [f"{kind}s"],
                }
            ],
        }
        for kind in map(str.lower, crds.SLINKY.kinds)
    ]
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    return {**kind, "metadata": {"name": "slinky"}, "webhooks": hooks}


def _start_slinky(folder: Path) -> None:
    create(_slinky_webhooks())
    run("install", "-D", "-t", "/run/k8s-webhook-server/serving-certs", "tls.crt", "tls.key")
    start("webhook", folder / "webhook", "--health-addr=:8082", env={**os.environ, "TMPDIR": "/run"})
    start("manager", folder / "manager")


def _start_soperator(folder: Path) -> None:
    """Its own webhooks stay off, since they accept every object that names its cluster."""
    run("kubectl", "--cache-dir=cache", "create", f"--filename={folder / 'manifests'}")
    run("ctr", "--namespace=k8s.io", "images", "import", folder / "images.tar")
    on_loopback = {"WEBHOOK_HOST": "localhost", "WEBHOOK_CERT_DIR": "/run/kruise-certs"}
    options = ("--enable-leader-election=false", "--feature-gates=KruiseDaemon=false")
    start("kruise", folder / "kruise", *options, env=os.environ | on_loopback)
    until("OpenKruise", lambda: answers("--server=http://localhost:8000", "get", "--raw=/readyz"))
    options = ("--leader-elect=false", "--metrics-bind-address=0")
    own = {"ENABLE_WEBHOOKS": "false", "SLURM_OPERATOR_CONTROLLERS": "cluster,nodeset"}
    start("manager", folder / "manager", *options, "--operator-namespace=default", env=os.environ | own)


class Operator(NamedTuple):
    variable: str
    """Names its folder."""
    files: tuple[str, ...]
    release: str
    start: Callable[[Path], None]


_OPERATORS = {
    "slinky": Operator("SLINKY_OPERATOR", ("manager", "webhook"), "1.2.1", _start_slinky),
    "soperator": Operator(
        "SOPERATOR_OPERATOR", ("manager", "kruise", "manifests", "images.tar"), "4.1.7", _start_soperator
    ),
}


def supplied(name: str) -> Path:
    """The folder with all that this operator needs."""
    operator = _OPERATORS[name]
    if not (folder := os.environ.get(operator.variable)):
        raise MissingError(f"{operator.variable} does not name a folder with {', '.join(operator.files)}")
    if missing := [file for file in operator.files if not Path(folder, file).exists()]:
        raise MissingError(f"{folder} has no {missing[0]}")
    if not crds.real(operator.release):
        raise MissingError("the operator needs its real CRDs: run make crds, or set OPERATOR_CRDS")
    return Path(folder).resolve()


def run_on_node(name: str, folder: str) -> None:
    create(*crds.definitions(_OPERATORS[name].release))
    _OPERATORS[name].start(Path(folder))
