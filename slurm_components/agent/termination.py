"""SIGTERM, for a program that waits."""

from __future__ import annotations

import signal
import time


class Termination:
    """Not a threading.Event, whose `set` never returns if the signal comes while the main thread holds its lock."""

    def __init__(self) -> None:
        self._has_come = False
        signal.signal(signal.SIGTERM, self._note)

    def _note(self, *_: object) -> None:
        self._has_come = True

    def wait(self, seconds: float) -> bool:
        """Whether it has come by then."""
        deadline = time.monotonic() + seconds
        while not self._has_come and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.25))
        return self._has_come
