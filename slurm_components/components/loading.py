"""Builds components from stack files."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pulumi

from slurm_components import backends, rules
from slurm_components.components.base import report
from slurm_components.components.cluster import Cluster
from slurm_components.components.existing_cluster import ExistingCluster
from slurm_components.components.members import Account, Group, LoginSet, NodeSet, Partition, Qos, Reservation, User
from slurm_components.components.shared_operators import install
from slurm_components.stackfile.folder import read_folder
from slurm_components.stackfile.ignored_declarations import ignored_declarations

if TYPE_CHECKING:
    import slurm_components as slurm


def load(
    path: str | PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    opts: pulumi.ResourceOptions | None = None,
) -> Cluster:
    """Construct the cluster that stack files declare, with all of its members. More may join later.

    For files with `existing_cluster:`, the result is an `ExistingCluster`. Folders with `install_operator`
    share one installation for each provider.

    Args:
        path: A folder of `*.yaml` and `*.yml` files, or one file.
        overrides: Values that replace the files', in the same shape, such as
            `{"cluster": {"namespace": ns.metadata.name}}`. They may be Outputs.
        opts: Options for the cluster, such as its provider.
    """
    stack_folder = read_folder(Path(path), overrides)
    declared = stack_folder.declared
    if declared is None or stack_folder.findings or any(rules.malformed_names(declared)):
        report(backends.check_folder(stack_folder))
    assert declared is not None  # a stack without a cluster has a finding
    report(ignored_declarations(stack_folder.declarations))
    operator = install(stack_folder.installation, opts) if stack_folder.installation else None
    if declared.existing:
        cluster: Cluster = ExistingCluster(declared.name, opts, **dict(declared.existing))
    else:
        cluster = Cluster(declared.name, cast("slurm.ClusterArgs", declared.cluster), opts, operator=operator)
    cluster._in_files = stack_folder.declarations.place
    for component in (NodeSet, Partition, LoginSet, Qos, Account, Reservation, Group, User):
        for name, args in declared.members(component._section).items():
            component(name, args, cluster=cluster)
    return cluster
