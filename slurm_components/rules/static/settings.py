"""Rules for Slurm's own keys, wherever a stack gives them."""

from collections.abc import Iterator
from typing import NamedTuple

from slurm_components.findings import KeyPath, dotted, quoted, suggest
from slurm_components.model.site import Site
from slurm_components.model.versions import is_newer
from slurm_components.rules.rule import Problem, Problems, binding, error, fatal
from slurm_components.rules.static.setting_values import is_octal, objection
from slurm_components.slurmconf import keys, partitions, profiles, slurm, syntax

_BUILT_IN = "Remove it: the back end sets it, and the pods are built around that value."


def _owned(**groups: tuple[str, str]) -> dict[str, str]:
    return {key.lower(): remedy for names, remedy in groups.values() for key in names.split()}


_OWNED = {
    "slurm_conf": _owned(
        identity=(
            """AuthAltTypes AuthType BackupAddr BackupController ControlAddr ControlMachine CredType CryptoType
            SlurmctldAddr SlurmctldHost SlurmctldLogFile SlurmctldPort SlurmdLogFile SlurmdPort SlurmdSpoolDir
            SlurmdUser SlurmSchedLogFile SlurmUser StateSaveLocation""",
            _BUILT_IN,
        ),
        name=("ClusterName", "Use cluster.cluster_name."),
        accounting=(
            "AccountingStorageHost AccountingStoragePort AccountingStorageType",
            "Use cluster.accounting.",
        ),
        metrics=("MetricsType", "Use cluster.metrics."),
        nodes=("NodeName NodeSet DownNodes", "Declare a NodeSet."),
        partitions=("PartitionName", "Declare a partition."),
    ),
    "partitions": _owned(nodes=("Nodes", "Use node_sets.")),
    "node_sets": _owned(
        features=("Feature Features", "Use features."),
        weight=("Weight", "Use weight."),
        identity=("NodeAddr NodeHostname Port State", _BUILT_IN),
    ),
    "slurmdbd_conf": _owned(
        identity=("AuthAltTypes AuthType DbdAddr DbdHost DbdPort SlurmUser StorageType", _BUILT_IN),
        storage=("StorageHost StorageLoc StoragePort StorageUser", "Use accounting.database."),
    ),
}
_LET_PASS = {("slurm_conf", "ProctrackType"), ("slurm_conf", "TaskPlugin"), ("partitions", "PreemptMode")}
_SECRET = ("accountingstoragepass", "jobcomppass", "storagepass")


class Given(NamedTuple):
    path: KeyPath
    key: str
    value: str
    scope: str
    table: keys.Keys


def _given(site: Site) -> Iterator[Given]:
    cluster = site.cluster
    mappings = [
        (("cluster", "slurm_conf"), cluster.slurm_conf, "slurm_conf", keys.SLURM),
        (("cluster", "cgroup_conf"), cluster.cgroup_conf, "cgroup_conf", keys.CGROUP),
        (
            ("cluster", "accounting", "slurmdbd_conf"),
            cluster.accounting.slurmdbd_conf if cluster.accounting else {},
            "slurmdbd_conf",
            keys.SLURMDBD,
        ),
        *((("node_sets", name, "extra"), args.extra, "node_sets", keys.NODE) for name, args in site.node_sets.items()),
    ]
    for path, settings, scope, table in mappings:
        for key, value in settings.items():
            yield Given((*path, key), key, str(value), scope, table)
    for name, args in site.partitions.items():
        for field, key, value in partitions.settings(args):
            yield Given(("partitions", name, *field), key, value, "partitions", keys.PARTITION)


def why_not_settable(key: str) -> str | None:
    """For a key of slurm.conf that a stack may not hold."""
    return "It is a secret." if key.lower() in _SECRET else _OWNED["slurm_conf"].get(key.lower())


@fatal
def unknown_setting(site: Site) -> Problems:
    """A key that this version of Slurm does not know."""
    for path, key, _, _, table in _given(site):
        if not (known := table.get(key.lower())):
            remedy = suggest(key, (entry.name for entry in table.values()), "Remove it, or check Slurm's manual.")
            yield Problem(path, f"Slurm has no key {quoted(key)} here", remedy)
        elif known.name in keys.SINCE_26_05:
            # Every worker reads slurm.conf too.
            versions = [site.cluster.version, *(args.slurm_version for args in site.node_sets.values())]
            if old := next((v for v in versions if v and is_newer("26.05", v)), None):
                yield Problem(path, f"Slurm {old} has no key {quoted(key)}", "Remove it until everything runs 26.05.")


def _objections(site: Site, stop_slurmctld: bool) -> Problems:
    for path, key, value, scope, table in _given(site):
        known = table.get(key.lower())
        if known and key.lower() not in _OWNED.get(scope, ()) and (remedy := objection(known, value)):
            read_by_slurmctld = scope in ("slurm_conf", "partitions") and (scope, known.name) not in _LET_PASS
            if (read_by_slurmctld and not is_octal(value)) == stop_slurmctld:
                yield Problem(path, f"{quoted(value)} is not a value for {known.name}", remedy)


@fatal
def invalid_setting(site: Site) -> Problems:
    """A value that slurmctld refuses for its key, such as `MaxTime=1h`."""
    return _objections(site, stop_slurmctld=True)


@error
def unusable_setting(site: Site) -> Problems:
    """A value that stops another daemon, or that slurmctld misreads."""
    yield from _objections(site, stop_slurmctld=False)
    for name, args in site.qos.items():
        if args.max_wall and (remedy := objection(keys.PARTITION["maxtime"], str(args.max_wall))):
            yield Problem(("qos", name, "max_wall"), f"{quoted(args.max_wall)} is not a time", remedy)


