#!/bin/bash
# The entry point of a stand-in image. ROLE says which image it is.
# It takes the same arguments and variables as upstream's, and like that one it does not wait for a daemon to stop.
set -eu
export NOTIFY_SOCKET=/tmp/notify.socket
PROGRAMS=/etc/supervisor/conf.d HOST_KEY=/etc/ssh/ssh_host_ed25519_key

# program NAME COMMAND [SETTING]
program() {
    printf '[program:%s]\ncommand=bash -c "%s"\n%s\n' "$1" "${2//%/%%}" "${3:-}"
    printf 'stopasgroup=true\nredirect_stderr=true\nstdout_logfile=/dev/stdout\nstdout_logfile_maxbytes=0\n'
}

# supervise DAEMON OPTIONS [SETTING]
supervise() {
    {
        printf '[supervisord]\nnodaemon=true\nlogfile=/dev/null\nlogfile_maxbytes=0\npidfile=/tmp/supervisord.pid\n'
        printf '[include]\nfiles=%s/*.conf\n' $PROGRAMS
        program systemd "exec entrypoint.sh systemd $1" priority=1
        # sackd can replace itself only if it was started by its whole path.
        program "$1" "until [ -S $NOTIFY_SOCKET ]; do sleep 0.05; done; exec /usr/sbin/$1 --systemd $2" "${3:-}"
        if [ "$1" != slurmctld ]; then
            program sshd "mkdir -p /run/sshd && exec /usr/sbin/sshd -D -e ${SSHD_OPTIONS:-}"
            program sssd "exec sssd -i" startsecs=5
        fi
    } >/tmp/supervisord.conf
    exec supervisord -c /tmp/supervisord.conf
}

# The one kind of key that is quick to make.
make_host_key() { [ -e $HOST_KEY ] || ssh-keygen -q -t ed25519 -N '' -f $HOST_KEY; }

# Under --systemd a daemon reports to this socket, and replaces its process at each reconfigure. So it is stopped by name.
if [ "${1:-}" = systemd ]; then
    trap 'pkill -f "^[^ ]*$2[^ ]* --systemd"' TERM
    # A daemon also sends a pipe, and waits until it is closed. A plain read closes it, where socat would keep it.
    rm -f $NOTIFY_SOCKET && umask 0
    python3 -c "import socket
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind('$NOTIFY_SOCKET')
while listener.recv(4096): pass" &
    wait
    exit
fi

case $ROLE in
slurmctld) supervise slurmctld "$*" ;;
slurmd)
    mkdir -p /run/slurm /var/spool/slurmd
    make_host_key
    adoption=${PAM_SLURM_ADOPT_OPTIONS:-action_adopt_failure=deny action_generic_failure=deny}
    sed -i "/^@include common-account/i account required pam_slurm_adopt.so $adoption" /etc/pam.d/sshd
    # Like upstream's image, keep jobs within the pod's limits by reserving the rest of the machine.
    machine() { slurmd -C | sed -nE "1 s/.* $1=([0-9]+).*/\1/p"; }
    reserved=
    if ((${POD_CPUS:=0} > 0)); then
        cores=$((($(machine CPUs) - POD_CPUS) / $(machine ThreadsPerCore)))
        ((cores <= 0)) || reserved+=" CoreSpecCount=$cores"
    fi
    ((${POD_MEMORY:=0} == 0)) || reserved+=" MemSpecLimit=$(($(machine RealMemory) - POD_MEMORY))"
    # The last argument, --conf's, comes quoted for a shell.
    supervise slurmd "${SLURMD_OPTIONS:-} $*'$reserved'"
    ;;
login) make_host_key && supervise sackd "$SACKD_OPTIONS" user=slurm ;;
mariadb)
    # Debian's own default is another folder than the official image's.
    own=(--user=mysql --datadir=/var/lib/mysql)
    mkdir -p /run/mysqld /var/lib/mysql
    chown mysql: /run/mysqld /var/lib/mysql
    [ -d /var/lib/mysql/mysql ] || mariadb-install-db "${own[@]}" --skip-test-db >/dev/null
    cat >/run/mysqld/init.sql <<SQL
CREATE DATABASE IF NOT EXISTS $MARIADB_DATABASE;
GRANT ALL ON $MARIADB_DATABASE.* TO '$MARIADB_USER'@'%' IDENTIFIED BY '$MARIADB_PASSWORD';
SQL
    exec mariadbd "${own[@]}" --bind-address=0.0.0.0 --skip-name-resolve --init-file=/run/mysqld/init.sql "$@"
    ;;
slurmdbd) exec tini -g -- slurmdbd -D "$@" ;;
slurmrestd) exec tini -g -- slurmrestd "$@" ;;
pause) exec tini -- sleep infinity ;;
esac
