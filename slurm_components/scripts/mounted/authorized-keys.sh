#!/bin/sh
# sshd asks this for the keys of a user. Arguments: the user, and the fingerprint, type and text of the offered key.
if grep -qsxF -e "$1 $2" /etc/slurm-users/ssh-keys; then
    printf '%s %s\n' "$3" "$4"
elif ! cut -d: -f1 /etc/slurm-users/passwd | grep -qxF -e "$1" && command -v sss_ssh_authorizedkeys >/dev/null; then
    sss_ssh_authorizedkeys -- "$1" 2>/dev/null # a directory's, if sssd.conf has the service ssh
fi
exit 0
