"""LoginSets."""

from collections.abc import Iterator

from slurm_components.backends.common import mounts, pods
from slurm_components.backends.common.configless import daemons, hooks, identity, network
from slurm_components.backends.common.objects import Object, Stage
from slurm_components.backends.slinky import sections
from slurm_components.kube.manifests import PREFIX, checksum
from slurm_components.model.inputs import derive
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.site import Site


def _login_set(site: Site, name: str, args: LoginSetArgs) -> Object:
    cluster = site.cluster
    parts = daemons.with_profile(site)
    if cluster.pyxis:
        parts.add({"securityContext": {"privileged": True}})  # enroot imports images there
    if args.root_ssh_keys:
        # The operator mounts them in a way that never updates, so a revoked key would go on working.
        parts.add(metadata={"annotations": {f"{PREFIX}/root-ssh-keys": checksum(args.root_ssh_keys)}})
    daemons.add_sshd_options(args, parts)
    identity.add(site, parts, mounted_by_operator=True)
    mounts.add(site, args, {**cluster.mounts, **args.mounts}, parts)
    hooks.add_start(site, ("login_sets", name), args, parts)
    image = daemons.login_image(site, args)
    container, template = daemons.assemble(site, args, "login", image, parts, stamped=True)
    spec = {
        "controllerRef": {"name": site.names.controller},
        "replicas": args.replicas,
        "login": container,
        "initconf": pods.helper(site, args),
        "template": template,
        "rootSshAuthorizedKeys": derive("\n".join, args.root_ssh_keys),
        "extraSshdConfig": args.sshd_config,
        "sssdConfRef": identity.reference(site),
        "strategy": {"type": "Recreate"} if args.update_strategy == "recreate" else None,
        "service": sections.service(network.login_service(site, args)),
    }
    body = sections.resource(site, "LoginSet", site.names.login_set(name, args), spec)
    return Object("", body, Stage.MEMBERS, ("login_sets", name))


def objects(site: Site) -> Iterator[Object]:
    yield from identity.local_users(site)
    yield from (_login_set(site, name, args) for name, args in site.login_sets.items())
