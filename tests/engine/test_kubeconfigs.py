"""Kubeconfigs as clouds and companies issue them, on a real API server, with kubectl as the control."""

import json
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest

from sandbox import toolchain
from slurm_components.kube.client import Kube
from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.kube.target import Target
from tests.support import required

REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
REVIEWS = "apis/authentication.k8s.io/v1/selfsubjectreviews"
PLUGIN = """
import json, os, sys
given = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
assert given["spec"]["cluster"]["server"]
print("ran", file=open(sys.argv[1], "a"))
print(json.dumps({"apiVersion": given["apiVersion"], "kind": "ExecCredential", "status": json.loads(sys.argv[2])}))
"""


class Access:
    """A copy of the administrator's kubeconfig, to be changed."""

    def __init__(self, folder, api):
        self.folder, self.api = folder, api
        self.config = json.loads(api.kubeconfig.read_text())
        self.cluster, self.user = self.config["clusters"][0]["cluster"], self.config["users"][0]["user"]
        self.port = urlsplit(self.cluster["server"]).port

    def kube(self):
        return Kube(Target(json.dumps(self.config)), "default")

    def kubectl(self):
        (self.folder / "kubeconfig").write_text(json.dumps(self.config))
        options = [f"--kubeconfig={self.folder / 'kubeconfig'}", f"--cache-dir={self.folder / 'cache'}"]
        command = [required(toolchain.kubernetes) / "kubectl", *options, "create", f"--raw=/{REVIEWS}", "-f-"]
        return subprocess.run(command, input=json.dumps(REVIEW), capture_output=True, text=True)

    def assert_works_as(self, name):
        """Both for a request and for a command in a pod, which has no machine to run on."""
        kube, control = self.kube(), json.loads(self.kubectl().stdout)["status"]["userInfo"]
        assert kube.read(REVIEWS, "POST", body=REVIEW)["status"]["userInfo"] == control
        assert control["username"] == name
        with pytest.raises(UnavailableError, match="answered with 400"):
            kube.run("unplaced", "main", "true")

    def plugin(self, version, *arguments):
        self.user.clear()
        command = {"command": sys.executable, "args": ["-c", *map(str, arguments)], "provideClusterInfo": True}
        self.user["exec"] = {"apiVersion": f"client.authentication.k8s.io/{version}", "interactiveMode": "Never"}
        self.user["exec"] |= command

    def certificate(self, subject, *extensions):
        """Signed by the API server's authority, and without key identifiers."""
        authority = self.api.kubeconfig.parent
        bare = ["subjectKeyIdentifier=none", "authorityKeyIdentifier=none", "basicConstraints=CA:FALSE", *extensions]
        command = f"openssl req -x509 -newkey rsa:2048 -nodes -subj {subject} -keyout own.key -out own.crt".split()
        command += ["-CA", authority / "tls.crt", "-CAkey", authority / "tls.key"]
        options = [word for each in bare for word in ("-addext", each)]
        subprocess.run(command + options, cwd=self.folder, check=True, capture_output=True)
        return self.folder / "own.crt", self.folder / "own.key"


@pytest.fixture
def access(tmp_path, api):
    pod = {"metadata": {"name": "unplaced"}, "spec": {"containers": [{"name": "main", "image": "none"}]}}
    api.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": "default"}})
    api.apply({"apiVersion": "v1", "kind": "Pod", **pod})
    return Access(tmp_path, api)


