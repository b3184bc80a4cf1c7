"""A machine with only cgroup v2, for a host that has v1: Debian under QEMU's software emulation.

It is a host of its own, which runs one machine of the sandbox as any host with cgroup v2 does. It shares no file with
the other machines, and so no volume. As a program it is that host's first process. Argument: the machine's number.
"""

import os
import subprocess
import sys
import tarfile
from functools import partial
from pathlib import Path

from sandbox import images, machine, toolchain
from sandbox.cache import MissingError, cached, debian, run
from sandbox.control_plane import start, until

_PACKAGES = "linux-image-cloud-amd64 kmod containerd runc containernetworking-plugins nftables iproute2 python3 mount"
_IMAGES = "/images"
_INIT = """#!/bin/sh -e
export PATH=/usr/local/bin:/usr/sbin:/usr/bin PYTHONPATH=/given
mount -t cgroup2 cgroup /sys/fs/cgroup && mount -t tmpfs sandbox /var/lib
mkdir -p /given/volumes && tar -xf /dev/vdb -C /given
exec python3 -m sandbox.emulated_machine "$@"
"""


def _import_images(archive: str, into: Path, scratch: Path) -> None:
    """Here, since it would take minutes under emulation."""
    socket, settings = scratch / "socket", scratch / "containerd.toml"
    unused = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
    settings.write_text(f"version = 2\ndisabled_plugins = {unused}\n")
    places = (f"--config={settings}", f"--root={into}", f"--state={scratch / 'state'}", f"--address={socket}")
    with start(str(scratch / "containerd"), "containerd", *places) as daemon:
        try:
            until("containerd", socket.exists)
            run("ctr", f"--address={socket}", "--namespace=k8s.io", "images", "import", archive)
        finally:
            daemon.terminate()


def _build(archive: str, folder: Path) -> None:
    root = folder / "root"
    images.bootstrap(root, "trixie", _PACKAGES)
    run("cp", *(toolchain.kubernetes() / name for name in ("kubelet", "kube-proxy")), root / "usr/local/bin")
    (root / "init").write_text(_INIT)
    (root / "init").chmod(0o755)
    _import_images(archive, Path(f"{root}{_IMAGES}"), folder)
    for name in ("vmlinuz", "initrd.img"):
        run("cp", next((root / "boot").glob(f"{name}-*")), folder / name)
    run("mkfs.ext4", "-q", "-d", root, folder / "disk", "6G")
    run("rm", "-r", root)


def tools() -> Path:
    """Installs what it needs. Returns the folder of its kernel and its disk."""
    if os.uname().machine != "x86_64":
        raise MissingError("The emulated machine runs the host's programs and images, and only those for x86_64.")
    debian(qemu_system_x86="qemu-system-x86_64", e2fsprogs="mkfs.ext4")
    archive = images.archive()
    name = f"emulated-{toolchain.KUBERNETES}-{archive.parent.name}"
    return cached(name, "about 3 minutes", partial(_build, str(archive)))


def power_on(folder: Path, built: Path) -> "subprocess.Popen[bytes]":
    """Its network cable is a device with the folder's name."""
    with tarfile.open(folder / "given.tar", "w") as given:
        given.add(Path(__file__).parent, "sandbox")
        for name in ("kubeconfig", "tls.crt"):
            given.add(folder.parent / name, name)
    run("ip", "tuntap", "add", folder.name, "mode", "tap")
    run("ip", "link", "set", folder.name, "master", "node")
    hardware = f"""
        -accel tcg -cpu qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt -smp 2 -m 3G -display none -no-reboot -serial stdio
        -netdev tap,id=cable,ifname={folder.name},script=no,downscript=no -device virtio-net-pci,netdev=cable
        -device virtio-rng-pci
    """
    disks = [("-drive", f"file={file},format=raw,if=virtio,snapshot=on") for file in (built / "disk", "given.tar")]
    kernel = "root=/dev/vda rw init=/init console=ttyS0 quiet panic=1 net.ifnames=0 mitigations=off cgroup_no_v1=all"
    return start(
        str(folder / "machine"),
        "qemu-system-x86_64",
        *hardware.split(),
        *disks[0],
        *disks[1],
        *("-kernel", built / "vmlinuz", "-initrd", built / "initrd.img"),
        *("-append", f"{kernel} -- {folder.name.partition('-')[2]}"),
        cwd=folder,
    )


def main(number: str) -> None:
    (folder := Path("/given/machine")).mkdir()
    cgroups = machine.new_cgroups("sandbox")
    Path("/machine.log").symlink_to("/dev/console")
    process = machine.power_on("/machine", cgroups, "-m", "sandbox.machine", number, _IMAGES, cwd=folder)
    machine.await_network_namespace(process)
    run("ip", "link", "set", "eth0", "netns", process.pid)
    subprocess.Popen(
        ["tail", "--follow=name", "--retry", "containerd.log", "kubelet.log", "kube-proxy.log"], cwd=folder
    )
    process.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
