"""Rules for what pods are given: files, mounts, scripts and users."""

import re
from collections.abc import Iterator

from slurm_components.agent.duties import members
from slurm_components.findings import KeyPath, dotted, nearest, quoted
from slurm_components.kube.manifests import dig
from slurm_components.model.inputs import holds_output
from slurm_components.model.mounts import Mount
from slurm_components.model.stack import OwnClaim, Stack
from slurm_components.rules.rule import Problem, Problems, error, warning
from slurm_components.slurmconf import files, profiles

_RESERVED_FILES = {
    "cgroup.conf": "Use cluster.cgroup_conf.",
    "slurm.conf": "Use cluster.slurm_conf.",
    "slurmdbd.conf": "Use accounting.slurmdbd_conf.",
    "slurm.key": "Use cluster.slurm_key.",
    "jwt.key": "Use cluster.jwt_key.",
    "jwks.json": "Use cluster.jwks.",
}
SLURM_FILES = """
    acct_gather.conf burst_buffer.conf burst_buffer.lua cli_filter.lua gres.conf helpers.conf job_container.conf
    job_submit.lua jobcomp.lua mpi.conf namespace.yaml oci.conf plugstack.conf resources.yaml scrun.lua
    topology.conf topology.yaml
""".split()  # noqa: SIM905
_RESERVED_PATHS = ("/etc/slurm", profiles.DIRECTORY, "/etc/slurm-hooks", "/var/log/slurm", "/run/slurm")

DeclaredMounts = list[tuple[KeyPath, Mount]]


@error
def file_clash(stack: Stack) -> Problems:
    """Two sources for one file in `/etc/slurm`, or both forms of topology."""
    cluster = stack.cluster
    owners = dict.fromkeys([*files.generated(stack), *files.hook_files(stack)], "the library")
    owners |= dict.fromkeys(members.FILES.values() if cluster.external_members else (), "external_members")
    given: list[tuple[KeyPath, str]] = [(("cluster", "config_files", name), name) for name in cluster.config_files]
    for config_map, names in cluster.external_config_files.items():
        given += [(("cluster", "external_config_files", config_map), name) for name in names]
    given += [(("cluster", "secret_files", name), name) for name in cluster.secret_files]
    if cluster.external_partitions:
        given.append((("cluster", "external_partitions"), cluster.external_partitions.key))
    for path, name in given:
        other = {"topology.conf": "topology.yaml", "topology.yaml": "topology.conf"}.get(name, "")
        if name in _RESERVED_FILES:
            yield Problem(path, f"{name} is generated", _RESERVED_FILES[name])
        elif name in owners and not (path[1] == "config_files" and name in files.APPENDED):
            yield Problem(path, f"{name} also comes from {owners[name]}", "Keep one source, or rename the file.")
        elif other in owners:
            yield Problem(path, "Slurm ignores topology.conf beside topology.yaml", "Keep one of the two.")
        owners[name] = dotted(path)


@warning
def misnamed_file(stack: Stack) -> Problems:
    """A file whose name is close to one that Slurm reads, and which Slurm would ignore."""
    for name in stack.cluster.config_files:
        if name not in (*SLURM_FILES, *_RESERVED_FILES) and (match := nearest(name, SLURM_FILES)):
            yield Problem(
                ("cluster", "config_files", name), f"Slurm reads no file {name!r}", f"Did you mean {match!r}?"
            )


@error
def mount_clash(stack: Stack) -> Problems:
    """Two mounts at one path or of one name, one inside a file or a read-only source, or one over Slurm's own."""
    shared: DeclaredMounts = [(("cluster", "mounts", name), mount) for name, mount in stack.cluster.mounts.items()]
    groups: list[tuple[DeclaredMounts, DeclaredMounts]] = [([], shared)]
    groups += [(shared, [((*at, "mounts", name), m) for name, m in pod.mounts.items()]) for at, pod in stack.job_pods()]
    for inherited, own in groups:
        for index, (path, mount) in enumerate(own):
            for reserved in _RESERVED_PATHS:
                if f"{mount.path}/".startswith(f"{reserved}/") or reserved.startswith(f"{mount.path}/"):
                    yield Problem(
                        (*path, "path"), f"{mount.path} collides with Slurm's {reserved}", "Choose another path."
                    )
                    break
            for other_path, other in (*inherited, *own[:index]):
                outer, inner = sorted((mount, other), key=lambda each: len(each.path))
                nested = inner.path.startswith(f"{outer.path}/") and (outer.file or outer.is_projected)
                if mount.path == other.path or nested:
                    problem = f"{mount.path} collides with {other.path} of {dotted(other_path)}"
                    yield Problem((*path, "path"), problem, "Choose another path.")
                elif path[-1] == other_path[-1]:
                    yield Problem(path, f"the cluster has a mount called {path[-1]!r} too", "Rename one of them.")


