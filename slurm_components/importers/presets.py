"""The chart's presets for a vendor's machines."""

from slurm_components.importers.notes import Notes
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json, merge, replacing

_LOST = (
    "the a3mega preset's GPUs and node pool are carried over, but not its GPUDirect networking: the tcpxo-daemon "
    "sidecar; the volumes libraries, sys, proc-sys and aperture-devices; slurmd's mount of /dev/aperture_devices, "
    "LD_LIBRARY_PATH and NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY; and the annotations for its devices and nine networks"
)


def applied(values: Json, name: str, node_set: Json, notes: Notes) -> Json:
    """A NodeSet's section of the values, with as much of its preset as a stack has fields for."""
    presets = [each for each in dig(values, "vendor", "google", "a3mega") or [] if each.get("targetNodeSet") == name]
    if not presets:
        return node_set
    notes.differs(("node_sets", name), _LOST, "Copy them from 'helm template' into its pod, container and annotations.")
    pool = presets[-1].get("nodePool")
    added = {
        "slurmd": {"resources": {"limits": {"nvidia.com/gpu": 8}}},
        "extraConfMap": {"Gres": "gpu:nvidia_h100_80gb_hbm3:8"},
        "podSpec": {"nodeSelector": {"cloud.google.com/gke-nodepool": pool and str(pool)}},
    }
    return dict(merge(node_set, added, replacing))
