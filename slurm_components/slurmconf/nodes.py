"""How a worker describes itself and its GPUs to Slurm."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from slurm_components.model.inputs import known
from slurm_components.model.nodeset import Gpus, NodeSetArgs
from slurm_components.model.stack import Declared, Stack
from slurm_components.slurmconf import profiles, sizes, slurm, syntax
from slurm_components.slurmconf.gres_lines import own_lines


class Vendor(NamedTuple):
    resource: str
    detection: str
    devices: str
    flag: str


VENDORS = {
    "nvidia": Vendor("nvidia.com/gpu", "nvidia", "/dev/nvidia[0-9]*", "nvidia_gpu_env"),
    "amd": Vendor("amd.com/gpu", "rsmi", "/dev/dri/renderD*", "amd_gpu_env"),
}


def node_settings(args: NodeSetArgs, first: Mapping[str, object]) -> str:
    """A node's line, as items and single spaces, which is all that the operators can parse."""
    items = {key: value for key, value in {**first, "Gres": args.gres}.items() if value}
    items |= {} if args.weight is None else {"Weight": args.weight}
    rest = {key: value for key, value in {**args.typed_keys, **args.extra}.items() if key.lower() != "gres"}
    return syntax.line(items | dict(sorted(rest.items())))


def has_no_gpus(stack: Declared, name: str, args: NodeSetArgs) -> bool:
    """Neither by `gpus`, nor by other means that the stack shows."""
    limits = {**args.resources, **(known((known(args.container.get("resources")) or {}).get("limits")) or {})}
    own = (line for line in own_lines(stack) if line.is_gpu or "autodetect" in line.values)
    by_hand = "gpu" in (syntax.lookup(args.extra, "Gres") or "") or any(line.is_for(name, args) for line in own)
    return not (
        args.gpus or by_hand or "resourceClaims" in args.pod or any(re.search("gpu|/mig-", key) for key in limits)
    )


def dynamic_node_settings(stack: Stack, name: str, args: NodeSetArgs, features: str) -> str:
    """Slurm 26.05 gives a node that states no GPUs those of its machine. gres.conf stops that for a numbered one."""
    if not args.has_numbered_nodes and has_no_gpus(stack, name, args):
        extra = syntax.overlay({"Gres": "gpu:0"}, args.extra, merged=["Gres"])
        args = args.model_copy(update={"extra": extra})
    return node_settings(args, {"Features": features, **sizes.memory_settings(stack, args)})


def slurmd_options(args: NodeSetArgs) -> list[str]:
    """A dynamic node detects its CPUs before it reads its own line."""
    return [f"--parameters={','.join(args.parameters)}"] if args.parameters else []


def gpu_resource(stack: Stack, gpus: Gpus) -> str:
    if gpus.resource:
        return gpus.resource
    mixed = gpus.mig and stack.cluster.mig_strategy == "mixed"
    return f"nvidia.com/mig-{gpus.mig}" if mixed else VENDORS[gpus.vendor].resource


def devices(stack: Stack, args: NodeSetArgs) -> dict[str, int]:
    """The extended resources of each worker."""
    return {**args.resources, **({gpu_resource(stack, args.gpus): args.gpus.count} if args.gpus else {})}


def needs_links(args: NodeSetArgs) -> bool:
    return args.gpus is not None and args.profile == "unprivileged" and not args.gpus.files


def link_arguments(args: NodeSetArgs) -> list[str]:
    """For link-gpus.sh: the pod's devices, the beginning of the names that gres.conf lists, and how many there are."""
    gpus = args.gpus or Gpus()
    return [VENDORS[gpus.vendor].devices, _link(gpus), str(gpus.count if needs_links(args) else 0)]


def _link(gpus: Gpus) -> str:
    return f"/dev/{gpus.vendor}-slurm"


def shared_vendor(stack: Declared) -> str:
    """Whose detection holds for nodes without a line of their own: those named after their machines."""
    unnumbered = (args.gpus for args in stack.node_sets.values() if not args.has_numbered_nodes)
    return next((gpus.vendor for gpus in unnumbered if gpus and not gpus.files and not gpus.machines), "nvidia")


def needs_own_lines(stack: Stack, args: NodeSetArgs) -> bool:
    return args.gpus is not None and bool(
        args.gpus.files or needs_links(args) or args.gpus.vendor != shared_vendor(stack)
    )


def is_alone(stack: Stack) -> bool:
    """Whether a line without `NodeName` reaches only one NodeSet. Any other worker would die of its missing files."""
    return len(stack.node_sets) == 1 and not (
        stack.existing or stack.serves_members or stack.cluster.external_node_sets
    )


def _named(stack: Stack, name: str, args: NodeSetArgs) -> dict[str, str] | None:
    """The beginning of a line for this set alone. None if its nodes cannot be named."""
    if args.node_names:
        return {"NodeName": args.node_names}
    if args.has_numbered_nodes:
        # Every number that a node could have, so that scaling changes no file.
        last = max(slurm.max_node_count(stack), 1) - 1
        return {"NodeName": f"{name}-[{0:0{args.ordinal_padding}}-{last:0{args.ordinal_padding}}]"}
    if args.gpus and args.gpus.machines:
        return {"NodeName": args.gpus.machines}
    return {} if args.gpus and is_alone(stack) else None


def _has_own_detection(stack: Stack, name: str, args: NodeSetArgs) -> bool:
    """Whether the stack's gres.conf says how this set finds its GPUs. A line of ours for its nodes would win."""
    reaching = (line for line in own_lines(stack) if "nodename" not in line.values or line.is_for(name, args))
    return any("autodetect" in line.values for line in reaching)


def gres_lines(stack: Stack, node_sets: Mapping[str, NodeSetArgs]) -> list[str]:
    shared, lines = shared_vendor(stack), list[str]()
    for name, args in node_sets.items():
        if (nodes := _named(stack, name, args)) is None:
            continue
        if not (gpus := args.gpus):
            lines += [syntax.line({**nodes, "AutoDetect": "off"})] * has_no_gpus(stack, name, args)
        elif files := gpus.files or (needs_links(args) and [f"{_link(gpus)}{n}" for n in range(gpus.count)]):
            kinds = ({"Type": kind} if kind else {} for kind, count in gpus.by_type.items() for _ in range(count))
            head = {**nodes, "AutoDetect": "off", "Name": "gpu"} if nodes else {"Name": "gpu"}
            flags = {"Flags": VENDORS[gpus.vendor].flag}
            lines += [
                syntax.line({**head, **kind, "File": file, **flags}) for kind, file in zip(kinds, files, strict=False)
            ]
        elif gpus.vendor != shared and not _has_own_detection(stack, name, args):
            lines.append(syntax.line({**nodes, "AutoDetect": VENDORS[gpus.vendor].detection}))
    return lines


def gres_conf(stack: Stack) -> str:
    lines = gres_lines(stack, stack.node_sets)
    # Only a line with NodeName can turn detection off for itself.
    is_listed = any(line.startswith("Name=") for line in lines)
    detection = syntax.pair("AutoDetect", "off" if is_listed else VENDORS[shared_vendor(stack)].detection)
    has_own = any(list(line.values) == ["autodetect"] for line in own_lines(stack))
    return syntax.text([*[detection] * (not has_own), *lines, *profiles.include_members(stack, "gres.conf")])
