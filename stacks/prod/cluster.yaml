# A GPU site. Before the first `up`, the namespace needs the ReadWriteMany claim `home` and the
# ConfigMap `nccl`, and the stack needs its two secrets:
#   pulumi config set --secret databasePassword
#   pulumi config set --secret sssdConf < sssd.conf
cluster:
  name: hpc
  namespace: slurm
  operator_version: 1.2.1
  slurm_version: "26.05"
  admission: none # unprivileged workers run as plain pods, with no admission policy
  priority_class: {name: slurm, value: 1000000}

  controller:
    cpus: 4
    memory: 8Gi
    state: {size: 20Gi}
  accounting:
    database: {host: mariadb.databases.svc, password: {config: databasePassword}}
    slurmdbd_conf: {PurgeJobAfter: 24months, PurgeStepAfter: 3months}
  sssd:
    conf: {config: sssdConf}
  metrics: true
  dcgm: true

  slurm_conf:
    PriorityWeightFairshare: 10000
    PriorityWeightQOS: 5000

  mounts:
    home: {path: /home, claim: home}
    nccl: {path: /etc/nccl.conf, config_map: nccl, file: nccl.conf, mode: "0444"}
  hooks:
    prolog:
      gpu-health: {file: scripts/gpu-health.sh}

login_sets:
  main: {replicas: 2, cpus: 4, memory: 16Gi}

node_sets:
  cpu: {replicas: 4, cpus: 8, memory: 32Gi}
  h100:
    replicas: 2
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
    def_mem_per_cpu: 4Gi
    def_cpu_per_gpu: 16
    tres_billing_weights: {CPU: 1, Mem: 0.25G, GRES/gpu: 32}

qos:
  standard: {priority: 10, max_tres_per_user: {gres/gpu: 8}}
  urgent: {priority: 100, max_wall: 02:00:00, max_jobs_per_user: 2}

accounts:
  research: {qos: [standard, urgent], fairshare: 100}
