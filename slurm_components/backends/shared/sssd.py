"""The site's sssd.conf and its certificate authority."""

from collections.abc import Iterator

from slurm_components.backends.shared.objects import Object, SecretSlot, SecretValue, config_map
from slurm_components.model.stack import Stack


def slot(stack: Stack) -> SecretSlot | None:
    sssd = stack.cluster.sssd
    return SecretSlot("sssd", stack.names.of("sssd"), SecretValue("sssd.conf", sssd.conf)) if sssd else None


def objects(stack: Stack) -> Iterator[Object]:
    if conf := slot(stack):
        yield from conf.objects(stack)
    if stack.cluster.sssd and stack.cluster.sssd.ca:
        yield config_map(stack, "sssd-ca", stack.names.of("sssd-ca"), {"ca.crt": stack.cluster.sssd.ca})
