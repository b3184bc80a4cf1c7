#!/bin/sh
# Slinky's own script ignores SIGTERM while it waits for a line, and holds its pod for the whole grace period.
trap 'exit 0' TERM
test -p "$SOCKET" || { rm -f "$SOCKET" && mkfifo -m 777 "$SOCKET"; }
cat 0<>"$SOCKET" &
wait
