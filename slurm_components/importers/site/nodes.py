"""From `NodeName=` lines to NodeSets. Like nodes become one, and keep their names."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from slurm_components.agent.hostlist import compressed, hosts, split_hosts
from slurm_components.findings import quoted
from slurm_components.importers.configuration import plain
from slurm_components.importers.site import gpus
from slurm_components.importers.site.draft import Draft
from slurm_components.importers.site.files import SiteError, first_key, values_of
from slurm_components.model.plain_data import Json
from slurm_components.model.values import WORD
from slurm_components.slurmconf import keys
from slurm_components.slurmconf.parsing import Line

_SPELLINGS = {"feature": "features", "procs": "cpus"}
_LEFT_OUT = {
    **dict.fromkeys(("bcastaddr", "nodeaddr", "nodehostname", "port"), "Each worker tells Slurm its own address."),
    "reason": "A worker starts in service. Drain it with scontrol.",
    "suspendtime": "Use the NodeSet's autoscale.cooldown.",
    "topology": "Use cluster.topology.",
}
_STATES = {
    "cloud": "the NodeSet has autoscale, from no worker up to these nodes",
    "future": "the NodeSet has no worker until you raise its replicas",
}


class SiteNode(NamedTuple):
    values: Mapping[str, str]
    line: Line

    @property
    def features(self) -> list[str]:
        return list(filter(None, self.values.get("features", "").split(",")))


def _carried(line: Line, draft: Draft) -> dict[str, str]:
    values = {}
    for key, value in line.pairs[1:]:
        if why := _LEFT_OUT.get(key.lower()):
            draft.left_out(line.place, key, why)
        else:
            values[_SPELLINGS.get(key.lower(), key.lower())] = value
    if (state := values.get("state", "").lower()) in _STATES:
        draft.changed(line.place, f"in the place of State={values['state']}, {_STATES[state]}")
    elif state not in ("", "unknown"):
        draft.left_out(line.place, f"State={values['state']}", _LEFT_OUT["reason"])
    return values


def read(lines: Sequence[Line], draft: Draft) -> dict[str, SiteNode]:
    found: dict[str, SiteNode] = {}
    defaults: dict[str, str] = {}
    for line in (line for line in lines if first_key(line) == "nodename"):
        names, values = line.pairs[0][1], defaults | _carried(line, draft)
        if names.upper() == "DEFAULT":
            defaults = values
            continue
        listed = hosts(names) if names.count("[") == names.count("]") else []
        if not listed or not all(re.fullmatch(WORD, name, re.ASCII) for name in listed):
            raise SiteError(line.place, f"{quoted(names)} is not a list of nodes", "Write it like cn[01-16].")
        for name in listed:
            if name in found:
                raise SiteError(line.place, f"node {name!r} is also defined at {found[name].line.place}", "Keep one.")
            found[name] = SiteNode(values, line)
    return found


def _cpu_layout(values: dict[str, str]) -> Json | None:
    """Takes its keys out of `values`. What the line leaves open is filled in as Slurm does."""
    names = ("boards", "socketsperboard", "sockets", "corespersocket", "threadspercore")
    if values.keys().isdisjoint(names) or not all(values.get(key, "1").isdecimal() for key in (*names, "cpus")):
        return None
    boards, per_board, sockets, cores, threads = (int(values.pop(key, 0)) for key in names)
    boards, cores, threads, cpus = boards or 1, cores or 1, threads or 1, int(values.get("cpus", 0))
    sockets = boards * per_board or sockets or max(boards, cpus // (cores * threads))
    if cpus == sockets * cores * threads:
        del values["cpus"]
    return {"sockets": sockets, "cores_per_socket": cores, "threads_per_core": threads if threads > 1 else None}


def _fields(name: str, node: SiteNode, gpu_lines: Sequence[gpus.GpuLine]) -> Json:
    values = {key: value for key, value in node.values.items() if key != "features"}
    own_gpus, other_gres = gpus.of_node(name, values.pop("gres", ""), gpu_lines)
    state = values.pop("state", "").lower()
    fields = {
        "state": state * (state in _STATES),
        "cpu_layout": _cpu_layout(values),
        "gpus": own_gpus,
        "features": sorted(set(node.features)),
        "weight": plain(values.pop("weight", "")),
        "parameters": values.pop("parameters", ""),
    }
    values["gres"] = ",".join(other_gres)
    extra = {keys.NODE[key].name if key in keys.NODE else key: plain(value) for key, value in sorted(values.items())}
    return fields | {"extra": extra}


def _label(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower())[:20].strip("-")


def _name_choices(first_node: str, partition: str, fields: Json) -> Iterator[str]:
    stem = _label((re.search("[A-Za-z][A-Za-z_.-]*", first_node) or ["nodes"])[0])
    yield stem
    yield from [_label(partition)] * partition[:1].isalpha()
    if fields["gpus"]:
        yield f"{stem}-{_label(fields['gpus'].get('type') or 'gpu')}".strip("-")
    yield from (f"{stem}-set{number}" for number in count(2))


def add_node_sets(
    found: Mapping[str, SiteNode], gpu_lines: Sequence[gpus.GpuLine], titles: Mapping[frozenset[str], str], draft: Draft
) -> dict[str, list[str]]:
    """The nodes of each. `titles` are the partitions' names, by their nodes."""
    alike: dict[str, list[str]] = {}
    for name, node in found.items():
        alike.setdefault(json.dumps(_fields(name, node, gpu_lines)), []).append(name)
    sharing = (node for node in found.values() if gpus.NOT_CONSUMED.search(node.values.get("gres", "")))
    for line in dict.fromkeys(node.line for node in sharing):
        draft.left_out(line.place, "no_consume of the GPUs", "Here, a GPU belongs to one job at a time.")
    # A NodeSet's name is a feature of its nodes, and stands in slurm.conf where a node's does.
    taken = {"all", *found, *(feature for node in found.values() for feature in node.features)}
    members: dict[str, list[str]] = {}
    for text, names in alike.items():
        fields, place = json.loads(text), found[names[0]].line.place
        choices = _name_choices(names[0], titles.get(frozenset(names), ""), fields)
        name = next(each for each in choices if each not in taken | {*members} and not re.search(r"-\d+$", each))
        sizes: dict[str, Json] = {"cloud": {"autoscale": {"max": len(names)}}, "future": {"replicas": 0}}
        size = sizes.get(fields.pop("state"), {})
        draft.put(("node_sets", name), {"node_names": compressed(names), **size, **fields}, place)
        members[name] = names
        problem = f"{quoted(compressed(names))} become the NodeSet {name!r}, and have that as a further feature"
        problem += ", and the CPUs that Slurm detects" * (not fields["cpu_layout"] and "CPUs" not in fields["extra"])
        problem += ", and the memory that Slurm detects" * ("RealMemory" not in fields["extra"])
        draft.changed(
            place, problem, "Give it a node_selector for machines of this kind. Each worker takes a whole one."
        )
        for profile in re.findall(r"\d+g\.\d+gb", json.dumps(fields["gpus"])):
            remedy = f"Give each slice a worker, with profile: unprivileged and gpus: {{mig: {profile}}}."
            draft.changed(place, f"{name!r} asks Kubernetes for a whole GPU for each MIG slice {profile}", remedy)
    return members


def named_sets(lines: Sequence[Line], found: Mapping[str, SiteNode], draft: Draft) -> dict[str, list[str]]:
    """The nodes of each `NodeSet=` line."""
    sets = {}
    for line in (line for line in lines if first_key(line) == "nodeset"):
        values = values_of(line)
        by_feature = expand(f"{{{values['feature']}}}", found, {}) if "feature" in values else []
        sets[values["nodeset"]] = [*expand(values.get("nodes", ""), found, {}), *by_feature]
        draft.changed(
            line.place, f"Slurm no longer knows the name {values['nodeset']!r}. Its nodes stay in their partitions"
        )
    return sets


def expand(text: str, found: Mapping[str, SiteNode], sets: Mapping[str, Collection[str]]) -> list[str]:
    """The names in a list of nodes, NodeSets and features."""
    names: list[str] = []
    for item in split_hosts(text.replace(" ", "")):
        if feature := re.fullmatch(r"(?:feature)?\{(.*)\}", item):
            names += [name for name, node in found.items() if feature[1] in node.features]
        else:
            names += (
                found if item.upper() == "ALL" else [node for name in hosts(item) for node in sets.get(name, [name])]
            )
    return names
