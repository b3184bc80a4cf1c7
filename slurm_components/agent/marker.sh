#!/bin/sh
# A prolog that tells a canary job which hooks its worker has read.
: "${marker:?}"
case ${SLURM_JOB_PARTITION:-} in
slurm-components-canary-*) echo "$marker" >"/var/spool/slurmd/canary-$SLURM_JOB_ID" ;;
esac
