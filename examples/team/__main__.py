"""Adds two workers to the cluster, and a partition that also spans the owner's NodeSet `cpu`."""

import pulumi

import slurm_components as slurm

slurm.require_kubernetes_target()
config = pulumi.Config()
cluster = slurm.ExistingCluster(config.require("cluster"), namespace=config.require("namespace"))
workers = slurm.NodeSet("vision", slurm.NodeSetArgs(replicas=2, profile="unprivileged"), cluster=cluster)
slurm.Partition("vision", slurm.PartitionArgs(node_sets=[workers, "cpu"], max_time="08:00:00"), cluster=cluster)
