# What `make up` deploys. It fits on one small machine.
cluster:
  name: local
  operator_version: 1.2.1
  admission: policy-beta # the embedded Kubernetes is 1.34
  wait: none # `make up` does its own waiting, if there is an operator

node_sets:
  cpu: {replicas: 1, oversubscribe_node: true}
  light: {replicas: 1, profile: unprivileged}

partitions:
  batch: {node_sets: [cpu, light], default: true, max_time: 01:00:00, def_mem_per_cpu: 256}
