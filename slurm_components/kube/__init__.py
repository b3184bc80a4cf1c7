"""Kubernetes itself, with no knowledge of Slurm."""
