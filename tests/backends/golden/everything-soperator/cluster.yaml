# Uses every field that Soperator has.
cluster:
  name: hpc
  operator: soperator
  operator_version: 4.1.7
  slurm_version: "25.11"
  images: {registry: mirror.test/hpc, pull_policy: Always}
  soperator: {jail: {size: 50Gi, storage_class: shared}, cuda_version: 13.0.2, cgroup_version: v1, user_namespaces: true}
  priority_class: {name: slurm, value: 1000}
  controller: {cpus: 2, memory: 4Gi, node_selector: {pool: system}}
  rest_api: {replicas: 2, container: {env: [{name: A, value: b}]}}
  accounting:
    slurmdbd_conf: {PurgeJobAfter: 12months, ArchiveJobs: NO, TCPTimeout: 5}
  sssd: {conf: {secret: directory, key: sssd.conf}, ca: certificate}
  slurm_conf: {SlurmctldParameters: idle_on_node_suspend}
  cgroup_conf: {AllowedRAMSpace: 95}
  config_files: {job_submit.lua: "-- none\n"}
  external_config_files: {plugins: [cli_filter.lua]}
  pyxis: true
  metrics: {service_monitor: true}
  mounts:
    home: {path: /home, nfs: {server: files, path: /export}, directory: home, group: 100, mode: 2775}
    motd: {path: /etc/motd, config_map: site, file: motd, owner: 0}
  hooks: {prolog: "#!/bin/sh\ntrue\n", start: "#!/bin/sh\ntrue\n", once: "#!/bin/sh\ntrue\n"}
node_sets:
  gpu:
    replicas: 2
    autoscaled: true
    cpus: 16
    gpus: {type: h100, count: 8}
    resources: {rdma/ib: 1}
    features: [nvlink]
    weight: 0
    extra: {Sockets: 2, CoresPerSocket: 4, ThreadsPerCore: 2}
    ssh: true
    annotations: {example.com/note: a note}
    update_strategy: {max_unavailable: 1}
    tolerations: [{key: nvidia.com/gpu}]
    volume_claims: {scratch: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
    container: {volumeMounts: [{name: scratch, mountPath: /scratch}]}
    mounts:
      shm: {path: /dev/shm, memory: 64Gi}
      data: {path: /data/list, host_path: /mnt, file: list, read_only: true}
    start_hooks: {tune: "#!/bin/sh\ntrue\n"}
  spare: {replicas: 0, image: "own.test:5000/worker:slurm25.11.3"}
login_sets:
  main:
    replicas: 2
    root_ssh_keys: ssh-ed25519 AAAAC3Nz root
    service: {annotations: {a: b}, spec: {loadBalancerSourceRanges: [192.0.2.0/24]}}
partitions:
  batch: {node_sets: ALL, default: YES, qos: high}
  later: {node_sets: spare}
  nothing: {node_sets: [], suppress: empty-partition}
qos:
  high: {max_tres_per_user: gres/gpu=8}
accounts:
  lab: {users: [nobody]}
