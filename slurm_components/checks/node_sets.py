"""Rules for workers: their number, their GPUs and their profile."""

from slurm_components.checks.rule import Problems, error, only, warning
from slurm_components.checks.shapes import dig
from slurm_components.conf import nodes, slurm, syntax
from slurm_components.findings import KeyPath, quoted
from slurm_components.model.inputs import known
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.site import Site
from slurm_components.model.values import cpu_count


def _workers(args: NodeSetArgs) -> int:
    return 0 if args.daemon_set else known(args.wanted) or 0


@error
def too_many_nodes(site: Site) -> Problems:
    """More workers than `MaxNodeCount`. Those beyond it could not register."""
    total, limit = sum(map(_workers, site.node_sets.values())), slurm.max_node_count(site)
    if total > limit and not site.cluster.controller.external:
        largest = max(site.node_sets, key=lambda name: _workers(site.node_sets[name]))
        problem = f"the cluster has {total} workers, and MaxNodeCount is {limit}"
        yield (
            ("node_sets", largest, "replicas"),
            problem,
            f"Set cluster.slurm_conf.MaxNodeCount to {total} or more.",
        )


@error
@only("slinky")
def conflicting_fields(site: Site) -> Problems:
    """A field of a NodeSet that another of its fields would leave without effect."""
    for name, args in site.node_sets.items():
        numbered = {
            "replicas": args.replicas is not None,
            "autoscaled": args.autoscaled,
            "ordinal_padding": args.ordinal_padding,
            "pin_to_node": args.pin_to_node,
        }
        conflicts = [(field, "daemon_set: true") for field, given in numbered.items() if given and args.daemon_set]
        if args.host_network and args.shares_machines:
            conflicts.append(("host_network", "several workers on a machine (oversubscribe_node)"))
        if args.sshd_config and not args.ssh:
            conflicts.append(("sshd_config", "ssh: false"))
        for field, other in conflicts:
            yield ("node_sets", name, field), f"{field} cannot go with {other}", "Change one of the two."


@warning
@only("slinky")
def too_few_cpus(site: Site) -> Problems:
    """Upstream's image reserves all but `cpus` whole cores, which leaves none of a hyperthreaded machine."""
    for name, args in site.node_sets.items():
        if args.cpus is not None and cpu_count(args.cpus) <= 1:
            problem = f"{args.cpus} CPU is less than one core with two threads, so jobs would get none"
            yield ("node_sets", name, "cpus"), problem, "Give it 2 or more, or leave cpus out."


@error
@only("slinky")
def mig_needs_unprivileged(site: Site) -> Problems:
    """MIG on a privileged worker."""
    for name, args in site.node_sets.items():
        if args.gpus and args.gpus.mig and args.profile == "privileged":
            problem = (
                f"a privileged worker sees every slice of the machine, not just its {args.gpus.mig}, "
                "so Slurm would mark its node invalid"
            )
            yield ("node_sets", name, "gpus", "mig"), problem, "Add 'profile: unprivileged'."


def _is_gpu(resource: str) -> bool:
    return resource.startswith(("nvidia.com/gpu", "nvidia.com/mig-", "amd.com/gpu"))