@error
def claim_declared_twice(stack: Stack) -> Problems:
    """Two mounts ask for one new claim with different settings, or `extra_objects` has that claim too."""
    extra = [
        each["metadata"]["name"] for each in stack.cluster.extra_objects if each["kind"] == "PersistentVolumeClaim"
    ]
    first: dict[str, OwnClaim] = {}
    for each in stack.mounted_claims:
        if (other := first.setdefault(each.name, each)).settings != each.settings:
            remedy = "Give both the same size, class and access modes, or rename one."
            yield Problem(each.path, f"claim {each.name!r} is also that of {dotted(other.path)}", remedy)
        elif each.name in extra:
            remedy = "Remove it from there. The claim and its files stay."
            yield Problem(each.path, f"claim {each.name!r} is also in extra_objects", remedy)


def scripts(stack: Stack) -> Iterator[tuple[KeyPath, str]]:
    hooks = stack.cluster.hooks
    for hook in ("prolog", "epilog", "controller_prolog", "controller_epilog", "start"):
        yield from ((("cluster", "hooks", hook, name), text) for name, text in getattr(hooks, hook).items())
    if hooks.health_check:
        yield ("cluster", "hooks", "health_check"), str(hooks.health_check.script)
    if hooks.once is not None:
        yield ("cluster", "hooks", "once"), str(hooks.once)
    for path, pod in stack.job_pods():
        yield from (((*path, "start_hooks", name), str(text)) for name, text in pod.start_hooks.items())


@error
def missing_shebang(stack: Stack) -> Problems:
    """A script that does not begin with `#!`. As a prolog it would drain every node that gets a job."""
    for path, text in scripts(stack):
        first = text.partition("\n")[0]
        if not text.startswith("#!"):
            yield Problem(
                path, "the script does not begin with '#!'", "Begin with #!/bin/bash. For a file, write {file: path}."
            )
        elif not text.removeprefix(first).strip():
            yield Problem(
                path, "the script has nothing after its first line", "In YAML, begin the block with | and not >."
            )


@warning
def no_way_to_log_in(stack: Stack) -> Problems:
    """A login set that has no user to let in, from the stack or a directory, and no key for root."""
    for name, args in stack.login_sets.items():
        if not (stack.users or stack.cluster.sssd or args.root_ssh_keys):
            yield Problem(
                ("login_sets", name), "nobody can log in over SSH", "Add users, root_ssh_keys or cluster.sssd."
            )


_PLACEHOLDER = re.compile(
    r"\$\{[A-Za-z_]\w*\}|\{\{.*\}\}|<[\w -]+>|(?:^|[:/])[A-Z]{2,}(?:_[A-Z]+)*$|(?i:change-?me|-here$)"
)
_FILLED_IN = (
    "image",
    "claimName",
    "secretName",
    "server",
    "storageClassName",
    "node_selector",
    "nodeSelector",
    "values",
)


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.search(text))


def _placeholders(value: object, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _placeholders(item, (*path, key))
    elif isinstance(value, str) and not set(_FILLED_IN).isdisjoint(path):
        is_label_in_capitals = value.isalpha() and value.isupper() and path[-1] not in _FILLED_IN
        if is_placeholder(value) and not is_label_in_capitals:
            yield path, value


@error
def placeholder(stack: Stack) -> Problems:
    """A template's placeholder where an image, a volume or a node's label belongs. A warning, except on Soperator."""
    reason = "" if stack.conventions.has_fixed_placement else "a later up can correct it"
    for at, pod in stack.pods():
        for field in ("image", "node_selector", "affinity", "pod"):
            for path, text in _placeholders(getattr(pod, field), (*at, field)):
                yield Problem(path, f"{quoted(text)} looks like a placeholder", "Fill it in before you deploy.", reason)


def _empty_terms(selector: object) -> bool:
    terms = dig(selector, "nodeSelectorTerms")
    return selector is not None and not any(holds_output(term) or any(term.values()) for term in terms or ())


@error
def matches_no_node(stack: Stack) -> Problems:
    """A volume or a pod whose required node affinity has only empty terms, which no node matches."""
    problem, remedy = "an empty term matches no node", "Give it matchExpressions that the machines satisfy."
    for index, item in enumerate(stack.cluster.extra_objects):
        if item["kind"] == "PersistentVolume" and _empty_terms(dig(item, "spec", "nodeAffinity", "required")):
            yield Problem(("cluster", "extra_objects", index, "spec", "nodeAffinity"), problem, remedy)
    for path, pod in stack.pods():
        if _empty_terms(dig(pod.affinity, "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")):
            yield Problem((*path, "affinity", "nodeAffinity"), problem, remedy)
