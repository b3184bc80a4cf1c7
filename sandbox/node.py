"""The first process of a one-node cluster, inside namespaces of its own.

Arguments: a socket that listens on the host's loopback, which it joins to the API server, the image
archive, and optionally the folder of the programs of Slinky's operator.
"""

import base64
import json
import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from sandbox import control_plane, crds, images
from sandbox.cache import run
from sandbox.control_plane import start, until

ADDRESS, PODS = "10.250.0.1", "10.252.0.0/24"
CONTROLLERS = ("cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids", "systemd")

_ISOLATE = f"""
mount --make-rprivate / && mount --make-rshared /
for folder in /run /var/log /var/lib /sys/fs/cgroup; do mount -t tmpfs sandbox $folder; done
hostname sandbox
ip link set lo up
ip link add node type bridge && ip address add {ADDRESS}/24 dev node && ip link set node up
ip route add default dev node
printf 'nameserver {ADDRESS}\\nsearch svc.cluster.local cluster.local\\noptions ndots:5\\n' >resolv.conf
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
_IPAM = {"type": "host-local", "subnet": PODS, "routes": [{"dst": "0.0.0.0/0"}]}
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
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "oomScoreAdj": 0,
    "resolvConf": "",
    "clusterDNS": [ADDRESS],
    "clusterDomain": "cluster.local",
    "volumePluginDir": "/run/volume-plugins",
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    "featureGates": {"KubeletInUserNamespace": True, "KubeletCrashLoopBackOffMax": True},
    "crashLoopBackOff": {"maxContainerRestartPeriod": "5s"},
}
_PROXY = f"""
    --proxy-mode=nftables --cluster-cidr={PODS} --oom-score-adj=0 --conntrack-max-per-core=0
    --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
"""
_COREFILE = f""".:53 {{
    bind {ADDRESS}
    kubernetes cluster.local in-addr.arpa {{
        kubeconfig kubeconfig sandbox
        pods insecure
        ttl 1
    }}
}}
"""


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with source, suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def _forward(listener: socket.socket) -> None:
    while True:
        outer = listener.accept()[0]
        inner = socket.create_connection(listener.getsockname())
        for pair in ((outer, inner), (inner, outer)):
            pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_pump, args=pair, daemon=True).start()


def _volumes() -> list[object]:
    """A default class with a pool of directories that anyone may write, as some provisioners give."""
    default = {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    items: list[object] = [
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": default,
            "provisioner": "kubernetes.io/no-provisioner",
        }
    ]
    for number in range(64):
        run("install", "-d", "-m", "777", path := f"/var/lib/volumes/{number}")
        spec = {
            "storageClassName": "standard",
            "capacity": {"storage": "100Gi"},
            "accessModes": ["ReadWriteOnce", "ReadWriteMany"],
            "hostPath": {"path": path},
        }
        items.append(
            {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": f"volume-{number}"}, "spec": spec}
        )
    return items


def _webhooks() -> object:
    authority = base64.b64encode(Path("tls.crt").read_bytes()).decode()
    hooks = [
        {
            "name": f"{kind}.{crds.SLINKY.group}",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {
                "url": f"https://127.0.0.1:9443/validate-slinky-slurm-net-v1beta1-{kind}",
                "caBundle": authority,
            },
            "rules": [
                {
                    "apiGroups": [crds.SLINKY.group],
                    "apiVersions": ["v1beta1"],
                    "operations": ["CREATE", "UPDATE"],
                    "resources": [f"{kind}s"],
                }
            ],
        }
        for kind in map(str.lower, crds.SLINKY.kinds)
    ]
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    return {**kind, "metadata": {"name": "slinky"}, "webhooks": hooks}


def _create(*items: object) -> None:
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    run("kubectl", "--cache-dir=cache", "create", "-f-", input=listed)


def _start_operator(folder: Path) -> None:
    _create(*crds.definitions("1.2.1"), _webhooks())
    run("install", "-D", "-t", "/run/k8s-webhook-server/serving-certs", "tls.crt", "tls.key")
    start("webhook", folder / "webhook", "--health-addr=:8082", env={**os.environ, "TMPDIR": "/run"})
    start("manager", folder / "manager")


def main(descriptor: str, archive: str, operator: str | None = None) -> None:
    listener = socket.socket(fileno=int(descriptor))
    port = listener.getsockname()[1]
    run("sh", "-ec", _ISOLATE)
    files = {
        "containerd.toml": _CONTAINERD,
        "/run/cni-conf/pods.conflist": json.dumps(
            {"cniVersion": "0.4.0", "name": "pods", "plugins": [{**_BRIDGE, "ipam": _IPAM}]}
        ),
        "kubelet.json": json.dumps(_KUBELET),
        "Corefile": _COREFILE,
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    start("containerd", "containerd", "--config=containerd.toml")
    until("containerd", Path("/run/containerd/containerd.sock").exists)
    importing = start("images", "ctr", "--namespace=k8s.io", "images", "import", archive)
    control_plane.write_credentials(port, ADDRESS, "10.251.0.1")
    kubelet_access = (
        "--kubelet-client-certificate=tls.crt",
        "--kubelet-client-key=tls.key",
        "--kubelet-preferred-address-types=InternalIP",
    )
    control_plane.start_all(port, f"--advertise-address={ADDRESS}", *kubelet_access)
    os.environ["KUBECONFIG"] = str(Path("kubeconfig").resolve())
    _create(*_volumes())
    start("kube-scheduler", "kube-scheduler", "--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0")
    start("kube-proxy", "kube-proxy", "--kubeconfig=kubeconfig", *_PROXY.split())
    start("coredns", "coredns")
    if operator:
        _start_operator(Path(operator))
    importing.wait()
    start("kubelet", "kubelet", "--config=kubelet.json", "--kubeconfig=kubeconfig", f"--node-ip={ADDRESS}")
    until("the node", lambda: control_plane.answers("wait", "--for=condition=Ready", "node/sandbox", "--timeout=5s"))
    threading.Thread(target=_forward, args=(listener,), daemon=True).start()
    Path("ready").touch()
    while True:
        os.wait()  # as process 1, it inherits every orphan


if __name__ == "__main__":
    main(*sys.argv[1:])
