"""Rules for Slurm's own keys, wherever a stack gives them."""

import re
from difflib import SequenceMatcher

from slurm_components.findings import KeyPath, dotted, quoted, suggest
from slurm_components.model.inputs import known
from slurm_components.model.stack import SECTIONS, Stack
from slurm_components.model.versions import is_newer, version_in
from slurm_components.rules.rule import Problem, Problems, binding, error, fatal, warning
from slurm_components.rules.static import pod_files
from slurm_components.rules.static.given_settings import given_settings, items_of, place_of
from slurm_components.rules.static.setting_values import ignored_word, is_octal, objection
from slurm_components.slurmconf import keys, passwords, profiles, slurm, syntax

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
_HOMES = {
    "cluster.slurm_conf": keys.SLURM,
    "cluster.cgroup_conf": keys.CGROUP,
    "accounting.slurmdbd_conf": keys.SLURMDBD,
    "a partition's extra": keys.PARTITION,
    "a NodeSet's extra": keys.NODE,
}
_LET_PASS = {("slurm_conf", "ProctrackType"), ("slurm_conf", "TaskPlugin"), ("partitions", "PreemptMode")}
_TIME_KEYS = {name for table in (keys.SLURM, keys.PARTITION) for name, key in table.items() if key.kind == "time"}
_ROUND_MINUTES = ("15", "30", "45")
_SECRET = [key.lower() for key in keys.PASSWORDS]


def why_not_settable(key: str) -> str | None:
    """For a key of slurm.conf that a stack may not hold."""
    return "It is a secret." if key.lower() in _SECRET else _OWNED["slurm_conf"].get(key.lower())


def built_in(stack: Stack) -> dict[str, str]:
    """What slurm.conf says whoever writes it: the library, its operator, or nobody since it is Slurm's default."""
    found = {
        "ClusterName": stack.names.cluster_name,
        "SlurmctldPort": "6817",
        "SlurmdPort": "6818",
        "SlurmdUser": "root",
    }
    if stack.cluster.accounting:
        found |= {"AccountingStorageType": "accounting_storage/slurmdbd"}
        found |= {} if stack.cluster.accounting.external else {"AccountingStoragePort": "6819"}
    if stack.conventions.is_configless:
        found |= {"AuthAltTypes": "auth/jwt", "AuthType": "auth/slurm", "CredType": "cred/slurm"}
        found |= {"SlurmdSpoolDir": "/var/spool/slurmd", "SlurmUser": "slurm"}
    return found | dict(stack.conventions.slurm_settings(stack))


def readers_versions(stack: Stack, path: KeyPath) -> list[str]:
    """Those of the daemons that read the setting at `path`."""
    cluster = stack.cluster
    if path[:2] == ("cluster", "accounting") and cluster.accounting:
        return [version_in(known(cluster.accounting.image) or "") or cluster.version]
    sets = [stack.node_sets[str(path[1])]] if path[0] == "node_sets" else stack.node_sets.values()
    own = (args.slurm_version or version_in(known(args.image) or "") for args in sets)
    return [cluster.version, *filter(None, own)]


def _is_slip(given: str, key: str) -> bool:
    """Letters were left out, or one or two are wrong. Keys that differ by a word have other meanings."""
    given = re.sub("[_-]", "", given)
    shared = sum(block.size for block in SequenceMatcher(None, given, key).get_matching_blocks())
    return shared == len(given) or len(given) + len(key) - 2 * shared <= 2


def _instead(key: str, scope: str, table: keys.Keys) -> str:
    """The remedy for an unknown key. A key that only looks alike is the last resort."""
    if successor := syntax.lookup(keys.REMOVED, key):
        return f"Slurm has removed it. {successor}"
    if scope in SECTIONS and key.lower() in SECTIONS[scope].model.model_fields:
        return f"Use the field {key.lower()}."
    if homes := [home for home, other in _HOMES.items() if key.lower() in other]:
        return f"It belongs in {' or '.join(homes)}."
    alike = (each.name for each in table.values() if _is_slip(key.lower(), each.name.lower()))
    return suggest(key, alike, "Remove it, or check Slurm's manual.")


