"""Ends a job that uses more memory than it was given, on a worker that has no cgroups to do so.

The kernel would end the whole container, with everybody's jobs. Slurm's own OverMemoryKill looks once a second at most,
in which time a job can take gigabytes. With a job's id as its argument, this tells slurmctld why that job has ended.
"""

from __future__ import annotations

import ctypes
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread

_MEBIBYTE = 2**20
_NOTABLE_GROWTH = 8 * _MEBIBYTE
_OUT_OF_MEMORY, _NO_VALUE = 253, 0xFFFFFFFE  # as slurm.h has them
_LIBC = ctypes.CDLL(None)


@dataclass
class _Job:
    id: str
    processes: list[int] = field(default_factory=list)
    allowance: int | None = None
    """In bytes. None until slurmctld has said, and 0 if it does not count memory."""
    in_files: int = 0
    """Its part of its user's files in /dev/shm. Counted only once the container is in danger."""
    is_ending: bool = False
    measure_at: float = 0
    measure_above: float = 0
    """An exact measurement is slow. The next one is due at that time, or once the container uses this much."""


def _read(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:  # the process has ended, or the machine has the other version of cgroups
        return ""


def _total(text: str, keys: str, unit: int) -> int:
    return unit * sum(map(int, re.findall(rf"(?m)^(?:{keys}):?\s+(\d+)", text)))


def _container_file(version_2: str, version_1: str) -> str:
    return _read(f"/sys/fs/cgroup/{version_2}") or _read(f"/sys/fs/cgroup/memory/{version_1}")


def _container_usage() -> int:
    """What the kernel cannot reclaim."""
    return _total(_container_file("memory.stat", "memory.stat"), "anon|rss|shmem", 1)


def _danger_level() -> float:
    """Where only a little of the daemons' reserve is left."""
    limit = _container_file("memory.max", "memory.limit_in_bytes").strip()
    return int(limit) - min(int(limit) // 8, 128 * _MEBIBYTE + int(limit) // 256) if limit.isdecimal() else math.inf


def _processes_by_job() -> dict[str, list[int]]:
    children, steps = defaultdict(list), {}
    for process in map(int, filter(str.isdecimal, os.listdir("/proc"))):  # noqa: PTH208 (it is quicker)
        name, _, rest = _read(f"/proc/{process}/stat").rpartition(") ")
        title = re.search(r": \[(\d+)\.", _read(f"/proc/{process}/cmdline")) if "slurmstepd" in name else None
        if title and "\nUid:\t0\t" in _read(f"/proc/{process}/status"):
            steps[process] = title[1]
        if rest:
            children[int(rest.split()[1])].append(process)
    found: dict[str, list[int]] = defaultdict(list)
    for step, job in steps.items():
        family = [step]
        for process in family:
            family += children.pop(process, [])
        found[job] += [process for process in family if process not in steps]
    return found


def _resident(process: int) -> int:
    return _total(_read(f"/proc/{process}/status"), "RssAnon|RssShmem", 1024)


def _proportional(process: int) -> tuple[int, int]:
    """Its private and its shared memory. A page that processes share counts only in part.

    Without a capability, only the process's own user may ask.
    """
    status = _read(f"/proc/{process}/status")
    _LIBC.setfsgid(_total(status, "Gid", 1))
    _LIBC.setfsuid(_total(status, "Uid", 1))
    summary = _read(f"/proc/{process}/smaps_rollup")
    _LIBC.setfsuid(0)
    _LIBC.setfsgid(0)
    return _total(summary, "Pss_Anon", 1024) or _resident(process), _total(summary, "Pss_Shmem", 1024)


def _size(job: _Job) -> int:
    """A file that the job has mapped counts once."""
    sizes = list(map(_proportional, job.processes))
    return sum(private for private, _ in sizes) + max(job.in_files, sum(shared for _, shared in sizes))


def _settle_shared_files(jobs: dict[str, _Job]) -> None:
    """Files in /dev/shm are memory too. This charges them to their owner's jobs, or deletes them if there is none."""
    jobs_of, sizes = defaultdict(list), defaultdict[int, int](int)
    for job in jobs.values():
        for user in {_total(_read(f"/proc/{process}/status"), "Uid", 1) for process in job.processes}:
            jobs_of[user].append(job)
    for _, _, names, folder in os.fwalk("/dev/shm"):
        for name in names:
            with suppress(OSError):
                file = os.stat(name, dir_fd=folder, follow_symlinks=False)
                if file.st_uid in jobs_of:
                    sizes[file.st_uid] += file.st_blocks * 512
                elif file.st_uid:
                    os.unlink(name, dir_fd=folder)
    for user, size in sizes.items():
        # Nothing says which of a user's jobs made a file. The oldest is the likeliest.
        min(jobs_of[user], key=lambda job: int(job.id)).in_files = size if user else 0


def _run(*command: str, seconds: int = 5) -> str:
    with suppress(subprocess.TimeoutExpired):
        return subprocess.run(command, capture_output=True, errors="replace", timeout=seconds).stdout
    return ""


def _ask_allowance(job: _Job, jobs: dict[str, _Job]) -> None:
    node = _read("/run/slurm-components/node-name").strip()
    while job.id in jobs:
        # For the first task of an array, Slurm shows all.
        records = re.split(r"(?m)^(?=JobId=)", _run("scontrol", "--all", "--details", "show", "job", job.id))
        own = next((record for record in records if record.startswith(f"JobId={job.id} ")), "")
        for nodes, megabytes in re.findall(r"(?m)^ +Nodes=(\S+) CPU_IDs=\S* Mem=(\d+)", own):
            if nodes == node or node in _run("scontrol", "show", "hostnames", nodes).split():
                job.allowance = int(megabytes) * _MEBIBYTE
                return
        time.sleep(5)


def _signal(job: _Job, number: int) -> None:
    for process in job.processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)


def _offer_to_the_kernel(processes: set[int]) -> None:
    """Should this guard come too late, a kernel that picks one victim would otherwise prefer the worker's daemons."""
    for process in processes:
        with suppress(OSError):
            Path(f"/proc/{process}/oom_score_adj").write_text("1000")


def _end(job: _Job, size: int) -> None:
    """The job stands still until slurmctld knows why, which would otherwise record only that it was killed."""
    given = f"the {job.allowance // _MEBIBYTE} MiB that it was given" if job.allowance else "the worker has left"
    message = f"job {job.id} is out of memory: it uses {size // _MEBIBYTE} MiB, more than {given}"
    print(f"slurm-components: {message}", flush=True)
    _run("scontrol", "notify", job.id, message)
    _run(sys.executable, "-I", __file__, job.id, seconds=5 if _container_usage() > _danger_level() else 40)
    _signal(job, signal.SIGKILL)
    job.is_ending = False


def _excess(job: _Job, usage: int, is_urgent: bool) -> int:
    """How much more it uses than it may, or 0."""
    allowance = job.allowance or 0
    is_due = allowance and (time.monotonic() > job.measure_at or usage > job.measure_above)
    if not (is_urgent or is_due) or job.in_files + sum(map(_resident, job.processes)) <= allowance:
        return 0
    excess = _size(job) - allowance
    job.measure_at, job.measure_above = time.monotonic() + 5, usage - excess
    return max(0, excess)


def _check(jobs: dict[str, _Job], usage: int, is_urgent: bool) -> None:
    found = _processes_by_job()
    for ended in jobs.keys() - found.keys():
        del jobs[ended]
    for name, processes in found.items():
        if name not in jobs:
            jobs[name] = _Job(name)
            Thread(target=_ask_allowance, args=(jobs[name], jobs), daemon=True).start()
        _offer_to_the_kernel(set(processes).difference(jobs[name].processes))
        jobs[name].processes, jobs[name].in_files = processes, 0
    if is_urgent:
        _settle_shared_files(jobs)
    ending = [job for job in jobs.values() if job.is_ending]
    for job in ending:
        _signal(job, signal.SIGSTOP)
    # In danger, a job of unknown allowance may go too. One at a time, since that may be enough.
    excesses = {job.id: _excess(job, usage, is_urgent and not ending) for job in jobs.values() if not job.is_ending}
    if any(excesses.values()):
        worst = jobs[max(excesses, key=excesses.__getitem__)]
        worst.is_ending = True
        _signal(worst, signal.SIGSTOP)
        Thread(target=_end, args=(worst, excesses[worst.id] + (worst.allowance or 0)), daemon=True).start()


def watch() -> None:
    jobs: dict[str, _Job] = {}
    danger, checked_usage, check_at = _danger_level(), 0, 0.0
    while True:
        usage = _container_usage()
        if usage > checked_usage + _NOTABLE_GROWTH or time.monotonic() > check_at:
            _check(jobs, usage, usage > danger)
            checked_usage, check_at = usage, time.monotonic() + 1
        checked_usage = min(checked_usage, usage)
        time.sleep(0.01 if jobs else 0.05)


def report(job: str) -> None:
    """No command of Slurm's can end a job as OUT_OF_MEMORY, but its library can."""
    [path] = re.findall(r"libslurm\S* => (\S+)", _run("ldd", shutil.which("scontrol") or ""))
    slurm = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    slurm.slurm_init(None)
    step_id = (ctypes.c_uint32 * 6)(0, 0, int(job), _NO_VALUE, _NO_VALUE)  # slurm_step_id_t, without a SLUID
    slurm.slurm_complete_job(step_id, _OUT_OF_MEMORY)


if __name__ == "__main__":
    report(sys.argv[1]) if sys.argv[1:] else watch()
