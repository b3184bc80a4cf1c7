"""Rules for the ways of losing jobs that a copy of the saved state cannot show."""

from collections.abc import Iterator

from slurm_components.agent.protocol import some_of
from slurm_components.findings import quoted
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, live_error
from slurm_components.rules.snapshot import Snapshot
from slurm_components.rules.static.given_settings import place_of
from slurm_components.slurmconf import accepted_losses, parsing

_FORGOTTEN = "slurmctld may forget every job"
_CUT_OFF = "running jobs can no longer reach their daemons"

# Each with its value where no line of the stack gives one, if that is the same on every back end.
_KEYS = {
    "AuthType": ("auth/slurm", _CUT_OFF),
    "CredType": ("cred/slurm", _CUT_OFF),
    "SlurmctldPort": ("6817", _CUT_OFF),
    "SlurmdPort": ("6818", _CUT_OFF),
    "SlurmdSpoolDir": ("/var/spool/slurmd", _CUT_OFF),
    "StateSaveLocation": ("its usual place", _FORGOTTEN),
    "SwitchType": ("switch/none", _CUT_OFF),
    "TLSType": ("tls/none", _CUT_OFF),
}


def disruptive_changes(snapshot: Snapshot) -> Iterator[tuple[str, str, str]]:
    """Each key, with its old and its new value."""
    if snapshot.live.controller and snapshot.live.conf != snapshot.planned.conf:
        sides = [parsing.parse(view.conf, ()).settings for view in (snapshot.live, snapshot.planned)]
        for key, (default, _) in _KEYS.items():
            old, new = (side[key][0] if key in side else default for side in sides)
            is_left_to_operator = snapshot.move and key == "StateSaveLocation"
            if old != new and not is_left_to_operator and not (old.endswith("none") and new.endswith("none")):
                yield key, old, new


@live_error
def change_loses_jobs(stack: Stack, snapshot: Snapshot) -> Problems:
    """A change would erase, kill, fail or hold jobs. A preview knows this of a few settings, the rehearsal of all."""
    why = snapshot.skipped.get("jobs")
    for key, old, new in () if accepted_losses.is_everything(stack) else disruptive_changes(snapshot):
        effect = _KEYS[key][1]
        if (jobs := [job.id for job in snapshot.jobs if job.nodes or effect == _FORGOTTEN]) or why:
            present = f"Slurm cannot say if there are any ({why})" if why else f"there are jobs: {some_of(jobs)}"
            problem = f"when {key} goes from {quoted(old)} to {quoted(new)}, {effect}, and {present}"
            remedy = f"Retire the partitions and let the queue empty first. {accepted_losses.remedy(stack)}"
            yield Problem(place_of(stack, key), problem, remedy)


@live_error
def state_not_saved(stack: Stack, snapshot: Snapshot) -> Problems:
    """slurmctld cannot save its state, as on a full volume, so any change would make it forget jobs. Only in `up`."""
    if snapshot.saving_trouble:
        remedy = "Make room on the volume, or enlarge its claim with kubectl. Do not restart slurmctld until then."
        yield Problem(("cluster", "controller", "state"), snapshot.saving_trouble, remedy)
