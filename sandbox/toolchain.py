"""Pulumi and Kubernetes' programs."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

from sandbox.cache import ROOT, MissingError, cached, conda, run, say

PULUMI = "v3.277.0"
PROVIDER, PROVIDER_COMMIT = "v4.25.0", "v4.0.0-20260115033456-f47bc2d6f199"
KUBERNETES = "1.34.3"

_PROVIDER_MODULE = "github.com/pulumi/pulumi-kubernetes/provider/v4"
# The module lacks the schema files that the provider's own main embeds. An import reads which fields are inputs.
_PROVIDER_MAIN = f"""\
package main

import (
	_ "embed"

	"{_PROVIDER_MODULE}/pkg/provider"
	"{_PROVIDER_MODULE}/pkg/version"
)

//go:embed schema.json
var schema []byte

func main() {{ provider.Serve("kubernetes", version.Version, schema, []byte("{{}}")) }}
"""
_PROVIDER_BUILD = f"provider-{PROVIDER}-with-inputs"
# Not every module proxy serves the versions that the provider asks for. These neighbours work as well.
_PROVIDER_DEPENDENCIES = {
    "github.com/fluxcd/pkg/ssa": "v0.48.0",
    "github.com/pgavlin/fx/v2": "v2.0.12",
    "github.com/pulumi/esc": "v0.22.0",
    "github.com/pulumi/pulumi-kubernetes/sdk/v4": "v4.22.2",
    "github.com/theory/jsonpath": "v0.12.3",
    "golang.org/x/exp": "v0.0.0-20261009195045-ca0d7ba23607",
}
_INPUTS = """
    apiVersion automountServiceAccountToken binaryData data description globalDefault imagePullSecrets immutable kind
    metadata parameters preemptionPolicy provisioner roleRef rules secrets spec subjects type value webhooks
"""


def kubernetes() -> Path:
    packages = (f"kubernetes-server={KUBERNETES}", f"kubernetes-client={KUBERNETES}", "etcd", "coredns")
    return conda(f"kubernetes-{KUBERNETES}", *packages, "kubernetes-helm", "actionlint", "openssl")


def prometheus() -> Path:
    """The folder of Debian's prometheus and promtool. They are only unpacked, so that no service starts."""

    def unpack(folder: Path) -> None:
        if not shutil.which("apt-get"):
            raise MissingError("Prometheus comes from Debian's or Ubuntu's packages.")
        subprocess.run(["apt-get", "update"], capture_output=True)
        # Newer releases keep promtool in a package of its own.
        run("apt-get", "download", *run("apt-cache", "pkgnames", "promtool").split(), "prometheus", cwd=folder)
        for package in folder.glob("*.deb"):
            run("dpkg", "--extract", package, folder)

    return cached("prometheus", "seconds", unpack) / "usr" / "bin"


def _go(folder: Path, *arguments: str) -> None:
    go = shutil.which("go") or conda("go", "go-nocgo") / "go"
    run(go, *arguments, cwd=folder, env={**os.environ, "CGO_ENABLED": "0"})


# `go install` refuses both programs, and they need different versions of Pulumi's packages.
def _build_cli(folder: Path) -> None:
    package = "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi"
    _go(folder, "mod", "init", "build/cli")
    _go(folder, "get", "-tool", f"{package}@{PULUMI}")
    flags = f"-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version={PULUMI}"
    _go(folder, "build", "-o", "pulumi", "-ldflags", flags, package)


def provider_schema() -> str:
    """Every kind that the Python package has, with the top-level fields that such kinds take."""
    listing = Path(str(distribution("pulumi-kubernetes").locate_file("pulumi_kubernetes/__init__.py"))).read_text()
    inputs = {"inputProperties": {name: {"type": "string"} for name in _INPUTS.split()}}
    return json.dumps({"resources": dict.fromkeys(re.findall(r'"(kubernetes:[^"]+)":', listing), inputs)})


def _build_provider(folder: Path) -> None:
    (folder / "schema.json").write_text(provider_schema())
    (folder / "main.go").write_text(_PROVIDER_MAIN)
    _go(folder, "mod", "init", "build/provider")
    replacements = (f"-replace={module}={module}@{version}" for module, version in _PROVIDER_DEPENDENCIES.items())
    _go(folder, "mod", "edit", f"-require={_PROVIDER_MODULE}@{PROVIDER_COMMIT}", *replacements)
    flags = f"-s -w -X {_PROVIDER_MODULE}/pkg/version.Version={PROVIDER}"
    _go(folder, "build", "-mod=mod", "-o", "pulumi-resource-kubernetes", "-ldflags", flags, ".")


def _install_cli(folder: Path) -> None:
    from pulumi.automation import PulumiCommand
    from semver import VersionInfo

    try:
        PulumiCommand.install(str(folder), VersionInfo.parse(PULUMI.removeprefix("v")))
    except (OSError, subprocess.CalledProcessError) as error:
        say(f"cannot download Pulumi ({error}), so it is compiled. On two cores this takes about 10 minutes.")
        _build_cli(folder)


def _cli() -> Path:
    if found := shutil.which("pulumi"):
        return Path(found)
    folder = cached(f"pulumi-{PULUMI}", "a minute", _install_cli)
    return next(path for path in (folder / "bin" / "pulumi", folder / "pulumi") if path.exists())


def _has_official_host(pulumi: Path) -> bool:
    return (pulumi.resolve().parent / "pulumi-language-python").exists() or bool(shutil.which("pulumi-language-python"))


def pulumi_environment(home: Path, python: str = sys.executable) -> dict[str, str]:
    """Variables under which `pulumi` needs no account, and keeps its state in `home`."""
    for folder in ("bin", "state", "plugins"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    pulumi = _cli()
    environment = {
        "PATH": os.pathsep.join(map(str, (home / "bin", pulumi.parent, os.environ["PATH"]))),
        "PULUMI_HOME": str(home),
        "PULUMI_BACKEND_URL": f"file://{home / 'state'}",
        "PULUMI_CONFIG_PASSPHRASE": "sandbox",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_PYTHON_CMD": python,
    }
    official = _has_official_host(pulumi)
    # A released Pulumi downloads the provider, unless one that was built earlier saves that.
    if not official or (ROOT / f"{_PROVIDER_BUILD}.done").exists():
        provider = cached(_PROVIDER_BUILD, "about 15 minutes", _build_provider)
        plugin = home / "plugins" / f"resource-kubernetes-{PROVIDER}" / "pulumi-resource-kubernetes"
        plugin.parent.mkdir(exist_ok=True)
        plugin.unlink(missing_ok=True)
        plugin.symlink_to(provider / plugin.name)
    if official:
        return environment
    with suppress(OSError):  # Pulumi warns about a host that is not beside it
        (home / "bin" / "pulumi").hardlink_to(pulumi.resolve())
    host = home / "bin" / "pulumi-language-python"
    host.write_text(
        f'#!/bin/sh\nexec {shlex.join([python, "-P", str(Path(__file__).with_name("language_host.py"))])} "$@"\n'
    )
    host.chmod(0o755)
    return environment | {"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true"}
