#!/bin/sh
# What a rehearsal's pod runs. $1 says which daemon reads the files. $2 is a file for what went wrong,
# and the exit status is 0 unless that is certain to fail in the real cluster too.
# shellcheck disable=SC2013,SC2016
given=${0%/*} daemon=$1 log=/run/rehearsal.log
exec 3>&1 >"$2" 2>&1

fail() {
    grep -E 'error|fatal' $log | head -c 3500 | grep . || tail -n 10 $log
    exit 1
}

check_hook() {
    hook=$1
    set -f
    for interpreter in $(sed -n '1s/^#!//p' "$hook"); do
        case $interpreter in */env | -* | *=*) ;; *) break ;; esac
    done
    command -v "$interpreter" >/dev/null || { echo "$hook: $interpreter: not found" && return 1; }
    case ${interpreter##*/} in
    bash) set -- "$interpreter" -O extglob -n ;;
    sh | dash | ksh | zsh) set -- "$interpreter" -n ;;
    *) return 0 ;;
    esac
    # The kernel passes all that follows the first word as one argument, so the first line is run by itself.
    head -n 1 "$hook" >/etc/slurm/first-line && chmod +x /etc/slurm/first-line
    /etc/slurm/first-line </dev/null >$log 2>&1 || { echo "$hook: its first line fails: $(head -n 1 $log)" && return 1; }
    # A shell never reads what follows an exit.
    "$@" "$hook" 2>$log || sed '/^exit\b/q' "$hook" | "$@" 2>/dev/null || { cat $log && return 1; }
}

is_alive() { kill -0 "$pid" 2>/dev/null && ! grep -qE 'fatal:|retrying in 1sec' $log; }

# Starts the daemon, and returns once the command succeeds.
start_until() {
    probe=$1 deadline=$(($(date +%s) + 45))
    shift
    : >$log
    "$@" >>$log 2>&1 &
    pid=$!
    until eval "$probe" >/dev/null 2>&1; do
        is_alive || fail
        [ "$(date +%s)" -lt $deadline ] || { echo "$daemon neither answered nor stopped" && exit 0; }
        sleep 0.1
    done
}

# The site's own policy may refuse the job, so only a slurmctld that dies of it fails the rehearsal.
submit() {
    # The plugins of Slurm's commands need be only in the images in which users work.
    { grep -ivE '^\s*(CliFilterPlugins|PlugStackConfig)' slurm.conf && echo PlugStackConfig=/dev/null; } >client.conf
    partition=$(sinfo --all --noheader --format='%P %a' | sort | awk '$2 == "up" && (!p || /\*/) {p = $1} END {print p}')
    [ "$partition" ] || return 0
    echo submitting >>$log
    SLURM_CONF=$PWD/client.conf timeout 20 sbatch --hold --partition="${partition%\*}" --time=1 --mem=1M \
        --chdir=/ --output=/dev/null --wrap=true >/run/submission 2>&1 ||
        grep -qE 'node configuration is not available|can not be satisfied|More processors|group not permitted' /run/submission ||
        { echo "The test job was refused:" && tail -n 3 /run/submission; }
    sed '1,/^submitting$/d' $log | grep -E 'error: .*\.lua:[0-9]+:' | head -n 1
}

cd "$given" || exit
for hook in hook-*; do
    [ ! -e "$hook" ] || (check_hook "$hook") || exit 1
done

[ -e file-slurm.conf ] || [ -e file-slurmdbd.conf ] || exit 0
for file in file-*; do install -m 700 "$file" "/etc/slurm/${file#file-}"; done
cd /etc/slurm || exit
for key in slurm.key jwt.key; do head -c 1024 /dev/urandom >$key; done
for file in slurm.conf cgroup.conf; do echo '#' >/etc/slurm-profile/$file; done
chmod 600 ./*.key ./*.conf
export SLURM_CONF=/etc/slurm/slurm.conf
[ "$daemon" != queue ] || exec python3 -B -m agent.state_copy /etc/slurm "$3" >&3 # $3 has the real state
command -v "$daemon" >/dev/null || exit 0 # the image's entry point knows where it is

case $daemon in
slurmctld)
    mkdir -p /run/slurmctld
    start_until 'grep -q "Running as primary" $log && timeout 2 scontrol ping' slurmctld -D -c -v
    said=$(submit)
    sleep 0.2 # some plugins load after the first answer
    is_alive || fail
    printf %s "$said"
    ;;
slurmdbd) start_until 'grep -q "database must be up" $log' slurmdbd -D -v ;;
sbatch) timeout -s KILL 20 sbatch --version >$log 2>&1 || fail ;;
esac
