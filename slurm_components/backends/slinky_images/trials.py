"""What a rehearsal tries on Slinky's images."""

from collections.abc import Iterator

from slurm_components.backends.shared import pods, sharing
from slurm_components.backends.shared.trials import Trial, trial
from slurm_components.backends.slinky_images import conventions, daemons
from slurm_components.findings import KeyPath
from slurm_components.model.accounting import Accounting
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.stack import Stack
from slurm_components.rules.snapshot import Snapshot
from slurm_components.slurmconf import files, slurm, syntax

# Nothing listens on this port, so slurmdbd reads its file and then waits for the database.
_WITHOUT_DATABASE = {
    "AuthType": "auth/slurm",
    "DbdHost": "localhost",
    "LogFile": "/dev/null",
    "SlurmUser": "slurm",
    "StorageHost": "127.0.0.1",
    "StoragePort": "1",
    "StorageType": "accounting_storage/mysql",
}


def _hooks(stack: Stack, *kinds: str) -> dict[KeyPath, str]:
    given = ((kind, getattr(stack.cluster.hooks, kind)) for kind in kinds)
    return {("cluster", "hooks", kind, name): text for kind, scripts in given for name, text in scripts.items()}


def _own_files(stack: Stack) -> dict[str, str]:
    if stack.existing:  # the cluster's files are read from the cluster
        return {sharing.PARTITION_LINES: sharing.partition_text(stack)}
    return (
        {}
        if stack.cluster.controller.external
        else {**files.config_files(stack), **files.hook_files(stack), "slurm.conf": slurm.slurm_conf(stack)}
    )


def _slurmdbd_conf(args: Accounting) -> str:
    own = {
        key: value for key, value in args.slurmdbd_conf.items() if not key.lower().startswith(("storage", "logfile"))
    }
    return syntax.text(syntax.each_on_a_line(syntax.overlay(_WITHOUT_DATABASE, own)))


def trials(stack: Stack, snapshot: Snapshot, *controllers_scratch: str) -> Iterator[Trial]:
    cluster, own = stack.cluster, _own_files(stack)
    if not (args := cluster.controller).external:
        hooks = _hooks(stack, "controller_prolog", "controller_epilog")
        image, scratch = (
            pods.image(stack, "slurmctld", args.image)["image"],
            (conventions.state_directory(stack), *controllers_scratch),
        )
        path: KeyPath = ("cluster", "controller")
        yield trial(stack, snapshot, path, args, image, "slurmctld", files=own, hooks=hooks, scratch=scratch)
    if (accounting := cluster.accounting) and not accounting.external and not stack.existing:
        image, conf = pods.image(stack, "slurmdbd", accounting.image)["image"], _slurmdbd_conf(accounting)
        path = ("cluster", "accounting")
        yield trial(stack, snapshot, path, accounting, image, "slurmdbd", files={"slurmdbd.conf": conf}, hooks={})
    for path, pod in stack.job_pods():
        if isinstance(pod, LoginSetArgs):
            image, hooks = daemons.login_image(stack, pod)["image"], _hooks(stack, "start")
        elif pod.retire:
            continue
        else:
            image, hooks = daemons.worker_image(stack, pod)["image"], _hooks(stack, "prolog", "epilog", "start")
            if check := cluster.hooks.health_check:
                hooks["cluster", "hooks", "health_check"] = str(check.script)
        hooks |= {(*path, "start_hooks", name): str(text) for name, text in pod.start_hooks.items()}
        yield trial(stack, snapshot, path, pod, image, "sbatch", files=own, hooks=hooks)
    if cluster.hooks.once is not None:
        image, hooks = pods.image(stack, "login")["image"], {("cluster", "hooks", "once"): str(cluster.hooks.once)}
        yield trial(stack, snapshot, ("cluster", "hooks", "once"), args, image, "sbatch", files={}, hooks=hooks)
