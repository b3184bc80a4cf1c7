"""From a Controller's configuration text and ConfigMaps to fields."""

import re
from collections.abc import Collection

from slurm_components.agent import hostlist
from slurm_components.findings import KeyPath, quoted
from slurm_components.importers.notes import Notes
from slurm_components.model.plain_data import Json
from slurm_components.rules.static.settings import why_not_settable
from slurm_components.slurmconf import keys, parsing, syntax

_HOOKS = {
    "prologScriptRefs": ("prolog", "prolog-"),
    "epilogScriptRefs": ("epilog", "epilog-"),
    "prologSlurmctldScriptRefs": ("controller_prolog", "prolog-slurmctld-"),
    "epilogSlurmctldScriptRefs": ("controller_epilog", "epilog-slurmctld-"),
}
CONSTRAINTS = ("ConstrainCores", "ConstrainDevices", "ConstrainRAMSpace", "ConstrainSwapSpace")
_WITHOUT_CGROUPS = {
    "JobAcctGatherType": "jobacct_gather/linux",
    "ProctrackType": "proctrack/linuxproc",
    "TaskPlugin": "task/affinity",
}


def plain(value: str) -> int | str:
    return int(value) if re.fullmatch(r"0|[1-9][0-9]*", value) else value


def settings(text: str, table: keys.Keys, path: KeyPath, notes: Notes) -> Json:
    """A file of plain settings, such as cgroup.conf."""
    found = {}
    for line in parsing.lines(text):
        if not line.pairs:
            notes.differs(path, f"line {line.number} is not Key=Value, and is left out", "Add what it meant.")
        for key, value in line.pairs:
            if key.lower().endswith("pass"):
                notes.differs(
                    (*path, key), "a password is not copied into the stack", "Use accounting.database.password."
                )
            else:
                found[table[key.lower()].name if key.lower() in table else key] = plain(value)
    return found


def slurm_conf(parsed: parsing.Parsed, notes: Notes) -> Json:
    """The sections `slurm_conf`, `slurm_conf_lines` and `partitions`."""
    found = {}
    for key, (value, _) in parsed.settings.items():
        if reason := why_not_settable(key):
            notes.differs(("cluster", "slurm_conf", key), "this setting is left out", reason)
        elif value:
            found[key] = plain(value)
    for name, line in parsed.repeated:
        notes.differs(
            ("partitions", name), f"a second definition is left out: {line.text}", "slurmctld refuses two of one name."
        )
    for name in parsed.overruled:
        winner = next(other for other, (fields, _) in parsed.partitions.items() if fields.get("default"))
        problem = (
            f"it was marked as the default, but so was {winner!r}, which came later and is the one that Slurm uses"
        )
        notes.differs(("partitions", name), problem, "Move 'default: true' if you meant this one.")
    for line in parsed.others:
        notes.differs(("cluster", "slurm_conf_lines"), f"{quoted(line.text)} has no field, and is kept unchecked")
    partitions = {name: fields for name, (fields, _) in parsed.partitions.items()}
    return {"slurm_conf": found, "slurm_conf_lines": [line.text for line in parsed.others], "partitions": partitions}


def site_partitions(site: list[parsing.Line], node_sets: Collection[str], notes: Notes) -> str:
    """The partition lines of a slurm.conf from outside Kubernetes, with nodes mapped to NodeSets of their name."""
    lines, skipped = [], 0
    for line in site:
        pairs = line.pairs
        if not pairs or pairs[0][0].lower() != "partitionname":
            skipped += 1
            continue
        for index, (key, value) in enumerate(pairs):
            if key.lower() == "nodes" and value.upper() != "ALL":
                given = {
                    item: item if item in node_sets else re.sub(r"-?(\[.*|\d+)$", "", item)
                    for item in hostlist.split_hosts(value)
                }
                pairs[index] = (key, ",".join(name for name in given.values() if name in node_sets))
                if pairs[index][1] != value:
                    problem = f"its nodes {quoted(value)} became the NodeSets {quoted(pairs[index][1])}"
                    notes.differs(
                        ("partitions", pairs[0][1], "node_sets"), problem, "Name the NodeSets that replace them."
                    )
        lines.append(" ".join(syntax.pair(*pair) for pair in pairs))
    if skipped:
        notes.differs(
            (),
            f"only the partitions of --slurm-conf are read, not its {skipped} other lines",
            "Add what you need to slurm_conf. import-slurm-conf converts all of them.",
        )
    return syntax.text(lines)


def _cgroups(text: str, slurm: Json, notes: Notes) -> Json:
    given = settings(text, keys.CGROUP, ("cluster", "cgroup_conf"), notes)
    if unconfined := [key for key in CONSTRAINTS if key not in given]:
        problem = f"{', '.join(unconfined)} stay off, as they were"
        notes.differs(
            ("cluster", "cgroup_conf"), problem, "Remove them to have Slurm confine jobs, as it does by default here."
        )
    if given.get("CgroupPlugin") == "disabled":
        slurm |= {key: value for key, value in _WITHOUT_CGROUPS.items() if key not in slurm}
    ours = {"CgroupPlugin": "autodetect", **dict.fromkeys(("IgnoreSystemd", *CONSTRAINTS), "yes")}
    return {
        key: value
        for key, value in (dict.fromkeys(unconfined, "no") | given).items()
        if str(value).lower() != ours.get(key)
    }


def files(spec: Json, config_maps: dict[str, Json], prefix: str, slurm: Json, notes: Notes) -> Json:
    """Takes the references out of `spec`. The chart's ConfigMaps are copied; other people's stay theirs."""
    copied: Json = {}
    external: Json = {}
    for reference in spec.pop("configFileRefs", []):
        name = reference["name"]
        data = config_maps.get(name, {})
        if name == f"{prefix}-config-extra" or data.keys() & {"cgroup.conf", "gres.conf"}:
            copied |= data
        else:
            external[name] = sorted(data)
    if copied.keys() & {"topology.conf", "topology.yaml"}:
        remedy = "If a controller writes it, give it a ConfigMap of its own, named in external_config_files."
        notes.differs(("cluster", "config_files"), "the topology file is now the stack's", remedy)
    gres = [line.text.lower() for line in parsing.lines(copied.get("gres.conf", ""))]
    if gres == ["autodetect=nvidia"]:
        del copied["gres.conf"]
    elif gres and not any(line.startswith("autodetect") for line in gres):  # the library's default is to detect
        copied["gres.conf"] = "AutoDetect=off\n" + copied["gres.conf"]
    hooks: Json = {"config_maps": {}}
    for field, (hook, start) in _HOOKS.items():
        for name in (reference["name"] for reference in spec.pop(field, [])):
            if name == f"{prefix}-{start}scripts":
                hooks[hook] = {key.removeprefix(start): text for key, text in config_maps.get(name, {}).items()}
            elif name != f"{prefix}-{start}dcgm":
                hooks["config_maps"].setdefault(hook, []).append(name)
    cgroups = _cgroups(copied.pop("cgroup.conf", ""), slurm, notes)
    return {"cgroup_conf": cgroups, "config_files": copied, "external_config_files": external, "hooks": hooks}
