"""A connection to the cluster that a provider targets, as kubectl would make it.

Kubernetes' own Python client reads the kubeconfig and runs its plugins. This adds what that client lacks:
impersonation, the errors of a plugin, and certificates that Python 3.13 would refuse.
"""

import http.client
import io
import json
import os
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import urllib3
import websocket
from kubernetes.client import ApiClient, Configuration
from kubernetes.config import ConfigException, kube_config, load_incluster_config
from kubernetes.config.exec_provider import ExecProvider
from kubernetes.stream import ws_client

from slurm_components.findings import masked, printable
from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.kube.target import Target

_COMMAND_SECONDS = 70
"""Longer than Slurm's commands wait for slurmctld, so that they get to say what is wrong."""
_ATTEMPTS = 6
_RETRIES = urllib3.Retry(
    _ATTEMPTS,
    connect=0,
    read=0,
    other=0,
    status_forcelist=[HTTPStatus.TOO_MANY_REQUESTS],
    allowed_methods=None,
    backoff_factor=0.5,
    raise_on_status=False,
)


@contextmanager
def _translated(doing: str) -> Iterator[None]:
    try:
        yield
    except UnavailableError:
        raise
    except Exception as error:
        cause = getattr(error, "reason", None) or error
        # A parser's message may quote credentials from the kubeconfig.
        is_safe = isinstance(
            error, ConfigException | OSError | urllib3.exceptions.HTTPError | websocket.WebSocketException
        )
        detail = str(cause if isinstance(error, urllib3.exceptions.MaxRetryError) else error) if is_safe else ""
        raise UnavailableError(f"cannot {doing}: {printable(masked(detail))[:500] or type(error).__name__}") from None


def refusal(request: str, status: int, body: bytes | None) -> UnavailableError:
    """The API server's message on a denial names the user, the verb and the resource that it lacks."""
    if status == HTTPStatus.FORBIDDEN:
        with suppress(ValueError, KeyError, TypeError):  # a proxy's is not JSON
            return DeniedError(printable(json.loads(body or b"")["message"])[:500])
    kind = DeniedError if status == HTTPStatus.FORBIDDEN else UnavailableError
    return kind(f"{request} was answered with {status} {http.client.responses.get(status, '')}")


def _kubeconfig(given: str | None) -> Any:
    """None inside a pod that has none."""
    if given and ("\n" in given or given.lstrip().startswith("{")):
        return kube_config.ConfigNode("kubeconfig", kube_config.KubeConfigMerger(io.StringIO(given)).config)
    paths = [given] if given else (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    files = [str(path) for each in paths if (path := Path(each).expanduser()).is_file() and path.stat().st_size]
    if not files and not given and "KUBERNETES_SERVICE_HOST" in os.environ:
        return None
    if not files:
        raise UnavailableError("there is no kubeconfig file at the configured path")
    merger = kube_config.KubeConfigMerger(os.pathsep.join(files))
    # The client takes that of the last file, and kubectl that of the first.
    contexts = (each.get("current-context") for each in merger.config_files.values())
    merger.config.value["current-context"] = next(filter(None, contexts), "")
    return merger.config


def _impersonation(user: Mapping[str, Any]) -> list[tuple[str, str]]:
    extra = (user.get("as-user-extra") or {}).items()
    headers = [
        ("Impersonate-User", user.get("as")),
        ("Impersonate-Uid", user.get("as-uid")),
        *(("Impersonate-Group", group) for group in user.get("as-groups") or ()),
        *((f"Impersonate-Extra-{quote(key, safe='')}", value) for key, values in extra for value in values),
    ]
    return [(name, str(value)) for name, value in headers if value]


def _load(target: Target, settings: Configuration) -> list[tuple[str, str]]:
    """Fills in `settings`, and returns the headers that it has no place for."""
    if (config := _kubeconfig(target.kubeconfig)) is None:
        load_incluster_config(settings)
        return []
    name = target.context or config.safe_get("current-context")
    if not (entry := config["contexts"].get_with_name(name, safe=True)):
        raise UnavailableError(f"the kubeconfig has no {name!r} among its contexts")
    context = entry["context"].value
    context["cluster"] = target.cluster or context["cluster"]
    kube_config.KubeConfigLoader(config, name, config_base_path=None).load_and_set(settings)
    cluster = config["clusters"].get_with_name(context["cluster"])["cluster"]
    if "proxy-url" in cluster:
        settings.no_proxy = "none.invalid"  # the environment does not overrule it
    if not (found := config.safe_get("users") and config["users"].get_with_name(context.get("user"), safe=True)):
        return []
    user = found["user"]
    if "exec" in user and not settings.api_key and not settings.cert_file:
        # The client has only logged why, and would go on as nobody.
        ExecProvider(user["exec"], cluster.path and str(Path(cluster.path).parent), cluster).run()
        raise UnavailableError("the kubeconfig's plugin gave neither a token nor a certificate")
    return _impersonation(user.value or {})


def _tls(settings: Configuration) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=settings.ssl_ca_cert)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # older EKS has certificates without key identifiers
    if not settings.verify_ssl:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file)
    context.set_alpn_protocols(["http/1.1"])
    # urllib3 calls these again for each connection. OpenSSL forbids that while other threads use the context.
    vars(context).update(dict.fromkeys(("load_cert_chain", "set_alpn_protocols"), lambda *_: None))
    return context


