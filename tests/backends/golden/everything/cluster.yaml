# Uses every field that both releases of Slinky have.
cluster:
  name: hpc
  operator_version: 1.2.1
  admission: policy-beta
  cluster_name: Site_1
  images: {registry: mirror.test/hpc/, pull_secrets: [pull], pull_policy: Always, system: rockylinux9}
  jwks: {config_map: idp, key: jwks.json}
  priority_class: {name: slurm, value: 1000}
  controller:
    cpus: 2
    memory: 4Gi
    labels: {team: hpc}
    annotations: {example.com/note: a note}
    helpers: {resources: {limits: {memory: 64Mi}}}
    state: {size: 8Gi, storage_class: fast}
    service: {type: NodePort, node_port: 30817, annotations: {a: b}, spec: {sessionAffinity: ClientIP}}
  rest_api: {replicas: 2, min_available: 1, token: {user: portal, lifetime: 1h}}
  accounting:
    labels: {team: hpc}
    mariadb: {size: 2Gi, storage_class: fast, node_selector: {pool: system}}
    slurmdbd_conf: {PurgeJobAfter: 12months}
  sssd: {conf: {secret: directory, key: conf}, ca: certificate}
  slurm_conf: {GresTypes: nic, AuthAltParameters: disable_token_creation}
  cgroup_conf: {AllowedRAMSpace: 95}
  config_files: {topology.conf: "SwitchName=s0 Nodes=gpu-[0-1]\n", gres.conf: "Name=nic Count=1\n"}
  external_config_files: {plugins: [job_submit.lua]}
  pyxis: true
  dcgm: true
  metrics: {service_monitor: {labels: {release: prometheus}}}
  mounts:
    home: {path: /home, nfs: {server: files, path: /export}, directory: home, group: 100, mode: 2775}
    motd: {path: /etc/motd, config_map: site, file: motd, owner: 0}
    keys: {path: /etc/keys, secret: keys, mode: 0400}
  hooks:
    prolog: "#!/bin/sh\ntrue\n"
    controller_epilog: {log: "#!/bin/sh\ntrue\n"}
    config_maps: {prolog: [a], epilog: [b], controller_prolog: [c], controller_epilog: [d]}
    start: "#!/bin/sh\ntrue\n"
    once: "#!/bin/sh\ntrue\n"
  extra_objects:
    - {apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {pods: 500}}}
  suppress: [partial-pyxis, known-operator-bug]
node_sets:
  gpu:
    replicas: 2
    autoscaled: true
    gpus: {type: h100, count: 8}
    resources: {vpc.amazonaws.com/efa: 32}
    host_network: true
    features: [nvlink]
    weight: 0
    extra: {TmpDisk: 1000, Gres: "nic:1"}
    ssh: true
    sshd_config: MaxSessions 20
    ordinal_padding: 3
    min_ready_seconds: 5
    protect_jobs: false
    update_strategy: {max_unavailable: 10%}
    tolerations: [{key: nvidia.com/gpu, effect: NoExecute, tolerationSeconds: 60}]
    volume_claims: {scratch: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
    mounts:
      shm: {path: /dev/shm, memory: 64Gi}
      data: {path: /data/list, host_path: /mnt, file: list, read_only: true}
    start_hooks: {tune: "#!/bin/sh\ntrue\n"}
    container: {env: [{name: NCCL_DEBUG, value: 1}], volumeMounts: [{name: scratch, mountPath: /scratch}]}
    pod: {runtimeClassName: nvidia, shareProcessNamespace: yes}
  amd: {replicas: 0, gpus: {vendor: amd, count: 2}}
  every:
    daemon_set: true
    update_strategy: on-delete
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [1]}]}]
  mig: {profile: unprivileged, gpus: {mig: 1g.18gb}}
login_sets:
  main: {replicas: 2, update_strategy: recreate, sshd_config: X11Forwarding no, root_ssh_keys: ssh-ed25519 AAAAC3Nz root}
partitions:
  batch: {node_sets: ALL, default: YES, qos: high}
qos:
  high: {max_tres_per_user: gres/gpu=8}
accounts:
  lab: {users: [nobody]}
