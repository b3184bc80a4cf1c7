"""Hidden nodes that stand for the workers which an autoscaler may add.

Slurm refuses a job that the nodes it knows could never run. Without these, no job could queue to call for a worker.
"""

from collections.abc import Iterator, Mapping

from slurm_components.agent.protocol import ANY_CPUS, ANY_MEGABYTES
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import sizes, syntax

_FOR_ANOTHER_AUTOSCALER = 64
_OF_ANY_MACHINE = {"CPUs": ANY_CPUS, "RealMemory": ANY_MEGABYTES}


def count(stack: Stack, args: NodeSetArgs) -> int:
    if args.retire or not args.is_autoscaled or not stack.conventions.is_configless:
        return 0
    return args.autoscale.max if args.autoscale else _FOR_ANOTHER_AUTOSCALER


def lines(stack: Stack, node_sets: Mapping[str, NodeSetArgs]) -> Iterator[str]:
    for name, args in node_sets.items():
        if number := count(stack, args):
            own = {
                "CPUs": sizes.cpus(stack, args),
                "RealMemory": sizes.job_megabytes(stack, args),
                "Features": ",".join(args.all_features(name)),
                "Gres": args.gres,
            }
            # No NodeSet's name holds an underscore.
            head = {"NodeName": f"{name}_spare[0-{number - 1}]", "State": "FUTURE"}
            yield syntax.line(head | _OF_ANY_MACHINE | {key: value for key, value in own.items() if value})
