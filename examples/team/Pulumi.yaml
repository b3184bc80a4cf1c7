name: vision
description: A team's NodeSet and partition, in a Slurm cluster that another stack owns
runtime:
  name: python
  options:
    virtualenv: .venv
