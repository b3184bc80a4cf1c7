# A GPU site with two tenants. Kubernetes needs the Prometheus operator. Before the first `up`, the
# namespace needs the ConfigMap `nccl`, and the stack needs its two secrets:
#   pulumi config set --secret databasePassword
#   pulumi config set --secret sssdConf < sssd.conf
extends: ../base

cluster:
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
  mounts:
    home: {path: /home, claim: home, size: 10Ti, storage_class: shared-files}
    nccl: {path: /etc/nccl.conf, config_map: nccl, file: nccl.conf, mode: "0444"}

  topology:
    labels: [network.topology.nvidia.com/spine, network.topology.nvidia.com/leaf]
  backup: {size: 200Gi}
  network_policy: {ssh_from: 10.0.0.0/8, clients: monitoring}
  metrics:
    service_monitor: {labels: {release: prometheus}}
    alerts: {labels: {release: prometheus}}
  dcgm: true

  slurm_conf:
    PreemptMode: REQUEUE
    PreemptType: preempt/qos
    PriorityWeightFairshare: 10000
    PriorityWeightQOS: 5000

login_sets:
  main: {replicas: 2, cpus: 4, memory: 16Gi, service: LoadBalancer}

node_sets:
  h100: {replicas: 64, update_strategy: {max_unavailable: 4}}
  burst:
    cpus: 30
    memory: 120Gi
    autoscale: {max: 16}

partitions:
  batch:
    tres_billing_weights: {CPU: 1, Mem: 0.25G, GRES/gpu: 32}
  burst: {node_sets: [burst], max_time: 08:00:00}

reservations:
  maintenance: {start: 2026-01-06T06:00:00Z, duration: 02:00:00, repeat: weekly, flags: [MAINT, IGNORE_JOBS]}

qos:
  standard: {priority: 10, preempt: [spare], max_tres_per_user: {gres/gpu: 64}}
  urgent: {priority: 100, preempt: [spare], max_wall: 02:00:00, max_jobs_per_user: 2}
  spare: {preempt_mode: REQUEUE, grace_time: 120, usage_factor: 0.25}

accounts:
  research: {qos: [standard, urgent, spare], fairshare: 100}
