config:
  # A context of your kubeconfig.
  kubernetes:context: slurm-staging
