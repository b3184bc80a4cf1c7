"""Outputs that only the running cluster knows."""

from collections.abc import Iterable, Mapping

from slurm_components.backends.shared.usage import HostKey
from slurm_components.kube.client import Kube
from slurm_components.kube.errors import DeniedError
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json


def _machine_address(kube: Kube, service: Json) -> str | None:
    pods = [pod for pod in kube.find("Pod", service["selector"]) if "deletionTimestamp" not in pod["metadata"]]
    try:
        machines = kube.find("Node")
    except DeniedError:  # a tenant knows only the machines of its own pods
        return next(filter(None, (dig(pod, "status", "hostIP") for pod in pods)), None)
    if service.get("externalTrafficPolicy") == "Local":  # only a machine with one of the pods answers
        machines = [
            each for each in machines if each["metadata"]["name"] in (pod["spec"].get("nodeName") for pod in pods)
        ]
    addresses = [address for node in machines for address in node["status"].get("addresses", [])]
    by_type = {address["type"]: address["address"] for address in reversed(addresses)}
    return by_type.get("ExternalIP") or by_type.get("InternalIP")


def service_address(kube: Kube, name: str) -> str | None:
    """`host:port` from outside, or from inside for a ClusterIP. None until there is one."""
    if not (service := kube.get("Service", name)):
        return None
    spec = service["spec"]
    port = spec["ports"][0]
    if spec["type"] == "ClusterIP":
        return f"{name}.{kube.namespace}.svc:{port['port']}"
    if spec["type"] == "LoadBalancer":
        ingress = service.get("status", {}).get("loadBalancer", {}).get("ingress") or [{}]
        host, number = ingress[0].get("hostname") or ingress[0].get("ip"), port["port"]
    else:
        host, number = _machine_address(kube, spec), port["nodePort"]
    return host and (f"[{host}]:{number}" if ":" in host else f"{host}:{number}")


def token(kube: Kube, name: str) -> str | None:
    return (kube.secret_value(name, "SLURM_JWT") or b"").decode() or None


def _public_half(key: bytes) -> str:
    if b"PRIVATE KEY" in key:
        from cryptography.hazmat.primitives import serialization  # only a cluster with SSH pays for the import

        public = serialization.load_ssh_private_key(key, None).public_key()
        key = public.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return " ".join(key.decode().split()[:2])


def _as_known_host(address: str) -> str:
    host, _, port = address.rpartition(":")
    return host.strip("[]") if port == "22" else f"[{host.strip('[]')}]:{port}"


def known_hosts(kube: Kube, keys: Iterable[HostKey], addresses: Mapping[str, str | None]) -> str | None:
    """None until every key is there."""
    lines = []
    for hosts, secret, login_set in keys:
        if not (key := kube.secret_value(secret["name"], secret["key"])):
            return None
        outside = map(_as_known_host, filter(None, [addresses.get(login_set)]))
        lines.append(f"{','.join([*hosts, *outside])} {_public_half(key)}")
    return "\n".join(lines)
