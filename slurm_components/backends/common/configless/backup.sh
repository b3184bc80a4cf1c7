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

names() { ls | grep -E "^[0-9]{8}-[0-9]{6}$1\$" | sort; }

refuse() { echo "$*" >&2 && exit 3; }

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
    # slurmctld replaces each file as a whole. Status 1 means that one was replaced or went meanwhile.
    tar -czf "$name.partial/state.tar.gz" --exclude=lost+found -C /state . || [ $? = 1 ]
    tar -tzf "$name.partial/state.tar.gz" ./clustername >/dev/null
    mv "$name.partial" "$name"
    sync
    for old in $(names "${SUFFIX:-}" | sort -r | tail -n "+$((KEEP + 1))"); do
        # Each retry of a failed upgrade makes another, and only the first has the unconverted database.
        [ "${SUFFIX:-}" ] && [ "$(find "$old" -maxdepth 0 -mtime -7)" ] || rm -r "$old"
    done
    echo "Wrote $name. The claim has:" $(names '.*')
}

restore() {
    [ "$1" = latest ] && name=$(names '.*' | tail -n 1) || name=$1
    [ -f "$name/state.tar.gz" ] || refuse "There is no backup $1. The claim has:" $(names '.*')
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
        (cd /state/being-restored && ls -A | xargs -I% cp -a % ..)
        rm -r /state/being-restored
        restored="$restored state"
    fi
    [ "$restored" ] || refuse "Neither slurmctld's state nor the database is empty. Remove backup.restore, or empty them."
    echo "Restored from $name:$restored"
}

if [ $# = 0 ]; then back_up; else restore "$1"; fi
