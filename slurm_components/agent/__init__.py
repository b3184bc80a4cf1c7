"""Runs in the cluster, and keeps Slurm as the stack declares it, also after `up` has returned.

It needs only the standard library of Python 3.9, and imports nothing else of this package.
"""
