"""`slurm-components status`."""

import json
from argparse import Namespace
from datetime import timedelta

from termcolor import colored

from slurm_components.cli import connection
from slurm_components.findings import printable
from slurm_components.live.status import status
from slurm_components.model.plain_data import Json


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def _versions(entry: Json) -> list[str]:
    return [entry["declared_version"] or "-", ",".join(entry["running_versions"]) or "-"]


def _text(found: Json) -> list[str]:
    controller = found["controller"]
    rows = [["NAME", "DECLARED", "RUNNING", "READY", "SLURM NODES", "NOTE"]]
    pods = f"{controller['ready_pods']}/{controller['wanted_pods']}"
    rows.append(["slurmctld", *_versions(controller), pods, "", controller["note"]])
    for entry in found["node_sets"]:
        states = ", ".join(f"{count} {state}" for state, count in entry["nodes"].items())
        note = "; ".join(filter(None, [entry["note"], *(f"lags on {image}" for image in entry["lagging_images"])]))
        rows.append([entry["name"], *_versions(entry), f"{entry['ready']}/{entry['wanted']}", states or "-", note])
    lines = [f"Cluster {found['cluster']} in namespace {found['namespace']}", "", *_table(rows)]
    if found["outside_partitions"]:
        rows = [
            [each["name"], ",".join(each["node_sets"]) or "-", each["added_by"], each["settings"]]
            for each in found["outside_partitions"]
        ]
        lines += ["", *_table([["PARTITION", "NODESETS", "ADDED BY", "SETTINGS"], *rows])]
    if found["reservations"]:
        rows = [list(each.values()) for each in found["reservations"]]
        lines += ["", *_table([["RESERVATION", "FROM", "UNTIL", "NODES"], *rows])]
    if backup := found["backup"]:
        age = backup["last"] and f"is {timedelta(seconds=backup['age_seconds'])} old"
        lines += ["", f"The last backup {age or 'is still to come'}."]
    if found["outside_lines"]:
        lines += [
            "",
            "Lines of slurm.conf that the stack never wrote:",
            *(f"  {line}" for line in found["outside_lines"]),
        ]
    lines += [f"Changed outside: {each}" for each in found["drift"]]
    return lines + [f"Could not read {subject}: {why}" for subject, why in found["unread"].items()]


def _paragraph(trouble: Json) -> str:
    subject = colored(printable(trouble["subject"]), "red" if trouble["is_fault"] else "yellow", attrs=["bold"])
    return f"\n{subject}: {printable(trouble['cause'])}\n    {printable(trouble['next_command'])}"


def run(options: Namespace) -> int:
    with connection.reachable():
        target, live = connection.running_cluster(options)
        found = status(live, target.context)
    if options.json:
        print(json.dumps(found, indent=2))
    else:
        print(*map(printable, _text(found)), *map(_paragraph, found["troubles"]), sep="\n")
    return int(options.fail_if_unhealthy and not found["healthy"])
