"""Builds components from stack files."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pulumi

from slurm_components import backends, rules
from slurm_components.components.base import report
from slurm_components.components.cluster import Cluster
from slurm_components.components.existing_cluster import ExistingCluster
from slurm_components.components.members import Account, LoginSet, NodeSet, Partition, Qos, Reservation
from slurm_components.components.operator import install
from slurm_components.stackfile.oversights import oversights
from slurm_components.stackfile.stack import read_stack


def load(
    path: str | PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    opts: pulumi.ResourceOptions | None = None,
) -> Cluster:
    """Construct the cluster that stack files declare, with all of its members. More may join later.

    For files with `existing_cluster:`, the result is an `ExistingCluster`.

    Args:
        path: A folder of `*.yaml` and `*.yml` files, or one file.
        overrides: Values that replace the files', in the same shape, such as
            `{"cluster": {"namespace": ns.metadata.name}}`. They may be Outputs.
        opts: Options for the cluster, such as its provider.
    """
    stack = read_stack(Path(path), overrides)
    declared = stack.declared
    if declared is None or stack.findings or any(rules.malformed_names(declared)):
        report(backends.check_stack(stack))
    assert declared is not None  # a stack without a cluster has a finding
    report(oversights(stack.declarations))
    operator = install(stack.installation, opts) if stack.installation else None
    if declared.existing:
        cluster: Cluster = ExistingCluster(declared.name, opts, **dict(declared.existing))
    else:
        cluster = Cluster(declared.name, declared.cluster, opts, operator=operator)
    cluster._in_files = stack.declarations.place
    for component in (NodeSet, Partition, LoginSet, Qos, Account, Reservation):
        for name, args in declared.members(component._section).items():
            component(name, args, cluster=cluster)
    return cluster
