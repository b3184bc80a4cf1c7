# Where an upgrade is tried first: a little of each kind of worker, with accounting and its backup.
extends: ../base

cluster:
  accounting: true
  backup: {keep: 2}

node_sets:
  cpu: {replicas: 1}
  h100: {replicas: 2}

partitions:
  batch: {max_time: 04:00:00}
