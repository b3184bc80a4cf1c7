"""Rules for what upstream's worker image does on real machines."""

import re
from collections.abc import Iterator

from slurm_components.findings import KeyPath, quoted, suggest
from slurm_components.model.inputs import known
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, error, warning
from slurm_components.slurmconf import gres_lines, nodes, parsing, slurm, syntax
from slurm_components.slurmconf.gres_lines import GresLine

_GRES_CONF = ("cluster", "config_files", "gres.conf")
_DETECTIONS = ("full", "nrt", "nvidia", "nvml", "off", "oneapi", "rsmi")
_LIBRARIES = {"nvml": "NVML", "oneapi": "oneAPI", "rsmi": "ROCm"}


def _has_stock_image(stack: Stack, args: NodeSetArgs) -> bool:
    return args.image is None and stack.cluster.images.registry is None


def _detects(args: NodeSetArgs) -> bool:
    return args.gpus is not None and not args.gpus.files and not nodes.needs_links(args)


def _reaches(line: GresLine, name: str, args: NodeSetArgs) -> bool:
    return "nodename" not in line.values or line.is_for(name, args)


@warning
def undetectable_gpus(stack: Stack) -> Problems:
    """AMD GPUs on a privileged worker of upstream's image, which has no ROCm to find them with."""
    own = [line for line in gres_lines.own_lines(stack) if line.is_gpu and line.device_count]
    for name, args in stack.node_sets.items():
        is_amd = args.gpus and args.gpus.vendor == "amd" and _detects(args) and _has_stock_image(stack, args)
        if is_amd and not any(_reaches(line, name, args) for line in own):
            remedy = "List their /dev/dri/renderD* files in gpus.files, or use an image whose Slurm has ROCm."
            yield Problem(("node_sets", name, "gpus"), "slurmd would find no GPU, and its node be invalid", remedy)


@error
def invalid_gres_conf(stack: Stack) -> Problems:
    """A line of the stack's own gres.conf that slurmd refuses, or that asks for a library which its image lacks."""
    for line in parsing.lines(str(stack.cluster.config_files.get("gres.conf", ""))):
        for key in (key for key, _ in line.pairs if key.lower() not in map(str.lower, gres_lines.KEYS)):
            yield Problem(
                _GRES_CONF, f"line {line.number} has the unknown key {quoted(key)}", suggest(key, gres_lines.KEYS)
            )
    for number, values in (own := list(gres_lines.own_lines(stack))):
        detection = values.get("autodetect", "off").lower()
        users = [
            n for n, args in stack.node_sets.items() if _detects(args) and _reaches(GresLine(number, values), n, args)
        ]
        stock = [name for name in users if _has_stock_image(stack, stack.node_sets[name])]
        if not any(word in detection for word in _DETECTIONS):
            yield Problem(
                _GRES_CONF,
                f"line {number} has the unknown AutoDetect {quoted(detection)}",
                suggest(detection, _DETECTIONS),
            )
        elif detection in _LIBRARIES and stock:
            problem = (
                f"line {number} needs {_LIBRARIES[detection]}, which the image of NodeSet {stock[0]!r} does not have"
            )
            reason = "the file also lists the devices" if any(each.device_count for each in own) else ""
            yield Problem(_GRES_CONF, problem, "Remove the line, or give the set an image that has it.", reason)


def _mismatches(stack: Stack, name: str, args: NodeSetArgs, lines: list[GresLine]) -> Iterator[tuple[str, str]]:
    [first] = args.numbered_nodes(name, 1)
    for line in lines:
        kind, at = line.values.get("type"), f"line {line.number}"
        if not line.device_count:
            yield f"slurmd discards {at}, which has no File", "Add the device files, or remove the line."
        elif not args.gpus and "nodename" not in line.values:
            yield f"{at} also reaches NodeSet {name!r}, whose workers die without its files", "Begin it with NodeName."
        elif args.gpus and not _detects(args):
            yield f"{at} repeats the GPUs that the library lists for NodeSet {name!r}", "Remove the line."
        elif args.gpus and args.gpus.by_type.keys().isdisjoint((None, kind)):
            own = " and ".join(map(repr, args.gpus.by_type))
            yield f"{at} has type {quoted(kind)}, and NodeSet {name!r} has {own}", "Make them agree."
    count = sum(line.device_count for line in lines if "nodename" not in line.values or line.names(first))
    if args.gpus and count not in (0, args.gpus.count):
        yield f"it lists {count} GPUs for NodeSet {name!r}, which has {args.gpus.count}", "Make them agree."


