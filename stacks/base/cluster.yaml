# What dev, staging and prod share. It expects Slinky's operator to be installed;
# `install_operator: {cert_manager: true}` would install it.
cluster:
  name: hpc
  operator_version: 1.2.1
  slurm_version: "26.05"
  hooks:
    health_check: {file: scripts/gpu-health.sh}

node_sets:
  cpu: {replicas: 4, cpus: 8, memory: 32Gi}
  h100:
    cpus: 184
    memory: 1800Gi
    gpus: {type: h100, count: 8}
    resources: {rdma/ib: 1}
    weight: 100 # CPU jobs fill the cpu set first
    node_selector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    tolerations: [{key: nvidia.com/gpu, effect: NoSchedule}]
    update_strategy: {max_unavailable: 1}
    mounts:
      shm: {path: /dev/shm, memory: 256Gi}

partitions:
  batch:
    node_sets: [cpu, h100]
    default: true
    max_time: 2-00:00:00
    default_time: 04:00:00
    def_cpu_per_gpu: 16
