"""sssd.conf, for the pods in which users work."""

from collections.abc import Iterator

from slurm_components.backends.common import pods, sssd
from slurm_components.backends.common.configless import lifecycle
from slurm_components.backends.common.objects import Object, Stage, manifest
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site

_GIVEN = "/etc/sssd-secret"

# Slinky demands a file. This one serves the image's own users and holds no secret.
_LOCAL_USERS = """\
[sssd]
domains = local
services = nss, pam

[domain/local]
id_provider = proxy
proxy_lib_name = files
auth_provider = none
"""


def reference(site: Site) -> Json:
    slot = sssd.slot(site)
    return slot.reference if slot else {"name": site.names.of("sssd-local"), "key": "sssd.conf"}


def add(site: Site, parts: pods.Parts, mounted_by_operator: bool) -> None:
    if not site.cluster.sssd:
        return
    if not mounted_by_operator:
        secret = reference(site)
        source = {"secretName": secret["name"], "items": [{"key": secret["key"], "path": "sssd.conf", "mode": 0o600}]}
        parts.mount("site-sssd", {"secret": source}, _GIVEN, readOnly=True)
        lifecycle.add_script(parts, "postStart", "follow-sssd-conf.sh", f"{_GIVEN}/sssd.conf")
    if site.cluster.sssd.ca:
        parts.mount(
            "site-sssd-ca",
            {"configMap": {"name": site.names.of("sssd-ca")}},
            "/etc/sssd/certs",
            readOnly=True,
        )


def local_users(site: Site) -> Iterator[Object]:
    if not site.cluster.sssd and (
        site.login_sets or site.serves_members or any(args.ssh for args in site.node_sets.values())
    ):
        body = manifest(site, "v1", "Secret", reference(site)["name"], stringData={"sssd.conf": _LOCAL_USERS})
        yield Object("sssd-local", body, Stage.CONFIGURATION)
