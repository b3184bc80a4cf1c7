"""A cluster's files, changed so that a throwaway slurmctld can read them and reaches nothing real.

Every line keeps its number, so that what Slurm says of a line holds for the real file.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Optional

STAND_INS = "# Stand-ins for the nodes that have registered\n"
"""Begins the end of a rehearsal's slurm.conf. A copy of the saved state has the real nodes instead."""

_PAIR = re.compile(r'(?<!\S)(\w+)[ \t]*=[ \t]*("[^"\n]*"|[^\s#\\]+)')
_INCLUDE = re.compile(r"(?im)^(\s*include\s+)(?:/etc/slurm/)?(\S+)")

_OWN = {
    "AuthType": "auth/slurm",
    "CredType": "cred/slurm",
    "SlurmctldHost": "localhost",
    "SlurmctldLogFile": "/dev/null",  # it logs to its output too
    "SlurmUser": "slurm",
}

Edit = Callable[[str], Optional[str]]
"""From a key's value to its stand-in, or to None for leaving the key out."""


def _left_out(keys: str) -> dict[str, Edit]:
    return dict.fromkeys(keys.lower().split(), lambda _: None)


def _without_gres(weights: str) -> str | None:
    """Only a database tracks resources such as gres/gpu."""
    return ",".join(item for item in weights.strip('"').split(",") if "/" not in item) or None


_ALWAYS: dict[str, Edit] = {
    **_left_out("AccountingStorageExternalHost SlurmctldAddr SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg"),
    "jobcomptype": lambda value: None if re.search("jobcomp/(elasticsearch|kafka|mysql)$", value) else value,
    "suspendtime": lambda value: "999999" if value.isdecimal() else value,
}
_WITHOUT_DATABASE: dict[str, Edit] = {
    **_left_out("AccountingStorageEnforce AccountingStorageTRES AccountingStorageType AccountingStoreFlags"),
    **_left_out("AllowQos DenyQos QOS"),
    **dict.fromkeys(("priorityweighttres", "tresbillingweights"), _without_gres),
}
_WITHOUT_PROGRAMS: dict[str, Edit] = {
    **_left_out("BurstBufferType CertmgrType CliFilterPlugins JobCompType JobSubmitPlugins MetricsType TLSType"),
    **_left_out("EpilogSlurmctld PrologSlurmctld ResvEpilog ResvProlog SlurmSchedLogFile SlurmSchedLogLevel"),
    **dict.fromkeys(("rebootprogram", "resumefailprogram", "resumeprogram", "suspendprogram"), lambda _: "/bin/true"),
}


def included(text: str) -> list[str]:
    return [name for _, name in _INCLUDE.findall(text)]


def _edited(files: Mapping[str, str], edits: Mapping[str, Edit], own: Mapping[str, str]) -> dict[str, str]:
    """slurm.conf and what it includes. `own` replaces the settings of its keys."""
    edits = {**edits, **_left_out(" ".join(own))}

    def replace(pair: re.Match[str]) -> str:
        if (edit := edits.get(pair[1].lower())) is None:
            return pair[0]
        return "" if (value := edit(pair[2])) is None else f"{pair[1]}={value}"

    result, read = dict(files), ["slurm.conf"]
    for name in read:
        result[name] = _INCLUDE.sub(r"\1\2", _PAIR.sub(replace, result[name]))
        read += [each for each in included(result[name]) if each in files and each not in read]
    result["slurm.conf"] += "".join(f"\n{key}={value}" for key, value in own.items()) + "\n"
    return result


def _standing_still(port: int) -> dict[str, str]:
    return {
        "MailProg": "/bin/true",
        "SchedulerParameters": "defer,sched_interval=-1,bf_interval=-1",
        "SlurmctldDebug": "info",
        "SlurmctldPort": str(port),
        "SlurmdTimeout": "0",  # it hears from no worker
    }


def for_an_empty_state(files: Mapping[str, str], has_accounting: bool) -> dict[str, str]:
    return _edited(files, _ALWAYS | (_WITHOUT_DATABASE if has_accounting else {}), _OWN)


def for_a_restore(files: Mapping[str, str], port: int, next_job_id: str) -> dict[str, str]:
    """It has the real state and the real database, but starts no job, runs no program and sends no worker its files."""
    quiet: dict[str, Edit] = {"slurmctldparameters": lambda _: "enable_configless"}  # not reconfig_on_restart
    own = _OWN | _standing_still(port) | ({"FirstJobId": next_job_id} if next_job_id else {})
    return _edited(files, _ALWAYS | _WITHOUT_PROGRAMS | quiet, own)


def for_a_copy(files: Mapping[str, str], folder: str, port: int) -> dict[str, str]:
    """It reads the real jobs, so it also runs no program and starts no job. `folder` holds its files and its state."""
    own = {
        "AuthAltParameters": f"jwt_key={folder}/jwt.key",
        "AuthAltTypes": "auth/jwt",
        "AuthInfo": "use_client_ids,disable_sack",  # the real slurmctld may have that socket
        "SlurmctldPidFile": f"{folder}/pid",
        "StateSaveLocation": f"{folder}/state",
    }
    files = {**files, "slurm.conf": files["slurm.conf"].partition(STAND_INS)[0]}
    return _edited(files, _ALWAYS | _WITHOUT_DATABASE | _WITHOUT_PROGRAMS, _OWN | _standing_still(port) | own)
