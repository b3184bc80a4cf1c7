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

# supervisord stops its programs in turn, and idles for a second over each one that has ended already. A group is one turn.
stop_together() {
    local own names
    for own in /etc/supervisor{/conf.d,d.d}/zz-slurm-components.*; do
        # A program in two groups would run twice.
        if [[ ! -e $own ]] || grep -qs '^\[group:' "${own%/*}"/*; then continue; fi
        names=$(sed -nE 's/^\[program:(slurmd|sshd|sssd)\]$/\1/p' "${own%/*}"/*."${own##*.}" | sort -u | paste -sd,)
        printf '[group:worker]\nprograms=%s\n' "$names" >>"$own"
    done
}

is_trusted_at_once() { grep -qs startsecs=0 /etc/supervisor{/conf.d,d.d}/zz-slurm-components.*; }
