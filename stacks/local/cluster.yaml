# What `make up` deploys. It fits on one small machine, and needs no operator.
cluster:
  name: local
  operator: none
  slurm_version: "26.05"
  wait: workers

node_sets:
  cpu: {replicas: 1, oversubscribe_node: true}
  light: {replicas: 1, profile: unprivileged}

partitions:
  batch: {node_sets: [cpu, light], default: true, max_time: 01:00:00, def_mem_per_cpu: 256}
