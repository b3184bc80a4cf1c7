"""Slurm 26.05 from Debian, as a root file system and as stand-ins for upstream's images."""

import hashlib
import io
import json
import os
import sys
import tarfile
from pathlib import Path

from sandbox.cache import MissingError, cached, debian, run

PAUSE = "sandbox.invalid/pause:1"

_PACKAGES = """
    slurmctld slurmd slurm-client slurmrestd slurmdbd sackd slurm-wlm-jwt-plugin slurm-wlm-mysql-plugin
    tini procps util-linux hostname openssh-server openssh-client mariadb-server
"""
# Two tags, so that a test can change every image.
_SLURM_TAGS = ("26.05-ubuntu26.04", "26.05-ubuntu24.04")
_NAMES = {
    **{
        role: [f"ghcr.io/slinkyproject/{role}:{tag}" for tag in _SLURM_TAGS]
        for role in ("slurmctld", "slurmd", "slurmrestd", "slurmdbd", "login")
    },
    "mariadb": ["docker.io/library/mariadb:11.8"],
    "alpine": ["docker.io/library/alpine:3.22", "docker.io/library/alpine:latest"],
    "pause": [PAUSE],
}
_ENTRY_POINT = Path(__file__).with_name("entrypoint.sh")


def _build_root(folder: Path) -> None:
    debian(mmdebstrap="mmdebstrap")
    # A mirror that needs an apt option on the host needs it here too.
    options = [line for line in run("apt-config", "dump").splitlines() if line.startswith("Acquire::Check-")]
    packages = ",".join(_PACKAGES.split())
    root = folder / "root"
    run(
        "mmdebstrap",
        "--variant=minbase",
        f"--include={packages}",
        *(f"--aptopt={o}" for o in options),
        "forky",
        root,
        *_mirror(),
    )
    run("chroot", root, "sh", "-ec", "groupmod -g 401 slurm; usermod -u 401 -g 401 slurm; rm -rf /var/lib/mysql/*")


def _mirror() -> list[str]:
    """The host's own Debian mirror, if it has one."""
    sites = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").split()
    return [site for site in sites if site.rstrip("/").endswith("/debian")][:1]


def root_file_system() -> Path:
    if sys.platform != "linux" or os.geteuid():
        raise MissingError("Slurm runs from a Debian root file system, which takes Linux and root.")
    return cached("slurm-26.05", "about 2 minutes", _build_root) / "root"


def _add(archive: tarfile.TarFile, name: str, data: bytes, mode: int = 0o644) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = len(data), mode
    archive.addfile(entry, io.BytesIO(data))


def _build_archive(folder: Path) -> None:
    layer = folder / "layer.tar"
    run("tar", "--numeric-owner", "-C", root_file_system(), "-cf", layer, ".")
    with tarfile.open(layer, "a") as archive:
        _add(archive, "usr/local/bin/entrypoint.sh", _ENTRY_POINT.read_bytes(), 0o755)
    with layer.open("rb") as file:
        root = {"type": "layers", "diff_ids": [f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"]}
    architecture = run("dpkg", "--print-architecture").strip()
    with tarfile.open(folder / "images.tar", "w") as archive:
        archive.add(layer, layer.name)
        for role in _NAMES:
            config = {
                "Entrypoint": ["entrypoint.sh"],
                "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin", f"ROLE={role}"],
                "WorkingDir": "/tmp",
            }
            image = {"architecture": architecture, "os": "linux", "config": config, "rootfs": root}
            _add(archive, f"{role}.json", json.dumps(image).encode())
        manifest = [
            {"Config": f"{role}.json", "RepoTags": tags, "Layers": [layer.name]} for role, tags in _NAMES.items()
        ]
        _add(archive, "manifest.json", json.dumps(manifest).encode())
    layer.unlink()


def archive() -> Path:
    version = hashlib.sha256(_ENTRY_POINT.read_bytes() + json.dumps(_NAMES).encode()).hexdigest()[:8]
    return cached(f"images-{version}", "seconds", _build_archive) / "images.tar"
