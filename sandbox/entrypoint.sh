#!/bin/bash
# The entry point of every stand-in image. ROLE says which one it is.
set -eu

case $ROLE in
slurmd)
    mkdir -p /run/slurm /var/spool/slurmd
    # Like upstream's image, keep jobs within the pod's limits by reserving the rest of the machine.
    eval "$(slurmd -C | head -1)"
    reserved=
    cores=$(((CPUs - POD_CPUS) / ThreadsPerCore))
    ((POD_CPUS == 0 || cores <= 0)) || reserved+=" CoreSpecCount=$cores"
    ((POD_MEMORY == 0)) || reserved+=" MemSpecLimit=$((RealMemory - POD_MEMORY))"
    # The operator quotes the last argument, --conf's, for a shell.
    eval "exec tini -g -- slurmd -D $*'$reserved'"
    ;;
login)
    mkdir -p /run/sshd
    /usr/sbin/sshd
    exec tini -g -- sackd -D $SACKD_OPTIONS
    ;;
mariadb)
    mkdir -p /run/mysqld
    chown mysql: /run/mysqld /var/lib/mysql
    [ -d /var/lib/mysql/mysql ] || mariadb-install-db --user=mysql --skip-test-db >/dev/null
    cat >/run/mysqld/init.sql <<SQL
CREATE DATABASE IF NOT EXISTS $MARIADB_DATABASE;
GRANT ALL ON $MARIADB_DATABASE.* TO '$MARIADB_USER'@'%' IDENTIFIED BY '$MARIADB_PASSWORD';
SQL
    exec mariadbd --user=mysql --bind-address=0.0.0.0 --skip-name-resolve --init-file=/run/mysqld/init.sql "$@"
    ;;
slurmrestd) exec tini -g -- slurmrestd "$@" ;;
pause) exec tini -- sleep infinity ;;
*) exec tini -g -- "$ROLE" -D "$@" ;;
esac
