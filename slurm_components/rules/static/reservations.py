"""The rule for reservations. It is the only one that depends on the day on which it runs."""

import time

from slurm_components.agent.duties.reservations import next_start
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, warning
from slurm_components.slurmconf import reservations


@warning
def reservation_is_over(stack: Stack) -> Problems:
    """A reservation lies in the past, so Slurm will not have it."""
    for name, args in stack.reservations.items():
        if next_start(reservations.for_the_agent(args), int(time.time())) is None:
            remedy = "Correct the date, or remove the reservation."
            yield Problem(("reservations", name, "start"), f"it begins at {args.start}, and has already ended", remedy)
