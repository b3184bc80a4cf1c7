"""Keeps Slurm's reservations in step with the stack."""

from collections.abc import Iterator
from functools import partial

from slurm_components.backends.common.conditions import Condition, Progress, RefusedError
from slurm_components.backends.common.objects import Object, Stage, config_map
from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.model.site import Site
from slurm_components.slurmconf import reservations, syntax

_ROLE = "reservations"
_SHOW = "date +%s && scontrol --oneliner show reservations"
_REMEDIES = {
    "create": "slurmctld must know its users. If its nodes have jobs, add the flag IGNORE_JOBS.",
    "update": "Undo the edit, or rename the reservation to have it made anew.",
    "delete": "Run up again when its jobs have ended.",
}


def objects(site: Site) -> Iterator[Object]:
    """No pod reads this. It shows the change in a preview, and tells a later `up` that there were reservations."""
    if site.reservations:
        lines = {name: reservations.description(args) for name, args in site.reservations.items()}
        yield config_map(site, _ROLE, site.names.of(_ROLE), lines)


def _missing_nodes(progress: Progress, name: str) -> str | None:
    """Workers that are still starting will mend this."""
    args, nodes = progress.site.reservations[name], progress.slurm.nodes()
    usable = {node.name for node in nodes if args.partition in (None, *node.partitions) and node.works}
    if args.nodes not in (None, "ALL"):
        absent = sorted(set(syntax.hosts(str(args.nodes))) - {node.name for node in nodes})
        return f"Slurm has no node {absent[0]}" if absent else None
    is_starting = any(node.reason.startswith("slurm-components:") for node in nodes)
    return f"Slurm has {len(usable)} nodes for it" if is_starting or len(usable) < (args.node_count or 1) else None


def _pending(progress: Progress) -> str | None:
    declared = progress.site.reservations
    now, _, shown = progress.slurm.run("sh", "-c", _SHOW).partition("\n")
    live = reservations.read(shown)
    if taken := next((name for name in declared if name in live and not reservations.is_declared(live[name])), None):
        raise RefusedError(f"reservations.{taken}: one of this name was made by hand. Rename one of the two.")
    for name, words in reservations.commands(declared, live, int(now)):
        try:
            progress.slurm.run("scontrol", *words)
        except DeniedError:
            raise
        except UnavailableError as error:
            if words[0] != "delete" and (missing := _missing_nodes(progress, name)):
                return f"{name}: {missing}"
            progress.slurm.run("scontrol", "ping")
            raise RefusedError(
                f"reservations.{name}: Slurm refuses to {words[0]} it: {error}\n{_REMEDIES[words[0]]}"
            ) from None
    return None


def conditions(progress: Progress) -> Iterator[Condition]:
    site = progress.site
    if site.existing or progress.stage != Stage.FINAL:
        return
    # A backup may hold reservations that the stack has dropped since.
    is_restoring = site.cluster.backup and site.cluster.backup.restore
    if is_restoring or site.names.of(_ROLE) in progress.snapshot.names.get("ConfigMap", ()):
        yield Condition("the reservations", partial(_pending, progress))
