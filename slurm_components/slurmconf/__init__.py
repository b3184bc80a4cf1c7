"""Slurm's configuration files as text."""
