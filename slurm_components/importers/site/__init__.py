"""From the files of a Slurm cluster outside Kubernetes to a stack file."""
