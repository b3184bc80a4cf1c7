"""Claims that outlive the cluster."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from slurm_components.agent.protocol import CLAIM_SIZES
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.kube.manifests import compact
from slurm_components.kube.storage import Claim
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.daemons import ClaimSettings
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack

WithMounts = TypeVar("WithMounts", ClusterArgs, LoginSetArgs, NodeSetArgs)


def spec(given: ClaimSettings) -> Json:
    size = {"requests": {"storage": given.size}}
    return compact({"storageClassName": given.storage_class, "accessModes": given.access_modes, "resources": size})


def retained(stack: Stack, role: str, name: str, given: ClaimSettings) -> Iterator[Object]:
    if given.claim is None:
        body = manifest(stack, "v1", "PersistentVolumeClaim", name, spec=spec(given))
        keep = stack.cluster.keep_on_destroy
        yield Object(role, body, Stage.CONFIGURATION, retain=keep, import_if_present=True, ignore=("spec",))


def state(stack: Stack, role: str) -> Iterator[Object]:
    args = stack.cluster.controller
    if args.state.persistent and not args.external:
        yield from retained(stack, role, stack.names.state_claim, args.state)


def with_names(stack: Stack) -> Stack:
    """Each mount that asks for a new claim then names that claim, like any other."""

    def named(holder: WithMounts) -> WithMounts:
        new = {
            name: mount.model_copy(update={"claim": stack.names.of(f"mount-{name}")})
            for name, mount in holder.mounts.items()
            if mount.size and mount.claim is None
        }
        return holder.model_copy(update={"mounts": holder.mounts | new}) if new else holder

    return replace(
        stack,
        cluster=named(stack.cluster),
        node_sets={name: named(args) for name, args in stack.node_sets.items()},
        login_sets={name: named(args) for name, args in stack.login_sets.items()},
    )


def of_mounts(stack: Stack) -> Iterator[Object]:
    for name, settings in {each.name: each.settings for each in stack.mounted_claims}.items():
        yield from retained(stack, f"mount/{name}", name, settings)


def size_annotation(args: NodeSetArgs) -> Json:
    """For the agent, which grows each worker's claims. Kubernetes lets nothing change their template."""
    sizes = compact({name: Claim.size_in(spec) for name, spec in args.volume_claims.items()})
    return {CLAIM_SIZES: json.dumps(sizes)} if sizes else {}
