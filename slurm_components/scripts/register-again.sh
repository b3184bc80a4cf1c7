#!/bin/sh
# The readiness probe of Soperator's workers. A new one starts before slurmctld has read its node, and is turned away.
[ ! -e /run/registered ] || exit 0
pgrep --exact slurmd >/dev/null || exit 1
state=$(scontrol show node "$(hostname)" | grep ' State=') || exit 1
case $state in
*POWERED_DOWN*) pkill -HUP --older 5 --exact slurmd; exit 1 ;;
*) touch /run/registered ;;
esac
