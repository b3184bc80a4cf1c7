"""A laptop with a real SSH client, and a directory of users."""

import subprocess
from contextlib import contextmanager

from sandbox import toolchain
from tests.support import eventually

IMAGE = "docker.io/library/alpine:3.22"
HOME = {"home": {"path": "/home", "size": "1Gi"}}
LOGIN = "hpc-login-main"
SSSD_CONF = """[sssd]
domains = site
services = nss, pam, ssh

[domain/site]
id_provider = ldap
auth_provider = none
ldap_uri = ldap://directory
ldap_search_base = dc=site
ldap_id_use_start_tls = false
ldap_user_ssh_public_key = description
"""
_SLAPD = """cd /tmp && mkdir database
printf 'include /etc/ldap/schema/%s.schema\\n' core cosine nis >slapd.conf
printf '%s\\n' 'modulepath /usr/lib/ldap' 'moduleload back_mdb' 'database mdb' 'suffix dc=site' 'directory database' \\
    >>slapd.conf
echo "$1" | slapadd -f slapd.conf
ulimit -n 1024
exec slapd -f slapd.conf -d 0 -h ldap:///"""
_ENTRIES = """dn: dc=site
objectClass: domain

dn: cn={name},dc=site
objectClass: posixGroup
gidNumber: {uid}

dn: uid={name},dc=site
objectClass: account
objectClass: posixAccount
cn: {name}
uidNumber: {uid}
gidNumber: {uid}
homeDirectory: /home/{name}
loginShell: /bin/bash
description: {key}
"""


def _run_pod(site, name, *command):
    site.cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": site.namespace}})
    eventually(lambda: site.kubectl("run", name, f"--image={IMAGE}", "--command", "--", *command))
    site.kubectl("wait", "--for=condition=Ready", f"pod/{name}", "--timeout=120s")


def run_directory(site, name, uid, key):
    """OpenLDAP, with one user."""
    _run_pod(site, "directory", "sh", "-ec", _SLAPD, "-", _ENTRIES.format(name=name, uid=uid, key=key))
    site.kubectl("expose", "pod", "directory", "--port=389")


class Laptop:
    """It trusts only the host keys of the output `known_hosts`."""

    def __init__(self, site):
        self._site = site
        _run_pod(site, "laptop", "tini", "--", "sleep", "infinity")

    def _run(self, *command, stdin=None):
        return self._site.kubectl("exec", "--stdin", "laptop", "--", *command, stdin=stdin or "").strip()

    def public_key(self, name):
        script = '[ -e "$0" ] || ssh-keygen -q -t ed25519 -N "" -f "$0"; cat "$0.pub"'
        return self._run("sh", "-ec", script, f"/tmp/{name}")

    def trust(self):
        self._run("tee", "/tmp/known_hosts", stdin=self._site.outputs()["known_hosts"] + "\n")

    def _command(self, user, host, key):
        settings = ("BatchMode=yes", "StrictHostKeyChecking=yes", "UserKnownHostsFile=/tmp/known_hosts")
        options = [f"-o{each}" for each in (*settings, "LogLevel=error", "ConnectTimeout=10")]
        ssh = ["ssh", *options, f"-i/tmp/{key or user}", f"-l{user}"]
        return [*ssh, *[f"-oProxyCommand={' '.join(ssh)} -W %h:%p {LOGIN}"] * (host != LOGIN), host]

    def ssh(self, user, command, *options, host=LOGIN, key=None):
        *ssh, host = self._command(user, host, key)
        return self._run("timeout", "90", *ssh, *options, host, command)

    def is_refused(self, user, **how):
        *ssh, host = self._command(user, how.get("host", LOGIN), how.get("key"))
        return self._run("sh", "-c", '"$@" >/dev/null 2>&1; echo $?', "-", *ssh, host, "true") == "255"

    @contextmanager
    def session(self, user, command):
        """With a terminal. It has begun once the command has printed a line."""
        *ssh, host = self._command(user, LOGIN, None)
        cluster = self._site.cluster
        kubectl = [toolchain.kubernetes() / "kubectl", f"--kubeconfig={cluster.kubeconfig}"]
        kubectl += [f"--cache-dir={cluster.kubeconfig.parent / 'cache'}", f"--namespace={self._site.namespace}"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        words = [*kubectl, "exec", "--stdin", "laptop", "--", *ssh, "-tt", host, command]
        with subprocess.Popen(words, text=True, **pipes) as process:
            try:
                process.first_line = process.stdout.readline().strip()
                yield process
            finally:
                process.kill()