@error
def gpu_mismatch(site: Site) -> Problems:
    """The pod's GPUs, the node's `Gres` and gres.conf would disagree, and the node be invalid or empty."""
    shared = nodes.shared_vendor(site)
    types = slurm.settings(site)["GresTypes"].split(",")
    for name, args in site.node_sets.items():
        at: KeyPath = ("node_sets", name)
        limits = dig(args.container, "resources", "limits") or {}
        for path, given in ((("resources",), args.resources), (("container", "resources", "limits"), limits)):
            for resource in filter(_is_gpu, given):
                yield (
                    (*at, *path, resource),
                    f"Slurm would not know of {resource}",
                    "Declare it with gpus instead.",
                )
        for gres in filter(None, (syntax.lookup(args.extra, "Gres") or "").split(",")):
            kind = gres.partition(":")[0]
            if kind == "gpu":
                yield (*at, "extra"), f"the pod would not get {quoted(gres)}", "Declare it with gpus instead."
            elif kind not in types:
                yield (
                    (*at, "extra"),
                    f"{quoted(kind)} is not a type of GRES",
                    "Add it to slurm_conf.GresTypes.",
                )
        if not (gpus := args.gpus):
            continue
        explicit = gpus.files or nodes.needs_links(args) or gpus.vendor != shared
        mismatches = [
            (
                gpus.mig and gpus.count != 1,
                f"a process can use one MIG slice, not {gpus.count}",
                "Raise replicas instead.",
            ),
            (gpus.mig and gpus.vendor != "nvidia", f"{gpus.vendor} has no MIG", "Remove mig or vendor."),
            (
                gpus.files and len(set(gpus.files)) != gpus.count,
                f"there are {len(set(gpus.files))} files for {gpus.count} GPUs",
                "List one file for each GPU.",
            ),
            (
                explicit and not args.has_numbered_nodes,
                "these GPUs need their own lines in gres.conf, but the nodes are named after their machines",
                "Remove daemon_set and host_network.",
            ),
        ]
        yield from (((*at, "gpus"), problem, remedy) for applies, problem, remedy in mismatches if applies)


@error
@only("slinky")
def ineffective_override(site: Site) -> Problems:
    """An override that the operator would discard, or that breaks what it builds."""
    for path, pod in site.pods():
        unprivileged = getattr(pod, "profile", None) == "unprivileged"
        context = dig(pod.container, "securityContext")
        if unprivileged and context:
            problem = "the admission policy replaces an unprivileged worker's securityContext"
            yield (*path, "container", "securityContext"), problem, "Remove it."
        elif path[0] == "node_sets" and dig(context, "privileged") is False:
            where = (*path, "container", "securityContext", "privileged")
            yield where, "the operator discards 'privileged: false'", "Use 'profile: unprivileged'."
        owned = {("container", "name"): "Remove it.", ("container", "image"): "Use image."}
        owned["helpers", "image"] = "Use cluster.images.helper."
        if path[0] == "node_sets":
            owned |= {("pod", "hostname"): "Rename the NodeSet.", ("pod", "hostNetwork"): "Use host_network."}
        for (field, key), remedy in owned.items():
            if key in getattr(pod, field):
                yield (*path, field, key), f"other settings are derived from {key}", remedy
        port = {"controller": 6817, "rest_api": 6820, "accounting": 6819}.get(str(path[1]))
        service = getattr(pod, "service", None)
        if path[0] == "cluster" and service and service.port not in (None, port):
            yield (
                (*path, "service", "port"),
                f"the operator connects to {port}, not {service.port}",
                "Remove it.",
            )
        for index, container in enumerate(dig(pod.pod, "containers") or []):
            if (name := dig(container, "name")) in ("slurmd", "slurmctld", "slurmdbd", "slurmrestd", "login"):
                problem = f"containers are added, not merged, so there would be two called {name!r}"
                yield (
                    (*path, "pod", "containers", index),
                    problem,
                    "Use container to change the daemon's own.",
                )


def host_access(site: Site, args: NodeSetArgs | LoginSetArgs) -> list[str]:
    mounts = {**site.cluster.mounts, **args.mounts}
    reasons = [f"the host path of mount {key!r}" for key, mount in mounts.items() if mount.host_path]
    reasons += ["host_network"] * getattr(args, "host_network", False)
    reasons += [f"pod.{key}" for key in ("hostPID", "hostIPC") if dig(args.pod, key)]
    return reasons + ["a hostPath volume" for volume in dig(args.pod, "volumes") or [] if dig(volume, "hostPath")]


@warning
@only("slinky")
def not_baseline(site: Site) -> Problems:
    """An unprivileged worker that Pod Security baseline would still refuse."""
    for name in site.unprivileged:
        for reason in host_access(site, site.node_sets[name]):
            yield ("node_sets", name), f"baseline forbids {reason}", "Remove it, unless the namespace allows it."