class Connection:
    def __init__(self, target: Target) -> None:
        self._settings = Configuration(retries=_RETRIES, connection_pool_maxsize=32)
        self._acting_as = _load(target, self._settings)
        self._tls = _tls(self._settings)
        self._client = ApiClient(self._settings)
        self._client.rest_client.pool_manager.connection_pool_kw["ssl_context"] = self._tls

    def _headers(self) -> list[tuple[str, str]]:
        token = self._settings.get_api_key_with_prefix("BearerToken")  # which renews one that has expired
        return [*([("Authorization", token)] if token else []), *self._acting_as]

    @contextmanager
    def answer(
        self,
        method: str,
        path: str,
        params: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        body: object = None,
        timeout: float = 20,
    ) -> Iterator[urllib3.BaseHTTPResponse | None]:
        """To be read as it arrives. None if there is no such thing."""
        with _translated(f"reach {self._settings.host}"):
            sent = urllib3.HTTPHeaderDict(
                [*self._headers(), *{"Content-Type": "application/json", **(headers or {})}.items()]
            )
            url = f"{self._settings.host}/{path}?{urlencode(params or {})}"
            with self._client.call_api(method, url, sent, body, _request_timeout=(4, timeout)).response as response:
                if response.status < HTTPStatus.BAD_REQUEST:
                    yield response
                    return
                said = response.read()
        if response.status != HTTPStatus.NOT_FOUND:
            raise refusal(f"{method} /{path}", response.status, said)
        yield None

    def request(self, method: str, path: str, *more: Any, **options: Any) -> bytes | None:
        """The whole `answer`."""
        with self.answer(method, path, *more, **options) as response:
            return None if response is None else response.read()

    def _socket(self, path: str, params: list[tuple[str, str]]) -> websocket.WebSocket:
        """The client's own would leave out the headers for impersonation."""
        url = f"ws{self._settings.host.removeprefix('http')}/{path}?{urlencode(params)}"
        options = ws_client.websocket_proxycare({}, self._settings, url, None) if self._settings.proxy else {}
        tls = {"context": self._tls, **({"server_hostname": name} if (name := self._settings.tls_server_name) else {})}
        headers = [f"{key}: {value}" for key, value in self._headers()]
        left = _ATTEMPTS
        while True:
            try:
                return websocket.create_connection(
                    url,
                    _COMMAND_SECONDS,
                    header=headers,
                    subprotocols=["v4.channel.k8s.io"],
                    sslopt=tls,
                    suppress_origin=True,
                    skip_utf8_validation=True,
                    **options,
                )
            except websocket.WebSocketBadStatusException as error:
                if error.status_code != HTTPStatus.TOO_MANY_REQUESTS or not (left := left - 1):
                    raise refusal(f"GET /{path}", error.status_code, error.resp_body) from None
                time.sleep(1)

    def channels(self, path: str, params: list[tuple[str, str]]) -> dict[int, bytes]:
        """All that a command in a pod writes: 1 is its output, 2 its errors and 3 its status."""
        found: dict[int, bytes] = {1: b"", 2: b"", 3: b""}
        with _translated(f"reach {self._settings.host}"), closing(self._socket(path, params)) as socket:
            while isinstance(message := socket.recv(), bytes):
                found[message[0]] += message[1:]
        return found


def connect(target: Target) -> Connection:
    with _translated("read the kubeconfig"):
        return Connection(target)
