"""From Helm values or live objects to stack files. Both go through the operator's own objects."""

from slurm_components.model.operators import OPERATORS

RELEASES = OPERATORS["slinky"].releases
