"""Process 1 of slurmctld's container. It runs slurmctld only while its pod has the baton, so that there are never two.

Arguments: the state directory, a folder that lasts as long as the pod, the pod's uid, the `Pair` as JSON if the cluster
has a standby, and then the image's command. SLURMDBD_HOST names the Service that it relays to.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from . import baton, relay, restore
from .actions import NotYetError, RefusalError
from .baton import CUT_OFF, FREE, HELD, Baton
from .commands import LocalSlurm
from .protocol import SLURMCTLD_PROCESS
from .service import Address, Pair, Probes
from .termination import Termination

_UNSURE_SECONDS = 4
"""A holder that could not move the baton for this long stops slurmctld, until it knows whose the baton is."""
_PATIENCE = 6
"""Seconds without a good sign from the holder, after which another pod takes the baton."""
_PATIENCE_AFTER_LOSING = 60
"""For a lone pod that has lost the baton. It has a successor, and only its machine has yet to hear of that."""
_TRUSTING_SECONDS = 22
"""For this long after it has read its state, slurmctld misses no job."""
_HAS_HELD, STANDING_BY = "has-held-the-baton", "standing-by"
"""Files in the pod's own folder."""


def _say(text: str) -> None:
    print(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), "slurm-components:", text, flush=True)


def _signal_slurmctld(name: str) -> bool:
    """By its command line, since after a reconfigure it is no child of the image's supervisord. False if none runs."""
    return not subprocess.run(["pkill", f"-{name}", "--full", SLURMCTLD_PROCESS]).returncode


def _has_ended(child: int) -> bool:
    """As process 1, this also collects every orphan."""
    with suppress(ChildProcessError):
        while ended := os.waitpid(-1, os.WNOHANG)[0]:
            if ended == child:
                return True
        return False
    return True


def _in_thread(work: Callable[[], object]) -> None:
    def run() -> None:
        try:
            work()
        except Exception as error:
            _say(f"{type(error).__name__}: {error}")
            os._exit(1)  # slurmctld must not outlive its guard

    threading.Thread(target=run, daemon=True).start()


class Turn:
    def __init__(self, folder: Path, pod: str, address: Address | None) -> None:
        self._folder, self._pod, self._address, self._moving = folder, pod, address, threading.Lock()
        self._held: Baton | None = None
        self._sure_at = 0.0

    @property
    def is_sure(self) -> bool:
        """That no other pod runs slurmctld."""
        return time.monotonic() < self._sure_at + _UNSURE_SECONDS

    @property
    def _is_in_touch(self) -> bool:
        return self._address is None or self._address.is_in_touch

    def _move(self, found: Baton, state: str) -> bool:
        began = time.monotonic()
        moved = baton.move(self._folder, found, self._pod, state)
        self._held = moved if moved and moved.holder == self._pod else None
        if self._held:
            self._sure_at = began
        return bool(self._held)

    def take(self, stopping: Termination, has_held: bool) -> Baton | None:
        """Waits for this pod's turn. Returns the baton as it was before, or None if the pod is to stop."""
        baton.create(self._folder, self._pod)
        has_lost = has_held and not self._address
        # A new lone pod gives way to nobody, since Kubernetes has chosen it over the holder.
        gives_way, patience = has_held or self._address, _PATIENCE_AFTER_LOSING if has_lost else _PATIENCE
        last, good_at, looked_at = None, time.monotonic(), time.monotonic()
        while not stopping.wait(0.2 if last else 0.01):
            found, now = baton.find(self._folder), time.monotonic()
            # While the volume or Kubernetes does not answer here, the holder's silence means nothing.
            is_blind, looked_at = now > looked_at + 2 or not self._is_in_touch, now
            if is_blind or (gives_way and found and found.state != CUT_OFF and found != last):
                good_at = now
            is_due = now > good_at + patience or (found and found.state == FREE and not has_lost and not is_blind)
            if found and (found.holder == self._pod or is_due) and self._move(found, HELD):
                return found
            last = found or last
        return None

    def _give_up(self) -> None:
        """While the next holder still waits, there is time to save the jobs that were accepted here."""
        while self.is_sure and _signal_slurmctld("TERM"):
            time.sleep(0.1)
        _signal_slurmctld("KILL")
        _say("another pod has taken the baton, so slurmctld has ended here")
        os._exit(1)

    def keep(self) -> None:
        while True:
            time.sleep(1)
            with self._moving, suppress(OSError):
                if self._held and self._move(self._held, HELD if self._is_in_touch else CUT_OFF):
                    continue
                self._held = baton.find(self._folder)
                if self._held and self._held.holder != self._pod:
                    self._give_up()

    def guard(self) -> None:
        """Apart from `keep`, which hangs when the volume does."""
        while True:
            time.sleep(0.1)
            if not self.is_sure:
                _say("the state volume does not answer, so slurmctld stands still")
                while not self.is_sure:
                    _signal_slurmctld("STOP")
                    time.sleep(0.1)
                _signal_slurmctld("CONT")
                _say("this pod still has the baton, so slurmctld goes on")

    def release(self) -> None:
        self._moving.acquire()  # for good
        with suppress(OSError):
            if self._held:
                self._move(self._held, FREE)


