"""Frozen models of a Slurm cluster. Their field names are the keys of stack files."""
