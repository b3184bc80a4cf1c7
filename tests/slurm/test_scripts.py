"""Scripts whose faults show only with certain tools or hardware, among the images' own programs."""

import re

import pytest

from tests import slurmctld
from tests.support import ROOT, SOPERATOR, rendered, stack

SCRIPTS = ROOT / "slurm_components" / "scripts"
AS_ROOT = "user=0:0"


def run(command, script, hardware=AS_ROOT):
    """The script is /etc/given/script."""
    return slurmctld.in_image(f"({command}) 2>&1 || exit 3", {"given": {"script": script}}, hardware)


@pytest.mark.parametrize("tools", ["", "mkdir /run/bin && busybox --install -s /run/bin && PATH=/run/bin"])
@pytest.mark.parametrize(("mode", "is_whole"), [("600", True), ("000", False)])
def test_a_backup_that_lacks_a_file_fails(tools, mode, is_whole):
    script = (SCRIPTS / "backup.sh").read_text()
    command = f"""{tools}
    mkdir -p /run/backups /run/state/hash.1 && cd /run/state && touch clustername hash.1/script && chmod {mode} hash.1/*
    KEEP=1 sh /etc/given/script && tar -tzf /run/backups/*/state.tar.gz && exit
    echo left: $(ls /run/backups); false"""
    has_passed, said = run(command, re.sub('(?<=[ "])/(state|backups)', r"/run/\1", script), hardware="")
    assert has_passed == is_whole, said
    assert "./hash.1/script" in said
    assert is_whole or said.endswith("left:\n")


@pytest.mark.parametrize(("count", "may_start"), [(1, False), (2, True)])
def test_a_privileged_worker_starts_only_with_all_of_its_machines_gpus(count, may_start):
    script = (SCRIPTS / "own-all-gpus.sh").read_text()
    has_passed, said = run(f"/etc/given/script {count}", script, slurmctld.GPUS)
    assert has_passed == may_start
    assert may_start or "has 2 GPUs, and the worker only 1" in said


@pytest.mark.parametrize(
    ("gres", "answer", "reason"),
    [
        ("(null)", None, ""),
        ("gpu:0", None, ""),
        ("gpu:h100:8(S:0-1)", None, "this node has GPUs, but no nvidia-smi"),
        ("gpu:2", "echo 0, 0; echo 1, [N/A]", ""),
        ("gpu:2", "echo 0, 0; echo 1, 3", "GPU 1 has 3 uncorrected ECC errors"),
        ("gpu:2", "echo lost; exit 9", "nvidia-smi fails: lost"),
    ],
)
def test_the_gpu_health_check_finds_nvidia_smi_where_gke_has_it_or_fails(gres, answer, reason):
    programs = {"bin/scontrol": f"echo '   Gres={gres}'"} | ({"nvidia/bin/nvidia-smi": answer} if answer else {})
    command = "cd /usr/local; mkdir -p bin nvidia/bin; PATH=/usr/local/bin:$PATH\n"
    command += "".join(
        f"cat >{name} <<'END'\n#!/bin/sh\n{text}\nEND\nchmod +x {name}\n" for name, text in programs.items()
    )
    script = (ROOT / "stacks" / "base" / "scripts" / "gpu-health.sh").read_text()
    has_passed, said = run(f"{command}/etc/given/script", script, f"{AS_ROOT}; mount -t tmpfs tmpfs $root/usr/local")
    assert (has_passed, said.strip()) == (not reason, reason)


UBUNTU, ROCKY_LINUX = "/etc/supervisor/conf.d/image.conf", "/etc/supervisord.d/image.ini"
SLURMD = "[program:slurmd]\ncommand=sleep 9\nstartsecs=7\n"
NAMES_ITS_GROUP = "[program:sshd]\ncommand=sh -c 'echo ran in $SUPERVISOR_GROUP_NAME >>/run/said; exec sleep 9'\n"


def supervised(file, programs, functions, last_line):
    """What supervisord says, up to `last_line`, after these functions of supervisor.sh have run."""
    folder, suffix = file.rpartition("/")[0], file.rpartition(".")[2]
    command = f"""mkdir -p {folder} && cat >{file} <<'END'\n{programs}END
    printf '[supervisord]\\nnodaemon=true\\nlogfile=/run/log\\npidfile=/run/pid\\n' >/run/main
    printf '[include]\\nfiles={folder}/*.{suffix}\\n' >>/run/main
    bash -euc '. /etc/given/script; {functions}' || exit
    TMPDIR=/run supervisord -c /run/main >>/run/said 2>&1 &
    until grep -qs '{last_line}' /run/said; do kill -0 $! || exit; sleep 0.1; done; cat /run/said"""
    return run(command, (SCRIPTS / "mounted" / "supervisor.sh").read_text())[1]


@pytest.mark.parametrize("file", [UBUNTU, ROCKY_LINUX])
def test_supervisord_takes_a_daemon_for_started_at_once(file):
    functions = "! is_trusted_at_once && trust_at_once slurmd && is_trusted_at_once"
    assert "than 0 seconds" in supervised(file, SLURMD, functions, "RUNNING")


@pytest.mark.parametrize("file", [UBUNTU, ROCKY_LINUX])
@pytest.mark.parametrize(("own_group", "group"), [("", "worker"), ("[group:site]\nprograms=sshd\n", "site")])
def test_a_workers_programs_are_one_group_unless_the_image_has_groups(file, own_group, group):
    programs = SLURMD + NAMES_ITS_GROUP + own_group
    said = supervised(file, programs, "trust_at_once slurmd; stop_together", "sshd entered RUNNING")
    assert re.findall(r"ran in (\w+)", said) == [group]


def test_on_soperator_sssd_fails_its_probe_once_its_file_has_changed(tmp_path):
    objects = rendered(tmp_path, stack(SOPERATOR | {"sssd": {"conf": {"secret": "sssd", "key": "sssd.conf"}}}))
    [probe] = {
        item["spec"]["sssd"]["livenessProbe"]["exec"]["command"][-1]
        for (kind, _), item in objects.items()
        if kind == "NodeSet"
    }
    command = "mkdir /etc/sssd; for v in a a b; do echo $v >/etc/sssd/sssd.conf; sh /etc/given/script; echo $?; done"
    assert run(command, probe, f"{AS_ROOT}; mount -t tmpfs tmpfs $root/tmp")[1].split() == ["0", "0", "1"]


@pytest.mark.parametrize(
    ("host", "sources", "is_gone"),
    [("hpc-controller", "files", True), ("hpc-controller", "files dns", False), ("127.0.0.9", "files", False)],
    ids=["no such name", "no answer", "an address"],
)
def test_a_worker_takes_only_a_name_that_does_not_exist_for_a_destroyed_cluster(host, sources, is_gone):
    """Nothing listens on port 53."""
    command = f"""echo 127.0.0.2 kubernetes.default >>/etc/hosts; echo nameserver 127.0.0.1 >/etc/resolv.conf
    echo hosts: {sources} >/etc/nsswitch.conf; python3 /etc/given/script {host}"""
    assert run(command, (SCRIPTS / "mounted" / "is_gone.py").read_text()) == (is_gone, "")
