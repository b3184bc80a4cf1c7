"""Slurm from Debian, as a root file system and as stand-ins for upstream's images."""

import hashlib
import io
import json
import os
import sys
import tarfile
from functools import partial
from pathlib import Path

from sandbox.cache import MissingError, cached, debian, run

PAUSE = "sandbox.invalid/pause:1"

_PACKAGES = """
    slurmctld slurmd slurm-client slurmrestd slurmdbd sackd slurm-wlm-jwt-plugin slurm-wlm-mysql-plugin
    supervisor socat gawk tini procps util-linux hostname openssh-server openssh-client mariadb-server busybox
    libpam-slurm-adopt authselect sssd-ldap sssd-proxy slapd
"""
_AS_UPSTREAM = """
    groupmod -g 401 slurm; usermod -u 401 -g 401 slurm
    mkdir -p /etc/authselect; authselect select sssd with-mkhomedir --force
    rm -rf /var/lib/mysql/* /etc/ssh/ssh_host_*
"""
_LEFT_OUT = ("/usr/share/doc/*", "/usr/share/locale/*", "/usr/share/man/*")
# As upstream's Dockerfile has it: each image's entry point, and the programs that its supervisord runs.
_UPSTREAM = {
    "slurmctld": ("slurmctld", "fakesystemd"),
    "slurmd": ("slurmd", "sshd", "sssd", "fakesystemd"),
    "login": ("sackd", "sshd", "sssd", "fakesystemd-slurm"),
}
# Two tags, so that a test can change every image.
_SLURM_TAGS = ("26.05-ubuntu26.04", "26.05-ubuntu24.04")
_EARLIER_TAGS = ("25.11-ubuntu24.04", "25.11-rockylinux9")
_SLURM_ROLES = ("slurmctld", "slurmd", "slurmrestd", "slurmdbd", "login")
_NAMES = {
    **{role: [f"ghcr.io/slinkyproject/{role}:{tag}" for tag in _SLURM_TAGS] for role in _SLURM_ROLES},
    "mariadb": ["docker.io/library/mariadb:11.8"],
    "alpine": ["docker.io/library/alpine:3.22", "docker.io/library/alpine:latest"],
    "pause": [PAUSE],
}
_ENTRY_POINT = Path(__file__).with_name("entrypoint.sh")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def bootstrap(root: Path, suite: str, packages: str, *other_suites: str) -> None:
    """Installs a Debian there. Only what `suite` lacks comes from `other_suites`."""
    debian(mmdebstrap="mmdebstrap")
    # A mirror that needs an apt option on the host needs it here too.
    options = [line for line in run("apt-config", "dump").splitlines() if line.startswith("Acquire::Check-")]
    run(
        "mmdebstrap",
        "--variant=minbase",
        f"--include={','.join(packages.split())}",
        *(f"--aptopt={o}" for o in (*options, f'APT::Default-Release "{suite}";')),
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in _LEFT_OUT),
        suite,
        root,
        *(f"deb {_mirror()} {each} main" for each in (suite, *other_suites)),
    )


def _build_root(suite: str, *other_suites: str, folder: Path) -> None:
    bootstrap(root := folder / "root", suite, _PACKAGES, *other_suites)
    run("chroot", root, "sh", "-ec", _AS_UPSTREAM)


def _mirror() -> str:
    """The host's own Debian mirror, if it has one."""
    sites = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").split()
    return next((site for site in sites if site.rstrip("/").endswith("/debian")), "http://deb.debian.org/debian")


def _root(version: str, *suites: str) -> Path:
    if sys.platform != "linux" or os.geteuid():
        raise MissingError("Slurm runs from a Debian root file system, which takes Linux and root.")
    name = f"slurm-{version}-{_digest((_PACKAGES + _AS_UPSTREAM).encode())[:8]}"
    return cached(name, "about 2 minutes", lambda folder: _build_root(*suites, folder=folder)) / "root"


def root_file_system() -> Path:
    return _root("26.05", "forky", "sid")  # forky has no sssd