@warning
def gres_conf_mismatch(stack: Stack) -> Problems:
    """The stack's own gres.conf disagrees with a NodeSet, whose nodes would then be invalid or have no GPU."""
    own, found = list(gres_lines.own_lines(stack)), dict[str, str]()
    for name, args in stack.node_sets.items() if own else ():
        found |= _mismatches(stack, name, args, [line for line in own if line.is_gpu and _reaches(line, name, args)])
    has_others = stack.serves_members or stack.cluster.external_node_sets or stack.cluster.slurm_conf_lines
    are_names_known = not has_others and all(args.has_numbered_nodes for args in stack.node_sets.values())
    for line in own:
        if (kind := line.values.get("name")) and kind not in slurm.settings(stack)["GresTypes"].split(","):
            found[f"line {line.number} names {quoted(kind)}, which is not a type of GRES"] = (
                "Add it to slurm_conf.GresTypes."
            )
        if are_names_known and not any(_reaches(line, *each) for each in stack.node_sets.items()):
            found[f"line {line.number} names no node of a NodeSet"] = "Nodes are named <NodeSet>-0 and so on."
    yield from (Problem(_GRES_CONF, problem, remedy) for problem, remedy in found.items())


@warning
def shared_machine(stack: Stack) -> Problems:
    """Workers on one machine would offer Slurm the same GPUs, or all of its cores and memory each."""
    for name, args in stack.node_sets.items():
        if (
            not stack.shares_machines(args)
            or args.daemon_set
            or (known(args.wanted) in (0, 1) and not args.is_autoscaled)
        ):
            continue
        limits = known((known(args.container.get("resources")) or {}).get("limits")) or {}
        if args.gpus and args.profile == "privileged":
            problem = "each worker on a machine takes its lowest-numbered GPUs, whichever Kubernetes gave it"
            yield Problem(
                ("node_sets", name, "gpus"), problem, "Use 'profile: unprivileged', or one worker on a machine."
            )
        elif not (args.cpus or args.memory or limits):
            problem = "each of the workers on a machine offers Slurm all of its cores and memory"
            yield Problem(("node_sets", name), problem, "Give the set cpus and memory.")


def _without_effect(stack: Stack, args: NodeSetArgs) -> Iterator[tuple[KeyPath, str, str]]:
    if args.host_network and args.ordinal_padding and not args.daemon_set:
        yield ("ordinal_padding",), "these nodes are named after their machines, and have no number", "Remove it."
    if args.host_network and args.ssh and not re.search(r"(?im)^\s*Port\s", args.sshd_config or ""):
        yield (
            ("ssh",),
            "on the machine's network, sshd wants the machine's own port 22",
            "Add 'Port 2222' to sshd_config.",
        )
    if args.ssh and args.profile == "unprivileged" and _has_stock_image(stack, args):
        yield (
            ("ssh",),
            "upstream's image admits users by pam_slurm_adopt, which needs cgroups",
            "Use srun --overlap --pty.",
        )
    if args.memory and syntax.lookup(args.extra, "RealMemory"):
        problem = "RealMemory replaces what the library derives from memory, which leaves the daemons their share"
        yield ("extra",), problem, "Remove RealMemory."
    if args.profile == "unprivileged" and any(re.search("rdma|efa|mlnx|sriov", name) for name in args.resources):
        problem = "without privilege, jobs can lock only as much memory for RDMA as the container runtime allows"
        yield ("resources",), problem, "Give the machines' runtime LimitMEMLOCK=infinity, and suppress this rule."


@warning
def worker_pitfall(stack: Stack) -> Problems:
    """Fields of a NodeSet that do not work together on upstream's image, such as `ssh` on the host network."""
    for name, args in stack.node_sets.items():
        for path, problem, remedy in _without_effect(stack, args):
            yield Problem(("node_sets", name, *path), problem, remedy)


@error
def hidden_mount(stack: Stack) -> Problems:
    """Upstream's pyxis images mount memory over `/tmp` as they start, which hides a mount at or below it."""
    own = ((at, pod.mounts) for at, pod in stack.job_pods() if getattr(pod, "profile", None) != "unprivileged")
    for at, mounts in ((("cluster",), stack.cluster.mounts), *own) if stack.cluster.pyxis else ():
        for name, mount in mounts.items():
            if f"{mount.path}/".startswith("/tmp/"):
                problem = f"the pyxis image hides {mount.path}, so what jobs write there goes to memory"
                yield Problem((*at, "mounts", name, "path"), problem, "Mount it elsewhere, such as /scratch.")
