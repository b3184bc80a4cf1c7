"""Looks at the queue once more, just before slurmctld restarts. Before a reconfigure, its own pod does that."""

from slurm_components.agent import losses
from slurm_components.backends.shared.conditions import Condition, RefusedError
from slurm_components.backends.shared.hooks import Hook
from slurm_components.backends.shared.slurm_client import in_slurmctld
from slurm_components.backends.shared.trials import Trial
from slurm_components.live.inspection import Inspection
from slurm_components.rehearsal import judging


def before_a_restart(live: Inspection, trial: Trial, judged: losses.Queue) -> Hook:
    """A backup and slurmdbd's upgrade may have taken hours since the rehearsal."""

    skipped: list[str] = []

    def look() -> None:
        slurm = in_slurmctld(live.kube, live.stack.names)
        objections, now = list(filter(None, [slurm.saving_trouble()])), slurm.queue()
        if not objections and (len(now) > len(judged) or losses.has_news(judged, now)):
            result = judging.rehearse_on_the_queue(live, trial)
            objections += map(str, result.findings)
            skipped.extend(result.skipped)
        if objections:
            raise RefusedError("\n".join(["slurmctld was not changed, since that would now lose jobs.", *objections]))

    step = Condition("a last look at the queue", look, optional=True, remarks=lambda: skipped)
    return Hook("last-look", lambda item: item.role in ("controller", "slurmctld"), ["before_update"], [step])
