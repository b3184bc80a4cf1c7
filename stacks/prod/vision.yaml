# A team adds capacity, a queue and its users with one file.
node_sets:
  mig:
    replicas: 14
    profile: unprivileged
    gpus: {mig: 1g.18gb}
    cpus: 4
    memory: 32Gi
    tolerations: [{key: nvidia.com/gpu, effect: NoSchedule}]

partitions:
  vision: {node_sets: [mig, h100], max_time: 24:00:00, allow_accounts: [vision]}

accounts:
  vision: {parent: research, users: [vision-ci], fairshare: 40}
