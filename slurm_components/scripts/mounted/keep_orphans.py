"""Becomes the program that its arguments name, which then inherits the orphans among its descendants.

Without cgroups, slurmstepd ends only its descendants, and a process that has detached itself would be none.
"""

import ctypes
import os
import signal
import sys

_SET_CHILD_SUBREAPER = 36


def main(program: str, *arguments: str) -> None:
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, [program, *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
