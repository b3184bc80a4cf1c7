"""Rules for clusters on Slinky's images."""

from slurm_components.agent.quantities import amount
from slurm_components.backends.slinky_images import ssh
from slurm_components.backends.slinky_images.conventions import SYSTEMS
from slurm_components.findings import KeyPath, dotted, quoted, suggest
from slurm_components.kube.manifests import dig
from slurm_components.model.partition import ALL
from slurm_components.model.stack import Stack
from slurm_components.model.versions import series
from slurm_components.rules.rule import Problem, Problems, error, live_error, warning
from slurm_components.rules.snapshot import Snapshot
from slurm_components.rules.static.node_sets import host_access
from slurm_components.rules.static.partitions import setting
from slurm_components.rules.static.users import SYSTEM_GROUPS
from slurm_components.slurmconf import profiles, sizes


@error
def name_clash(stack: Stack) -> Problems:
    """Two NodeSets or login sets share an object."""
    taken: dict[tuple[str | int, str], KeyPath] = {}
    objects = [(("node_sets", name), stack.names.node_set(name, args)) for name, args in stack.node_sets.items()]
    objects += [(("login_sets", name), stack.names.login_set(name, args)) for name, args in stack.login_sets.items()]
    for path, name in objects:
        if (first := taken.setdefault((path[0], name), path)) != path:
            yield Problem(path, f"the object {name!r} is also that of {dotted(first)}", "Change one object_name.")


@error
def conflicting_fields(stack: Stack) -> Problems:
    """A field of a NodeSet that another of its fields would leave without effect."""
    for name, args in stack.node_sets.items():
        numbered = {
            "replicas": args.replicas is not None,
            "autoscale": args.autoscale,
            "autoscaled": args.autoscaled,
            "ordinal_padding": args.ordinal_padding,
            "node_names": args.node_names,
            "pin_to_node": args.pin_to_node,
        }
        conflicts = [(field, "daemon_set: true") for field, given in numbered.items() if given and args.daemon_set]
        if args.ordinal_padding and args.node_names:
            conflicts.append(("ordinal_padding", "node_names"))
        if args.host_network and stack.shares_machines(args):
            conflicts.append(("host_network", "several workers on a machine (oversubscribe_node)"))
        if 0 < sizes.pod_megabytes(stack, args) < (sizes.job_megabytes(stack, args) or 0):
            conflicts.append(("memory", "a RealMemory above it, with which jobs could kill the worker"))
        if args.sshd_config and not args.ssh:
            conflicts.append(("sshd_config", "ssh: false"))
        for field, other in conflicts:
            yield Problem(("node_sets", name, field), f"{field} cannot go with {other}", "Change one of the two.")


@warning
def image_not_built(stack: Stack) -> Problems:
    """A system on which upstream does not build this release of Slurm, so that its image is absent or stale."""
    images = stack.cluster.images
    versions = {stack.cluster.version, *filter(None, (args.slurm_version for args in stack.node_sets.values()))}
    for release in sorted(set(map(series, versions)) & SYSTEMS.keys()) if images.registry is None else ():
        if images.system not in (None, *SYSTEMS[release]):
            problem = f"upstream does not build Slurm {release} on {quoted(images.system)}"
            yield Problem(("cluster", "images", "system"), problem, f"Use one of: {', '.join(SYSTEMS[release])}.")


@warning
def too_few_cpus(stack: Stack) -> Problems:
    """Upstream's image reserves all but `cpus` whole cores, which leaves none of a hyperthreaded machine."""
    for name, args in stack.node_sets.items():
        if args.cpus is not None and amount(args.cpus) <= 1:
            problem = f"{args.cpus} CPU is less than one core with two threads, so jobs would get none"
            yield Problem(("node_sets", name, "cpus"), problem, "Give it 2 or more, or leave cpus out.")


