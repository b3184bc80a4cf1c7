"""Which jobs the stack gives up. The rehearsal and the container beside slurmctld read it from a file."""

import json

from slurm_components.agent import losses
from slurm_components.agent.protocol import checksum
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import parsing

RULE = "change-loses-jobs"


def _token(stack: Stack) -> str:
    """It names the settings as they are, so one that is left in a stack's files allows no later change."""
    cluster = stack.cluster
    partitions = {name: args.model_dump(exclude_defaults=True) for name, args in stack.partitions.items()}
    given = [parsing.given_settings(cluster), cluster.slurm_conf_lines, cluster.config_files, cluster.version]
    return f"x{checksum([*given, partitions, sorted(stack.node_sets)])[:7]}"


def is_everything(stack: Stack) -> bool:
    given = stack.cluster.accept_job_loss
    return RULE in stack.cluster.suppress or bool(given and given == _token(stack))


def remedy(stack: Stack) -> str:
    return "" if stack.existing else f"To give those jobs up, set 'accept_job_loss: {_token(stack)}' on the cluster."


def files(stack: Stack) -> dict[str, str]:
    gone = {*stack.cluster.force_removal} - {stack.name, *stack.partitions}
    accepted = losses.Accepted(is_everything(stack), sorted(gone))
    return {losses.ACCEPTED: json.dumps(accepted._asdict()) + "\n"} if any(accepted) else {}
