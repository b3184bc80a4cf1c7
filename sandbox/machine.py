"""One machine of the sandbox: its own namespaces and cgroups, with containerd, kube-proxy and a kubelet.

As a program it is the first process of a further machine. Arguments: its number, and the image archive.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from sandbox import images
from sandbox.cache import run
from sandbox.control_plane import start, until

FIRST = 1
"""The machine that also has the control plane, the DNS and the volumes."""
CONTROLLERS = ("cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids", "systemd")
_CGROUPS = Path("/sys/fs/cgroup")
VOLUMES = "/var/lib/volumes"
"""Every machine sees the same files here, so that a claim can be ReadWriteMany."""


def name(number: int) -> str:
    return "sandbox" if number == FIRST else f"sandbox-{number}"


def address(number: int) -> str:
    return f"10.250.0.{number}"


def pod_network(number: int) -> str:
    return f"10.252.{number}.0/24"


_ISOLATE = f"""
for folder in /run /var/log /var/lib /sys/fs/cgroup; do mount -t tmpfs sandbox $folder; done
mkdir {VOLUMES} && mount --bind "$1" {VOLUMES}
hostname "$2"
ip link set lo up
echo 1 >/proc/sys/net/ipv4/ip_forward
printf 'nameserver {address(FIRST)}\\nsearch svc.cluster.local cluster.local\\noptions ndots:5\\n' >resolv.conf
# On some hosts that file is a link into /run, which is empty now.
mkdir -p "$(dirname "$(realpath -m /etc/resolv.conf)")"
[ -e /etc/resolv.conf ] || touch /etc/resolv.conf
mount --bind resolv.conf /etc/resolv.conf
# The kubelet insists on these values, so it is shown copies and the host keeps its own.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \\
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    copy=$(mktemp -p /run) && echo ${{setting#*=}} >$copy && mount --bind $copy /proc/sys/${{setting%=*}}
done
if grep -q :memory: /proc/self/cgroup; then
    for name in {" ".join(CONTROLLERS)}; do
        mkdir /sys/fs/cgroup/$name
        mount -t cgroup -o $(echo $name | sed s/systemd/none,name=systemd/) cgroup /sys/fs/cgroup/$name
    done
else
    mount -t cgroup2 cgroup /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir init
    for process in 1 $$; do echo $process >init/cgroup.procs; done
    for name in $(cat cgroup.controllers); do echo +$name >cgroup.subtree_control; done
fi
"""

_CONTAINERD = f"""\
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{images.PAUSE}"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "/run/cni-conf" }}
[plugins."io.containerd.internal.v1.opt"]
path = "/run/containerd-opt"
"""
_BRIDGE = {"type": "bridge", "bridge": "pods", "isGateway": True, "hairpinMode": True}
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {
        "anonymous": {"enabled": False},
        "webhook": {"enabled": False},
        "x509": {"clientCAFile": "tls.crt"},
    },
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "cgroupfs",
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "oomScoreAdj": 0,
    "resolvConf": "",
    "clusterDNS": [address(FIRST)],
    "clusterDomain": "cluster.local",
    "volumePluginDir": "/run/volume-plugins",
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    "featureGates": {"KubeletInUserNamespace": True, "KubeletCrashLoopBackOffMax": True},
    "crashLoopBackOff": {"maxContainerRestartPeriod": "5s"},
}
_PROXY = """
    --proxy-mode=nftables --cluster-cidr=10.252.0.0/16 --oom-score-adj=0 --conntrack-max-per-core=0
    --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
"""


def has_cgroup_v2() -> bool:
    return (_CGROUPS / "cgroup.controllers").exists()


def new_cgroups(own_name: str) -> list[Path]:
    """One in each hierarchy. A machine sees them as the roots."""
    if has_cgroup_v2():
        controllers = (_CGROUPS / "cgroup.controllers").read_text().split()
        (_CGROUPS / "cgroup.subtree_control").write_text(" ".join(f"+{each}" for each in controllers))
        (_CGROUPS / own_name).mkdir()
        return [_CGROUPS / own_name]
    own = dict(re.findall(r"(?m)^\d+:(?:name=)?(.*?):/(.*)$", Path("/proc/self/cgroup").read_text()))
    folders = [_CGROUPS / each / own[each] / own_name for each in CONTROLLERS if each in own]
    for folder in folders:
        folder.mkdir()
        for setting in ("cpuset.cpus", "cpuset.mems"):
            if (folder / setting).exists():
                (folder / setting).write_text((folder.parent / setting).read_text())
    return folders


def power_on(log: str, cgroups: list[Path], *arguments: object, **options: Any) -> "subprocess.Popen[bytes]":
    """Runs Python with these arguments in new namespaces. Killing the returned process ends all of the machine's."""
    namespaces = ("--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc")
    # Only from inside, since cgroup v2 would give the machine no controllers while a process of the host is among its.
    enter = [f"echo 0 >{shlex.quote(str(folder / 'cgroup.procs'))}" for folder in cgroups]
    script = "; ".join([*enter, 'exec unshare --cgroup "$@"'])
    return start(log, "unshare", *namespaces, "sh", "-ec", script, "-", sys.executable, *arguments, **options)


def await_network_namespace(process: "subprocess.Popen[bytes]") -> None:
    own = Path("/proc/self/ns/net").readlink()
    until("its network namespace", lambda: Path(f"/proc/{process.pid}/ns/net").readlink() != own)


def isolate(number: int, volumes: Path) -> None:
    run("mount", "--make-rshared", "/")
    run("sh", "-ec", _ISOLATE, "-", volumes, name(number))


def start_runtime(number: int, archive: str) -> "subprocess.Popen[bytes]":
    """Returns the process that imports the images. `archive` may also be containerd's folder, with the images in it."""
    addresses = {"type": "host-local", "subnet": pod_network(number), "routes": [{"dst": "0.0.0.0/0"}]}
    network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [{**_BRIDGE, "ipam": addresses}]}
    Path("/run/cni-conf").mkdir()
    Path("/run/cni-conf/pods.conflist").write_text(json.dumps(network))
    Path("containerd.toml").write_text(_CONTAINERD)
    is_imported = Path(archive).is_dir()
    start("containerd", "containerd", "--config=containerd.toml", *[f"--root={archive}"] * is_imported)
    until("containerd", Path("/run/containerd/containerd.sock").exists)
    return start("images", "ctr", "--namespace=k8s.io", "images", *(["list"] if is_imported else ["import", archive]))


def join(number: int) -> None:
    """The current folder must have the files kubeconfig and tls.crt."""
    Path("kubelet.json").write_text(json.dumps(_KUBELET | {"cgroupsPerQOS": has_cgroup_v2()}))
    start("kube-proxy", "kube-proxy", "--kubeconfig=kubeconfig", *_PROXY.split())
    start("kubelet", "kubelet", "--config=kubelet.json", "--kubeconfig=kubeconfig", f"--node-ip={address(number)}")


def main(given: str, archive: str) -> None:
    number, first = int(given), Path.cwd().parent
    run("umount", "--lazy", "/run", "/var/lib")  # or the first machine's containers would stay mounted here
    isolate(number, first / "volumes")
    until("the network cable", lambda: "eth0" in run("ip", "link"))
    run("ip", "address", "add", f"{address(number)}/24", "dev", "eth0")
    run("ip", "link", "set", "eth0", "up")
    run("ip", "route", "add", "default", "via", address(FIRST))
    config = json.loads((first / "kubeconfig").read_text().replace("127.0.0.1", address(FIRST)))
    config["clusters"][0]["cluster"]["certificate-authority"] = "tls.crt"
    Path("kubeconfig").write_text(json.dumps(config))
    Path("tls.crt").write_bytes((first / "tls.crt").read_bytes())
    start_runtime(number, archive).wait()
    join(number)
    while True:
        os.wait()  # as process 1, it inherits every orphan


if __name__ == "__main__":
    main(*sys.argv[1:])
