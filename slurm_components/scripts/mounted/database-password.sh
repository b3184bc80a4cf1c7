#!/bin/sh
# slurmdbd runs this to connect, so the password is in no configuration file, and a new one needs no restart.
printf 'TOKEN=%s\n' "$(cat /etc/slurm/database-password)"
