"""The baton on a real file system, and who may take it."""

import errno
import os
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
    ("address", "has_held", "state", "is_moving", "waits"),
    [
        (STANDBY, False, HELD, True, None),
        (STANDBY, True, HELD, False, 7),
        (STANDBY, False, CUT_OFF, True, 6),
        (STANDBY, False, FREE, False, 0),
        (CUT_OFF_STANDBY, False, CUT_OFF, True, None),  # Kubernetes itself is down
        (CUT_OFF_STANDBY, False, FREE, False, None),
        (LONE, False, FREE, False, 0),
        (LONE, False, HELD, True, 6),
        (LONE, True, HELD, True, None),
        (LONE, True, FREE, False, 61),
    ],
)
def test_how_long_a_pod_waits_for_the_baton(folder, monkeypatch, address, has_held, state, is_moving, waits):
    held, now = baton.move(folder, baton.find(folder), "old", state), 0

    def a_second_later(_):
        nonlocal held, now
        now += 1
        held = baton.move(folder, held, "old", state) if is_moving else held
        return now > 70

    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: now))
    earlier = turns.Turn(folder, "new", address).take(SimpleNamespace(wait=a_second_later), has_held)
    assert (earlier, baton.find(folder).holder, now - 1) == (
        (None, "old", 70) if waits is None else (held, "new", waits)
    )


def test_a_standby_does_not_count_the_time_in_which_the_volume_stood_still(folder, monkeypatch):
    baton.move(folder, baton.find(folder), "old", HELD)
    clock = SimpleNamespace(now=0)
    times = iter([1, 2, 40, 41])

    def wait(_):
        clock.now = next(times, 0)
        return not clock.now

    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: clock.now))
    assert turns.Turn(folder, "new", STANDBY).take(SimpleNamespace(wait=wait), has_held=False) is None


def test_a_file_that_a_file_system_adds_is_no_baton(folder):
    (folder / ".nfs000001").touch()
    assert baton.find(folder) == Baton("old", FREE, 0)
