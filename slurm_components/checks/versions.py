"""Rules for versions, images and what each release of the operator can do."""

from collections.abc import Iterator

from slurm_components.checks.rule import Problems, error, only, warning
from slurm_components.findings import KeyPath, quoted, suggest
from slurm_components.model.inputs import known
from slurm_components.model.site import Site
from slurm_components.model.versions import (
    SLURM_RELEASES,
    WINDOW,
    is_newer,
    releases_between,
    series,
    version_in,
)

_IMAGES = {
    "slinky": "login login-pyxis slurmctld slurmd slurmd-pyxis slurmdbd slurmrestd",
    "soperator": """
        controller_slurmctld controller_slurmdbd login_sshd munge populate_jail sconfigcontroller slurmrestd sssd
        worker_slurmd
    """,
}


def _versions(site: Site) -> Iterator[tuple[KeyPath, str]]:
    """Every Slurm version that the stack states, or that the tag of an image of its own gives away."""
    yield ("cluster", "slurm_version"), site.cluster.version
    for path, pod in site.pods():
        if pinned := getattr(pod, "slurm_version", None):
            yield (*path, "slurm_version"), pinned
        if tagged := version_in(known(pod.image) or ""):
            yield (*path, "image"), tagged


@error
def unknown_slurm_version(site: Site) -> Problems:
    """A Slurm release that this library does not know."""
    for path, version in _versions(site):
        if series(version) not in SLURM_RELEASES:
            usable = [release for release in SLURM_RELEASES if release >= site.cluster.release.oldest_slurm]
            yield path, f"{version} is not a known Slurm release", f"Use {' or '.join(usable)}."


@error
def version_skew(site: Site) -> Problems:
    """A worker newer than the controller, or too old for it or for the operator."""
    controller, oldest = site.cluster.version, site.cluster.release.oldest_slurm
    for path, version in _versions(site):
        if is_newer(version, controller) and path[:2] != ("cluster", "accounting"):
            yield (
                path,
                f"Slurm {version} is newer than the controller's {controller}",
                "Raise cluster.slurm_version first.",
            )
        elif releases_between(version, controller) > WINDOW:
            yield (
                path,
                f"Slurm {version} is over {WINDOW} releases behind {controller}",
                f"Use {oldest} or newer.",
            )
        elif is_newer(oldest, version):
            yield (
                path,
                f"{site.cluster.operator.title()} {site.cluster.series} cannot run Slurm {version}",
                f"Use {oldest} or newer.",
            )
        elif path[0] == "cluster" and is_newer(controller, version):
            yield (
                path,
                f"this image holds Slurm {version}, not {controller}",
                "Make it match cluster.slurm_version.",
            )


@warning
def unversioned_image(site: Site) -> Problems:
    """A NodeSet's own image whose Slurm version cannot be told, and so cannot be checked."""
    for name, args in site.node_sets.items():
        image = known(args.image)
        if image and not args.slurm_version and not version_in(image):
            problem = f"{quoted(image)} names no Slurm version, and will not follow the cluster's"
            yield ("node_sets", name, "image"), problem, "State it in the NodeSet's slurm_version."


@warning
def unused_digest(site: Site) -> Problems:
    """A digest for an image that the cluster does not run, as after an upgrade."""
    images = site.cluster.images
    names = _IMAGES[site.cluster.operator]
    versions = {version for _, version in _versions(site)} if images.digests else ()
    used = {
        site.cluster.tagged(name, version) for name in ("alpine", "mariadb", *names.split()) for version in versions
    }
    for image in images.digests:
        if image not in used:
            yield (
                ("cluster", "images", "digests", image),
                f"nothing runs {quoted(image)}",
                suggest(image, used),
            )


@error
@only("slinky")
def unsupported_by_operator(site: Site) -> Problems:
    """A field that the chosen release of Slinky does not have."""
    if site.cluster.soperator.model_fields_set:
        yield ("cluster", "soperator"), "Slinky has no jail", "Remove this section, or use 'operator: soperator'."
    if site.cluster.series != "1.1":
        return
    for name, args in site.node_sets.items():
        needs = {
            "pin_to_node": args.pin_to_node,
            "update_strategy": args.update_strategy and args.update_strategy.type == "scheduled",
            # On 1.1 only the admission policy can lift the operator's anti-affinity.
            "oversubscribe_node": args.oversubscribe_node and args.profile == "privileged",
        }
        for field in filter(needs.get, needs):
            problem = f"Slinky {site.cluster.operator_version} cannot do this"
            yield ("node_sets", name, field), problem, "Use operator_version 1.2.1, or remove it."


@error
@only("slinky")
def external_controller(site: Site) -> Problems:
    """Configuration that only a controller inside Kubernetes could receive, or keys that cannot match."""
    cluster = site.cluster
    outside = cluster.controller.external or (cluster.accounting and cluster.accounting.external)
    if outside and cluster.slurm_key is None:
        yield (
            ("cluster", "slurm_key"),
            "a generated key cannot match the external daemon's",
            "Give its slurm.key.",
        )
    if not cluster.controller.external:
        return
    if cluster.jwt_key is None:
        yield (
            ("cluster", "jwt_key"),
            "a generated key cannot match the external daemon's",
            "Give its JWT key.",
        )
    fields = ("slurm_conf", "cgroup_conf", "config_files", "external_config_files", "dcgm", "metrics")
    hooks = ("prolog", "epilog", "controller_prolog", "controller_epilog", "config_maps")
    paths: list[KeyPath] = [("cluster", field) for field in fields if getattr(cluster, field)]
    paths += [("cluster", "hooks", hook) for hook in hooks if getattr(cluster.hooks, hook)]
    paths += [("partitions", name) for name in site.partitions]
    paths += [("node_sets", name, "profile") for name in site.unprivileged]
    for path in paths:
        yield (
            path,
            "this cannot reach a slurmctld outside Kubernetes",
            "Set it in that slurmctld's own files.",
        )


@warning
@only("slinky")
def known_operator_bug(site: Site) -> Problems:
    """A release of the operator with a reported fault that this stack would meet."""
    version = site.cluster.operator_version
    if is_newer(site.cluster.release.tested, version):
        problem = f"Slinky {version} reconfigures needlessly and may drain more workers than allowed"
        yield ("cluster", "operator_version"), problem, f"Use {site.cluster.release.tested}."
    for name, args in site.node_sets.items():
        rolling = not args.update_strategy or args.update_strategy.type == "rolling"
        if version == "1.2.1" and args.daemon_set and rolling:
            problem = "on Slinky 1.2.1 a rollout in DaemonSet mode can stick with a node drained"
            yield (
                ("node_sets", name, "daemon_set"),
                problem,
                "Use 'update_strategy: on-delete', or watch rollouts.",
            )
