"""Where to run Slurm's commands."""

from slurm_components.backends.common.usage import Shell, partition_options, small_job_options
from slurm_components.model.site import Site

# `up` may return before any worker has registered, and until then Slurm refuses the job. The job is a batch job,
# since slurmctld cannot call an srun back that has reached it from its own pod through its Service.
_FIRST_JOB = (
    "for try in $(seq 300); do sbatch --test-only {options} 2>/dev/null && break; sleep 1; done; "
    "job=$(sbatch --parsable {options}) || exit; "
    "while squeue -hj $job | grep -q .; do sleep 1; done; "
    "squeue -hj $job -t COMPLETED -o %N | grep . || ! scontrol show job $job"
)


def shell(site: Site) -> Shell | None:
    if site.login_sets:
        return Shell(f"deployment/{site.names.login_set(*next(iter(site.login_sets.items())))}", "login")
    return None if site.cluster.controller.external else Shell(site.names.controller_pod, "slurmctld")


def first_job(site: Site) -> tuple[Shell | None, list[str]]:
    """Prints the node that ran the job. Of all pods, only slurmctld's is sure to run when `up` returns."""
    if site.cluster.controller.external:
        return shell(site), ["srun", *partition_options(site), "hostname"]
    script = _FIRST_JOB.format(options="$0")
    options = " ".join([*small_job_options(site), "--wrap=hostname"])
    return Shell(site.names.controller_pod, "slurmctld"), ["sh", "-c", script, options]