@fatal
def unknown_setting(stack: Stack) -> Problems:
    """A key that this version of Slurm does not know."""
    for path, key, _, scope, table in given_settings(stack):
        if not (entry := table.get(key.lower())):
            yield Problem(path, f"Slurm has no key {quoted(key)} here", _instead(key, scope, table))
        elif entry.since and (old := [each for each in readers_versions(stack, path) if is_newer(entry.since, each)]):
            remedy = f"Remove it until everything runs {entry.since}."
            yield Problem(path, f"Slurm {old[0]} has no key {quoted(key)}", remedy)


@warning
def ineffective_setting(stack: Stack) -> Problems:
    """A key that Slurm no longer uses, or a word in a list that Slurm passes over."""
    for path, key, value, _, table in given_settings(stack):
        if (entry := table.get(key.lower())) and entry.kind == "obsolete":
            yield Problem(path, f"Slurm no longer uses {entry.name}", "Remove it.")
        elif entry and (ignored := ignored_word(entry, value)):
            yield Problem(path, f"Slurm would ignore {quoted(ignored[0])}", ignored[1])


@warning
def ambiguous_time(stack: Stack) -> Problems:
    """A time such as `48:00`, which looks like hours and is minutes to Slurm."""
    times = [(each.path, each.value) for each in given_settings(stack) if each.key.lower() in _TIME_KEYS]
    times += [(("qos", name, "max_wall"), str(args.max_wall)) for name, args in stack.qos.items()]
    for path, value in times:
        if (match := re.fullmatch(r"0*([1-9][0-9]*):[03]0", value)) and match[1] not in _ROUND_MINUTES:
            remedy = f"Write {value}:00 for hours, or 00:{value} for minutes."
            yield Problem(path, f"to Slurm, {quoted(value)} is {match[1]} minutes", remedy)


def _objections(stack: Stack, stop_slurmctld: bool) -> Problems:
    for path, key, value, scope, table in given_settings(stack):
        entry = table.get(key.lower())
        if entry and key.lower() not in _OWNED.get(scope, ()) and (remedy := objection(entry, value)):
            read_by_slurmctld = scope in ("slurm_conf", "partitions") and (scope, entry.name) not in _LET_PASS
            if (read_by_slurmctld and not is_octal(value)) == stop_slurmctld:
                yield Problem(path, f"{quoted(value)} is not a value for {entry.name}", remedy)


@fatal
def invalid_setting(stack: Stack) -> Problems:
    """A value that slurmctld refuses for its key, such as `MaxTime=1h`."""
    return _objections(stack, stop_slurmctld=True)


@error
def unusable_setting(stack: Stack) -> Problems:
    """A value that stops another daemon, or that slurmctld misreads."""
    yield from _objections(stack, stop_slurmctld=False)
    for name, args in stack.qos.items():
        if args.max_wall and (remedy := objection(keys.PARTITION["maxtime"], str(args.max_wall))):
            yield Problem(("qos", name, "max_wall"), f"{quoted(args.max_wall)} is not a time", remedy)


@binding
def owned_setting(stack: Stack) -> Problems:
    """A key that the back end writes with another value, or that has a field of its own."""
    anyway = built_in(stack)
    for path, key, value, scope, _ in given_settings(stack):
        is_same = scope == "slurm_conf" and value == syntax.lookup(anyway, key)
        if not is_same and (remedy := _OWNED.get(scope, {}).get(key.lower())):
            yield Problem(path, f"{key} cannot be set here", remedy)
    given = [(each.path, f"{each.key}={each.value}") for each in given_settings(stack)]
    given += [(("cluster", "slurm_conf_lines", n), line) for n, line in enumerate(stack.cluster.slurm_conf_lines)]
    for path, line in given:
        for option in ("jwt_key", "jwks") if stack.cluster.jwks else ("jwt_key",):
            if re.search(rf"(?im)^\s*AuthAltParameters\s*=(?:[^#\n]*,)?\s*{option}=", line):
                problem = f"the back end sets {option} too, and Slurm reads only one"
                yield Problem(path, problem, f"Remove the option, and use cluster.{option}.")


