#!/bin/bash
# The entry point of a stand-in image that does not have upstream's own. ROLE says which image it is.
set -eu

program() {
    printf '[program:%s]\ncommand=bash -c "%s"\n' "$1" "$2"
    printf 'startsecs=0\nredirect_stderr=true\nstdout_logfile=/dev/stdout\nstdout_logfile_maxbytes=0\n'
}

# Under --systemd a daemon replaces its process at each reconfigure, so it is stopped by name.
supervise() {
    local daemon=$1 options=$2
    {
        printf '[supervisord]\nnodaemon=true\nlogfile=/dev/null\nlogfile_maxbytes=0\npidfile=/tmp/supervisord.pid\n'
        program stop-by-name "exec entrypoint.sh stop-by-name $daemon"
        [ "$daemon" = slurmctld ] || program sshd "mkdir -p /run/sshd && exec /usr/sbin/sshd -D -e"
        program "$daemon" "exec $daemon --systemd $options"
        [ "$daemon" != sackd ] || echo user=slurm
    } >/tmp/supervisord.conf
    exec supervisord -c /tmp/supervisord.conf
}

if [ "${1:-}" = stop-by-name ]; then
    trap 'pkill -x "$2(-wlm)?" && pidwait -x "$2(-wlm)?"; kill $!' TERM
    sleep infinity &
    wait
    exit
fi

case $ROLE in
slurmctld) supervise slurmctld "$*" ;;
slurmd)
    mkdir -p /run/slurm /var/spool/slurmd
    # Like upstream's image, keep jobs within the pod's limits by reserving the rest of the machine.
    eval "$(slurmd -C | head -1)"
    reserved=
    cores=$(((CPUs - ${POD_CPUS:=0}) / ThreadsPerCore))
    ((POD_CPUS == 0 || cores <= 0)) || reserved+=" CoreSpecCount=$cores"
    ((${POD_MEMORY:=0} == 0)) || reserved+=" MemSpecLimit=$((RealMemory - POD_MEMORY))"
    # The last argument, --conf's, comes quoted for a shell.
    supervise slurmd "${SLURMD_OPTIONS:-} $*'$reserved'"
    ;;
login) supervise sackd "$SACKD_OPTIONS" ;;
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
slurmdbd) exec tini -g -- slurmdbd -D "$@" ;;
slurmrestd) exec tini -g -- slurmrestd "$@" ;;
pause) exec tini -- sleep infinity ;;
esac
