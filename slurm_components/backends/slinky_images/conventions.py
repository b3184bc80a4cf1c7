"""Slinky's names, images and settings, which plain Kubernetes keeps."""

from collections.abc import Callable, Collection, Mapping

from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.names import Names, ObjectKey
from slurm_components.model.stack import Conventions, Stack
from slurm_components.slurmconf.partitions import NODE_SET_PREFIX

REGISTRY = "ghcr.io/slinkyproject"
SYSTEMS = {"25.11": ("rockylinux9", "ubuntu24.04"), "26.05": ("rockylinux9", "ubuntu24.04", "ubuntu26.04")}
"""Those on which upstream builds each release of Slurm."""

SETTINGS = {
    "CommunicationParameters": "block_null_hash",
    "InactiveLimit": "120",  # ends an interactive job whose srun or salloc is gone
    "PrologFlags": "Contain",
    "SlurmctldParameters": "enable_configless",
}


def state_directory(stack: Stack) -> str:
    return f"/var/spool/slurmctld/{stack.names.cluster_name}"


def auth_settings(stack: Stack) -> dict[str, str]:
    jwks = ",jwks=/etc/slurm/jwks.json" if stack.cluster.jwks else ""
    return {"AuthInfo": "use_client_ids", "AuthAltParameters": f"jwt_key=/etc/slurm/jwt.key{jwks}"}


def conventions(
    slurm_conf: Callable[[str], ObjectKey],
    slurm_settings: Callable[[Stack], Mapping[str, str]],
    plain_node_sets: Callable[[Stack], Collection[str]],
    operators_kinds: tuple[str, ...] = (),
) -> Conventions:
    """`slurm_conf` gives the object that holds the stack's lines, from the controller's name."""

    def names(name: str, cluster: ClusterArgs) -> Names:
        given = cluster.names
        prefix = given.prefix or name
        controller, rest_api, accounting = (n or prefix for n in (given.controller, given.rest_api, given.accounting))
        return Names(
            prefix=prefix,
            cluster_name=cluster.cluster_name or name,
            controller=controller,
            rest_api=rest_api,
            accounting=accounting,
            slurm_key=given.slurm_key or f"{prefix}-auth-slurm",
            jwt_key=given.jwt_key or f"{prefix}-auth-jwt",
            config=given.config or f"{prefix}-config-files",
            slurm_conf=slurm_conf(controller),
            slurmctld=f"{controller}-controller",
            slurmrestd=f"{rest_api}-restapi",
            slurmdbd=f"{accounting}-accounting",
            controller_pod=f"{controller}-controller-0",
            state_claim=f"statesave-{controller}-controller-0",
            ledger=f"{prefix}-profile-privileged",
            node_set=lambda member, args: args.object_name or f"{prefix}-worker-{member}",
            login_set=lambda member, args: args.object_name or f"{prefix}-login-{member}",
        )

    return Conventions(
        names=names,
        registry=REGISTRY,
        images=("login", "login-pyxis", "slurmctld", "slurmd", "slurmd-pyxis", "slurmdbd", "slurmrestd"),
        image_tag=lambda cluster, _, version: cluster.images.tag(version),
        slurm_settings=slurm_settings,
        node_set_prefix=NODE_SET_PREFIX,
        shares_machines=lambda args: args.profile == "unprivileged" and not args.daemon_set,
        worker_labels={"app.kubernetes.io/name": "slurmd"},
        worker_kinds=("StatefulSet", "DaemonSet", *operators_kinds),
        plain_node_sets=plain_node_sets,
    )
