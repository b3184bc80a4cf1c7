name: slurm
description: Slurm on Kubernetes, one stack for each folder in stacks/
runtime:
  name: python
  options:
    virtualenv: .venv
stackConfigDir: stacks