@error
def mig_needs_unprivileged(stack: Stack) -> Problems:
    """MIG on a privileged worker."""
    for name, args in stack.node_sets.items():
        if args.gpus and args.gpus.mig and args.profile == "privileged":
            problem = (
                f"a privileged worker sees every slice of the machine, not just its {args.gpus.mig}, "
                "so Slurm would mark its node invalid"
            )
            yield Problem(("node_sets", name, "gpus", "mig"), problem, "Add 'profile: unprivileged'.")


@error
def ineffective_override(stack: Stack) -> Problems:
    """An override that would be discarded, or that breaks what the back end builds."""
    for path, pod in stack.pods():
        if (
            getattr(pod, "profile", None) == "privileged"
            and dig(pod.container, "securityContext", "privileged") is False
        ):
            where = (*path, "container", "securityContext", "privileged")
            yield Problem(
                where, "'privileged: false' does not make a worker unprivileged", "Use 'profile: unprivileged'."
            )
        owned = {("container", "name"): "Remove it.", ("container", "image"): "Use image."}
        owned["helpers", "image"] = "Use cluster.images.helper."
        if path[0] == "node_sets":
            owned |= {("pod", "hostname"): "Rename the NodeSet.", ("pod", "hostNetwork"): "Use host_network."}
        for (field, key), remedy in owned.items():
            if key in getattr(pod, field):
                yield Problem((*path, field, key), f"other settings are derived from {key}", remedy)
        for hook in ("postStart", "preStop"):
            if dig(pod.container, "lifecycle", hook, "httpGet") and path[1:] not in (("rest_api",), ("accounting",)):
                problem = "the library runs a command here, and a hook can do only one thing"
                yield Problem((*path, "container", "lifecycle", hook), problem, "Use exec, which follows that command.")
        port = {"controller": 6817, "rest_api": 6820, "accounting": 6819}.get(str(path[1]))
        service = getattr(pod, "service", None)
        if path[0] == "cluster" and service and service.port not in (None, port):
            yield Problem(
                (*path, "service", "port"), f"the daemons connect to {port}, not {service.port}", "Remove it."
            )
        for index, container in enumerate(dig(pod.pod, "containers") or []):
            if (name := dig(container, "name")) in ("slurmd", "slurmctld", "slurmdbd", "slurmrestd", "login"):
                problem = f"containers are added, not merged, so there would be two called {name!r}"
                yield Problem((*path, "pod", "containers", index), problem, "Use container to change the daemon's own.")


@warning
def not_baseline(stack: Stack) -> Problems:
    """An unprivileged worker that Pod Security baseline would still refuse."""
    for name in stack.unprivileged:
        for reason in host_access(stack, stack.node_sets[name]):
            yield Problem(
                ("node_sets", name), f"baseline forbids {reason}", "Remove it, unless the namespace allows it."
            )


@warning
def partial_pyxis(stack: Stack) -> Problems:
    """Half of a pyxis set-up: containers would work from some pods or on some workers only."""
    cluster = stack.cluster
    if not cluster.pyxis and "pyxis" in str(cluster.config_files.get("plugstack.conf", "")):
        yield Problem(("cluster", "config_files", "plugstack.conf"), "this loads pyxis by hand", "Use 'pyxis: true'.")
    for path, pod in stack.job_pods():
        named = isinstance(pod.image, str) and "pyxis" in pod.image
        if cluster.pyxis and isinstance(pod.image, str) and not named:
            yield Problem(
                (*path, "image"), f"{quoted(pod.image)} may lack pyxis", "Build it from upstream's -pyxis image."
            )
        elif named and not cluster.pyxis and "plugstack.conf" not in cluster.config_files:
            yield Problem((*path, "image"), "the image has pyxis, but Slurm will not load it", "Use 'pyxis: true'.")
    for name in stack.unprivileged if cluster.pyxis else ():
        problem = "containers cannot start on an unprivileged worker"
        yield Problem(("node_sets", name, "profile"), problem, "Keep container jobs in other partitions.")


