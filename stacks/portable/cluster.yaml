# Runs on every back end. For Slinky, write `operator: slinky` and `operator_version: 1.2.1`.
# For plain Kubernetes, write `operator: none`, and `slurm_version` in place of `operator_version`.
# The namespace needs the ReadWriteMany claim `data` and the ConfigMap `site`.
cluster:
  name: hpc
  operator: soperator
  operator_version: 4.1.7
  accounting: true
  mounts:
    data: {path: /data, claim: data, group: 100, mode: "2775"}
    motd: {path: /etc/motd, config_map: site, file: motd, owner: 0, group: 100, mode: "0440"}
  hooks:
    start: |
      #!/bin/sh
      mkdir -p /tmp/scratch
    once: |
      #!/bin/sh
      mkdir -p /data/projects

login_sets:
  main:
    root_ssh_keys: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA replace with yours

node_sets:
  cpu: {replicas: 4, cpus: 8, memory: 32Gi}
  h100:
    replicas: 2
    cpus: 120
    memory: 1500Gi
    gpus: {type: h100, count: 8}
    tolerations: [{key: nvidia.com/gpu, effect: NoSchedule}]
    mounts:
      shm: {path: /dev/shm, memory: 256Gi}
  spare: {replicas: 0, cpus: 8, memory: 32Gi}

partitions:
  batch: {node_sets: [cpu, h100, spare], default: true, max_time: 2-00:00:00}
  gpu: {node_sets: [h100], priority_tier: 10}
