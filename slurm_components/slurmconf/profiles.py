"""What differs between privileged and unprivileged workers.

Neither slurm.conf nor cgroup.conf can vary by node, but each pod resolves an absolute `Include`
for itself. So the shared files hold the privileged settings and end by including a local file,
which is empty everywhere except on unprivileged workers.
"""

from slurm_components.agent.duties import members
from slurm_components.model.nodeset import Profile
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import syntax

DIRECTORY = members.PROFILE_DIRECTORY

_CONSTRAINTS = ("ConstrainCores", "ConstrainDevices", "ConstrainRAMSpace", "ConstrainSwapSpace")

CONFINED = {
    "JobAcctGatherType": "jobacct_gather/cgroup",
    "ProctrackType": "proctrack/cgroup",
    "TaskPlugin": "task/affinity,task/cgroup",
}
_CGROUPS = {"IgnoreSystemd": "yes", **dict.fromkeys(_CONSTRAINTS, "yes")}

_UNPRIVILEGED = {
    "slurm.conf": {
        "JobAcctGatherType": "jobacct_gather/linux",
        "ProctrackType": "proctrack/linuxproc",
        # task/affinity needs SYS_NICE; without it a user's job fails and drains the node.
        "TaskPlugin": "task/none",
    },
    # Each step would log an error for every key that the shared file has too.
    "cgroup.conf": {"CgroupPlugin": "disabled"},
}


def local_files(profile: Profile) -> dict[str, str]:
    """What a pod of this profile has in `DIRECTORY`."""
    if profile == "privileged":
        return dict.fromkeys(_UNPRIVILEGED, "# The shared settings hold.\n")
    return {name: syntax.text(syntax.each_on_a_line(settings)) for name, settings in _UNPRIVILEGED.items()}


def include(stack: Stack, file: str) -> list[str]:
    """Written only when needed, since a worker that something else created has no such file."""
    return [f"Include {DIRECTORY}/{file}"] if stack.unprivileged else []


def include_members(stack: Stack, file: str) -> list[str]:
    """Slurm sends an included file to the workers if its name has no directory."""
    return [f"Include {members.FILES[file]}"] if stack.serves_members else []


def cgroup_settings(stack: Stack) -> dict[str, str]:
    return syntax.overlay(_CGROUPS, stack.cluster.cgroup_conf)


def cgroup_conf(stack: Stack) -> str:
    return syntax.text(
        [
            *syntax.each_on_a_line(cgroup_settings(stack)),
            *include(stack, "cgroup.conf"),
            *include_members(stack, "cgroup.conf"),
        ]
    )
