"""Slurm's own keys, wherever a stack gives them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from slurm_components.findings import KeyPath
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import keys, partitions, syntax


class Given(NamedTuple):
    path: KeyPath
    key: str
    value: str
    scope: str
    table: keys.Keys


def given_settings(stack: Stack) -> Iterator[Given]:
    cluster = stack.cluster
    mappings = [
        (("cluster", "slurm_conf"), cluster.slurm_conf, "slurm_conf", keys.SLURM),
        (("cluster", "cgroup_conf"), cluster.cgroup_conf, "cgroup_conf", keys.CGROUP),
        (
            ("cluster", "accounting", "slurmdbd_conf"),
            cluster.accounting.slurmdbd_conf if cluster.accounting else {},
            "slurmdbd_conf",
            keys.SLURMDBD,
        ),
        *((("node_sets", name, "extra"), args.extra, "node_sets", keys.NODE) for name, args in stack.node_sets.items()),
    ]
    for name, node_set in stack.node_sets.items():
        for key, text in node_set.typed_keys.items():
            at = ("node_sets", name, "parameters" if key == "Parameters" else "cpu_layout")
            yield Given(at, key, text, "node_sets", keys.NODE)
    for path, settings, scope, table in mappings:
        for key, value in settings.items():
            yield Given((*path, key), key, str(value), scope, table)
    for name, args in stack.partitions.items():
        for field, key, value in partitions.settings(args):
            yield Given(("partitions", name, *field), key, value, "partitions", keys.PARTITION)


def items_of(settings: Mapping[str, object], key: str) -> set[str]:
    return set(filter(None, (syntax.lookup(settings, key) or "").lower().split(",")))


def place_of(stack: Stack, *candidates: str) -> KeyPath:
    """Of the first of these keys in `slurm_conf`, in the user's spelling."""
    wanted = [key.lower() for key in candidates]
    return ("cluster", "slurm_conf", *[key for key in stack.cluster.slurm_conf if key.lower() in wanted][:1])
