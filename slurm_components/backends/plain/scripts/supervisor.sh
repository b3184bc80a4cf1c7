# A daemon replaces its process at each reconfigure. Within its first second, supervisord would take that for a failed
# start and run a second one, which takes the socket of Slurm's commands away from the first before it dies.
trust_at_once() {
    local programs=/etc/supervisor/conf.d
    if grep -qsxF "[program:$1]" $programs/*.conf; then
        printf '[program:%s]\nstartsecs=0\n' "$1" >$programs/zz-slurm-components.conf
    fi
}