def _have_busy_nodes_register() -> None:
    """A job whose end the earlier slurmctld had not saved counts as running, until its node registers without it."""
    while True:
        time.sleep(5)
        with suppress(NotYetError, RefusalError):
            slurm = LocalSlurm()
            if time.time() > slurm.configuration().loaded + _TRUSTING_SECONDS:
                # No other command has a node register and changes nothing else.
                if busy := [node.name for node in slurm.nodes() if node.is_busy and node.works and not node.is_closed]:
                    slurm.run("scontrol", "update", f"nodename={','.join(busy)}", "state=undrain")
                return


def _run(command: Sequence[str], stopping: Termination, withdraw: Callable[[], None]) -> None:
    """Returns once slurmctld has saved its state and ended. The image's supervisord would not wait for that."""
    child = subprocess.Popen(command)
    while not stopping.wait(0.5) and not _has_ended(child.pid):
        pass
    _say("stopping slurmctld")
    withdraw()
    while _signal_slurmctld("TERM"):
        time.sleep(0.1)
        _has_ended(child.pid)
    child.kill()


def main(state: str, own_folder: str, pod: str, pair: str, *command: str) -> None:
    stopping, own = Termination(), Path(own_folder)
    address, probes = Address(Pair(*json.loads(pair)), pod) if pair else None, Probes()
    (own / STANDING_BY).touch()
    if slurmdbd := os.environ.get("SLURMDBD_HOST"):
        _in_thread(partial(relay.serve, slurmdbd))
    _in_thread(probes.serve)
    if address:
        _in_thread(address.keep)
        _say("standing by")
    turn = Turn(Path(state, baton.FOLDER), pod, address)
    if not (earlier := turn.take(stopping, has_held=(own / _HAS_HELD).exists())):
        return
    (own / _HAS_HELD).touch()
    _in_thread(turn.keep)
    _in_thread(turn.guard)
    if address:
        address.claim(lambda: turn.is_sure)
    if earlier.state != FREE:
        _say("taking over from a slurmctld that was not stopped in order, once that one has stopped itself")
        if stopping.wait(_UNSURE_SECONDS + 1):
            return
    if Path(state, restore.ARCHIVE).exists():
        _say("restoring a backup, whose jobs will be held")
        restore.take_up(Path(state), own)
    elif earlier.state != FREE:
        _in_thread(_have_busy_nodes_register)
    restore.keep_replaced_state(Path(state))
    (own / STANDING_BY).unlink()
    probes.expect_slurmctld()
    _run(command, stopping, (address or probes).withdraw)
    turn.release()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (NotYetError, OSError, RefusalError, subprocess.CalledProcessError) as error:
        sys.exit(f"fatal: slurmctld cannot start: {error}")
