"""A stack file from a site's slurm.conf and the files beside it."""

import re
from functools import partial
from pathlib import Path

from slurm_components.agent.hostlist import hosts
from slurm_components.backends import stack_of
from slurm_components.importers.notes import Notes
from slurm_components.importers.site import (
    accounting,
    additions,
    files,
    gpus,
    nodes,
    partitions,
    settings,
    settling,
    topology,
)
from slurm_components.importers.site.draft import Draft
from slurm_components.importers.site.files import SiteError
from slurm_components.importers.stack_text import read_back, tidy
from slurm_components.model.operators import OPERATORS
from slurm_components.slurmconf import parsing
from slurm_components.slurmconf.slurm import MAX_NODE_COUNT
from slurm_components.stackfile.writing import stack_file

_COMMENT = (
    "Imported from slurm.conf, which does not name login machines, homes or users. Add login_sets, mounts and sssd."
)


def _refuse_broken(lines: list[parsing.Line], main: Path) -> None:
    definitions = [line for line in lines if files.first_key(line) in settings.DEFINITIONS]
    if not definitions:
        raise SiteError(str(main), "this defines no node and no partition", "Name the site's slurm.conf.")
    if broken := next((line for line in definitions if not line.pairs), None):
        raise SiteError(broken.place, "this line is not only Key=Value items", "Correct it. Slurm would refuse it too.")


def _add_cluster(parsed: parsing.Parsed, draft: Draft) -> None:
    given = parsed.settings.get("ClusterName")
    cluster_name = given[0].lower() if given else "hpc"  # as Slurm reads it
    name = re.sub("^[^a-z]+", "", re.sub("[^a-z0-9]+", "-", cluster_name))[:16].strip("-") or "hpc"
    draft.put(("cluster",), {"name": name, "operator": "none", "slurm_version": OPERATORS["none"].newest.slurm})
    if given and name != cluster_name:
        draft.put(("cluster", "cluster_name"), cluster_name, given[1].place)


def from_slurm_conf(main: Path, dump: Path | None, notes: Notes) -> str:
    """Raises SiteError."""
    lines, draft = files.read(main), Draft(notes)
    _refuse_broken(lines, main)
    parsed = parsing.parse(lines, ())
    _add_cluster(parsed, draft)

    found = nodes.read(lines, draft)
    expand = partial(nodes.expand, found=found, sets=nodes.named_sets(lines, found, draft))
    titles = {frozenset(expand(fields.get("nodes", ""))): name for name, (fields, _) in parsed.partitions.items()}
    node_sets = nodes.add_node_sets(found, gpus.read(files.beside(main, "gres.conf"), draft), titles, draft)
    partitions.add(parsed, node_sets, expand, draft)
    plugin = parsed.settings.get("TopologyPlugin", [""])[0]
    topology.add(main, plugin, lambda text: [node for node in hosts(text) if node in found], draft)

    settings.add_slurm_conf(parsed, draft)
    if len(found) > MAX_NODE_COUNT:
        draft.stack["cluster"]["slurm_conf"].setdefault("MaxNodeCount", len(found))
    settings.add_cgroup_conf(files.beside(main, "cgroup.conf"), draft)
    settings.add_files(main, draft)
    accounting.add(parsed, dump, draft)

    settling.settle(draft)
    partitions.share_defaults(parsed.defaults, draft)
    text = stack_file(_COMMENT, tidy(draft.stack))
    if declared := read_back(text):
        additions.report(stack_of(declared), parsed, str(main), draft)
    return text
