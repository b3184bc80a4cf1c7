"""From the settings of slurm.conf and cgroup.conf, and the files that they need, to fields."""

from collections.abc import Sequence
from pathlib import Path

from slurm_components.findings import masked, quoted
from slurm_components.importers.configuration import CONSTRAINTS, plain
from slurm_components.importers.site import files
from slurm_components.importers.site.draft import Draft
from slurm_components.rules.static.settings import why_not_settable
from slurm_components.slurmconf import keys, plugins
from slurm_components.slurmconf.parsing import Line, Parsed
from slurm_components.slurmconf.partition_defaults import tracks_memory

_SCRIPT = "Its program is on the site's machines."
_ELSEWHERE = {
    "Prolog": f"{_SCRIPT} Give it as cluster.hooks.prolog.",
    "Epilog": f"{_SCRIPT} Give it as cluster.hooks.epilog.",
    "PrologSlurmctld": f"{_SCRIPT} Give it as cluster.hooks.controller_prolog.",
    "EpilogSlurmctld": f"{_SCRIPT} Give it as cluster.hooks.controller_epilog.",
    "HealthCheckProgram HealthCheckInterval HealthCheckNodeState": f"{_SCRIPT} Give it as cluster.hooks.health_check.",
    """MailProg ResvEpilog ResvProlog SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SrunEpilog SrunProlog TaskEpilog
    TaskProlog UnkillableStepProgram""": f"{_SCRIPT} Put it into a mount or an image, and add the key to slurm_conf.",
    "RebootProgram": "A worker is restarted by deleting its pod.",
    """PowerAction ResumeFailProgram ResumeProgram ResumeRate SuspendExcNodes SuspendExcParts SuspendExcStates
    SuspendProgram SuspendRate SuspendTime""": "Slurm powers no pod down. Give the NodeSets autoscale.",
    "PluginDir SlurmctldPidFile SlurmdPidFile": "The images have their own paths.",
    "PlugStackConfig": "Its plugins are on the site's machines. Use cluster.pyxis, or an image and config_files.",
    "UsePAM": "The images have no PAM service for jobs.",
    """AuthAltParameters AuthInfo CertgenParameters CertgenType CertmgrParameters CertmgrType TLSParameters
    TLSType""": "The new cluster has keys of its own. See cluster.slurm_key and cluster.jwt_key.",
    """AccountingStorageBackupHost AccountingStorageExternalHost AccountingStorageParameters
    FederationParameters""": "The new cluster has a slurmdbd of its own. See cluster.accounting.",
    """JobCompHost JobCompLoc JobCompParams JobCompPassScript JobCompPort JobCompType
    JobCompUser""": "It names the site's own files or servers. Add it to slurm_conf once slurmctld's pod reaches them.",
    "ReturnToService": "A worker that comes back must rejoin by itself, so this is 2.",
    "SelectType": "Only select/cons_tres takes nodes as they register.",
    "RoutePlugin TopologyPlugin": "cluster.topology chooses the plugin, and needs a topology.conf or topology.yaml.",
    "DownNodes": "A worker starts in service. Drain it with scontrol.",
}
_WHY_NOT = {key.lower(): why for names, why in _ELSEWHERE.items() for key in names.split()}
_AS_HERE = {
    *("returntoservice=2", "selecttype=select/cons_tres", "jobcomptype=jobcomp/none", "topologyplugin=topology/none"),
    *("slurmuser=slurm", "slurmduser=root", "slurmctldport=6817", "slurmdport=6818", "authalttypes=auth/jwt"),
    *("accountingstoragetype=accounting_storage/slurmdbd", "accountingstoragetype=accounting_storage/none"),
}
_SLURMS_DEFAULTS = {"EnforcePartLimits": "NO", "TaskPlugin": "task/none"}
"""Where the library's own default would change what happens to a job."""
_OF_MACHINES = """
    AllowedDevicesFile CgroupMountpoint CgroupPlugin CgroupSlice EnableControllers IgnoreSystemd IgnoreSystemdOnFailure
    SystemdTimeout
"""
_NOT_READ = {
    "plugstack.conf": _WHY_NOT["plugstackconfig"],
    "slurmdbd.conf": "Add what you need of it, such as PurgeJobAfter, to cluster.accounting.slurmdbd_conf.",
    "oci.conf": "It names the site's programs. Add it to cluster.config_files, with an image that has them.",
}
DEFINITIONS = ("nodename", "nodeset", "partitionname")
"""The keys with which other lines than settings begin."""


