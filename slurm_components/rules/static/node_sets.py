"""Rules for workers: their number, their GPUs and their profile."""

from collections.abc import Mapping

from slurm_components.findings import KeyPath, quoted
from slurm_components.kube.manifests import dig
from slurm_components.model.inputs import known
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, error
from slurm_components.slurmconf import nodes, slurm


def _workers(args: NodeSetArgs) -> int:
    return 0 if args.daemon_set else known(args.wanted) or 0


@error
def too_many_nodes(stack: Stack) -> Problems:
    """More workers than `MaxNodeCount`. Those beyond it could not register."""
    total, limit = sum(map(_workers, stack.node_sets.values())), slurm.max_node_count(stack)
    if total > limit and not stack.cluster.controller.external:
        largest = max(stack.node_sets, key=lambda name: _workers(stack.node_sets[name]))
        problem = f"the cluster has {total} workers, and MaxNodeCount is {limit}"
        yield Problem(
            ("node_sets", largest, "replicas"), problem, f"Set cluster.slurm_conf.MaxNodeCount to {total} or more."
        )


@error
def too_few_names(stack: Stack) -> Problems:
    """A NodeSet can have more workers than `node_names`."""
    for name, args in stack.node_sets.items():
        most = max(_workers(args), args.autoscale.max if args.autoscale else 0)
        if args.node_names and most > len(args.listed_nodes):
            problem = f"{quoted(args.node_names)} names {len(args.listed_nodes)} nodes, for {most} workers"
            yield Problem(("node_sets", name, "node_names"), problem, "Add names, or have fewer workers.")


def _is_gpu(resource: str) -> bool:
    return resource.startswith(("nvidia.com/gpu", "nvidia.com/mig-", "amd.com/gpu"))


def _extra_gres(extra: Mapping[str, object]) -> list[tuple[str, str]]:
    """Each item, with the key as the user spells it."""
    return [(key, item) for key in extra if key.lower() == "gres" for item in str(extra[key]).split(",") if item]


@error
def gpu_mismatch(stack: Stack) -> Problems:
    """The pod's GPUs, the node's `Gres` and gres.conf would disagree, and the node be invalid or empty."""
    types = slurm.settings(stack)["GresTypes"].split(",")
    for name, args in stack.node_sets.items():
        at: KeyPath = ("node_sets", name)
        limits = dig(args.container, "resources", "limits") or {}
        for path, given in ((("resources",), args.resources), (("container", "resources", "limits"), limits)):
            for resource in filter(_is_gpu, given):
                yield Problem(
                    (*at, *path, resource), f"Slurm would not know of {resource}", "Declare it with gpus instead."
                )
        for key, gres in _extra_gres(args.extra):
            kind = gres.partition(":")[0]
            if kind == "gpu":
                yield Problem(
                    (*at, "extra", key), f"the pod would not get {quoted(gres)}", "Declare it with gpus instead."
                )
            elif kind not in types:
                yield Problem(
                    (*at, "extra", key), f"{quoted(kind)} is not a type of GRES", "Add it to slurm_conf.GresTypes."
                )
        if not (gpus := args.gpus):
            continue
        is_named = args.has_numbered_nodes or gpus.machines or nodes.is_alone(stack)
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
                not is_named and nodes.needs_own_lines(stack, args),
                "these GPUs need their own lines in gres.conf, but the nodes are named after their machines",
                "Give their names in gpus.machines, such as gpu-[001-064].",
            ),
            (
                len(gpus.types) > 1 and nodes.needs_links(args),
                "Kubernetes does not tell an unprivileged worker which of its GPUs has which type",
                "Declare one NodeSet for each type, or use 'profile: privileged'.",
            ),
            (
                gpus.machines and args.has_numbered_nodes,
                "these nodes are numbered, and not named after their machines",
                "Remove machines.",
            ),
        ]
        yield from (Problem((*at, "gpus"), problem, remedy) for applies, problem, remedy in mismatches if applies)


def host_access(stack: Stack, args: NodeSetArgs | LoginSetArgs) -> list[str]:
    mounts = {**stack.cluster.mounts, **args.mounts}
    reasons = [f"the host path of mount {key!r}" for key, mount in mounts.items() if mount.host_path]
    reasons += ["host_network"] * getattr(args, "host_network", False)
    reasons += [f"pod.{key}" for key in ("hostPID", "hostIPC") if dig(args.pod, key)]
    return reasons + ["a hostPath volume" for volume in dig(args.pod, "volumes") or [] if dig(volume, "hostPath")]
