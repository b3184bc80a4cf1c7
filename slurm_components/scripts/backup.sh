#!/bin/sh
# Copies /state and the database to a new folder of /backups, or restores the backup that RESTORE names.
# OVERWRITE may list `state` and `database`. Without it, a restore fills only those of the two that are empty.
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

# Not the files that slurmctld is still writing, nor their earlier versions, nor the library's own.
state_files() {
    (cd /state && find . \( -name lost+found -o -path './.*' \) -prune -o -type f ! -name '*.new' ! -name '*.old' -print)
}

# tar's status cannot tell a file that slurmctld has removed meanwhile from one that it could not read. So the copy
# must hold each file that is there both before and after it.
copy_state() {
    state_files >"$1.before" || return
    (cd /state && find . -mindepth 1 -maxdepth 1 ! -name lost+found ! -name '.*' -exec tar -czf "/backups/$1" {} +) || true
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

is_overwritten() { echo "${OVERWRITE:-}" | grep -qw "$1"; }

wants_database() {
    [ "${DB_HOST:-}" ] && [ -f "$name/database.sql.gz" ] || return
    until tables=$(database mariadb --batch --skip-column-names --execute='show tables'); do sleep 2; done
    # The mark tells a half-restored database from one that slurmdbd has filled.
    is_overwritten database || [ ! "$tables" ] || echo "$tables" | grep -qx being_restored
}

restore_database() {
    # slurmdbd stands still, perhaps with a lock.
    others='select id from information_schema.processlist where db = database() and id != connection_id()'
    for id in $(database mariadb --batch --skip-column-names --execute="$others"); do
        database mariadb --execute="kill $id" || true
    done
    # A database that cannot be read is what a restore is for.
    if [ "$tables" ] && ! echo "$tables" | grep -qx being_restored; then
        database mariadb-dump --single-transaction --no-tablespaces | gzip >.before-restore.sql.gz
    fi
    database mariadb --execute='create table if not exists being_restored (mark int)'
    for table in $(echo "$tables" | grep -vx being_restored); do
        printf "drop view if exists \`%s\`; drop table if exists \`%s\`;\n" "$table" "$table"
    done | database mariadb --init-command='set foreign_key_checks = 0'
    gzip -dc "$name/database.sql.gz" | database mariadb
    database mariadb --execute='drop table being_restored'
}

# agent/restore.py says what becomes of these files.
restore_state() {
    cp "$name/state.tar.gz" /state/.restore.partial
    sync
    is_overwritten state && target=.restore.staged || target=.restore.tar.gz
    mv /state/.restore.partial "/state/$target"
}

restore() {
    [ "$1" = latest ] && name=$(names '.*' | tail -n 1) || name=$1
    [ -f "$name/state.tar.gz" ] || refuse "There is no backup $1. The claim has: $(names '.*' | xargs)"
    gzip -t "$name"/*.gz || refuse "The backup $name is damaged. The claim has: $(names '.*' | xargs)"
    if [ "${OVERWRITE:-}" = database ]; then
        wants_database || refuse "The backup $name has no database that this cluster could take."
        # It holds the cluster's id, and slurmctld stops at a database with another.
        [ "$(tar -xzOf "$name/state.tar.gz" ./clustername)" = "$(cat /state/clustername)" ] ||
            refuse "The backup $name is of an earlier cluster, so its database needs its state. Restore both."
    fi
    restored=
    if wants_database; then
        restore_database
        restored=" database"
    fi
    if is_overwritten state || [ ! -e /state/clustername ]; then
        restore_state
        restored="$restored state"
    fi
    [ "$restored" ] || refuse "Neither slurmctld's state nor the database is empty. Remove backup.restore," \
        "and to overwrite them run: slurm-components restore $1"
    echo "Restored from $name:$restored"
}

if [ "${RESTORE:-}" ]; then restore "$RESTORE"; else back_up; fi
