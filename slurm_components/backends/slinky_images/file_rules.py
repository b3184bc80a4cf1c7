"""Rules for the programs and files that slurm.conf names, in pods of Slinky's images."""

import re
from collections.abc import Iterable

from slurm_components.backends.slinky_images import conventions
from slurm_components.kube.manifests import dig
from slurm_components.model.pod import Pod
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, error
from slurm_components.rules.static.given_settings import place_of
from slurm_components.rules.static.pod_files import SLURM_FILES
from slurm_components.slurmconf import files, syntax

# Each names a program that a worker runs. slurmctld sends these along, if their names have no directory.
_SENT = ("Epilog", "Prolog", "TaskEpilog", "TaskProlog")
_NOT_SENT = ("HealthCheckProgram", "RebootProgram", "SrunEpilog", "SrunProlog", "UnkillableStepProgram")
_OF_SLURMCTLD = ("EpilogSlurmctld", "PrologSlurmctld", "ResvEpilog", "ResvProlog")
_FAIL_JOBS = (*_SENT, "PrologSlurmctld")
_OF_OTHER_PROGRAMS = re.compile(r"(apptainer|enroot|limits|nccl|nhc|singularity|sssd)\.conf|.*\.(env|fstab)")
_OF_THE_SYSTEM = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/share/")
_WRITABLE = ("/dev/", "/proc/", "/run/", "/tmp/", "/var/log/slurm/", "/var/tmp/")


def _unless_jobs_fail(key: str) -> str:
    return "" if key in _FAIL_JOBS else "jobs run without it"


@error
def file_not_on_workers(stack: Stack) -> Problems:
    """A file among `config_files` that workers need and never receive. A warning if jobs can run without it."""
    remedy, hooks = "Put it in a ConfigMap, and give that to the workers with cluster.mounts.", stack.cluster.hooks
    scripts = [str(text) for each in (hooks.prolog, hooks.epilog, hooks.start) for text in each.values()]
    for name in sorted(stack.cluster.config_files.keys() - SLURM_FILES):
        for key in (*_SENT, *_NOT_SENT):
            value = syntax.lookup(stack.cluster.slurm_conf, key)
            if value == f"/etc/slurm/{name}" or (value == name and key in _NOT_SENT):
                own = remedy if key in _NOT_SENT else f"Write {name!r} without the directory, and slurmctld sends it."
                problem = f"workers never receive {value}, so they cannot run it"
                yield Problem(place_of(stack, key), problem, own, _unless_jobs_fail(key))
        if _OF_OTHER_PROGRAMS.fullmatch(name) or any(f"/etc/slurm/{name}" in script for script in scripts):
            problem = f"workers never receive {name}"
            yield Problem(("cluster", "config_files", name), problem, remedy, "Slurm itself does not need it")


def _is_mounted(path: str, mounted: Iterable[object]) -> bool:
    return any(not isinstance(each, str) or f"{path}/".startswith(f"{each.rstrip('/')}/") for each in mounted)


def _may_have(stack: Stack, args: Pod, path: str) -> bool:
    """Whether anything but upstream's image goes into the pod at this path."""
    mounted = [dig(use, "mountPath") for use in dig(args.container, "volumeMounts") or []]
    is_altered: object = args.image or stack.cluster.images.registry or args.container.keys() & {"command", "lifecycle"}
    if (own_mounts := getattr(args, "mounts", None)) is not None:
        mounted += [mount.path for mount in (*stack.cluster.mounts.values(), *own_mounts.values())]
        is_altered = is_altered or stack.cluster.hooks.start or getattr(args, "start_hooks", None)
    return bool(is_altered) or _is_mounted(path, mounted)


@error
def missing_program(stack: Stack) -> Problems:
    """A key such as `TaskProlog` names a program that nothing puts into the pods. A warning if jobs run without it."""
    given, controller = {*files.config_files(stack), *files.names(stack)}, stack.cluster.controller
    for key in (*_SENT, *_NOT_SENT, *_OF_SLURMCTLD):
        path = (syntax.lookup(stack.cluster.slurm_conf, key) or "").partition(" ")[0]
        name = path.removeprefix("/etc/slurm/")
        if not path or name in given or path.startswith(_OF_THE_SYSTEM) or re.search(r"[*?\[]", path):
            continue
        pods = [controller] if key in _OF_SLURMCTLD else list(stack.node_sets.values())
        is_beside_slurm_conf = "/" not in name
        if is_beside_slurm_conf or not all(_may_have(stack, args, path) for args in pods):
            remedy = "Add it to cluster.config_files." if key in (*_SENT, *_OF_SLURMCTLD) else "Mount it."
            is_uncertain = is_beside_slurm_conf and path != name and all(args.image for args in pods)
            reason = "your own image may have it" if is_uncertain else _unless_jobs_fail(key)
            yield Problem(place_of(stack, key), f"nothing in the stack provides {path}", remedy, reason)


@error
def unwritable_log(stack: Stack) -> Problems:
    """`jobcomp/filetxt` with a log that slurmctld, which does not run as root, cannot open."""
    conf, state = stack.cluster.slurm_conf, conventions.state_directory(stack)
    path = syntax.lookup(conf, "JobCompLoc") or "/var/log/slurm_jobcomp.log"
    is_closed = path.startswith("/") and not path.startswith((*_WRITABLE, f"{state}/"))
    if (
        syntax.lookup(conf, "JobCompType") == "jobcomp/filetxt"
        and is_closed
        and not _may_have(stack, stack.cluster.controller, path)
    ):
        remedy = f"Set JobCompLoc to {state}/jobs.log, which is on its claim."
        yield Problem(place_of(stack, "JobCompLoc", "JobCompType"), f"slurmctld cannot write {path}", remedy)
