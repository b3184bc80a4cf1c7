"""Soperator's names, images and settings."""

from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.names import Names
from slurm_components.model.stack import Conventions, OwnClaim, Stack
from slurm_components.slurmconf import slurm

KINDS = {
    "SlurmCluster": "slurm.nebius.ai/v1",
    "JailedConfig": "slurm.nebius.ai/v1alpha1",
    "NodeSet": "slurm.nebius.ai/v1alpha1",
}
PARENT_ANNOTATION = "slurm.nebius.ai/parental-cluster-ref"

WORKER_SIZE = {"cpu": "1", "memory": "2Gi"}
"""Soperator refuses a worker without a size. This one fits an ordinary machine."""

SLURMDBD_FIELDS = {
    field.lower(): field
    for field in (
        *(f"archive{kind}" for kind in ("Events", "Jobs", "Resvs", "Steps", "Suspend", "TXN", "Usage")),
        *(f"purge{kind}After" for kind in ("Event", "Job", "Resv", "Step", "Suspend", "TXN", "Usage")),
        *("debugFlags", "debugLevel", "privateData", "tcpTimeout"),
    )
}
"""The keys of slurmdbd.conf that a SlurmCluster has a field for."""

_IMAGES = """
    controller_slurmctld controller_slurmdbd login_sshd munge populate_jail sconfigcontroller slurmrestd sssd
    worker_slurmd
"""
# Soperator would have a partition of a higher tier requeue the others' jobs.
_NO_PREEMPTION = {"PreemptMode": "OFF", "PreemptType": "preempt/none"}
_OPERATORS_ITEMS = {
    "AuthAltParameters": "jwt_key=/var/spool/slurmctld/jwt_hs256.key",
    "SlurmctldParameters": "conmgr_max_connections=1024,conmgr_threads=32",
}


def _names(name: str, cluster: ClusterArgs) -> Names:
    prefix = cluster.names.prefix or name
    controller = cluster.names.controller or prefix
    return Names(
        prefix=prefix,
        cluster_name=cluster.cluster_name or name,
        controller=controller,
        rest_api=controller,
        accounting=controller,
        slurm_key=f"{controller}-munge",
        jwt_key="",
        config=cluster.names.config or f"{prefix}-config-files",
        slurm_conf=("SlurmCluster", controller),
        slurmctld=f"{controller}-controller-svc",
        slurmrestd=f"{controller}-rest-svc",
        slurmdbd=f"{controller}-accounting-svc",
        controller_pod="controller-0",
        state_claim=f"{prefix}-controller-spool",
        ledger=f"{prefix}-ledger",
        node_set=lambda member, _: member,
        login_set=lambda *_: f"{controller}-login-svc",
    )


def _image_tag(cluster: ClusterArgs, image: str, _: str) -> str:
    tag = f"{cluster.operator_version}-slurm{cluster.release.slurm}"
    others = {
        "populate_jail": f"{tag}-cuda{cluster.soperator.cuda_version}",
        "sconfigcontroller": cluster.operator_version,
        "sssd": "2.9.4-1-63",
    }
    return others.get(image, tag)


def jail_claim(stack: Stack) -> OwnClaim:
    return OwnClaim(("cluster", "soperator", "jail"), stack.names.of("jail"), stack.cluster.soperator.jail)


CONVENTIONS = Conventions(
    names=_names,
    registry="cr.eu-north1.nebius.cloud/soperator",
    images=tuple(_IMAGES.split()),
    image_tag=_image_tag,
    slurm_settings=lambda stack: _NO_PREEMPTION | slurm.repeated_items(stack, _OPERATORS_ITEMS),
    node_set_prefix="",  # its partitions must use the bare name. Where it defines that too, Slurm takes the first
    shares_machines=lambda args: not args.gpus,  # two privileged workers would both take a machine's first GPUs
    worker_labels={"slurm.nebius.ai/worker": "true"},
    is_configless=False,
    lists_partitions=True,
    worker_size=WORKER_SIZE,
    shared_claims=lambda stack: [jail_claim(stack)],
    required_crds={"statefulsets.apps.kruise.io": "OpenKruise"},
    is_all_privileged=True,
    has_fixed_placement=True,  # its first Job would hang, and a Job cannot be corrected
)