@warning
def groups_unknown_to_controller(stack: Stack) -> Problems:
    """slurmctld resolves `allow_groups`. Its upstream image knows the declared groups, and cannot read a directory."""
    known = {
        *stack.groups,
        *SYSTEM_GROUPS,
        *(name for name, args in stack.local_users.items() if not args.primary_group),
    }
    for name, args in stack.partitions.items():
        found = setting(name, args, "AllowGroups")
        if found and found[1].upper() != ALL and stack.cluster.controller.image is None:
            for group in [each for each in found[1].split(",") if each not in known][:1]:
                remedy = "Declare it, use allow_accounts, or give the controller an image that knows it."
                yield Problem(
                    found[0], f"slurmctld cannot look up {quoted(group)}", suggest(group, stack.groups, remedy)
                )


@error
def own_keys_command(stack: Stack) -> Problems:
    """An `AuthorizedKeysCommand` in `sshd_config` takes the place of the one that knows the declared users' keys."""
    for path, pod in stack.job_pods() if any(args.ssh_keys for args in stack.users.values()) else ():
        if "authorizedkeyscommand" in ssh.stated(pod.sshd_config):
            remedy = "Remove that line. The library's own command asks sssd too."
            yield Problem((*path, "sshd_config"), "no declared user could log in with their key", remedy)


@error
def external_controller(stack: Stack) -> Problems:
    """Configuration that only a controller inside Kubernetes could receive, or keys that cannot match."""
    cluster = stack.cluster
    outside = cluster.controller.external or (cluster.accounting and cluster.accounting.external)
    if outside and cluster.slurm_key is None:
        yield Problem(
            ("cluster", "slurm_key"), "a generated key cannot match the external daemon's", "Give its slurm.key."
        )
    if not cluster.controller.external:
        return
    if cluster.jwt_key is None:
        yield Problem(("cluster", "jwt_key"), "a generated key cannot match the external daemon's", "Give its JWT key.")
    fields = (
        "slurm_conf",
        "cgroup_conf",
        "config_files",
        "secret_files",
        "external_config_files",
        "dcgm",
        "metrics",
        "external_members",
    )
    hooks = ("prolog", "epilog", "controller_prolog", "controller_epilog", "config_maps")
    paths: list[KeyPath] = [("cluster", field) for field in fields if getattr(cluster, field)]
    paths += [("cluster", "hooks", hook) for hook in hooks if getattr(cluster.hooks, hook)]
    paths += [("partitions", name) for name in stack.partitions]
    paths += [("node_sets", name, "profile") for name in stack.unprivileged]
    for path in paths:
        yield Problem(path, "this cannot reach a slurmctld outside Kubernetes", "Set it in that slurmctld's own files.")


@live_error
def profile_change(stack: Stack, snapshot: Snapshot) -> Problems:
    """Running workers reread the shared files at once, and would die of a profile that they do not have."""
    workers = snapshot.pods_of("slurmd")
    for name, args in stack.node_sets.items():
        running = {pod.profile or "privileged" for pod in workers.get(stack.names.node_set(name, args), [])}
        if running - {args.profile}:
            remedy = "Retire the set first, or declare one of another name and retire this one."
            yield Problem(("node_sets", name, "profile"), f"its running workers are not {args.profile}", remedy)
    # Under external_members, `up` mounts the files on the others' workers itself.
    outside = {each.key for each in snapshot.outsiders} if stack.cluster.external_members else set()
    for each in snapshot.members if stack.unprivileged and profiles.DIRECTORY not in snapshot.live.conf else ():
        has_files = each.has_profile_files and all(pod.profile for pod in workers.get(each.object_name, []))
        if not has_files and each.key not in outside:
            problem = f"the workers of {each.object_name!r} lack {profiles.DIRECTORY}"
            remedy = (
                "Let its rollout finish before you add this set. If it is external, adopt it, "
                f"or mount ConfigMap {stack.names.of('profile-privileged')} there."
            )
            yield Problem(("node_sets", stack.unprivileged[0], "profile"), problem, remedy)
