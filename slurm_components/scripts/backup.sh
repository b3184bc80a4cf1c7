#!/bin/sh
# `backup.sh` copies /state and the database to a new folder of /backups. `backup.sh NAME` restores one.
set -eu
umask 077
cd /backups

# Like slurmdbd, the client takes the server's certificate as it is.
database() {
    program=$1 && shift
    "$program" --skip-ssl-verify-server-cert --host="$DB_HOST" --port="$DB_PORT" --user="$DB_USER" "$@" "$DB_NAME"
}

names() { printf '%s\n' * | grep -E "^[0-9]{8}-[0-9]{6}$1\$" | sort; }

refuse() { echo "$*" >&2 && exit 3; }

# Not the files that slurmctld is still writing, nor their earlier versions, nor the baton that its pods pass.
state_files() {
    (cd /state && find . \( -name lost+found -o -name '.baton*' \) -prune -o -type f ! -name '*.new' ! -name '*.old' -print)
}

# tar's status cannot tell a file that slurmctld has removed meanwhile from one that it could not read. So the copy
# must hold each file that is there both before and after it.
copy_state() {
    state_files >"$1.before" || return
    (cd /state && find . -mindepth 1 -maxdepth 1 ! -name lost+found ! -name '.baton*' -exec tar -czf "/backups/$1" {} +) || true
    tar -tzf "$1" >"$1.copied" && grep -qx ./clustername "$1.copied" || return
    state_files >"$1.after" || return
    missing=$(sort "$1.before" "$1.after" | uniq -d | sort - "$1.copied" "$1.copied" | uniq -u)
    rm "$1.before" "$1.after" "$1.copied"
    [ ! "$missing" ] || { echo "The copy lacks: $missing" >&2 && return 1; }
}

back_up() {
    name=$(date -u +%Y%m%d-%H%M%S)${SUFFIX:-}
    find . -maxdepth 1 -name '*.partial' -mmin +120 -exec rm -r {} +
    mkdir "$name.partial"
    trap 'rm -rf "$name.partial"' EXIT
    # The database comes first, so that the state has used every job id in it.
    if [ "${DB_HOST:-}" ] && [ ! "${WITHOUT_DATABASE:-}" ]; then
        database mariadb-dump --single-transaction --no-tablespaces --result-file="$name.partial/database.sql"
        gzip "$name.partial/database.sql"
    fi
    tries=0
    until copy_state "$name.partial/state.tar.gz"; do
        [ $((tries += 1)) -lt 5 ] || { echo "The state could not be copied whole." >&2 && exit 1; }
        sleep 1
    done
    mv "$name.partial" "$name"
    sync
    for old in $(names "${SUFFIX:-}" | sort -r | tail -n "+$((KEEP + 1))"); do
        # Each retry of a failed upgrade makes another, and only the first has the unconverted database.
        [ "${SUFFIX:-}" ] && [ "$(find "$old" -maxdepth 0 -mtime -7)" ] || rm -r "$old"
    done
    echo "Wrote $name. The claim has: $(names '.*' | xargs)"
}

restore() {
    [ "$1" = latest ] && name=$(names '.*' | tail -n 1) || name=$1
    [ -f "$name/state.tar.gz" ] || refuse "There is no backup $1. The claim has: $(names '.*' | xargs)"
    restored=
    if [ "${DB_HOST:-}" ] && [ -f "$name/database.sql.gz" ]; then
        until tables=$(database mariadb --batch --execute='show tables'); do sleep 2; done
        # The mark tells a half-restored database from one that slurmdbd has filled.
        if [ ! "$tables" ] || echo "$tables" | grep -qx being_restored; then
            gzip -t "$name/database.sql.gz"
            database mariadb --execute='create table if not exists being_restored (mark int)'
            gzip -dc "$name/database.sql.gz" | database mariadb
            database mariadb --execute='drop table being_restored'
            restored="$restored database"
        fi
    fi
    if [ ! -e /state/clustername ] || [ -e /state/being-restored ]; then
        mkdir -p /state/being-restored
        tar -xzf "$name/state.tar.gz" -C /state/being-restored
        find /state/being-restored -mindepth 1 -maxdepth 1 -print0 | xargs -0 -I% cp -a % /state
        rm -r /state/being-restored
        restored="$restored state"
    fi
    [ "$restored" ] || refuse "Neither slurmctld's state nor the database is empty. Remove backup.restore, or empty them."
    echo "Restored from $name:$restored"
}

if [ $# = 0 ]; then back_up; else restore "$1"; fi
