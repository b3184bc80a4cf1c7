"""Prologs, epilogs and the health check: the programs that Slurm runs around jobs."""

from collections.abc import Iterator

from slurm_components import scripts
from slurm_components.agent import hooks
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.model.values import seconds_in
from slurm_components.slurmconf import parsing, syntax

HEALTH_CHECK = "health-check"
_NODE_ADDRESSES = "node-addresses"
_KEYS = {
    "prolog": "Prolog",
    "epilog": "Epilog",
    "controller_prolog": "PrologSlurmctld",
    "controller_epilog": "EpilogSlurmctld",
}
_SPELLINGS = {key.lower(): key for key in (*hooks.OF_WORKERS, *hooks.OF_SLURMCTLD)}


def _scripts(stack: Stack) -> Iterator[tuple[str, str, str]]:
    """The key of slurm.conf, the name of the file, and its text."""
    cluster = stack.cluster
    if check := cluster.hooks.health_check:
        yield hooks.HEALTH_CHECK, HEALTH_CHECK, scripts.text("health-check.sh", script=str(check.script))
    for hook, key in _KEYS.items():
        for name, script in sorted(getattr(cluster.hooks, hook).items()):
            yield key, f"{hook}-{name}", script
        if cluster.dcgm and key in hooks.OF_WORKERS:
            yield key, f"dcgm-{hook}", scripts.text("dcgm.sh", directory=cluster.dcgm.directory, hook=hook)


def files(stack: Stack) -> dict[str, str]:
    own = {_NODE_ADDRESSES: scripts.text("node-addresses.sh")} if stack.has_plain_workers else {}
    return own | {file: script for _, file, script in _scripts(stack)}


def health_check_settings(stack: Stack) -> dict[str, str]:
    if not (check := stack.cluster.hooks.health_check):
        return {}
    return {"HealthCheckInterval": str(seconds_in(check.interval)), hooks.HEALTH_CHECK: HEALTH_CHECK}


def are_staged(stack: Stack) -> bool:
    """Whether the agent has the hooks, and tries new ones before it puts them in force."""
    return stack.conventions.is_configless and not stack.cluster.controller.external


def _entry(stack: Stack, line: str) -> Json | None:
    """For a line of the stack's own that names such a program, unless that is in a file which the agent cannot read."""
    pairs = parsing.Line(1, line).pairs
    if len(pairs) != 1 or not (key := _SPELLINGS.get(pairs[0][0].lower())):
        return None
    value = pairs[0][1]
    file = value if key in hooks.OF_WORKERS else value.removeprefix("/etc/slurm/")
    if file in stack.cluster.config_files:
        return {"key": key, "value": file, "is_file": True}
    return {"key": key, "value": value, "is_file": False} if value.startswith("/") else None


def is_staged(stack: Stack, line: str) -> bool:
    """Whether the agent writes this line, in place of the stack."""
    is_health_check = line.partition("=")[0] in health_check_settings(stack)
    return are_staged(stack) and (is_health_check or bool(_entry(stack, line)))


def staged(stack: Stack) -> list[Json]:
    """As the agent is told of them."""
    cluster = stack.cluster
    given = syntax.each_on_a_line({key: text for key, text in cluster.slurm_conf.items() if key.lower() in _SPELLINGS})
    interval = health_check_settings(stack).get("HealthCheckInterval")
    entries = [
        *(_entry(stack, line) for line in given),
        *({"key": key, "value": file, "is_file": True} for key, file, _ in _scripts(stack)),
        *(_entry(stack, line) for line in cluster.slurm_conf_lines),
        {"key": "HealthCheckInterval", "value": interval, "is_file": False} if interval else None,
    ]
    return [entry for entry in entries if entry and are_staged(stack)]


def lines(stack: Stack) -> list[str]:
    if not are_staged(stack):
        return [syntax.pair(key, f"/etc/slurm/{file}") for key, file, _ in _scripts(stack)]
    return [*[f"Prolog={_NODE_ADDRESSES}"] * stack.has_plain_workers, f"Include {hooks.FILE}"]
