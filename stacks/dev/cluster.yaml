# The smallest useful cluster: the base without its GPUs.
extends: ../base

cluster:
  name: dev
  hooks: null

node_sets:
  cpu: {replicas: 2, cpus: 2, memory: 4Gi}
  h100: null

partitions:
  batch: null
  debug: {node_sets: [cpu], default: true, max_time: 04:00:00, def_mem_per_cpu: 1Gi}
