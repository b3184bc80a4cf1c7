"""The baton on a real file system, and who may take it."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from slurm_components.agent import baton, turns
from slurm_components.agent.baton import CUT_OFF, FREE, HELD, Baton


@pytest.fixture
def folder(tmp_path):
    baton.create(tmp_path / baton.FOLDER, "old")
    return tmp_path / baton.FOLDER


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


def test_pods_that_start_together_make_one_baton_and_one_of_them_gets_it(tmp_path):
    for attempt in range(20):
        (tmp_path / str(attempt)).mkdir()
        folder, pods = tmp_path / str(attempt) / baton.FOLDER, "abcd"
        with ThreadPoolExecutor(len(pods)) as pool:
            list(pool.map(baton.create, [folder] * len(pods), pods))
            moved = list(pool.map(baton.move, [folder] * len(pods), [baton.find(folder)] * len(pods), pods, [HELD] * 4))
        [winner] = filter(None, moved)
        assert [file.name for file in folder.parent.rglob("*")] == [baton.FOLDER, winner.file_name]


def test_a_holder_whose_disk_was_taken_is_never_sure(folder, monkeypatch):
    held = baton.move(folder, baton.find(folder), "old", HELD)
    monkeypatch.setattr(os, "fsync", failing(errno.EIO))
    for _ in range(2):
        with pytest.raises(OSError, match="Input/output"):
            baton.move(folder, held, "old", HELD)


def test_a_full_volume_stops_no_holder_and_lets_nobody_else_in(folder, monkeypatch):
    held = baton.move(folder, baton.find(folder), "old", HELD)
    monkeypatch.setattr(type(folder), "rename", failing(errno.ENOSPC))
    assert baton.move(folder, held, "old", HELD) == held
    with pytest.raises(OSError, match="No space"):
        baton.move(folder, held, "new", HELD)


STANDBY, CUT_OFF_STANDBY, LONE = SimpleNamespace(is_in_touch=True), SimpleNamespace(is_in_touch=False), None


@pytest.mark.parametrize(
    ("address", "may_take_over", "state", "is_moving", "takes_it"),
    [
        (STANDBY, True, HELD, True, False),
        (STANDBY, True, HELD, False, True),
        (STANDBY, True, CUT_OFF, True, True),
        (STANDBY, True, FREE, False, True),
        (CUT_OFF_STANDBY, True, CUT_OFF, True, False),  # Kubernetes itself is down
        (CUT_OFF_STANDBY, True, FREE, False, False),
        (LONE, True, HELD, True, True),
        (LONE, False, HELD, False, False),
        (LONE, False, FREE, False, False),
    ],
)
def test_who_takes_the_baton_from_whom(folder, monkeypatch, address, may_take_over, state, is_moving, takes_it):
    monkeypatch.setattr(turns, "_PATIENCE", 0.05)
    held, looks = baton.move(folder, baton.find(folder), "old", state), iter(range(12))

    def wait(_):
        nonlocal held
        threading.Event().wait(0.01)
        held = baton.move(folder, held, "old", state) if is_moving else held
        return next(looks, None) is None

    earlier = turns.Turn(folder, "new", address).take(SimpleNamespace(wait=wait), may_take_over)
    assert (earlier, baton.find(folder).holder) == ((held, "new") if takes_it else (None, "old"))


def test_a_file_that_a_file_system_adds_is_no_baton(folder):
    (folder / ".nfs000001").touch()
    assert baton.find(folder) == Baton("old", FREE, 0)