def _why_not(key: str) -> str:
    why = _WHY_NOT.get(key.lower()) or why_not_settable(key) or ""
    return why.replace("Remove it: the", "The")


def _report_setting(key: str, value: str, line: Line, why: str, draft: Draft) -> None:
    is_secret = key.lower() in map(str.lower, keys.PASSWORDS)
    draft.left_out(line.place, key if is_secret else quoted(masked(f"{key}={value}")), why)


def add_slurm_conf(parsed: Parsed, draft: Draft) -> None:
    for key, line in parsed.replaced:
        why = _why_not(key) or f"Slurm takes the later one, at {parsed.settings[key][1].place}."
        draft.left_out(line.place, key, why)
    for line in (line for line in parsed.others if files.first_key(line) not in DEFINITIONS):
        if line.pairs:
            _report_setting(*line.pairs[0], line, _WHY_NOT[files.first_key(line)], draft)
            for pair in line.pairs[1:] if "log" in files.first_key(line) else ():  # beside a prolog or an epilog
                _report_setting(*pair, line, "Give it a line of its own, and import again.", draft)
        else:
            draft.left_out(line.place, "this line", "Slurm reads only Key=Value, and includes only single files.")
    for key, (value, line) in parsed.settings.items():
        if key == "ClusterName" or f"{key}={value}".lower() in _AS_HERE or not value:
            continue
        if not (why := _why_not(key)):
            draft.put(("cluster", "slurm_conf", key), plain(value), line.place)
        elif not (key == "TopologyPlugin" and "topology" in draft.stack["cluster"]):
            _report_setting(key, value, line, why, draft)
    given = draft.stack["cluster"].setdefault("slurm_conf", {})
    if tracks_memory(given) and given.keys().isdisjoint(("DefMemPerCPU", "DefMemPerNode")):
        given["DefMemPerNode"] = 0  # all of it
    given |= {key: value for key, value in _SLURMS_DEFAULTS.items() if key not in given}


def add_cgroup_conf(lines: Sequence[Line], draft: Draft) -> None:
    draft.put(("cluster", "cgroup_conf"), dict.fromkeys(CONSTRAINTS, "no"))  # Slurm's default, and not the library's
    for line in lines:
        if not line.pairs:
            draft.left_out(line.place, "this line", "Slurm reads only Key=Value here.")
        for key, value in line.pairs:
            name = keys.CGROUP[key.lower()].name if key.lower() in keys.CGROUP else key
            if name in _OF_MACHINES.split():
                _report_setting(key, value, line, "In a pod, the container runtime sets up the cgroups.", draft)
            else:
                draft.put(("cluster", "cgroup_conf", name), plain(value), line.place)


def add_files(main: Path, draft: Draft) -> None:
    """Those that the chosen plugins read."""
    given, needed = draft.stack["cluster"]["slurm_conf"], ["mpi.conf"]
    for key, family in plugins.FAMILIES.items():
        for item in str(given.get(key, "")).split(","):
            needed += plugins.FILES.get(f"{family.prefix}/{item.rpartition('/')[2]}", ())
    needed += ["acct_gather.conf"] * any(key.startswith("AcctGather") for key in given)
    for file in filter(Path.is_file, map(main.with_name, needed)):
        draft.put(("cluster", "config_files", file.name), files.text_of(file), str(file))
    for name, why in _NOT_READ.items():
        if main.with_name(name).exists():
            draft.left_out(str(main.with_name(name)), "this file", why)
