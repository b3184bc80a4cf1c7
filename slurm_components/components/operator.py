"""The components that install an operator."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pulumi

from slurm_components.components.resources import provider_version
from slurm_components.components.untracked_objects import UntrackedObjects
from slurm_components.model.inputs import derive
from slurm_components.model.installation import Installation, SlinkyOperatorArgs, SoperatorArgs
from slurm_components.model.plain_data import Json, merge

if TYPE_CHECKING:
    import slurm_components as slurm

# By token and not by class: the provider's SDK is slow to import.
_CHART, _RELEASE = "kubernetes:helm.sh/v4:Chart", "kubernetes:helm.sh/v3:Release"
_NAMESPACE = "kubernetes:core/v1:Namespace"
_KRUISE_GATES = """
    ImagePullJobGate PreDownloadImageForInPlaceUpdate RecreatePodWhenChangeVCTInCloneSetGate ResourceDistributionGate
    StatefulSetAutoDeletePVC StatefulSetAutoResizePVCGate
"""


def _retained(args: pulumi.ResourceTransformArgs) -> pulumi.ResourceTransformResult:
    return pulumi.ResourceTransformResult(args.props, args.opts.merge(pulumi.ResourceOptions(retain_on_delete=True)))


class Operator(pulumi.ComponentResource):
    """Its parts are installed one after the other."""

    version: str
    """For a cluster's `operator_version`."""

    def __init__(self, kind: str, name: str, args: Installation, opts: pulumi.ResourceOptions | None) -> None:
        super().__init__(f"slurm:index:{kind}", name, None, opts)
        self.version, self._args = args.version, args
        self._after = opts.depends_on if opts else None
        self._steps: list[pulumi.Resource] = []
        self._untracked_objects = UntrackedObjects(self)
        if given := args.cert_manager:
            values = merge({"crds": {"enabled": True, "keep": True}}, given.values)
            self._release(
                "cert-manager", chart=given.chart, version=given.version, namespace=given.namespace, values=values
            )

    async def _taking_over(self, args: pulumi.ResourceTransformArgs) -> pulumi.ResourceTransformResult | None:
        props = dict(args.props)
        if args.type_ == _RELEASE:
            untracked = await self._untracked_objects.id_of_release(props["namespace"], props["name"])
        else:
            untracked = await self._untracked_objects.id_of(props) if args.custom and "metadata" in props else None
        if not untracked:
            return None
        return pulumi.ResourceTransformResult(args.props, args.opts.merge(pulumi.ResourceOptions(import_=untracked)))

    def _next(self, **options: Any) -> pulumi.ResourceOptions:
        inherited = pulumi.ResourceOptions(
            parent=self, depends_on=self._after, version=provider_version(), transforms=[self._taking_over]
        )
        return inherited.merge(pulumi.ResourceOptions(depends_on=list(self._steps), **options))

    def _release(self, name: str, retain: bool | None = None, **fields: Any) -> None:
        """A Release, since a Chart would skip the hooks that wait for a webhook."""
        fields |= {"name": name, "createNamespace": True, "skipAwait": not self._args.wait, "compat": "true"}
        options = self._next(retain_on_delete=retain)
        self._steps.append(pulumi.CustomResource(_RELEASE, f"{self.pulumi_resource_name}/{name}", fields, options))

    def _mirrored(self, images: Mapping[str, str]) -> Json:
        """Values that point each part of the chart at its image in the mirror."""
        if (registry := self._args.registry) is None:
            return {}
        repositories = {part: derive(lambda r, n: f"{r.rstrip('/')}/{n}", registry, n) for part, n in images.items()}
        return {part: {"image": {"repository": repository}} for part, repository in repositories.items()}

    def _install(self, chart: str, values: Json) -> None:
        name, args = self.pulumi_resource_name, self._args
        if args.create_namespace:
            body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": args.namespace}}
            self._steps.append(pulumi.CustomResource(_NAMESPACE, f"{name}/namespace", body, self._next()))
        for each, given, transforms in (
            (f"{chart}-crds", None, [_retained]),
            (chart, merge(values, args.values), None),
        ):
            fields = {
                "name": each.removeprefix("helm-"),
                "chart": f"{args.charts.rstrip('/')}/{each}",
                "version": args.version,
                "namespace": args.namespace,
                "values": given,
                "skipCrds": given is not None,  # its second copy of them would be deleted with it
                "skipAwait": not args.wait,
            }
            options = self._next(transforms=transforms)
            self._steps.append(pulumi.ComponentResource(_CHART, f"{name}/{each}", fields, options, remote=True))
        self.register_outputs({"version": self.version})


class SlinkyOperator(Operator):
    """Installs cert-manager if asked, then Slinky's CRDs, then its operator. Pass it to each `Cluster`.

    Removing it leaves the CRDs, since deleting them would delete every Slurm cluster.
    """

    def __init__(self, name: str, args: "slurm.SlinkyOperatorArgs", opts: pulumi.ResourceOptions | None = None) -> None:
        checked = SlinkyOperatorArgs.model_validate(args)
        if (checked.values.get("crds") or {}).get("enabled"):
            raise pulumi.RunError(
                f"{name}: with values.crds.enabled, removing the operator would delete the CRDs. Remove it."
            )
        super().__init__("SlinkyOperator", name, checked, opts)
        images = self._mirrored({"operator": "slurm-operator", "webhook": "slurm-operator-webhook"})
        self._install("slurm-operator", {"crds": {"enabled": False}, **images})


class Soperator(Operator):
    """Installs cert-manager if asked, OpenKruise, Soperator's CRDs and its operator. Pass it to each `Cluster`.

    Removing it leaves the CRDs and OpenKruise, since deleting them would delete every Slurm cluster.
    """

    def __init__(self, name: str, args: "slurm.SoperatorArgs", opts: pulumi.ResourceOptions | None = None) -> None:
        checked = SoperatorArgs.model_validate(args)
        super().__init__("Soperator", name, checked, opts)
        if kruise := checked.kruise:
            gates = {"featureGates": ",".join(f"{gate}=true" for gate in _KRUISE_GATES.split())}
            self._release(
                "kruise",
                retain=True,
                chart=kruise.chart or "kruise",
                repositoryOpts=None if kruise.chart else {"repo": "https://openkruise.github.io/charts/"},
                version=kruise.version,
                namespace="kube-system",  # only Helm's record; the chart makes kruise-system itself
                values=merge(gates | self._mirrored({"manager": "kruise-manager"}), kruise.values),
            )
        images = self._mirrored({"manager": "slurm-operator", "kubeRbacProxy": "kube-rbac-proxy"})
        self._install("helm-soperator", {"serviceMonitor": {"enabled": False}, "controllerManager": images})


def operator_component(args: Installation) -> tuple[Callable[..., Operator], str]:
    """The class that a stack file's `install_operator` stands for, and the name that its component gets."""
    return (Soperator, "soperator") if isinstance(args, SoperatorArgs) else (SlinkyOperator, "slinky")
