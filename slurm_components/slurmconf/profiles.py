"""What differs between privileged and unprivileged workers.

Neither slurm.conf nor cgroup.conf can vary by node, but each pod resolves an absolute `Include`
for itself. So the shared files hold the privileged settings and end by including a local file,
which is empty everywhere except on unprivileged workers.
"""

from slurm_components.model.nodeset import Profile
from slurm_components.model.site import Site
from slurm_components.slurmconf import syntax

DIRECTORY = "/etc/slurm-profile"
MEMBERS_FILES = {"slurm.conf": "members.conf", "gres.conf": "members-gres.conf", "cgroup.conf": "members-cgroup.conf"}
"""What each of Slurm's files includes for members that others add."""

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


def include(site: Site, file: str) -> list[str]:
    """Written only when needed, since a worker that something else created has no such file."""
    return [f"Include {DIRECTORY}/{file}"] if site.unprivileged else []


def include_members(site: Site, file: str) -> list[str]:
    """Slurm sends an included file to the workers if its name has no directory."""
    return [f"Include {MEMBERS_FILES[file]}"] if site.serves_members else []


def cgroup_settings(site: Site) -> dict[str, str]:
    return syntax.overlay(_CGROUPS, site.cluster.cgroup_conf)


def cgroup_conf(site: Site) -> str:
    return syntax.text(
        [
            *syntax.each_on_a_line(cgroup_settings(site)),
            *include(site, "cgroup.conf"),
            *include_members(site, "cgroup.conf"),
        ]
    )
