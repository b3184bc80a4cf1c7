#!/bin/sh
# A prolog and an epilog. The DCGM exporter reads one file for each GPU, with a job id on each line.
cd "${directory:?}" 2>/dev/null || exit 0
for gpu in $(echo "${SLURM_JOB_GPUS:-}" | tr , ' '); do
    if [ "${hook:?}" = prolog ]; then echo "$SLURM_JOB_ID" >>"$gpu"; else sed -i "/^$SLURM_JOB_ID\$/d" "$gpu"; fi
done
exit 0
