"""The sections that Soperator's two kinds describe containers with."""

from slurm_components.backends.shared import pods, sssd
from slurm_components.kube.manifests import compact
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Pod
from slurm_components.model.stack import Stack

SIDECAR = {"cpu": "100m", "memory": "128Mi"}

# sssd reads its file once. This fails when the file has changed, and the kubelet then restarts only that container.
_COMPARE = "cd /etc/sssd; [ -e /tmp/loaded ] || cksum sssd.conf >/tmp/loaded; cksum sssd.conf | grep -qxFf /tmp/loaded"
_HAS_SAME_FILE = {"exec": {"command": ["sh", "-c", _COMPARE]}, "periodSeconds": 10, "timeoutSeconds": 10}


def sidecar(stack: Stack, name: str) -> Json:
    return {**pods.image(stack, name), "resources": SIDECAR}


def overrides(args: Pod) -> Json:
    """What the CRDs have room for. A rule refuses the rest."""
    given = args.container
    return compact(
        {"customEnv": given.get("env"), **{key: given.get(key) for key in ("livenessProbe", "readinessProbe")}}
    )


def daemon(stack: Stack, args: Pod, name: str, image: str, port: int) -> Json:
    """Soperator has no default port, and no default probe."""
    probe = {"tcpSocket": {"port": port}, "periodSeconds": 5}
    # Soperator makes a limit of the memory, so a small request would have a daemon killed as it grows.
    resources = compact({"cpu": args.cpus or pods.REQUESTS[name]["cpu"], "memory": args.memory})
    fields = {**pods.image(stack, image, args.image), "port": port, "resources": resources, "readinessProbe": probe}
    return compact(fields | overrides(args))


def identity(stack: Stack, container: Json) -> Json:
    """`container` is the sidecar, in the form that the kind takes."""
    if not (slot := sssd.slot(stack)):
        return {}
    authority = stack.names.of("sssd-ca") if stack.cluster.sssd and stack.cluster.sssd.ca else None
    references = {"sssdConfSecretRefName": slot.reference["name"], "sssdLdapCAConfigMapRefName": authority}
    return compact({"sssd": container | {"livenessProbe": _HAS_SAME_FILE}, **references})
