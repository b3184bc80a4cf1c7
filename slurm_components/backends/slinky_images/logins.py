"""What a login pod has, whoever runs it."""

from slurm_components.backends.shared import mounts, pods
from slurm_components.backends.slinky_images import daemons, identity, jobs, keyring, lifecycle, workloads
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.stack import Stack
from slurm_components.model.values import seconds_in

_STOPPING_SECONDS = 30


def parts_of(stack: Stack, name: str, args: LoginSetArgs, has_operator: bool) -> pods.Parts:
    parts = daemons.with_profile(stack)
    if stack.cluster.pyxis:
        parts.add({"securityContext": {"privileged": True}})  # enroot imports images there
    daemons.add_sshd_options(args, parts)
    identity.add(stack, "login", parts, mounted_by_operator=has_operator)
    keyring.add(stack, parts, copy="/run/slurm/slurm.jwks")
    mounts.add(stack, args, {**stack.cluster.mounts, **args.mounts}, parts)
    workloads.start_through(stack, "start-login.sh", ("login_sets", name), args, parts)
    # With `recreate`, nobody could log in meanwhile.
    limit = seconds_in(args.keep_sessions) if args.update_strategy == "rolling" else 0
    lifecycle.add_command(parts, "preStop", f"{workloads.SCRIPTS}/leave-login.sh {limit} {jobs.slurmctld_host(stack)}")
    parts.add(pod={"terminationGracePeriodSeconds": limit + _STOPPING_SECONDS})
    return parts
