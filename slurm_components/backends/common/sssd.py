"""The site's sssd.conf and its certificate authority."""

from collections.abc import Iterator

from slurm_components.backends.common.objects import Object, SecretSlot, SecretValue, config_map
from slurm_components.model.site import Site


def slot(site: Site) -> SecretSlot | None:
    sssd = site.cluster.sssd
    return SecretSlot("sssd", site.names.of("sssd"), SecretValue("sssd.conf", sssd.conf)) if sssd else None


def objects(site: Site) -> Iterator[Object]:
    if conf := slot(site):
        yield from conf.objects(site)
    if site.cluster.sssd and site.cluster.sssd.ca:
        yield config_map(site, "sssd-ca", site.names.of("sssd-ca"), {"ca.crt": site.cluster.sssd.ca})