@contextmanager
def relay(connect):
    """Its port. `connect` takes a client's socket, and returns the two sockets to join, or None."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            ends = connect(self.request) or ()
            with suppress(OSError):
                while ends and (data := (source := select.select(ends, [], [])[0][0]).recv(2**16)):
                    ends[1 - ends.index(source)].sendall(data)
            for end in ends:
                end.close()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextmanager
def front(access, name, answers=None):
    """Serves the API server under a certificate for `name`. The first clients get one of `answers` each."""
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(*access.certificate("/CN=front", f"subjectAltName={name}"))
    asking = ssl.create_default_context(cafile=access.cluster["certificate-authority"])
    asking.verify_flags &= ~ssl.VERIFY_X509_STRICT

    def connect(client):
        client = serving.wrap_socket(client, server_side=True)
        if answers and (answer := answers.pop()):
            with client:
                client.recv(2**16)
                return client.sendall(answer)
        return client, asking.wrap_socket(
            socket.create_connection(("127.0.0.1", access.port)), server_hostname="127.0.0.1"
        )

    with relay(connect) as port:
        access.cluster["server"] = f"https://127.0.0.1:{port}"
        yield


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_a_plugin_gives_a_token_and_runs_once(access, version):
    runs = access.folder / "runs"
    access.plugin(version, PLUGIN, runs, json.dumps({"token": access.user["token"]}))
    access.assert_works_as("admin")
    assert runs.read_text().split() == ["ran", "ran"]  # one of them for kubectl


def test_a_plugin_gives_a_certificate(access):
    certificate, key = access.certificate("/CN=alice/O=system:masters")
    status = {"clientCertificateData": certificate.read_text(), "clientKeyData": key.read_text()}
    access.plugin("v1", PLUGIN, access.folder / "runs", json.dumps(status))
    access.assert_works_as("alice")


def test_no_request_changes_the_tls_context_that_threads_share(access, monkeypatch):
    certificate, key = access.certificate("/CN=alice/O=system:masters")
    access.user.clear()
    access.user |= {"client-certificate": str(certificate), "client-key": str(key)}
    connection = Target(json.dumps(access.config)).connection
    for method in ("load_cert_chain", "set_alpn_protocols"):
        monkeypatch.setattr(ssl.SSLContext, method, lambda *_, called=method: pytest.fail(f"{called} was called"))
    assert json.loads(connection.request("POST", REVIEWS, body=REVIEW))["status"]["userInfo"]["username"] == "alice"


def test_a_plugins_own_error_is_shown(access):
    access.plugin("v1", "raise SystemExit('log in first')")
    assert "log in first" in access.kubectl().stderr
    with pytest.raises(UnavailableError, match="log in first"):
        access.kube()


def test_it_acts_as_another_user(access):
    access.user |= {"as": "bob", "as-groups": ["system:masters", "ops"], "as-user-extra": {"a/b": ["c"]}}
    access.assert_works_as("bob")
    del access.user["as-groups"]
    with pytest.raises(DeniedError, match='User "bob" cannot list resource "secrets"'):
        access.kube().find("Secret")
    with pytest.raises(DeniedError, match='User "bob" cannot get resource "pods/exec"'):
        access.kube().run("unplaced", "main", "true")


def test_a_proxy_is_used(access):
    def connect(client):
        assert client.recv(2**16).startswith(b"CONNECT")
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        return client, socket.create_connection(("127.0.0.1", access.port))

    with relay(connect) as port, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        access.cluster |= {
            "proxy-url": f"http://127.0.0.1:{port}",
            "server": f"https://127.0.0.1:{deaf.getsockname()[1]}",
        }
        access.assert_works_as("admin")


def test_the_server_has_another_name_than_its_address(access):
    with front(access, "DNS:api.test"):
        assert access.kubectl().returncode
        with pytest.raises(UnavailableError, match="mismatch"):
            access.kube().version()
        access.cluster["tls-server-name"] = "api.test"
        access.assert_works_as("admin")


def test_a_certificate_without_key_identifiers_passes_where_python_is_strict(access, monkeypatch):
    def as_in_python_3_13(*arguments, default=ssl.create_default_context, **options):
        context = default(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    with front(access, "IP:127.0.0.1"):
        access.assert_works_as("admin")


def test_too_many_requests_are_tried_again(access):
    busy, answers = b"HTTP/1.1 429 Too Many Requests\r\nRetry-After: 0\r\nConnection: close\r\n\r\n", []
    with front(access, "IP:127.0.0.1", answers):
        answers += [busy, busy]
        assert access.kube().version()
        answers.append(busy)
        with pytest.raises(UnavailableError, match="answered with 400"):
            access.kube().run("unplaced", "main", "true")
    assert answers == []
