"""Rules for versions and images."""

from collections.abc import Iterator

from slurm_components.findings import KeyPath, quoted, suggest
from slurm_components.model.images import LIBRARY_TAGS
from slurm_components.model.inputs import known
from slurm_components.model.stack import Stack
from slurm_components.model.versions import (
    SLURM_RELEASES,
    WINDOW,
    is_newer,
    releases_between,
    series,
    version_in,
)
from slurm_components.rules.rule import Problem, Problems, error, warning


def _versions(stack: Stack) -> Iterator[tuple[KeyPath, str]]:
    """Every Slurm version that the stack states, or that the tag of an image of its own gives away."""
    yield ("cluster", "slurm_version"), stack.cluster.version
    for path, pod in stack.pods():
        if pinned := getattr(pod, "slurm_version", None):
            yield (*path, "slurm_version"), pinned
        if tagged := version_in(known(pod.image) or ""):
            yield (*path, "image"), tagged


@error
def unknown_slurm_version(stack: Stack) -> Problems:
    """A Slurm release that this library does not know."""
    for path, version in _versions(stack):
        if series(version) not in SLURM_RELEASES:
            usable = [release for release in SLURM_RELEASES if release >= stack.cluster.release.oldest_slurm]
            yield Problem(path, f"{version} is not a known Slurm release", f"Use {' or '.join(usable)}.")


@error
def version_skew(stack: Stack) -> Problems:
    """A worker newer than the controller, or too old for it or for the operator."""
    controller, oldest = stack.cluster.version, stack.cluster.release.oldest_slurm
    for path, version in _versions(stack):
        if is_newer(version, controller) and path[:2] != ("cluster", "accounting"):
            yield Problem(
                path,
                f"Slurm {version} is newer than the controller's {controller}",
                "Raise cluster.slurm_version first.",
            )
        elif releases_between(version, controller) > WINDOW:
            yield Problem(
                path, f"Slurm {version} is over {WINDOW} releases behind {controller}", f"Use {oldest} or newer."
            )
        elif is_newer(oldest, version):
            yield Problem(path, f"{stack.cluster.operator_title} cannot run Slurm {version}", f"Use {oldest} or newer.")
        elif path[0] == "cluster" and is_newer(controller, version):
            yield Problem(
                path, f"this image holds Slurm {version}, not {controller}", "Make it match cluster.slurm_version."
            )


@warning
def unversioned_image(stack: Stack) -> Problems:
    """A NodeSet's own image whose Slurm version cannot be told, and so cannot be checked."""
    for name, args in stack.node_sets.items():
        image = known(args.image)
        if image and not args.slurm_version and not version_in(image):
            problem = f"{quoted(image)} names no Slurm version, and will not follow the cluster's"
            yield Problem(("node_sets", name, "image"), problem, "State it in the NodeSet's slurm_version.")


@warning
def unused_digest(stack: Stack) -> Problems:
    """A digest for an image that the cluster does not run, as after an upgrade."""
    images = stack.cluster.images
    versions = {version for _, version in _versions(stack)} if images.digests else ()
    used = {stack.tagged(name, version) for name in (*LIBRARY_TAGS, *stack.conventions.images) for version in versions}
    for image in images.digests:
        if image not in used:
            yield Problem(
                ("cluster", "images", "digests", image), f"nothing runs {quoted(image)}", suggest(image, used)
            )
