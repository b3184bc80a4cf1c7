"""ConfigMaps that Kubernetes would refuse for their size."""

from collections.abc import Iterable, Iterator

from slurm_components.backends.shared.objects import Object
from slurm_components.findings import KeyPath
from slurm_components.model.inputs import known
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems
from slurm_components.slurmconf import slurm

LIMIT = 2**20

# By an object's role: the field that fills it, and a remedy.
_SMALLER_HOOK = "Have the hook run a file from a mount, or from the image."
_SOURCES: dict[str, tuple[KeyPath, str]] = {
    "users": ((), "Declare fewer users or keys, or take them from a directory with cluster.sssd."),
    "config": (("config_files",), "Move a large file to a ConfigMap of its own, named in external_config_files."),
    "start-hooks": (("start_hooks",), _SMALLER_HOOK),
    "hooks": (("hooks",), f"It holds prologs and epilogs several times while new ones are tried. {_SMALLER_HOOK}"),
    "once-script": (("hooks", "once"), _SMALLER_HOOK),
    "sssd-ca": (("sssd", "ca"), "Keep only the directory's own authority."),
    "published": (("external_members",), "Teams inherit the start hooks and sssd.ca, so shorten those."),
}


def _size(item: Object) -> int:
    data, encoded = (known(item.manifest.get(key)) or {} for key in ("data", "binaryData"))
    plain = sum(len(str(known(text) or "").encode()) for text in data.values())
    return plain + sum(len(known(text) or "") * 3 // 4 for text in encoded.values())


def _sizes(stack: Stack, objects: Iterable[Object]) -> Iterator[tuple[KeyPath, str, int, str]]:
    for item in (item for item in objects if item.kind == "ConfigMap"):
        field, remedy = _SOURCES.get(item.role, (("extra_objects",) * item.is_extra, "Shorten it, or split it."))
        path = ("cluster", "hooks", "start") if (*item.owner, *field) == ("cluster", "start_hooks") else None
        yield (
            path or (*item.owner, *field),
            f"ConfigMap {item.name}",
            _size(item) * (1 + (item.role == "hooks")),
            remedy,
        )
    if stack.names.slurm_conf[0] != "ConfigMap":  # an operator makes one of it
        yield (
            ("cluster",),
            "slurm.conf",
            len(slurm.slurm_conf(stack).encode()),
            "Move lines to a file that it includes.",
        )


def oversized(stack: Stack, objects: Iterable[Object]) -> Problems:
    for path, subject, size, remedy in _sizes(stack, objects):
        if size > LIMIT:
            yield Problem(path, f"{subject} comes to {size} bytes, and Kubernetes allows {LIMIT}", remedy)
