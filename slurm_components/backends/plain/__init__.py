"""Slurm on plain Kubernetes objects, with no operator. Slinky runs its workers too, with `admission: none`."""
