"""Outputs that only the running cluster knows."""

import base64

from slurm_components.kube.client import Kube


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
        addresses = [address for node in kube.find("Node") for address in node["status"].get("addresses", [])]
        by_type = {address["type"]: address["address"] for address in reversed(addresses)}
        host, number = by_type.get("ExternalIP") or by_type.get("InternalIP"), port["nodePort"]
    return host and (f"[{host}]:{number}" if ":" in host else f"{host}:{number}")


def token(kube: Kube, name: str) -> str | None:
    encoded = (kube.get("Secret", name) or {}).get("data", {}).get("SLURM_JWT")
    return base64.b64decode(encoded).decode() if encoded else None