@binding
def owned_setting(site: Site) -> Problems:
    """A key that the back end writes, or that has a field of its own."""
    for path, key, _, scope, _ in _given(site):
        if remedy := _OWNED.get(scope, {}).get(key.lower()):
            yield Problem(path, f"{key} cannot be set here", remedy)


@error
def secret_setting(site: Site) -> Problems:
    """A password among Slurm's settings, which previews and ConfigMaps would show."""
    for path, key, *_ in _given(site):
        if key.lower() in _SECRET:
            yield Problem(
                path, f"{key} would be stored in the clear", "Use accounting.database.password, or a *PassScript key."
            )


@error
def duplicate_setting(site: Site) -> Problems:
    """One key given twice, in another letter case or as both a field and an `extra`."""
    seen: dict[tuple[KeyPath, str, str], KeyPath] = {}
    for path, key, _, scope, _ in _given(site):
        first = seen.setdefault((path[:2], scope, key.lower()), path)
        if first != path:
            yield Problem(path, f"{key} is also set by {dotted(first)}", "Keep one of the two.")


def _items(settings: dict[str, str], key: str) -> set[str]:
    return set(filter(None, (syntax.lookup(settings, key) or "").lower().split(",")))


def place_of(site: Site, *candidates: str) -> KeyPath:
    """Of the first of these keys in `slurm_conf`, in the user's spelling."""
    wanted = [key.lower() for key in candidates]
    return ("cluster", "slurm_conf", *[key for key in site.cluster.slurm_conf if key.lower() in wanted][:1])


@fatal
def conflicting_settings(site: Site) -> Problems:
    """Settings that Slurm refuses together."""
    settings = slurm.settings(site)
    mode, kind = _items(settings, "PreemptMode"), _items(settings, "PreemptType") - {"preempt/none"}
    actions = mode & {"cancel", "requeue", "suspend", "on"}
    units = _items(settings, "SelectTypeParameters") & {
        f"cr_{unit}{memory}" for unit in ("cpu", "core", "socket") for memory in ("", "_memory")
    }
    conflicts = [
        (
            actions and not kind,
            "PreemptMode",
            "it needs a PreemptType",
            "Add PreemptType: preempt/partition_prio.",
        ),
        (
            kind and not actions,
            "PreemptType",
            "it needs a PreemptMode",
            "Add PreemptMode: REQUEUE or CANCEL.",
        ),
        (
            len(actions) > 1,
            "PreemptMode",
            "it names several actions",
            "Keep one of CANCEL, REQUEUE and SUSPEND.",
        ),
        (
            "suspend" in mode and "gang" not in mode and "preempt/partition_prio" in kind,
            "PreemptMode",
            "SUSPEND needs GANG",
            "Write SUSPEND,GANG.",
        ),
        (
            "nohold" in _items(settings, "PrologFlags"),
            "PrologFlags",
            "NoHold cannot go with Contain",
            "Remove NoHold.",
        ),
        (
            len(units) != 1,
            "SelectTypeParameters",
            "it must name one unit",
            "Include one such as CR_Core_Memory.",
        ),
        (
            "overmemorykill" in _items(settings, "JobAcctGatherParams")
            and (syntax.lookup(profiles.cgroup_settings(site), "ConstrainRAMSpace") or "").lower() in ("yes", "true"),
            "JobAcctGatherParams",
            "cgroups already limit memory",
            "Remove OverMemoryKill.",
        ),
    ]
    for applies, key, problem, remedy in conflicts:
        if applies:
            yield Problem(
                place_of(site, key), f"{key} is {quoted(syntax.lookup(settings, key))}, but {problem}", remedy
            )


@error
def profile_conflict(site: Site) -> Problems:
    """Settings under which slurmd exits, or jobs fail: half of a profile, written by hand."""
    settings = slurm.settings(site)
    if syntax.lookup(site.cluster.cgroup_conf, "CgroupPlugin") == "disabled":
        for key in profiles.CONFINED:
            if "cgroup" in settings[key]:
                problem = f"cgroups are 'disabled', but {key} is {quoted(settings[key])}"
                remedy = "Remove CgroupPlugin and give the NodeSets 'profile: unprivileged', which sets all of it."
                yield Problem(("cluster", "cgroup_conf", "CgroupPlugin"), problem, remedy)
                break
    needs_cgroups = {"PrologFlags": {"x11"}, "TaskPluginParam": {"oomkillstep", "slurmdspecoverride"}}
    for key, options in needs_cgroups.items():
        if site.unprivileged and (found := _items(settings, key) & options):
            problem = f"{quoted(min(found))} needs cgroups, which NodeSet {site.unprivileged[0]!r} does not have"
            yield Problem(place_of(site, key), problem, "Remove the option, or make every NodeSet privileged.")


@fatal
def needs_accounting(site: Site) -> Problems:
    """A QOS, an account or an accounting setting on a cluster without slurmdbd."""
    if site.cluster.accounting:
        return
    remedy = "Add 'accounting: true' to the cluster, or remove this."
    for path, key, value, scope, _ in _given(site):
        wanted = {
            "partitions": ("qos", "allowqos", "denyqos"),
            "slurm_conf": ("accountingstoragetres", "accountingstorageenforce", "accountingstoreflags"),
        }
        if key.lower() in wanted.get(scope, ()) and value.lower() not in ("all", "none", "0"):
            yield Problem(path, f"{key}={value} needs accounting", remedy)
    for section in ("qos", "accounts"):
        for name in site.members(section):
            yield Problem((section, name), f"{quoted(name)} has no database to be kept in", remedy)