def built_earlier_slurm() -> Path | None:
    """Where a build of 25.11 is installed, if the environment names one."""
    return Path(os.environ["EARLIER_SLURM"]).resolve() if os.environ.get("EARLIER_SLURM") else None


def _earlier_layers() -> list[Path]:
    """Without a build of 25.11, Debian's 24.11 stands in for it."""
    return [root_file_system(), built] if (built := built_earlier_slurm()) else [_root("24.11", "trixie")]


def _add(archive: tarfile.TarFile, name: str, data: bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = len(data), 0o755
    archive.addfile(entry, io.BytesIO(data))


def _start_files(role: str) -> dict[str, bytes]:
    """What starts an image, by its path there: upstream's files if IMAGE_FILES names them, or else our stand-in."""
    if role not in _UPSTREAM or not os.environ.get("IMAGE_FILES"):
        # The library looks for a daemon's program where upstream's images declare it. The entry point fills it in.
        daemons = {"slurmd", "sackd"}.intersection(_UPSTREAM.get(role, ()))
        headings = {f"etc/supervisor/conf.d/{each}.conf": f"[program:{each}]\n".encode() for each in daemons}
        return {"usr/local/bin/entrypoint.sh": _ENTRY_POINT.read_bytes(), **headings}
    folder = Path(os.environ["IMAGE_FILES"])
    programs = (f"etc/supervisor/conf.d/{program}.conf" for program in _UPSTREAM[role])
    names = ("etc/supervisor/supervisord.conf", "usr/local/bin/fakesystemd.sh", *programs)
    entry_point = folder / f"usr/local/bin/{role}-entrypoint.sh"
    files = {name: folder / name for name in names} | {"usr/local/bin/entrypoint.sh": entry_point}
    return {name: file.read_bytes() for name, file in files.items()}


def _start_layer(role: str) -> bytes:
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        for name, content in _start_files(role).items():
            _add(archive, name, content)
    return layer.getvalue()


def _build_archive(with_earlier: bool, folder: Path) -> None:
    images = [(role, tags, [root_file_system()]) for role, tags in _NAMES.items()]
    for role in _SLURM_ROLES if with_earlier else ():
        images.append((role, [f"ghcr.io/slinkyproject/{role}:{tag}" for tag in _EARLIER_TAGS], _earlier_layers()))
    architecture, digests, manifest = run("dpkg", "--print-architecture").strip(), {}, []
    with tarfile.open(folder / "images.tar", "w") as archive:
        for tree in dict.fromkeys(tree for _, _, trees in images for tree in trees):
            run("tar", "--numeric-owner", "-C", tree, "-cf", packed := folder / "layer.tar", ".")
            with packed.open("rb") as file:
                digests[tree] = hashlib.file_digest(file, "sha256").hexdigest()
            archive.add(packed, f"{digests[tree]}.tar")
            packed.unlink()
        for number, (role, tags, trees) in enumerate(images):
            start = _start_layer(role)
            layers = [*map(digests.get, trees), _digest(start)]
            config = {
                "Entrypoint": ["entrypoint.sh"],
                "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin", f"ROLE={role}"],
                "WorkingDir": "/tmp",
            }
            root = {"type": "layers", "diff_ids": [f"sha256:{layer}" for layer in layers]}
            image = {"architecture": architecture, "os": "linux", "config": config, "rootfs": root}
            _add(archive, f"{_digest(start)}.tar", start)
            _add(archive, f"{number}.json", json.dumps(image).encode())
            manifest.append(
                {"Config": f"{number}.json", "RepoTags": tags, "Layers": [f"{each}.tar" for each in layers]}
            )
        _add(archive, "manifest.json", json.dumps(manifest).encode())


def archive(with_earlier: bool = False) -> Path:
    """`with_earlier` adds images of Slurm 25.11."""
    inputs = [
        _NAMES,
        _PACKAGES,
        _AS_UPSTREAM,
        *((*_EARLIER_TAGS, *map(str, _earlier_layers())) if with_earlier else ()),
    ]
    version = _digest(json.dumps(inputs).encode() + b"".join(map(_start_layer, _NAMES)))
    return cached(f"images-{version[:8]}", "seconds", partial(_build_archive, with_earlier)) / "images.tar"
