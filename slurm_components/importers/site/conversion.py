"""A stack file from a site's slurm.conf and the files beside it."""

import re
from functools import partial
from pathlib import Path

from slurm_components.agent.hostlist import hosts
from slurm_components.backends import stack_of
from slurm_components.importers.notes import Notes
from slurm_components.importers.site import files, gpus, nodes, partitions, records, settings, settling, topology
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


def _add_accounting(parsed: parsing.Parsed, dump: Path | None, draft: Draft) -> None:
    stack = draft.stack
    if dump:
        records.add(dump, draft)
    settling.declare_what_is_named(draft)
    if not (
        dump or stack["qos"] or stack["accounts"] or "slurmdbd" in parsed.settings.get("AccountingStorageType", [""])[0]
    ):
        return
    stack["cluster"]["accounting"] = True
    if any(fields.get("users") for fields in stack["accounts"].values()):
        stack["cluster"]["suppress"] = ["undeclared-user"]
        remedy = "Add cluster.sssd, or give each a uid under users. Then remove the rule from cluster.suppress."
        draft.changed(str(dump), "Slurm has the users' accounts, but no pod knows the users yet", remedy)
    elif enforced := parsed.settings.get("AccountingStorageEnforce"):
        draft.changed(
            enforced[1].place, "no user has an account yet, so none can submit", "Import again with --sacctmgr-dump."
        )
    if (stack["qos"] or stack["accounts"]) and "AccountingStorageEnforce" not in parsed.settings:
        problem = "Slurm now enforces the accounts and QOS, and refuses a user who has no account"
        draft.changed(str(dump or ""), problem, "Check their limits. For reports only, remove them and use sacctmgr.")
    with_gpus = {name for name, fields in stack["node_sets"].items() if fields["gpus"]}
    for name, fields in stack["partitions"].items():
        has_gpus = with_gpus and (fields.get("nodes") or {"ALL", *with_gpus} & {*fields["node_sets"]})
        if has_gpus and "tres_billing_weights" not in fields and "TRESBillingWeights" not in fields.get("extra", {}):
            fields["tres_billing_weights"] = {"CPU": 1}
            problem = f"{name!r} has TRESBillingWeights=CPU=1, so that GPUs stay free of charge"
            draft.changed(
                draft.place_of(("partitions", name)), problem, "Remove it to charge a GPU like its share of CPUs."
            )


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
    _add_accounting(parsed, dump, draft)

    settling.settle(draft)
    partitions.share_defaults(parsed.defaults, draft)
    text = stack_file(_COMMENT, tidy(draft.stack))
    if declared := read_back(text):
        settling.report_additions(stack_of(declared), parsed, str(main), draft)
    return text
