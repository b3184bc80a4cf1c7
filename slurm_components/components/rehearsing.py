"""The rehearsal, as a step of a Pulumi run."""

import asyncio
from collections.abc import Collection
from dataclasses import replace

import pulumi

from slurm_components import rules
from slurm_components.agent.losses import Queue
from slurm_components.backends.shared.trials import Trial
from slurm_components.components.base import Component, report
from slurm_components.components.target import NotKnownYetError, resolved
from slurm_components.components.threads import in_thread
from slurm_components.live.inspection import Inspection
from slurm_components.model.inputs import holds_output
from slurm_components.rehearsal import judging

_SHORT_WAIT = 10


async def trials_of(live: Inspection, components: Collection[Component]) -> dict[str, Trial] | None:
    """None if an Output among their pods is not to be had, as when it waits for the cluster itself."""
    trials = judging.planned(live)
    if holds_output(pods := [trial.pod for trial in trials]):
        resolving = asyncio.ensure_future(resolved(pods))
        # If the program uses a member's object, the Output may be waiting for that, and so for the rehearsal.
        may_wait_for_us = any("object" in each._promises for each in components)
        await asyncio.wait([resolving], timeout=_SHORT_WAIT if may_wait_for_us else live.stack.cluster.wait_timeout)
        if not resolving.done() or isinstance(resolving.exception(), NotKnownYetError):
            pulumi.log.warn("Skipped the rehearsal: an Output among the pods' images or mounts is not known yet.")
            return None
        trials = [replace(trial, pod=pod) for trial, pod in zip(trials, resolving.result(), strict=True)]
    return judging.distinct(live.stack, trials)


async def rehearse(
    live: Inspection, trials: list[Trial], of_slurmctld: Trial | None, cluster: pulumi.Resource, locate: rules.Locate
) -> Queue:
    """During `up`, a failure ends the run. A preview goes on, so that its report is whole, and fails at its end.

    Returns the jobs on which the change was tried.
    """
    is_up = not pulumi.runtime.is_dry_run()
    await cluster.urn.future()  # what it depends on may be a pull secret
    pulumi.log.info("rehearsing the new images and files", cluster, ephemeral=True)
    result = await in_thread(judging.rehearse, live, trials, of_slurmctld, is_up)
    for sentence in result.skipped:
        pulumi.log.warn(sentence)
    try:
        report(rules.located(result.findings, locate))
    except pulumi.RunError as error:
        if is_up:
            raise
        pulumi.log.error(str(error))
    for subject in () if is_up else result.passed:
        pulumi.log.info(f"Rehearsed {subject}")
    return result.judged
