"""A stack file from a running cluster, or from what was added to one."""

from pathlib import Path

from slurm_components.agent.protocol import PREFIX
from slurm_components.backends.slinky import reading, sections
from slurm_components.backends.slinky_images import stock_images
from slurm_components.importers import configuration, convert, inventory
from slurm_components.importers.notes import Notes
from slurm_components.importers.stack_text import finish
from slurm_components.kube import field_managers
from slurm_components.kube.client import Kube
from slurm_components.kube.manifests import ByKind, dig
from slurm_components.kube.target import Target
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.rules.live import drift
from slurm_components.rules.snapshot import Snapshot
from slurm_components.rules.static import partitions
from slurm_components.rules.views import NodeSetView
from slurm_components.slurmconf import parsing, syntax

SKIPPED = "skipped"
"""The rule of a note that asks nothing of the user."""
_TEAMS = ("a team's own stack declares it", "Nothing needs doing.")
_LISTED = ("cluster.external_node_sets lists it", "To adopt it, take it off that list.")


class AdoptionError(Exception):
    """Why there is no cluster to convert, and what to do."""


def from_running_cluster(target: Target, namespace: str, controller: str | None, notes: Notes) -> str:
    kube = Kube(target, namespace, sections.KINDS)
    controllers = {item["metadata"]["name"]: item for item in kube.find("Controller")}
    chosen = [name for name in controllers if controller in (None, name)]
    if len(chosen) != 1:
        found = f"the Controllers {', '.join(controllers)}" if controllers else "no Controller"
        raise AdoptionError(f"namespace {namespace!r} has {found}. Choose one with --namespace and --controller.")
    if not (version := inventory.operator_version(kube)):
        raise AdoptionError("this cluster has the CRDs of Slinky 1.0. Upgrade them and the operator to 1.1 first.")
    notes.differs(
        ("cluster", "operator_version"), f"{version} is a guess from the CRDs", "Set it to the version that runs."
    )
    stack = convert.convert(inventory.cluster_objects(kube, controllers[chosen[0]]), version, notes)
    stack["cluster"]["adopt"] = True
    leading = dig(controllers[chosen[0]], "spec", "slurmctld", "image") or ""
    _unpin(stack, leading.replace("/slurmctld:", "/slurmd:"), notes)
    return finish(stack, "Adopted from the running cluster.", notes)


def _unpin(stack: Json, cluster_image: str, notes: Notes) -> None:
    """An adopted set that has one of upstream's images follows the cluster's version from now on."""
    for name, fields in stack["node_sets"].items():
        image, held_back = fields.get("image"), fields.get("slurm_version")
        if (held_back and not image) or (image and stock_images.is_stock(image, [cluster_image])):
            fields |= {"image": None, "slurm_version": None}
            problem = f"it runs {image or f'Slurm {held_back}'}, and the next up gives it the cluster's image"
            notes.differs(("node_sets", name), problem, "To hold it back, give it a slurm_version.")


def _convertible(stack: Stack, snapshot: Snapshot, notes: Notes) -> list[NodeSetView]:
    found = []
    for each in snapshot.outsiders:
        if each.team or each.name in stack.cluster.external_node_sets:
            why, remedy = _TEAMS if each.team else _LISTED
            notes.add(SKIPPED, ("node_sets", each.name), f"it is left as it is, since {why}", remedy)
        elif stack.cluster.operator == "slinky" and each.key[0] == "NodeSet":
            found.append(each)
        else:
            remedy = "Declare it with 'adopt: true', or list it in cluster.external_node_sets."
            notes.add("edit-by-hand", ("node_sets", each.name), "only Slinky's NodeSets are converted", remedy)
    return found


def _additions(stack: Stack, snapshot: Snapshot, live: ByKind, notes: Notes) -> Json:
    views = _convertible(stack, snapshot, notes)
    sets = [live["NodeSet"][each.object_name] for each in views]
    declared = {stack.names.login_set(name, args) for name, args in stack.login_sets.items()}
    logins = [
        item
        for name, item in live.get("LoginSet", {}).items()
        if reading.controller_name(item) == stack.names.controller
        and name not in declared
        and not field_managers.is_pulumis(item)
    ]
    parsed = drift.unknown_parts(stack, snapshot)
    parsed.partitions |= parsing.parse(drift.own_partition_lines(views), [each.name for each in views]).partitions
    # A new file cannot declare a name a second time.
    for name in parsed.partitions.keys() & stack.partitions.keys():
        problem = f"it was changed outside to: {parsed.partitions.pop(name)[1].text}"
        notes.add(
            "edit-by-hand", ("partitions", name), problem, "Change its declaration to match, or discard the line."
        )
    for key in [key for key in parsed.settings if syntax.lookup(stack.cluster.slurm_conf, key) is not None]:
        problem = f"it was changed outside to {parsed.settings.pop(key)[0]}"
        notes.add("edit-by-hand", ("cluster", "slurm_conf", key), problem, "Change it to match, or discard the line.")
    for name in (name for name, (fields, _) in parsed.partitions.items() if fields.get("default")):
        for old in partitions.defaults(stack):
            notes.add(
                "edit-by-hand", ("partitions", old), f"{name!r} is now the default", "Remove 'default' from this one."
            )
    items = [{**item, "kind": kind} for kind, group in (("NodeSet", sets), ("LoginSet", logins)) for item in group]
    converted = convert.member_sections(items, stack.names.prefix, notes)
    convert.follow(converted, stack.cluster.images, stack.cluster.version)
    _unpin(converted, stock_images.current(stack), notes)
    for fields in (*converted["node_sets"].values(), *converted["login_sets"].values()):
        fields["adopt"] = True
        fields["mounts"] = {
            name: m
            for name, m in fields["mounts"].items()
            if all(m["path"] != shared.path for shared in stack.cluster.mounts.values())
        }
        if dig(fields, "container", "volumeMounts"):
            _without_librarys_parts(fields)
    return converted | configuration.slurm_conf(parsed, notes)


def _without_librarys_parts(fields: Json) -> None:
    """A portal may have copied one of our NodeSets, with what the library adds anyway."""
    container = fields["container"]
    names = ("slurm-agent", "slurm-components", "slurm-profile", "NODE_NAME_FORMAT", "REVISION", "SLURMCTLD_HOST")
    for holder, key in ((container, "volumeMounts"), (container, "env"), (fields["pod"], "volumes")):
        holder[key] = [entry for entry in holder.get(key, []) if entry["name"] not in names]
    if PREFIX in str(container.get("lifecycle")):
        del container["lifecycle"]
    fields["annotations"] = {
        key: text for key, text in fields.get("annotations", {}).items() if not key.startswith(PREFIX)
    }


def from_additions(stack: Stack, snapshot: Snapshot, live: ByKind, present: list[Path], notes: Notes) -> str | None:
    """The text of a file to put beside those `present`. None if nothing was added."""
    if not snapshot.live.controller:
        kind, name = stack.names.slurm_conf
        raise AdoptionError(f"there is no {kind} {name!r}. To adopt another cluster, name a new folder.")
    if not snapshot.ledger.stack and not stack.cluster.adopt:
        problem = "the running cluster is not Pulumi's yet"
        notes.add("edit-by-hand", ("cluster",), problem, "Add 'adopt: true' to the cluster.")
    additions = _additions(stack, snapshot, live, notes)
    if not any(additions.values()):
        return None
    return finish(additions, "What was added to the running cluster from outside.", notes, present)
