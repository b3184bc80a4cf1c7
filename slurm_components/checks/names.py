"""Rules for names that are well formed but too long, reserved or taken."""

import re

from slurm_components.checks.rule import Problems, error
from slurm_components.conf import slurm
from slurm_components.findings import KeyPath, dotted, quoted
from slurm_components.model.site import Site


@error
def name_too_long(site: Site) -> Problems:
    """A name that the operator, or Kubernetes once the operator has added to it, refuses."""
    names = site.names
    digits = len(str(slurm.max_node_count(site)))
    cluster: KeyPath = ("cluster", "name")
    limits = [
        (cluster, "Slurm's ClusterName", names.cluster_name, 40),
        # A StatefulSet's name, a suffix and a revision hash must fit in one label.
        (cluster, "the Controller's name", names.controller, 41),
        (cluster, "the Accounting's name", names.accounting, 41),
        (cluster, "the RestApi's name", names.rest_api, 55),
        (cluster, "the prefix of object names", names.prefix, 41),
    ]
    for name, args in site.node_sets.items():
        # A revision is named after its NodeSet, with a dash and ten characters.
        limit = 62 - max(10, digits, args.ordinal_padding)
        limits.append((("node_sets", name), "the NodeSet object's name", names.node_set(name, args), limit))
        limits.append((("node_sets", name), "the name", name, limit))
        if site.cluster.operator == "soperator":
            limits.append((("node_sets", name), "its Service's name", f"{names.controller}-nodeset-{name}-svc", 63))
    for name, login in site.login_sets.items():
        limits.append((("login_sets", name), "the LoginSet object's name", names.login_set(name, login), 63))
    for path, pod in [(("cluster",), site.cluster), *site.job_pods()]:
        limits += [((*path, "mounts", name), "the mount's name", name, 50) for name in pod.mounts]
    reported = set()
    for path, what, value, limit in limits:
        if len(value) > limit and path not in reported:
            reported.add(path)
            yield (
                path,
                f"{what}, {quoted(value)}, is over {limit} characters",
                f"Shorten it by {len(value) - limit}.",
            )


@error
def reserved_name(site: Site) -> Problems:
    """A partition called `default`, or a NodeSet called `all` or like one of the operator's own pods."""
    for section, reserved in (("partitions", "default"), ("node_sets", "all")):
        for name in site.members(section):
            if name.lower() == reserved:
                yield (section, name), f"{name!r} is a keyword of slurm.conf", "Choose another name."
    for name in site.node_sets.keys() & {"controller", "login"} if site.cluster.operator == "soperator" else ():
        yield ("node_sets", name), f"Soperator has pods of its own called {name!r}", "Choose another name."


@error
def name_clash(site: Site) -> Problems:
    """Two NodeSets or login sets share an object, or a NodeSet is named like another's node."""
    taken: dict[tuple[str | int, str], KeyPath] = {}
    objects = [(("node_sets", name), site.names.node_set(name, args)) for name, args in site.node_sets.items()]
    objects += [(("login_sets", name), site.names.login_set(name, args)) for name, args in site.login_sets.items()]
    for path, name in objects:
        if (first := taken.setdefault((path[0], name), path)) != path and site.cluster.operator == "slinky":
            yield path, f"the object {name!r} is also that of {dotted(first)}", "Change one object_name."
    for name in site.node_sets:
        match = re.fullmatch(r"(.*)-\d+", name)
        if match and match[1] in site.node_sets:
            problem = f"{name!r} is also the name of a node of {match[1]!r}, which stops slurmctld at a restart"
            yield ("node_sets", name), problem, "Choose a name that does not end in a dash and a number."


@error
def feature_is_node_set(site: Site) -> Problems:
    """A feature named like another NodeSet puts these workers into that set's partitions."""
    for name, args in site.node_sets.items():
        for index, feature in enumerate(args.features):
            if feature != name and feature in site.node_sets:
                problem = f"{feature!r} is a NodeSet, whose partitions would gain these workers"
                yield ("node_sets", name, "features", index), problem, "Rename the feature."
