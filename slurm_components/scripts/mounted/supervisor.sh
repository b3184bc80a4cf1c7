# shellcheck shell=bash
# A daemon replaces its process at each reconfigure. Within its first second, supervisord would take that for a failed
# start and run a second one, which takes the socket of Slurm's commands away from the first before it dies.
trust_at_once() {
    local file
    # Ubuntu's files, and Rocky Linux's. Of two values, supervisord takes that of the file whose name comes last.
    for file in /etc/supervisor/conf.d/*.conf /etc/supervisord.d/*.ini; do
        if grep -qsxF "[program:$1]" "$file"; then
            printf '[program:%s]\nstartsecs=0\n' "$1" >"${file%/*}/zz-slurm-components.${file##*.}"
        fi
    done
}

is_trusted_at_once() { grep -qs startsecs=0 /etc/supervisor{/conf.d,d.d}/zz-slurm-components.*; }
