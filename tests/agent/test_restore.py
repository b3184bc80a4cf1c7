"""The copy of the state that a restore replaces."""

import tarfile

from slurm_components.agent import restore


def restore_until_the_archive_is_gone(state, queue):
    (saved := state.parent / "job_state").write_text(queue)
    with tarfile.open(state / restore.ARCHIVE, "w:gz") as archive:
        archive.add(saved, saved.name)
    restore._unpack(state)
    (state / restore.ARCHIVE).unlink()


def test_each_restore_keeps_the_queue_that_it_replaces(tmp_path):
    (state := tmp_path / "state").mkdir()
    for live, saved in (("first", "backup"), ("second", "other backup")):
        (state / "job_state").write_text(live)
        restore_until_the_archive_is_gone(state, saved)
        for _start in range(2):
            restore.keep_replaced_state(state)
            assert [(state / each / "job_state").read_text() for each in (".", ".before-restore")] == [saved, live]
