#!/bin/bash
# Runs the rest of the command line, in a worker that Slinky's operator has made.
source "${0%/*}/supervisor.sh"

trust_at_once slurmd
exec "$@"
