"""Process 1 of slurmctld's container. It runs slurmctld only while its pod has the baton, so that there are never two.

Arguments: the state directory, a folder that lasts as long as the pod, the pod's uid, the `Pair` as JSON if the cluster
has a standby, and then the image's command.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from . import baton
from .baton import CUT_OFF, FREE, HELD, Baton
from .standby import Address, Pair, Probes

_UNSURE_SECONDS = 4
"""A holder that could not move the baton for this long stops slurmctld, until it knows whose the baton is."""
_PATIENCE = 6
"""Seconds without a good sign from the holder, after which another pod takes the baton."""
_HAS_HELD, STANDING_BY = "has-held-the-baton", "standing-by"
"""Files in the pod's own folder."""


def _say(text: str) -> None:
    print(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), "slurm-components:", text, flush=True)


def _signal_slurmctld(name: str) -> bool:
    """By its command line, since after a reconfigure it is no child of the image's supervisord. False if none runs."""
    return not subprocess.run(["pkill", f"-{name}", "--full", "^[^ ]*slurmctld[^ :]*( |$)"]).returncode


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
        self._held = baton.move(self._folder, found, self._pod, state)
        if has_it := bool(self._held and self._held.holder == self._pod):
            self._sure_at = began
        return has_it

    def take(self, stopping: threading.Event, may_take_over: bool) -> Baton | None:
        """Waits for this pod's turn. Returns the baton as it was before, or None if the pod is to stop."""
        baton.create(self._folder, self._pod)
        last, good_at = None, time.monotonic()
        while not stopping.wait(0.2 if last else 0):
            if not (found := baton.find(self._folder)):
                continue
            # A standby gives way to a holder that is well. Without one, Kubernetes has chosen this pod over the holder.
            is_well = self._address and found.state == HELD and found != last
            if is_well or not self._is_in_touch:
                good_at = time.monotonic()
            is_due = self._is_in_touch and (found.state == FREE or time.monotonic() > good_at + _PATIENCE)
            if (found.holder == self._pod or (may_take_over and is_due)) and self._move(found, HELD):
                return found
            last = found
        return None

    def keep(self) -> None:
        while True:
            time.sleep(1)
            with self._moving, suppress(OSError):
                found = self._held or baton.find(self._folder)
                if found and found.holder != self._pod:
                    # That pod is still waiting, so there is time to save the jobs that were accepted here.
                    while self.is_sure and _signal_slurmctld("TERM"):
                        time.sleep(0.1)
                    _signal_slurmctld("KILL")
                    _say("another pod has taken the baton, so slurmctld has ended here")
                    os._exit(1)
                if found:
                    self._move(found, HELD if self._is_in_touch else CUT_OFF)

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


def _run(command: Sequence[str], stopping: threading.Event, address: Address | None) -> None:
    """Returns once slurmctld has saved its state and ended. The image's supervisord would not wait for that."""
    child = subprocess.Popen(command)
    while not stopping.wait(0.5) and not _has_ended(child.pid):
        pass
    if address:
        address.withdraw()
    while _signal_slurmctld("TERM"):
        time.sleep(0.1)
        _has_ended(child.pid)
    child.kill()


def main(state: str, own_folder: str, pod: str, pair: str, *command: str) -> None:
    stopping, own = threading.Event(), Path(own_folder)
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    address, probes = Address(Pair(*json.loads(pair)), pod) if pair else None, Probes()
    (own / STANDING_BY).touch()
    if address:
        _in_thread(address.keep)
        _in_thread(probes.serve)
        _say("standing by")
    turn = Turn(Path(state, baton.FOLDER), pod, address)
    # A lone pod that has lost the baton has a successor, and only its machine has yet to hear of that.
    if is_restarted_alone := not address and (own / _HAS_HELD).exists():
        _say("slurmctld starts again, unless another pod has had the baton since. In that case, delete this pod")
    if not (earlier := turn.take(stopping, may_take_over=not is_restarted_alone)):
        return
    (own / _HAS_HELD).touch()
    _in_thread(turn.keep)
    _in_thread(turn.guard)
    if address:
        address.claim()
    if earlier.state != FREE:
        _say("taking over from a slurmctld that was not stopped in order, once that one has stopped itself")
        if stopping.wait(_UNSURE_SECONDS + 1):
            return
    (own / STANDING_BY).unlink()
    probes.expect_slurmctld()
    _run(command, stopping, address)
    turn.release()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"fatal: slurmctld cannot start: {error}")
