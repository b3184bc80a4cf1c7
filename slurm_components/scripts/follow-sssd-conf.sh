#!/bin/sh
# sssd reads its file once, and a file that is mounted alone never changes. So this keeps a copy, and restarts sssd.
given=$1 target=$2

version() { cat "$given" /etc/sssd/certs/* 2>/dev/null | cksum; }
copy() { loaded=$(version) && install -D -m 600 "$given" "$target"; }
# $$ is the hook's shell, which has ended by then.
signal() { read -r own _ </proc/self/stat && pkill "-$1" --exact --ns "$own" --nslist mnt sssd; }

copy || exit
while sleep 2; do
    [ "$(version)" = "$loaded" ] && continue
    # supervisord starts it again only after a failure, and not at all once it has failed on an earlier file.
    copy && signal KILL
    sleep 5
    signal 0 || sssd --daemon
done </dev/null >/dev/null 2>&1 &
