"""Where to run Slurm's commands."""

from slurm_components import scripts
from slurm_components.backends.shared.usage import Shell, partition_options, small_job_options
from slurm_components.model.stack import Stack


def _of_slurmctld(stack: Stack) -> Shell:
    names = stack.names
    return Shell(
        f"service/{names.slurmctld}" if stack.cluster.controller.standby else names.controller_pod, "slurmctld"
    )


def shell(stack: Stack) -> Shell | None:
    if stack.login_sets:
        return Shell(f"deployment/{stack.names.login_set(*next(iter(stack.login_sets.items())))}", "login")
    return None if stack.cluster.controller.external else _of_slurmctld(stack)


def first_job(stack: Stack) -> tuple[Shell | None, list[str]]:
    """Prints the node that ran the job. Of all pods, only slurmctld's is sure to run when `up` returns."""
    if stack.cluster.controller.external:
        return shell(stack), ["srun", *partition_options(stack), "hostname"]
    script = scripts.code("first-job.sh").replace("\n", "; ")  # one line, to paste
    options = [*small_job_options(stack), "--wrap=hostname"]
    return _of_slurmctld(stack), ["sh", "-c", script, "-", *options]