@error
def secret_setting(stack: Stack) -> Problems:
    """A password among Slurm's settings, lines, files or hooks, which anyone who can read ConfigMaps would see."""
    cluster = stack.cluster
    texts: list[tuple[KeyPath, str]] = [(each.path, f"{each.key}={each.value}") for each in given_settings(stack)]
    texts += [(("cluster", "slurm_conf_lines", index), line) for index, line in enumerate(cluster.slurm_conf_lines)]
    texts += [(("cluster", "config_files", name), str(text)) for name, text in cluster.config_files.items()]
    texts += pod_files.scripts(stack)
    remedies = {
        "accounting": "Use accounting.database.password.",
        "config_files": "Keep the whole file in a secret, and name that in cluster.secret_files.",
    }
    otherwise = "Keep the line in a secret, name that in cluster.secret_files, and Include it in slurm_conf_lines."
    for path, text in texts:
        if passwords.holds_password(text):
            problem = "this holds a password, which anyone who can read the cluster's ConfigMaps would see"
            remedy = remedies.get(str(path[1]), otherwise)
            if "hooks" in path or "start_hooks" in path:
                remedy = "Mount a Secret with cluster.mounts, and have the script read the password from that file."
            elif not stack.conventions.is_configless and path[1] != "accounting":
                remedy = "Mount a Secret, or put the file into the jail yourself."
            yield Problem(path, problem, remedy)


@error
def duplicate_setting(stack: Stack) -> Problems:
    """One key given twice, in another letter case or as both a field and an `extra`."""
    seen: dict[tuple[KeyPath, str, str], KeyPath] = {}
    for path, key, _, scope, _ in given_settings(stack):
        first = seen.setdefault((path[:2], scope, key.lower()), path)
        if first != path:
            yield Problem(path, f"{key} is also set by {dotted(first)}", "Keep one of the two.")


@error
def profile_conflict(stack: Stack) -> Problems:
    """Settings under which slurmd exits, or jobs fail: half of a profile, written by hand."""
    settings = slurm.settings(stack)
    if syntax.lookup(stack.cluster.cgroup_conf, "CgroupPlugin") == "disabled":
        for key in profiles.CONFINED:
            if "cgroup" in settings[key]:
                problem = f"cgroups are 'disabled', but {key} is {quoted(settings[key])}"
                remedy = "Remove CgroupPlugin and give the NodeSets 'profile: unprivileged', which sets all of it."
                yield Problem(("cluster", "cgroup_conf", "CgroupPlugin"), problem, remedy)
                break
    namespaces = {f"{prefix}{name}" for prefix in ("", "namespace/", "job_container/") for name in ("linux", "tmpfs")}
    needs_privilege = {
        "PrologFlags": {"x11"},
        "TaskPluginParam": {"oomkillstep", "slurmdspecoverride"},
        **dict.fromkeys(("JobContainerType", "NamespaceType"), namespaces),
    }
    for key, options in needs_privilege.items():
        if stack.unprivileged and (found := items_of(settings, key) & options):
            problem = f"{quoted(min(found))} needs privilege, which NodeSet {stack.unprivileged[0]!r} does not have"
            yield Problem(place_of(stack, key), problem, "Remove the option, or make every NodeSet privileged.")


@fatal
def needs_accounting(stack: Stack) -> Problems:
    """A QOS, an account or an accounting setting on a cluster without slurmdbd."""
    if stack.cluster.accounting:
        return
    remedy = "Add 'accounting: true' to the cluster, or remove this."
    for path, key, value, scope, _ in given_settings(stack):
        wanted = {
            "partitions": ("qos", "allowqos", "denyqos"),
            "slurm_conf": ("accountingstoragetres", "accountingstorageenforce", "accountingstoreflags"),
        }
        if key.lower() in wanted.get(scope, ()) and value.lower() not in ("all", "none", "0"):
            yield Problem(path, f"{key}={value} needs accounting", remedy)
    for section in ("qos", "accounts"):
        for name in stack.members(section):
            yield Problem((section, name), f"{quoted(name)} has no database to be kept in", remedy)
