# The smallest useful cluster. It expects Slinky's operator to be installed;
# `install_operator: {cert_manager: true}` would install it.
cluster:
  name: dev
  operator_version: 1.2.1
  slurm_version: "26.05"

node_sets:
  cpu: {replicas: 2, cpus: 2, memory: 4Gi}

partitions:
  debug: {node_sets: [cpu], default: true, max_time: 04:00:00, def_mem_per_cpu: 1Gi}
