"""Builds components from stack files."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pulumi

from slurm_components import checks
from slurm_components.components.base import report
from slurm_components.components.cluster import Cluster
from slurm_components.components.members import Account, LoginSet, NodeSet, Partition, Qos
from slurm_components.components.operator import Operator, SlinkyOperator, Soperator
from slurm_components.files.stack import read_stack
from slurm_components.model.operator import SoperatorArgs


def load(
    path: str | PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    opts: pulumi.ResourceOptions | None = None,
) -> Cluster:
    """Construct the cluster that stack files declare, with all of its members. More may join later.

    Args:
        path: A folder of `*.yaml` and `*.yml` files, or one file.
        overrides: Values that replace the files', in the same shape, such as
            `{"cluster": {"namespace": ns.metadata.name}}`. They may be Outputs.
        opts: Options for the cluster, such as its provider.
    """
    stack = read_stack(Path(path), overrides)
    site = stack.site
    if site is None or stack.findings or any(checks.malformed_names(site)):
        report(checks.check_stack(stack))
    assert site is not None  # a stack without a cluster has a finding
    operator: Operator | None = None
    if isinstance(stack.operator, SoperatorArgs):
        operator = Soperator("soperator", stack.operator, opts)
    elif stack.operator:
        operator = SlinkyOperator("slinky", stack.operator, opts)
    cluster = Cluster(site.name, site.cluster, opts, operator=operator)
    cluster._in_files = stack.declarations.place
    for component in (NodeSet, Partition, LoginSet, Qos, Account):
        for name, args in site.members(component._section).items():
            component(name, args, cluster=cluster)
    return cluster
