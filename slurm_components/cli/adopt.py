"""`slurm-components adopt`. It only reads the cluster; the next `pulumi up` takes the objects over."""

from argparse import Namespace
from itertools import count
from pathlib import Path

from slurm_components.checks import outside, partitions
from slurm_components.checks.facts import Facts
from slurm_components.checks.shapes import dig, slurm_name
from slurm_components.cli import CommandError, connection, new_file
from slurm_components.conf import parsing, syntax
from slurm_components.files.declarations import stack_files
from slurm_components.live import inventory
from slurm_components.live.kube import Kube
from slurm_components.migration import configuration, convert
from slurm_components.migration.finishing import finish
from slurm_components.migration.notes import Json, Notes
from slurm_components.model.site import Site


def _whole(options: Namespace, notes: Notes) -> str:
    kube = Kube(connection.target(options), options.namespace)
    controllers = {item["metadata"]["name"]: item for item in kube.find("Controller")}
    chosen = [name for name in controllers if options.controller in (None, name)]
    if len(chosen) != 1:
        found = f"the Controllers {', '.join(controllers)}" if controllers else "no Controller"
        raise CommandError(
            f"namespace {options.namespace!r} has {found}. Choose one with --namespace and --controller."
        )
    if not (version := inventory.operator_version(kube)):
        raise CommandError("this cluster has the CRDs of Slinky 1.0. Upgrade them and the operator to 1.1 first.")
    notes.differs(
        ("cluster", "operator_version"), f"{version} is a guess from the CRDs", "Set it to the version that runs."
    )
    stack = convert.convert(inventory.cluster_objects(kube, controllers[chosen[0]]), version, notes)
    stack["cluster"]["adopt"] = True
    return finish(stack, "Adopted from the running cluster.", notes)


def _additions(site: Site, facts: Facts, notes: Notes) -> Json:
    sets = [
        item
        for item in outside.outsiders(site, facts).values()
        if slurm_name(item) not in site.cluster.external_node_sets
    ]
    while sets and site.cluster.operator != "slinky":
        remedy = "Declare it with 'adopt: true', or list it in cluster.external_node_sets."
        notes.add("edit-by-hand", ("node_sets", slurm_name(sets.pop())), "only Slinky's NodeSets are converted", remedy)
    logins = [
        item
        for name, item in facts.members("LoginSet", site).items()
        if ("LoginSet", name) not in facts.planned and not outside.is_pulumis(item)
    ]
    parsed = outside.unknown_parts(site, facts)
    parsed.partitions |= parsing.parse(outside.own_partition_lines(sets), list(map(slurm_name, sets))).partitions
    # A new file cannot declare a name a second time.
    for name in parsed.partitions.keys() & site.partitions.keys():
        problem = f"it was changed outside to: {parsed.partitions.pop(name)[1].text}"
        notes.add(
            "edit-by-hand", ("partitions", name), problem, "Change its declaration to match, or discard the line."
        )
    for key in [key for key in parsed.settings if syntax.lookup(site.cluster.slurm_conf, key) is not None]:
        problem = f"it was changed outside to {parsed.settings.pop(key)[0]}"
        notes.add("edit-by-hand", ("cluster", "slurm_conf", key), problem, "Change it to match, or discard the line.")
    for name in (name for name, (fields, _) in parsed.partitions.items() if fields.get("default")):
        for old in partitions.defaults(site):
            notes.add(
                "edit-by-hand", ("partitions", old), f"{name!r} is now the default", "Remove 'default' from this one."
            )
    items = [{**item, "kind": kind} for kind, group in (("NodeSet", sets), ("LoginSet", logins)) for item in group]
    stack = convert.member_sections(items, site.names.prefix, notes)
    convert.follow(stack, site.cluster.images, site.cluster.version)
    for fields in (*stack["node_sets"].values(), *stack["login_sets"].values()):
        fields["adopt"] = True
        fields["mounts"] = {
            name: m
            for name, m in fields["mounts"].items()
            if all(m["path"] != shared.path for shared in site.cluster.mounts.values())
        }
        if dig(fields, "container", "volumeMounts"):
            _without_profile(fields)
    return stack | configuration.slurm_conf(parsed, notes)


def _without_profile(fields: Json) -> None:
    """A portal may have copied one of our NodeSets, with the mount that the library adds anyway."""
    for holder, key in ((fields["container"], "volumeMounts"), (fields["pod"], "volumes")):
        holder[key] = [entry for entry in holder.get(key, []) if entry["name"] != "slurm-profile"]


def _free_name(folder: Path) -> str:
    names = (f"adopted{f'-{number}' if number > 1 else ''}.yaml" for number in count(1))
    return next(name for name in names if not (folder / name).exists())


def run(options: Namespace) -> int:
    folder, notes = connection.folder(options), Notes()
    present = stack_files(folder) if folder.is_dir() else []
    with connection.reachable():
        if not present:
            status = new_file.write(folder, "cluster.yaml", _whole(options, notes), notes)
        else:
            site, _, facts = connection.declared_and_live(options)
            if not (live := facts.controller(site)):
                missing = f"{site.names.controller_kind} {site.names.controller!r}"
                raise CommandError(f"there is no {missing}. To adopt another cluster, name a new folder.")
            if not outside.is_pulumis(live) and not site.cluster.adopt:
                notes.add(
                    "edit-by-hand",
                    ("cluster",),
                    "the running cluster is not Pulumi's yet",
                    "Add 'adopt: true' to the cluster.",
                )
            additions = _additions(site, facts, notes)
            if not any(additions.values()):
                print(
                    *notes.findings,
                    "There is nothing to write: no new NodeSet, login set, partition or setting.",
                    sep="\n",
                )
                return int(bool(notes.findings))
            text = finish(additions, "What was added to the running cluster from outside.", notes, present)
            status = new_file.write(folder, _free_name(folder), text, notes)
    print(f"Review it, then run: pulumi preview --stack {options.stack} --diff")
    return status
