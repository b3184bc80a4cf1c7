#!/bin/sh
# Runs the hooks in the folder $1, and then the rest of the arguments. Kubernetes shows the message of one that fails.
for hook in "$1"/*; do
    "$hook" || {
        status=$?
        echo "its start hook '${hook##*/?-}' failed" | tee /dev/termination-log
        exit $status
    }
done
shift
exec "$@"
