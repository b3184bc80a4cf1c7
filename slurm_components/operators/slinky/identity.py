"""sssd.conf, for the pods in which users work."""

from collections.abc import Iterator

from slurm_components.model.site import Site
from slurm_components.operators.objects import (
    Json,
    Object,
    SecretSlot,
    SecretValue,
    Stage,
    config_map,
    manifest,
)
from slurm_components.operators.slinky import pods

# The operator demands a file. This one serves the image's own users and holds no secret.
_LOCAL_USERS = """\
[sssd]
domains = local
services = nss, pam

[domain/local]
id_provider = proxy
proxy_lib_name = files
auth_provider = none
"""


def _slot(site: Site) -> SecretSlot | None:
    sssd = site.cluster.sssd
    return SecretSlot("sssd", site.names.of("sssd"), SecretValue("sssd.conf", sssd.conf)) if sssd else None


def reference(site: Site) -> Json:
    slot = _slot(site)
    return slot.reference if slot else {"name": site.names.of("sssd-local"), "key": "sssd.conf"}


def add(site: Site, parts: pods.Parts, mounted_by_operator: bool) -> None:
    if not (sssd := site.cluster.sssd):
        return
    if not mounted_by_operator:
        secret = reference(site)
        source = {
            "secretName": secret["name"],
            "items": [{"key": secret["key"], "path": "sssd.conf", "mode": 0o600}],
        }
        parts.mount("site-sssd", {"secret": source}, "/etc/sssd/sssd.conf", subPath="sssd.conf", readOnly=True)
    if sssd.ca:
        parts.mount(
            "site-sssd-ca",
            {"configMap": {"name": site.names.of("sssd-ca")}},
            "/etc/sssd/certs",
            readOnly=True,
        )


def objects(site: Site) -> Iterator[Object]:
    if slot := _slot(site):
        yield from slot.objects(site)
    elif site.login_sets or any(args.ssh for args in site.node_sets.values()):
        body = manifest(site, "v1", "Secret", reference(site)["name"], stringData={"sssd.conf": _LOCAL_USERS})
        yield Object("sssd-local", body, Stage.CONFIGURATION)
    if site.cluster.sssd and site.cluster.sssd.ca:
        yield config_map(site, "sssd-ca", site.names.of("sssd-ca"), {"ca.crt": site.cluster.sssd.ca})
