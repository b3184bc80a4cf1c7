#!/bin/bash
# Failing drains the node and requeues the job, which is better than running it on a lost GPU.
[[ -z ${SLURM_JOB_GPUS:-} ]] || timeout 30 /usr/bin/nvidia-smi --list-gpus >/dev/null
