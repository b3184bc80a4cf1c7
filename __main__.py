"""Deploys the files in stacks/<stack>/."""

from pathlib import Path

import pulumi

import slurm_components as slurm

slurm.require_kubernetes_target()
cluster = slurm.load(Path("stacks", pulumi.get_stack()))
for name, value in cluster.outputs.items():
    pulumi.export(name, value)
