#!/bin/sh
# After a reconfigure, slurmctld is no child of the image's supervisord, which would end the container before
# slurmctld has saved its state.
signal() { pkill "-$1" --full '^[^ ]*slurmctld[^ :]*( |$)'; }

while signal TERM; do sleep 0.2; done
